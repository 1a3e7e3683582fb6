//! The table of sections, which objects and PE files share.

use crate::base::bytes::lossy;
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::Record;
use crate::formats::binary::image::section::{Role, Section};
use crate::formats::binary::read::reader::{Reader, is_variant_of};
use object::pe::{self as format, ImageSectionHeader};
use object::read::coff::CoffHeader;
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
pub fn long_names<'a, H: CoffHeader>(header: &H, bytes: &'a [u8]) -> Option<&'a [u8]> {
    let symbols = Some(header.pointer_to_symbol_table() as usize).filter(|&offset| offset > 0)?;
    let rest = bytes.get(symbols + header.number_of_symbols() as usize * size_of::<H::SymbolBytes>()..)?;
    rest.get(..u32::from_le_bytes(*rest.first_chunk()?) as usize)
}

/// Whether only zeros follow a name in its field.
pub fn is_zero_filled(field: &[u8]) -> bool {
    field.iter().skip_while(|&&byte| byte != 0).all(|&byte| byte == 0)
}

pub fn read_sections<'a>(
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
            is_thread_local: name == ".tls",
            name,
            ..Section::default()
        });
    }
    reader.image.set_sections(sections);
    Ok(())
}
