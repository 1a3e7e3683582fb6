//! One object file or executable as plain data, the same for every format.

use super::fixups;
use super::guesses::Extents;
use crate::binary::container::{Container, Member};
use crate::binary::{layout, symbols};
use crate::bytes::{contains, lossy};
use crate::error::Result;
use crate::source::Source;
use object::{
    Architecture, BinaryFormat, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, SectionFlags,
    SectionKind, elf,
};
use std::ops::Range;

/// The size of a pointer, in bytes.
pub const POINTER: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    X86,
    Arm64,
}

/// A place in a section. The offset may lie outside it, as the biased base of a table does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub section: usize,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target<'a> {
    At(Location),
    /// A symbol that is defined elsewhere, and an offset from it.
    External(&'a [u8], i64),
    Unknown(u64),
}

impl Location {
    pub fn plus(self, distance: i64) -> Self {
        Self { offset: self.offset.wrapping_add(distance), ..self }
    }
}

impl Target<'_> {
    pub fn plus(self, distance: i64) -> Self {
        match self {
            Target::At(location) => Target::At(location.plus(distance)),
            Target::External(name, offset) => Target::External(name, offset.wrapping_add(distance)),
            Target::Unknown(address) => Target::Unknown(address.wrapping_add_signed(distance)),
        }
    }
}

/// Bytes that stand for an address: a relocation, or a pointer in a linked file.
#[derive(Clone, Copy, Debug)]
pub struct Fixup<'a> {
    pub offset: usize,
    pub size: usize,
    pub target: Target<'a>,
    /// The bytes hold the target minus their own address.
    pub is_relative: bool,
    /// The format's relocation type, in an object file.
    pub kind: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    Code,
    Constants,
    Variables,
    /// Not loaded, or only read by the loader and the unwinder.
    #[default]
    Other,
}

#[derive(Default)]
pub struct Section<'a> {
    pub name: String,
    pub role: Role,
    pub address: u64,
    pub size: usize,
    /// Shorter than `size` where the rest is filled with zeros when loaded.
    pub bytes: &'a [u8],
    pub file_offset: usize,
    /// In order of offset.
    pub fixups: Vec<Fixup<'a>>,
    is_mapped: bool,
}

impl<'a> Section<'a> {
    /// The bytes of `range` that the file holds.
    pub fn slice(&self, range: Range<usize>) -> &'a [u8] {
        &self.bytes[range.start.min(self.bytes.len())..range.end.min(self.bytes.len())]
    }

    pub fn fixups_in(&self, range: Range<usize>) -> &[Fixup<'a>] {
        let rest = &self.fixups[self.fixups.partition_point(|fixup| fixup.offset < range.start)..];
        &rest[..rest.partition_point(|fixup| fixup.offset < range.end)]
    }

    /// The little-endian, signed number of `size` bytes at `offset`.
    pub fn number(&self, offset: usize, size: usize) -> Option<i64> {
        let bytes = self.bytes.get(offset..offset.checked_add(size)?).filter(|_| (1..=8).contains(&size))?;
        let unused = 64 - 8 * size as u32;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte)) << unused >> unused)
    }
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub section: usize,
    pub range: Range<usize>,
    pub is_global: bool,
}

pub struct Image<'a> {
    /// `None` when the code cannot be decoded.
    pub machine: Option<Machine>,
    architecture: Architecture,
    /// What the headers say besides where things are: the target, the libraries and the permissions.
    pub outline: String,
    pub is_linked: bool,
    pub is_stripped: bool,
    /// Set if it loads at a fixed address, where a pointer looks like any other number.
    pub fixed_extents: Option<Extents>,
    /// Symbols run to the next one, and so include padding.
    pub has_inferred_sizes: bool,
    /// Rust's strings have no terminator, and follow one another directly.
    pub has_rust: bool,
    /// By the file's own section index.
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    /// The mapped sections in order of address.
    by_address: Vec<usize>,
    /// The thread-local sections, and the address that the thread pointer stands for.
    thread_locals: (Vec<usize>, u64),
}

