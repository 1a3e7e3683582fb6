//! What a header or a table says, in a form that does not depend on where things lie.

use super::address::Target;
use std::borrow::Cow;
use std::fmt::Debug;

#[derive(Clone)]
pub enum Piece<'a> {
    Text(Cow<'a, [u8]>),
    Number(u64),
    Bytes(&'a [u8]),
    /// Compared, but of no use to a reader.
    Hidden(u64),
    Target(Target<'a>),
    /// The section with this index.
    Section(usize),
    /// A place this many bytes into the code that the record describes.
    Position(u64),
    /// DWARF call frame instructions, and the size of a step in the code.
    Frames(&'a [u8], u64),
    /// A value that should have followed from the layout and did not, or whose meaning is not known.
    Unverified(u64),
    EndLine,
}

#[derive(Clone, Default)]
pub struct Record<'a>(pub Vec<Piece<'a>>);

impl<'a> Record<'a> {
    pub fn push(&mut self, piece: Piece<'a>) -> &mut Self {
        self.0.push(piece);
        self
    }

    pub fn word(&mut self, word: &'static str) -> &mut Self {
        self.name(word.as_bytes())
    }

    pub fn name(&mut self, name: impl Into<Cow<'a, [u8]>>) -> &mut Self {
        self.push(Piece::Text(name.into()))
    }

    /// One of the format's constants or sets of flags, which `object` prints by name and in full.
    pub fn named(&mut self, value: impl Debug) -> &mut Self {
        self.name(format!("{value:?}").into_bytes())
    }

    /// `named` for the many symbols, where formatting would take too long.
    pub fn constant(&mut self, name: Option<&'static str>, value: impl Into<u64>) -> &mut Self {
        self.push(name.map_or(Piece::Number(value.into()), |name| Piece::Text(name.as_bytes().into())))
    }

    pub fn number(&mut self, label: &'static str, value: impl Into<u64>) -> &mut Self {
        self.word(label).push(Piece::Number(value.into()))
    }

    /// A number that is usually 0.
    pub fn unusual(&mut self, label: &'static str, value: impl Into<u64>) -> &mut Self {
        let value = value.into();
        if value == 0 { self } else { self.number(label, value) }
    }

    pub fn target(&mut self, label: &'static str, target: Target<'a>) -> &mut Self {
        self.word(label).push(Piece::Target(target))
    }

    pub fn position(&mut self, label: &'static str, offset: u64) -> &mut Self {
        self.word(label).push(Piece::Position(offset))
    }

    /// A value that follows from others. It leaves no trace if it is as expected.
    pub fn derived(&mut self, value: impl Into<u64>, is_as_expected: bool) -> &mut Self {
        if is_as_expected { self } else { self.push(Piece::Unverified(value.into())) }
    }

    pub fn expect(&mut self, value: impl Into<u64>, expected: u64) -> &mut Self {
        let value = value.into();
        self.derived(value, value == expected)
    }

    pub fn end_line(&mut self) -> &mut Self {
        self.push(Piece::EndLine)
    }

    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    pub fn targets(&self) -> impl Iterator<Item = Target<'a>> {
        self.0.iter().filter_map(|piece| if let Piece::Target(target) = piece { Some(*target) } else { None })
    }
}
