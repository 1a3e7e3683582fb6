//! Decoded instructions, in the form that both architectures share.

use crate::formats::binary::image::Image;
use crate::formats::binary::image::address::{Location, Target};
use std::ops::Range;

/// Stands in an instruction's text where an operand's target goes.
pub const TARGET_MARK: char = '\u{1}';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Jump,
    Call,
    /// The address is taken, or indexed.
    Address,
    /// The address of a table of 32-bit offsets from its own start.
    OffsetTable,
    /// This many bytes are read or written. Floats are shown as such.
    Memory {
        size: usize,
        float_size: usize,
    },
    /// The upper part of an address, which a later instruction completes.
    Partial,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    /// An index into [`Code::instructions`].
    pub instruction: usize,
    pub target: Target<'a>,
    pub access: Access,
    /// Its relocation's kind, or 0 if it has none.
    pub kind: u64,
    /// On x86, it is the immediate and not the displacement.
    pub is_immediate: bool,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    /// From the start of the function.
    pub offset: usize,
    pub length: u8,
    /// It does nothing, or is a trap or zeros, such as fill the room between functions.
    pub is_padding: bool,
    pub is_nop: bool,
    /// The encoding, with the fields that operands resolve set to zero.
    pub masked: [u8; 16],
}

#[derive(Default)]
pub struct Code<'a> {
    pub instructions: Vec<Instruction>,
    /// In order of instruction.
    pub operands: Vec<Operand<'a>>,
    /// Where the instructions stop and data that the function carries starts.
    pub end: usize,
    /// The last instruction, padding aside, lets the processor go on to whatever follows.
    pub falls_through: bool,
    /// Where plain numbers in the code would lead if they were addresses, as they may be.
    pub possible_targets: Vec<Location>,
    /// Addresses that it takes, each with the offsets from there that it uses, which may lie in other variables.
    pub anchored: Vec<(Location, Range<i64>)>,
    /// Addresses that it indexes, each after the instruction that takes it. One may be biased, as in `table[c - 48]`, and lie before its table.
    pub indexed: Vec<(usize, Location)>,
}

/// A function to decode.
#[derive(Clone, Copy)]
pub struct Function<'i, 'a> {
    pub image: &'i Image<'a>,
    pub start: Location,
    pub bytes: &'a [u8],
}

impl<'i, 'a> Function<'i, 'a> {
    pub fn new(image: &'i Image<'a>, section: usize, range: Range<usize>) -> Self {
        Self {
            image,
            start: Location::new(section, range.start),
            bytes: image.sections[section].slice(range),
        }
    }

    /// The offset in the function, if `target` lies inside it.
    pub fn offset_of(&self, target: Target) -> Option<usize> {
        let Target::At(location) = target else { return None };
        usize::try_from(location.offset.wrapping_sub(self.start.offset))
            .ok()
            .filter(|&offset| location.section == self.start.section && offset < self.bytes.len())
    }

    pub fn fixups(&self) -> &'i [crate::formats::binary::image::address::Fixup<'a>] {
        let start = self.start.offset as usize;
        self.image.sections[self.start.section].fixups_in(start..start + self.bytes.len())
    }
}
