//! Finds what x86-64 instructions refer to.

use super::instruction::{Access, Code, Function, Instruction, Operand};
use crate::formats::binary::image::address::{Fixup, Location, POINTER, Target};
use crate::formats::binary::image::section::Role;
use iced_x86::{self as iced, Decoder, DecoderOptions, FlowControl, MemorySize, Mnemonic, OpKind, Register};

/// What a register was last given, going by the order of the code.
#[derive(Clone, Copy, Default, PartialEq)]
enum Held {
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
fn slot(register: Register) -> usize {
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

fn has_memory_operand(instruction: &iced::Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

fn is_indexed(instruction: &iced::Instruction) -> bool {
    instruction.memory_index() != Register::None
        || !matches!(instruction.memory_base(), Register::RIP | Register::None)
}

fn memory_access(instruction: &iced::Instruction) -> Access {
    let float_size = match instruction.memory_size().element_type() {
        MemorySize::Float32 => 4,
        MemorySize::Float64 => 8,
        _ => 0,
    };
    match instruction.memory_size().size() {
        size if size > 0 && !is_indexed(instruction) => Access::Memory { size, float_size },
        _ => Access::Address,
    }
}

/// What its memory operand must be aligned to.
fn required_alignment(instruction: &iced::Instruction) -> u64 {
    use Mnemonic::*;
    match (instruction.mnemonic(), instruction.memory_size().size()) {
        (Movups | Movupd | Movdqu | Lddqu | Pcmpestri | Pcmpestrm | Pcmpistri | Pcmpistrm, _) => 1,
        (Vmovaps | Vmovapd | Vmovdqa | Vmovdqa32 | Vmovdqa64, size) => size as u64,
        (_, 16) if instruction.encoding() == iced::EncodingKind::Legacy => 16,
        _ => 1,
    }
}

struct Scan<'f, 'i, 'a> {
    function: &'f Function<'i, 'a>,
    code: &'f mut Code<'a>,
    held: [Held; 17],
    /// The function gets at thread-locals through a register: from the thread pointer, or from the block's start.
    uses_thread_pointer: bool,
    uses_thread_block: bool,
    /// The 32-bit numbers that nothing has explained, in a file that has thread-locals.
    wide_numbers: Vec<WideNumber>,
}

struct WideNumber {
    instruction: usize,
    /// Where it is in the instruction.
    field: usize,
    value: i64,
    is_immediate: bool,
    /// It would have been written in one byte, had the assembler known it.
    was_left_to_linker: bool,
}

impl<'a> Scan<'_, '_, 'a> {
    /// In position-independent code, most displacements and immediates are plain numbers.
    fn may_hold_address(&self, instruction: &iced::Instruction) -> bool {
        self.function.image.fixed_extents.is_some()
            || instruction.memory_base() == Register::RIP
            || instruction.op1_kind() == OpKind::Immediate64
            || self.function.image.thread_local_base().is_some()
    }

    /// Records an operand of the last instruction, and masks its field.
    #[inline(always)]
    fn add(
        &mut self,
        field: (usize, usize),
        target: Target<'a>,
        access: Access,
        kind: u64,
        is_immediate: bool,
    ) {
        let instruction = self.code.instructions.len() - 1;
        self.code.instructions[instruction].masked[field.0.min(16)..(field.0 + field.1).min(16)].fill(0);
        self.code.operands.push(Operand { instruction, target, access, kind, is_immediate });
    }

    #[inline(always)]
    fn note_indexed(&mut self, base: Held, is_indexed: bool) {
        if let (Held::Address(operand), true) = (base, is_indexed) {
            let Operand { instruction, target, .. } = self.code.operands[operand];
            self.code.indexed.extend(self.function.image.resolve(target).map(|base| (instruction, base)));
        }
    }

    fn branch(&mut self, instruction: &iced::Instruction, fixup: Option<&Fixup<'a>>) {
        let Function { image, start, .. } = *self.function;
        let target = fixup.map_or_else(
            || image.relative(start, instruction.near_branch_target() as i64),
            |fixup| fixup.target.plus(4),
        );
        // Short and near jumps differ only by how far things have moved. Their prefixes count.
        let own_length = if instruction.is_jcc_near() {
            6
        } else if instruction.len() < 5 {
            2
        } else {
            5
        };
        let last = self.code.instructions.last_mut().expect("it was just added");
        let prefixes = u128::from_le_bytes(last.masked)
            & !(u128::MAX << (8 * instruction.len().saturating_sub(own_length)));
        last.masked = (0xd6 | (instruction.mnemonic() as u128) << 8 | prefixes << 24).to_le_bytes();
        let access = if instruction.is_call_near() { Access::Call } else { Access::Jump };
        self.add((0, 0), target, access, fixup.map_or(0, |fixup| fixup.kind), false);
    }

    fn relocated(
        &mut self,
        instruction: &iced::Instruction,
        fields: iced::ConstantOffsets,
        fixup: &Fixup<'a>,
    ) {
        let at = fixup.offset.saturating_sub(self.function.start.offset as usize + instruction.ip() as usize);
        let is_displacement = fields.has_displacement() && fields.displacement_offset() == at;
        let to_end = if is_displacement && instruction.is_ip_rel_memory_operand() {
            (instruction.len() - at) as i64
        } else {
            0
        };
        // Only a plain relocation leads to the bytes that the instruction reads.
        let is_plain = matches!(fixup.target, Target::At(at) if self.function.image.sections[at.section].role == Role::Constants);
        let access = if is_displacement && is_plain { memory_access(instruction) } else { Access::Address };
        self.add(
            (at, fixup.size),
            fixup.target.plus(to_end),
            access,
            fixup.kind.wrapping_add(2 * at as u64),
            !is_displacement,
        );
        self.note_indexed(
            Held::Address(self.code.operands.len() - 1),
            is_displacement && is_indexed(instruction),
        );
    }

    fn displacement(&mut self, instruction: &iced::Instruction, fields: iced::ConstantOffsets) {
        let Function { image, start, .. } = *self.function;
        let (value, base) = (instruction.memory_displacement64(), instruction.memory_base());
        let (held, field) =
            (self.held[slot(base)], (fields.displacement_offset(), fields.displacement_size()));
        let target = match base {
            Register::RIP => Some(image.relative(start, value as i64)),
            _ if field.1 < 4 => return,
            _ if instruction.segment_prefix() == Register::FS || held == Held::ThreadPointer => {
                image.thread_local(value as i64).map(Target::At)
            }
            _ if held == Held::ThreadBlock => image.in_thread_block(value as i64).map(Target::At),
            _ => image.guess_pointer(value, base == Register::None).map(Target::At),
        };
        match target {
            Some(target) => {
                let faults = target
                    .location()
                    .is_some_and(|it| !image.address(it).is_multiple_of(required_alignment(instruction)));
                self.add(field, target, memory_access(instruction), 2 * u64::from(faults), false);
                self.note_indexed(Held::Address(self.code.operands.len() - 1), is_indexed(instruction));
            }
            None if matches!(base, Register::RSP | Register::None) => {}
            None => self.note_number(field.0, value as i64, false, i8::try_from(value as i64).is_ok()),
        }
    }

    fn immediate(&mut self, instruction: &iced::Instruction, fields: iced::ConstantOffsets) {
        let image = self.function.image;
        let Ok(value) = instruction.try_immediate(instruction.op_count().saturating_sub(1)) else { return };
        // Only a linker writes a small number in eight bytes. In the larger code models it counts from the GOT.
        if instruction.op1_kind() == OpKind::Immediate64
            && i32::try_from(value as i64).is_ok()
            && let Some(table) = image.global_offset_table().filter(|_| image.fixed_extents.is_none())
        {
            let here =
                self.code.operands.last().and_then(|it| it.target.location()).map(|it| image.address(it));
            let address = if here.map(|it| it.wrapping_add(value)) == Some(table) {
                table
            } else {
                table.wrapping_add(value)
            };
            return self.add((fields.immediate_offset(), 8), image.target(address), Access::Address, 0, true);
        }
        let target = match (instruction.mnemonic(), self.held[slot(instruction.op0_register())]) {
            (Mnemonic::Add, Held::ThreadPointer) => image.thread_local(value as i64),
            (Mnemonic::Add, Held::ThreadBlock) => image.in_thread_block(value as i64),
            (Mnemonic::Mov | Mnemonic::Push | Mnemonic::Cmp | Mnemonic::Add | Mnemonic::Sub, _) => {
                let is_own = |place: &Location| self.function.offset_of(Target::At(*place)).is_some();
                image.guess_pointer(value, false).or_else(|| image.guess_pointer(value, true).filter(is_own))
            }
            _ => return,
        };
        let field = (fields.immediate_offset(), fields.immediate_size());
        let is_small_addend = instruction.mnemonic() == Mnemonic::Add && i8::try_from(value as i64).is_ok();
        match target {
            Some(target) => self.add(field, Target::At(target), Access::Address, 0, true),
            None if instruction.op0_register().is_gpr64()
                && matches!(instruction.mnemonic(), Mnemonic::Add | Mnemonic::Mov) =>
            {
                self.note_number(field.0, value as i64, true, is_small_addend)
            }
            None => self.code.possible_targets.extend(image.possible_pointer(value)),
        }
    }

    fn note_number(&mut self, field: usize, value: i64, is_immediate: bool, was_left_to_linker: bool) {
        let instruction = self.code.instructions.len() - 1;
        self.code.possible_targets.extend(self.function.image.possible_pointer(value as u64));
        self.wide_numbers.push(WideNumber { instruction, field, value, is_immediate, was_left_to_linker });
    }

    /// Following registers in the order of the code misses some thread-locals. Any wide number may be one.
    fn resolve_wide_numbers(&mut self) {
        let image = self.function.image;
        for WideNumber { instruction, field, value, is_immediate, was_left_to_linker } in
            self.wide_numbers.drain(..)
        {
            let in_block = || image.in_thread_block(value).filter(|_| self.uses_thread_block);
            let Some(variable) =
                image.thread_local(value).filter(|_| self.uses_thread_pointer).or_else(in_block)
            else {
                continue;
            };
            if was_left_to_linker {
                self.code.instructions[instruction].masked[field..field + 4].fill(0);
                let operand = Operand {
                    instruction,
                    target: Target::At(variable),
                    access: Access::Address,
                    kind: 0,
                    is_immediate,
                };
                self.code.operands.push(operand);
            } else {
                self.code.possible_targets.push(variable);
            }
        }
        self.code.operands.sort_by_key(|operand| operand.instruction);
    }

    /// Whether the last operand is the slot with which `__tls_get_addr` finds this module's whole block.
    fn takes_module_slot(&self) -> bool {
        let image = self.function.image;
        let Some(slot) = self.code.operands.last().and_then(|operand| operand.target.location()) else {
            return false;
        };
        image.thread_local_base().is_some()
            && image
                .fixup_at(slot)
                .is_some_and(|fixup| matches!(fixup.target, Target::Named(b"<this module>", _)))
            && image.fixup_at(slot.plus(POINTER as i64)).is_none()
    }

    /// Follows registers far enough to recognise offset tables and thread-local accesses.
    fn track(&mut self, instruction: &iced::Instruction, has_operand: bool) {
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
        self.held[destination] = match (instruction.mnemonic(), base) {
            (Mnemonic::Lea, _) if has_operand && self.takes_module_slot() => Held::ModuleSlot,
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

    /// An address whose first word leads back into the function is that of a jump table. Mach-O
    /// keeps it right after the code.
    fn notice_jump_table(&mut self) {
        let Some(operand @ &mut Operand { target: Target::At(table), .. }) = self.code.operands.last_mut()
        else {
            return;
        };
        let (function, image) = (self.function, self.function.image);
        let section = &image.sections[table.section];
        let entry = section
            .number(table.offset as usize, 4)
            .filter(|&entry| entry != 0 && section.role != Role::Variables);
        if entry.is_some_and(|entry| function.offset_of(image.relative(table, entry)).is_some()) {
            match function.offset_of(operand.target) {
                Some(offset) if entry < Some(0) => self.code.end = self.code.end.min(offset),
                None if image.is_linked && section.role == Role::Constants => {
                    operand.access = Access::OffsetTable
                }
                _ => {}
            }
        }
    }
}

pub fn decode<'a>(function: &Function<'_, 'a>, code: &mut Code<'a>) {
    let mut decoder = Decoder::new(64, function.bytes, DecoderOptions::NONE);
    let mut scan = Scan {
        function,
        code,
        held: Default::default(),
        uses_thread_pointer: false,
        uses_thread_block: false,
        wide_numbers: Vec::new(),
    };
    let (mut fixups, mut instruction) = (function.fixups(), iced::Instruction::default());
    while decoder.position() < scan.code.end {
        let offset = decoder.position();
        decoder.decode_out(&mut instruction);
        let bytes = &function.bytes[offset..decoder.position()];
        let encoding = match function.bytes[offset..].first_chunk() {
            Some(&ahead) => u128::from_le_bytes(ahead) & !(u128::MAX << (8 * bytes.len())),
            None => bytes.iter().rev().fold(0, |encoding, &byte| encoding << 8 | u128::from(byte)),
        };
        let masked = encoding.to_le_bytes();
        let end = function.start.offset as usize + decoder.position();
        let own;
        (own, fixups) = fixups.split_at(fixups.iter().take_while(|fixup| fixup.offset < end).count());
        let is_nop = instruction.mnemonic() == Mnemonic::Nop && own.is_empty();
        let is_padding =
            is_nop || (instruction.mnemonic() == Mnemonic::Int3 || encoding == 0) && own.is_empty();
        scan.code.instructions.push(Instruction {
            offset,
            length: bytes.len() as u8,
            is_padding,
            is_nop,
            masked,
        });
        if !is_padding {
            let goes_on =
                matches!(instruction.flow_control(), FlowControl::Next | FlowControl::ConditionalBranch);
            scan.code.falls_through = goes_on && instruction.mnemonic() != Mnemonic::Hlt;
        } else if instruction.mnemonic() == Mnemonic::Int3 {
            scan.code.falls_through = false;
        }

        let before = scan.code.operands.len();
        if instruction.op0_kind() == OpKind::NearBranch64
            && own.iter().all(|it| it.offset + 4 == end)
            && own.len() < 2
        {
            scan.branch(&instruction, own.first());
        } else if !own.is_empty() {
            own.iter().for_each(|fixup| {
                scan.relocated(&instruction, decoder.get_constant_offsets(&instruction), fixup)
            });
        } else if bytes.len() >= 5 && !is_padding && scan.may_hold_address(&instruction) {
            let fields = decoder.get_constant_offsets(&instruction);
            if fields.has_displacement() && has_memory_operand(&instruction) {
                scan.displacement(&instruction, fields);
            }
            if fields.immediate_size() >= 4 {
                scan.immediate(&instruction, fields);
            }
        }
        let has_operand = scan.code.operands.len() > before;
        if has_operand && instruction.mnemonic() == Mnemonic::Lea {
            scan.notice_jump_table();
        }
        if !is_nop {
            scan.track(&instruction, has_operand);
        }
    }
    scan.resolve_wide_numbers();
    code.end = decoder.position();
}

/// The length of the instruction that `bytes` start with if it does nothing, and otherwise 0.
pub fn nop_length(bytes: &[u8]) -> usize {
    Some(Decoder::new(64, bytes, DecoderOptions::NONE).decode())
        .filter(|it| it.mnemonic() == Mnemonic::Nop)
        .map_or(0, |it| it.len())
}
