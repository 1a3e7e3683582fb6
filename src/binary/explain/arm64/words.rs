//! What one AArch64 instruction does, as far as addresses and control flow go.

use crate::binary::explain::code::Access;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{self, InstDecoder, Opcode};

pub const NOP: u32 = 0xd503_201f;
/// What lld fills the room between functions with.
pub const LINKER_TRAP: u32 = 0xd4d4_d4d4;
/// `x0` to `x18`, and the link register.
pub const CALL_CLOBBERS: u32 = 0x4007_ffff;
pub const TWELVE_BITS: u32 = 0xfff << 10;

pub fn read(word: u32) -> Option<a64::Instruction> {
    InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).ok()
}

pub fn register(word: u32, shift: u32) -> usize {
    (word >> shift & 31) as usize
}

/// The bytes that a load or store with an unsigned offset moves, which also scales the offset.
pub fn access_size(word: u32) -> usize {
    if word & 0x0480_0000 == 0x0480_0000 { 16 } else { 1 << (word >> 30) }
}

pub fn is_unsigned_offset_access(word: u32) -> bool {
    word & 0x3b00_0000 == 0x3900_0000
}

pub fn is_adr(word: u32) -> bool {
    word & 0x9f00_0000 == 0x1000_0000
}

pub fn is_add_immediate(word: u32) -> bool {
    word & 0xff80_0000 == 0x9100_0000
}

pub fn memory(word: u32, size: usize) -> Access {
    Access::Memory { size, float_size: if word & 1 << 26 != 0 && matches!(size, 4 | 8) { size } else { 0 } }
}

/// The bits of an instruction that hold an address or a part of one.
pub fn address_field(word: u32) -> u32 {
    match word {
        _ if word & 0x7c00_0000 == 0x1400_0000 => 0x03ff_ffff,
        _ if word & 0x1f00_0000 == 0x1000_0000 => 0x60ff_ffe0,
        _ if word & 0x7e00_0000 == 0x3600_0000 => 0x0007_ffe0,
        _ if word & 0x1f80_0000 == 0x1280_0000 => 0x001f_ffe0,
        _ if is_unsigned_offset_access(word) || word & 0x1f00_0000 == 0x1100_0000 => TWELVE_BITS,
        _ if word & 0xfe00_0000 == 0x5400_0000
            || word & 0x7e00_0000 == 0x3400_0000
            || word & 0x3b00_0000 == 0x1800_0000 =>
        {
            0x00ff_ffe0
        }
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
        ADRP => Access::Partial,
        ADR | PRFM => Access::Address,
        LDRSW => memory(word, 4),
        LDR => memory(word, 4 << (word >> 30)),
        BL => Access::Call,
        _ => Access::Jump,
    };
    effect.distance = distance.map(|distance| (distance, access));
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
