//! Skips the lines of LLVM text that cannot start or end a function, and counts them.
//!
//! Three overlapping 64-byte loads give, for each newline, the first and third byte of the line
//! after it. `d_f` tells `define` from `declare` and from most labels. Hits are only candidates.

use crate::base::bytes::{LEVEL, positions, prefetch_ahead};
use crate::base::cursor::Reader;
use crate::base::error::Result;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};

/// The next newline in `bytes` before a line that may start with `define`, or with `}` inside a
/// function, or with white space outside one. Adds the newlines up to and including it to `lines`.
#[inline(always)]
fn find<S: Simd, const IN_FUNCTION: bool>(simd: S, bytes: &[u8], lines: &mut usize) -> Option<usize> {
    let (mut at, mut count) = (0, 0);
    while let Some(window) = bytes[at..].first_chunk::<67>() {
        prefetch_ahead(window);
        let newlines = positions(simd, u8x64::from_slice(simd, &window[..64]), b'\n');
        let first = u8x64::from_slice(simd, &window[1..65]);
        let third = u8x64::from_slice(simd, &window[3..]);
        let is = |bytes: u8x64<S>, byte| bytes.simd_eq(u8x64::splat(simd, byte));
        let special = if IN_FUNCTION { is(first, b'}') } else { is(first, b' ') | is(first, b'\t') };
        let hits = newlines & (special | (is(first, b'd') & is(third, b'f'))).to_bitmask();
        if hits != 0 {
            *lines += count + (newlines & (hits ^ (hits - 1))).count_ones() as usize;
            return Some(at + hits.trailing_zeros() as usize);
        }
        count += newlines.count_ones() as usize;
        at += 64;
    }
    // Too close to the end of the chunk to look ahead, so every line is a candidate.
    let newline = bytes[at..].iter().position(|&byte| byte == b'\n');
    *lines += count + usize::from(newline.is_some());
    newline.map(|offset| at + offset)
}

/// The start of the next candidate line after offset `at`, or `None` at the end of the input.
pub fn next_candidate<const IN_FUNCTION: bool>(
    reader: &mut impl Reader,
    at: usize,
    lines: &mut usize,
) -> Result<Option<usize>> {
    let newline =
        reader.seek(at, |chunk| dispatch!(*LEVEL, simd => find::<_, IN_FUNCTION>(simd, chunk, lines)))?;
    Ok((newline < reader.source().len()).then_some(newline + 1))
}
