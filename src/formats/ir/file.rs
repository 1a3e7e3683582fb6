//! Finds the functions and the header members of an IR file.

use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::json;
use crate::base::json::scan;
use crate::base::json::scan::Next;
use crate::base::json::tree::Tree;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::model::steps::{Function, Grammar, Step};
use std::ops::Range;

/// A top-level key, and the range of its value.
pub type Member = (Text, Range<usize>);

/// An IR file read up to its `functions` array.
pub struct IrFile {
    leading: Vec<Member>,
    /// The offset of the array's `[`, and what follows it.
    functions: Option<(usize, Next)>,
    /// The bytes from the `[` through the first function's first key, with a comma for the `[`.
    separator: Vec<u8>,
}

impl IrFile {
    pub fn read(source: &Source) -> Result<Self> {
        let cursor = &mut source.cursor();
        let root = match scan::next_token(cursor, source.text_start()?)? {
            (root, Some(b'{')) => root,
            (_, None) => return Err(source.malformed("truncated JSON: it is empty")),
            (at, _) => return Err(json::errors::invalid(source, at, "IR starts with `{`")),
        };
        let mut file = Self { leading: Vec::new(), functions: None, separator: Vec::new() };
        let first = scan::first_item(cursor, root, b'}')?;
        let Some(open) = read_members(cursor, first, true, &mut file.leading)? else { return Ok(file) };
        let first = scan::first_item(cursor, open, b']')?;
        file.functions = Some((open, first));
        let opening = cursor.slice(open..source.len().min(open + 256))?;
        if let Some(quote) = memchr::memchr_iter(b'"', opening).nth(1) {
            file.separator = [b",", &opening[1..=quote]].concat();
        }
        Ok(file)
    }

    /// The offsets of the brackets of the `functions` array.
    pub fn brackets(&self, steps: &[Step]) -> Option<[usize; 2]> {
        match self.functions? {
            (open, Next::Close(close)) => Some([open, close]),
            (open, Next::Item(_)) => Some([open, steps.last()?.end]),
        }
    }

    /// Every member but the functions, in file order.
    pub fn header(&self, source: &Source, steps: &[Step]) -> Result<Vec<Member>> {
        let mut members = self.leading.clone();
        if let Some([_, close]) = self.brackets(steps) {
            let cursor = &mut source.cursor();
            let next = scan::next_item(cursor, close + 1, b'}')?;
            read_members(cursor, next, false, &mut members)?;
            members.retain(|(key, _)| key.as_bytes() != b"functions");
        }
        Ok(members)
    }
}

/// Reads the root's members to its end or, if asked, to the `[` of its functions.
fn read_members(
    cursor: &mut Cursor,
    mut next: Next,
    to_functions: bool,
    members: &mut Vec<Member>,
) -> Result<Option<usize>> {
    loop {
        let (key, start) = match next {
            Next::Item(at) => scan::key(cursor, at)?,
            Next::Close(close) => {
                return match scan::next_token(cursor, close + 1)? {
                    (_, None) => Ok(None),
                    (at, _) => Err(json::errors::invalid(cursor.source(), at, "text after the end")),
                };
            }
        };
        if to_functions && key.as_bytes() == b"functions" && cursor.byte(start)? == Some(b'[') {
            return Ok(Some(start));
        }
        let end = scan::value_end(cursor, start)?;
        members.push((key, start..end));
        next = scan::next_item(cursor, end, b'}')?;
    }
}

/// The name of a function whose first member is its name, as scriptc writes them.
fn leading_name(reader: &mut impl Reader, start: usize) -> Result<Option<Text>> {
    let mut at = start;
    for expected in [&b"{"[..], b"\"name\"", b":"] {
        if !reader.chunk(at, expected.len())?.starts_with(expected) {
            return Ok(None);
        }
        at = scan::next_token(reader, at + expected.len())?.0;
    }
    Ok(if reader.byte(at)? == Some(b'"') { Some(scan::string(reader, at)?.0) } else { None })
}

fn parsed_name(source: &Source, range: Range<usize>) -> Result<Text> {
    let bytes = source.read(range.clone())?;
    let tree = Tree::parse(source, range.start, &bytes)?;
    Ok(tree.root().get("name").and_then(|name| name.text()).unwrap_or_else(|| "<unnamed>".into()))
}

impl Grammar for IrFile {
    fn step(reader: &mut impl Reader, start: usize) -> Result<Step> {
        let name = leading_name(reader, start)?;
        let range = start..scan::value_end(reader, start)?;
        let name = name.map_or_else(|| parsed_name(reader.source(), range.clone()), Ok)?;
        let (end, is_last) = match scan::next_item(reader, range.end, b']')? {
            Next::Item(next) => (next, false),
            Next::Close(close) => (close, true),
        };
        let function = Some(Function { name: Some(name), range, crlf: false });
        Ok(Step {
            start,
            function,
            end,
            is_last,
            reach: end + 1,
            lines_before: 0,
            lines: 0,
            repeated_at: None,
        })
    }

    fn guess(&self, cursor: &mut Cursor, range: Range<usize>) -> Result<Option<usize>> {
        if self.separator.is_empty() {
            return Ok(None);
        }
        let comma = cursor.find(&self.separator, range)?;
        comma.map(|comma| Ok(scan::next_token(cursor, comma + 1)?.0)).transpose()
    }

    fn first(&self) -> Option<usize> {
        match self.functions? {
            (_, Next::Item(first)) => Some(first),
            (_, Next::Close(_)) => None,
        }
    }
}
