//! What one AArch64 instruction does, as far as addresses and control flow go.

use super::encodings::*;
use crate::formats::binary::code::instruction::Access;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64;
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode};

pub fn read(word: u32) -> Option<a64::Instruction> {
    InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).ok()
}

pub fn register(word: u32, shift: u32) -> usize {
    (word >> shift & 31) as usize
}

pub fn immediate(word: u32, field: u32) -> u64 {
    ((word & field) >> field.trailing_zeros()).into()
}

/// The bytes that a load or store with an unsigned offset moves, which also scales the offset.
pub fn access_size(word: u32) -> usize {
    if OFFSET_QUAD_ACCESS.has(word) { 16 } else { 1 << (word >> 30) }
}

pub fn memory(word: u32, size: usize) -> Access {
    Access::Memory { size, float_size: if word & VECTOR != 0 && matches!(size, 4 | 8) { size } else { 0 } }
}

/// The bits of an instruction that hold an address or a part of one.
pub fn address_field(word: u32) -> u32 {
    match word {
        _ if BRANCH_OR_CALL.has(word) => IMM26,
        _ if ADR.has(word) || ADRP.has(word) => IMM21,
        _ if BRANCH_ON_BIT.has(word) => IMM14,
        _ if MOVE_WIDE.has(word) => IMM16,
        _ if OFFSET_ACCESS.has(word) || ADD_OR_SUB_IMMEDIATE.has(word) => IMM12,
        _ if BRANCH_ON_CONDITION.has(word) || BRANCH_ON_ZERO.has(word) || LOAD_LITERAL.has(word) => IMM19,
        _ => 0,
    }
}

#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub word: u32,
    /// A distance from the instruction, or for `adrp` from its page.
    pub distance: Option<(i64, Access)>,
    /// A bit for each register that is overwritten.
    pub written: u32,
    /// The constant that it adds to its base register, to access memory or to make an address.
    pub offset: Option<i64>,
    /// How many bytes it reads or writes there, at most.
    pub width: i64,
    pub jumps: bool,
    pub ends_flow: bool,
}

pub fn effect(word: u32) -> Effect {
    use Opcode::*;
    use a64::Operand as Op;
    let mut effect = Effect { word, ..Effect::default() };
    let Some(instruction) = read(word) else { return effect };
    let opcode = instruction.opcode;
    let distance = instruction
        .operands
        .iter()
        .find_map(|operand| if let Op::PCOffset(distance) = operand { Some(*distance) } else { None });
    let access = match opcode {
        Opcode::ADRP => Access::Partial,
        Opcode::ADR | PRFM => Access::Address,
        LDRSW => memory(word, 4),
        LDR => memory(word, 4 << (word >> 30)),
        BL => Access::Call,
        _ => Access::Jump,
    };
    effect.distance = distance.map(|distance| (distance, access));
    effect.offset = instruction.operands.iter().find_map(|operand| match *operand {
        Op::RegPreIndex(_, offset, _) => Some(offset.into()),
        Op::Immediate(number) if matches!(opcode, ADD | SUB) => {
            Some(i64::from(number) * if opcode == SUB { -1 } else { 1 })
        }
        Op::ImmShift(number, shift) if matches!(opcode, ADD | SUB) => {
            Some((i64::from(number) << shift) * if opcode == SUB { -1 } else { 1 })
        }
        _ => None,
    });
    let width = |operand: &Op| match *operand {
        Op::Register(size, _) => 4 << u32::from(size == a64::SizeCode::X),
        Op::SIMDRegister(size, _) => 1 << size as u32,
        _ => 0,
    };
    effect.width = match opcode {
        ADD | SUB => 1,
        _ if OFFSET_ACCESS.has(word) => access_size(word) as i64,
        _ => instruction.operands.iter().map(width).sum(),
    };
    effect.jumps = distance.is_some() && access == Access::Jump;
    effect.ends_flow = matches!(opcode, B | BR | RET | RETAA | RETAB | BRK | UDF);
    let written = match opcode {
        BL | BLR => return Effect { written: CALL_CLOBBERS, ..effect },
        STR | STRB | STRH | STRW | STUR | STURB | STURH | STP | STNP | STLR | STLRB | STLRH | CBZ | CBNZ
        | TBZ | TBNZ | BR | RET | CCMP | CCMN => 0,
        LDP | LDPSW | LDNP | LDXP | LDAXP => 2,
        _ => 1,
    };
    for (index, operand) in instruction.operands.iter().enumerate() {
        match *operand {
            Op::Register(_, number) | Op::RegisterOrSP(_, number) if index < written => {
                effect.written |= 1 << (number & 31)
            }
            Op::RegPreIndex(number, _, true)
            | Op::RegPostIndex(number, _)
            | Op::RegPostIndexReg(number, _) => effect.written |= 1 << (number & 31),
            _ => {}
        }
    }
    effect
}
