//! A section's bytes and what the file says about them.

use super::address::Fixup;
use super::record::Record;
use crate::formats::bytes_text::is_text;
use std::ops::Range;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    Code,
    Constants,
    Variables,
    /// Read by a linker, the loader or the unwinder, and not by the program.
    Table,
    /// Debug information, or an index that no section has.
    #[default]
    Ignored,
}

impl Role {
    pub fn is_data(self) -> bool {
        matches!(self, Role::Constants | Role::Variables)
    }

    pub fn is_content(self) -> bool {
        self == Role::Code || self.is_data()
    }
}

#[derive(Default)]
pub struct Section<'a> {
    pub name: String,
    pub role: Role,
    pub address: u64,
    pub size: usize,
    pub alignment: u64,
    /// Shorter than `size` where the rest is filled with zeros when loaded.
    pub bytes: &'a [u8],
    pub file_offset: usize,
    /// In order of offset.
    pub fixups: Vec<Fixup<'a>>,
    /// What its header says besides where it lies.
    pub record: Record<'a>,
    /// Where the file's tables say that something starts: a slot, a stub, a label or a function.
    pub starts: Vec<usize>,
    /// The functions that have unwind information, in order.
    pub functions: Vec<Range<usize>>,
    pub is_mapped: bool,
    pub is_thread_local: bool,
    /// Code may walk it from start to end, as it does a list of constructors.
    pub is_ordered: bool,
    /// It holds the linker's stubs, which lead to imports.
    pub is_stubs: bool,
    /// It holds the linker's pointers, each of which stands alone.
    pub is_slots: bool,
    /// It exists for one symbol, and its name without that symbol's is this long.
    pub own_name_length: Option<usize>,
    /// Its header is checked as part of another section's.
    pub is_implied: bool,
}

impl<'a> Section<'a> {
    /// The bytes of `range` that the file holds.
    pub fn slice(&self, range: Range<usize>) -> &'a [u8] {
        let end = range.end.min(self.bytes.len());
        &self.bytes[range.start.min(end)..end]
    }

    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.size as u64)
    }

    pub fn holds(&self, offset: i64) -> bool {
        (0..self.size as i64).contains(&offset)
    }

    pub fn fixups_in(&self, range: Range<usize>) -> &[Fixup<'a>] {
        let rest = &self.fixups[self.fixups.partition_point(|fixup| fixup.offset < range.start)..];
        &rest[..rest.partition_point(|fixup| fixup.offset < range.end)]
    }

    /// The little-endian, signed number of `size` bytes at `offset`.
    pub fn number(&self, offset: usize, size: usize) -> Option<i64> {
        let bytes = self.bytes.get(offset..offset.checked_add(size)?).filter(|_| (1..=8).contains(&size))?;
        let unused = 64 - 8 * size as u32;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte)) << unused >> unused)
    }

    /// How many bytes before `offset` can be there only to align it.
    pub fn most_padding_before(&self, offset: usize) -> usize {
        let alignment = 1 << self.address.wrapping_add(offset as u64).trailing_zeros().min(16);
        // GNU ld rounds the end of `.bss` up to a word.
        alignment.min(self.alignment.max(if offset == self.size && self.bytes.is_empty() { 8 } else { 1 }))
            as usize
            - 1
    }
}

pub fn starts_string(section: &Section, offset: usize) -> bool {
    matches!(section.slice(offset.saturating_sub(1)..offset + 2), [0, text @ ..] if is_text(text) && !text.is_empty())
}
