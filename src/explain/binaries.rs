//! Explains machine code and data.

use super::classify::Found;
use super::entities::Compared;
use super::lineage::Lineage;
use super::request::Request;
use super::{layout, sizes};
use crate::base::equality::{are_equal, shared_length};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::formats::binary::entities::Binary;
use crate::formats::binary::footprint::Footprint;
use crate::formats::binary::image::Image;
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::read::{Symbols, debug_link, read};
use crate::formats::binary::templates::Templates;
use crate::formats::binary::without_debug::Loaded;
use crate::model::entity::Id;
use crate::model::explanation::{Explanation, Proof, Status, Unit};
use crate::model::hunk::Hunk;
use crate::model::kind::Kind;

pub fn explain(
    loaded: Sides<&Loaded>,
    request: Request,
    explanation: &mut Explanation,
) -> Result<(Option<Lineage>, Sides<Footprint>)> {
    let (files, sources) = (loaded.map(|it| it.file), loaded.map(|it| &it.in_memory));
    let work =
        8 * (sources.baseline.len() - loaded.baseline.skipped.iter().map(|it| it.len()).sum::<usize>());
    let mut contents = parallel::both(work, |side| read(sources[side], Symbols::Own)).transpose()?;
    // Names on one side alone would pair with nothing.
    let debug_files = Sides::from_fn(|side| {
        debug_link::find(
            contents[side].ledger.file,
            files[side].path().filter(|_| contents[side].images.iter().any(|it| it.is_stripped))?,
        )
    })
    .paired();
    for (side, file) in debug_files.iter().flat_map(|it| it.as_ref().each()) {
        contents[side] = read(sources[side], Symbols::From(file))?;
    }
    let footprints = contents
        .as_ref()
        .map(|it| if request.wants_sites.is_some() { Footprint::of(it) } else { Footprint::default() });
    let is_stripped = contents.as_ref().map(|it| it.images.iter().any(|image| image.is_stripped));
    // Symbols on one side only would all read as added or removed.
    let only_named = Side::BOTH.into_iter().find(|&side| !is_stripped[side] && is_stripped[side.other()]);
    if let Some(side) = only_named {
        contents[side] = read(sources[side], Symbols::None)?;
    }
    let own_templates = Templates::default();
    let templates = request.cache.map_or(&own_templates, |it| &it.templates);
    let binaries =
        parallel::both(work, |side| Binary::new(sources[side], &contents[side], templates)).transpose()?;
    let binaries = binaries.as_ref();
    if request.first_difference.is_none() && are_equal(files)? {
        explanation.findings.sizes =
            Some(sizes::rows(binaries, |side| sizes::of_binary(binaries[side]), Some));
        return Ok((None, footprints));
    }
    let same_bytes = |ids: Sides<Id>| Sides::from_fn(|side| binaries[side].bytes(ids[side])).are_equal();
    let (mut compared, (doubts, rows, excused)) =
        Compared::beside(binaries, same_bytes, request, |matching| {
            let rows = sizes::rows(
                binaries,
                |side| sizes::of_binary(binaries[side]),
                |id| matching.partners.candidate[id],
            );
            (layout::Doubts::find(matching), rows, excused_units(binaries, loaded))
        })?;
    doubts.apply(&compared.matching, &mut compared.found);
    compared.add_line_diffs(request)?;
    explanation.findings.sizes = Some(rows);
    let lineage = compared.lineage(Kind::Binary, request)?;
    let with_sizes = |Found { mut unit, ids }| {
        let atoms = Sides::from_fn(|side| binaries[side].atom(ids[side]?));
        unit.size = atoms.first().map(|_| atoms.map(|it| it.map_or(0, |(_, atom)| atom.range.len())));
        unit.address = atoms
            .paired()
            .filter(|_| unit.status == Status::Changed)
            .map(|it| it.map(|(part, atom)| part.image.address(atom.start())));
        unit
    };
    let mut units: Vec<Unit> = compared.found.into_iter().map(with_sizes).collect();
    units.extend(only_named.map(|side| {
        Unit::of_file("<symbols>", Status::Changed).showing(Hunk::stating([(side, "it has symbols".into())]))
    }));
    units.extend(excused?);
    let notes = &mut explanation.findings.notes;
    notes.extend(contents.as_ref().into_iter().flat_map(|it| &it.images).find_map(Image::why_undecoded));
    notes.extend((is_stripped != Sides::both(false)).then(|| "a file is stripped of its symbols".into()));
    explanation.differs(units, Proof::ByUnits);
    Ok((lineage, footprints))
}

/// Reads them only as far as their first difference.
fn have_other_skipped_bytes(loaded: Sides<&Loaded>) -> Result<bool> {
    let (ranges, mut cursors) = (loaded.map(|it| &it.skipped), loaded.map(|it| it.file.cursor()));
    let lengths = ranges.map(|own| own.iter().map(|it| it.len()));
    if lengths.baseline.ne(lengths.candidate) {
        return Ok(true);
    }
    for pair in ranges.zip() {
        if shared_length(cursors.as_mut(), pair.map(|it| it.start), pair.baseline.len())?
            < pair.baseline.len()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A unit of noise for each kind of region that is not compared and that differs.
fn excused_units(binaries: Sides<&Binary>, loaded: Sides<&Loaded>) -> Result<Vec<Unit>> {
    let kinds = [
        (Excuse::Debug, "[debug information]", "only debuggers read it"),
        (Excuse::Stamp, "[build stamps]", "they only name the build"),
        (Excuse::Padding, "[padding]", "it only aligns what follows"),
    ];
    let mut units = Vec::new();
    for (excuse, name, reason) in kinds {
        let regions = Sides::from_fn(|side| {
            let (binary, skipped) = (binaries[side], &loaded[side].skipped);
            let is_read = move |bytes: &&[u8]| {
                skipped
                    .binary_search_by_key(&binary.contents.ledger.range_of(bytes).start, |it| it.start)
                    .is_err()
            };
            let in_tables =
                binary.contents.ledger.excused.iter().filter(move |it| it.0 == excuse).map(|it| it.1);
            let in_sections = binary
                .parts
                .iter()
                .filter(move |_| excuse == Excuse::Padding)
                .flat_map(|part| &part.atoms.padding);
            in_tables.chain(in_sections.copied()).filter(|bytes| !bytes.is_empty()).filter(is_read)
        });
        if regions.baseline.ne(regions.candidate)
            || excuse == Excuse::Debug && have_other_skipped_bytes(loaded)?
        {
            units.push(Unit::of_file(name, Status::Noise).because(reason));
        }
    }
    Ok(units)
}
