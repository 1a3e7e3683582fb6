//! ELF: the header, the sections, and the tables that each section type holds.

mod dynamic;
mod file;
mod hash_tables;
mod segments;
mod symbols;
mod versions;

use super::reader::{Reader, is_variant_of};
use super::relocations;
use crate::base::bytes::lossy;
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::{Role, Section};
use file::Elf;
use gimli::Reader as _;
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{Endianness, Object, Result, elf};

/// Compilers and linkers order these as they like, so no program can rely on their order.
const UNORDERED: [&str; 17] = [
    ".text",
    ".ltext",
    ".rodata",
    ".lrodata",
    ".srodata",
    ".data",
    ".ldata",
    ".sdata",
    ".bss",
    ".lbss",
    ".sbss",
    ".tdata",
    ".tbss",
    ".got",
    ".plt",
    ".iplt",
    ".gcc_except_table",
];

const DEBUG: [&str; 7] =
    [".debug_", ".zdebug_", ".gnu_debug", ".gnu.debuglto_", ".gdb_index", ".stab", ".note.stapsdt"];

pub fn read<'a, H: FileHeader<Endian = Endianness>>(
    file: &ElfFile<'a, H>,
    reader: &mut Reader<'_, 'a>,
) -> Result<()> {
    let headers = file.elf_section_table().iter().as_slice();
    let mut elf = Elf { reader, file, endian: file.endian(), headers };
    elf.read_sections()?;
    elf.reader
        .tables
        .extend([object::bytes_of_slice(headers), object::bytes_of_slice(file.elf_program_headers())]);
    elf.read_segments();
    elf.describe_sections();
    let versions = elf.read_versions();
    let referents = elf.read_symbols(&versions)?;
    elf.read_header();
    if elf.reader.image.is_linked {
        let image = &mut elf.reader.image;
        if file.elf_header().e_type(elf.endian) == elf::ET_EXEC && image.machine.is_some() {
            image.fix_addresses();
        }
        elf.read_dynamic_relocations(&versions);
        elf.read_dynamic_entries();
        elf.check_hash_tables();
    } else {
        let counts = relocations::read(elf.reader, &referents);
        elf.check_relocation_sections(&counts);
        elf.read_groups();
    }
    elf.read_notes();
    let reader = elf.reader;
    for table in 0..reader.image.sections.len() {
        if reader.image.sections[table].name == ".eh_frame" {
            let frames = reader.read_frames(table);
            reader
                .section_named(".eh_frame_hdr")
                .and_then(|index| reader.check_frame_index(index, table, &frames));
        }
    }
    Ok(())
}

fn role(name: &str, kind: elf::SectionType, flags: elf::SectionFlags) -> Role {
    let holds_content = matches!(
        kind,
        elf::SHT_PROGBITS
            | elf::SHT_NOBITS
            | elf::SHT_INIT_ARRAY
            | elf::SHT_FINI_ARRAY
            | elf::SHT_PREINIT_ARRAY
    );
    match name {
        _ if !flags.contains(elf::SHF_ALLOC) && DEBUG.iter().any(|start| name.starts_with(start)) => {
            Role::Ignored
        }
        _ if !flags.contains(elf::SHF_ALLOC) || !holds_content => Role::Table,
        _ if flags.contains(elf::SHF_EXECINSTR) => Role::Code,
        // Linkers and unwinders know these by name, and most give them no type of their own.
        ".eh_frame" | ".eh_frame_hdr" | ".relro_padding" => Role::Table,
        _ if flags.contains(elf::SHF_WRITE) && !is_variant_of(name, &[".data.rel.ro", ".got"], '.') => {
            Role::Variables
        }
        _ => Role::Constants,
    }
}

