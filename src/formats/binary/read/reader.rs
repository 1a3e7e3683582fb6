//! What the readers of all formats share.

use crate::base::spans::Spans;
use crate::formats::binary::image::Image;
use crate::formats::binary::image::ledger::Ledger;
use crate::formats::binary::image::record::Record;
use crate::formats::binary::image::section::Role;
use object::File;

/// No loader maps larger pages, so no gap between sections needs to be longer.
pub const LARGEST_PAGE: usize = 2 << 20;

/// Zeros, and the trap instructions with which linkers fill the room between pieces of code.
pub fn is_fill(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, 0 | 0xcc | 0xd4))
}

/// Whether `name` is one of `names`, or one of them with a suffix after `separator`.
pub fn is_variant_of(name: &str, names: &[&str], separator: char) -> bool {
    names
        .iter()
        .filter_map(|it| name.strip_prefix(it))
        .any(|rest| rest.is_empty() || rest.starts_with(separator))
}

/// What every format's reader works with.
pub struct Reader<'r, 'a> {
    pub file: &'r File<'a>,
    pub bytes: &'a [u8],
    pub image: Image<'a>,
    pub ledger: &'r mut Ledger<'a>,
    pub uses_symbols: bool,
    /// The tables that lie in no section.
    pub tables: Vec<&'a [u8]>,
    /// What ELF's segments map, whichever sections lie there.
    pub mapped: Vec<&'a [u8]>,
}

/// The bytes of a table, read from the front.
pub type Fields<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;

impl<'a> Reader<'_, 'a> {
    pub fn fields(&self, bytes: &'a [u8]) -> Fields<'a> {
        let endian =
            if self.image.is_big_endian { gimli::RunTimeEndian::Big } else { gimli::RunTimeEndian::Little };
        Fields::new(bytes, endian)
    }

    /// Claims the start of `bytes`, up to where `rest` has got.
    pub fn claim_up_to(&mut self, bytes: &[u8], rest: &Fields) {
        self.ledger.claim(&bytes[..bytes.len() - rest.len()]);
    }

    /// Has a debug section compared if it shares bytes with what a program can read.
    pub fn check_debug_is_apart(&mut self) {
        let sections = &mut self.image.sections;
        let others = sections.iter().filter(|it| it.role != Role::Ignored).map(|it| it.bytes);
        let others = others.chain(self.mapped.iter().copied()).map(|it| self.ledger.range_of(it));
        let others = Spans::new(others);
        for section in sections.iter_mut().filter(|it| it.role == Role::Ignored) {
            if others.overlap(self.ledger.range_of(section.bytes)) {
                section.role = Role::Table;
            }
        }
    }

    /// A section that runs into another would share what that one claims.
    pub fn check_nothing_overlaps(&mut self) {
        let sections = &self.image.sections;
        let parts = sections.iter().map(|section| section.bytes).chain(self.tables.iter().copied());
        let in_file: Vec<_> =
            parts.map(|part| self.ledger.range_of(part)).map(|it| it.start as u64..it.end as u64).collect();
        let in_memory: Vec<_> =
            sections.iter().filter(|it| it.is_mapped).map(|it| it.address..it.end()).collect();
        let mut record = Record::default();
        for mut ranges in [in_file, in_memory] {
            ranges.retain(|range| !range.is_empty());
            ranges.sort_unstable_by_key(|range| range.start);
            ranges
                .array_windows()
                .for_each(|[first, next]| _ = record.derived(first.end, first.end <= next.start));
        }
        if !record.0.is_empty() {
            self.image.add_header("overlapping sections", record);
        }
    }

    pub fn section_named(&self, name: &str) -> Option<usize> {
        self.image.sections.iter().position(|section| section.name == name)
    }
}
