//! The module-level lines of LLVM text: every line outside a function that is not empty.

use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::source::Source;
use crate::model::steps::{Step, numbered};
use bstr::ByteSlice;

/// Hands each line to `each`, with its number.
pub fn for_each(source: &Source, steps: &[Step], mut each: impl FnMut(usize, &[u8])) -> Result<()> {
    let mut cursor = source.cursor();
    for (first, step) in numbered(steps) {
        let numbered_lines = (first..).zip(cursor.slice(step.gap())?.lines());
        numbered_lines.filter(|(_, line)| !line.is_empty()).for_each(|(number, line)| each(number, line));
    }
    Ok(())
}
