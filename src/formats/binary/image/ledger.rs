//! Records which bytes of a file's headers and tables have been accounted for.
//!
//! A reader claims bytes once their meaning is in a [`Record`](super::record::Record), or once it has
//! checked that they follow from other bytes. What nothing claims is compared as it is.

use object::pod::{Pod, bytes_of, bytes_of_slice};
use std::ops::Range;

/// The only bytes that may differ without being compared. `docs/noise.md` lists them for users.
#[derive(Clone, Copy, PartialEq)]
pub enum Excuse {
    Debug,
    Stamp,
    Padding,
}

pub struct Ledger<'a> {
    pub file: &'a [u8],
    /// A bit for each byte.
    claimed: Vec<u64>,
    pub excused: Vec<(Excuse, &'a [u8])>,
}

impl<'a> Ledger<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { file, claimed: vec![0; file.len() / 64 + 1], excused: Vec::new() }
    }

    /// Where a part of the file lies in it.
    pub fn range_of(&self, part: &[u8]) -> Range<usize> {
        self.file.subslice_range(part).map_or_default(Range::from)
    }

    pub fn claim(&mut self, part: &[u8]) {
        let Range { start, end } = self.range_of(part);
        let (from_start, before_end) = (u64::MAX << (start % 64), !(u64::MAX << (end % 64)));
        match &mut self.claimed[start / 64..=end / 64] {
            [first, between @ .., last] => {
                (*first, *last) = (*first | from_start, *last | before_end);
                between.fill(u64::MAX);
            }
            only => only[0] |= from_start & before_end,
        }
    }

    pub fn claim_struct(&mut self, value: &impl Pod) {
        self.claim(bytes_of(value));
    }

    pub fn claim_array(&mut self, values: &[impl Pod]) {
        self.claim(bytes_of_slice(values));
    }

    /// The string that starts at `offset` of `table`, with its terminator.
    pub fn claim_string(&mut self, table: &'a [u8], offset: usize) -> Option<&'a [u8]> {
        let rest = table.get(offset..)?;
        let length = memchr::memchr(0, rest)?;
        self.claim(&rest[..=length]);
        Some(&rest[..length])
    }

    pub fn excuse(&mut self, excuse: Excuse, part: &'a [u8]) {
        self.claim(part);
        self.excused.push((excuse, part));
    }

    /// The first offset of `range` whose byte is claimed, or is not, as asked. Else the range's end.
    pub fn next(&self, range: Range<usize>, is_claimed: bool) -> usize {
        let (flip, mut at) = (if is_claimed { 0 } else { u64::MAX }, range.start);
        while at < range.end {
            let ahead = (self.claimed[at / 64] ^ flip) >> (at % 64);
            if ahead != 0 {
                return range.end.min(at + ahead.trailing_zeros() as usize);
            }
            at = (at / 64 + 1) * 64;
        }
        range.end
    }

    pub fn unclaimed(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut at = range.start;
        std::iter::from_fn(move || {
            let start = self.next(at..range.end, false);
            at = self.next(start..range.end, true);
            (start < at).then_some(start..at)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_claimed_is_not_left() {
        let file = [0; 200];
        for start in [0, 1, 63, 64, 65] {
            for end in [66, 127, 128, 129, 200] {
                let mut ledger = Ledger::new(&file);
                ledger.claim(&file[start..end]);
                let expected: Vec<_> = [0..start, end..200].into_iter().filter(|it| !it.is_empty()).collect();
                assert_eq!(ledger.unclaimed(0..200).collect::<Vec<_>>(), expected);
            }
        }
    }
}
