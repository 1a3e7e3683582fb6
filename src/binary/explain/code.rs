//! Decoded instructions, in the form that both architectures share.

use super::atoms::{Atoms, Form};
use super::image::{Image, Location, Machine, Target};
use super::{arm64, x86};
use std::ops::Range;

/// Stands in an instruction's text where an operand's target goes.
pub const TARGET_MARK: char = '\u{1}';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Jump,
    Call,
    /// The address is taken, or indexed.
    Address,
    /// The address of a table of 32-bit offsets from its own start.
    OffsetTable,
    /// This many bytes are read or written. Floats are shown as such.
    Memory {
        size: usize,
        float_size: usize,
    },
    /// The upper part of an address, which a later instruction completes.
    Partial,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    /// An index into [`Code::instructions`].
    pub instruction: usize,
    pub target: Target<'a>,
    pub access: Access,
    /// Its relocation's kind, or 0 if it has none.
    pub kind: u64,
    /// On x86, it is the immediate and not the displacement.
    pub is_immediate: bool,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    /// From the start of the function.
    pub offset: usize,
    pub length: u8,
    /// It does nothing, or is a trap or zeros, such as fill the room between functions.
    pub is_padding: bool,
    pub is_nop: bool,
    /// The encoding, with the fields that operands resolve set to zero.
    pub masked: [u8; 16],
}

#[derive(Default)]
pub struct Code<'a> {
    pub instructions: Vec<Instruction>,
    /// In order of instruction.
    pub operands: Vec<Operand<'a>>,
    /// Where the instructions stop and data that the function carries starts.
    pub end: usize,
    /// The last instruction, padding aside, lets the processor go on to whatever follows.
    pub falls_through: bool,
    /// Where plain numbers in the code would lead if they were addresses, as they may be.
    pub possible_targets: Vec<Location>,
}

/// A function's instructions that count, and the places among them that something leads to.
#[derive(Default)]
pub struct Outline {
    /// Indexes of the instructions that are no padding.
    pub kept: Vec<usize>,
    /// The start and the end of each of those.
    spans: Vec<[usize; 2]>,
    /// Where the last of them ends.
    pub length: usize,
    pub labels: Vec<usize>,
    /// The atoms that are its jump tables.
    pub tables: Vec<usize>,
    /// The places that its operands name in full, if any names only a page.
    pub completed: Vec<Location>,
}

impl Outline {
    pub fn read(&mut self, function: &Function, atoms: &Atoms, code: &Code) {
        self.find_labels(function, atoms, code);
        let (instructions, section) =
            (&code.instructions[..], &function.image.sections[function.start.section]);
        let is_exact = atoms.holder_at(function.start).is_some_and(|atom| atoms.list[atom].is_exact);
        let last_label = self.labels.last().copied().unwrap_or(0);
        let count = instructions
            .iter()
            .rposition(|it| is_exact || !it.is_padding || it.offset <= last_label)
            .map_or(0, |last| last + 1);
        // Where the code computes with its own addresses, distances in it matter.
        let takes_own_address = |it: &Operand| {
            !matches!(it.access, Access::Jump | Access::Call) && function.offset_of(it.target) > Some(0)
        };
        let keeps_distances = code.end < function.bytes.len() || code.operands.iter().any(takes_own_address);
        self.kept.clear();
        let mut index = 0;
        while index < count {
            let nops = instructions[index..count].iter().take_while(|it| it.is_nop).count();
            let aligns_label = || {
                let (start, end) = (instructions[index].offset, instructions.get(index + nops)?.offset);
                let most = section.most_padding_before(function.start.offset as usize + end);
                let first_label = self.labels.get(self.labels.partition_point(|&label| label < start));
                Some(most >= 7 && end - start <= most && first_label == Some(&end) && start > 0)
            };
            let is_alignment = nops > 0 && !keeps_distances && aligns_label() == Some(true);
            self.kept.extend((index..index + nops.max(1)).filter(|_| !is_alignment));
            index += nops.max(1);
        }
        self.spans.clear();
        self.spans.extend(
            self.kept
                .iter()
                .map(|&index| &instructions[index])
                .map(|it| [it.offset, it.offset + usize::from(it.length)]),
        );
        self.length = self.spans.last().map_or(0, |span| span[1]);
        self.completed.clear();
        if code.operands.iter().any(|it| it.access == Access::Partial && it.kind != 0) {
            self.completed.extend(
                code.operands
                    .iter()
                    .filter(|it| it.access != Access::Partial)
                    .filter_map(|it| it.target.location()),
            );
            self.completed.sort_unstable();
        }
    }

