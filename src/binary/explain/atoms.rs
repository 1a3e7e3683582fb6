//! Divides an image into atoms: its symbols, and the nameless constants that something refers to.
//!
//! A nameless constant has no recorded size. It runs from the address that is taken to the next
//! address that anything uses, or, for a C string, to its terminator, since linkers share tails.

use super::code::{Access, Code, Function};
use super::image::{Fixup, Image, Location, Role, Section, Symbol, Target};
use crate::error::Result;
use crate::parallel;
use crate::source::Source;
use crate::suffixes::without_suffixes;
use std::collections::BTreeMap;
use std::ops::Range;

/// No one reads a longer run of text as one string, and sharing tails would make them quadratic.
const LONGEST_SHARED_STRING: usize = 4096;

pub struct Atom<'a> {
    /// Empty for a nameless constant.
    pub name: &'a [u8],
    pub section: usize,
    pub range: Range<usize>,
    pub is_global: bool,
    /// Another symbol names the same address, and references go to that.
    pub is_alias: bool,
    /// Text that follows a string and that nothing refers to. It may or may not belong to it.
    pub trailer: usize,
    /// The entries of a table of offsets.
    pub entries: Vec<Fixup<'a>>,
}

pub struct Atoms<'a> {
    pub list: Vec<Atom<'a>>,
    /// The named atoms come first, in order of place. So do the nameless after them.
    named: usize,
    /// And after those, whole sections.
    nameless: usize,
    /// Where each symbol that is no alias starts, apart from the rest so that searching stays in the cache.
    starts: Vec<u64>,
    starters: Vec<usize>,
    /// The nameless constants that instructions read directly, with their sizes.
    pub loads: Vec<(Location, usize)>,
}

impl Atom<'_> {
    pub fn start(&self) -> Location {
        Location { section: self.section, offset: self.range.start as i64 }
    }
}

/// Orders as `Location` does, up to 2^24 sections of 2^40 bytes.
fn sort_key(location: Location) -> u64 {
    (location.section as u64) << 40 | location.offset.clamp(0, (1 << 40) - 1) as u64
}

/// Assemblers' own labels, which only number things.
fn is_label(name: &[u8], image: &Image) -> bool {
    let is_private = image.has_inferred_sizes
        && [&b"ltmp"[..], b"l_", b"L_", b"lCPI", b"LCPI", b"lJTI", b"l.", b"L.", b"$", b"."]
            .iter()
            .any(|it| name.starts_with(it));
    is_private
        || [&b".L"[..], b"??_C@", b"__real@", b"__xmm@", b"GCC_except_table"]
            .iter()
            .any(|it| name.starts_with(it))
}

/// Whether the bytes read as text, in UTF-8 or not.
pub fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| (b' '..0xf8).contains(&byte) || b"\t\n\r\x1b".contains(&byte))
}

pub fn starts_string(section: &Section, offset: usize) -> bool {
    matches!(section.slice(offset.saturating_sub(1)..offset + 2), [0, text @ ..] if is_text(text) && !text.is_empty())
}

fn named_atoms<'a>(image: &Image<'a>) -> Vec<Atom<'a>> {
    let is_kept = |symbol: &&Symbol| {
        image.sections[symbol.section].role != Role::Other && !is_label(symbol.name, image)
    };
    let mut symbols: Vec<&Symbol> = image.symbols.iter().filter(is_kept).collect();
    symbols.sort_unstable_by_key(|it| {
        (it.section, it.range.start, std::cmp::Reverse(it.range.end), !it.is_global, it.name)
    });
    let mut atoms: Vec<Atom> = Vec::with_capacity(symbols.len());
    let mut covered = (0, 0..0);
    for (index, symbol) in symbols.iter().enumerate() {
        let (section, mut range) = (&image.sections[symbol.section], symbol.range.clone());
        let is_inside = covered.0 == symbol.section && covered.1.contains(&range.start);
        if is_inside && (range.is_empty() || range.start != covered.1.start) {
            continue;
        } else if range.is_empty() && section.role == Role::Code {
            // Assembly often leaves a function's size out.
            let next = symbols[index..]
                .iter()
                .take_while(|next| next.section == symbol.section)
                .find(|next| next.range.start > range.start);
            range.end = next.map_or(section.size, |next| next.range.start);
        }
        let is_alias = is_inside
            || atoms
                .last()
                .is_some_and(|last| last.section == symbol.section && last.range.start == range.start);
        if !is_inside {
            covered = (symbol.section, range.clone());
        }
        atoms.push(Atom {
            name: symbol.name,
            section: symbol.section,
            range,
            is_global: symbol.is_global,
            is_alias,
            trailer: 0,
            entries: Vec::new(),
        });
    }
    atoms
}