impl<'a, H: FileHeader<Endian = Endianness>> Elf<'_, '_, 'a, H> {
    fn read_sections(&mut self) -> Result<()> {
        let (endian, table, bytes) = (self.endian, self.file.elf_section_table(), self.reader.bytes);
        let is_linked = self.reader.image.is_linked;
        let mut sections = vec![Section::default()];
        for header in self.headers.iter().skip(1) {
            let (kind, flags) = (header.sh_type(endian), header.sh_flags(endian));
            let name = lossy(table.section_name(endian, header)?);
            let (role, is_thread_local) = (role(&name, kind, flags), flags.contains(elf::SHF_TLS));
            sections.push(Section {
                role,
                address: header.sh_addr(endian).into(),
                size: header.sh_size(endian).into().min(1 << 39) as usize,
                alignment: header.sh_addralign(endian).into(),
                bytes: header.data(endian, bytes)?,
                // `.tbss` takes no addresses of its own.
                is_mapped: is_linked
                    && flags.contains(elf::SHF_ALLOC)
                    && !(is_thread_local && kind == elf::SHT_NOBITS),
                is_thread_local,
                is_ordered: role.is_content() && !is_variant_of(&name, &UNORDERED, '.'),
                is_stubs: is_linked && is_variant_of(&name, &[".plt", ".iplt"], '.'),
                is_slots: is_linked && is_variant_of(&name, &[".got"], '.'),
                name,
                ..Section::default()
            });
        }
        for (index, header) in self.headers.iter().enumerate().skip(1) {
            let target = sections.get(header.sh_info(endian) as usize).filter(|_| header.sh_info(endian) > 0);
            let relocates = matches!(header.sh_type(endian), elf::SHT_REL | elf::SHT_RELA);
            if relocates && !sections[index].is_mapped && target.is_some_and(|it| it.role == Role::Ignored) {
                sections[index].role = Role::Ignored;
            }
        }
        self.reader.image.set_sections(sections);
        Ok(())
    }

    /// Puts each section's header into its record.
    fn describe_sections(&mut self) {
        let (endian, Reader { image, ledger, .. }) = (self.endian, &mut *self.reader);
        let names = self.file.elf_header().shstrndx(endian, self.file.data()).ok();
        let names = names.and_then(|index| image.sections.get(index as usize)).map_or(&[][..], |it| it.bytes);
        ledger.claim(names.get(..1).filter(|first| first == b"\0").unwrap_or_default());
        // GNU as puts an object's groups first, and LLVM last.
        let groups = self
            .headers
            .iter()
            .filter(|it| it.sh_type(endian) == elf::SHT_GROUP)
            .map(|it| it.sh_size(endian).into());
        let mut ends =
            [0, groups.fold(0, u64::wrapping_add)].map(|size| size.wrapping_add(size_of::<H>() as u64));
        for (index, header) in self.headers.iter().enumerate().skip(1) {
            ledger.claim_string(names, header.sh_name(endian) as usize);
            let (offset, previous_ends) = (header.sh_offset(endian).into(), ends);
            if !matches!(
                header.sh_type(endian),
                elf::SHT_GROUP | elf::SHT_REL | elf::SHT_RELA | elf::SHT_STRTAB | elf::SHT_SYMTAB
            ) {
                ends = [offset.wrapping_add(image.sections[index].bytes.len() as u64); 2];
            }
            if image.sections[index].role == Role::Ignored {
                ledger.excuse(Excuse::Debug, object::bytes_of(header));
                continue;
            }
            ledger.claim_struct(header);
            let (kind, flags) = (header.sh_type(endian), header.sh_flags(endian));
            let mut record = Record::default();
            record.named(kind).named(flags).unusual("entry size", header.sh_entsize(endian));
            let name_of = |index: u32| {
                image.sections.get(index as usize).filter(|_| index > 0).map(|it| it.name.clone())
            };
            let (link, info) = (header.sh_link(endian), header.sh_info(endian));
            match name_of(link) {
                Some(_) if flags.contains(elf::SHF_LINK_ORDER) => {
                    record.word("beside").push(Piece::Section(link as usize))
                }
                Some(name) => record.word("linked to").name(name.into_bytes()),
                None => record.unusual("link", link),
            };
            match (kind, name_of(info)) {
                // Their readers check these.
                (elf::SHT_SYMTAB | elf::SHT_DYNSYM | elf::SHT_GNU_VERNEED | elf::SHT_GNU_VERDEF, _) => {
                    &mut record
                }
                (elf::SHT_REL | elf::SHT_RELA, Some(name)) => record.word("for").name(name.into_bytes()),
                _ => record.unusual("info", info),
            };
            let section = &mut image.sections[index];
            if section.bytes.is_empty() && !image.is_linked {
                // It has no bytes, so it is put where the section before it ends. LLVM writes a few at the very end.
                let follows = |end: u64| {
                    end == offset || end.checked_next_multiple_of(section.alignment) == Some(offset)
                };
                let starts_table = |it: &H::SectionHeader| {
                    it.sh_type(endian) == elf::SHT_STRTAB && it.sh_offset(endian).into() == offset
                };
                let is_last = section.role == Role::Table && self.headers.iter().any(starts_table);
                record.derived(offset, previous_ends.into_iter().any(follows) || is_last);
            }
            record.derived(
                section.address,
                section.address == 0 || image.is_linked && flags.contains(elf::SHF_ALLOC),
            );
            record.0.append(&mut section.record.0);
            section.record = record.end_line().take();
        }
    }

