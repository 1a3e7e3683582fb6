//! The text of a dump that lies in no snapshot, such as the globals of a module.

use super::file::{Dump, Format};
use super::{banners, normalize};
use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::source::Source;
use bstr::ByteSlice;
use std::ops::Range;

/// A trace's members that only tie its nodes to the source.
const POSITIONS: [&[u8]; 7] =
    [b"function", b"source", b"sources", b"inlinings", b"nodePositions", b"nodeOrigins", b"bytecodeSources"];

fn gaps(dump: &Dump, source: &Source) -> Result<Vec<Range<usize>>> {
    let passes = dump.all_functions().flat_map(|(_, passes)| passes);
    let mut covered: Vec<Range<usize>> =
        passes.flat_map(|pass| [&pass.before, &pass.after]).flatten().map(|it| it.range.clone()).collect();
    if dump.format == Format::Turbofan {
        let members = crate::formats::dump::turbofan::index::TraceIndex::read(source)?.members;
        covered.extend(POSITIONS.iter().filter_map(|key| members.get(*key).cloned()));
    }
    covered.extend(dump.contents.repeats.iter().cloned());
    covered.push(source.len()..source.len());
    covered.sort_unstable_by_key(|range| range.start);
    let mut at = source.text_start()?;
    let gap = |range: Range<usize>| {
        let start = at;
        at = at.max(range.end);
        start..range.start
    };
    Ok(covered.into_iter().map(gap).filter(|gap| !gap.is_empty()).collect())
}

/// Lines that the lists of passes already stand for, and stamps of the run.
fn is_accounted_for(format: Format, line: &[u8]) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start.as_bytes()));
    match format {
        _ if line.is_empty() => true,
        Format::Llvm => starts(&["; ModuleID", "; Function Attrs:"]) || is_debug_node(line),
        Format::Dex2oat => starts(&["begin_", "end_", "date "]),
        Format::Racket => starts(&[";;"]) || crate::formats::dump::racket::starts_step(line),
        Format::Turbofan => line == b",",
    }
}

fn is_debug_node(line: &[u8]) -> bool {
    let definition = line.split_once_str(b" = ").filter(|_| line.starts_with(b"!"));
    definition.is_some_and(|(_, it)| it.trim_prefix(b"distinct ").starts_with(b"!DI"))
}

pub struct Line {
    pub text: Vec<u8>,
    pub offset: usize,
}

/// A module that is printed again as it was counts once.
pub fn lines(dump: &Dump, source: &Source) -> Result<Vec<Line>> {
    let (mut cursor, mut printouts) = (source.cursor(), vec![Vec::new()]);
    for gap in gaps(dump, source)? {
        let (mut offset, text) = (gap.start, cursor.slice(gap)?);
        if dump.format == Format::Racket {
            let kept: Vec<&[u8]> = text.lines().filter(|line| !is_accounted_for(dump.format, line)).collect();
            printouts[0].extend(
                normalize::racket_lines(&kept.join(&b'\n')).into_iter().map(|text| Line { text, offset }),
            );
            continue;
        }
        for whole in text.lines_with_terminator() {
            let line = whole.trim_ascii();
            if dump.format == Format::Llvm && banners::header(line).is_some() {
                end_printout(&mut printouts);
            } else if line.starts_with(b"attributes #")
                && dump.contents.attributes_at(offset).contains(&offset)
            {
                // It is compared where it is used.
            } else if !is_accounted_for(dump.format, line) {
                printouts.last_mut().expect("there is one").push(Line { text: line.into(), offset });
            }
            offset += whole.len();
        }
    }
    end_printout(&mut printouts);
    Ok(printouts.into_iter().flatten().collect())
}

fn end_printout(printouts: &mut Vec<Vec<Line>>) {
    match &mut printouts[..] {
        [.., previous, last] if previous.iter().map(|it| &it.text).eq(last.iter().map(|it| &it.text)) => {
            last.clear()
        }
        [.., last] if !last.is_empty() => printouts.push(Vec::new()),
        _ => {}
    }
}
