//! A COFF object: its header, and the relocations of its sections.

use super::sections::{long_names, read_sections};
use super::{symbols, unwind};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::Role;
use crate::formats::binary::read::reader::Reader;
use crate::formats::binary::read::relocations;
use object::read::coff::{CoffFile, CoffHeader};
use object::{LittleEndian as LE, Result};

pub fn read<'a, H: CoffHeader>(file: &CoffFile<'a, &'a [u8], H>, reader: &mut Reader<'_, 'a>) -> Result<()> {
    let (header, headers) = (file.coff_header(), file.coff_section_table().iter().as_slice());
    let names = long_names(header, reader.bytes).unwrap_or_default();
    reader.tables.extend([object::bytes_of(header), object::bytes_of_slice(headers), names]);
    let symbols_offset = u64::from(header.pointer_to_symbol_table());
    let symbols = reader.bytes.get(symbols_offset as usize..).unwrap_or_default();
    reader.tables.extend(symbols.get(..header.number_of_symbols() as usize * size_of::<H::SymbolBytes>()));
    read_sections(headers, names, reader)?;
    let referents = symbols::read(file.coff_symbol_table(), headers, names, reader)?;
    let counts = relocations::read(reader, &referents);
    let mut end = (size_of::<H>() + size_of_val(headers)) as u64;
    for (index, header) in headers.iter().enumerate().map(|(at, header)| (at + 1, header)) {
        let (section, entries) =
            (&mut reader.image.sections[index], header.coff_relocations(reader.bytes).unwrap_or_default());
        section.record.expect(header.virtual_size.get(LE), 0).expect(header.virtual_address.get(LE), 0);
        // A section without bytes is nowhere, or where its bytes would have been: in its turn, or last.
        let offset = u64::from(header.pointer_to_raw_data.get(LE));
        let is_in_place = !section.bytes.is_empty() || [0, end, symbols_offset].contains(&offset);
        section.record.derived(offset, is_in_place).end_line();
        reader.tables.push(object::bytes_of_slice(entries));
        end += (section.bytes.len() + size_of_val(entries)) as u64;
        if section.role == Role::Ignored {
            reader.ledger.excuse(Excuse::Debug, object::bytes_of_slice(entries));
        } else if counts[index] == Some(entries.len()) {
            reader.ledger.claim_array(entries);
        }
    }
    unwind::read(reader, None);

    let (bytes, mut record) = (object::bytes_of(header), Record::default());
    let (stamp, rest) = if H::is_type_bigobj() { (8..12, 12..44) } else { (4..8, 16..18) };
    record.named(header.machine()).named(header.characteristics());
    record.push(Piece::Bytes(&bytes[..stamp.start - 2])).push(Piece::Bytes(&bytes[rest]));
    reader.ledger.claim(bytes);
    reader.ledger.excuse(Excuse::Stamp, &bytes[stamp]);
    reader.image.add_header("COFF header", record.end_line().take());
    Ok(())
}
