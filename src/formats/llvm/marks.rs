//! Two bitmasks over an entity's text, made in one vector pass, that replace every loop over bytes.

use crate::base::bytes::{LEVEL, padded};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};

#[derive(Default)]
pub struct Marks {
    /// Sigils, quotes, comments, control bytes, and each space that more white space follows.
    attention: Vec<[u8; 8]>,
    /// The bytes that cannot be part of a plain name.
    name_ends: Vec<[u8; 8]>,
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
            let comments = within!(block, b';', b';') | within!(block, b'/', b'/');
            self.attention.push(((sigils | comments) & !lone_spaces).to_le_bytes());
            let letters = within!(block | u8x64::splat(simd, 0x20), b'a', b'z') | within!(block, b'0', b'9');
            let punctuation =
                within!(block, b'-', b'.') | within!(block, b'$', b'$') | within!(block, b'_', b'_');
            self.name_ends.push((!(letters | punctuation)).to_le_bytes());
        }
        // A word can be loaded from any byte.
        self.attention.push([0; 8]);
        self.name_ends.push([0; 8]);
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

/// Loads from the nearest byte, so that the first word nearly always has the bit and the branch is predicted.
#[inline(always)]
fn next_bit(words: &[[u8; 8]], mut at: usize) -> usize {
    loop {
        let word = words.as_flattened()[at / 8..].first_chunk().expect("a spare word follows the last bit");
        let ahead = u64::from_le_bytes(*word) >> (at % 8);
        if ahead != 0 {
            return at + ahead.trailing_zeros() as usize;
        }
        at += 56;
    }
}
