//! Masks with a bit for each byte of a text, in words of 64.

use std::ops::Range;

/// Each word that `range` touches, with the bits of it that are in the range.
#[inline(always)]
pub fn words(range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, u64)> {
    (range.start / 64..range.end.div_ceil(64)).map(move |word| {
        let from_start = u64::MAX << range.start.saturating_sub(64 * word);
        (word, from_start & u64::MAX >> (64 * word + 64).saturating_sub(range.end))
    })
}

/// The bits up to and including the one for `offset`.
#[inline(always)]
pub fn through(offset: usize) -> u64 {
    u64::MAX >> (63 - offset % 64)
}

/// The offset of each bit in its word.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Adds the offset of each bit, counted from `start`. Up to `USUAL` of them take no branch on their count.
#[inline(always)]
pub fn push_offsets<const USUAL: usize>(offsets: &mut Vec<u32>, start: usize, mut bits: u64) {
    let length = offsets.len() + bits.count_ones() as usize;
    loop {
        offsets.extend_from_slice(&std::array::from_fn::<_, USUAL, _>(|_| {
            let offset = start as u32 + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
            offset
        }));
        if bits == 0 {
            return offsets.truncate(length);
        }
    }
}

/// Follows runs of bits from word to word.
#[derive(Default)]
pub struct Runs {
    /// A run reaches into the next word, or starts there.
    carry: u64,
}

impl Runs {
    /// As if a mark stood before the first word.
    pub fn at_start() -> Self {
        Self { carry: 1 }
    }

    /// The bits of `runs` that directly follow each of `marks`, and the bit at which each such run has ended.
    /// No mark lies in the run of another.
    #[inline(always)]
    pub fn follow(&mut self, runs: u64, marks: u64) -> (u64, u64) {
        let (sum, goes_on) = runs.overflowing_add(marks << 1 | self.carry);
        self.carry = u64::from(goes_on) | marks >> 63;
        (runs & !sum, sum & !runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_cover_their_range_and_no_more() {
        for start in [0, 1, 63, 64, 65, 128] {
            for end in [start, start + 1, 129, 191, 192, 193] {
                let mut offsets = Vec::new();
                words(start..end).for_each(|(word, bits)| push_offsets::<4>(&mut offsets, 64 * word, bits));
                assert_eq!(offsets, Vec::from_iter(start as u32..end as u32));
            }
        }
    }

    #[test]
    fn a_run_goes_on_in_the_next_word() {
        let mut runs = Runs::default();
        assert_eq!(runs.follow(0b11 << 62 | 0b0110_0110, 1 << 62 | 0b1001), (1 << 63 | 0b110, 0b1_1000));
        assert_eq!(runs.follow(0b1011, 0), (0b11, 0b100));
    }
}
