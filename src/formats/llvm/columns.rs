//! Copies what the marks have left of a text into the columns of its normal form.

use super::marks::{Block, Marks};
use crate::base::bits::{ones, through, words};
use crate::base::bytes::{LEVEL, padded, positions};
use crate::model::lines::{LOCAL_MARK, LineEnd, Lines, REFERENCE_MARK};
use crate::model::sink::LineRole;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, mask8x64, u8x64};
use std::ops::Range;

impl Block {
    fn compared(&self) -> u64 {
        !(self.dropped | self.remarks)
    }

    fn shown(&self) -> u64 {
        !(self.dropped | self.references | self.newlines)
    }
}

#[inline(always)]
fn replace<S: Simd>(simd: S, bytes: u8x64<S>, bits: u64, byte: u8) -> u8x64<S> {
    mask8x64::from_bitmask(simd, bits).select(u8x64::splat(simd, byte), bytes)
}

#[inline(always)]
fn append<S: Simd>(simd: S, column: &mut Vec<u8>, bytes: u8x64<S>, bits: u64) {
    let length = column.len() + bits.count_ones() as usize;
    column.extend_from_slice(bytes.compress(mask8x64::from_bitmask(simd, bits)).as_slice());
    column.truncate(length);
}

fn role_of(compared: &[u8]) -> LineRole {
    match compared {
        [b'}', ..] => LineRole::Footer,
        [LOCAL_MARK, rest @ ..] if rest.starts_with(b" = alloca ") => LineRole::Slot,
        _ => LineRole::Plain,
    }
}

pub struct Columns<'a> {
    pub text: &'a [u8],
    pub marks: &'a Marks,
    pub lines: &'a mut Lines,
    pub shows: bool,
    /// The line of the real file that has been reached.
    pub position: u64,
    /// How many of the locals and of the references have their places in the shown text, not in `text`.
    pub placed: (usize, usize),
}

impl Columns<'_> {
    /// Adds the lines in `range`.
    pub fn add(&mut self, range: Range<usize>) {
        let (start, first_line) = (self.lines.compared.len(), self.lines.ends.len());
        dispatch!(*LEVEL, simd => self.compare(simd, range.clone()));
        // The text's end is no real newline.
        self.lines.compared[start..].last_mut().into_iter().for_each(|last| *last = b'\n');
        if self.shows {
            dispatch!(*LEVEL, simd => self.show(simd, range, start));
            let mut start = start;
            for end in &mut self.lines.ends[first_line..] {
                let line = &self.lines.compared[std::mem::replace(&mut start, end.compared as usize)..];
                end.role = if end.role == LineRole::Plain { role_of(line) } else { end.role };
            }
        }
    }

    #[inline(always)]
    fn compare<S: Simd>(&mut self, simd: S, range: Range<usize>) {
        let (mut compared, blocks) = (std::mem::take(&mut self.lines.compared), &self.marks.blocks[..]);
        compared.reserve(range.len() + 64);
        for (index, bits) in words(range) {
            let (block, bytes) = (&blocks[index], padded(simd, &self.text[64 * index..]));
            let bytes = replace(simd, bytes, block.blanks, b' ');
            let bytes = replace(
                simd,
                replace(simd, bytes, block.locals, LOCAL_MARK),
                block.references,
                REFERENCE_MARK,
            );
            append(simd, &mut compared, bytes, block.compared() & bits);
        }
        self.lines.compared = compared;
    }

    #[inline(always)]
    fn show<S: Simd>(&mut self, simd: S, range: Range<usize>, mut compared: usize) {
        let Lines { text, locals, references, ends, .. } = &mut *self.lines;
        text.reserve(range.len() + 64);
        let (mut text_before, mut has_label) = (Vec::with_capacity(range.len() / 64 + 2), false);
        let (mut local_count, mut reference_count) = self.placed;
        for (index, bits) in words(range.clone()) {
            let (block, bytes) = (&self.marks.blocks[index], padded(simd, &self.text[64 * index..]));
            let newlines = positions(simd, bytes, b'\n') & bits;
            let mut labels = block.labels & bits;
            for last in ones((block.newlines & !block.dropped | block.breaks) & bits) {
                let count = |mask: u64| (mask & bits & through(last)).count_ones();
                let is_before = |place: u32| place as usize <= 64 * index + last;
                reference_count +=
                    references[reference_count..].iter().take_while(|it| is_before(it.place)).count();
                let is_label = std::mem::take(&mut has_label) | (count(labels) > 0);
                labels &= !through(last);
                ends.push(LineEnd {
                    compared: compared as u32 + count(block.compared()),
                    text: text.len() as u32 + count(block.shown()),
                    locals: local_count as u32 + count(block.locals | block.labels),
                    references: reference_count as u32,
                    position: self.position + u64::from(count(newlines & !(1 << last))),
                    role: if is_label { LineRole::Label } else { LineRole::Plain },
                });
            }
            has_label |= labels != 0;
            compared += (block.compared() & bits).count_ones() as usize;
            local_count += ((block.locals | block.labels) & bits).count_ones() as usize;
            self.position += u64::from(newlines.count_ones());
            text_before.push((text.len() as u32, block.shown() & bits));
            append(simd, text, replace(simd, bytes, block.blanks, b' '), block.shown() & bits);
        }
        let in_shown = |offset: u32| {
            let (before, shown) = text_before[offset as usize / 64 - range.start / 64];
            before + (shown & through(offset as usize) >> 1).count_ones()
        };
        for local in &mut locals[self.placed.0..local_count] {
            let start = in_shown(local.start);
            (local.start, local.end) = (start, start + local.end - local.start);
        }
        references[self.placed.1..reference_count].iter_mut().for_each(|it| it.place = in_shown(it.place));
        self.placed = (local_count, reference_count);
    }

    /// Adds the label of an entry block that has none. Its local is the next one.
    pub fn add_entry(&mut self) {
        let Lines { compared, text, locals, ends, .. } = &mut *self.lines;
        compared.extend([LOCAL_MARK, b':', b'\n']);
        if self.shows {
            let (local, start) = (&mut locals[self.placed.0], text.len() as u32);
            (local.start, local.end) = (start, start + "entry".len() as u32);
            text.extend(b"entry:");
            self.placed.0 += 1;
            ends.push(LineEnd {
                compared: compared.len() as u32,
                text: text.len() as u32,
                locals: self.placed.0 as u32,
                references: self.placed.1 as u32,
                position: self.position - 1,
                role: LineRole::Label,
            });
        }
    }
}
