//! One object file or executable as plain data, the same for every format.

pub mod address;
pub mod frames;
mod guesses;
pub mod ledger;
pub mod record;
pub mod section;

use address::{Fixup, IMAGE_BASE, Location, POINTER, Target};
use foldhash::HashMap;
use object::Architecture;
use record::{Piece, Record};
use section::Section;
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    X86,
    Arm64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Linkage {
    /// Other files can find it by its name.
    Exported,
    /// Unique in a linked file, but not seen outside it.
    Global,
    Local,
}

pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub place: Location,
    /// `None` where the format or the assembler records none.
    pub size: Option<usize>,
    pub linkage: Linkage,
    pub record: Record<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// A symbol that another file defines.
    Import,
    /// A symbol without bytes of its own: an absolute or a common one, or a marker of a place.
    Symbol,
    Header,
}

/// Something that the file says under a name of its own.
pub struct Fact<'a> {
    pub name: Cow<'a, [u8]>,
    pub subject: Subject,
    pub record: Record<'a>,
}

/// Something that a table says about the code or data at a place.
pub struct Note<'a> {
    pub place: Location,
    pub record: Record<'a>,
    /// It changes whenever the code does, as unwind rules do.
    pub follows_from_code: bool,
}

#[derive(Default)]
pub struct Image<'a> {
    /// Its name in an archive or a fat file.
    pub member: String,
    /// `None` when the code cannot be decoded.
    pub machine: Option<Machine>,
    pub architecture: Option<Architecture>,
    pub is_linked: bool,
    pub is_big_endian: bool,
    pub is_32_bit: bool,
    pub is_stripped: bool,
    /// Where the start of a linked file is loaded.
    pub base: u64,
    /// Code can add a plain number to the base to reach anything, as in a PE file.
    pub has_unmarked_offsets: bool,
    /// The symbols' starts and ends, if it loads at a fixed address, where a pointer looks like any other number.
    pub fixed_extents: Option<Vec<(Location, i64)>>,
    /// Rust's strings have no terminator, and follow one another directly.
    pub has_rust: bool,
    /// By the file's own section index.
    pub sections: Vec<Section<'a>>,
    /// In order of place.
    pub symbols: Vec<Symbol<'a>>,
    /// Where the symbols lie that an object file's relocations name.
    pub definitions: HashMap<&'a [u8], Location>,
    /// The addresses and names of the symbols that only mark a section's start or end.
    pub markers: Vec<(u64, &'a [u8])>,
    pub facts: Vec<Fact<'a>>,
    /// Mach-O's compact unwind entries, in order. Each also holds for functions after it that have no symbol.
    pub unwind_ranges: Vec<(Location, Record<'a>)>,
    /// In order of place.
    pub notes: Vec<Note<'a>>,
    /// The mapped sections in order of address, and those addresses.
    by_address: Vec<usize>,
    addresses: Vec<u64>,
    /// The thread-local sections in order of address.
    thread_locals: Vec<usize>,
}

impl<'a> Image<'a> {
    pub fn set_sections(&mut self, sections: Vec<Section<'a>>) {
        let sorted = |test: fn(&Section) -> bool| {
            let mut indexes: Vec<usize> =
                (0..sections.len()).filter(|&index| test(&sections[index])).collect();
            indexes.sort_by_key(|&index| sections[index].address);
            indexes
        };
        self.by_address = sorted(|section| section.is_mapped && section.size > 0);
        self.addresses = self.by_address.iter().map(|&index| sections[index].address).collect();
        self.thread_locals = sorted(|section| section.is_thread_local);
        self.sections = sections;
    }

    pub fn add_fact(&mut self, subject: Subject, name: impl Into<Cow<'a, [u8]>>, record: Record<'a>) {
        self.facts.push(Fact { name: name.into(), subject, record });
    }

    pub fn add_header(&mut self, name: &'static str, record: Record<'a>) {
        self.add_fact(Subject::Header, name.as_bytes(), record);
    }

    /// Fails unless code or data lies at `place`.
    pub fn add_note(&mut self, place: Location, follows_from_code: bool, record: Record<'a>) -> Option<()> {
        let section = &self.sections[place.section];
        (section.role.is_content() && section.holds(place.offset))
            .then(|| self.notes.push(Note { place, record, follows_from_code }))
    }

    /// Fails unless code or data lies at `address`.
    pub fn add_fixup(&mut self, address: u64, size: usize, target: Target<'a>, kind: u64) -> Option<()> {
        let place = self.locate(address)?;
        let section = &mut self.sections[place.section];
        (section.role.is_content() && section.holds(place.offset))
            .then(|| section.fixups.push(Fixup::new(place.offset as usize, size, target, kind)))
    }

    pub fn sort_fixups(&mut self) {
        self.sections.iter_mut().for_each(|section| section.fixups.sort_by_key(|fixup| fixup.offset));
    }

    pub fn pointer_size(&self) -> usize {
        if self.is_32_bit { 4 } else { POINTER }
    }

    /// The unsigned number of `size` bytes that the file stores at `address`.
    pub fn stored(&self, address: u64, size: usize) -> Option<u64> {
        let bytes = self.bytes_from(self.locate(address)?).get(..size)?.iter();
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Some(if self.is_big_endian { bytes.fold(0, append) } else { bytes.rev().fold(0, append) })
    }

    /// The rest of a section's bytes.
    pub fn bytes_from(&self, place: Location) -> &'a [u8] {
        self.sections[place.section].bytes.get(place.offset as usize..).unwrap_or_default()
    }

    pub fn why_undecoded(&self) -> Option<String> {
        let architecture = self.architecture.filter(|_| self.machine.is_none())?;
        Some(format!("code was not decoded: there is no decoder for {architecture:?}"))
    }

    /// The place of an address. The end of a section belongs to it.
    #[inline]
    pub fn locate(&self, address: u64) -> Option<Location> {
        self.within(*self.by_address[..self.addresses.partition_point(|&it| it <= address)].last()?, address)
    }

    fn within(&self, section: usize, address: u64) -> Option<Location> {
        let offset = address.checked_sub(self.sections[section].address)?;
        (offset <= self.sections[section].size as u64).then_some(Location { section, offset: offset as i64 })
    }

    #[inline]
    pub fn target(&self, address: u64) -> Target<'a> {
        match self.locate(address) {
            Some(inside) if self.sections[inside.section].holds(inside.offset) => Target::At(inside),
            location => self.target_outside_sections(address, location),
        }
    }

    #[cold]
    fn target_outside_sections(&self, address: u64, location: Option<Location>) -> Target<'a> {
        let empty = self.sections.iter().position(|it| it.is_mapped && it.size == 0 && it.address == address);
        let first = self.addresses.first().copied().unwrap_or(0);
        match empty.map(|section| Location::new(section, 0)).or(location) {
            Some(location) => Target::At(location),
            None if (self.base..first).contains(&address) => {
                Target::Named(IMAGE_BASE, (address - self.base) as i64)
            }
            // A weak symbol that nothing defines is at address 0.
            None if address == 0 => Target::Named(b"0", 0),
            None => Target::Unknown(address),
        }
    }

    /// Where a target lies, if it is in this file.
    pub fn resolve(&self, target: Target) -> Option<Location> {
        match target {
            Target::Named(name, offset) => Some(self.definitions.get(name)?.plus(offset)),
            _ => target.location(),
        }
    }

    pub fn address(&self, location: Location) -> u64 {
        self.sections[location.section].address.wrapping_add_signed(location.offset)
    }

    /// What lies `distance` bytes from `location`. Only where sections have addresses can that be another one.
    #[inline]
    pub fn relative(&self, location: Location, distance: i64) -> Target<'a> {
        let (target, section) = (location.plus(distance), &self.sections[location.section]);
        let stays = !section.is_mapped || section.holds(target.offset);
        if stays { Target::At(target) } else { self.target(self.address(target)) }
    }

    pub fn global_offset_table(&self) -> Option<u64> {
        let named = |name| self.sections.iter().find(|it| it.is_mapped && it.name == name);
        let marked = self.markers.iter().find(|(_, name)| *name == b"_GLOBAL_OFFSET_TABLE_");
        marked
            .map(|(address, _)| *address)
            .or_else(|| Some(named(".got.plt").or_else(|| named(".got"))?.address))
    }

    /// Where the block of thread-local variables starts in a linked file.
    pub fn thread_local_base(&self) -> Option<u64> {
        self.is_linked.then_some(self.sections[*self.thread_locals.first()?].address)
    }

    /// The variable at an offset into that block.
    pub fn in_thread_block(&self, offset: i64) -> Option<Location> {
        let address = self.thread_local_base()?.wrapping_add_signed(offset);
        let inside = |&section: &usize| {
            self.within(section, address).filter(|it| self.sections[section].holds(it.offset))
        };
        self.thread_locals.iter().find_map(inside)
    }

    /// The variable at an offset from the thread pointer. x86-64 puts the block just below the pointer,
    /// and AArch64 after a 16-byte header.
    pub fn thread_local(&self, offset: i64) -> Option<Location> {
        let sections = self.thread_locals.iter().map(|&index| &self.sections[index]);
        let alignment = sections.clone().map(|section| section.alignment).max()?.max(1);
        let pointer = match self.machine? {
            Machine::X86 => sections
                .map(Section::end)
                .max()?
                .checked_next_multiple_of(alignment)?
                .wrapping_sub(self.thread_local_base()?),
            Machine::Arm64 => alignment.max(16).wrapping_neg(),
        };
        self.in_thread_block(offset.wrapping_add_unsigned(pointer))
    }

    /// The fixup that starts at `location`. Of several, the first names the final target.
    pub fn fixup_at(&self, location: Location) -> Option<&Fixup<'a>> {
        let offset = usize::try_from(location.offset).ok()?;
        self.sections[location.section].fixups_in(offset..offset + 1).first()
    }

    pub fn is_at_marker(&self, target: Target, name: &[u8]) -> bool {
        let address = match target {
            Target::At(location) => self.address(location),
            Target::Unknown(address) => address,
            _ => return false,
        };
        self.markers.contains(&(address, name))
    }

    pub fn notes_in(&self, section: usize, range: Range<usize>) -> &[Note<'a>] {
        let [start, end] = [range.start, range.end].map(|offset| Location::new(section, offset));
        let rest = &self.notes[self.notes.partition_point(|note| note.place < start)..];
        &rest[..rest.iter().take_while(|note| note.place < end).count()]
    }

    /// Describes where a symbol without bytes stands: at an edge of its section, or else at what is there.
    pub fn describe_marker(&mut self, name: &'a [u8], place: Location, size: u64, record: &mut Record<'a>) {
        let (section, address) = (&self.sections[place.section], self.address(place));
        let follows_previous =
            || self.locate(address).is_some_and(|it| self.sections[it.section].end() == address);
        let is_end = [1, 8, 16]
            .iter()
            .any(|&to| section.end().checked_next_multiple_of(to) == address.checked_add(size));
        // Gold gives its markers the first section of their segment.
        let ending = (0..self.sections.len()).rfind(|&it| {
            let other = &self.sections[it];
            other.is_mapped && !other.is_thread_local && other.end() == address && it > place.section
        });
        match place.offset {
            0 => record.word("at the start of").push(Piece::Section(place.section)),
            ..0 if address == self.base && self.is_linked => record.word("at the start of the file"),
            ..0 if follows_previous() => record.word("at the start of").push(Piece::Section(place.section)),
            _ if is_end => record.word("at the end of").push(Piece::Section(place.section)),
            _ if section.holds(place.offset) => record.target("at", Target::At(place)),
            _ if ending.is_some() => record
                .word("at the end of")
                .push(Piece::Section(ending.unwrap_or(0)))
                .word("counted from")
                .push(Piece::Section(place.section)),
            _ => record.word("beside").push(Piece::Section(place.section)).derived(address, false),
        };
        if place.offset <= 0 || is_end || ending.is_some() {
            self.markers.push((address, name));
        }
    }
}
