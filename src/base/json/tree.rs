//! A JSON value as a flat list of nodes, so that neither building nor dropping it recurses.

use super::errors::validate;
use super::scan::{ends_scalar, token_edges};
use crate::base::bytes::{parse, run_length};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::Source;
use crate::base::text::Text;
use std::borrow::Cow;
use std::sync::OnceLock;

/// A value or a key. A container's descendants follow it, keys and values in turn.
#[derive(Clone, Copy)]
struct Node {
    start: u32,
    end: u32,
    /// The index of the node after this one's descendants.
    after: u32,
}

pub struct Tree<'a> {
    bytes: &'a [u8],
    nodes: Cow<'a, [Node]>,
}

#[derive(Default)]
pub struct Parsed(OnceLock<Result<Vec<Node>>>);

impl<'a> Tree<'a> {
    /// Parses `bytes`, which lie at `offset` in `source` and are within the unit limit.
    pub fn parse(source: &Source, offset: usize, bytes: &'a [u8]) -> Result<Self> {
        validate(source, offset, bytes)?;
        let (mut nodes, mut open) = (Vec::<Node>::with_capacity(bytes.len() / 16), Vec::new());
        let (edges, mut next) = (token_edges(bytes), 0);
        while let Some(&at) = edges.get(next) {
            let (mut end, byte) = (at + 1, bytes[at as usize]);
            next += 1;
            match byte {
                b'}' | b']' => {
                    let index: usize = open.pop().expect("valid JSON is balanced");
                    nodes[index] = Node { end, after: nodes.len() as u32, ..nodes[index] };
                    continue;
                }
                b'{' | b'[' if open.len() >= limits::NESTING => {
                    let cause = format!(
                        "JSON nests more than {} levels at byte {}",
                        limits::NESTING,
                        offset + at as usize
                    );
                    return Err(Error::past_limit(&source.name, cause));
                }
                b'{' | b'[' => open.push(nodes.len()),
                b'"' => (end, next) = (edges[next] + 1, next + 1),
                _ => end = at + run_length(&bytes[at as usize..], |byte| !ends_scalar(byte)) as u32,
            }
            nodes.push(Node { start: at, end, after: nodes.len() as u32 + 1 });
        }
        Ok(Self { bytes, nodes: Cow::Owned(nodes) })
    }

    /// The same, for bytes whose nodes `known` keeps from one call to the next.
    pub fn parse_once(source: &Source, offset: usize, bytes: &'a [u8], known: &'a Parsed) -> Result<Self> {
        let parse = || Tree::parse(source, offset, bytes).map(|tree| tree.nodes.into_owned());
        Ok(Self { bytes, nodes: known.0.get_or_init(parse).as_deref().map_err(Error::clone)?.into() })
    }

    pub fn root(&self) -> Value<'_> {
        self.value(0)
    }

    pub fn value(&self, index: usize) -> Value<'_> {
        Value { tree: self, index }
    }

    /// Every key and value, parents before their children.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value<'_>> + ExactSizeIterator {
        (0..self.nodes.len()).map(|index| self.value(index))
    }
}

#[derive(Clone, Copy)]
pub struct Value<'t> {
    tree: &'t Tree<'t>,
    pub index: usize,
}

impl<'t> Value<'t> {
    #[inline]
    pub fn raw(self) -> &'t [u8] {
        let node = self.tree.nodes[self.index];
        &self.tree.bytes[node.start as usize..node.end as usize]
    }

    pub fn offset(self) -> usize {
        self.tree.nodes[self.index].start as usize
    }

    /// How many keys and values are inside it.
    pub fn descendants(self) -> usize {
        self.tree.nodes[self.index].after as usize - self.index - 1
    }

    /// Whether `other` is this value or inside it.
    pub fn holds(self, other: Value) -> bool {
        (self.index..=self.index + self.descendants()).contains(&other.index)
    }

    pub fn is_object(self) -> bool {
        self.tree.bytes[self.offset()] == b'{'
    }

    pub fn is_array(self) -> bool {
        self.tree.bytes[self.offset()] == b'['
    }

    pub fn is_container(self) -> bool {
        self.is_object() || self.is_array()
    }

    pub fn is_string(self) -> bool {
        self.tree.bytes[self.offset()] == b'"'
    }

    /// The last of each `STEP` children, if this starts with `bracket`.
    #[inline]
    fn children<const STEP: usize>(self, bracket: u8) -> impl Iterator<Item = Value<'t>> + Clone {
        let (nodes, mut next) = (&self.tree.nodes[..], self.index + 1);
        let own = nodes[self.index];
        let after = if self.tree.bytes[own.start as usize] == bracket { own.after as usize } else { 0 };
        std::iter::from_fn(move || {
            let index = (next < after).then_some(next + STEP - 1)?;
            next = nodes[index].after as usize;
            Some(Value { index, ..self })
        })
    }

    /// Empty unless this is an array.
    #[inline]
    pub fn elements(self) -> impl Iterator<Item = Value<'t>> + Clone {
        self.children::<1>(b'[')
    }

    /// Keys with their values. Empty unless this is an object.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Value<'t>, Value<'t>)> + Clone {
        self.children::<2>(b'{').map(|value| (Value { index: value.index - 1, ..value }, value))
    }

    /// The last member with this key, as in `JSON.parse`.
    pub fn get(self, key: &str) -> Option<Value<'t>> {
        self.members().filter(|(name, _)| name.is(key)).last().map(|(_, value)| value)
    }

    /// Whether this is the string `text`.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        let spelling = self.spelling();
        self.is_string()
            && (spelling == text.as_bytes()
                || spelling.len() > text.len()
                    && spelling.contains(&b'\\')
                    && self.text() == Some(text.into()))
    }

    /// A string's bytes between the quotes, escapes as written. Any other value's raw bytes.
    #[inline]
    pub fn spelling(self) -> &'t [u8] {
        match self.raw() {
            [b'"', inside @ .., b'"'] => inside,
            raw => raw,
        }
    }

    pub fn text(self) -> Option<Text> {
        self.is_string().then(|| Text::from_literal(self.raw()))?
    }

    pub fn integer(self) -> Option<i64> {
        parse(self.raw())
    }
}