fn role<'a>(section: &impl ObjectSection<'a>, name: &str) -> Role {
    let is_loaded =
        !matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.0 & elf::SHF_ALLOC.0 == 0);
    let is_for_unwinding =
        ["eh_frame", "unwind", "except_tab", ".pdata", ".xdata"].iter().any(|part| name.contains(part));
    let is_pointers = ["got", "rel.ro", "__const", "_array", "_ptr", "_ptrs", "init_func", ".idata"]
        .iter()
        .any(|part| name.contains(part));
    match section.kind() {
        _ if !is_loaded || is_for_unwinding || name.starts_with(".debug") || name == ".reloc" => Role::Other,
        SectionKind::Text => Role::Code,
        _ if name == "__stubs" || name == "__stub_helper" => Role::Code,
        SectionKind::ReadOnlyData | SectionKind::ReadOnlyDataWithRel | SectionKind::ReadOnlyString => {
            Role::Constants
        }
        SectionKind::Debug
        | SectionKind::DebugString
        | SectionKind::Metadata
        | SectionKind::Note
        | SectionKind::Linker
        | SectionKind::Other => Role::Other,
        _ if is_pointers || section.segment_name() == Ok(Some("__TEXT")) => Role::Constants,
        _ => Role::Variables,
    }
}

fn outline(file: &object::File) -> String {
    let segments: Vec<_> = file.segments().map(|segment| segment.flags()).collect();
    let libraries: Vec<_> = file
        .import_libraries()
        .into_iter()
        .flatten()
        .map_while(|library| Some(lossy(library.ok()?.name())))
        .collect();
    let entry = file
        .symbols()
        .find(|symbol| symbol.address() == file.entry() && symbol.is_definition())
        .and_then(|symbol| symbol.name().ok());
    format!(
        "{:?} {:?} {:?} {segments:?} {libraries:?} {entry:?}",
        file.architecture(),
        file.kind(),
        file.flags()
    )
}

impl<'a> Image<'a> {
    /// `bytes` are found at offset `base` of the whole file.
    fn read(bytes: &'a [u8], base: u64) -> object::Result<Self> {
        let file = &object::File::parse(bytes)?;
        let mut sections: Vec<Section> = Vec::new();
        let (mut thread_locals, mut alignment) = (Vec::new(), 1);
        for section in file.sections() {
            let (index, name) = (section.index().0, lossy(section.name_bytes()?));
            if matches!(section.kind(), SectionKind::Tls | SectionKind::UninitializedTls) {
                thread_locals.push(index);
                alignment = section.align().clamp(alignment, 1 << 32);
            }
            let (file_offset, file_size) = section.file_range().unwrap_or_default();
            let role = role(&section, &name);
            // ELF's `.tbss` takes no addresses of its own.
            let is_mapped = section.address() != 0
                && !(section.kind() == SectionKind::UninitializedTls && file.format() == BinaryFormat::Elf);
            let held = if file.format() == BinaryFormat::Wasm {
                bytes.get(file_offset as usize..(file_offset + file_size) as usize).unwrap_or_default()
            } else {
                section.data()?
            };
            sections.resize_with(sections.len().max(index + 1), Section::default);
            sections[index] = Section {
                name,
                role,
                is_mapped,
                address: section.address(),
                size: (section.size() as usize).min(1 << 48).max(held.len()),
                bytes: held,
                file_offset: if held.is_empty() { 0 } else { (base + file_offset) as usize },
                fixups: Vec::new(),
            };
        }
        let defined = symbols::defined(file, base)?;
        let symbols = defined.iter().filter_map(|it| {
            let section = it.section?.0;
            let is_placed = file.format() != BinaryFormat::Wasm || it.symbol.file_offset.is_some();
            let end = (it.offset.saturating_add(it.symbol.size?) as usize).min(sections[section].size);
            let name = it.symbol.name;
            Some(Symbol { name, section, range: it.offset as usize..end, is_global: it.is_global })
                .filter(|symbol| is_placed && symbol.range.start <= end)
        });
        let symbols: Vec<Symbol> = symbols.collect();
        let mut by_address: Vec<usize> = (0..sections.len())
            .filter(|&index| sections[index].is_mapped && sections[index].size > 0)
            .collect();
        by_address.sort_by_key(|&index| sections[index].address);
        let machine = match file.architecture() {
            Architecture::X86_64 => Some(Machine::X86),
            Architecture::Aarch64 if file.is_little_endian() => Some(Machine::Arm64),
            _ => None,
        };
        // x86-64 puts the block just below the thread pointer, and AArch64 after a 16-byte header.
        let blocks = thread_locals.iter().map(|&index| &sections[index]);
        let thread_pointer = match machine {
            Some(Machine::X86) => blocks
                .map(|it| it.address.wrapping_add(it.size as u64))
                .max()
                .unwrap_or(0)
                .checked_next_multiple_of(alignment)
                .unwrap_or(0),
            _ => symbols::thread_local_base(file).wrapping_sub(alignment.max(16)),
        };
        let is_elf = file.format() == BinaryFormat::Elf;
        let mut image = Self {
            machine,
            architecture: file.architecture(),
            outline: outline(file),
            is_linked: file.kind() != ObjectKind::Relocatable,
            is_stripped: symbols::is_stripped(file, &defined),
            fixed_extents: None,
            has_inferred_sizes: !is_elf && file.format() != BinaryFormat::Wasm,
            has_rust: symbols
                .iter()
                .any(|symbol| symbol.name.ends_with(b"E") && contains(symbol.name, b"4core3fmt")),
            sections,
            symbols,
            by_address,
            thread_locals: (if is_elf { thread_locals } else { Vec::new() }, thread_pointer),
        };
        image.fixed_extents = (is_elf && file.kind() == ObjectKind::Executable).then(|| Extents::new(&image));
        fixups::read(file, bytes, &mut image)?;
        if image.is_stripped {
            image.strip();
        }
        Ok(image)
    }

