//! An ELF file's section headers, for the readers of its tables.

use crate::formats::binary::read::reader::Reader;
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{Endianness, elf};

/// An ELF file's own structures, beside the reader.
pub struct Elf<'e, 'r, 'a, H: FileHeader> {
    pub reader: &'e mut Reader<'r, 'a>,
    pub file: &'e ElfFile<'a, H>,
    pub endian: Endianness,
    pub headers: &'a [H::SectionHeader],
}

impl<'a, H: FileHeader<Endian = Endianness>> Elf<'_, '_, 'a, H> {
    /// The indexes of the sections of a type.
    pub fn of_type(&self, kind: elf::SectionType) -> Vec<usize> {
        (0..self.headers.len()).filter(|&index| self.headers[index].sh_type(self.endian) == kind).collect()
    }

    pub fn bytes(&self, section: usize) -> &'a [u8] {
        self.reader.image.sections.get(section).map_or(&[], |section| section.bytes)
    }

    /// The bytes of the section that a section's header links to.
    pub fn linked_bytes(&self, section: usize) -> &'a [u8] {
        self.bytes(self.headers[section].sh_link(self.endian) as usize)
    }
}