    fn read_header(&mut self) {
        let (endian, header) = (self.endian, self.file.elf_header());
        let Reader { image, ledger, file, .. } = &mut *self.reader;
        let mut record = Record::default();
        record.word("identification").push(Piece::Bytes(&object::bytes_of(header)[..16])).end_line();
        record
            .named(header.e_type(endian))
            .named(header.e_machine(endian))
            .number("version", header.e_version(endian));
        record.number("flags", header.e_flags(endian).0).end_line();
        let entry = header.e_entry(endian).into();
        let start = crate::formats::binary::symbols::code_address(file.architecture(), entry);
        record.target("entry point", image.target(start)).unusual("mode", entry - start).end_line();
        record.number("header size", header.e_ehsize(endian)).number("segments at", header.e_phoff(endian));
        record
            .number("segment size", header.e_phentsize(endian))
            .number("section size", header.e_shentsize(endian));
        record.expect(header.e_phnum(endian), self.file.elf_program_headers().len() as u64);
        record
            .derived(header.e_shoff(endian), !self.headers.is_empty() || header.e_shoff(endian).into() == 0);
        record.derived(
            header.e_shstrndx(endian).0,
            !self.headers.is_empty() || header.e_shstrndx(endian).0 == 0,
        );
        ledger.claim_struct(header);
        // The first section header is all zeros, unless it has counts that are too large for the file's.
        if let Some(first) = self.headers.first() {
            let size = if header.e_shnum(endian) == 0 { self.headers.len() as u64 } else { 0 };
            let link = if header.e_shstrndx(endian) == elf::SHN_XINDEX { first.sh_link(endian) } else { 0 };
            let expected = (size.count_ones() + link.count_ones(), size, link);
            let ones: u32 = object::bytes_of(first).iter().map(|byte| byte.count_ones()).sum();
            if (ones, first.sh_size(endian).into(), first.sh_link(endian)) == expected {
                ledger.claim_struct(first);
            }
        }
        image.add_header("ELF header", record.end_line().take());
    }

