//! What a format must provide to be explained.

use super::entity::{Entity, Id};
use super::lines::LinesSink;
use crate::base::error::Result;

/// One side's file as entities that refer to one another. Every verdict rests on this trait alone.
pub trait Artifact: Sync + Sized {
    /// One thread's buffers.
    type Scratch<'s>
    where
        Self: 's;

    /// Why a unit whose bytes differ can still be the same.
    const NOISE: &'static str;

    /// Whether equal bytes mean equal references, because references are written as names.
    const REFERS_BY_NAME: bool = true;

    /// Whether nothing but a function can be referred to.
    const NAMES_ONLY_FUNCTIONS: bool = false;

    fn entities(&self) -> &[Entity];

    fn scratch(&self) -> Self::Scratch<'_>;

    fn normalize<'s>(
        &'s self,
        scratch: &mut Self::Scratch<'s>,
        id: Id,
        sink: &mut impl LinesSink,
    ) -> Result<()>;

    fn open_string(&self, _: Id) -> Option<OpenString<'_>> {
        None
    }

    /// Whether `test` holds for any entity whose name the entity's text has, whatever the text means by it.
    /// A name that this file lacks is looked up in `other`, and `test` is told so. Much quicker than normalizing.
    fn mentions<'s>(
        &'s self,
        _: &mut Self::Scratch<'s>,
        _: Id,
        _other: &Self,
        _: Search,
        _test: impl FnMut(Mention) -> bool,
    ) -> Result<bool> {
        Ok(true)
    }
}

/// A string that other text follows, which nothing refers to and which may be part of it.
#[derive(Clone, Copy)]
pub struct OpenString<'a> {
    /// All the bytes from its start on.
    pub bytes: &'a [u8],
    /// How many of those it has at most.
    pub length: usize,
    /// It reads as a message or a format, so the text after it is hardly its own.
    pub is_message: bool,
}

/// Which names to look for. Fewer are quicker to find.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// Of functions and variables.
    Symbols,
    AllButTypes,
    Everything,
}

#[derive(Clone, Copy)]
pub enum Mention {
    Own(Id),
    Other(Id),
}

/// What a word of a line is, which decides whether edits that differ in it can be one edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// An opcode, a predicate, a flag or an attribute.
    Keyword,
    /// A local, a label or a register.
    Value,
    Literal,
    Type,
    /// The name of a function or a variable.
    Name,
    Punctuation,
}

/// How a format's lines read.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub class_of: fn(word: &str) -> Class,
    /// Makes a word easier to read, as a float in decimal is.
    pub respell: fn(word: &str) -> Option<String>,
    /// Labels only mark places, and making a line readable costs more than normalizing it again.
    pub is_machine_code: bool,
}

impl Syntax {
    pub const PLAIN: Self = Self {
        class_of: |word| {
            if word.starts_with(|first: char| first.is_ascii_digit()) {
                Class::Literal
            } else {
                Class::Keyword
            }
        },
        respell: |_| None,
        is_machine_code: false,
    };
}

/// How a reference is shown.
pub enum Shown {
    Name(String, Class),
    /// As the entity's own text, tidied by the function.
    Constant(fn(String) -> String),
    /// The same, but as words of the line that refers to it.
    Words(fn(String) -> String),
}

/// How an artifact whose entities are lines is shown. No verdict rests on it.
pub trait Presentation: Artifact {
    const SYNTAX: Syntax;

    fn show(&self, id: Id) -> Shown;
}
