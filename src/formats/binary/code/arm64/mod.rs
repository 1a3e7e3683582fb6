//! Finds what AArch64 instructions refer to.

mod encodings;
mod flow;
mod relaxation;
mod words;

use super::instruction::{Access, Code, Function, Instruction, Operand, TARGET_MARK};
use crate::base::hash::mix;
use crate::formats::binary::image::address::{Fixup, IMAGE_BASE, Target};
use crate::formats::binary::image::section::Role;
use encodings::*;
use flow::Flow;
pub use words::access_size;
use words::*;
use xxhash_rust::xxh3::xxh3_64;
use yaxpeax_arm::armv8::a64::Operand as Op;

pub fn decode<'a>(function: &Function<'_, 'a>, code: &mut Code<'a>) {
    let (image, start) = (function.image, function.start);
    let flow = Flow::follow(function);
    let completed_pages: foldhash::HashSet<u64> = flow
        .completed
        .iter()
        .flatten()
        .filter_map(|(target, _)| match target {
            Target::At(location) => Some(image.address(*location) & !0xfff),
            Target::Named(IMAGE_BASE, offset) => Some(image.base.wrapping_add_signed(*offset) & !0xfff),
            _ => None,
        })
        .collect();
    let mut fixups = function.fixups().iter().peekable();
    for (index, Effect { word, distance, .. }) in flow.effects.iter().copied().enumerate() {
        let here = start.plus(index as i64 * 4);
        let fixup = fixups.next_if(|fixup| (fixup.offset as i64) < here.offset + 4);
        let resolved = match (fixup, distance) {
            (Some(fixup), _) => {
                let is_constant = matches!(fixup.target, Target::At(at) if image.sections[at.section].role == Role::Constants);
                let access = if is_constant && OFFSET_ACCESS.has(word) {
                    memory(word, access_size(word))
                } else {
                    Access::Address
                };
                Some((fixup.target, distance.map_or(access, |(_, access)| access)))
            }
            (None, Some((pages, Access::Partial))) => {
                let page = (image.address(here) & !0xfff).wrapping_add_signed(pages);
                Some((
                    Target::Unknown(page),
                    if completed_pages.contains(&page) { Access::Partial } else { Access::Address },
                ))
            }
            (None, Some((distance, access))) => Some((image.relative(here, distance), access)),
            _ if flow.is_partial[index] => Some((Target::Unknown(0), Access::Partial)),
            _ => flow.completed[index],
        };
        let mut masked = [0; 16];
        let encoding = match resolved {
            Some((Target::Derived, _)) => 0,
            // An `adrp` whose register no instruction was seen to use keeps that register.
            Some((_, Access::Partial)) if !flow.is_partial[index] => word & !address_field(word),
            Some((_, access)) if image.is_linked => {
                relaxation::canonical(word & !address_field(word), access)
            }
            Some(_) => word & !address_field(word),
            None => word,
        };
        masked[..4].copy_from_slice(&encoding.to_le_bytes());
        let is_padding = resolved.is_none() && is_padding(word);
        code.instructions.push(Instruction {
            offset: index * 4,
            length: 4,
            is_padding,
            is_nop: is_padding && word == NOP,
            masked,
        });
        if !is_padding {
            code.falls_through =
                !flow.effects[index].ends_flow && flow.effects[index].written != CALL_CLOBBERS;
        }
        let kind = |fixup: &Fixup| fixup.kind.wrapping_add(2 * (fixup.offset as i64 - here.offset) as u64);
        let operand = |target, access, kind| Operand::new(index, target, access, kind);
        code.operands.extend(resolved.map(|(target, access)| operand(target, access, fixup.map_or(0, kind))));
        while let Some(other) = fixups.next_if(|fixup| (fixup.offset as i64) < here.offset + 4) {
            code.operands.push(operand(other.target, Access::Address, kind(other)));
        }
    }
    let taken_at = |instruction: usize| {
        let operand = code.operands.get(code.operands.partition_point(|it| it.instruction < instruction))?;
        image.resolve(operand.target)
    };
    for ((anchor, offset), effect) in
        flow.anchored.iter().zip(&flow.effects).filter_map(|(it, effect)| Some((it.as_ref()?, effect)))
    {
        code.anchored.extend(taken_at(*anchor).map(|it| (it, *offset..offset.saturating_add(effect.width))));
    }
    for &(anchor, offset) in flow.indexed.iter().flatten() {
        code.indexed.extend(taken_at(anchor).map(|it| (anchor, it.plus(offset))));
    }
    if image.fixed_extents.is_some() {
        note_wide_numbers(function, &flow.effects, code);
    }
    code.end = flow.effects.len() * 4;
    if image.is_linked {
        relaxation::fold(&flow.effects, code);
    }
}

