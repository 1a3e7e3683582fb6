//! Symbol versions: those that a linked file needs from its libraries, and those that it defines.

use super::file::Elf;
use crate::formats::binary::image::record::Record;
use foldhash::HashMap;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};

#[derive(Default)]
pub struct Versions<'a> {
    /// Each dynamic symbol's index into `by_index`, with the bit that hides it.
    of_symbols: Vec<u16>,
    /// A version's name, and what else its entry says.
    by_index: HashMap<u16, (&'a [u8], Record<'a>)>,
}

const HIDDEN: u16 = 0x8000;

impl<'a> Versions<'a> {
    pub fn name(&self, symbol: usize) -> Option<&'a [u8]> {
        Some(self.by_index.get(&(self.of_symbols.get(symbol)? & !HIDDEN))?.0)
    }

    pub fn describe(&self, symbol: usize, record: &mut Record<'a>) {
        let Some(&index) = self.of_symbols.get(symbol) else { return };
        match self.by_index.get(&(index & !HIDDEN)) {
            Some((_, version)) => record.unusual("hidden", index >> 15).0.extend_from_slice(&version.0),
            None => _ = record.number("version", index),
        }
    }
}

impl<'a, H: FileHeader<Endian = Endianness>> Elf<'_, '_, 'a, H> {
    pub(super) fn read_versions(&mut self) -> Versions<'a> {
        let (mut versions, endian) = (Versions::default(), self.endian);
        for index in self.of_type(elf::SHT_GNU_VERSYM) {
            let Ok(Some((entries, _))) = self.headers[index].gnu_versym(endian, self.reader.bytes) else {
                continue;
            };
            versions.of_symbols = entries.iter().map(|entry| entry.0.get(endian).0).collect();
            if entries.len() == self.file.elf_dynamic_symbol_table().len()
                && versions.of_symbols.first() == Some(&0)
            {
                self.reader.ledger.claim_array(entries);
            }
        }
        for index in self.of_type(elf::SHT_GNU_VERNEED) {
            self.read_needed(index, &mut versions);
        }
        for index in self.of_type(elf::SHT_GNU_VERDEF) {
            self.read_defined(index, &mut versions);
        }
        versions
    }

    /// A version that some symbol has shows there. Any other is in the section's record.
    fn read_needed(&mut self, section: usize, versions: &mut Versions<'a>) -> Option<()> {
        let (endian, strings, header) = (self.endian, self.linked_bytes(section), &self.headers[section]);
        let (mut files, _) = header.gnu_verneed(endian, self.reader.bytes).ok()??;
        let (ledger, record) = (&mut *self.reader.ledger, &mut self.reader.image.sections[section].record);
        let mut count = 0;
        while let Some((file, mut needs)) = files.next().ok()? {
            let library = ledger.claim_string(strings, file.vn_file.get(endian) as usize)?;
            let mut length = 0u16;
            while let Some(need) = needs.next().ok()? {
                let name = ledger.claim_string(strings, need.vna_name.get(endian) as usize)?;
                let mut version = Record::default();
                version
                    .word("version")
                    .name(name)
                    .word("of")
                    .name(library)
                    .unusual("flags", need.vna_flags.get(endian).0);
                version.expect(need.vna_hash.get(endian), elf::hash(name).into());
                let index = need.vna_other.get(endian).0;
                if !versions.of_symbols.contains(&index) {
                    record.0.extend(version.clone().end_line().take().0);
                }
                versions.by_index.insert(index, (name, version));
                ledger.claim_struct(need);
                length += 1;
                record
                    .derived(length, (length == file.vn_cnt.get(endian)) == (need.vna_next.get(endian) == 0));
            }
            record.expect(file.vn_version.get(endian), 1).expect(file.vn_cnt.get(endian), length.into());
            ledger.claim_struct(file);
            count += 1;
            record.derived(count, (count == header.sh_info(endian)) == (file.vn_next.get(endian) == 0));
        }
        record.expect(header.sh_info(endian), count.into()).end_line();
        Some(())
    }

    fn read_defined(&mut self, section: usize, versions: &mut Versions<'a>) -> Option<()> {
        let (endian, strings, header) = (self.endian, self.linked_bytes(section), &self.headers[section]);
        let (mut definitions, _) = header.gnu_verdef(endian, self.reader.bytes).ok()??;
        let (ledger, record) = (&mut *self.reader.ledger, &mut self.reader.image.sections[section].record);
        record.number("versions", header.sh_info(endian)).end_line();
        while let Some((definition, mut names)) = definitions.next().ok()? {
            record.push(crate::formats::binary::image::record::Piece::Bytes(object::bytes_of(definition)));
            while let Some(entry) = names.next().ok()? {
                let name = ledger.claim_string(strings, entry.vda_name.get(endian) as usize)?;
                record.name(name).unusual("next", entry.vda_next.get(endian));
                let version = Record::default().word("version").name(name).take();
                versions.by_index.entry(definition.vd_ndx.get(endian).0).or_insert((name, version));
                ledger.claim_struct(entry);
            }
            record.end_line();
            ledger.claim_struct(definition);
        }
        Some(())
    }
}
