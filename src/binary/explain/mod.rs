//! Explains machine code and data.
//!
//! `image`, `fixups` and `guesses` read a file into plain sections and pointers. `x86` and `arm64`
//! find what each instruction refers to. `atoms` divides the image into symbols and anonymous constants, and
//! `module` presents those to the shared classification. `remainder` and `sizes` account for the
//! bytes that no symbol holds.

mod arm64;
mod atoms;
mod code;
mod emit;
mod fixups;
mod guesses;
mod image;
mod module;
mod remainder;
mod sizes;
mod x86;

use crate::error::Result;
use crate::explain::classify::Matching;
use crate::explain::known::Known;
use crate::explain::model::Id;
use crate::explain::report::{Explanation, Status};
use crate::parallel;
use crate::source::Source;
use module::Binary;

/// `sources` are in memory.
pub fn explain(sources: [&Source; 2], known: Option<&Known>, explanation: &mut Explanation) -> Result<()> {
    let mut images = parallel::try_both(sources[0].len() * 8, |side| image::read_all(sources[side]))?;
    // Symbols on one side only would all read as added or removed.
    if images.iter().flatten().any(|image| image.is_stripped) && images.iter().all(|images| images.len() == 1)
    {
        images.iter_mut().flatten().for_each(image::Image::strip);
    }
    let modules = parallel::try_both(sources[0].len() * 8, |side| Binary::new(sources[side], &images[side]))?;
    explanation.sizes = Some(sizes::rows(&modules));
    if sources[0].in_memory() == sources[1].in_memory() {
        return Ok(());
    }
    let same_bytes = |[a, b]: [Id; 2]| modules[0].bytes(a) == modules[1].bytes(b);
    let mut units = Vec::new();
    for (mut unit, ids) in Matching::new(modules.each_ref(), &same_bytes)?.units(&same_bytes, known)? {
        let sizes = [0, 1].map(|side| ids[side].map_or(0, |id| modules[side].size(id)));
        unit.size = (ids != [None; 2]).then(|| sizes.into());
        if let (Status::Changed, [Some(a), Some(b)]) = (unit.status, ids) {
            unit.address = Some([modules[0].address(a), modules[1].address(b)].into());
        }
        units.push(unit);
    }
    units.extend(remainder::units(&modules, &units));
    explanation.notes.extend(images.iter().flatten().find_map(image::Image::why_undecoded));
    explanation.differs(units, "only the placement of equal contents differs");
    Ok(())
}
