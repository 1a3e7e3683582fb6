//! Which of a function's instructions count, and which of them something leads to.

use super::atoms::list::{Atom, Atoms};
use super::code::instruction::{Access, Code, Function, Operand};
use super::image::address::Location;
use super::skeleton::Skeleton;
use crate::base::bytes::reset;
use crate::base::hash::{Hash, Hasher};
use std::sync::Arc;

#[derive(Default)]
pub struct Outline {
    /// Indexes of the instructions that are no padding.
    pub kept: Vec<usize>,
    /// The code computes with its own addresses, so distances in it matter.
    pub keeps_distances: bool,
    pub labels: Vec<usize>,
    pub skeleton: Arc<Skeleton>,
    /// The atoms that are its jump tables, and where in the function they lead.
    pub tables: Vec<usize>,
    pub cases: Vec<usize>,
    /// The places that its operands name in full, if any names only a page.
    pub completed: Vec<Location>,
    is_label: Vec<bool>,
    hasher: Hasher,
}

impl Outline {
    pub fn read(&mut self, function: &Function, atom: &Atom, atoms: &Atoms, code: &Code) {
        self.find_tables(function, atoms, code);
        self.labels.clone_from(&self.cases);
        let targets = code.operands.iter().filter(|it| it.access != Access::Partial);
        self.labels.extend(targets.filter_map(|it| function.offset_of(it.target)).filter(|&it| it > 0));
        self.sort_labels(function, code);
        let (instructions, section) =
            (&code.instructions[..], &function.image.sections[function.start.section]);
        let last_label = self.labels.last().copied().unwrap_or(0);
        let count = instructions
            .iter()
            .rposition(|it| atom.is_exact || !it.is_padding || it.offset <= last_label)
            .map_or(0, |last| last + 1);
        let takes_own_address = |it: &Operand| {
            !matches!(it.access, Access::Jump | Access::Call) && function.offset_of(it.target) > Some(0)
        };
        self.keeps_distances = code.end < function.bytes.len() || code.operands.iter().any(takes_own_address);
        reset(&mut self.kept, count);
        let mut index = 0;
        while index < count {
            let others = instructions[index..count].iter().take_while(|it| !it.is_nop).count();
            self.kept.extend(index..index + others);
            index += others;
            let nops = instructions[index..count].iter().take_while(|it| it.is_nop).count();
            let aligns_label = || {
                let (start, end) = (instructions[index].offset, instructions.get(index + nops)?.offset);
                let most = section.most_padding_before(function.start.offset as usize + end);
                let first_label = self.labels.get(self.labels.partition_point(|&label| label < start));
                Some(most >= 7 && end - start <= most && first_label == Some(&end) && start > 0)
            };
            let is_alignment = nops > 0 && !self.keeps_distances && aligns_label() == Some(true);
            self.kept.extend((index..index + nops).filter(|_| !is_alignment));
            index += nops;
        }
        let kept = self.kept.iter().map(|&index| &instructions[index]);
        self.skeleton = Arc::new(Skeleton::new(function.bytes.len(), kept));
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

    /// Also drops repeats, and places inside an instruction.
    fn sort_labels(&mut self, function: &Function, code: &Code) {
        let Self { labels, is_label, .. } = self;
        is_label.clear();
        is_label.resize(function.bytes.len(), false);
        labels.drain(..).for_each(|label| is_label[label] = true);
        // A branch on each instruction would often be mispredicted.
        labels.resize(code.instructions.len(), 0);
        let count = code.instructions.iter().fold(0, |count, it| {
            labels[count] = it.offset;
            count + usize::from(is_label[it.offset])
        });
        labels.truncate(count);
    }

    pub fn find_tables(&mut self, function: &Function, atoms: &Atoms, code: &Code) {
        self.cases.clear();
        self.tables.clear();
        for operand in &code.operands {
            if matches!(operand.access, Access::Address | Access::OffsetTable)
                && let Some(index) =
                    operand.target.location().and_then(|place| atoms.jump_tables.get(&place).copied())
                && !self.tables.contains(&index)
            {
                let table = &atoms.list[index];
                let section = &function.image.sections[table.section];
                let entries = if table.entries.is_empty() {
                    section.fixups_in(table.range.clone())
                } else {
                    &table.entries
                };
                self.cases.extend(
                    entries.iter().filter_map(|entry| function.offset_of(entry.target)).filter(|&it| it > 0),
                );
                self.tables.push(index);
            }
        }
    }

    pub fn label_at(&self, offset: usize) -> Option<usize> {
        self.labels.binary_search(&offset).ok()
    }

    /// A hash of the instructions that count, and of the jumps between them. Leaves in `code` the other operands,
    /// of which the hash only says where they are.
    pub fn digest(&mut self, function: &Function, code: &mut Code) -> Hash {
        let Self { kept, skeleton, hasher, keeps_distances, .. } = self;
        let Code { instructions, operands, .. } = code;
        hasher.write([kept.len(), usize::from(*keeps_distances)].map(usize::to_le_bytes).as_flattened());
        for some in kept.chunks(256) {
            some.iter().for_each(|&index| hasher.write(&instructions[index].masked));
            some.iter()
                .filter(|_| *keeps_distances)
                .for_each(|&index| hasher.write(&[instructions[index].length]));
            hasher.drain();
        }
        operands.retain(|operand| {
            if operand.is_completed_later() {
                return false;
            }
            let from = skeleton.position(instructions[operand.instruction].offset as u64).0;
            let to = function.offset_of(operand.target).and_then(|it| skeleton.later_instruction_at(it));
            hasher.write(&(from << 32 | u64::from(to.unwrap_or(0))).to_le_bytes());
            hasher.write(&operand.kind.to_le_bytes());
            hasher.drain();
            to.is_none()
        });
        hasher.finish()
    }
}
