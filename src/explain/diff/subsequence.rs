//! The longest common subsequence of two lists, 64 items at a time.
//!
//! This is the usual table of best totals, with each row kept as bits: one for each place where the total drops.
//! An addition carries a whole row to the next (Allison and Dix, 1986; Hyyrö, 2004).

use crate::base::sides::{Side, Sides};
use imara_diff::Token;

pub struct Subsequence<'t> {
    tokens: Sides<&'t [Token]>,
    words: usize,
    /// A row for each length of the candidate's tail. A bit is set if the baseline's item, counted from its end,
    /// adds nothing to those after it.
    rows: Vec<u64>,
}

impl<'t> Subsequence<'t> {
    /// Past this, its table no longer fits in the cache.
    pub fn fits(lengths: Sides<usize>) -> bool {
        lengths.baseline.div_ceil(64) * (lengths.baseline + lengths.candidate) <= 1 << 19
    }

    /// The tokens are below `count`.
    pub fn new(tokens: Sides<&'t [Token]>, count: usize) -> Self {
        let words = tokens.baseline.len().div_ceil(64);
        let mut places = vec![0u64; count * words];
        for (at, token) in tokens.baseline.iter().rev().enumerate() {
            places[token.0 as usize * words + at / 64] |= 1 << (at % 64);
        }
        let mut rows = vec![u64::MAX; (tokens.candidate.len() + 1) * words];
        for (row, token) in tokens.candidate.iter().rev().enumerate() {
            let (last, next) = rows[row * words..][..2 * words].split_at_mut(words);
            let mut carry = false;
            for ((next, &last), &places) in
                next.iter_mut().zip(&*last).zip(&places[token.0 as usize * words..])
            {
                let (sum, first) = last.overflowing_add(last & places);
                let (sum, second) = sum.overflowing_add(carry.into());
                (*next, carry) = (sum | last & !places, first | second);
            }
        }
        Self { tokens, words, rows }
    }

    /// Which side has the item at these places to itself, if any.
    #[inline]
    pub fn lone(&self, at: Sides<usize>) -> Option<Side> {
        let rest = Sides::from_fn(|side| &self.tokens[side][at[side]..]);
        match (rest.baseline.split_first(), rest.candidate.first()) {
            (None, _) => Some(Side::Candidate),
            (Some((old, _)), Some(new)) if old == new => None,
            (Some((_, after)), _) => {
                let word = self.rows[rest.candidate.len() * self.words + after.len() / 64];
                Some(if word >> (after.len() % 64) & 1 == 1 { Side::Baseline } else { Side::Candidate })
            }
        }
    }
}
