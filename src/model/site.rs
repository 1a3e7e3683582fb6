//! A place where a unit was edited, in the form in which edits are compared with each other.

use super::artifact::Class;
use super::hunk::Hunk;
use crate::base::sides::Sides;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    /// Where it ends in the phrase's text. It starts, with any space before it, where the one before ends.
    pub end: u32,
    pub class: Class,
    /// Equal for tokens that mean the same, as a local does under its two names.
    pub meaning: u64,
    pub is_changed: bool,
}

/// A line as tokens.
#[derive(Clone, Debug, Default)]
pub struct Phrase {
    pub text: String,
    pub tokens: Vec<Token>,
}

impl Phrase {
    /// A token's text, with any space before it.
    pub fn spaced(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.tokens[previous].end);
        &self.text[start as usize..self.tokens[index].end as usize]
    }

    pub fn word(&self, index: usize) -> &str {
        self.spaced(index).trim_ascii_start()
    }

    /// For a usual line, so that it is allocated once.
    pub fn with_room() -> Self {
        Self { text: String::with_capacity(96), tokens: Vec::with_capacity(20) }
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.text.len() as u32;
        self.tokens.extend(other.tokens.iter().map(|it| Token { end: start + it.end, ..*it }));
        self.text += &other.text;
    }

    pub fn push(&mut self, text: &str, class: Class, meaning: u64) {
        self.text += text;
        self.tokens.push(Token { end: self.text.len() as u32, class, meaning, is_changed: false });
    }
}

/// A line that was removed, added or changed.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Equal for edits that may be one: its opcodes, flags and callees, and what changed in it.
    pub shape: u64,
    /// What else a compiler could have got wrong in it: its literals, and the names that changed.
    pub variant: u64,
    /// It only exchanges one keyword for another, as `lshr` for `ashr`.
    pub swaps_keyword: bool,
    /// The same block has the very same new line already.
    pub is_repeat: bool,
    /// How often the site has it.
    pub count: usize,
    /// `None` in all but the first few edits of a site.
    pub lines: Option<Box<Sides<Option<Phrase>>>>,
    /// Those of a repeat with other literals, so that a pattern does not claim the first one's for all.
    pub other_lines: Option<Box<Sides<Option<Phrase>>>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Movement {
    Plain,
    /// Past a store or a call.
    PastSideEffect,
}

/// Edits that touch, or that share a new value. Each shape is in it once.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub edits: Vec<Edit>,
    /// Set if its lines only moved.
    pub movement: Option<Movement>,
    /// A hash of how its new lines use one another's values.
    pub wiring: u64,
    /// A helper for one type is given what a helper for another has made.
    pub mixes_types: bool,
    /// `None`, like the lines of its edits, if other sites say all that it would.
    pub example: Option<Box<Hunk>>,
}
