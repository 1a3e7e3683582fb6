//! Segments and their sections. Where each lies must follow from the sizes of those before it.

use super::file::{Command, MachO};
use crate::base::bytes::lossy;
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::Record;
use crate::formats::binary::image::section::{Role, Section};
use object::read::macho::{MachHeader, Section as _, Segment};
use object::{Endianness, Result, macho};

/// Compilers and linkers order these as they like. So they do sections of literals, pointers and stubs.
const UNORDERED: [&[u8]; 9] = [
    b"__text",
    b"__text_cold",
    b"__StaticInit",
    b"__stub_helper",
    b"__const",
    b"__literals",
    b"__data",
    b"__gcc_except_tab",
    b"__ustring",
];

fn is_rounded(value: u64, expected: u64) -> bool {
    [1, 4, 8, 4 << 10, 16 << 10].iter().any(|&to| expected.checked_next_multiple_of(to) == Some(value))
}

/// Zig's linker does not round a segment's size up to a page, as the others do.
fn starts_page_after(start: u64, previous_end: u64) -> bool {
    [1, 4 << 10, 16 << 10].iter().any(|&to| previous_end.checked_next_multiple_of(to) == Some(start))
}

/// A name with the zeros that fill its field taken off, but nothing else.
fn field_name(field: &[u8]) -> Vec<u8> {
    field[..field.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].to_vec()
}

fn role(header: &impl object::read::macho::Section<Endian = Endianness>, endian: Endianness) -> Role {
    let flags = header.flags(endian);
    let has_instructions =
        flags.0 & (macho::S_ATTR_PURE_INSTRUCTIONS.0 | macho::S_ATTR_SOME_INSTRUCTIONS.0) != 0;
    match (header.segment_name(), header.name(), header.section_type(endian)) {
        (b"__DWARF", ..) if flags.contains(macho::S_ATTR_DEBUG) => Role::Ignored,
        _ if has_instructions => Role::Code,
        // The linker and the unwinder know these by name alone.
        (b"__LD", ..) | (b"__TEXT", b"__eh_frame" | b"__unwind_info", _) => Role::Table,
        (b"__TEXT" | b"__DATA_CONST", ..) | (_, b"__const", _) => Role::Constants,
        (.., macho::S_NON_LAZY_SYMBOL_POINTERS | macho::S_LAZY_SYMBOL_POINTERS) => Role::Constants,
        _ => Role::Variables,
    }
}