/// How an address is used. A later variant says more than an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    /// It only ends the constant before it.
    Boundary,
    Taken,
    OffsetTable,
}

impl<'a> Atoms<'a> {
    pub fn new(source: &Source, image: &Image<'a>) -> Result<Self> {
        let list = named_atoms(image);
        let starters: Vec<usize> = (0..list.len()).filter(|&index| !list[index].is_alias).collect();
        let starts = starters.iter().map(|&index| sort_key(list[index].start())).collect();
        let mut atoms = Self { named: list.len(), nameless: 0, list, starts, starters, loads: Vec::new() };
        let mut uses: BTreeMap<Location, Use> = BTreeMap::new();
        let data =
            image.sections.iter().filter(|section| matches!(section.role, Role::Constants | Role::Variables));
        let pointers = data
            .flat_map(|section| &section.fixups)
            .filter(|fixup| !fixup.is_relative)
            .map(|fixup| fixup.target);
        let mut in_code = atoms.uses_in_code(source, image)?;
        if image.has_inferred_sizes {
            let in_data = pointers.clone().filter_map(|target| match target {
                Target::At(location) => Some((location, Access::Address)),
                _ => None,
            });
            in_code
                .iter()
                .copied()
                .chain(in_data)
                .for_each(|(location, access)| atoms.end_constant_at(image, location, access));
            in_code.retain(|&(location, _)| atoms.is_nameless_data(image, location));
        }
        for (location, access) in in_code {
            let how = match access {
                Access::Memory { size, .. } if image.sections[location.section].role == Role::Constants => {
                    atoms.loads.push((location, size));
                    Use::Boundary
                }
                Access::OffsetTable => Use::OffsetTable,
                _ => Use::Taken,
            };
            uses.entry(location).and_modify(|known| *known = how.max(*known)).or_insert(how);
        }
        atoms.note_taken(image, pointers, &mut uses);
        let mut targets = Vec::new();
        for atom in atoms.list.iter_mut().filter(|atom| image.sections[atom.section].role != Role::Code) {
            let read = if is_named_offset_table(image, atom) { offset_table } else { relative_entries };
            atom.entries = read(image, atom.start(), atom.range.clone());
            targets.extend(atom.entries.iter().map(|entry| entry.target));
        }
        atoms.note_taken(image, targets.into_iter(), &mut uses);
        // A label starts a constant of its own, unless it is one of the linker's.
        for label in image.symbols.iter().filter(|symbol| is_label(symbol.name, image)) {
            uses.entry(Location { section: label.section, offset: label.range.start as i64 })
                .or_insert(Use::Boundary);
        }
        let mut tables = BTreeMap::new();
        for (&start, _) in uses.iter().filter(|(_, how)| **how != Use::Boundary) {
            let range = start.offset as usize..atoms.next_use(image, &uses, start);
            let entries = if uses[&start] == Use::OffsetTable && image.is_linked {
                offset_table(image, start, range)
            } else {
                relative_entries(image, start, range)
            };
            tables.extend((!entries.is_empty()).then_some((start, entries)));
        }
        atoms.note_taken(image, tables.values().flatten().map(|entry: &Fixup| entry.target), &mut uses);
        for (&start, _) in uses.iter().filter(|(_, how)| **how != Use::Boundary) {
            let end = atoms.next_use(image, &uses, start);
            atoms.list.push(constant(image, start, end, tables.remove(&start).unwrap_or_default()));
        }
        atoms.nameless = atoms.list.len() - atoms.named;
        Ok(atoms)
    }

