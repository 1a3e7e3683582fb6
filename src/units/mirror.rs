//! Compares the candidate with the baseline as a side effect of scanning the baseline.

use crate::bytes::common_prefix;
use crate::error::Result;
use crate::source::{Cursor, Reader, Source};

/// A block that was just compared is still in the first-level cache when the scanner gets it.
const BLOCK: usize = 4 << 10;

/// Reads the baseline, and keeps track of how far the candidate repeats it.
pub struct Mirror<'s> {
    pub baseline: Cursor<'s>,
    pub candidate: Cursor<'s>,
    /// Where the repetition starts in the baseline and in the candidate.
    origin: [usize; 2],
    /// The baseline offset up to which it is known to last.
    repeated: usize,
    diverged: bool,
    /// The length of a prefix that both inputs are already known to share.
    known_prefix: usize,
}

impl<'s> Mirror<'s> {
    pub fn new([baseline, candidate]: [&'s Source<'s>; 2], known_prefix: usize) -> Self {
        let (baseline, candidate) = (baseline.cursor(), candidate.cursor());
        Self { baseline, candidate, origin: [0; 2], repeated: 0, diverged: true, known_prefix }
    }

    /// Lines the two inputs up at these offsets, keeping what is known if they already are.
    pub fn align(&mut self, at: [usize; 2]) {
        let same_shift = at[0].wrapping_sub(self.origin[0]) == at[1].wrapping_sub(self.origin[1]);
        if !(same_shift && (self.origin[0]..self.repeated).contains(&at[0])) {
            let known = if at[0] == at[1] { self.known_prefix } else { 0 };
            (self.origin, self.repeated, self.diverged) = (at, known.max(at[0]), false);
        }
    }

    pub fn repeats_up_to(&self, baseline_offset: usize) -> bool {
        baseline_offset <= self.repeated
    }
}

impl Reader for Mirror<'_> {
    fn source(&self) -> &Source<'_> {
        self.baseline.source()
    }

    #[inline]
    fn chunk(&mut self, at: usize, least: usize) -> Result<&[u8]> {
        let bytes = self.baseline.chunk(at, least)?;
        if self.diverged || at > self.repeated {
            return Ok(bytes);
        }
        let known = self.repeated - at;
        if known >= least.max(1).min(bytes.len()) {
            return Ok(&bytes[..known.min(bytes.len())]);
        }
        let block = &bytes[..bytes.len().min(least.max(known + BLOCK))];
        while self.repeated < at + block.len() {
            let ours = &block[self.repeated - at..];
            let theirs = self.candidate.chunk(self.repeated - self.origin[0] + self.origin[1], 1)?;
            let length = ours.len().min(theirs.len());
            let equal = common_prefix(&ours[..length], &theirs[..length]);
            self.repeated += equal;
            if equal < length || length == 0 {
                self.diverged = true;
                return Ok(bytes);
            }
        }
        Ok(block)
    }
}
