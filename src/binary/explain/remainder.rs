//! Compares, section by section, the bytes that no symbol holds.

use super::image::Role;
use super::module::{Binary, Part};
use super::sizes::{Holder, attribute};
use crate::explain::graph::{Hash, Hasher};
use crate::explain::report::{Hunk, Line, Status, Unit, UnitType};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// Sections that only restate what the symbols and their references say.
fn is_derived(name: &str) -> bool {
    let prefixes =
        [".debug", "__debug", ".zdebug", ".rela", ".rel.", ".plt", ".iplt", ".got", ".llvm_addrsig"];
    let names = [
        ".note.gnu.build-id",
        ".symtab",
        ".strtab",
        ".shstrtab",
        ".hash",
        ".gnu.hash",
        ".eh_frame_hdr",
        ".relr.dyn",
        ".reloc",
        "__stubs",
        "__stub_helper",
        "__got",
        "__la_symbol_ptr",
        "[padding]",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix)) || names.contains(&name)
}

#[derive(Default)]
struct Remainder {
    size: usize,
    all: Hasher,
    /// Without padding, and without the constants that were compared where they are used.
    unexplained: Vec<u8>,
}

/// Marks the bytes of the file that are compared as part of something that uses them.
fn mark_used(part: &Part, is_used: &mut [bool]) {
    let mut mark = |section: usize, start: usize, size: usize| {
        let section = &part.image.sections[section];
        let start = start.min(section.bytes.len());
        is_used[section.file_offset + start..][..size.min(section.bytes.len() - start)].fill(true);
    };
    part.atoms
        .list
        .iter()
        .filter(|atom| atom.name.is_empty())
        .for_each(|atom| mark(atom.section, atom.range.start, atom.range.len()));
    part.atoms.loads.iter().for_each(|(at, size)| mark(at.section, at.offset as usize, *size));
}

fn remainders(binary: &Binary) -> IndexMap<String, (usize, Hash, Vec<u8>), RandomState> {
    let file = binary.source.in_memory().unwrap_or_default();
    let mut is_used = vec![false; file.len()];
    binary.parts.iter().for_each(|part| mark_used(part, &mut is_used));
    let mut found: IndexMap<String, Remainder, RandomState> = IndexMap::default();
    attribute(binary, |holder, range| {
        let (name, role) = match holder {
            Holder::Symbol(_) => return,
            Holder::Section(section) => (section.name.as_str(), section.role),
            Holder::Other(name) => (name, Role::Other),
        };
        let remainder = found.entry(name.into()).or_default();
        let bytes = &file[range.clone()];
        remainder.size += bytes.len();
        remainder.all.write(&xxhash_rust::xxh3::xxh3_128(bytes).to_le_bytes());
        let is_fill = |byte: &u8| {
            [0x00, 0xcc, 0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x44, 0x40, 0x80, 0x20, 0x03, 0xd5, 0xd4]
                .contains(byte)
        };
        match role {
            _ if is_derived(name) => {}
            Role::Code if bytes.iter().all(is_fill) => {}
            Role::Code | Role::Other => remainder.unexplained.extend(bytes),
            _ if binary.parts.iter().all(|part| part.image.is_stripped) => {
                remainder.unexplained.extend(bytes)
            }
            _ => remainder.unexplained.extend(
                bytes
                    .iter()
                    .zip(&is_used[range])
                    .filter(|(byte, used)| **byte != 0 && !**used)
                    .map(|(byte, _)| byte),
            ),
        }
    });
    found.into_iter().map(|(name, mut it)| (name, (it.size, it.all.finish(), it.unexplained))).collect()
}

/// `symbols` are the units found so far, which may account for a difference in a derived section.
pub fn units(modules: &[Binary; 2], symbols: &[Unit]) -> Vec<Unit> {
    let (has_cause, has_real_cause) =
        (!symbols.is_empty(), symbols.iter().any(|unit| unit.status < Status::Unresolved));
    let outlines = modules
        .each_ref()
        .map(|binary| binary.parts.iter().map(|part| &part.image.outline).collect::<Vec<_>>());
    // These hold the addresses and sizes of symbols, but other facts too.
    let follows_layout = |name: &str, same_size: bool| match name {
        "[headers]" => outlines[0] == outlines[1],
        ".dynamic" | ".dynsym" => same_size,
        _ if name.contains("gcc_except_tab") => has_real_cause,
        _ if [".eh_frame", "__eh_frame", "__unwind_info", "__compact_unwind", ".pdata", ".xdata"]
            .iter()
            .any(|table| name.starts_with(table)) =>
        {
            same_size || has_real_cause
        }
        _ => false,
    };
    let sides = crate::parallel::both(modules[0].source.len(), |side| remainders(&modules[side]));
    let undecoded =
        modules.iter().flat_map(|binary| &binary.parts).find_map(|part| part.image.why_undecoded());
    let missing = Default::default();
    let names = sides[0].keys().chain(sides[1].keys().filter(|name| !sides[0].contains_key(*name)));
    let units = names.filter_map(|name| {
        let [ours, theirs] = sides.each_ref().map(|side| side.get(name).unwrap_or(&missing));
        let unit = |status| Unit {
            size: Some([ours.0, theirs.0].into()),
            ..Unit::new(name.as_str().into(), UnitType::Module, status)
        };
        let is_incidental = name.contains("debug") || name.contains("build-id") || name.ends_with("tab");
        Some(match &undecoded {
            _ if ours.1 == theirs.1 => return None,
            _ if is_derived(name) && (is_incidental || has_cause && undecoded.is_none()) => {
                unit(Status::Noise).because("it follows from the symbols and their addresses")
            }
            None if has_cause && follows_layout(name, ours.0 == theirs.0) => {
                unit(Status::Noise).because("it follows from the symbols and their addresses")
            }
            _ if !is_derived(name) && ours.2 == theirs.2 => unit(Status::Noise)
                .because("only padding, or constants that are compared where they are used, differ"),
            Some(why) if ours.0 != theirs.0 && !name.starts_with('[') => {
                let lines = [ours, theirs]
                    .into_iter()
                    .enumerate()
                    .map(|(side, it)| Line::on_side(side, format!("{} bytes", it.0), 0));
                Unit {
                    hunks: Some(vec![Hunk { lines: lines.collect(), cut: true, ..Hunk::default() }]),
                    ..unit(Status::Changed).because(why)
                }
            }
            Some(why) => {
                unit(Status::Unresolved).because(format!("bytes that no symbol holds differ, and {why}"))
            }
            None => unit(Status::Unresolved).because("bytes that no symbol holds differ"),
        })
    });
    units.collect()
}