    /// A section of relocations that were all understood says nothing more, if its header is the usual one.
    fn check_relocation_sections(&mut self, counts: &[Option<usize>]) {
        let endian = self.endian;
        for (kind, prefix, size) in
            [(elf::SHT_RELA, ".rela", size_of::<H::Rela>()), (elf::SHT_REL, ".rel", size_of::<H::Rel>())]
        {
            for index in self.of_type(kind) {
                let (header, sections) = (&self.headers[index], &mut self.reader.image.sections);
                let target = header.sh_info(endian) as usize;
                if counts.get(target).copied().flatten().map(|count| count * size)
                    != Some(sections[index].size)
                {
                    continue;
                }
                self.reader.ledger.claim(sections[index].bytes);
                if self.headers[target].sh_flags(endian).contains(elf::SHF_GROUP) {
                    sections[target].record.push(Piece::Hidden(header.sh_flags(endian).0));
                }
                // LLVM leaves out `SHF_INFO_LINK` in a group.
                let group = self.headers[target].sh_flags(endian).0 & elf::SHF_GROUP.0;
                let flags = header.sh_flags(endian).0 | if group == 0 { 0 } else { elf::SHF_INFO_LINK.0 };
                sections[index].is_implied = sections[index].name.strip_prefix(prefix)
                    == Some(&sections[target].name)
                    && flags == elf::SHF_INFO_LINK.0 | group
                    && header.sh_addr(endian).into() == 0
                    && header.sh_entsize(endian).into() == size as u64
                    && sections[index].alignment == size_of::<H::Word>() as u64;
            }
        }
    }

    /// Each member of a group says so in its own record.
    fn read_groups(&mut self) {
        let (endian, symbols) = (self.endian, self.file.elf_symbol_table());
        for index in self.of_type(elf::SHT_GROUP) {
            let header = &self.headers[index];
            let signature = symbols.symbols().get(header.sh_info(endian) as usize);
            let Some(Ok(signature)) = signature.map(|symbol| symbols.symbol_name(endian, symbol)) else {
                continue;
            };
            let Ok(Some((flags, members))) = header.group(endian, self.reader.bytes) else { continue };
            let sections = &mut self.reader.image.sections;
            let mut listed: Vec<usize> = members.iter().map(|member| member.get(endian) as usize).collect();
            listed.sort_unstable();
            listed.dedup();
            let is_member = |at: usize| {
                self.headers.get(at).is_some_and(|it| it.sh_flags(endian).contains(elf::SHF_GROUP))
            };
            // A group holds the relocations of its members, and no others.
            let relocated =
                |at: usize| sections[at].is_implied.then(|| self.headers[at].sh_info(endian) as usize);
            if listed.len() < members.len()
                || !listed.iter().all(|&at| {
                    is_member(at) && relocated(at).is_none_or(|it| listed.binary_search(&it).is_ok())
                })
                || listed.iter().filter(|&&at| sections[at].is_implied).count()
                    != listed.iter().filter(|&&at| !sections[at].fixups.is_empty()).count()
            {
                continue;
            }
            for member in listed {
                let section = &mut sections[member];
                section.record.word("in the group").name(signature).named(flags).end_line();
                section.own_name_length = (!section.is_ordered).then_some(section.name.len());
            }
            self.reader.ledger.claim(sections[index].bytes);
            sections[index].is_implied = sections[index].name == ".group"
                && sections[index].alignment == 4
                && [
                    header.sh_flags(endian).0,
                    header.sh_addr(endian).into(),
                    header.sh_entsize(endian).into(),
                ] == [0, 0, 4]
                && header.sh_link(endian) as usize == symbols.section().0;
        }
    }

    /// The build id is a stamp. Other notes are compared as they are.
    fn read_notes(&mut self) {
        for index in self.of_type(elf::SHT_NOTE) {
            let (bytes, reader) = (self.bytes(index), &mut *self.reader);
            let mut head = reader.fields(bytes);
            let [name_size, id_size, kind] = [(); 3].map(|()| head.read_u32().unwrap_or(0));
            let is_build_id = (name_size, kind) == (4, elf::NT_GNU_BUILD_ID.0)
                && head.starts_with(b"GNU\0")
                && bytes.len() == 16 + (id_size as usize).next_multiple_of(4);
            let section = &mut reader.image.sections[index];
            if is_build_id {
                section.record.number("build id of length", id_size).end_line();
                reader.ledger.excuse(Excuse::Stamp, &bytes[16..]);
                reader.ledger.claim(bytes);
            } else if section.fixups.is_empty() && section.role == Role::Table {
                section.record.push(Piece::Bytes(bytes)).end_line();
                reader.ledger.claim(bytes);
            }
        }
    }
}