    pub fn named(&self) -> &[Atom<'a>] {
        &self.list[..self.named]
    }

    /// Adds an atom for a whole section, which no reference resolves to.
    pub fn add_section(&mut self, section: usize, size: usize) {
        self.list.push(Atom {
            name: b"",
            section,
            range: 0..size,
            is_global: false,
            is_alias: false,
            trailer: 0,
            entries: Vec::new(),
        });
    }

    fn is_nameless_data(&self, image: &Image, location: Location) -> bool {
        let section = &image.sections[location.section];
        matches!(section.role, Role::Constants | Role::Variables)
            && (0..section.size as i64).contains(&location.offset)
            && self.symbol_at(location).is_none()
    }

    /// A size that was inferred takes in the nameless constants that follow. A compiler would have folded
    /// a direct read from inside a constant, so such a use, a jump table or a string shows where it ends.
    fn end_constant_at(&mut self, image: &Image, location: Location, access: Access) {
        let (section, offset) = (&image.sections[location.section], location.offset as usize);
        let Some(index) = self.symbol_at(location).filter(|_| section.role == Role::Constants) else {
            return;
        };
        let start = self.list[index].start();
        let is_number = |size| section.fixups_in(offset..offset + size).is_empty();
        let is_another = match access {
            Access::Memory { size, .. } => is_number(size),
            Access::OffsetTable => true,
            _ => is_number(2) && starts_string(section, offset),
        };
        let with_aliases = self.list[index..].iter_mut().take_while(|atom| atom.start() == start);
        with_aliases
            .filter(|_| is_another && location != start)
            .for_each(|atom| atom.range.end = atom.range.end.min(offset));
    }

    fn note_taken(
        &self,
        image: &Image,
        targets: impl Iterator<Item = Target<'a>>,
        uses: &mut BTreeMap<Location, Use>,
    ) {
        for target in targets {
            if let Target::At(location) = target
                && self.is_nameless_data(image, location)
            {
                uses.entry(location)
                    .and_modify(|known| *known = Use::Taken.max(*known))
                    .or_insert(Use::Taken);
            }
        }
    }

