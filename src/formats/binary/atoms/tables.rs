//! Tables of 32-bit offsets, which a linked file does not mark as addresses.

use super::list::{Atom, Atoms};
use crate::formats::binary::image::Image;
use crate::formats::binary::image::address::{Fixup, Location, Target};
use crate::formats::binary::image::section::Role;
use std::ops::Range;

/// Reads 32-bit offsets for as long as they lead somewhere.
pub fn offset_table<'a>(image: &Image<'a>, start: Location, range: Range<usize>) -> Vec<Fixup<'a>> {
    let section = &image.sections[start.section];
    let entries = range.clone().step_by(4).take(range.len() / 4).map_while(|offset| {
        let distance = section.number(offset, 4).filter(|&distance| distance != 0)?;
        let leads_somewhere = |it: Location| image.is_linked || section.holds(it.offset);
        let target =
            Some(image.relative(start, distance)).filter(|it| it.location().is_some_and(leads_somewhere))?;
        Some(Fixup::new(offset, 4, target, 0))
    });
    if section.fixups_in(range.clone()).iter().any(|fixup| fixup.kind != 0) {
        Vec::new()
    } else {
        entries.collect()
    }
}

/// In an object file, a table's entries are relocations whose addends make up for their places.
pub fn relative_entries<'a>(image: &Image<'a>, start: Location, range: Range<usize>) -> Vec<Fixup<'a>> {
    let fixups = image.sections[start.section].fixups_in(range);
    let entry = |fixup: &Fixup<'a>| Fixup {
        target: fixup.target.plus(if fixup.is_relative { start.offset - fixup.offset as i64 } else { 0 }),
        ..*fixup
    };
    if fixups.iter().any(|fixup| fixup.is_relative) { fixups.iter().map(entry).collect() } else { Vec::new() }
}

/// The entries of a variable in which at least half of the numbers lead to the start of a function, all counted from
/// one place: their own, the variable's, that of a vtable's first method, the image's base, or zero.
pub fn of_functions<'a>(image: &Image<'a>, atoms: &Atoms, atom: &Atom) -> Vec<Fixup<'a>> {
    let (section, start) = (&image.sections[atom.section], image.address(atom.start()));
    if !section.role.is_data()
        || !start.is_multiple_of(4)
        || !section.fixups_in(atom.range.clone()).is_empty()
    {
        return Vec::new();
    }
    let words = section
        .slice(atom.range.clone())
        .as_chunks()
        .0
        .iter()
        .map(|&word| i64::from(i32::from_le_bytes(word)));
    let numbers = words.enumerate().filter(|&(_, number)| number != 0);
    let absolute = image.fixed_extents.is_some().then_some(0);
    let bases = [
        (Some(start), 4),
        (Some(start), 0),
        (Some(start.wrapping_add(8)), 0),
        (image.has_unmarked_offsets.then_some(image.base), 0),
        (absolute, 0),
    ];
    let read = |(kind, (base, step)): (usize, (Option<u64>, u64))| {
        let entry = |(index, number): (usize, i64)| {
            let place = image.locate(base?.wrapping_add(step * index as u64).wrapping_add_signed(number))?;
            let is_function = image.sections[place.section].role == Role::Code
                && atoms.list[atoms.holder_at(place)?].start() == place;
            is_function
                .then(|| Fixup::new(atom.range.start + 4 * index, 4, Target::At(place), 16 * kind as u64))
        };
        numbers.clone().take(4).find_map(entry)?;
        Some(numbers.clone().filter_map(entry).collect::<Vec<_>>())
            .filter(|it| 2 * it.len() >= numbers.clone().count())
    };
    bases.into_iter().enumerate().rev().filter_map(read).max_by_key(Vec::len).unwrap_or_default()
}
