//! Loads a binary without its DWARF sections, which can be nine tenths of it and which no verdict reads.

use super::container::{Container, Data};
use crate::base::error::Result;
use crate::base::source::Source;
use crate::base::spans::Spans;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, FileKind, elf};
use std::ops::Range;

/// A smaller section is not worth a read of its own for what follows it.
const SMALLEST_SKIPPED: usize = 4096;

pub struct Loaded<'s> {
    pub file: &'s Source<'s>,
    /// Unless `file` was in memory already, this has zeros in the `skipped` ranges.
    pub in_memory: Source<'s>,
    pub skipped: Vec<Range<usize>>,
}

impl<'s> Loaded<'s> {
    pub fn new(file: &'s Source<'s>) -> Result<Self> {
        file.check_fits_in_memory(&(0..file.len()))?;
        let skipped = skippable(file);
        let in_memory = if file.in_memory().is_some() { file.loaded() } else { file.copied_but(&skipped) }?;
        Ok(Self { file, in_memory, skipped })
    }
}

/// In order. A damaged file has none, and gets its error when it is read whole.
fn skippable(file: &Source) -> Vec<Range<usize>> {
    let container = Container::new(file);
    let ranges = match FileKind::parse(container.data()) {
        Ok(FileKind::Elf32) => of_elf::<elf::FileHeader32<Endianness>>(container.data()),
        Ok(FileKind::Elf64) => of_elf::<elf::FileHeader64<Endianness>>(container.data()),
        _ => None,
    };
    ranges.unwrap_or_default()
}

/// `None` if anything else in the file overlaps one of them or links to it, since its bytes might then count.
fn of_elf<Header: FileHeader<Endian = Endianness>>(data: Data) -> Option<Vec<Range<usize>>> {
    let header = Header::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let (sections, segments) =
        (header.sections(endian, data).ok()?, header.program_headers(endian, data).ok()?);
    let range = |(offset, size): (u64, u64)| offset as usize..offset.saturating_add(size) as usize;
    let is_skipped = |section: &Header::SectionHeader| {
        section.sh_type(endian) == elf::SHT_PROGBITS
            && !section.sh_flags(endian).contains(elf::SHF_ALLOC)
            && section.sh_size(endian).into() >= SMALLEST_SKIPPED as u64
            && sections.section_name(endian, section).is_ok_and(|name| name.starts_with(b".debug_"))
    };
    let (mut skipped, mut others) = (Vec::new(), Vec::new());
    for section in sections.iter() {
        if is_skipped(section) { &mut skipped } else { &mut others }
            .extend(section.file_range(endian).map(range));
    }
    others.push(0..size_of::<Header>());
    others.extend(segments.iter().map(|segment| range(segment.file_range(endian))));
    others.push(range((header.e_phoff(endian).into(), size_of_val(segments) as u64)));
    others.push(range((header.e_shoff(endian).into(), size_of_val(sections.iter().as_slice()) as u64)));
    skipped.sort_unstable_by_key(|range| range.start);
    let others = Spans::new(others);
    let links = sections.iter().map(|it| it.sh_link(endian)).chain(header.shstrndx(endian, data).ok());
    let is_apart = skipped.is_sorted_by(|first, second| first.end <= second.start)
        && skipped.last()?.end <= data.size as usize
        && !skipped.iter().any(|it| others.overlap(it.clone()))
        && !links.filter_map(|index| sections.iter().as_slice().get(index as usize)).any(is_skipped);
    is_apart.then_some(skipped)
}
