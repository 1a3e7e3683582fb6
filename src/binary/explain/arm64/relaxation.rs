//! Gives one encoding to the ways in which a linker may spell an address.
//!
//! Where a target is near or aligned, linkers turn an `adrp` or an `add` into a `nop` and reach the
//! target directly. That depends on nothing but where things lie.

use super::words::*;
use crate::binary::explain::code::{Access, Code, Instruction};

/// `word` is a resolved instruction without its address field.
pub fn canonical(word: u32, access: Access) -> u32 {
    const LITERAL_LOADS: [u32; 8] =
        [0xb940_0000, 0xbd40_0000, 0xf940_0000, 0xfd40_0000, 0xb980_0000, 0x3dc0_0000, 0xf980_0000, 0];
    match word {
        _ if word & 0x9f00_0000 == 0x9000_0000 && access == Access::Partial => NOP,
        _ if is_adr(word) => 0x9100_0000 | word & 31,
        _ if word & 0x3b00_0000 == 0x1800_0000 => {
            LITERAL_LOADS[(word >> 30 << 1 | word >> 26 & 1) as usize] | word & 31
        }
        _ if access != Access::Partial && (is_add_immediate(word) || is_unsigned_offset_access(word)) => {
            word & !(31 << 5)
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
        if is_adr(own) && word(*index + 1) == NOP && word(index.wrapping_sub(1)) != NOP {
            move_on(index, canonical(own, Access::Address));
        }
        // A load that overwrites its base is the only use of that address.
        let next = word(*index + 1);
        let is_integer_load = is_unsigned_offset_access(next) && next & 0x04c0_0000 == 0x0040_0000;
        if (is_adr(own) || is_add_immediate(own))
            && is_integer_load
            && [0, 5].map(|shift| register(next, shift)) == [register(own, 0); 2]
        {
            let size = access_size(next);
            operand.target = operand.target.plus(i64::from(next >> 10 & 0xfff) * size as i64);
            operand.access = memory(next, size);
            move_on(index, canonical(next & !TWELVE_BITS, operand.access));
        }
    }
}