/// At a fixed address, the large code model puts an address together from `movz` and `movk`.
fn note_wide_numbers(function: &Function, effects: &[Effect], code: &mut Code) {
    let mut numbers = [0; 32];
    for word in effects.iter().map(|it| it.word).filter(|&word| MOVE_WIDE.has(word)) {
        let (number, shift) = (&mut numbers[register(word, DESTINATION)], 16 * immediate(word, HALFWORD));
        *number =
            if MOVK.has(word) { *number & !(0xffff << shift) } else { 0 } | immediate(word, IMM16) << shift;
        // Only a linker writes a part that is zero.
        if MOVK.has(word) && immediate(word, IMM16) == 0 {
            code.possible_targets.extend(function.image.locate(*number));
        }
    }
}

fn is_padding(word: u32) -> bool {
    matches!(word, NOP | 0 | LINKER_TRAP)
}

/// 4 if `bytes` start with a word of padding, and otherwise 0.
pub fn padding_length(bytes: &[u8]) -> usize {
    4 * usize::from(bytes.first_chunk().is_some_and(|&word| is_padding(u32::from_le_bytes(word))))
}

pub fn without_registers(bytes: &[u8]) -> u64 {
    let word = u32::from_le_bytes(bytes.try_into().unwrap_or_default());
    let Some(instruction) = read(word) else { return word.into() };
    let is_slot = |base: u16| base == STACK_POINTER || base == FRAME_POINTER;
    instruction.operands.iter().fold(xxh3_64(instruction.opcode.to_string().as_bytes()), |hash, operand| {
        let operand = match *operand {
            Op::Nothing => return hash,
            // The size of the frame, or the place of a slot.
            Op::Immediate(_) | Op::ImmShift(..)
                if ADD_OR_SUB_IMMEDIATE.has(word) && is_slot(register(word, BASE) as u16) =>
            {
                15
            }
            Op::Register(size, number) if number != ZERO_REGISTER => size as u64,
            Op::RegisterOrSP(size, _) => size as u64,
            Op::SIMDRegister(size, _) => 8 + size as u64,
            Op::RegPreIndex(base, _, false) if is_slot(base) => 16,
            Op::RegPreIndex(_, offset, writes) => mix(17 + u64::from(writes), offset as u64),
            Op::RegPostIndex(_, offset) => mix(19, offset as u64),
            Op::RegShift(style, amount, size, _) => {
                mix(20 + style as u64, u64::from(amount) << 1 | size as u64)
            }
            Op::RegRegOffset(_, _, size, style, amount) => {
                mix(40 + style as u64, u64::from(amount) << 1 | size as u64)
            }
            _ => xxh3_64(operand.to_string().as_bytes()),
        };
        mix(hash, operand)
    })
}

pub fn show(bytes: &[u8], masked: &[u8], operands: &[Operand]) -> String {
    let [word, masked] =
        [bytes, &masked[..4]].map(|bytes| u32::from_le_bytes(bytes.try_into().unwrap_or_default()));
    // An address may have been folded into a later instruction.
    let word = match operands {
        [] => masked,
        _ if word == NOP => ADR.bits | masked & 31,
        _ => word & !address_field(word),
    };

    let text =
        read(word).map_or_else(|| format!(".word {word:#010x}"), |instruction| instruction.to_string());
    match text.strip_suffix("$+0x0").or(text.strip_suffix("#0x0")) {
        _ if operands.is_empty() => text,
        Some(start) => format!("{start}{TARGET_MARK}"),
        None if ADD_IMMEDIATE.has(word) => {
            format!("add x{}, x{}, {TARGET_MARK}", register(word, DESTINATION), register(word, BASE))
        }
        None => text
            .strip_suffix(']')
            .map_or_else(|| format!("{text}, {TARGET_MARK}"), |start| format!("{start}, {TARGET_MARK}]")),
    }
}
