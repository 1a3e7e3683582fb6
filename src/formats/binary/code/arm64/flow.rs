//! Follows the pages in registers along the control flow.
//!
//! An address takes two instructions, `adrp` for its page and an `add` or an access for the rest,
//! and they can be far apart.

use super::encodings::*;
use super::words::*;
use crate::formats::binary::code::instruction::{Access, Function};
use crate::formats::binary::image::address::Target;
use foldhash::HashMap;

#[derive(Clone, Copy, Default, PartialEq)]
enum Held {
    #[default]
    Nothing,
    /// A page, and the first `adrp` known to give it.
    Page(u64, usize),
    /// The address that this instruction completes, and an entry of the table there.
    Address(usize),
    Entry(usize),
    /// Such an address, and a constant that was added to it.
    Beside(usize, i64),
    /// The thread pointer, and the same with the upper bits of an offset added by an instruction.
    ThreadPointer,
    ThreadOffset(i64, usize),
    /// The `movz` with which a linker starts a small offset from the thread pointer.
    OffsetStart,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    /// A jump to the sum of a base and a table's entry.
    Switch,
    /// A computed `goto`, or a tail call.
    Indirect,
    Other,
}

type Registers = [Held; 32];

pub struct Flow<'f, 'i, 'a> {
    function: &'f Function<'i, 'a>,
    pub effects: Vec<Effect>,
    /// What the registers hold at each instruction that is jumped to.
    entries: HashMap<usize, Registers>,
    /// For each instruction, the address that it completes.
    pub completed: Vec<Option<(Target<'a>, Access)>>,
    /// For each instruction, whether it gives a part of an address that another completes.
    pub is_partial: Vec<bool>,
    /// For each instruction, the one whose address it adds a constant to, and all that has been added.
    pub anchored: Vec<Option<(usize, i64)>>,
    /// The same for each instruction that adds a register.
    pub indexed: Vec<Option<(usize, i64)>>,
}

