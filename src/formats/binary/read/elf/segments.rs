//! Program headers. Where a segment lies and how long it is must follow from its sections.

use super::file::Elf;
use crate::formats::binary::image::record::Record;
use crate::formats::binary::image::section::Section;
use crate::formats::binary::read::reader::LARGEST_PAGE;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, elf};

const SMALLEST_PAGE: u64 = 4096;

/// Whether `end` is `expected`, or that rounded up to one of `alignments`.
fn is_rounded(end: u64, expected: u64, alignments: &[u64]) -> bool {
    end == expected || alignments.iter().any(|&to| expected.checked_next_multiple_of(to) == Some(end))
}

impl<H: FileHeader<Endian = Endianness>> Elf<'_, '_, '_, H> {
    pub(super) fn read_segments(&mut self) {
        let (endian, segments) = (self.endian, self.file.elf_program_headers());
        let first = segments.iter().find(|it| it.p_type(endian) == elf::PT_LOAD);
        self.reader.image.base =
            first.map_or(0, |it| it.p_vaddr(endian).into().wrapping_sub(it.p_offset(endian).into()));
        let mut record = Record::default();
        for segment in segments {
            self.read_segment(segment, &mut record);
            let (bytes, (offset, size)) = (self.reader.bytes, segment.file_range(endian));
            let rest = bytes.get(offset as usize..).unwrap_or_default();
            self.reader.mapped.push(&rest[..rest.len().min(size as usize)]);
        }
        self.reader.ledger.claim_array(segments);
        if !segments.is_empty() {
            record.number("base", self.reader.image.base).end_line();
            self.reader.image.add_header("segments", record);
        }
        self.check_sections_without_bytes();
        // A section that lies far from the one before it was put there on purpose.
        let mut mapped: Vec<&mut Section> =
            self.reader.image.sections.iter_mut().filter(|it| it.is_mapped).collect();
        mapped.sort_by_key(|it| it.address);
        let mut previous_end = self.reader.image.base;
        for section in mapped {
            if section.address.saturating_sub(previous_end) > section.alignment.max(2 * LARGEST_PAGE as u64) {
                section.record.number("placed at", section.address);
            }
            previous_end = previous_end.max(section.end());
        }
    }

    /// A section without bytes has the offset at which the one before it ends, or the one that its address gives.
    fn check_sections_without_bytes(&mut self) {
        let endian = self.endian;
        let (mut previous_end, mut previous_address) = (0, 0);
        for (header, section) in self.headers.iter().zip(&mut self.reader.image.sections) {
            let offset: u64 = header.sh_offset(endian).into();
            if section.bytes.is_empty() && self.reader.image.is_linked {
                let fits = |segment: &H::ProgramHeader| {
                    let inside = section.address.wrapping_sub(segment.p_vaddr(endian).into());
                    inside <= segment.p_memsz(endian).into()
                        && inside == offset.wrapping_sub(segment.p_offset(endian).into())
                };
                let is_in_segment = self.file.elf_program_headers().iter().any(fits);
                let follows =
                    |place, previous| is_in_segment || is_rounded(place, previous, &[section.alignment]);
                // No segment vouches for the address of a section that takes no room.
                let has_place =
                    section.size > 0 || !section.is_mapped || follows(section.address, previous_address);
                let is_placed = follows(offset, previous_end);
                section.record.derived(offset, is_placed).derived(section.address, has_place);
            }
            previous_address = section.end();
            previous_end = offset.wrapping_add(section.bytes.len() as u64);
        }
    }

    fn read_segment(&mut self, segment: &H::ProgramHeader, record: &mut Record) {
        let (endian, image) = (self.endian, &mut self.reader.image);
        let (kind, flags) = (segment.p_type(endian), segment.p_flags(endian));
        let (offset, file_size) = segment.file_range(endian);
        let [address, size, alignment]: [u64; 3] =
            [segment.p_vaddr(endian), segment.p_memsz(endian), segment.p_align(endian)].map(Into::into);
        record
            .named(kind)
            .named(flags)
            .unusual("physical offset", segment.p_paddr(endian).into().wrapping_sub(address));
        let is_candidate =
            |section: &Section| if kind == elf::PT_TLS { section.is_thread_local } else { section.is_mapped };
        let is_inside = |section: &Section| {
            is_candidate(section) && section.size > 0 && section.address.wrapping_sub(address) < size
        };
        let mut members: Vec<usize> =
            (0..image.sections.len()).filter(|&index| is_inside(&image.sections[index])).collect();
        members.sort_by_key(|&index| image.sections[index].address);
        let strictest = members.iter().map(|&index| image.sections[index].alignment).max();
        match strictest {
            Some(strictest) if kind == elf::PT_TLS => record.expect(alignment, strictest),
            _ => record.number("alignment", alignment),
        };
        let headers_end = self
            .file
            .elf_header()
            .e_phoff(endian)
            .into()
            .wrapping_add(size_of_val(self.file.elf_program_headers()) as u64);
        let has_headers = offset < headers_end && file_size > 0;
        let (Some(&first), Some(&last)) = (members.first(), members.last()) else {
            if has_headers {
                record.number("headers from", offset).expect(address, image.base.wrapping_add(offset));
                record.expect(offset.wrapping_add(file_size), headers_end).expect(size, file_size).end_line();
            } else {
                record
                    .unusual("size", size)
                    .expect(offset, 0)
                    .expect(address, 0)
                    .expect(file_size, 0)
                    .end_line();
            }
            return;
        };
        let mut file_end = address;
        for &index in &members {
            let section = &mut image.sections[index];
            section.record.word("in").named(kind).named(flags);
            if !section.bytes.is_empty() {
                let expected = offset.wrapping_add(section.address.wrapping_sub(address));
                record.expect(self.headers[index].sh_offset(endian), expected);
                file_end = section.end();
            }
        }
        // A segment may also start or end with a section that is empty.
        let is_at_empty = |place: u64| {
            image.sections.iter().any(|it| is_candidate(it) && it.size == 0 && it.address == place)
        };
        let [first_section, last_section] = [first, last].map(|index| &image.sections[index]);
        if kind != elf::PT_LOAD {
            record
                .word("from")
                .name(first_section.name.clone().into_bytes())
                .word("to")
                .name(last_section.name.clone().into_bytes());
        }
        record.derived(
            address,
            offset == 0 && has_headers || address == first_section.address || is_at_empty(address),
        );
        if file_end == address {
            record.expect(offset, self.headers[first].sh_offset(endian).into());
        }
        let end = address.wrapping_add(size);
        let alignments = match kind {
            elf::PT_GNU_RELRO if !last_section.bytes.is_empty() => {
                let load =
                    self.file.elf_program_headers().iter().find(|it| it.p_type(endian) == elf::PT_LOAD);
                vec![SMALLEST_PAGE, load.map_or(1, |it| it.p_align(endian).into())]
            }
            elf::PT_LOAD | elf::PT_TLS => vec![alignment],
            _ => Vec::new(),
        };
        if end < last_section.end() {
            record.number("up to its offset", end.wrapping_sub(last_section.address));
        } else {
            record.derived(size, is_rounded(end, last_section.end(), &alignments) || is_at_empty(end));
        }
        let stated_end = address.wrapping_add(file_size);
        let is_whole = kind == elf::PT_GNU_RELRO && file_size == size;
        record
            .derived(
                file_size,
                is_whole
                    || is_rounded(stated_end, file_end, &alignments) && file_size == size
                    || stated_end == file_end
                    || is_at_empty(stated_end),
            )
            .end_line();
    }
}
