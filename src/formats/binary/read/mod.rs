//! Reads a file into images, and claims each byte of its headers and tables whose meaning it has taken.
//!
//! A table that is damaged or not understood is left unclaimed, and so is compared as it is.

mod coff;
mod containers;
pub mod debug_link;
mod dwarf;
mod elf;
mod macho;
mod reader;
mod relocations;
mod wasm;

use super::container::Container;
use super::image::ledger::{Excuse, Ledger};
use super::image::section::Role;
use super::image::{Image, Machine};
use crate::base::error::Result;
use crate::base::source::Source;
use bstr::ByteSlice;
use foldhash::HashSet;
use object::{Architecture, File, Object, ObjectKind};
use reader::{LARGEST_PAGE, Reader, is_fill};
use std::cmp::Reverse;
use std::ops::Range;

pub struct Contents<'a> {
    /// An archive or a fat file has one more, without sections, for what it says itself.
    pub images: Vec<Image<'a>>,
    pub ledger: Ledger<'a>,
    /// What lies in no section, is no padding, and was not claimed.
    pub outside: Vec<Range<usize>>,
}

/// `-ffunction-sections` names a section after its symbol, so that name must not count twice.
fn find_own_sections(image: &mut Image) {
    let names: HashSet<&[u8]> = image.symbols.iter().map(|symbol| &*symbol.name).collect();
    for section in
        image.sections.iter_mut().filter(|section| !section.is_ordered && section.role != Role::Ignored)
    {
        let name = section.name.as_bytes();
        let is_symbol = |suffix: &[u8]| names.contains(suffix) || suffix.starts_with(b".L");
        let separator =
            (1..name.len().min(32)).find(|&at| b".$".contains(&name[at]) && is_symbol(&name[at + 1..]));
        section.own_name_length = separator.or(section.own_name_length);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Symbols<'s> {
    Own,
    /// The file is read as if it were stripped.
    None,
    /// Those of the file that it was stripped into.
    From(&'s [u8]),
}

fn read_image<'a>(bytes: &'a [u8], ledger: &mut Ledger<'a>, symbols: Symbols) -> object::Result<Image<'a>> {
    let uses_symbols = symbols != Symbols::None;
    let file = &File::parse(bytes)?;
    let mut image = Image::default();
    image.architecture = Some(file.architecture());
    image.machine = match file.architecture() {
        Architecture::X86_64 if file.is_64() || file.format() == object::BinaryFormat::Coff => {
            Some(Machine::X86)
        }
        Architecture::Aarch64 if file.is_little_endian() => Some(Machine::Arm64),
        _ => None,
    };
    image.is_linked = file.kind() != ObjectKind::Relocatable;
    (image.is_big_endian, image.is_32_bit) =
        (!file.is_little_endian(), image.machine.is_none() && !file.is_64());
    let reader =
        &mut Reader { file, bytes, image, ledger, uses_symbols, tables: Vec::new(), mapped: Vec::new() };
    match file {
        File::Elf32(elf) => elf::read(elf, reader)?,
        File::Elf64(elf) => elf::read(elf, reader)?,
        File::MachO32(macho) => macho::read(macho, reader)?,
        File::MachO64(macho) => macho::read(macho, reader)?,
        File::Coff(coff) => coff::object_file::read(coff, reader)?,
        File::CoffBig(coff) => coff::object_file::read(coff, reader)?,
        File::Pe32(pe) => coff::pe::read(pe, reader)?,
        File::Pe64(pe) => coff::pe::read(pe, reader)?,
        _ => wasm::read(reader)?,
    }
    reader.check_nothing_overlaps();
    reader.check_debug_is_apart();
    let mut image = std::mem::take(&mut reader.image);
    if let Symbols::From(debug_file) = symbols {
        debug_link::add_symbols(&mut image, debug_file)?;
    }
    image.sort_fixups();
    for section in &mut image.sections {
        section.file_offset = ledger.range_of(section.bytes).start;
        section.starts.sort_unstable();
        section.functions.sort_unstable_by_key(|function| function.start);
        if section.role == Role::Ignored {
            ledger.excuse(Excuse::Debug, section.bytes);
        }
    }
    image.symbols.sort_by(|a, b| {
        (a.place, Reverse(a.size), a.linkage)
            .cmp(&(b.place, Reverse(b.size), b.linkage))
            .then_with(|| a.name.cmp(&b.name))
    });
    image.notes.sort_by_key(|note| note.place);
    image.has_rust = image.symbols.iter().any(|symbol| symbol.name.contains_str(b"4core3fmt"))
        // The standard library's panics name its source files.
        || image.is_stripped && image.sections.iter().any(|it| it.role == Role::Constants && it.bytes.contains_str(b"/rustc/"));
    if !image.is_linked {
        find_own_sections(&mut image);
    }
    Ok(image)
}

/// Finds the bytes outside all sections that are neither claimed nor padding.
fn find_outside(images: &[Image], ledger: &mut Ledger) -> Vec<Range<usize>> {
    let file = ledger.file;
    let sections =
        images.iter().flat_map(|image| &image.sections).filter(|section| !section.bytes.is_empty());
    let mut sections: Vec<Range<usize>> =
        sections.map(|it| it.file_offset..it.file_offset + it.bytes.len()).collect();
    sections.push(file.len()..file.len());
    sections.sort_unstable_by_key(|range| range.start);
    let (mut runs, mut at) = (Vec::new(), 0);
    for section in sections {
        runs.extend(ledger.unclaimed(at..section.start));
        at = at.max(section.end);
    }
    runs.retain(|run| {
        let most = if run.end == file.len() { 1 << run.end.trailing_zeros().min(4) } else { LARGEST_PAGE };
        let is_padding = run.len() < most && is_fill(&file[run.clone()]);
        if is_padding {
            ledger.excuse(Excuse::Padding, &file[run.clone()]);
        }
        !is_padding
    });
    runs
}

pub fn read<'a>(source: &'a Source, symbols: Symbols) -> Result<Contents<'a>> {
    let whole = source.in_memory().expect("binaries are explained from memory");
    let (container, mut ledger) = (Container::new(source), Ledger::new(whole));
    crate::formats::binary::load_map::read(&container)?;
    let mut images = Vec::new();
    for member in container.members()? {
        let bytes = &whole[member.data.offset as usize..][..member.data.size as usize];
        let mut image = read_image(bytes, &mut ledger, symbols).map_err(|error| container.damaged(error))?;
        image.member = member.name;
        images.push(image);
    }
    images.extend(containers::read(whole, &images, &mut ledger));
    let outside = find_outside(&images, &mut ledger);
    Ok(Contents { images, ledger, outside })
}