impl<'f, 'i, 'a> Flow<'f, 'i, 'a> {
    pub fn follow(function: &'f Function<'i, 'a>) -> Self {
        let words = function.bytes.as_chunks::<4>().0;
        let effects = words.iter().map(|&word| effect(u32::from_le_bytes(word))).collect();
        let (completed, is_partial) = (vec![None; words.len()], vec![false; words.len()]);
        let (anchored, indexed) = (vec![None; words.len()], vec![None; words.len()]);
        let mut flow =
            Self { function, effects, entries: HashMap::default(), completed, is_partial, anchored, indexed };
        flow.run();
        flow
    }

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
            // Code that uses a bare page has it on every path that can be taken, so one path is enough.
            let merged = match (*known, *new) {
                (page @ Held::Page(..), _) | (_, page @ Held::Page(..)) => page,
                (known, new) if known == new => known,
                _ => Held::Nothing,
            };
            changed |= std::mem::replace(known, merged) != merged;
        }
        changed
    }

    fn step(&mut self, index: usize, registers: &mut Registers) {
        let (Effect { word, distance, written, .. }, image) = (self.effects[index], self.function.image);
        let (base, other, number) = (
            registers[register(word, BASE)],
            registers[register(word, SECOND_SOURCE)],
            immediate(word, IMM12),
        );
        let is_high = word & SHIFTED != 0;
        let low = match word {
            _ if ADD_IMMEDIATE.has(word) && !is_high => Some((number, Access::Address)),
            _ if OFFSET_ACCESS.has(word) => {
                Some((number * access_size(word) as u64, memory(word, access_size(word))))
            }
            _ => None,
        };
        self.completed[index] = low.and_then(|(low, access)| match base {
            Held::Page(page, upper) => {
                self.is_partial[upper] = true;
                Some((image.target(page.wrapping_add(low)), access))
            }
            Held::ThreadOffset(high, upper) => {
                self.is_partial[upper] = true;
                Some((Target::At(image.thread_local(high + low as i64)?), Access::Address))
            }
            _ => None,
        });
        if MOVK_LOWEST.has(word) && registers[register(word, DESTINATION)] == Held::OffsetStart {
            self.completed[index] =
                image.thread_local(immediate(word, IMM16) as i64).map(|it| (Target::At(it), Access::Address));
        }
        let anchor = match base {
            Held::Address(anchor) => Some((anchor, 0)),
            Held::Beside(anchor, offset) => Some((anchor, offset)),
            _ => None,
        };
        self.anchored[index] = anchor
            .zip(self.effects[index].offset)
            .map(|((anchor, offset), more)| (anchor, offset.wrapping_add(more)));
        self.indexed[index] =
            anchor.filter(|_| INDEXED_ACCESS.has(word) || ADD_SHIFTED_OR_EXTENDED.has(word));
        let place = self.function.start.offset as usize + index * 4;
        let is_relocated =
            || !image.sections[self.function.start.section].fixups_in(place..place + 4).is_empty();
        let result = match (distance, base, other) {
            // In an object file, relocations give the addresses.
            _ if !image.is_linked && ADD_IMMEDIATE.has(word) && is_relocated() => Held::Address(index),
            (Some((_, Access::Partial)), ..) if !image.is_linked => Held::Nothing,
            _ if !image.is_linked && (READ_THREAD_POINTER.has(word) || MOVZ_ZERO_SHIFTED.has(word)) => {
                Held::Nothing
            }
            (_, Held::Address(_) | Held::Beside(..), _) if ADD_OR_SUB_IMMEDIATE.has(word) => {
                self.anchored[index].map_or(Held::Nothing, |(anchor, offset)| Held::Beside(anchor, offset))
            }
            (Some((pages, Access::Partial)), ..) => {
                let page = image.address(self.function.start.plus(index as i64 * 4)) & !0xfff;
                Held::Page(page.wrapping_add_signed(pages), index)
            }
            (Some((_, Access::Address)), ..) => Held::Address(index),
            _ if ADD_IMMEDIATE.has(word) && self.completed[index].is_some() => Held::Address(index),
            _ if MOVZ_ZERO_SHIFTED.has(word) => Held::OffsetStart,
            _ if READ_THREAD_POINTER.has(word) => Held::ThreadPointer,
            (_, Held::ThreadPointer, _) if ADD_IMMEDIATE.has(word) && is_high => {
                Held::ThreadOffset((number << 12) as i64, index)
            }
            _ if MOVE_REGISTER.has(word) => other,
            (_, Held::Address(table), _) if LDRSW_INDEXED.has(word) => Held::Entry(table),
            (_, Held::Address(a), Held::Entry(b)) | (_, Held::Entry(a), Held::Address(b))
                if a == b && image.is_linked && ADD_REGISTERS.has(word) =>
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
        if result != Held::Nothing && register(word, DESTINATION) < 31 {
            registers[register(word, DESTINATION)] = result;
        }
    }

    fn exit(&self, index: usize) -> Exit {
        let word = self.effects[index].word;
        let sets_target = |effect: &&Effect| effect.written >> register(word, BASE) & 1 != 0;
        match self.effects[..index].iter().rev().take(16).find(sets_target) {
            _ if !BRANCH_TO_REGISTER.has(word) => Exit::Other,
            Some(sum) if ADD_SHIFTED_OR_EXTENDED.has(sum.word) => Exit::Switch,
            _ => Exit::Indirect,
        }
    }

    fn run(&mut self) {
        let count = self.effects.len();
        let mut is_entry = vec![false; count];
        (0..count).filter_map(|index| self.jump_target(index)).for_each(|target| is_entry[target] = true);
        let (mut visited, mut pending) = (vec![false; count], std::collections::BTreeSet::new());
        // Code that nothing jumps to is a case of a jump table or a landing pad. It starts with what
        // the nearest exit before it, of the likeliest sort, left in the registers.
        let mut exits: std::collections::BTreeMap<(Exit, usize), Registers> = Default::default();
        for orphan in 0..count {
            if visited[orphan] {
                continue;
            }
            let before = |exit| exits.range((exit, 0)..(exit, orphan)).next_back();
            let likeliest = [Exit::Switch, Exit::Indirect, Exit::Other].into_iter().find_map(before);
            let inherited = likeliest.map_or_else(Registers::default, |(_, registers)| *registers);
            self.merge(orphan, &inherited);
            pending.insert(orphan);
            // A call may never return, so what follows it is entered from there only as a last resort.
            let mut after_calls: Vec<(usize, Registers)> = Vec::new();
            while let Some(start) = pending.pop_first().or_else(|| {
                let (index, registers) =
                    std::iter::from_fn(|| after_calls.pop()).find(|(index, _)| !visited[*index])?;
                self.merge(index, &registers);
                Some(index)
            }) {
                let mut registers = self.entries[&start];
                for index in start..count {
                    if index > start && (is_entry[index] || self.entries.contains_key(&index)) {
                        if self.effects[index - 1].written == CALL_CLOBBERS {
                            after_calls.push((index, registers));
                        } else {
                            pending.extend(self.merge(index, &registers).then_some(index));
                        }
                        break;
                    }
                    visited[index] = true;
                    self.step(index, &mut registers);
                    if let Some(target) = self.jump_target(index) {
                        pending.extend(self.merge(target, &registers).then_some(target));
                    }
                    if self.effects[index].ends_flow {
                        exits.insert((self.exit(index), index), registers);
                        break;
                    }
                }
            }
        }
    }
}
