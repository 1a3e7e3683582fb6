//! What Racket prints under `PLT_LINKLET_SHOW` and its kin: each linklet after each step or pass.

use super::chunks;
use super::passes::{Contents, Pass, Snapshot};
use crate::base::bytes::{lossy, run_length, without_cr};
use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::source::Source;
use bstr::ByteSlice;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::ops::Range;

enum Header<'a> {
    Module(&'a [u8]),
    Linklet(&'a [u8]),
    Phase(&'a [u8]),
    Step(&'a [u8]),
    /// Racket 8.7 names the step alone, and not the module.
    BareStep(&'a [u8]),
    /// Chez Scheme takes over, or starts on an expression and prints its input.
    Preamble,
}

fn header(line: &[u8]) -> Option<Header<'_>> {
    let text = &line[run_length(line, |byte| byte == b' ' || byte == b';')..];
    if let Some(field) = text.strip_prefix(b"compile-linklet: ") {
        let (key, value) = field.split_once_str(b": ")?;
        return match key {
            b"module" => Some(Header::Module(value)),
            b"name" => Some(Header::Linklet(value)),
            b"phase" => Some(Header::Phase(value)),
            b"step" => Some(Header::Step(value)),
            b"passes" => Some(Header::Preamble),
            _ => None,
        };
    } else if let Some(pass) = text.strip_prefix(b"output of ") {
        return pass.strip_suffix(b":").map(Header::Step);
    } else if line.starts_with(b";; expression #") {
        return Some(Header::Preamble);
    }
    line.strip_circumfix(b";; ", b" ---------------------").map(Header::BareStep)
}

pub fn starts_step(line: &[u8]) -> bool {
    header(line).is_some()
}

pub fn is_header(line: &[u8]) -> bool {
    line.starts_with(b";; compile-linklet: ") || matches!(header(line), Some(Header::BareStep(b"linklet")))
}

/// A snapshot's lines, without comments, leading blank lines or repeated ones.
pub fn shown_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut after_blank = true;
    bytes.lines().filter(|line| !line.starts_with(b";;")).filter(move |line| {
        let is_blank = line.trim_ascii_start().is_empty();
        !(std::mem::replace(&mut after_blank, is_blank) && is_blank)
    })
}

/// `raco` compiles its own `main` module along with the user's, which may have that name too.
fn is_racos_own(module: &str) -> bool {
    module == "main" || module.starts_with("(main ")
}

struct Step {
    group: String,
    name: String,
    is_listed: bool,
}

#[derive(Default)]
struct Steps {
    steps: Vec<Step>,
    ranges: Vec<Range<usize>>,
    is_open: bool,
    module: String,
    linklet: String,
    phase: Option<String>,
    unnamed_linklets: usize,
    /// The last linklet has been seen through to its end.
    is_done: bool,
}

impl Steps {
    fn close(&mut self, end: usize) {
        if let Some(range) = self.ranges.last_mut().filter(|_| std::mem::take(&mut self.is_open)) {
            range.end = end.max(range.start);
        }
    }

    fn open(&mut self, group: String, name: &[u8], start: usize) {
        (self.is_open, self.is_done) = (true, false);
        self.steps.push(Step { group, name: lossy(name), is_listed: !is_racos_own(&self.module) });
        self.ranges.push(start..start);
    }

    fn line(&mut self, line: &[u8], range: Range<usize>) {
        let Some(header) = header(line) else {
            if line == b"done" {
                self.close(range.end);
                self.is_done = true;
            }
            return;
        };
        self.close(range.start);
        match header {
            Header::Module(name) => self.module = lossy(name),
            Header::Linklet(name) => self.linklet = lossy(name),
            Header::Phase(phase) => self.phase = Some(lossy(phase)),
            Header::Step(name) => {
                let phase = self
                    .phase
                    .as_ref()
                    .filter(|_| self.linklet == "module")
                    .map_or_else(String::new, |phase| format!(", phase: {phase}"));
                self.open(
                    format!("module: {}, linklet: {}{phase}", self.module, self.linklet),
                    name,
                    range.end,
                );
            }
            Header::BareStep(name) => {
                self.unnamed_linklets += usize::from(name == b"linklet");
                self.open(format!("linklet {}", self.unnamed_linklets), name, range.end);
            }
            Header::Preamble => {}
        }
    }
}

pub fn read(source: &Source) -> Result<Contents> {
    let (mut cursor, mut steps) = (source.cursor(), Steps::default());
    let mut at = source.text_start()?;
    while at < source.len() {
        let end = cursor.line_end(at)?;
        let (line, next) = (without_cr(cursor.slice(at..end)?), source.len().min(end + 1));
        if matches!(line.trim_ascii_start().first(), Some(b';' | b'c' | b'o' | b'd')) {
            steps.line(line, at..next);
        }
        at = next;
    }
    let is_cut_inside = steps.is_open;
    steps.close(source.len());
    let hashes = chunks::map(source, &steps.ranges, |_, bytes, hasher| {
        shown_lines(bytes).for_each(|line| hasher.write_line(line));
        hasher.finish()
    })?;
    let [mut unlisted, mut listed]: [IndexMap<String, Vec<Pass>, RandomState>; 2] = Default::default();
    let count = hashes.len();
    for (index, ((step, range), hash)) in steps.steps.into_iter().zip(steps.ranges).zip(hashes).enumerate() {
        let passes = if step.is_listed { &mut listed } else { &mut unlisted }.entry(step.group).or_default();
        let pass = Pass::new(
            step.name.into(),
            passes.last().and_then(|last| last.after.clone()),
            Some(Snapshot { range, hash }),
        );
        passes.push(if is_cut_inside && index + 1 == count { pass.cut() } else { pass });
    }
    let [functions, unlisted] = [listed, unlisted]
        .map(|groups| groups.into_iter().map(|(name, passes)| (name.into(), passes)).collect());
    let mut contents = Contents { functions, unlisted, ..Contents::default() };
    if !steps.is_done {
        contents.note_cut("before its last linklet is compiled");
    }
    Ok(contents)
}
