//! Gives one encoding to the ways in which a linker may spell an address.
//!
//! Where a target is near or aligned, linkers turn an `adrp` or an `add` into a `nop` and reach the
//! target directly. That depends on nothing but where things lie.

use super::encodings::*;
use super::words::*;
use crate::formats::binary::code::instruction::{Access, Code, Instruction};

/// `word` is a resolved instruction without its address field.
pub fn canonical(word: u32, access: Access) -> u32 {
    // The load with an offset that does what each literal load does.
    const LITERAL_LOADS: [u32; 8] =
        [0xb940_0000, 0xbd40_0000, 0xf940_0000, 0xfd40_0000, 0xb980_0000, 0x3dc0_0000, 0xf980_0000, 0];
    match word {
        _ if ADRP.has(word) && access == Access::Partial => NOP,
        _ if ADR.has(word) => ADD_IMMEDIATE.bits | word & 31,
        _ if LOAD_LITERAL.has(word) => LITERAL_LOADS[(word >> 30 << 1 | word >> 26 & 1) as usize] | word & 31,
        _ if access != Access::Partial && (ADD_IMMEDIATE.has(word) || OFFSET_ACCESS.has(word)) => {
            word & !(31 << BASE)
        }
        _ => word,
    }
}

/// Moves each address to the last instruction that a linker could have folded it into.
pub fn fold(effects: &[Effect], code: &mut Code) {
    let word = |index: usize| effects.get(index).map_or(0, |effect| effect.word);
    for operand in code.operands.iter_mut().filter(|operand| operand.access == Access::Address) {
        let own = word(operand.instruction);
        let mut move_on = |index: &mut usize, encoding: u32| {
            for (at, encoding) in [(*index, NOP), (*index + 1, encoding)] {
                let Instruction { masked, is_padding, is_nop, .. } = &mut code.instructions[at];
                masked[..4].copy_from_slice(&encoding.to_le_bytes());
                (*is_padding, *is_nop) = (false, false);
            }
            *index += 1;
        };
        let index = &mut operand.instruction;
        if ADR.has(own) && word(*index + 1) == NOP && word(index.wrapping_sub(1)) != NOP {
            move_on(index, canonical(own, Access::Address));
        }
        // A load that overwrites its base is the only use of that address.
        let next = word(*index + 1);
        let is_integer_load = OFFSET_INTEGER_LOAD.has(next);
        if (ADR.has(own) || ADD_IMMEDIATE.has(own))
            && is_integer_load
            && [DESTINATION, BASE].map(|shift| register(next, shift)) == [register(own, DESTINATION); 2]
        {
            let size = access_size(next);
            operand.target = operand.target.plus(immediate(next, IMM12) as i64 * size as i64);
            operand.access = memory(next, size);
            move_on(index, canonical(next & !IMM12, operand.access));
        }
    }
}
