//! Finds the functions of an LLVM module.

use super::lexer::{Brackets, function_name};
use super::scan::next_candidate;
use crate::base::bytes::without_cr;
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::bitcode::reject_bitcode;
use crate::model::steps::{Function, Grammar, Step};
use std::ops::Range;

pub struct LlvmFile {
    text_start: usize,
}

impl LlvmFile {
    pub fn read(source: &Source) -> Result<Self> {
        reject_bitcode(source, &source.head(4)?)?;
        Ok(Self { text_start: source.text_start()? })
    }
}

fn starts_definition(reader: &mut impl Reader, line: usize) -> Result<bool> {
    let word = reader.seek(line, |chunk| chunk.iter().position(|&byte| byte != b' ' && byte != b'\t'))?;
    let chunk = reader.chunk(word, 7)?;
    Ok(chunk.starts_with(b"define ") || chunk.starts_with(b"define\t"))
}

/// Looks for the `}` that starts a line, as compilers print it. Gives the end of that line and the
/// number of newlines passed, or else where the search gave up.
fn find_printed_close(
    reader: &mut impl Reader,
    mut at: usize,
) -> Result<std::result::Result<(usize, usize), usize>> {
    let mut lines = 0;
    while let Some(line) = next_candidate::<true>(reader, at, &mut lines)? {
        at = line;
        if reader.byte(line)? == Some(b'}') {
            let end = reader.line_end(line)?;
            if matches!(reader.slice(line + 1..end)?.trim_ascii_start().first(), None | Some(b';')) {
                return Ok(Ok((end, lines)));
            }
        } else if reader.chunk(line, 7)?.starts_with(b"define ") {
            return Ok(Err(line + 7));
        }
    }
    Ok(Err(reader.source().len() + 1))
}

/// Finds the end of a function in any layout, by counting its brackets.
fn find_balanced_close(reader: &mut impl Reader, start: usize) -> Result<Option<(usize, usize)>> {
    let mut brackets = Brackets::default();
    let (mut line, mut lines) = (start, 0);
    while line < reader.source().len() && (line == start || !starts_definition(reader, line)?) {
        let end = reader.line_end(line)?;
        if brackets.close_function(reader.slice(line..end)?) {
            return Ok(Some((end, lines)));
        }
        (line, lines) = (end + 1, lines + 1);
    }
    Ok(None)
}

/// Reads the function at `start` into `step`.
fn read_function(reader: &mut impl Reader, start: usize, step: &mut Step) -> Result<()> {
    let header_end = reader.line_end(start)?;
    let header = reader.slice(start..header_end)?;
    let name = function_name(header).map(Text::decode);
    let (crlf, indented) = (header.ends_with(b"\r"), header[0] != b'd');
    let close = if memchr::memchr(b'}', header).is_some() && Brackets::default().close_function(header) {
        Some((header_end, 0))
    } else if indented {
        find_balanced_close(reader, start)?
    } else {
        match find_printed_close(reader, header_end)? {
            Ok(close) => Some(close),
            Err(reach) => {
                step.reach = reach;
                find_balanced_close(reader, start)?
            }
        }
    };
    let length = reader.source().len();
    let Some((line_end, lines)) = close else {
        let (source, name) = (reader.source(), name.unwrap_or_else(|| "?".into()));
        let line = source.line_of(start)?;
        return Err(source
            .malformed(format!("truncated or unclosed LLVM: @{name}, defined at line {line}, never ends")));
    };
    let end = line_end - usize::from(reader.byte(line_end - 1)? == Some(b'\r'));
    step.function = Some(Function { name, range: start..end, crlf });
    step.lines += lines + usize::from(line_end < length);
    step.end = length.min(line_end + 1);
    step.is_last = line_end == length;
    step.reach = step.reach.max(line_end + 1);
    Ok(())
}

/// Rejects a last line that has no newline and stops in the middle of a module-level entity.
fn check_last_line(reader: &mut impl Reader, gap: Range<usize>) -> Result<()> {
    if gap.is_empty() || reader.byte(gap.end - 1)? == Some(b'\n') {
        return Ok(());
    }
    let mut start = gap.start;
    let mut offset = gap.start;
    reader.visit(gap.clone(), |bytes| {
        start = memchr::memrchr(b'\n', bytes).map_or(start, |newline| offset + newline + 1);
        offset += bytes.len();
    })?;
    let line = without_cr(reader.slice(start..gap.end)?);
    let mut brackets = Brackets::default();
    let unfinished = brackets.read(line).ends_with(b"=") || brackets.are_open();
    let is_entity =
        [&b"@"[..], b"%", b"!", b"declare ", b"attributes "].iter().any(|word| line.starts_with(word));
    if is_entity && unfinished || line.len() > 1 && b"define".starts_with(line) {
        let line = reader.source().line_of(start)?;
        return Err(reader
            .source()
            .malformed(format!("truncated LLVM: it stops in the middle of line {line}")));
    }
    Ok(())
}

impl Grammar for LlvmFile {
    fn step(reader: &mut impl Reader, start: usize) -> Result<Step> {
        let end = reader.source().len();
        let mut step = Step {
            start,
            function: None,
            end,
            is_last: true,
            reach: 0,
            lines_before: 0,
            lines: 0,
            repeated_at: None,
        };
        let mut line = Some(start);
        while let Some(at) = line
            && !starts_definition(reader, at)?
        {
            line = next_candidate::<false>(reader, at, &mut step.lines)?;
        }
        step.lines_before = step.lines;
        match line {
            Some(define) => read_function(reader, define, &mut step)?,
            None => {
                check_last_line(reader, start..end)?;
                step.reach = end + 1;
            }
        }
        Ok(step)
    }

    fn guess(&self, cursor: &mut Cursor, range: Range<usize>) -> Result<Option<usize>> {
        let Some(newline) = cursor.find(b"\n}", range)? else { return Ok(None) };
        let next_line = cursor.line_end(newline + 1)? + 1;
        Ok((next_line < cursor.source().len()).then_some(next_line))
    }

    fn first(&self) -> Option<usize> {
        Some(self.text_start)
    }
}