    pub fn strip(&mut self) {
        (self.is_stripped, self.machine) = (true, None);
        self.symbols.clear();
    }

    pub fn why_undecoded(&self) -> Option<String> {
        let cause = if self.is_stripped {
            "a file is stripped of its symbols".into()
        } else {
            format!("there is no decoder for {:?}", self.architecture)
        };
        self.machine.is_none().then(|| format!("code was not decoded: {cause}"))
    }

    /// The place of an address in a linked file. The end of a section belongs to it.
    pub fn locate(&self, address: u64) -> Option<Location> {
        let section = *self.by_address
            [..self.by_address.partition_point(|&index| self.sections[index].address <= address)]
            .last()?;
        self.within(section, address)
    }

    fn within(&self, section: usize, address: u64) -> Option<Location> {
        let offset = address.checked_sub(self.sections[section].address)?;
        (offset <= self.sections[section].size as u64).then_some(Location { section, offset: offset as i64 })
    }

    pub fn target(&self, address: u64) -> Target<'a> {
        let in_empty =
            || self.sections.iter().position(|it| it.is_mapped && it.size == 0 && it.address == address);
        let location = self.locate(address).filter(|it| it.offset < self.sections[it.section].size as i64);
        let location = location
            .or_else(|| Some(Location { section: in_empty()?, offset: 0 }))
            .or_else(|| self.locate(address));
        // A weak symbol that nothing defines is at address 0.
        let outside = if address == 0 { Target::External(b"0", 0) } else { Target::Unknown(address) };
        location.map_or(outside, Target::At)
    }

    pub fn address(&self, location: Location) -> u64 {
        self.sections[location.section].address.wrapping_add_signed(location.offset)
    }

    /// What lies `distance` bytes from `location`. Only in a linked file can that be another section.
    #[inline]
    pub fn relative(&self, location: Location, distance: i64) -> Target<'a> {
        let target = location.plus(distance);
        let stays =
            !self.is_linked || (0..self.sections[target.section].size as i64).contains(&target.offset);
        if stays { Target::At(target) } else { self.target(self.address(target)) }
    }

    /// The variable at an offset from the thread pointer, in a linked ELF file.
    pub fn thread_local(&self, offset: i64) -> Option<Location> {
        let (sections, thread_pointer) = &self.thread_locals;
        let address = thread_pointer.wrapping_add_signed(offset);
        let inside = |&section: &usize| {
            self.within(section, address).filter(|it| it.offset < self.sections[section].size as i64)
        };
        sections.iter().find_map(inside).filter(|_| self.is_linked)
    }

    /// The pointer that the file puts at `location`.
    pub fn pointer_at(&self, location: Location) -> Option<Target<'a>> {
        let offset = usize::try_from(location.offset).ok()?;
        Some(self.sections[location.section].fixups_in(offset..offset + 1).first()?.target)
    }
}

pub fn read_all<'a>(source: &'a Source) -> Result<Vec<Image<'a>>> {
    let whole = source.in_memory().expect("binaries are explained from memory");
    let container = Container::new(source);
    layout::read(&container)?;
    let read = |member: &Member| {
        let bytes = &whole[member.data.offset as usize..][..member.data.size as usize];
        Image::read(bytes, member.data.offset).map_err(|error| container.damaged(error))
    };
    container.members()?.iter().map(read).collect()
}