    fn find_labels(&mut self, function: &Function, atoms: &Atoms, code: &Code) {
        self.labels.clear();
        self.tables.clear();
        for operand in code.operands.iter().filter(|it| it.access != Access::Partial) {
            if let Some(offset) = function.offset_of(operand.target) {
                self.labels.extend((offset > 0).then_some(offset));
            } else if matches!(operand.access, Access::Address | Access::OffsetTable)
                && let Some(index) = operand.target.location().and_then(|place| atoms.constant_at(place))
                && let table = &atoms.list[index]
                && table.form == Form::JumpTable
                && operand.target == Target::At(table.start())
                && !self.tables.contains(&index)
            {
                let section = &function.image.sections[table.section];
                let entries = if table.entries.is_empty() {
                    section.fixups_in(table.range.clone())
                } else {
                    &table.entries
                };
                self.labels.extend(
                    entries.iter().filter_map(|entry| function.offset_of(entry.target)).filter(|&it| it > 0),
                );
                self.tables.push(index);
            }
        }
        self.labels.sort_unstable();
        self.labels.dedup();
        let mut starts = code.instructions.iter().map(|instruction| instruction.offset).peekable();
        self.labels.retain(|&label| {
            while starts.next_if(|&start| start < label).is_some() {}
            starts.peek() == Some(&label)
        });
    }

    pub fn label_at(&self, offset: usize) -> Option<usize> {
        self.labels.binary_search(&offset).ok()
    }

    /// An offset as the number of instructions before it, and the bytes beyond those if it is not between two.
    pub fn position(&self, offset: u64) -> (u64, u64) {
        let count = self.spans.partition_point(|span| span[1] as u64 <= offset);
        let previous_end = count.checked_sub(1).map_or(0, |last| self.spans[last][1] as u64);
        let is_between = self.spans.get(count).is_some_and(|next| next[0] as u64 == offset);
        (count as u64, if is_between { 0 } else { offset - previous_end })
    }
}

/// A function to decode.
#[derive(Clone, Copy)]
pub struct Function<'i, 'a> {
    pub image: &'i Image<'a>,
    pub start: Location,
    pub bytes: &'a [u8],
}

impl<'i, 'a> Function<'i, 'a> {
    pub fn new(image: &'i Image<'a>, section: usize, range: Range<usize>) -> Self {
        Self {
            image,
            start: Location::new(section, range.start),
            bytes: image.sections[section].slice(range),
        }
    }

    /// The offset in the function, if `target` lies inside it.
    pub fn offset_of(&self, target: Target) -> Option<usize> {
        let Target::At(location) = target else { return None };
        usize::try_from(location.offset.wrapping_sub(self.start.offset))
            .ok()
            .filter(|&offset| location.section == self.start.section && offset < self.bytes.len())
    }

    pub fn fixups(&self) -> &'i [super::image::Fixup<'a>] {
        let start = self.start.offset as usize;
        self.image.sections[self.start.section].fixups_in(start..start + self.bytes.len())
    }

    pub fn decode(&self, code: &mut Code<'a>) {
        code.instructions.clear();
        code.operands.clear();
        code.possible_targets.clear();
        (code.end, code.falls_through) = (self.bytes.len(), false);
        match self.image.machine {
            Some(Machine::X86) => x86::decode(self, code),
            Some(Machine::Arm64) => arm64::decode(self, code),
            None => code.end = 0,
        }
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

    /// The instruction as assembly, with a [`TARGET_MARK`] for each operand.
    pub fn show(&self, instruction: &Instruction, operands: &[Operand]) -> String {
        let bytes = &self.bytes[instruction.offset..instruction.offset + usize::from(instruction.length)];
        if self.image.machine == Some(Machine::X86) {
            x86::show(bytes, operands)
        } else {
            arm64::show(bytes, &instruction.masked, operands)
        }
    }
}

/// Where a call to a nameless linker stub ends up: a PLT entry jumps through one pointer.
pub fn stub_target<'a>(image: &Image<'a>, stub: Location) -> Option<Target<'a>> {
    let start = usize::try_from(stub.offset).ok()?;
    let mut code = Code::default();
    Function::new(image, stub.section, start..start + 16).decode(&mut code);
    let slot =
        code.operands.iter().find(|operand| operand.access != Access::Partial && operand.instruction < 3)?;
    match (slot.access, slot.target) {
        (Access::Memory { size: 8, .. }, Target::At(slot)) => Some(image.fixup_at(slot)?.target),
        _ => None,
    }
}
