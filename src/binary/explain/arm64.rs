//! Finds what AArch64 instructions refer to.
//!
//! An address takes two instructions, `adrp` for its page and an `add` or an access for the rest,
//! and they can be far apart. So the pages in registers are followed along the control flow.

use super::code::{Access, Code, Function, Instruction, Operand, TARGET_MARK};
use super::image::{Role, Target};
use foldhash::HashMap;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{self, InstDecoder, Opcode};

const NOP: u32 = 0xd503_201f;
const TWELVE_BITS: u32 = 0xfff << 10;

#[derive(Clone, Copy, Default, PartialEq)]
enum Held {
    #[default]
    Nothing,
    /// A page, and the first `adrp` known to give it.
    Page(u64, usize),
    /// The address that this instruction completes, and an entry of the table there.
    Address(usize),
    Entry(usize),
    /// The thread pointer, and the same with the upper bits of an offset added by an instruction.
    ThreadPointer,
    ThreadOffset(i64, usize),
}

type Registers = [Held; 32];

fn read(word: u32) -> Option<a64::Instruction> {
    InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())).ok()
}

fn register(word: u32, shift: u32) -> usize {
    (word >> shift & 31) as usize
}

/// The bytes that a load or store with an unsigned offset moves, which also scales the offset.
pub fn access_size(word: u32) -> usize {
    if word & 0x0480_0000 == 0x0480_0000 { 16 } else { 1 << (word >> 30) }
}

fn is_unsigned_offset_access(word: u32) -> bool {
    word & 0x3b00_0000 == 0x3900_0000
}

fn is_add_immediate(word: u32) -> bool {
    word & 0xff80_0000 == 0x9100_0000
}

fn memory(word: u32, size: usize) -> Access {
    Access::Memory { size, float_size: if word & 1 << 26 != 0 && matches!(size, 4 | 8) { size } else { 0 } }
}

