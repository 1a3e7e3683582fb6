//! What is known while a function is decoded: above all, what its registers hold.

use crate::formats::binary::code::instruction::{Access, Code, Function, Operand};
use crate::formats::binary::image::Image;
use crate::formats::binary::image::address::{Location, POINTER, Target};
use iced_x86::{self as iced, Mnemonic, OpKind, Register};

/// What a register was last given, going by the order of the code.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Held {
    #[default]
    Nothing,
    /// The address of the operand at this index.
    Address(usize),
    /// An entry of the table that this operand points to.
    Entry(usize),
    ThreadPointer,
    /// The slot that asks for this module's block of thread-locals, and then that block's address.
    ModuleSlot,
    ThreadBlock,
    /// The immediate of the instruction at this index, which may be a thread-local's offset.
    Offset(usize),
}

/// The number of the 64-bit register that this is part of, or else 16.
#[inline(always)]
pub fn slot(register: Register) -> usize {
    // The 16-, 32- and 64-bit registers follow one another, sixteen of each. Before them are the bytes, with
    // `ah` to `bh` after the first four.
    const SLOTS: [u8; 256] = {
        let (mut slots, mut number) = ([16; 256], Register::AL as u8);
        while number <= Register::R15 as u8 {
            let (wide, byte) = (number.wrapping_sub(Register::AX as u8), number - Register::AL as u8);
            slots[number as usize] = if wide < 48 {
                wide % 16
            } else if byte < 4 {
                byte
            } else {
                byte - 4
            };
            number += 1;
        }
        slots
    };
    SLOTS[register as u8 as usize].into()
}

/// Whether this is the slot with which `__tls_get_addr` finds this module's whole block.
pub fn is_module_slot(image: &Image, slot: Location) -> bool {
    image.sections[slot.section].is_slots
        && image
            .fixup_at(slot)
            .is_some_and(|fixup| matches!(fixup.target, Target::Named(b"<this module>", _)))
        && image.fixup_at(slot.plus(POINTER as i64)).is_none()
}

pub struct Scan<'f, 'i, 'a> {
    pub function: &'f Function<'i, 'a>,
    pub code: &'f mut Code<'a>,
    pub held: [Held; 17],
    /// The function gets at thread-locals through a register: from the thread pointer, or from the block's start.
    pub uses_thread_pointer: bool,
    pub uses_thread_block: bool,
    /// The 32-bit numbers that nothing has explained, in a file that has thread-locals.
    pub wide_numbers: Vec<WideNumber>,
}

pub struct WideNumber {
    pub instruction: usize,
    /// Where it is in the instruction.
    pub field: usize,
    pub value: i64,
    pub is_immediate: bool,
    /// It would have been written in one byte, had the assembler known it.
    pub was_left_to_linker: bool,
}

impl Scan<'_, '_, '_> {
    #[inline(always)]
    pub fn note_indexed(&mut self, base: Held, is_indexed: bool) {
        if let (Held::Address(operand), true) = (base, is_indexed) {
            let Operand { instruction, target, .. } = self.code.operands[operand];
            self.code.indexed.extend(self.function.image.resolve(target).map(|base| (instruction, base)));
        }
    }

    /// Follows registers far enough to recognise offset tables and thread-local accesses.
    #[inline(always)]
    pub fn track(&mut self, instruction: &iced::Instruction, has_operand: bool) {
        let (base, destination) =
            (self.held[slot(instruction.memory_base())], slot(instruction.op0_register()));
        self.note_indexed(self.held[slot(instruction.memory_index())], true);
        // Most instructions only replace what their register held.
        let is_plain = base == Held::Nothing && !has_operand && !instruction.has_segment_prefix();
        if is_plain && instruction.op0_kind() != OpKind::Register && instruction.mnemonic() != Mnemonic::Call
        {
            return;
        }
        let in_thread = instruction.segment_prefix() == Register::FS;
        self.code.depends_on_image |= in_thread || instruction.segment_prefix() == Register::GS;
        let is_direct =
            instruction.memory_base() == Register::None && instruction.memory_index() == Register::None;
        self.uses_thread_pointer |= in_thread && (!is_direct || instruction.memory_displacement64() == 0);
        // Windows keeps the blocks of thread-locals in a list at `gs:0x58`.
        self.uses_thread_block |=
            instruction.segment_prefix() == Register::GS && instruction.memory_displacement64() == 0x58;
        self.note_indexed(base, instruction.memory_index() != Register::None);
        if let (true, Held::Offset(index)) = (in_thread, base)
            && let Some(number) = self.wide_numbers.iter_mut().rfind(|number| number.instruction == index)
        {
            number.was_left_to_linker = true;
        }
        if instruction.mnemonic() == Mnemonic::Call {
            let is_block = std::mem::take(&mut self.held[slot(Register::RDI)]) == Held::ModuleSlot;
            self.held[slot(Register::RAX)] = if is_block { Held::ThreadBlock } else { Held::Nothing };
            self.uses_thread_block |= is_block;
        }
        if instruction.op0_kind() != OpKind::Register || destination == 16 {
            return;
        }
        let takes_module_slot = || {
            let slot = self.code.operands.last().and_then(|operand| operand.target.location());
            slot.is_some_and(|slot| is_module_slot(self.function.image, slot))
        };
        self.held[destination] = match (instruction.mnemonic(), base) {
            (Mnemonic::Lea, _) if has_operand && takes_module_slot() => {
                self.code.depends_on_image = true;
                Held::ModuleSlot
            }
            (Mnemonic::Lea, _) if has_operand => Held::Address(self.code.operands.len() - 1),
            (Mnemonic::Movsxd, Held::Address(table)) if instruction.memory_index_scale() == 4 => {
                Held::Entry(table)
            }
            (Mnemonic::Mov, _)
                if in_thread
                    && instruction.memory_displacement64() == 0
                    && instruction.memory_base() == Register::None =>
            {
                Held::ThreadPointer
            }
            (Mnemonic::Mov, _) if instruction.op1_kind() == OpKind::Immediate32to64 && !has_operand => {
                Held::Offset(self.code.instructions.len() - 1)
            }
            (Mnemonic::Mov, _) if instruction.op1_register().is_gpr64() => {
                Some(self.held[slot(instruction.op1_register())])
                    .filter(|held| matches!(held, Held::ThreadPointer | Held::ThreadBlock | Held::ModuleSlot))
                    .unwrap_or_default()
            }
            (Mnemonic::Add, _) => {
                for summand in [destination, slot(instruction.op1_register())] {
                    self.note_indexed(self.held[summand], instruction.op1_kind() != OpKind::Immediate8to64);
                }
                if let [Held::Entry(a), Held::Address(b)] | [Held::Address(a), Held::Entry(b)] =
                    [self.held[destination], self.held[slot(instruction.op1_register())]]
                    && a == b
                {
                    self.code.operands[a].access = Access::OffsetTable;
                }
                Held::Nothing
            }
            (Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push | Mnemonic::Jmp | Mnemonic::Call, _) => return,
            _ => Held::Nothing,
        };
    }
}
