//! How an x86-64 instruction reads, and what it is without its registers. No verdict rests on this.

use crate::base::hash::mix;
use crate::formats::binary::code::instruction::{Access, Operand, TARGET_MARK};
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, MemorySizeOptions, OpKind, Register};
use std::cell::RefCell;

/// `function` is all the code that `bytes` are in.
pub fn without_registers(bytes: &[u8], function: &[u8]) -> u64 {
    const SET_FRAME_POINTER: &[u8] = b"\x55\x48\x89\xe5";
    let has_frame_pointer = || function.windows(4).take(8).any(|it| it == SET_FRAME_POINTER);
    let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    let prefixes =
        [instruction.has_lock_prefix(), instruction.has_rep_prefix(), instruction.has_repne_prefix()];
    let start =
        prefixes.into_iter().fold(instruction.mnemonic() as u64, |number, has| number << 1 | u64::from(has));
    (0..instruction.op_count()).fold(start, |hash, index| {
        let operand = match instruction.op_kind(index) {
            OpKind::Register => instruction.op_register(index).size() as u64,
            OpKind::Memory => {
                let (base, offset) = (instruction.memory_base(), instruction.memory_displacement64());
                let is_slot = base == Register::RSP || base == Register::RBP && has_frame_pointer();
                let scale = if instruction.memory_index() == Register::None {
                    0
                } else {
                    instruction.memory_index_scale()
                };
                let shape = (instruction.memory_size() as u64) << 16
                    | (instruction.segment_prefix() as u64) << 8
                    | u64::from(scale);
                mix(shape, if is_slot { u64::MAX } else { offset })
            }
            // The size of the frame.
            _ if instruction.op0_register() == Register::RSP => 0,
            _ => mix(1, instruction.try_immediate(index).unwrap_or(0)),
        };
        mix(hash, operand)
    })
}

pub fn show(bytes: &[u8], operands: &[Operand]) -> String {
    thread_local! {
        static FORMATTER: RefCell<IntelFormatter> = RefCell::new({
            let mut formatter = IntelFormatter::new();
            let options = formatter.options_mut();
            options.set_space_after_operand_separator(true);
            options.set_hex_prefix("0x");
            options.set_hex_suffix("");
            options.set_uppercase_hex(false);
            options.set_show_branch_size(false);
            options.set_branch_leading_zeros(false);
            options.set_memory_size_options(MemorySizeOptions::Minimal);
            formatter
        });
    }
    // Each target is formatted as this number, which is then replaced.
    const STAND_IN: u32 = 0x7e57_c0de;
    let mut instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    for operand in operands {
        match operand.access {
            Access::Jump | Access::Call => instruction.set_near_branch64(STAND_IN.into()),
            _ if operand.is_immediate => drop(
                instruction.try_set_immediate_u64(instruction.op_count().saturating_sub(1), STAND_IN.into()),
            ),
            _ => instruction.set_memory_displacement64(STAND_IN.into()),
        }
    }
    let mut text = String::new();
    FORMATTER.with_borrow_mut(|formatter| formatter.format(&instruction, &mut text));
    text.replace("0x7e57c0de", TARGET_MARK.encode_utf8(&mut [0; 4]))
}