/// The bits of an instruction that hold an address or a part of one.
fn address_field(word: u32) -> u32 {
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

/// What one instruction does, as far as addresses and control flow go.
#[derive(Clone, Copy, Default)]
struct Effect {
    word: u32,
    /// A distance from the instruction, or for `adrp` from its page.
    distance: Option<(i64, Access)>,
    /// A bit for each register that is overwritten.
    written: u32,
    jumps: bool,
    ends_flow: bool,
}

fn effect(word: u32) -> Effect {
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
        _ => Access::Branch,
    };
    effect.distance = distance.map(|distance| (distance, access));
    effect.jumps = distance.is_some() && access == Access::Branch && opcode != BL;
    effect.ends_flow = matches!(opcode, B | BR | RET | RETAA | RETAB | BRK | UDF);
    let written = match opcode {
        BL | BLR => return Effect { written: 0x4007_ffff, ..effect },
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

struct Flow<'f, 'i, 'a> {
    function: &'f Function<'i, 'a>,
    effects: Vec<Effect>,
    /// What the registers hold at each instruction that is jumped to.
    entries: HashMap<usize, Registers>,
    /// For each instruction, the address that it completes.
    completed: Vec<Option<(Target<'a>, Access)>>,
    /// For each instruction, whether it gives a part of an address that another completes.
    is_partial: Vec<bool>,
}

impl Flow<'_, '_, '_> {
    fn jump_target(&self, index: usize) -> Option<usize> {
        let (distance, _) = self.effects[index].distance.filter(|_| self.effects[index].jumps)?;
        index.checked_add_signed(distance as isize / 4).filter(|&target| target < self.effects.len())
    }

    /// Merges `registers` into what is known at `index`, and tells whether that changed.
    fn merge(&mut self, index: usize, registers: &Registers) -> bool {
        let Some(known) = self.entries.get_mut(&index) else {
            return self.entries.insert(index, *registers).is_none();
        };
        let mut changed = false;
        for (known, new) in known.iter_mut().zip(registers) {
            let is_same =
                known == new || matches!((*known, *new), (Held::Page(a, _), Held::Page(b, _)) if a == b);
            if !is_same && *known != Held::Nothing {
                (*known, changed) = (Held::Nothing, true);
            }
        }
        changed
    }

    fn step(&mut self, index: usize, registers: &mut Registers) {
        let (Effect { word, distance, written, .. }, image) = (self.effects[index], self.function.image);
        let (base, other, immediate) =
            (registers[register(word, 5)], registers[register(word, 16)], u64::from(word >> 10 & 0xfff));
        let is_high = word & 1 << 22 != 0;
        let low = match word {
            _ if is_add_immediate(word) && !is_high => Some((immediate, Access::Address)),
            _ if is_unsigned_offset_access(word) => {
                Some((immediate * access_size(word) as u64, memory(word, access_size(word))))
            }
            _ => None,
        };
        self.completed[index] = low.and_then(|(low, access)| match base {
            Held::Page(page, _) => Some((image.target(page.wrapping_add(low)), access)),
            Held::ThreadOffset(high, upper) => {
                self.is_partial[upper] = true;
                Some((Target::At(image.thread_local(high + low as i64)?), Access::Address))
            }
            _ => None,
        });
        let result = match (distance, base, other) {
            (Some((pages, Access::Partial)), ..) => {
                let page = image.address(self.function.start.plus(index as i64 * 4)) & !0xfff;
                Held::Page(page.wrapping_add_signed(pages), index)
            }
            (Some((_, Access::Address)), ..) => Held::Address(index),
            _ if is_add_immediate(word) && self.completed[index].is_some() => Held::Address(index),
            _ if word & 0xffff_ffe0 == 0xd53b_d040 => Held::ThreadPointer,
            (_, Held::ThreadPointer, _) if is_add_immediate(word) && is_high => {
                Held::ThreadOffset((immediate << 12) as i64, index)
            }
            // mov, then ldrsw with a register offset, then add of two registers.
            _ if word & 0xffe0_ffe0 == 0xaa00_03e0 => other,
            (_, Held::Address(table), _) if word & 0xffe0_0c00 == 0xb8a0_0800 => Held::Entry(table),
            (_, Held::Address(a), Held::Entry(b)) | (_, Held::Entry(a), Held::Address(b))
                if a == b && word & 0xffe0_fc00 == 0x8b00_0000 =>
            {
                if let Some((_, access)) = &mut self.completed[a] {
                    *access = Access::OffsetTable;
                } else if let Some((_, access)) = &mut self.effects[a].distance {
                    *access = Access::OffsetTable;
                }
                Held::Nothing
            }
            _ => Held::Nothing,
        };
        (0..32)
            .filter(|number| written >> number & 1 != 0)
            .for_each(|number| registers[number] = Held::Nothing);
        if result != Held::Nothing && register(word, 0) < 31 {
            registers[register(word, 0)] = result;
        }
    }

    fn run(&mut self) {
        let count = self.effects.len();
        let mut is_entry = vec![false; count];
        (0..count).filter_map(|index| self.jump_target(index)).for_each(|target| is_entry[target] = true);
        let (mut visited, mut pending) = (vec![false; count], std::collections::BTreeSet::new());
        // Code that nothing jumps to is a case of a jump table or a landing pad. It starts with what
        // the nearest indirect jump before it, or else the code before it, left in the registers.
        let mut exits: std::collections::BTreeMap<(bool, usize), Registers> = Default::default();
        for orphan in 0..count {
            if visited[orphan] {
                continue;
            }
            let before = |is_indirect| exits.range((is_indirect, 0)..(is_indirect, orphan)).next_back();
            let inherited =
                before(true).or(before(false)).map_or_else(Registers::default, |(_, registers)| *registers);
            self.merge(orphan, &inherited);
            pending.insert(orphan);
            while let Some(start) = pending.pop_first() {
                let mut registers = self.entries[&start];
                for index in start..count {
                    if index > start && (is_entry[index] || self.entries.contains_key(&index)) {
                        pending.extend(self.merge(index, &registers).then_some(index));
                        break;
                    }
                    visited[index] = true;
                    self.step(index, &mut registers);
                    if let Some(target) = self.jump_target(index) {
                        pending.extend(self.merge(target, &registers).then_some(target));
                    }
                    if self.effects[index].ends_flow {
                        exits.insert(
                            (self.effects[index].word & 0xffff_fc1f == 0xd61f_0000, index),
                            registers,
                        );
                        break;
                    }
                }
            }
        }
    }
}

pub fn decode<'a>(function: &Function<'_, 'a>, code: &mut Code<'a>) {
    let (image, start) = (function.image, function.start);
    let effects: Vec<Effect> =
        function.bytes.as_chunks::<4>().0.iter().map(|&word| effect(u32::from_le_bytes(word))).collect();
    let count = effects.len();
    let mut flow = Flow {
        function,
        effects,
        entries: HashMap::default(),
        completed: vec![None; count],
        is_partial: vec![false; count],
    };
    if image.is_linked {
        flow.run();
    }
    let completed_pages: foldhash::HashSet<u64> = flow
        .completed
        .iter()
        .flatten()
        .filter_map(|(target, _)| match target {
            Target::At(location) => Some(image.address(*location) & !0xfff),
            _ => None,
        })
        .collect();
    let mut fixups = function.fixups().iter().peekable();
    for (index, Effect { word, distance, .. }) in flow.effects.iter().copied().enumerate() {
        let here = start.plus(index as i64 * 4);
        let fixup =
            std::iter::from_fn(|| fixups.next_if(|fixup| (fixup.offset as i64) < here.offset + 4)).last();
        let resolved = match (fixup, distance) {
            (Some(fixup), _) => {
                let is_constant = matches!(fixup.target, Target::At(at) if image.sections[at.section].role == Role::Constants);
                let access = if is_constant && is_unsigned_offset_access(word) {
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
        masked[..4].copy_from_slice(
            &(if resolved.is_some() { word & !address_field(word) } else { word }).to_le_bytes(),
        );
        code.instructions.push(Instruction {
            offset: index * 4,
            length: 4,
            is_padding: word == NOP || word == 0,
            masked,
        });
        let kind = fixup.map_or(0, |fixup| fixup.kind);
        code.operands.extend(resolved.map(|(target, access)| Operand {
            instruction: index,
            target,
            access,
            kind,
            is_immediate: false,
        }));
    }
    code.end = count * 4;
}

/// `masked` is the instruction with its address field cleared.
pub fn show(masked: &[u8], operands: &[Operand]) -> String {
    let word = u32::from_le_bytes(masked.try_into().unwrap_or_default());
    let text =
        read(word).map_or_else(|| format!(".word {word:#010x}"), |instruction| instruction.to_string());
    match text.strip_suffix("$+0x0").or(text.strip_suffix("#0x0")) {
        _ if operands.is_empty() => text,
        Some(start) => format!("{start}{TARGET_MARK}"),
        None if is_add_immediate(word) => {
            format!("add x{}, x{}, {TARGET_MARK}", register(word, 0), register(word, 5))
        }
        None => text
            .strip_suffix(']')
            .map_or_else(|| format!("{text}, {TARGET_MARK}"), |start| format!("{start}, {TARGET_MARK}]")),
    }
}
