//! Explains machine code and data.
//!
//! `read` turns a file into images of plain sections, symbols, pointers and records, and notes in a
//! `ledger` which bytes it has understood. `x86` and `arm64` find what each instruction refers to.
//! `atoms` and `constants` divide the sections, `module` presents it all to the shared classification,
//! and `emit` writes each entity's normal form.

mod arm64;
mod atoms;
mod code;
mod constants;
mod emit;
mod guesses;
mod image;
mod ledger;
mod module;
mod read;
mod record;
mod sizes;
mod x86;

use crate::error::Result;
use crate::explain::classify::Matching;
use crate::explain::known::Known;
use crate::explain::model::Id;
use crate::explain::report::{Explanation, Hunk, Line, Proof, Status, Unit, UnitType};
use crate::parallel;
use crate::source::Source;
use ledger::Excuse;
use module::{Binary, Item};

type Found = (Unit, [Option<Id>; 2]);

/// `sources` are in memory.
pub fn explain(sources: [&Source; 2], known: Option<&Known>, explanation: &mut Explanation) -> Result<()> {
    let work = sources[0].len() * 8;
    let mut contents = parallel::try_both(work, |side| read::read(sources[side], true))?;
    let is_stripped = contents.each_ref().map(|it| it.images.iter().any(|image| image.is_stripped));
    // Symbols on one side only would all read as added or removed.
    let only_named = (0..2).find(|&side| !is_stripped[side] && is_stripped[1 - side]);
    if let Some(side) = only_named {
        contents[side] = read::read(sources[side], false)?;
    }
    let modules = parallel::try_both(work, |side| Binary::new(sources[side], &contents[side]))?;
    explanation.sizes = Some(sizes::rows(&modules));
    if sources[0].in_memory() == sources[1].in_memory() {
        return Ok(());
    }
    let same_bytes = |[a, b]: [Id; 2]| modules[0].bytes(a) == modules[1].bytes(b);
    let mut found = Matching::new(modules.each_ref(), &same_bytes)?.units(&same_bytes, known)?;
    fold_alignments(&modules, &mut found);
    let with_sizes = |(mut unit, ids): Found| {
        let atoms = [0, 1].map(|side| modules[side].atom(ids[side]?));
        unit.size = atoms
            .iter()
            .any(Option::is_some)
            .then(|| atoms.map(|it| it.map_or(0, |(_, atom)| atom.range.len())).into());
        if let (Status::Changed, [Some(ours), Some(theirs)]) = (unit.status, atoms) {
            unit.address = Some([ours, theirs].map(|(part, atom)| part.image.address(atom.start())).into());
        }
        unit
    };
    let mut units: Vec<Unit> = found.into_iter().map(with_sizes).collect();
    units.extend(only_named.map(|side| {
        let hunk = Hunk { lines: vec![Line::on_side(side, "it has symbols".into(), 0)], ..Hunk::default() };
        Unit { hunks: Some(vec![hunk]), ..Unit::new("<symbols>".into(), UnitType::Module, Status::Changed) }
    }));
    units.extend(excused_units(&modules));
    let images = || contents.iter().flat_map(|it| &it.images);
    explanation.notes.extend(images().find_map(image::Image::why_undecoded));
    if is_stripped.contains(&true) {
        explanation.notes.push("a file is stripped of its symbols".into());
    }
    explanation.differs(units, Proof::ByUnits);
    Ok(())
}

/// A section is as aligned as its most aligned symbol. So a new alignment is told with the real change that
/// can have brought it, if there is one.
fn fold_alignments(modules: &[Binary; 2], found: &mut Vec<Found>) {
    let mut index = 0;
    while let Some((unit, ids)) = found.get(index) {
        let sections = [0, 1].map(|side| match modules[side].item(ids[side]?) {
            (part, &Item::Alignment(section)) => {
                Some((part.id_of_section(section), &part.image.sections[section]))
            }
            _ => None,
        });
        index += 1;
        let (Status::Changed, [Some(ours), Some(theirs)]) = (unit.status, sections) else { continue };
        let (side, (id, section)) =
            if ours.1.alignment > theirs.1.alignment { (0, ours) } else { (1, theirs) };
        let is_cause = |(unit, ids): &&mut Found| {
            let atom =
                ids[side].and_then(|id| modules[side].atom(id)).filter(|_| unit.status < Status::Renamed);
            atom.is_some_and(|(part, atom)| {
                part.id_of_section(atom.section) == id
                    && part.image.address(atom.start()) % section.alignment == 0
            })
        };
        if let Some((cause, _)) = found.iter_mut().find(is_cause) {
            cause.reason = Some(format!(
                "{} is now aligned to {}, not {}",
                section.name, theirs.1.alignment, ours.1.alignment
            ));
            index -= 1;
            found.remove(index);
        }
    }
}

/// A unit of noise for each kind of region that is not compared and that differs.
fn excused_units(modules: &[Binary; 2]) -> impl Iterator<Item = Unit> {
    let kinds = [
        (Excuse::Debug, "[debug information]", "only debuggers read it"),
        (Excuse::Stamp, "[build stamps]", "they only name the build"),
        (Excuse::Padding, "[padding]", "it only aligns what follows"),
    ];
    kinds.into_iter().filter_map(|(excuse, name, reason)| {
        let [ours, theirs] = modules.each_ref().map(|binary| {
            let in_tables =
                binary.contents.ledger.excused.iter().filter(move |it| it.0 == excuse).map(|it| it.1);
            let in_sections = binary
                .parts
                .iter()
                .filter(move |_| excuse == Excuse::Padding)
                .flat_map(|part| &part.atoms.padding);
            in_tables.chain(in_sections.copied()).filter(|bytes| !bytes.is_empty())
        });
        ours.ne(theirs).then(|| Unit::new(name.into(), UnitType::Module, Status::Noise).because(reason))
    })
}
