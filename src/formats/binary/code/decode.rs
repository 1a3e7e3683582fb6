//! Hands a function to the decoder of its architecture.

use super::instruction::{Access, Code, Function, Instruction, Operand};
use super::{arm64, x86};
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::{Image, Machine};
use xxhash_rust::xxh3::xxh3_64;

impl<'a> Function<'_, 'a> {
    pub fn decode(&self, code: &mut Code<'a>) {
        code.instructions.clear();
        code.operands.clear();
        code.possible_targets.clear();
        (code.end, code.falls_through) = (self.bytes.len(), false);
        match self.image.machine {
            Some(Machine::X86) => x86::decode(self, code),
            Some(Machine::Arm64) => arm64::decode(self, code),
            None => code.end = 0,
        }
    }

    /// How many of the first bytes are nothing but fill and instructions that do nothing.
    pub fn padding_length(&self) -> usize {
        let mut rest = self.bytes;
        loop {
            let length = match (self.image.machine, rest) {
                (Some(Machine::Arm64), _) => arm64::padding_length(rest),
                (Some(Machine::X86), [0 | 0xcc, ..]) | (None, [0 | 0xcc | 0xd4 | 0x90, ..]) => 1,
                (Some(Machine::X86), _) => x86::nop_length(rest),
                (None, _) => 0,
            };
            if length == 0 {
                return self.bytes.len() - rest.len();
            }
            rest = &rest[length..];
        }
    }

    /// A number for what an instruction does, whichever registers and stack slots it uses.
    pub fn without_registers(&self, instruction: &Instruction, operands: &[Operand]) -> u64 {
        let bytes = &instruction.masked[..usize::from(instruction.length)];
        match operands.first().map(|operand| operand.access) {
            Some(Access::Jump | Access::Call) if self.image.machine == Some(Machine::X86) => {
                xxh3_64(&instruction.masked)
            }
            _ if self.image.machine == Some(Machine::X86) => x86::without_registers(bytes),
            _ => arm64::without_registers(bytes),
        }
    }

    /// The instruction as assembly, with a mark for each operand.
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
        (Access::Memory { size: 8, .. }, Target::At(slot)) => Some(image.fixup_at(slot)?.target),
        _ => None,
    }
}
