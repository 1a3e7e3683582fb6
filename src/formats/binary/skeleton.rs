//! Where the instructions of a function that count start and end, as bits.

use super::code::instruction::Instruction;

/// A bit for each of 64 bytes.
#[derive(Clone, Copy, Default)]
struct Word {
    starts: u64,
    ends: u64,
    nop_ends: u64,
    ends_before: u32,
}

#[derive(Default)]
pub struct Skeleton {
    words: Vec<Word>,
    /// Where the last instruction ends.
    pub length: usize,
}

impl Skeleton {
    pub fn new<'i>(size: usize, kept: impl Iterator<Item = &'i Instruction>) -> Self {
        let (mut words, mut length) = (vec![Word::default(); size / 64 + 1], 0);
        for instruction in kept {
            length = instruction.offset + usize::from(instruction.length);
            words[instruction.offset / 64].starts |= 1 << (instruction.offset % 64);
            words[length / 64].ends |= 1 << (length % 64);
            if instruction.is_nop {
                words[length / 64].nop_ends |= 1 << (length % 64);
            }
        }
        let mut count = 0;
        for word in &mut words {
            (word.ends_before, count) = (count, count + word.ends.count_ones());
        }
        Self { words, length }
    }

    /// The number of the instruction that starts there, unless that is the first.
    pub fn later_instruction_at(&self, offset: usize) -> Option<u32> {
        let is_start = self.words.get(offset / 64)?.starts >> (offset % 64) & 1 == 1;
        (is_start && offset > 0).then(|| self.position(offset as u64).0 as u32)
    }

    /// Whether the same instructions would count if something led there.
    pub fn allows_label_at(&self, offset: usize) -> bool {
        self.words.get(offset / 64).is_some_and(|it| (it.starts & !it.nop_ends) >> (offset % 64) & 1 == 1)
    }

    /// An offset as the number of instructions before it, and the bytes beyond those if it is not between two.
    #[inline]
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
            let skeleton = Skeleton::new(size, kept.iter());
            for offset in 0..size + 70 {
                let ends: Vec<_> = kept.iter().map(|it| it.offset + usize::from(it.length)).filter(|&it| it <= offset).collect();
                let is_between = kept.iter().any(|it| it.offset == offset);
                let rest = if is_between { 0 } else { offset - ends.last().unwrap_or(&0) };
                assert_eq!(skeleton.position(offset as u64), (ends.len() as u64, rest as u64));
            }
        }
    }
}
