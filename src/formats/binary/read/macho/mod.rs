//! Mach-O: the header and the load commands, and the tables that those lead to.

mod binding;
mod chains;
mod file;
mod segments;
mod symbols;
mod unwind;

use super::reader::Reader;
use super::relocations;
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::Role;
use file::{Command, MachO, shortest_number};
use gimli::Reader as _;
use object::read::macho::{MachHeader, MachOFile, Section, Segment};
use object::{Endianness, Result, macho};

pub fn read<'a, H: MachHeader<Endian = Endianness>>(
    file: &MachOFile<'a, H>,
    reader: &mut Reader<'_, 'a>,
) -> Result<()> {
    let (endian, header) = (file.endian(), file.macho_header());
    let commands = file.macho_load_commands()?.collect::<Result<Vec<Command>>>()?;
    let mut macho =
        MachO { reader, file, endian, segments: Vec::new(), headers: Vec::new(), tables: Vec::new() };
    macho.read_segments(&commands)?;
    let referents = macho.read_symbols()?;
    if !macho.reader.image.is_linked {
        let counts = relocations::read(macho.reader, &referents);
        macho.check_relocations(&counts);
    }
    let mut record = Record::default();
    for &command in &commands {
        if H::Segment::from_command(command)?.is_none() {
            macho.read_command(command, record.named(command.cmd()))?;
            macho.reader.ledger.claim(command.raw_data());
            record.end_line();
        }
    }
    macho.check_tables_adjoin(&mut record);
    macho.read_offsets();
    macho.read_unwind_tables();

    let Reader { image, ledger, .. } = macho.reader;
    image.add_header("load commands", record);
    let mut record = Record::default();
    record.named(header.filetype(endian)).named(header.cputype(endian)).named(header.cpusubtype(endian));
    record.named(header.flags(endian)).push(Piece::Bytes(&object::bytes_of(header)[28..]));
    record
        .expect(header.sizeofcmds(endian), commands.iter().map(|command| u64::from(command.cmdsize())).sum());
    image.add_header("Mach-O header", record.end_line().take());
    ledger.claim_struct(header);
    Ok(())
}

impl<'a, H: MachHeader<Endian = Endianness>> MachO<'_, '_, 'a, H> {
    /// A table's size includes its padding, so the size is right only if the next table starts there.
    fn check_tables_adjoin(&mut self, record: &mut Record) {
        let length = self.reader.bytes.len() as u64;
        let filled = || self.tables.iter().filter(|table| !table.is_empty());
        let is_start = |at: u64| at == length || filled().any(|table| table.start == at);
        let ends_with_string =
            |end: u64| matches!(self.reader.bytes.get(..end as usize), Some([.., 1..=0x7f, 0]));
        for table in &self.tables {
            let is_right = match table.is_empty() {
                true => {
                    table.start == 0
                        || is_start(table.start)
                        || filled().any(|other| other.end == table.start)
                }
                false => {
                    [1, 8, 16].iter().any(|&to| is_start(table.end.next_multiple_of(to)))
                        && (table.end % 4 == 0 || ends_with_string(table.end))
                }
            };
            record.derived(table.end, is_right);
        }
    }

