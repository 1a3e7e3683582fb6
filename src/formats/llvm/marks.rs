//! Two bitmasks over an entity's text, made in one vector pass, that replace every loop over bytes.

use crate::base::bytes::{LEVEL, padded};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};

#[derive(Default)]
pub struct Marks {
    /// Sigils, quotes, comments, control bytes, and each space that more white space follows.
    attention: Vec<u64>,
    /// The bytes that cannot be part of a plain name.
    name_ends: Vec<u64>,
}

impl Marks {
    pub fn read(&mut self, text: &[u8]) {
        dispatch!(*LEVEL, simd => self.read_with(simd, text));
    }

    #[inline(always)]
    fn read_with<S: Simd>(&mut self, simd: S, text: &[u8]) {
        self.attention.clear();
        self.name_ends.clear();
        // Padding is zeros, so both masks have a bit at the end of the text.
        for at in (0..=text.len()).step_by(64) {
            let (block, next) =
                (padded(simd, &text[at..]), padded(simd, text.get(at + 1..).unwrap_or_default()));
            macro_rules! within {
                ($bytes:expr, $low:literal, $high:literal) => {
                    ($bytes - u8x64::splat(simd, $low)).simd_le(u8x64::splat(simd, $high - $low)).to_bitmask()
                };
            }
            let lone_spaces = within!(block, b' ', b' ') & !within!(next, 0, b' ');
            let sigils = within!(block, 0, b'#') | within!(block, b'%', b'%') | within!(block, b'@', b'@');
            self.attention
                .push((sigils | within!(block, b';', b';') | within!(block, b'/', b'/')) & !lone_spaces);
            let letters = within!(block | u8x64::splat(simd, 0x20), b'a', b'z') | within!(block, b'0', b'9');
            let punctuation =
                within!(block, b'-', b'.') | within!(block, b'$', b'$') | within!(block, b'_', b'_');
            self.name_ends.push(!(letters | punctuation));
        }
    }

    /// `at` is at most the text's length, and so is the result.
    #[inline(always)]
    pub fn next_attention(&self, at: usize) -> usize {
        next_bit(&self.attention, at)
    }

    #[inline(always)]
    pub fn name_end(&self, at: usize) -> usize {
        next_bit(&self.name_ends, at)
    }
}

#[inline(always)]
fn next_bit(words: &[u64], at: usize) -> usize {
    let mut word = at / 64;
    let ahead = words[word] >> (at % 64);
    if ahead != 0 {
        return at + ahead.trailing_zeros() as usize;
    }
    loop {
        word += 1;
        if words[word] != 0 {
            return word * 64 + words[word].trailing_zeros() as usize;
        }
    }
}
