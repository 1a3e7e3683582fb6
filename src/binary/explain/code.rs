//! Decoded instructions, in the form that both architectures share.

use super::image::{Image, Location, Machine, Target};
use super::{arm64, x86};
use std::ops::Range;

/// Stands in an instruction's text where an operand's target goes.
pub const TARGET_MARK: char = '\u{1}';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Branch,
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
    /// The relocation type in an object file, and otherwise 0.
    pub kind: u32,
    /// On x86, it is the immediate and not the displacement.
    pub is_immediate: bool,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    /// From the start of the function.
    pub offset: usize,
    pub length: u8,
    pub is_padding: bool,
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
            start: Location { section, offset: range.start as i64 },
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

    pub fn fixups(&self) -> &'i [super::image::Fixup<'a>] {
        let start = self.start.offset as usize;
        self.image.sections[self.start.section].fixups_in(start..start + self.bytes.len())
    }

    pub fn decode(&self, code: &mut Code<'a>) {
        code.instructions.clear();
        code.operands.clear();
        code.end = self.bytes.len();
        match self.image.machine {
            Some(Machine::X86) => x86::decode(self, code),
            Some(Machine::Arm64) => arm64::decode(self, code),
            None => code.end = 0,
        }
        while self.image.has_inferred_sizes && code.instructions.pop_if(|last| last.is_padding).is_some() {}
    }

    /// The instruction as assembly, with a [`TARGET_MARK`] for each operand.
    pub fn show(&self, instruction: &Instruction, operands: &[Operand]) -> String {
        let bytes = &self.bytes[instruction.offset..instruction.offset + usize::from(instruction.length)];
        if self.image.machine == Some(Machine::X86) {
            x86::show(bytes, operands)
        } else {
            arm64::show(bytes, &instruction.masked, operands)
        }
    }
}

/// Where a call to a nameless linker stub ends up: a PLT entry jumps through one pointer.
pub fn stub_target<'a>(image: &Image<'a>, stub: Location) -> Option<Target<'a>> {
    let start = usize::try_from(stub.offset).ok()?;
    let mut code = Code::default();
    Function::new(image, stub.section, start..start + 16).decode(&mut code);
    let slot =
        code.operands.iter().find(|operand| operand.access != Access::Partial && operand.instruction < 3)?;
    match (slot.access, slot.target) {
        (Access::Memory { size: 8, .. }, Target::At(slot)) => image.pointer_at(slot),
        _ => None,
    }
}
