//! How a text artifact is cut into functions, a step at a time.

use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::text::Text;
use std::ops::Range;

/// How a format cuts an artifact into consecutive [`Step`]s.
///
/// A step depends on nothing but the bytes from its start to its `reach`. That is what lets threads
/// start in the middle, and lets the candidate inherit the steps of a baseline that it repeats.
pub trait Grammar: Sync {
    fn step(reader: &mut impl Reader, start: usize) -> Result<Step>;

    /// An offset inside `range` where a step probably starts. A wrong guess only costs time.
    fn guess(&self, cursor: &mut Cursor, range: Range<usize>) -> Result<Option<usize>>;

    /// Where the first step starts, if there is one.
    fn first(&self) -> Option<usize>;
}

/// Module-level text, if any, and then one function.
#[derive(Clone, Debug)]
pub struct Step {
    pub start: usize,
    /// Only a last step lacks one.
    pub function: Option<Function>,
    /// Where the next step starts; for a last step, where the steps stop.
    pub end: usize,
    pub is_last: bool,
    /// Just past the last byte that was looked at. The end of the input counts as a byte.
    pub reach: usize,
    /// Newlines before the function and in the whole step, for formats that have lines.
    pub lines_before: usize,
    pub lines: usize,
    /// The start of a candidate step known to have the same bytes. Set on baseline steps only.
    pub repeated_at: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// `None` when the function is known by its line number.
    pub name: Option<Text>,
    pub range: Range<usize>,
    /// Its lines end in CRLF, which reads as LF.
    pub crlf: bool,
}

impl Step {
    /// The module-level text before the function.
    pub fn gap(&self) -> Range<usize> {
        self.start..self.function.as_ref().map_or(self.end, |function| function.range.start)
    }

    pub fn name(&self) -> Option<&Text> {
        self.function.as_ref()?.name.as_ref()
    }

    pub fn moved_to(&self, start: usize) -> Step {
        let moved = |offset: usize| offset - self.start + start;
        let function = self.function.as_ref().map(|function| Function {
            range: moved(function.range.start)..moved(function.range.end),
            ..function.clone()
        });
        Step { start, function, end: moved(self.end), reach: moved(self.reach), repeated_at: None, ..*self }
    }
}

/// Each function with the step that holds it.
pub fn functions(steps: &[Step]) -> impl Iterator<Item = (&Step, &Function)> {
    steps.iter().filter_map(|step| Some((step, step.function.as_ref()?)))
}

/// Each step with the number of the line that it starts on.
pub fn numbered(steps: &[Step]) -> impl Iterator<Item = (usize, &Step)> {
    steps.iter().scan(1, |line, step| Some((std::mem::replace(line, *line + step.lines), step)))
}
