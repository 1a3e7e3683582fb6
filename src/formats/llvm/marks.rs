//! Bit masks over an entity's text, which say what each byte is and whether it counts.
//!
//! The usual line has only locals, labels and white space to take out. Arithmetic on the masks finds those, 64 bytes
//! at a time and without a branch on what they hold.

use crate::base::bits::{Runs, push_offsets, words};
use crate::base::bytes::{LEVEL, emptied, padded, positions};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use std::ops::Range;

/// The masks of 64 bytes.
#[derive(Clone, Copy, Default)]
pub struct Block {
    /// White space other than newlines, and comments.
    pub blanks: u64,
    /// Those that end a line, so none in a string. The text's end counts as one.
    pub newlines: u64,
    /// What a name can consist of. A string is all such bytes.
    pub names: u64,
    colons: u64,
    equals: u64,
    /// Each line's first byte that is not blank.
    pub firsts: u64,
    /// The `%` of each local, and the first byte of each label that is defined.
    pub locals: u64,
    pub labels: u64,
    /// The locals that start a line and are defined there.
    pub definitions: u64,
    /// The sigil of each name that stands for an entity.
    pub references: u64,
    /// Shown but not compared.
    pub remarks: u64,
    /// Neither shown nor compared.
    pub dropped: u64,
    /// The last bytes of the pieces in which a long line is shown.
    pub breaks: u64,
}

#[derive(Default)]
pub struct Marks {
    pub blocks: Vec<Block>,
    /// The offsets of quotes, comments and the sigils of global names.
    pub attention: Vec<u32>,
    /// Where each local starts and ends.
    pub starts: Vec<u32>,
    pub ends: Vec<u32>,
}

/// Also gives the bytes that need attention.
#[inline(always)]
fn classify<S: Simd>(simd: S, bytes: u8x64<S>) -> (Block, u64) {
    macro_rules! within {
        ($bytes:expr, $low:literal, $high:literal) => {
            ($bytes - u8x64::splat(simd, $low)).simd_le(u8x64::splat(simd, $high - $low))
        };
    }
    macro_rules! is {
        ($($byte:literal)|+) => {
            $(bytes.simd_eq(u8x64::splat(simd, $byte)))|+
        };
    }
    let letters = within!(bytes | u8x64::splat(simd, 0x20), b'a', b'z') | within!(bytes, b'0', b'9');
    let newlines = positions(simd, bytes, b'\n');
    let block = Block {
        blanks: within!(bytes, 0, b' ').to_bitmask() & !newlines,
        newlines,
        // For AVX2, the compiler would otherwise store this mask a bit at a time.
        names: std::hint::black_box((letters | within!(bytes, b'-', b'.') | is!(b'$' | b'_')).to_bitmask()),
        colons: positions(simd, bytes, b':'),
        equals: positions(simd, bytes, b'='),
        locals: positions(simd, bytes, b'%'),
        ..Block::default()
    };
    (block, (within!(bytes, b'!', b'#') | is!(b'@' | b';' | b'/')).to_bitmask())
}

impl Marks {
    pub fn read(&mut self, text: &[u8]) {
        dispatch!(*LEVEL, simd => self.read_with(simd, text));
    }

    #[inline(always)]
    fn read_with<S: Simd>(&mut self, simd: S, text: &[u8]) {
        let (mut blocks, mut attention) = (emptied(&mut self.blocks), emptied(&mut self.attention));
        blocks.reserve(text.len() / 64 + 2);
        for index in 0..text.len() / 64 + 1 {
            let (block, own) = classify(simd, padded(simd, &text[64 * index..]));
            blocks.push(block);
            push_offsets::<2>(&mut attention, 64 * index, own);
        }
        (self.blocks, self.attention) = (blocks, attention);
        // The padding is blank, and with one more block it can be looked ahead to.
        let (last, end) = (&mut self.blocks[text.len() / 64], 1 << (text.len() % 64));
        (last.newlines, last.blanks) = (last.newlines | end, last.blanks & !end);
        self.blocks.push(Block { blanks: u64::MAX, ..Block::default() });
    }

    #[inline(always)]
    pub fn change(&mut self, range: Range<usize>, change: impl Fn(&mut Block, u64)) {
        words(range).for_each(|(block, bits)| change(&mut self.blocks[block], bits));
    }

    /// The block of an offset, and its bit there.
    #[inline(always)]
    pub fn at(&mut self, offset: usize) -> (&mut Block, u64) {
        (&mut self.blocks[offset / 64], 1 << (offset % 64))
    }

