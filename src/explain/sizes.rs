//! Attributes every byte of a file to a symbol, a section's remainder, padding or headers.

use crate::base::sides::{Side, Sides};
use crate::base::text::Text;
use crate::formats::binary::atoms::list::Form;
use crate::formats::binary::entities::Binary;
use crate::model::artifact::Artifact;
use crate::model::entity::{Entity, Id};
use crate::model::explanation::SizeRow;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::borrow::Cow;

pub enum Holder {
    Symbol(Id),
    Other(Text),
}

impl Holder {
    pub fn section(name: &str) -> Self {
        Holder::Other(format!("[section {name}]").into())
    }
}

/// Sizes that add up to the file's. Where things overlap, the first wins.
pub fn of_binary(binary: &Binary) -> Vec<(Holder, usize)> {
    let file = binary.source.in_memory().unwrap_or_default();
    let mut sections = Vec::new();
    for part in &binary.parts {
        let own = part.image.sections.iter().enumerate().filter(|(_, section)| !section.bytes.is_empty());
        sections.extend(own.map(|(index, section)| (section, index, part)));
    }
    sections.sort_by_key(|(section, ..)| section.file_offset);
    let (mut at, mut holders) = (0, Vec::new());
    let mut claim = |holder: &dyn Fn() -> Option<Holder>, end: usize| {
        let range = at..end.min(file.len());
        if !range.is_empty() {
            let gap = || {
                Holder::Other(
                    if file[range.clone()].iter().all(|&byte| byte == 0) { "[padding]" } else { "[headers]" }
                        .into(),
                )
            };
            at = range.end;
            holders.push((holder().unwrap_or_else(gap), range.len()));
        }
    };
    for (section, index, part) in sections {
        let place = |offset: usize| section.file_offset + offset.min(section.bytes.len());
        claim(&|| None, section.file_offset);
        for holder in
            part.atoms.holders_in(index).filter(|&holder| part.atoms.list[holder].form != Form::Stub)
        {
            let range = &part.atoms.list[holder].range;
            claim(&|| Some(Holder::section(&section.name)), place(range.start));
            claim(&|| Some(Holder::Symbol(part.id_of_atom(holder))), place(range.end));
        }
        claim(&|| Some(Holder::section(&section.name)), place(usize::MAX));
    }
    claim(&|| None, file.len());
    holders
}

/// A symbol shares a row with its partner, and with any others of its name, suffixes aside. `partner` gives the
/// baseline's for one of the candidate's. The largest change comes first.
pub fn rows(
    binaries: Sides<&impl Artifact>,
    holders: impl Fn(Side) -> Vec<(Holder, usize)>,
    partner: impl Fn(Id) -> Option<Id>,
) -> Vec<SizeRow> {
    let entity = |side: Side, id: Id| &binaries[side].entities()[id as usize];
    let pairs =
        (0..binaries.candidate.entities().len() as Id).filter_map(|id| Some(Sides::new(partner(id)?, id)));
    let keys = pairs.map(|pair| Sides::from_fn(|side| &entity(side, pair[side]).key));
    let renamed: HashSet<&Text> = keys.filter(|it| !it.are_equal()).map(|it| it.baseline).collect();
    let mut rows: IndexMap<(Cow<Text>, bool), SizeRow, RandomState> = IndexMap::default();
    for side in Side::BOTH {
        for (holder, size) in holders(side) {
            let (mut name, mut candidate_name, mut is_apart) = (None, None, false);
            let key = match holder {
                Holder::Symbol(id) => {
                    let (own, old) = (
                        entity(side, id),
                        if side == Side::Baseline { Some(id) } else { partner(id) }
                            .map(|it| entity(Side::Baseline, it)),
                    );
                    // A new function may take the name that a renamed one had.
                    is_apart = old.is_none() && renamed.contains(&own.key);
                    (name, candidate_name) =
                        (Some(&own.name), old.filter(|old| old.key != own.key).map(|_| own.name.clone()));
                    // Nameless functions share a key, but not a row.
                    let Entity { name, key, .. } = old.unwrap_or(own);
                    Cow::Borrowed(if key.as_bytes().starts_with(b"<") { name } else { key })
                }
                Holder::Other(name) => Cow::Owned(name),
            };
            let new_row = |(key, _): &(Cow<Text>, bool)| SizeRow {
                name: name.unwrap_or(key).clone(),
                candidate_name: None,
                size: Sides::default(),
            };
            let row = rows.entry((key, is_apart)).or_insert_with_key(new_row);
            row.size[side] += size;
            row.candidate_name = candidate_name.or(row.candidate_name.take());
        }
    }
    let mut rows: Vec<SizeRow> = rows.into_values().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.size.baseline.abs_diff(row.size.candidate)));
    rows
}
