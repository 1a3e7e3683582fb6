//! The longest common subsequence of two lists, 64 items at a time.
//!
//! This is the usual table of best totals, with each row kept as bits: one for each place where the total stays level.
//! An addition carries a whole row to the next (Allison and Dix, 1986; Hyyrö, 2004).

use crate::base::sides::Sides;

/// For each item, whether it is in the subsequence. The tokens are below `count`.
///
/// The way back through the table leaves out all that it can, so the pairs come as early as they can. That matters in a
/// window, whose last items have their partners beyond it.
pub fn find(tokens: Sides<&[u32]>, count: usize) -> Sides<Vec<bool>> {
    let words = tokens.candidate.len().div_ceil(64);
    let mut places = vec![0u64; count * words];
    for (at, &token) in tokens.candidate.iter().enumerate() {
        places[token as usize * words + at / 64] |= 1 << (at % 64);
    }
    // A row for each length of the baseline's head.
    let mut rows = vec![u64::MAX; (tokens.baseline.len() + 1) * words];
    for (row, &token) in tokens.baseline.iter().enumerate() {
        let (last, next) = rows[row * words..][..2 * words].split_at_mut(words);
        let mut carry = false;
        for ((next, &last), &places) in next.iter_mut().zip(&*last).zip(&places[token as usize * words..]) {
            let (sum, first) = last.overflowing_add(last & places);
            let (sum, second) = sum.overflowing_add(carry.into());
            (*next, carry) = (sum | last & !places, first | second);
        }
    }
    let adds_nothing = |row: usize, item: usize| rows[row * words + item / 64] >> (item % 64) & 1 == 1;
    let mut is_shared = tokens.map(|it| vec![false; it.len()]);
    let Sides { baseline: mut row, candidate: mut length } = tokens.map(<[u32]>::len);
    while row > 0 && length > 0 {
        if adds_nothing(row, length - 1) {
            length -= 1;
            continue;
        }
        row -= 1;
        if adds_nothing(row, length - 1) {
            length -= 1;
            (is_shared.baseline[row], is_shared.candidate[length]) = (true, true);
        }
    }
    is_shared
}