impl<'a, H: MachHeader<Endian = Endianness>> MachO<'_, '_, 'a, H> {
    pub(super) fn read_segments(&mut self, commands: &[Command<'a>]) -> Result<()> {
        let (endian, mut sections, mut record) = (self.endian, vec![Section::default()], Record::default());
        for &command in commands {
            let Some((segment, data)) = H::Segment::from_command(command)? else { continue };
            let (headers, first) = (segment.sections(endian, data)?, sections.len());
            for header in headers {
                let section = self.read_section(segment, header, headers)?;
                sections.push(section);
            }
            record.expect(command.cmdsize(), (size_of::<H::Segment>() + size_of_val(headers)) as u64);
            self.read_segment(segment, &sections[first..], &mut record);
            self.segments.push(segment);
            self.headers.extend(headers);
        }
        self.reader.image.set_sections(sections);
        self.reader.image.add_header("segments", record);
        Ok(())
    }

    fn read_section(
        &mut self,
        segment: &H::Segment,
        header: &'a H::Section,
        siblings: &[H::Section],
    ) -> Result<Section<'a>> {
        let (endian, kind, role) = (self.endian, header.section_type(self.endian), role(header, self.endian));
        let (address, offset) = (header.addr(endian).into(), u64::from(header.offset(endian)));
        let bytes = header.data(endian, self.reader.bytes, offset)?;
        let has_slots = matches!(
            kind,
            macho::S_NON_LAZY_SYMBOL_POINTERS
                | macho::S_LAZY_SYMBOL_POINTERS
                | macho::S_THREAD_LOCAL_VARIABLE_POINTERS
        );
        let mut section = Section {
            name: lossy(header.name()),
            role,
            address,
            size: header.size(endian).into().min(1 << 39) as usize,
            alignment: 1 << header.align(endian).min(32),
            bytes,
            is_mapped: role != Role::Ignored,
            is_thread_local: matches!(kind, macho::S_THREAD_LOCAL_REGULAR | macho::S_THREAD_LOCAL_ZEROFILL),
            is_ordered: role.is_content()
                && match kind {
                    macho::S_REGULAR | macho::S_COALESCED => !UNORDERED.contains(&header.name()),
                    macho::S_ZEROFILL => !matches!(header.name(), b"__bss" | b"__common"),
                    _ => {
                        matches!(
                            kind,
                            macho::S_MOD_INIT_FUNC_POINTERS
                                | macho::S_MOD_TERM_FUNC_POINTERS
                                | macho::S_INTERPOSING
                        ) || matches!(
                            kind,
                            macho::S_INIT_FUNC_OFFSETS | macho::S_THREAD_LOCAL_INIT_FUNCTION_POINTERS
                        )
                    }
                },
            is_stubs: kind == macho::S_SYMBOL_STUBS || header.name() == b"__stub_helper",
            is_slots: has_slots,
            ..Section::default()
        };
        // Sections of two segments may share a name.
        if header.segment_name() != b"__TEXT" && header.name() == b"__const" {
            section.name = format!("{},__const", lossy(header.segment_name()));
        }
        if role == Role::Ignored {
            self.reader.ledger.excuse(Excuse::Debug, object::bytes_of(header));
            return Ok(section);
        }
        self.reader.ledger.claim_struct(header);
        let record = &mut section.record;
        record
            .name(field_name(header.segname()))
            .name(field_name(header.sectname()))
            .named(header.flags(endian));
        record.unusual("stub size", header.reserved2(endian)).unusual("reserved", header.reserved3(endian));
        record.derived(
            header.reserved1(endian),
            has_slots || kind == macho::S_SYMBOL_STUBS || header.reserved1(endian) == 0,
        );
        record.derived(header.reloff(endian), (header.nreloc(endian) == 0) == (header.reloff(endian) == 0));
        record.derived(header.nreloc(endian), !self.reader.image.is_linked || header.nreloc(endian) == 0);
        record.expect(header.align(endian), section.alignment.ilog2().into());
        record
            .expect(header.size(endian), section.size as u64)
            .derived(address, address % section.alignment == 0);
        let into_segment = address.wrapping_sub(segment.vmaddr(endian).into());
        if header.file_size(endian).is_some() {
            record.expect(offset, segment.fileoff(endian).into().wrapping_add(into_segment));
        } else {
            // An assembler places these after all others, wherever it lists them.
            let follows = |other: &H::Section| {
                let end = other.addr(endian).into().wrapping_add(other.size(endian).into());
                !std::ptr::eq(other, header)
                    && end.checked_next_multiple_of(section.alignment) == Some(address)
            };
            let is_last = address.wrapping_add(section.size as u64) == segment.vmsize(endian).into();
            record
                .expect(offset, 0)
                .derived(address, into_segment == 0 || is_last || siblings.iter().any(follows));
        }
        record.end_line();
        Ok(section)
    }

    fn read_segment(&mut self, segment: &'a H::Segment, sections: &[Section], record: &mut Record) {
        let (endian, length) = (self.endian, self.reader.bytes.len() as u64);
        let [address, size, offset, file_size]: [u64; 4] = [
            segment.vmaddr(endian),
            segment.vmsize(endian),
            segment.fileoff(endian),
            segment.filesize(endian),
        ]
        .map(Into::into);
        record
            .name(field_name(segment.segname()))
            .named(segment.initprot(endian))
            .word("up to")
            .named(segment.maxprot(endian));
        record.named(segment.flags(endian));
        let end_of = |test: fn(&&Section) -> bool| {
            sections.iter().filter(test).map(|it| it.end().wrapping_sub(address)).max()
        };
        let (end, file_end) = (end_of(|_| true), end_of(|section| !section.bytes.is_empty()));
        let previous = self.segments.last();
        match previous.map(|it| it.vmaddr(endian).into().wrapping_add(it.vmsize(endian).into())) {
            Some(previous_end) => record.derived(address, starts_page_after(address, previous_end)),
            None => record.number("at", address),
        };
        let first_offset = match self.reader.image.is_linked {
            true => 0,
            false => size_of::<H>() as u64 + u64::from(self.file.macho_header().sizeofcmds(endian)),
        };
        let ends =
            self.segments.iter().map(|it| it.file_range(endian)).map(|(at, size)| at.wrapping_add(size));
        let follows = starts_page_after(offset, ends.max().unwrap_or(first_offset));
        record.derived(offset, follows || (offset, file_size) == (0, 0));
        match end {
            Some(end) => record
                .derived(size, is_rounded(size, end))
                .derived(file_size, is_rounded(file_size, file_end.unwrap_or(0))),
            None if file_size == 0 => record.number("size", size),
            // The tables for the loader run to the end of the file.
            None => record
                .derived(size, is_rounded(size, file_size))
                .expect(offset.wrapping_add(file_size), length),
        }
        .end_line();
        if offset == 0 && file_size > 0 {
            self.reader.image.base = address;
        }
        self.reader.ledger.claim_struct(segment);
    }
}
