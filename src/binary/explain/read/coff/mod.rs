//! COFF objects, and what PE files share with them: the tables of sections and of symbols.

mod directories;
pub mod pe;
mod symbols;
mod unwind;

use super::{Reader, is_variant_of, relocations};
use crate::binary::explain::image::{Role, Section};
use crate::binary::explain::ledger::Excuse;
use crate::binary::explain::record::{Piece, Record};
use crate::bytes::lossy;
use object::pe::{self as format, ImageSectionHeader};
use object::read::coff::{CoffFile, CoffHeader};
use object::{LittleEndian as LE, Object, ObjectSection, Result};

/// Compilers and linkers order these as they like.
const UNORDERED: [&str; 8] =
    [".text", ".rdata", ".data", ".bss", ".tls", ".xdata", ".idata", ".gcc_except_table"];

const ALIGNMENT_BITS: u32 = 0x00f0_0000;

fn role(name: &str, flags: format::SectionFlags) -> Role {
    let is_discarded = flags.intersects(format::IMAGE_SCN_MEM_DISCARDABLE | format::IMAGE_SCN_LNK_REMOVE);
    match name {
        _ if is_discarded && (name.starts_with(".debug$") || name.starts_with(".debug_")) => Role::Ignored,
        _ if is_discarded || flags.contains(format::IMAGE_SCN_LNK_INFO) => Role::Table,
        _ if flags.contains(format::IMAGE_SCN_MEM_EXECUTE) => Role::Code,
        _ if is_variant_of(name, &[".pdata", ".rsrc", ".buildid", ".edata"], '$') => Role::Table,
        _ if flags.contains(format::IMAGE_SCN_MEM_WRITE) && name != ".idata" => Role::Variables,
        _ => Role::Constants,
    }
}

/// The table of long names, which follows the symbols and starts with its own length.
fn long_names<'a, H: CoffHeader>(header: &H, bytes: &'a [u8]) -> Option<&'a [u8]> {
    let symbols = Some(header.pointer_to_symbol_table() as usize).filter(|&offset| offset > 0)?;
    let rest = bytes.get(symbols + header.number_of_symbols() as usize * size_of::<H::SymbolBytes>()..)?;
    rest.get(..u32::from_le_bytes(*rest.first_chunk()?) as usize)
}

/// Whether only zeros follow a name in its field.
fn is_zero_filled(field: &[u8]) -> bool {
    field.iter().skip_while(|&&byte| byte != 0).all(|&byte| byte == 0)
}

fn read_sections<'a>(
    headers: &'a [ImageSectionHeader],
    names: &'a [u8],
    reader: &mut Reader<'_, 'a>,
) -> Result<()> {
    let (mut sections, is_linked) = (vec![Section::default()], reader.image.is_linked);
    for (header, section) in headers.iter().zip(reader.file.sections()) {
        let (name, flags) = (lossy(section.name_bytes()?), header.characteristics.get(LE));
        let role = role(&name, flags);
        header.name_offset()?.and_then(|offset| reader.ledger.claim_string(names, offset as usize));
        let mut record = Record::default();
        if role == Role::Ignored {
            reader.ledger.excuse(Excuse::Debug, object::bytes_of(header));
        } else {
            reader.ledger.claim_struct(header);
            // An object's alignment is among its flags, and is compared by itself.
            let alignment = flags.0 & ALIGNMENT_BITS;
            record
                .named(format::SectionFlags(flags.0 ^ alignment))
                .derived(0u8, is_zero_filled(&header.name));
            record.derived(alignment, (alignment == 0) == is_linked && alignment != ALIGNMENT_BITS);
            record
                .expect(header.pointer_to_linenumbers.get(LE), 0)
                .expect(header.number_of_linenumbers.get(LE), 0);
            let (offset, count) =
                (header.pointer_to_relocations.get(LE), header.number_of_relocations.get(LE));
            record.derived(offset, (offset == 0) == (count == 0) && !(is_linked && count > 0));
        }
        sections.push(Section {
            role,
            address: section.address(),
            size: section.size() as usize,
            alignment: section.align(),
            bytes: section.data()?,
            record,
            is_mapped: is_linked && role != Role::Ignored,
            is_ordered: role.is_content() && !is_variant_of(&name, &UNORDERED, '$'),
            name,
            ..Section::default()
        });
    }
    reader.image.set_sections(sections);
    Ok(())
}

pub fn read_object<'a, H: CoffHeader>(
    file: &CoffFile<'a, &'a [u8], H>,
    reader: &mut Reader<'_, 'a>,
) -> Result<()> {
    let (header, headers) = (file.coff_header(), file.coff_section_table().iter().as_slice());
    let names = long_names(header, reader.bytes).unwrap_or_default();
    reader.tables.extend([object::bytes_of(header), object::bytes_of_slice(headers), names]);
    let symbols = reader.bytes.get(header.pointer_to_symbol_table() as usize..).unwrap_or_default();
    reader.tables.extend(symbols.get(..header.number_of_symbols() as usize * size_of::<H::SymbolBytes>()));
    read_sections(headers, names, reader)?;
    let referents = symbols::read(file.coff_symbol_table(), headers, names, reader)?;
    let counts = relocations::read(reader, &referents);
    let mut end = (size_of::<H>() + size_of_val(headers)) as u64;
    for (index, header) in headers.iter().enumerate().map(|(at, header)| (at + 1, header)) {
        let (section, entries) =
            (&mut reader.image.sections[index], header.coff_relocations(reader.bytes).unwrap_or_default());
        section.record.expect(header.virtual_size.get(LE), 0).expect(header.virtual_address.get(LE), 0);
        // A section without bytes is nowhere, or where its bytes would have been.
        let offset = u64::from(header.pointer_to_raw_data.get(LE));
        section.record.derived(offset, !section.bytes.is_empty() || offset == 0 || offset == end).end_line();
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
