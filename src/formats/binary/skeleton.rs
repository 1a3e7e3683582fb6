//! Where a function's instructions and labels are, as bits.

use super::code::instruction::Instruction;

/// A bit for each of 64 bytes, and how many bits there are before those.
#[derive(Clone, Copy, Default)]
struct Word {
    labels: u64,
    starts: u64,
    ends: u64,
    labels_before: u32,
    ends_before: u32,
}

#[derive(Default)]
pub struct Skeleton {
    words: Vec<Word>,
    /// Where the last instruction that counts ends.
    pub length: usize,
}

impl Skeleton {
    pub fn new(length: usize) -> Self {
        Self { words: vec![Word::default(); length / 64 + 1], length: 0 }
    }

    /// Sorts `labels`, and drops repeats and those that lie inside an instruction.
    pub fn set_labels(&mut self, labels: &mut Vec<usize>, instructions: &[Instruction]) {
        let words = &mut self.words;
        labels.drain(..).for_each(|label| words[label / 64].labels |= 1 << (label % 64));
        let offsets = instructions.iter().map(|it| it.offset);
        labels.extend(offsets.filter(|offset| words[offset / 64].labels >> (offset % 64) & 1 == 1));
        words.fill(Word::default());
        for (number, label) in labels.iter().enumerate().rev() {
            let word = &mut words[label / 64];
            (word.labels_before, word.labels) = (number as u32, word.labels | 1 << (label % 64));
        }
    }

    pub fn set_instructions<'i>(&mut self, kept: impl Iterator<Item = &'i Instruction>) {
        for instruction in kept {
            self.length = instruction.offset + usize::from(instruction.length);
            self.words[instruction.offset / 64].starts |= 1 << (instruction.offset % 64);
            self.words[self.length / 64].ends |= 1 << (self.length % 64);
        }
        let mut count = 0;
        for word in &mut self.words {
            (word.ends_before, count) = (count, count + word.ends.count_ones());
        }
    }

    pub fn label_at(&self, offset: usize) -> Option<usize> {
        let Word { labels, labels_before, .. } = *self.words.get(offset / 64)?;
        (labels >> (offset % 64) & 1 == 1)
            .then(|| (labels_before + (labels & ((1 << (offset % 64)) - 1)).count_ones()) as usize)
    }

    /// An offset as the number of instructions before it, and the bytes beyond those if it is not between two.
    pub fn position(&self, offset: u64) -> (u64, u64) {
        let inside = offset.min(self.length as u64) as usize;
        let word = self.words[inside / 64];
        let ends = word.ends & u64::MAX >> (63 - inside % 64);
        let count = u64::from(word.ends_before + ends.count_ones());
        if word.starts >> (inside % 64) & 1 == 1 {
            return (count, 0);
        }
        let earlier = self.words[..inside / 64].iter().map(|it| it.ends).chain([ends]);
        let previous_end = (0..inside / 64 + 1).rev().zip(earlier.rev()).find(|&(_, ends)| ends != 0);
        (count, offset - previous_end.map_or(0, |(index, ends)| 64 * index as u64 + u64::from(ends.ilog2())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;

    proptest::proptest! {
        #![proptest_config(crate::base::testing::seeded())]

        #[test]
        fn positions_are_those_that_counting_gives(lengths in vec((1..16u8, proptest::bool::weighted(0.8)), 0..40)) {
            let (mut kept, mut size) = (Vec::new(), 0);
            for (length, counts) in lengths {
                let instruction = Instruction { offset: size, length, is_padding: false, is_nop: false, masked: [0; 16] };
                kept.extend(counts.then_some(instruction));
                size += usize::from(length);
            }
            let mut skeleton = Skeleton::new(size);
            skeleton.set_instructions(kept.iter());
            for offset in 0..size + 70 {
                let ends: Vec<_> = kept.iter().map(|it| it.offset + usize::from(it.length)).filter(|&it| it <= offset).collect();
                let is_between = kept.iter().any(|it| it.offset == offset);
                let rest = if is_between { 0 } else { offset - ends.last().unwrap_or(&0) };
                assert_eq!(skeleton.position(offset as u64), (ends.len() as u64, rest as u64));
            }
        }
    }
}