    fn read_command(&mut self, command: Command<'a>, record: &mut Record<'a>) -> Result<()> {
        let (bytes, base) = (&command.raw_data()[8..], self.reader.image.base);
        let mut fields = self.reader.fields(bytes);
        let words: Vec<u32> = std::iter::from_fn(|| fields.read_u32().ok()).take(18).collect();
        match (command.cmd(), &words[..], bytes.len()) {
            (macho::LC_UUID, _, 16) => self.reader.ledger.excuse(Excuse::Stamp, bytes),
            (macho::LC_MAIN, _, 16) => {
                let entry: &macho::EntryPointCommand<_> = command.data()?;
                record.target(
                    "at",
                    self.reader.image.target(base.wrapping_add(entry.entryoff.get(self.endian))),
                );
                record.unusual("stack size", entry.stacksize.get(self.endian));
            }
            (macho::LC_SYMTAB, &[symbols, count, strings, size], _) => {
                self.table(symbols, u64::from(count) * size_of::<H::Nlist>() as u64);
                self.table(strings, size.into());
            }
            (macho::LC_DYSYMTAB, words, 72) => self.read_symbol_ranges(words, record),
            (macho::LC_DYLD_INFO | macho::LC_DYLD_INFO_ONLY, words, 40) => {
                let tables: Vec<&[u8]> =
                    words.chunks(2).map(|pair| self.table(pair[0], pair[1].into())).collect();
                self.read_binding(command.data()?, &tables);
                record.derived(0u8, self.read_exports(tables[4]).is_some());
            }
            (kind, &[offset, size], _) if is_table_command(kind) => {
                let table = self.table(offset, size.into());
                let outcome = match kind {
                    macho::LC_DYLD_EXPORTS_TRIE => self.read_exports(table),
                    macho::LC_DYLD_CHAINED_FIXUPS => self.read_chains(command.data()?, table, record),
                    macho::LC_FUNCTION_STARTS => self.read_function_starts(table),
                    macho::LC_DATA_IN_CODE => self.read_data_in_code(table),
                    macho::LC_LINKER_OPTIMIZATION_HINT => self.read_hints(table),
                    macho::LC_CODE_SIGNATURE => self.read_signature(table, record).or(Some(())),
                    _ => None,
                };
                record.derived(0u8, outcome.is_some() || table.is_empty());
            }
            // These hold an address that nothing marks.
            (macho::LC_UNIXTHREAD | macho::LC_THREAD | macho::LC_ROUTINES | macho::LC_ROUTINES_64, ..) => {
                record.push(Piece::Bytes(bytes)).derived(0u8, false);
            }
            _ => _ = record.push(Piece::Bytes(bytes)),
        }
        Ok(())
    }

    /// An ad hoc signature is only a digest of the file. Any other is compared as it is.
    fn read_signature(&mut self, table: &'a [u8], record: &mut Record) -> Option<()> {
        let word = |at: usize| Some(u32::from_be_bytes(*table.get(at..)?.first_chunk()?));
        // One blob, a code directory, whose flags say how it was signed.
        let flags = word(word(16)? as usize + 12).filter(|_| word(8) == Some(1) && word(12) == Some(0))?;
        macho::CsFlags(flags).contains(macho::CS_ADHOC).then(|| {
            record.named(macho::CsFlags(flags));
            self.reader.ledger.excuse(Excuse::Stamp, table);
        })
    }

    fn note_at(
        &mut self,
        address: u64,
        follows_from_code: bool,
        record: &mut Record<'a>,
    ) -> Option<Location> {
        let place = self.reader.image.locate(address)?;
        self.reader.image.add_note(place, follows_from_code, record.end_line().take()).map(|()| place)
    }

    fn read_function_starts(&mut self, table: &'a [u8]) -> Option<()> {
        let (mut fields, mut address) = (self.reader.fields(table), self.reader.image.base);
        while let distance @ 1.. = shortest_number(&mut fields)? {
            address = address.wrapping_add(distance);
            let place =
                self.note_at(address, false, Record::default().position("a function starts at", 0))?;
            self.reader.image.sections[place.section].starts.push(place.offset as usize);
        }
        self.claim_padded(table, table.len() - fields.len());
        Some(())
    }

    fn read_data_in_code(&mut self, table: &'a [u8]) -> Option<()> {
        for entry in object::pod::slice_from_all_bytes::<macho::DataInCodeEntry<Endianness>>(table).ok()? {
            let mut record = Record::default();
            record
                .named(entry.kind.get(self.endian))
                .position("at", 0)
                .number("length", entry.length.get(self.endian));
            self.note_at(
                self.reader.image.base.wrapping_add(entry.offset.get(self.endian).into()),
                true,
                &mut record,
            )?;
            self.reader.ledger.claim_struct(entry);
        }
        Some(())
    }

