//! Hands a function to the decoder of its architecture.

use super::instruction::{Access, Code, Function, Instruction, Operand};
use super::{arm64, x86};
use crate::base::bytes::reset;
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::{Image, Machine};
use xxhash_rust::xxh3::xxh3_64;

impl<'a> Function<'_, 'a> {
    pub fn decode(&self, code: &mut Code<'a>) {
        code.clear();
        // Few functions have more, and memory that is never touched costs nothing.
        let most = self.bytes.len().min(1 << 20);
        reset(&mut code.instructions, most / 3);
        reset(&mut code.operands, most / 10);
        code.end = self.bytes.len();
        match self.image.machine {
            Some(Machine::X86) => x86::decode(self, code),
            Some(Machine::Arm64) => arm64::decode(self, code),
            None => code.end = 0,
        }
        code.indexed.sort_unstable();
        code.indexed.dedup();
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
            _ if self.image.machine == Some(Machine::X86) => x86::text::without_registers(bytes, self.bytes),
            _ => arm64::without_registers(bytes),
        }
    }

    /// The instruction as assembly, with a mark for each operand.
    pub fn show(&self, instruction: &Instruction, operands: &[Operand]) -> String {
        let bytes = &self.bytes[instruction.offset..instruction.offset + usize::from(instruction.length)];
        if self.image.machine == Some(Machine::X86) {
            x86::text::show(bytes, operands)
        } else {
            arm64::show(bytes, &instruction.masked, operands)
        }
    }
}

/// Where a call to a nameless linker stub ends up: a PLT entry jumps through one pointer.
pub fn stub_target<'a>(image: &Image<'a>, stub: Location, length: usize) -> Option<Target<'a>> {
    let start = usize::try_from(stub.offset).ok()?;
    let mut code = Code::default();
    Function::new(image, stub.section, start..start + length.min(16)).decode(&mut code);
    let slot =
        code.operands.iter().find(|operand| operand.access != Access::Partial && operand.instruction < 3)?;
    match (slot.access, slot.target) {
        (Access::Memory { size: 8, .. }, Target::At(slot)) => Some(image.fixup_at(slot)?.target),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::binary::image::section::{Role, Section};

    /// The code lies at 0x1000, and data at 0x3000. Gives each operand's instruction, address and access.
    fn operands(machine: Machine, bytes: &[u8]) -> Vec<(usize, u64, Access)> {
        let section = |role, address, bytes, size| Section {
            role,
            address,
            bytes,
            size,
            is_mapped: true,
            ..Section::default()
        };
        let (mut image, mut code) = (Image::default(), Code::default());
        (image.machine, image.is_linked) = (Some(machine), true);
        image.set_sections(vec![
            section(Role::Code, 0x1000, bytes, bytes.len()),
            section(Role::Variables, 0x3000, &[], 64),
        ]);
        Function::new(&image, 0, 0..bytes.len()).decode(&mut code);
        code.operands
            .iter()
            .filter_map(|it| Some((it.instruction, image.address(it.target.location()?), it.access)))
            .collect()
    }

    #[test]
    fn x86_finds_loads_and_jumps() {
        // movsd xmm0, [0x3008]; jne 0x1000; ret
        let found = operands(Machine::X86, b"\xf2\x0f\x10\x05\x00\x20\x00\x00\x75\xf6\xc3");
        assert_eq!(
            found,
            [(0, 0x3008, Access::Memory { size: 8, float_size: 8 }), (1, 0x1000, Access::Jump)]
        );
    }

    #[test]
    fn arm64_follows_a_page_across_a_jump() {
        // adrp x8, 0x3000; b 0x100c; ret; ldr w0, [x8, #16]; ret
        let words =
            [0xd000_0008u32, 0x1400_0002, 0xd65f_03c0, 0xb940_1100, 0xd65f_03c0].map(u32::to_le_bytes);
        let found = operands(Machine::Arm64, words.as_flattened());
        assert_eq!(
            found,
            [(1, 0x100c, Access::Jump), (3, 0x3010, Access::Memory { size: 4, float_size: 0 })]
        );
    }

    #[test]
    fn registers_and_slots_are_left_out_but_no_other_offsets() {
        let x86 = |bytes: &[u8]| x86::text::without_registers(bytes, &[]);
        // mov r12, rax and mov r15, rax; mov rax, [rsp+8] and [rsp+16]; mov rax, [rbx+8] and [rbx+16]
        assert_eq!(
            [x86(b"\x49\x89\xc4"), x86(b"\x48\x8b\x44\x24\x08")],
            [x86(b"\x49\x89\xc7"), x86(b"\x48\x8b\x44\x24\x10")]
        );
        assert_ne!(x86(b"\x48\x8b\x43\x08"), x86(b"\x48\x8b\x43\x10"));
        // ldr w0, [x8, #16], beside ldr w1, [x9, #16] and ldr w0, [x8, #20]
        let [first, renamed, moved] =
            [0xb940_1100u32, 0xb940_1121, 0xb940_1500].map(|it| arm64::without_registers(&it.to_le_bytes()));
        assert!(first == renamed && first != moved);
    }
}