    /// Nothing in a comment or a string means what it does elsewhere.
    pub fn make_opaque(&mut self, range: Range<usize>, is_blank: bool) {
        self.change(range, |block, bits| {
            for mask in [
                &mut block.blanks,
                &mut block.newlines,
                &mut block.names,
                &mut block.colons,
                &mut block.equals,
                &mut block.locals,
            ] {
                *mask &= !bits;
            }
            *(if is_blank { &mut block.blanks } else { &mut block.names }) |= bits;
        });
    }

    /// The first offset from `at` on that is in a mask. There must be one.
    #[inline(always)]
    pub fn next(&self, at: usize, mask: impl Fn(&Block) -> u64) -> usize {
        let (mut block, mut wanted) = (at / 64, u64::MAX << (at % 64));
        while mask(&self.blocks[block]) & wanted == 0 {
            (block, wanted) = (block + 1, u64::MAX);
        }
        64 * block + (mask(&self.blocks[block]) & wanted).trailing_zeros() as usize
    }

    /// The last offset of `range` that is in a mask.
    #[inline(always)]
    pub fn previous(&self, range: Range<usize>, mask: impl Fn(&Block) -> u64) -> Option<usize> {
        words(range).rev().find_map(|(block, bits)| {
            Some(64 * block + (mask(&self.blocks[block]) & bits).highest_one()? as usize)
        })
    }

    #[inline(always)]
    pub fn has(&self, offset: usize, mask: impl Fn(&Block) -> u64) -> bool {
        mask(&self.blocks[offset / 64]) >> (offset % 64) & 1 == 1
    }

    /// Has what was taken for a local compared as it is.
    pub fn make_text(&mut self, written: Range<usize>) {
        self.change(written, |block, bits| {
            (block.locals, block.remarks) = (block.locals & !bits, block.remarks & !bits)
        });
    }

    #[inline(always)]
    pub fn local(&self, index: usize) -> Range<usize> {
        self.starts[index] as usize..self.ends[index] as usize
    }

    #[inline(always)]
    pub fn name_end(&self, at: usize) -> usize {
        self.next(at, |block| !block.names)
    }

    /// Drops empty lines, and all white space but one byte between two words. Finds the labels from `body` on,
    /// and the locals that are assigned to.
    pub fn find_lines(&mut self, text: &[u8], body: usize) {
        let mut word_ends = emptied(&mut self.ends);
        dispatch!(*LEVEL, _simd => find_lines(&mut self.blocks, &mut word_ends));
        for end in word_ends.iter().map(|&end| end as usize) {
            let start = self.previous(0..end, |it| it.firsts).unwrap_or(0);
            let (block, bit) = self.at(start);
            if text[start] == b'%' {
                block.definitions &=
                    if text[end..].trim_ascii_start().starts_with(b"=") { u64::MAX } else { !bit };
            } else if end >= body {
                for mask in [&mut block.locals, &mut block.labels, &mut block.definitions] {
                    *mask |= bit;
                }
            }
        }
        self.ends = word_ends;
    }

    /// Lists the locals, and makes remarks of their names.
    pub fn find_locals(&mut self) {
        dispatch!(*LEVEL, _simd => self.list_locals());
    }

    #[inline(always)]
    fn list_locals(&mut self) {
        let (mut starts, mut ends) = (emptied(&mut self.starts), emptied(&mut self.ends));
        let mut names = Runs::default();
        for (index, block) in self.blocks.iter_mut().enumerate() {
            let (rest, own_ends) = names.follow(block.names, block.locals);
            block.remarks |= rest;
            push_offsets::<5>(&mut starts, 64 * index, block.locals);
            push_offsets::<5>(&mut ends, 64 * index, own_ends);
        }
        (self.starts, self.ends) = (starts, ends);
    }
}

/// Lists the ends of the first words that need a closer look: a label, or a local without a plain ` =` after it.
#[inline(always)]
fn find_lines(blocks: &mut [Block], word_ends: &mut Vec<u32>) {
    let (mut indents, mut first_words, mut results) = (Runs::at_start(), Runs::default(), Runs::default());
    let (mut rest, mut start) = (blocks, 0);
    while let [block, later @ ..] = rest
        && let Some(next) = later.first()
    {
        let (indent, firsts) = indents.follow(block.blanks, block.newlines);
        let before_space = (block.blanks | block.newlines) >> 1 | (next.blanks | next.newlines) << 63;
        block.dropped |= indent | block.blanks & before_space | firsts & block.newlines;
        (block.firsts, block.definitions) = (firsts & !block.newlines, firsts & block.locals);
        let labels = first_words.follow(block.names, firsts & block.names).1 & block.colons;
        let assigned = block.blanks & (block.equals >> 1 | next.equals << 63);
        let unusual = results.follow(block.names, block.definitions).1 & !assigned;
        push_offsets::<1>(word_ends, start, labels | unusual);
        (rest, start) = (later, start + 64);
    }
}
