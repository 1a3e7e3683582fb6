//! Which of a function's instructions count, and which of them something leads to.

use super::atoms::list::{Atoms, Form};
use super::code::instruction::{Access, Code, Function, Operand};
use super::image::address::{Location, Target};

#[derive(Default)]
pub struct Outline {
    /// Indexes of the instructions that are no padding.
    pub kept: Vec<usize>,
    /// The start and the end of each of those.
    spans: Vec<[usize; 2]>,
    /// Where the last of them ends.
    pub length: usize,
    /// The code computes with its own addresses, so distances in it matter.
    pub keeps_distances: bool,
    pub labels: Vec<usize>,
    /// For each 64 bytes: how many labels lie before them, and a bit for each among them.
    label_index: Vec<(usize, u64)>,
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
        let takes_own_address = |it: &Operand| {
            !matches!(it.access, Access::Jump | Access::Call) && function.offset_of(it.target) > Some(0)
        };
        self.keeps_distances = code.end < function.bytes.len() || code.operands.iter().any(takes_own_address);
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
            let is_alignment = nops > 0 && !self.keeps_distances && aligns_label() == Some(true);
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
        self.label_index.clear();
        self.label_index.resize(function.bytes.len() / 64 + 1, (0, 0));
        self.labels.drain(..).for_each(|label| self.label_index[label / 64].1 |= 1 << (label % 64));
        // A place inside an instruction is no label.
        let offsets = code.instructions.iter().map(|it| it.offset);
        self.labels
            .extend(offsets.filter(|offset| self.label_index[offset / 64].1 >> (offset % 64) & 1 == 1));
        self.label_index.fill((0, 0));
        for (number, label) in self.labels.iter().enumerate().rev() {
            self.label_index[label / 64] = (number, self.label_index[label / 64].1 | 1 << (label % 64));
        }
    }

    pub fn label_at(&self, offset: usize) -> Option<usize> {
        let (before, bits) = *self.label_index.get(offset / 64)?;
        (bits >> (offset % 64) & 1 == 1)
            .then(|| before + (bits & ((1 << (offset % 64)) - 1)).count_ones() as usize)
    }

    /// An offset as the number of instructions before it, and the bytes beyond those if it is not between two.
    pub fn position(&self, offset: u64) -> (u64, u64) {
        let count = self.spans.partition_point(|span| span[1] as u64 <= offset);
        let previous_end = count.checked_sub(1).map_or(0, |last| self.spans[last][1] as u64);
        let is_between = self.spans.get(count).is_some_and(|next| next[0] as u64 == offset);
        (count as u64, if is_between { 0 } else { offset - previous_end })
    }
}
