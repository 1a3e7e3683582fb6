//! The module-level lines of LLVM text: every line outside a function that is not empty.

use crate::bytes::{count_newlines, lines, without_cr};
use crate::error::Result;
use crate::source::{Cursor, Reader, Source, shared_length};
use crate::text::Text;
use crate::units::compare::ModuleDifference;
use crate::units::{Piece, Step, numbered};
use std::ops::Range;

/// Hands each line to `each`, with its number.
pub fn for_each(source: &Source, steps: &[Step], mut each: impl FnMut(usize, &[u8])) -> Result<()> {
    let mut cursor = source.cursor();
    for (first, step) in numbered(steps) {
        let numbered_lines = (first..).zip(lines(cursor.slice(step.gap())?));
        numbered_lines.filter(|(_, line)| !line.is_empty()).for_each(|(number, line)| each(number, line));
    }
    Ok(())
}

/// A position in one side's module-level text.
struct Walk<'s> {
    cursor: Cursor<'s>,
    steps: &'s [Step],
    index: usize,
    /// What is left of the gap of `steps[index]`.
    rest: Range<usize>,
}

impl<'s> Walk<'s> {
    fn new(source: &'s Source<'s>, steps: &'s [Step]) -> Self {
        Self { cursor: source.cursor(), steps, index: 0, rest: steps.first().map_or(0..0, Step::gap) }
    }

    /// Moves on to text that may hold a line. False at the end.
    fn reach_text(&mut self) -> bool {
        while self.rest.is_empty() {
            let Some(step) = self.steps.get(self.index + 1) else { return false };
            self.index += 1;
            // A gap of nothing but newlines need not be read.
            if step.gap().len() > step.lines_before {
                self.rest = step.gap();
            }
        }
        true
    }

    fn next_line(&mut self) -> Result<Option<Range<usize>>> {
        while self.reach_text() {
            let (start, end) = (self.rest.start, self.cursor.line_end(self.rest.start)?);
            self.rest.start = end + 1;
            let length = without_cr(self.cursor.slice(start..end)?).len();
            if length > 0 {
                return Ok(Some(start..start + length));
            }
        }
        Ok(None)
    }

    fn piece(&mut self, line: Range<usize>) -> Result<Piece> {
        let (mut number, step) = numbered(self.steps).nth(self.index).expect("the line lies in this step");
        self.cursor.visit(step.start..line.start, |bytes| number += count_newlines(bytes))?;
        Ok(Piece { label: format!("line {number}").into(), text: Text::decode(self.cursor.slice(line)?) })
    }
}

/// Passes over the whole lines that both sides have next.
fn skip_shared<'s>(a: &mut Walk<'s>, b: &mut Walk<'s>) -> Result<()> {
    while a.reach_text() && b.reach_text() {
        let most = a.rest.len().min(b.rest.len());
        let (ours, theirs) = (&a.steps[a.index], &b.steps[b.index]);
        let twins =
            ours.twin == Some(theirs.start) && a.rest.start - ours.start == b.rest.start - theirs.start;
        let mut shared = if twins {
            most
        } else {
            shared_length([&mut a.cursor, &mut b.cursor], [a.rest.start, b.rest.start], most)?
        };
        let whole = shared == a.rest.len() && shared == b.rest.len();
        while !whole && shared > 0 {
            let from = shared.saturating_sub(4096);
            let newline = memchr::memrchr(b'\n', a.cursor.slice(a.rest.start + from..a.rest.start + shared)?);
            shared = newline.map_or(from, |newline| from + newline + 1);
            if newline.is_some() {
                break;
            }
        }
        a.rest.start += shared;
        b.rest.start += shared;
        if !whole {
            break;
        }
    }
    Ok(())
}

pub fn first_difference(sources: [&Source; 2], steps: [&[Step]; 2]) -> Result<Option<ModuleDifference>> {
    let [mut a, mut b] = [0, 1].map(|side| Walk::new(sources[side], steps[side]));
    loop {
        skip_shared(&mut a, &mut b)?;
        let (ours, theirs) = (a.next_line()?, b.next_line()?);
        match (ours.clone(), theirs.clone()) {
            (None, None) => return Ok(None),
            (Some(x), Some(y)) if a.cursor.slice(x.clone())? == b.cursor.slice(y.clone())? => continue,
            _ => {}
        }
        let ours = ours.map(|line| a.piece(line)).transpose()?;
        let theirs = theirs.map(|line| b.piece(line)).transpose()?;
        if let Some(difference) = ModuleDifference::between([ours.as_ref(), theirs.as_ref()]) {
            return Ok(Some(difference));
        }
    }
}