    /// Each hint names instructions of one function that the linker may shorten.
    fn read_hints(&mut self, table: &'a [u8]) -> Option<()> {
        let mut fields = self.reader.fields(table);
        while let Ok(kind @ 1..) = fields.read_uleb128() {
            let (count, first) = (fields.read_uleb128().ok()?, fields.read_uleb128().ok()?);
            let mut record = Record::default();
            record.number("linker hint", kind).position("for", 0).expect(count.min(1), 1);
            for _ in 1..count {
                record.position("and", fields.read_uleb128().ok()?.wrapping_sub(first));
            }
            self.note_at(first, true, &mut record)?;
        }
        self.claim_padded(table, table.len() - fields.len());
        Some(())
    }

    /// An addend or a subtractor is an entry of its own, which must agree with the entry after it.
    fn check_relocations(&mut self, counts: &[Option<usize>]) {
        let (endian, is_arm64) =
            (self.endian, self.file.macho_header().cputype(self.endian) == macho::CPU_TYPE_ARM64);
        for (index, header) in self.headers.clone().into_iter().enumerate() {
            let Ok(entries) = header.relocations(endian, self.reader.bytes) else { continue };
            self.reader.tables.push(object::bytes_of_slice(entries));
            let infos: Vec<_> = entries.iter().map(|entry| entry.info(endian)).collect();
            let is_prefix = |pair: &[macho::RelocationInfo]| {
                let is_addend = is_arm64 && pair[0].r_type == macho::ARM64_RELOC_ADDEND;
                let subtractor =
                    if is_arm64 { macho::ARM64_RELOC_SUBTRACTOR } else { macho::X86_64_RELOC_SUBTRACTOR };
                (is_addend || pair[0].r_type == subtractor)
                    && (pair[0].r_address, pair[0].r_length) == (pair[1].r_address, pair[1].r_length)
                    && (pair[0].r_pcrel, pair[0].r_extern) == (false, !is_addend)
            };
            if self.reader.image.sections[index + 1].role == Role::Ignored {
                self.reader.ledger.excuse(Excuse::Debug, object::bytes_of_slice(entries));
            } else if counts[index + 1]
                == Some(entries.len() - infos.windows(2).filter(|pair| is_prefix(pair)).count())
            {
                self.reader.ledger.claim_array(entries);
            }
        }
    }

    /// Offsets that stand for addresses: those of initializers, and those in the descriptors of thread-locals.
    fn read_offsets(&mut self) {
        let image = &mut self.reader.image;
        for (index, header) in self.headers.iter().enumerate().filter(|_| image.is_linked).collect::<Vec<_>>()
        {
            let (address, length, pointer) = (
                image.sections[index + 1].address,
                image.sections[index + 1].bytes.len(),
                image.pointer_size(),
            );
            let (first, step, size) = match header.section_type(self.endian) {
                macho::S_INIT_FUNC_OFFSETS => (0, 4, 4),
                macho::S_THREAD_LOCAL_VARIABLES => (2 * pointer, 3 * pointer, pointer),
                _ => continue,
            };
            for at in (first..length).step_by(step).map(|at| address.wrapping_add(at as u64)) {
                let Some(offset) = image.stored(at, size) else { continue };
                let target = match first {
                    0 => Some(image.target(image.base.wrapping_add(offset))),
                    _ => image.in_thread_block(offset as i64).map(Target::At),
                };
                target.and_then(|target| image.add_fixup(at, size, target, 0));
            }
        }
        image.sort_fixups();
    }
}

/// Whether a command is no more than the offset and the size of a table.
fn is_table_command(kind: macho::LoadCommandType) -> bool {
    matches!(
        kind,
        macho::LC_CODE_SIGNATURE
            | macho::LC_SEGMENT_SPLIT_INFO
            | macho::LC_FUNCTION_STARTS
            | macho::LC_DATA_IN_CODE
            | macho::LC_DYLIB_CODE_SIGN_DRS
            | macho::LC_LINKER_OPTIMIZATION_HINT
            | macho::LC_DYLD_EXPORTS_TRIE
            | macho::LC_DYLD_CHAINED_FIXUPS
    )
}
