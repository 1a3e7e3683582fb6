//! Small helpers on byte slices, and the vector primitives that the scanners share.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use std::ops::Range;
use std::sync::LazyLock;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// The widest vector instructions that this processor has.
pub static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

/// Bit `n` is set when byte `n` of `block` is `byte`.
#[inline(always)]
pub fn positions<S: Simd>(simd: S, block: u8x64<S>, byte: u8) -> u64 {
    block.simd_eq(u8x64::splat(simd, byte)).to_bitmask()
}

/// Up to 64 bytes as a vector, filled up with zeros.
#[inline(always)]
pub fn padded<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
    if let Some(block) = bytes.first_chunk::<64>() {
        return u8x64::from_slice(simd, block);
    }
    let mut block = [0; 64];
    block[..bytes.len()].copy_from_slice(bytes);
    u8x64::from_slice(simd, &block)
}

/// Asks for memory a page past `block`. The processor's own prefetching stops at each page's end.
#[inline(always)]
pub fn prefetch_ahead(block: &[u8]) {
    let ahead = block.as_ptr().wrapping_add(4096);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault, whatever the address, and all x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(ahead.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint that cannot fault, whatever the address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) ahead, options(nostack, readonly, preserves_flags));
    }
}

/// How many leading bytes `a` and `b` share.
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let length = a.len().min(b.len());
    dispatch!(*LEVEL, simd => common_prefix_with(simd, &a[..length], &b[..length]))
}

#[inline(always)]
fn common_prefix_with<S: Simd>(simd: S, a: &[u8], b: &[u8]) -> usize {
    let mut shared = 0;
    for (x, y) in a.as_chunks::<64>().0.iter().zip(b.as_chunks::<64>().0) {
        prefetch_ahead(x);
        prefetch_ahead(y);
        if !u8x64::from_slice(simd, x).simd_eq(u8x64::from_slice(simd, y)).all_true() {
            break;
        }
        shared += 64;
    }
    let equal = padded(simd, &a[shared..]).simd_eq(padded(simd, &b[shared..])).to_bitmask();
    a.len().min(shared + equal.trailing_ones() as usize)
}

/// Takes a buffer out to be filled anew. The compiler keeps a local vector's length in a register.
pub fn emptied<T>(buffer: &mut Vec<T>) -> Vec<T> {
    buffer.clear();
    std::mem::take(buffer)
}

/// Empties a buffer, with room for `length` items. Growing it instead would copy, and so touch, all its old memory.
pub fn reset<T>(buffer: &mut Vec<T>, length: usize) {
    buffer.clear();
    if buffer.capacity() < length {
        *buffer = Vec::with_capacity(length.max(2 * buffer.capacity()));
    }
}

pub fn count_newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.trim_prefix(BOM)
}

pub fn without_cr(line: &[u8]) -> &[u8] {
    line.trim_suffix(b"\r")
}

/// The range of each line, without its LF or CRLF.
pub fn line_ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let unfinished = text.last().is_some_and(|last| *last != b'\n').then_some(text.len());
    memchr::memchr_iter(b'\n', text).chain(unfinished).map(move |end| {
        let line = start..start + without_cr(&text[start..end]).len();
        start = end + 1;
        line
    })
}

/// How many leading bytes satisfy `test`.
#[inline]
pub fn run_length(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

pub fn parse<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    std::str::from_utf8(digits).ok()?.parse().ok()
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_prefix_finds_every_offset() {
        let text = vec![7; 9000];
        for at in (0..600).chain(8100..9000) {
            let mut other = text.clone();
            other[at] = 8;
            assert_eq!(common_prefix(&text, &other), at);
            assert_eq!(common_prefix(&text, &text[..at]), at);
        }
    }
}
