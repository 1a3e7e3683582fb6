//! Decoded instructions, in the form that both architectures share.

use crate::base::hash::mix;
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
    /// On x86, how the instruction gives the target, if that is by a distance from its end.
    pub distance: Option<Distance>,
}

impl<'a> Operand<'a> {
    pub fn new(instruction: usize, target: Target<'a>, access: Access, kind: u64) -> Self {
        Self { instruction, target, access, kind, is_immediate: false, distance: None }
    }

    /// In a linked file, the instruction that completes the address carries it.
    pub fn is_completed_later(&self) -> bool {
        self.access == Access::Partial && self.kind == 0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Distance {
    /// Where it is in the instruction, and how many bytes it has.
    pub at: u8,
    pub size: u8,
    /// What the target must be aligned to.
    pub alignment: u8,
    /// For `lea`, whether the target's first word says that it is a jump table.
    pub is_jump_table: Option<bool>,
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
    /// Addresses that it indexes, in order, each after the instruction that takes it. One may be biased, as in `table[c - 48]`, and lie before its table.
    pub indexed: Vec<(usize, Location)>,
    /// The same bytes may decode otherwise in another file, because they use thread-locals or the GOT's address.
    pub depends_on_image: bool,
}

impl Code<'_> {
    pub fn clear(&mut self) {
        self.instructions.clear();
        self.operands.clear();
        self.possible_targets.clear();
        self.anchored.clear();
        self.indexed.clear();
        (self.end, self.falls_through, self.depends_on_image) = (0, false, false);
    }

    /// A number for the instructions without their addresses, from which a nameless function gets its label.
    pub fn shape(&self) -> u64 {
        let own = self.instructions.iter().filter(|it| !it.is_padding);
        own.fold(0, |shape, it| mix(shape, u128::from_le_bytes(it.masked) as u64))
    }

    /// The offsets at which code follows the traps that linkers put between functions.
    pub fn after_traps(&self) -> impl Iterator<Item = usize> {
        let pairs = self.instructions.windows(2);
        pairs.filter(|it| it[0].is_padding && !it[0].is_nop && !it[1].is_padding).map(|it| it[1].offset)
    }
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