    fn uses_in_code(&self, source: &Source, image: &Image<'a>) -> Result<Vec<(Location, Access)>> {
        let functions: Vec<&Atom> = self
            .list
            .iter()
            .filter(|atom| image.sections[atom.section].role == Role::Code && !atom.is_alias)
            .collect();
        let threads = parallel::threads_for(functions.iter().map(|atom| atom.range.len() * 16).sum());
        let uses = parallel::map_with(functions.len(), threads, Code::default, |code, index| {
            Function::new(image, functions[index].section, functions[index].range.clone()).decode(code);
            let uses = code.operands.iter().filter_map(|operand| {
                let Target::At(location) = operand.target else { return None };
                let is_use = !matches!(operand.access, Access::Branch | Access::Partial);
                let may_be_nameless =
                    image.has_inferred_sizes && image.sections[location.section].role == Role::Constants;
                (is_use && (may_be_nameless || self.is_nameless_data(image, location)))
                    .then_some((location, operand.access))
            });
            source.check_cancelled().map(|()| uses.collect::<Vec<_>>())
        });
        Ok(uses.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// The offset of the first use or symbol after `start`, or else the end of its section.
    fn next_use(&self, image: &Image, uses: &BTreeMap<Location, Use>, start: Location) -> usize {
        let named = self.named();
        let symbol = named.get(named.partition_point(|atom| atom.start() <= start)).map(Atom::start);
        let used = uses.range(start.plus(1)..).next().map(|(location, _)| *location);
        let later = symbol.into_iter().chain(used).filter(|location| location.section == start.section);
        later.map(|location| location.offset as usize).fold(image.sections[start.section].size, usize::min)
    }

    /// The last symbol that starts at or before `location` in its section, aliases aside.
    pub fn symbol_before(&self, location: Location) -> Option<usize> {
        let key = sort_key(location);
        let index = self.starters[self.starts.partition_point(|&start| start <= key).checked_sub(1)?];
        Some(index).filter(|_| self.list[index].section == location.section && location.offset >= 0)
    }

    pub fn symbol_at(&self, location: Location) -> Option<usize> {
        self.symbol_before(location).filter(|&index| location.offset < self.list[index].range.end as i64)
    }

    pub fn constant_at(&self, location: Location) -> Option<usize> {
        self.list[self.named..][..self.nameless]
            .binary_search_by_key(&location, Atom::start)
            .ok()
            .map(|index| self.named + index)
    }
}

/// LLVM turns a private table of pointers into one of offsets, and names it so.
fn is_named_offset_table(image: &Image, atom: &Atom) -> bool {
    let name = without_suffixes(atom.name);
    image.is_linked
        && image.sections[atom.section].role == Role::Constants
        && (name.ends_with(b".rel") || name.starts_with(b"reltable."))
}

/// Reads 32-bit offsets for as long as they lead somewhere.
fn offset_table<'a>(image: &Image<'a>, start: Location, range: Range<usize>) -> Vec<Fixup<'a>> {
    let entries = range.clone().step_by(4).take(range.len() / 4).map_while(|offset| {
        let distance = image.sections[start.section].number(offset, 4).filter(|&distance| distance != 0)?;
        let target =
            Some(image.relative(start, distance)).filter(|target| matches!(target, Target::At(_)))?;
        Some(Fixup { offset, size: 4, target, is_relative: false, kind: 0 })
    });
    entries.collect()
}

/// In an object file, a table's entries are relocations whose addends make up for their places.
fn relative_entries<'a>(image: &Image<'a>, start: Location, range: Range<usize>) -> Vec<Fixup<'a>> {
    let fixups = image.sections[start.section].fixups_in(range);
    let entry = |fixup: &Fixup<'a>| Fixup {
        target: fixup.target.plus(if fixup.is_relative { start.offset - fixup.offset as i64 } else { 0 }),
        ..*fixup
    };
    if fixups.iter().any(|fixup| fixup.is_relative) { fixups.iter().map(entry).collect() } else { Vec::new() }
}

fn constant<'a>(image: &Image<'a>, start: Location, next_use: usize, entries: Vec<Fixup<'a>>) -> Atom<'a> {
    let section = &image.sections[start.section];
    let mut range = start.offset as usize..next_use;
    let mut trailer = 0;
    let ahead = section.slice(range.start..range.end.max(range.start + LONGEST_SHARED_STRING));
    let length = memchr::memchr(0, ahead).filter(|&length| is_text(&ahead[..length]));
    if let Some(length) = length.filter(|_| entries.is_empty() && section.fixups_in(range.clone()).is_empty())
    {
        let rest = section.slice((range.start + length).min(range.end)..range.end);
        // Wide characters and small numbers are a letter and zeros, again and again.
        let words = || rest.split(|&byte| byte == 0).filter(|word| !word.is_empty());
        if length >= range.len() && !image.has_rust {
            range.end = range.start + length;
        } else if words().all(is_text)
            && (words().any(|word| word.len() > 2) || length > 2)
            && length < range.len()
        {
            (range.end, trailer) = (range.start + length, rest.len());
        }
    }
    Atom { name: b"", section: start.section, range, is_global: false, is_alias: false, trailer, entries }
}
