//! Finds the first line outside functions in which two LLVM files differ.

use crate::base::bytes::{count_newlines, without_cr};
use crate::base::cursor::{Cursor, Reader};
use crate::base::equality::shared_length;
use crate::base::error::Result;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::model::comparison::{ModuleDifference, Piece};
use crate::model::steps::{Step, numbered};
use std::ops::Range;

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
fn skip_shared(walks: &mut Sides<Walk>) -> Result<()> {
    while walks.baseline.reach_text() && walks.candidate.reach_text() {
        let (starts, lengths) =
            (walks.as_ref().map(|it| it.rest.start), walks.as_ref().map(|it| it.rest.len()));
        let (most, steps) =
            (lengths.baseline.min(lengths.candidate), walks.as_ref().map(|it| &it.steps[it.index]));
        let is_repeated = steps.baseline.repeated_at == Some(steps.candidate.start)
            && Sides::from_fn(|side| starts[side] - steps[side].start).are_equal();
        let mut shared = if is_repeated {
            most
        } else {
            shared_length(walks.as_mut().map(|it| &mut it.cursor), starts, most)?
        };
        let is_whole = lengths == Sides::both(shared);
        while !is_whole && shared > 0 {
            let from = shared.saturating_sub(4096);
            let newline = memchr::memrchr(
                b'\n',
                walks.baseline.cursor.slice(starts.baseline + from..starts.baseline + shared)?,
            );
            shared = newline.map_or(from, |newline| from + newline + 1);
            if newline.is_some() {
                break;
            }
        }
        walks.as_mut().map(|walk| walk.rest.start += shared);
        if !is_whole {
            break;
        }
    }
    Ok(())
}

pub fn first_difference(sources: Sides<&Source>, steps: Sides<&[Step]>) -> Result<Option<ModuleDifference>> {
    let mut walks = Sides::from_fn(|side| Walk::new(sources[side], steps[side]));
    loop {
        skip_shared(&mut walks)?;
        let lines = walks.as_mut().map(Walk::next_line).transpose()?;
        if lines == Sides::both(None) {
            return Ok(None);
        } else if let Some(pair) = lines.clone().paired()
            && walks.baseline.cursor.slice(pair.baseline)? == walks.candidate.cursor.slice(pair.candidate)?
        {
            continue;
        }
        let pieces =
            Sides::from_fn(|side| lines[side].clone().map(|line| walks[side].piece(line)).transpose())
                .transpose()?;
        if let Some(difference) = ModuleDifference::between(pieces.as_ref().map(Option::as_ref)) {
            return Ok(Some(difference));
        }
    }
}
