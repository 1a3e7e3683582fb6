//! The IR header as pieces: one for each member, or for each element of a member that is an array.

use super::file::Member;
use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::json::scan;
use crate::base::json::stringify::{entries, stringify, to_display};
use crate::base::json::tree::Tree;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::model::comparison::Piece;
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
