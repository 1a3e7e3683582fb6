//! A Mach-O file's segments and tables, for the readers of those tables.

use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::read::reader::{Fields, Reader};
use gimli::Reader as _;
use object::Endianness;
use object::read::macho::{LoadCommandData, MachHeader, MachOFile};
use std::ops::Range;

pub type Command<'a> = LoadCommandData<'a, Endianness>;

/// A Mach-O file's own structures, beside the reader.
pub struct MachO<'m, 'r, 'a, H: MachHeader> {
    pub reader: &'m mut Reader<'r, 'a>,
    pub file: &'m MachOFile<'a, H>,
    pub endian: Endianness,
    pub segments: Vec<&'a H::Segment>,
    /// The first is section 1.
    pub headers: Vec<&'a H::Section>,
    /// The tables that commands lead to, which lie back to back at the end of a linked file.
    pub tables: Vec<Range<u64>>,
}

impl<'a, H: MachHeader<Endian = Endianness>> MachO<'_, '_, 'a, H> {
    /// The bytes of a table that a command leads to, or none if it lies outside the file.
    pub fn table(&mut self, offset: u32, size: u64) -> &'a [u8] {
        self.tables.push(offset.into()..u64::from(offset) + size);
        let table = self
            .reader
            .bytes
            .get(offset as usize..)
            .and_then(|rest| rest.get(..size as usize))
            .unwrap_or_default();
        self.reader.tables.push(table);
        table
    }

    /// Claims a table up to where it has been read, if only zeros follow.
    pub fn claim_padded(&mut self, table: &'a [u8], length: usize) {
        self.reader.ledger.claim(&table[..length]);
        if table[length..].iter().all(|&byte| byte == 0) {
            self.reader.ledger.excuse(Excuse::Padding, &table[length..]);
        }
    }
}

/// A number in LEB128 that is no longer than it need be.
pub fn shortest_number(fields: &mut Fields) -> Option<u64> {
    let (before, number) = (fields.len(), fields.read_uleb128().ok()?);
    (before - fields.len() == (number | 1).ilog2() as usize / 7 + 1).then_some(number)
}
