//! Which bytes of a linked file are loaded at which address.

use super::container::{Container, Data, File};
use crate::base::error::Result;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, Object, ObjectKind, ObjectSection, ObjectSegment, elf};

#[derive(Clone, Copy)]
pub struct Region {
    pub address: u64,
    pub file_offset: u64,
    pub file_size: u64,
    pub writable: bool,
}

#[derive(Default)]
pub struct LoadMap {
    /// Empty unless the file is one linked image.
    pub regions: Vec<Region>,
    /// ELF's thread-local block, and its size in memory.
    pub thread_locals: Option<(Region, u64)>,
    pub is_elf: bool,
    pub is_arm: bool,
}

/// Rejects a file that is cut short. Bytes that only start like a known format have an empty map.
pub fn read(container: &Container) -> Result<LoadMap> {
    let data = container.data();
    let map = match FileKind::parse(data) {
        Ok(FileKind::Elf32) => read_elf::<elf::FileHeader32<Endianness>>(container, data),
        Ok(FileKind::Elf64) => read_elf::<elf::FileHeader64<Endianness>>(container, data),
        Ok(FileKind::MachO32 | FileKind::MachO64 | FileKind::Pe32 | FileKind::Pe64) => {
            read_sections(container, data)
        }
        _ => Ok(LoadMap::default()),
    };
    container.check_reads().and(map)
}

/// Uses the program headers alone, because a linked ELF file needs no sections.
fn read_elf<Header: FileHeader<Endian = Endianness>>(container: &Container, data: Data) -> Result<LoadMap> {
    let mut map = LoadMap { is_elf: true, ..LoadMap::default() };
    let Ok(header) = object::ReadRef::read_at::<Header>(data, 0) else { return Ok(map) };
    let endian = if header.is_big_endian() { Endianness::Big } else { Endianness::Little };
    map.is_arm = header.e_machine(endian) == elf::EM_ARM;
    let sections = u64::from(header.e_shnum(endian)) * u64::from(header.e_shentsize(endian));
    if sections > 0 && header.e_shoff(endian).into().saturating_add(sections) > data.size {
        return Err(container.damaged("the section headers lie past the end of the file"));
    }
    for segment in header.program_headers(endian, data).map_err(|error| container.damaged(error))? {
        let (file_offset, file_size) = segment.file_range(endian);
        let writable = segment.p_flags(endian).0 & elf::PF_W.0 != 0;
        let region = Region { address: segment.p_vaddr(endian).into(), file_offset, file_size, writable };
        match segment.p_type(endian) {
            elf::PT_LOAD => map.regions.push(region),
            elf::PT_TLS => map.thread_locals = Some((region, segment.p_memsz(endian).into())),
            _ => {}
        }
    }
    Ok(map)
}

fn read_sections(container: &Container, data: Data) -> Result<LoadMap> {
    let file = File::parse(data).map_err(|error| container.damaged(error))?;
    if file
        .segments()
        .map(|segment| segment.file_range())
        .any(|(offset, size)| offset.saturating_add(size) > data.size)
    {
        return Err(container.damaged("a segment lies past the end of the file"));
    }
    let regions = file.sections().filter(|_| file.kind() != ObjectKind::Relocatable).filter_map(|section| {
        let (file_offset, file_size) = section.file_range()?;
        Some(Region { address: section.address(), file_offset, file_size, writable: false })
    });
    Ok(LoadMap { regions: regions.collect(), ..LoadMap::default() })
}

/// The address at which an ELF file's byte `offset` is loaded.
pub fn elf_offset_to_address(container: &Container, offset: u64) -> Result<Option<u64>> {
    if !container.source.head(4)?.starts_with(&elf::ELFMAG) {
        return Ok(None);
    }
    Ok(read(container)?.regions.iter().find_map(|region| {
        let inside = offset.checked_sub(region.file_offset).filter(|&inside| inside < region.file_size)?;
        region.address.checked_add(inside)
    }))
}
