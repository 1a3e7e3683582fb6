//! Compares the candidate with the baseline as a side effect of scanning the baseline.

use crate::base::bytes::common_prefix;
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::sides::Sides;
use crate::base::source::Source;

/// A block that was just compared is still in the first-level cache when the scanner gets it.
const BLOCK: usize = 4 << 10;

/// Reads the baseline, and keeps track of how far the candidate repeats it.
pub struct Mirror<'s> {
    pub cursors: Sides<Cursor<'s>>,
    /// Where the repetition starts in the baseline and in the candidate.
    origin: Sides<usize>,
    /// The baseline offset up to which it is known to last.
    repeated: usize,
    diverged: bool,
    /// The length of a prefix that both inputs are already known to share.
    known_prefix: usize,
}

impl<'s> Mirror<'s> {
    pub fn new(sources: Sides<&'s Source<'s>>, known_prefix: usize) -> Self {
        Self {
            cursors: sources.map(Source::cursor),
            origin: Sides::both(0),
            repeated: 0,
            diverged: true,
            known_prefix,
        }
    }

    /// Lines the two inputs up at these offsets, keeping what is known if they already are.
    pub fn align(&mut self, at: Sides<usize>) {
        let same_shift = at.baseline.wrapping_sub(self.origin.baseline)
            == at.candidate.wrapping_sub(self.origin.candidate);
        if !(same_shift && (self.origin.baseline..self.repeated).contains(&at.baseline)) {
            let known = if at.baseline == at.candidate { self.known_prefix } else { 0 };
            (self.origin, self.repeated, self.diverged) = (at, known.max(at.baseline), false);
        }
    }

    pub fn repeats_up_to(&self, baseline_offset: usize) -> bool {
        baseline_offset <= self.repeated
    }
}

impl Reader for Mirror<'_> {
    fn source(&self) -> &Source<'_> {
        self.cursors.baseline.source()
    }

    #[inline]
    fn chunk(&mut self, at: usize, least: usize) -> Result<&[u8]> {
        let bytes = self.cursors.baseline.chunk(at, least)?;
        if self.diverged || at > self.repeated {
            return Ok(bytes);
        }
        let known = self.repeated - at;
        if known >= least.max(1).min(bytes.len()) {
            return Ok(&bytes[..known.min(bytes.len())]);
        }
        let block = &bytes[..bytes.len().min(least.max(known + BLOCK))];
        while self.repeated < at + block.len() {
            let old = &block[self.repeated - at..];
            let new = self
                .cursors
                .candidate
                .chunk(self.repeated - self.origin.baseline + self.origin.candidate, 1)?;
            let length = old.len().min(new.len());
            let equal = common_prefix(&old[..length], &new[..length]);
            self.repeated += equal;
            if equal < length || length == 0 {
                self.diverged = true;
                return Ok(bytes);
            }
        }
        Ok(block)
    }
}
