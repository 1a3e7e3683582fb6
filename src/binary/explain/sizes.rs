//! Attributes every byte of a file to a symbol, a section's remainder, padding or headers.

use super::image::Section;
use super::module::Binary;
use crate::explain::report::SizeRow;
use crate::suffixes::without_suffixes;
use crate::text::Text;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::borrow::Cow;
use std::ops::Range;

enum Holder<'a> {
    Symbol(&'a [u8]),
    Section(&'a Section<'a>),
    Other(&'static str),
}

/// Calls `each` for consecutive ranges that cover the file exactly. Where things overlap, the first wins.
fn attribute<'a>(binary: &'a Binary<'a>, mut each: impl FnMut(Holder<'a>, Range<usize>)) {
    let file = binary.source.in_memory().unwrap_or_default();
    let mut sections = Vec::new();
    for part in &binary.parts {
        let own = part.image.sections.iter().enumerate().filter(|(_, section)| !section.bytes.is_empty());
        sections.extend(own.map(|(index, section)| (section, index, part)));
    }
    sections.sort_by_key(|(section, ..)| section.file_offset);
    let mut at = 0;
    let mut claim = |holder: Option<Holder<'a>>, end: usize| {
        let range = at..end.min(file.len());
        if !range.is_empty() {
            let gap = || {
                Holder::Other(if file[range.clone()].iter().all(|&byte| byte == 0) {
                    "[padding]"
                } else {
                    "[headers]"
                })
            };
            at = range.end;
            each(holder.unwrap_or_else(gap), range);
        }
    };
    for (section, index, part) in sections {
        let place = |offset: usize| section.file_offset + offset.min(section.bytes.len());
        claim(None, section.file_offset);
        for holder in
            part.atoms.holders_in(index).filter(|&holder| part.atoms.list[holder].symbol().is_some())
        {
            let range = &part.atoms.list[holder].range;
            claim(Some(Holder::Section(section)), place(range.start));
            claim(Some(Holder::Symbol(part.name_of_atom(holder))), place(range.end));
        }
        claim(Some(Holder::Section(section)), place(usize::MAX));
    }
    claim(None, file.len());
}

/// Symbols that share a name, suffixes aside, share a row. The largest change comes first.
pub fn rows(modules: &[Binary; 2]) -> Vec<SizeRow> {
    let mut rows: IndexMap<Cow<[u8]>, SizeRow, RandomState> = IndexMap::default();
    for (side, binary) in modules.iter().enumerate() {
        attribute(binary, |holder, range| {
            let (key, name) = match holder {
                Holder::Symbol(name) => (without_suffixes(name), Some(name)),
                Holder::Section(section) => {
                    ([b"[section ", section.name.as_bytes(), b"]"].concat().into(), None)
                }
                Holder::Other(name) => (name.as_bytes().into(), None),
            };
            let entry = rows.entry(key);
            let row = entry.or_insert_with_key(|key| SizeRow {
                name: Text::decode(name.unwrap_or(key)),
                baseline: 0,
                candidate: 0,
            });
            *(if side == 0 { &mut row.baseline } else { &mut row.candidate }) += range.len() as u64;
        });
    }
    let mut rows: Vec<SizeRow> = rows.into_values().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.baseline.abs_diff(row.candidate)));
    rows
}
