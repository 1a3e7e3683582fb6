//! The AArch64 encodings that matter to addresses, from the A64 index of Arm's reference manual.

/// The instructions whose bits under the mask are these.
#[derive(Clone, Copy)]
pub struct Encoding {
    mask: u32,
    pub bits: u32,
}

impl Encoding {
    const fn new(mask: u32, bits: u32) -> Self {
        Self { mask, bits }
    }

    pub fn has(self, word: u32) -> bool {
        word & self.mask == self.bits
    }
}

pub const ADR: Encoding = Encoding::new(0x9f00_0000, 0x1000_0000);
pub const ADRP: Encoding = Encoding::new(0x9f00_0000, 0x9000_0000);
pub const ADD_IMMEDIATE: Encoding = Encoding::new(0xff80_0000, 0x9100_0000);
pub const ADD_OR_SUB_IMMEDIATE: Encoding = Encoding::new(0x1f00_0000, 0x1100_0000);
pub const ADD_REGISTERS: Encoding = Encoding::new(0xffe0_fc00, 0x8b00_0000);
pub const ADD_SHIFTED_OR_EXTENDED: Encoding = Encoding::new(0xff00_0000, 0x8b00_0000);
pub const MOVE_REGISTER: Encoding = Encoding::new(0xffe0_ffe0, 0xaa00_03e0);
pub const MOVE_WIDE: Encoding = Encoding::new(0x1f80_0000, 0x1280_0000);
pub const MOVK: Encoding = Encoding::new(0x7f80_0000, 0x7280_0000);
pub const MOVK_LOWEST: Encoding = Encoding::new(0xffe0_0000, 0xf280_0000);
/// `movz xN, #0, lsl #16`
pub const MOVZ_ZERO_SHIFTED: Encoding = Encoding::new(0xffff_ffe0, 0xd2a0_0000);
/// `mrs xN, tpidr_el0`
pub const READ_THREAD_POINTER: Encoding = Encoding::new(0xffff_ffe0, 0xd53b_d040);
pub const LOAD_LITERAL: Encoding = Encoding::new(0x3b00_0000, 0x1800_0000);
pub const INDEXED_ACCESS: Encoding = Encoding::new(0x3b20_0c00, 0x3820_0800);
pub const LDRSW_INDEXED: Encoding = Encoding::new(0xffe0_0c00, 0xb8a0_0800);
/// A load or a store with an unsigned offset, and two of its kinds.
pub const OFFSET_ACCESS: Encoding = Encoding::new(0x3b00_0000, 0x3900_0000);
pub const OFFSET_INTEGER_LOAD: Encoding = Encoding::new(0x3fc0_0000, 0x3940_0000);
pub const OFFSET_QUAD_ACCESS: Encoding = Encoding::new(0x0480_0000, 0x0480_0000);
pub const BRANCH_OR_CALL: Encoding = Encoding::new(0x7c00_0000, 0x1400_0000);
pub const BRANCH_ON_CONDITION: Encoding = Encoding::new(0xfe00_0000, 0x5400_0000);
pub const BRANCH_ON_ZERO: Encoding = Encoding::new(0x7e00_0000, 0x3400_0000);
pub const BRANCH_ON_BIT: Encoding = Encoding::new(0x7e00_0000, 0x3600_0000);
pub const BRANCH_TO_REGISTER: Encoding = Encoding::new(0xffff_fc1f, 0xd61f_0000);

pub const NOP: u32 = 0xd503_201f;
/// What lld fills the room between functions with.
pub const LINKER_TRAP: u32 = 0xd4d4_d4d4;

/// Fields that hold an immediate, by their widths.
pub const IMM12: u32 = 0xfff << 10;
pub const IMM14: u32 = 0x3fff << 5;
pub const IMM16: u32 = 0xffff << 5;
pub const IMM19: u32 = 0x7_ffff << 5;
pub const IMM21: u32 = IMM19 | 3 << 29;
pub const IMM26: u32 = 0x3ff_ffff;

/// Which 16 bits a wide move sets.
pub const HALFWORD: u32 = 3 << 21;
/// An `add` shifts its immediate by 12 bits.
pub const SHIFTED: u32 = 1 << 22;
/// A load or a store uses a vector register.
pub const VECTOR: u32 = 1 << 26;

/// Where the numbers of the registers are.
pub const DESTINATION: u32 = 0;
pub const BASE: u32 = 5;
pub const SECOND_SOURCE: u32 = 16;

pub const FRAME_POINTER: u16 = 29;
pub const STACK_POINTER: u16 = 31;
pub const ZERO_REGISTER: u16 = 31;
/// `x0` to `x18`, and the link register.
pub const CALL_CLOBBERS: u32 = 0x4007_ffff;
