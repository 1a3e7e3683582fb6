//! The IR header as pieces: one for each member, or for each element of a member that is an array.

use super::layout::Member;
use crate::error::Result;
use crate::json::stringify::{entries, stringify, to_display};
use crate::json::tree::Tree;
use crate::json::{scan, validate};
use crate::source::{Reader, Source};
use crate::text::Text;
use crate::units::Piece;
use crate::units::compare::ModuleDifference;
use std::ops::Range;

/// A piece that has not been parsed.
pub struct Entry {
    pub key: Text,
    /// Its place in the member's array, if that is one.
    pub index: Option<usize>,
    pub range: Range<usize>,
}

pub fn split(source: &Source, members: Vec<Member>) -> Result<Vec<Entry>> {
    let cursor = &mut source.cursor();
    let mut found = Vec::new();
    for (key, range) in entries(members.into_iter()) {
        if cursor.byte(range.start)? == Some(b'[') {
            let elements = scan::elements(cursor, range.start)?.into_iter().enumerate();
            found.extend(elements.map(|(index, range)| Entry {
                key: key.clone(),
                index: Some(index),
                range,
            }));
        } else {
            found.push(Entry { key, index: None, range });
        }
    }
    Ok(found)
}

impl Entry {
    pub fn piece(&self, source: &Source) -> Result<Piece> {
        let bytes = source.read(self.range.clone())?;
        let tree = Tree::parse(source, self.range.start, &bytes)?;
        let label = match (self.index, tree.root().get("name")) {
            (None, _) => self.key.clone(),
            (Some(index), None) => self.key.suffixed(&format!("[{index}]")),
            (Some(index), Some(name)) => {
                Text::join(&[&self.key, &to_display(name).prefixed(&format!("[{index}:")).suffixed("]")])
            }
        };
        Ok(Piece { label, text: stringify(tree.root()) })
    }
}

/// The first piece that differs as a value. Also checks that both headers are valid JSON.
pub fn first_difference(
    sources: [&Source; 2],
    members: [Vec<Member>; 2],
) -> Result<Option<ModuleDifference>> {
    let [mut ours, mut theirs] = sources.map(Source::cursor);
    let mut all_repeated = members[0].len() == members[1].len();
    for (_, range) in &members[0] {
        validate(sources[0], range.start, ours.slice(range.clone())?)?;
    }
    for (index, (key, range)) in members[1].iter().enumerate() {
        let bytes = theirs.slice(range.clone())?;
        match members[0].get(index) {
            Some((our_key, our_range)) if our_key == key && ours.slice(our_range.clone())? == bytes => {}
            _ => {
                all_repeated = false;
                validate(sources[1], range.start, bytes)?;
            }
        }
    }
    if all_repeated {
        return Ok(None);
    }
    let [baseline, candidate] = members;
    let entries = [split(sources[0], baseline)?, split(sources[1], candidate)?];
    for index in 0..entries[0].len().max(entries[1].len()) {
        let pair = entries.each_ref().map(|entries| entries.get(index));
        if let [Some(a), Some(b)] = pair
            && ours.slice(a.range.clone())? == theirs.slice(b.range.clone())?
        {
            continue;
        }
        let [a, b] = [0, 1].map(|side| pair[side].map(|entry| entry.piece(sources[side])).transpose());
        if let Some(difference) = ModuleDifference::between([a?.as_ref(), b?.as_ref()]) {
            return Ok(Some(difference));
        }
    }
    Ok(None)
}

/// A member as units with names that do not shift: `key[id]` for each element of an array whose
/// elements all have an `id` or a `name`, and otherwise the whole value under its key.
pub fn named_entries(source: &Source, key: &Text, range: Range<usize>) -> Result<Vec<Member>> {
    let bytes = source.read(range.clone())?;
    let tree = Tree::parse(source, range.start, &bytes)?;
    let named = tree.root().elements().map(|element| {
        let name = element.get("id").or_else(|| element.get("name"))?.text()?;
        let start = range.start + element.offset();
        Some((Text::join(&[key, &name.prefixed("[").suffixed("]")]), start..start + element.raw().len()))
    });
    Ok(named
        .collect::<Option<_>>()
        .filter(|_| tree.root().is_array())
        .unwrap_or_else(|| vec![(key.clone(), range.clone())]))
}
