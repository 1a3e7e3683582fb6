//! Finds what x86-64 instructions refer to.

mod scan;
pub mod text;

use super::instruction::{Access, Code, Distance, Function, Instruction, Operand};
use crate::formats::binary::image::address::{Fixup, Location, Target};
use crate::formats::binary::image::section::Role;
use iced_x86::{self as iced, Decoder, DecoderOptions, FlowControl, MemorySize, Mnemonic, OpKind, Register};
use scan::{Held, Scan, WideNumber, slot};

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
fn required_alignment(instruction: &iced::Instruction) -> u8 {
    use Mnemonic::*;
    match (instruction.mnemonic(), instruction.memory_size().size()) {
        (Movups | Movupd | Movdqu | Lddqu | Pcmpestri | Pcmpestrm | Pcmpistri | Pcmpistrm, _) => 1,
        (Vmovaps | Vmovapd | Vmovdqa | Vmovdqa32 | Vmovdqa64, size) => size as u8,
        (_, 16) if instruction.encoding() == iced::EncodingKind::Legacy => 16,
        _ => 1,
    }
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
    ) -> &mut Operand<'a> {
        let instruction = self.code.instructions.len() - 1;
        let masked = &mut self.code.instructions[instruction].masked;
        let bits = !u128::MAX.unbounded_shl(8 * field.1 as u32);
        *masked =
            (u128::from_le_bytes(*masked) & !bits.unbounded_shl(8 * field.0.min(16) as u32)).to_le_bytes();
        self.code.operands.push_mut(Operand::new(instruction, target, access, kind))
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
        let size = if own_length == 2 { 1 } else { 4 };
        self.add((0, 0), target, access, fixup.map_or(0, |fixup| fixup.kind)).distance =
            Some(Distance { at: instruction.len() as u8 - size, size, alignment: 1, is_jump_table: None });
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
        )
        .is_immediate = !is_displacement;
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
                let alignment = required_alignment(instruction);
                let kind = 2 * u64::from(is_misaligned(self.function, target, alignment));
                self.add(field, target, memory_access(instruction), kind).distance = (base == Register::RIP)
                    .then_some(Distance { at: field.0 as u8, size: 4, alignment, is_jump_table: None });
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
        let is_from_linker =
            instruction.op1_kind() == OpKind::Immediate64 && i32::try_from(value as i64).is_ok();
        self.code.depends_on_image |= is_from_linker;
        if is_from_linker
            && let Some(table) = image.global_offset_table().filter(|_| image.fixed_extents.is_none())
        {
            let here =
                self.code.operands.last().and_then(|it| it.target.location()).map(|it| image.address(it));
            let address = if here.map(|it| it.wrapping_add(value)) == Some(table) {
                table
            } else {
                table.wrapping_add(value)
            };
            self.add((fields.immediate_offset(), 8), image.target(address), Access::Address, 0)
                .is_immediate = true;
            return;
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
            Some(target) => self.add(field, Target::At(target), Access::Address, 0).is_immediate = true,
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
        if !self.uses_thread_pointer && !self.uses_thread_block {
            return;
        }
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
                let operand = Operand::new(instruction, Target::At(variable), Access::Address, 0);
                self.code.operands.push(Operand { is_immediate, ..operand });
            } else {
                self.code.possible_targets.push(variable);
            }
        }
        self.code.operands.sort_by_key(|operand| operand.instruction);
    }

    /// An address whose first word leads back into the function is that of a jump table. Mach-O
    /// keeps it right after the code.
    fn notice_jump_table(&mut self) {
        let Some(operand @ &mut Operand { target: Target::At(table), .. }) = self.code.operands.last_mut()
        else {
            return;
        };
        let function = self.function;
        let is_table = is_jump_table(function, table);
        operand.distance.iter_mut().for_each(|it| it.is_jump_table = Some(is_table));
        match function.offset_of(operand.target) {
            Some(offset) if first_case(function, table).is_some_and(|it| it < 0) => {
                self.code.end = self.code.end.min(offset)
            }
            None if is_table => operand.access = Access::OffsetTable,
            _ => {}
        }
    }
}

/// The first word at an address, if it leads from there back into the function.
fn first_case(function: &Function, table: Location) -> Option<i64> {
    let section = Some(&function.image.sections[table.section]).filter(|it| it.role != Role::Variables)?;
    let entry = section.number(table.offset as usize, 4).filter(|&entry| entry != 0)?;
    let case = function.image.address(table).wrapping_add_signed(entry);
    let is_near = !section.is_mapped
        || case.wrapping_sub(function.image.address(function.start)) < function.bytes.len() as u64;
    (is_near && function.offset_of(function.image.relative(table, entry)).is_some()).then_some(entry)
}

fn is_jump_table(function: &Function, table: Location) -> bool {
    let image = function.image;
    image.is_linked
        && image.sections[table.section].role == Role::Constants
        && first_case(function, table).is_some()
}

fn is_misaligned(function: &Function, target: Target, alignment: u8) -> bool {
    alignment > 1
        && target.location().is_some_and(|it| !function.image.address(it).is_multiple_of(alignment.into()))
}

/// Whether decoding an instruction would find what it found before, now that its distance leads to `target`.
#[inline]
pub fn reads_alike(function: &Function, distance: Distance, target: Target) -> bool {
    let is_as_before = |was_table| {
        target.location().is_some_and(|it| {
            is_jump_table(function, it) == was_table && !scan::is_module_slot(function.image, it)
        })
    };
    !is_misaligned(function, target, distance.alignment) && distance.is_jump_table.is_none_or(is_as_before)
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
