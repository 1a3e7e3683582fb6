//! WebAssembly, by its sections and the functions that have names.

use super::reader::Reader;
use crate::base::bytes::lossy;
use crate::formats::binary::image::address::Location;
use crate::formats::binary::image::section::{Role, Section};
use crate::formats::binary::image::{Linkage, Symbol};
use crate::formats::binary::symbols;
use object::{Object, ObjectSection, SectionKind};

pub fn read(reader: &mut Reader) -> object::Result<()> {
    let mut sections: Vec<Section> = Vec::new();
    for section in reader.file.sections() {
        let (offset, size) = section.file_range().unwrap_or_default();
        let bytes = reader
            .bytes
            .get(offset as usize..)
            .and_then(|rest| rest.get(..size as usize))
            .unwrap_or_default();
        let name = lossy(section.name_bytes()?);
        let role = match section.kind() {
            SectionKind::Text => Role::Code,
            _ if name.starts_with(".debug") => Role::Ignored,
            _ => Role::Table,
        };
        sections.resize_with(sections.len().max(section.index().0 + 1), Section::default);
        sections[section.index().0] = Section { name, role, size: bytes.len(), bytes, ..Section::default() };
    }
    for defined in symbols::defined(reader.file, 0)? {
        let (Some(section), Some(_)) = (defined.section, defined.symbol.file_offset) else { continue };
        reader.image.symbols.push(Symbol {
            name: defined.symbol.name.into(),
            place: Location::new(section.0, defined.offset as usize),
            size: defined.symbol.size.map(|size| size as usize),
            linkage: if defined.is_global { Linkage::Exported } else { Linkage::Local },
            record: Default::default(),
        });
    }
    reader.image.set_sections(sections);
    Ok(())
}
