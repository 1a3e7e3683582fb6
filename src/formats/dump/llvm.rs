//! What LLVM prints under `-print-before-all`, `-print-after-all` and `-print-changed`.

use super::banners::{self, Event, PREFIXES, Subject, header};
use super::chunks;
use super::llvm_text::ATTRIBUTES;
use super::passes::{Contents, Pass, PrintedModule, Snapshot};
use crate::base::bytes::line_ranges;
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::hash::Hasher;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::llvm::lexer::function_name;
use bstr::ByteSlice;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::sync::Arc;

/// A snapshot's lines as Compiler Explorer shows them: without the attribute comment, the attribute
/// group that ends a line, or repeated blank lines.
pub fn shown_lines(bytes: &[u8], mut each: impl FnMut(&[u8])) {
    let mut after_blank = false;
    for line in bytes.lines() {
        if line.starts_with(ATTRIBUTES)
            || std::mem::replace(&mut after_blank, line.is_empty()) && line.is_empty()
        {
            continue;
        }
        let (code, brace) = line.strip_suffix(b" {").map_or((line, &b""[..]), |code| (code, b" {"));
        let digits = code.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        match code[..code.len() - digits].strip_suffix(b" #").filter(|_| digits > 0) {
            Some(code) => each(&[code.trim_suffix(b","), brace].concat()),
            None => each(line),
        }
    }
}

struct Printed {
    /// `None` for a loop, which does not name its function.
    function: Option<Text>,
    /// `None` if the dump stops inside it.
    snapshot: Option<Snapshot>,
}

struct Printout {
    event: Event,
    pass: Arc<str>,
    machine: bool,
    subject: Subject,
    printed: Vec<Printed>,
    module: Option<PrintedModule>,
}

/// Gives `None` for a header that is cut short.
fn printout(offset: usize, bytes: &[u8], hasher: &mut Hasher) -> Option<Printout> {
    let mut at = 0;
    let next_line = |at: &mut usize| {
        let line = line_ranges(&bytes[*at..]).next().map(|line| *at..*at + line.end)?;
        *at = memchr::memchr(b'\n', &bytes[line.end..]).map_or(bytes.len(), |newline| line.end + newline + 1);
        Some(line)
    };
    let banner = &bytes[next_line(&mut at)?];
    let (event, pass) = header(banner)?;
    let pass = String::from_utf8_lossy(pass);
    let module = bytes[at..].starts_with(b"; ModuleID").then(|| {
        let start = bytes.find("\nattributes #").unwrap_or(bytes.len());
        let end = bytes[start..].find("\n!").map_or(bytes.len(), |length| start + length);
        PrintedModule { range: offset + at..offset + bytes.len(), attributes: offset + start..offset + end }
    });
    let mut printout = Printout {
        event,
        subject: banners::scope(banner)
            .map_or_else(|| banners::subject(&pass), |name| Subject::Functions(vec![name])),
        module,
        pass: pass.into(),
        machine: bytes[0] == b'#',
        printed: Vec::new(),
    };
    let mut previous = 0;
    while let Some(range) = next_line(&mut at) {
        let (line, mut start) = (&bytes[range.clone()], range.start);
        let (function, closer): (Option<&[u8]>, &[u8]) = match line {
            [b'd', ..] if line.starts_with(b"define ") => (function_name(line).or(Some(b"")), b"\n}"),
            [b'#', ..] if line.starts_with(b"# Machine code for function ") => {
                printout.machine = true;
                let name = &line[b"# Machine code for function ".len()..];
                (
                    Some(&name[..memchr::memmem::rfind(name, b": ").unwrap_or(name.len())]),
                    b"\n# End machine code",
                )
            }
            [b';', ..] if line.starts_with(b"; Preheader:") || line.starts_with(b"; Loop:") => (None, b""),
            _ => {
                previous = range.start;
                continue;
            }
        };
        if bytes[previous..].starts_with(ATTRIBUTES) {
            start = previous;
        }
        let close = if function.is_some() {
            memchr::memmem::find(&bytes[start..], closer).map(|at| start + at + 1)
        } else {
            Some(bytes.len())
        };
        let end = close.map(|close| {
            memchr::memchr(b'\n', &bytes[close..]).map_or(bytes.len(), |newline| close + newline + 1)
        });
        let snapshot = end.map(|end| {
            shown_lines(&bytes[start..end], |line| hasher.write_line(line));
            Snapshot { range: offset + start..offset + end, hash: hasher.finish() }
        });
        printout.printed.push(Printed {
            function: function.map(Text::decode).filter(|name| !name.as_bytes().is_empty() || end.is_some()),
            snapshot,
        });
        previous = 0;
        at = end.unwrap_or(bytes.len());
    }
    Some(printout)
}

#[derive(Default)]
struct History {
    passes: Vec<Pass>,
    /// The whole function as last printed, and the loop if one was printed since.
    function: Option<Snapshot>,
    last_loop: Option<Snapshot>,
    /// `function` is the compiler's input, and no pass has shown it yet.
    is_input: bool,
    /// A later module lacks it.
    is_deleted: bool,
}

/// Whether every instruction of a loop is in an earlier snapshot of its function.
fn is_part_of(cursor: &mut Cursor, part: &Snapshot, whole: &Snapshot) -> Result<bool> {
    let whole = cursor.slice(whole.range.clone())?.to_vec();
    let known: HashSet<&[u8]> = whole.lines().collect();
    Ok(cursor
        .slice(part.range.clone())?
        .lines()
        .all(|line| line.is_empty() || line[0] == b';' || known.contains(line)))
}

/// Whether two snapshots differ in no more than the numbers of metadata and attribute groups.
fn is_repeat(cursor: &mut Cursor, snapshots: [&Snapshot; 2]) -> Result<bool> {
    let mut without_numbers = |snapshot: &Snapshot| {
        let pieces = cursor.slice(snapshot.range.clone())?.split(|byte| b"!#".contains(byte));
        Ok(pieces.map(|it| it.trim_start_with(|first| first.is_ascii_digit())).collect::<Vec<_>>().concat())
    };
    Ok(snapshots[0].hash == snapshots[1].hash
        || without_numbers(snapshots[0])? == without_numbers(snapshots[1])?)
}

impl History {
    fn is_machine_code(&self) -> bool {
        self.passes.last().is_some_and(|last| last.machine)
    }

    fn add_unchanged(&mut self, printout: &Printout) {
        let (machine, has_own_before) = (self.is_machine_code(), std::mem::take(&mut self.is_input));
        self.passes.push(Pass {
            machine,
            has_own_before,
            ..Pass::new(printout.pass.clone(), self.function.clone(), self.function.clone())
        });
    }

    /// The passes over the module that have not changed it since it was last printed may never have seen it.
    fn delete(&mut self) {
        while self
            .passes
            .pop_if(|last| {
                !last.changed
                    && last.name.ends_with("[module]")
                    && last.before.as_ref().map(|it| &it.range) == last.after.as_ref().map(|it| &it.range)
            })
            .is_some()
        {}
        self.is_deleted = true;
    }

    fn add(
        &mut self,
        cursor: &mut Cursor,
        printout: &Printout,
        is_loop: bool,
        snapshot: Option<Snapshot>,
    ) -> Result<()> {
        let name = printout.pass.clone();
        let is_same_pass = |last: &Pass| name.strip_suffix(" (invalidated)").unwrap_or(&name) == &*last.name;
        let earlier = if is_loop {
            self.last_loop.clone().or_else(|| self.function.clone())
        } else {
            self.function.clone()
        };
        let mut pass = match printout.event {
            Event::Start => {
                (self.function, self.is_input) = (snapshot, true);
                return Ok(());
            }
            Event::Before => Pass { has_own_before: true, ..Pass::new(name.clone(), snapshot.clone(), None) },
            _ => match self
                .passes
                .pop_if(|last| last.after.is_none() && last.has_own_before && is_same_pass(last))
            {
                Some(opened) => {
                    Pass { has_own_before: true, ..Pass::new(opened.name, opened.before, snapshot.clone()) }
                }
                None => {
                    let mut pass = Pass {
                        has_own_before: self.is_input,
                        ..Pass::new(name.clone(), earlier, snapshot.clone())
                    };
                    if let (true, None, Some(function), Some(part)) =
                        (is_loop, &self.last_loop, &self.function, &snapshot)
                    {
                        pass.changed = !is_part_of(cursor, part, function)?;
                    }
                    pass
                }
            },
        };
        // Instruction selection starts from an empty machine function, which says less than the IR.
        if let Some(last) = self
            .passes
            .last()
            .filter(|last| printout.machine && !last.machine && pass.after.is_some() && last.after.is_some())
        {
            pass = Pass::new(pass.name, last.after.clone(), pass.after);
        }
        (pass.machine, pass.is_partial, self.is_deleted) = (printout.machine, is_loop, false);
        self.passes.push(if snapshot.is_none() { pass.cut() } else { pass });
        self.is_input = false;
        if is_loop {
            self.last_loop = snapshot
        } else {
            (self.function, self.last_loop) = (snapshot, None)
        }
        Ok(())
    }
}

/// Headers and machine code give a name without the quotes that it has in a `define`.
fn find(histories: &IndexMap<Text, History, RandomState>, name: &Text) -> Option<usize> {
    histories.get_index_of(name).or_else(|| {
        let escaped = |&byte: &u8| match byte {
            b'"' | ..b' ' | 0x7f.. => format!("\\{byte:02X}"),
            b'\\' => "\\\\".into(),
            _ => char::from(byte).into(),
        };
        histories.get_index_of(&Text::from(format!(
            "\"{}\"",
            name.as_bytes().iter().map(escaped).collect::<String>()
        )))
    })
}

fn find_or_add(histories: &mut IndexMap<Text, History, RandomState>, name: &Text) -> usize {
    find(histories, name).unwrap_or_else(|| histories.insert_full(name.clone(), History::default()).0)
}

fn is_loop_pass(pass: &str) -> bool {
    let name = pass.split_once(" on ").map_or(pass, |(name, _)| name);
    ["Loop", "LICM", "IndVar"].iter().any(|word| name.contains(word))
}

pub fn read(source: &Source) -> Result<Contents> {
    let ranges = chunks::between(source, &chunks::header_lines(source, &PREFIXES, b"*** IR ")?);
    let (mut contents, mut cursor) = (Contents::default(), source.cursor());
    let mut histories: IndexMap<Text, History, RandomState> = IndexMap::default();
    let (mut latest, mut has_afters, mut last_event) = (None, false, Event::Other);
    for (printout, range) in chunks::map(source, &ranges, printout)?.into_iter().zip(&ranges) {
        let Some(mut printout) = printout else {
            contents.note_cut(format!("in the header at byte {}", range.start));
            continue;
        };
        (has_afters, last_event) = (has_afters || printout.event == Event::After, printout.event);
        let named: Vec<usize> = match &printout.subject {
            Subject::Functions(names)
                if printout.pass.contains(" in function ") && !printout.printed.is_empty() =>
            {
                names.iter().map(|name| find_or_add(&mut histories, name)).collect()
            }
            Subject::Functions(names) => names.iter().filter_map(|name| find(&histories, name)).collect(),
            _ => Vec::new(),
        };
        latest = named.last().copied().or(latest);
        if printout.event == Event::Unchanged {
            let all = (0..histories.len()).filter(|&it| !histories[it].is_deleted);
            let subjects = match &printout.subject {
                Subject::Module => all.collect(),
                // LLVM 18 names a loop without its function.
                Subject::Functions(_) if named.is_empty() && is_loop_pass(&printout.pass) => {
                    Vec::from_iter(latest)
                }
                _ => named.clone(),
            };
            subjects.into_iter().for_each(|index| histories[index].add_unchanged(&printout));
        }
        let is_last = range.end == source.len();
        if is_last
            && printout.printed.is_empty()
            && matches!(printout.event, Event::Before | Event::After)
            && !printout.pass.contains("[module]")
        {
            contents.note_cut(format!("after the header of {}", printout.pass));
        }
        let (is_module, mut seen) = (printout.module.is_some(), HashSet::default());
        contents.modules.extend(printout.module.take());
        let owner = latest;
        for Printed { function, mut snapshot } in std::mem::take(&mut printout.printed) {
            let Some(index) = function.as_ref().map(|name| find_or_add(&mut histories, name)).or(owner)
            else {
                continue;
            };
            seen.insert(index);
            // `-print-module-scope`, and a pass that invalidates its loop, print all functions beside their own.
            let is_bystander = is_module
                && printout.subject != Subject::Module
                && printout.event != Event::Start
                && match &printout.subject {
                    Subject::Functions(names) if !named.is_empty() || !is_loop_pass(&printout.pass) => {
                        !names.iter().any(|it| find(&histories, it) == Some(index))
                    }
                    _ => is_loop_pass(&printout.pass) && Some(index) != owner,
                };
            match (&histories[index].function, &snapshot) {
                (None, Some(_)) if is_bystander => {
                    (histories[index].function, histories[index].is_input) = (snapshot, true);
                    continue;
                }
                (Some(known), Some(own))
                    if is_bystander
                        && (histories[index].is_machine_code() || is_repeat(&mut cursor, [known, own])?) =>
                {
                    contents.repeats.push(own.range.clone());
                    continue;
                }
                _ => {}
            }
            // A loop has no closing line, but always ends in a whole one.
            if function.is_none() && is_last && cursor.byte(source.len() - 1)? != Some(b'\n') {
                snapshot = None;
            }
            if snapshot.is_none() {
                contents.note_cut(format!("in {}", printout.pass));
            }
            histories[index].add(&mut cursor, &printout, function.is_none(), snapshot)?;
            latest = if is_bystander { latest } else { Some(index) };
        }
        if printout.subject == Subject::Module && printout.event == Event::After && !is_last {
            histories
                .values_mut()
                .enumerate()
                .filter(|(index, _)| !seen.contains(index))
                .for_each(|(_, history)| history.delete());
        }
    }
    let last = latest.and_then(|index| histories[index].passes.last_mut());
    if let Some(last) = last.filter(|last| has_afters && last_event == Event::Before && !last.incomplete) {
        // A compiler that gives up says so, and then the file is whole.
        let last_section = ranges.last().cloned().unwrap_or_default();
        if cursor.find(b"\nLLVM ERROR: ", last_section)?.is_some() {
            contents.warnings.push(format!("the compiler stopped with an error in {}", last.name));
        } else {
            last.incomplete = true;
            contents.note_cut(format!("before {} finished", last.name));
        }
    }
    if !has_afters {
        histories.values_mut().try_for_each(|history| infer_afters(&mut cursor, &mut history.passes))?;
    }
    contents.functions = histories
        .into_iter()
        .map(|(name, history)| (name, history.passes))
        .filter(|(_, passes)| !passes.is_empty())
        .collect();
    Ok(contents)
}

/// With `-print-before-all` alone, what a pass made is what the next one is given.
fn infer_afters(cursor: &mut Cursor, passes: &mut [Pass]) -> Result<()> {
    for index in 0..passes.len() {
        let (after, is_partial) =
            passes.get(index + 1).map_or((None, false), |next| (next.before.clone(), next.is_partial));
        let pass = &mut passes[index];
        if pass.after.is_none() {
            pass.changed = match after.as_ref().zip(pass.before.as_ref()) {
                Some((after, before)) if is_partial && !pass.is_partial => {
                    !is_part_of(cursor, after, before)?
                }
                both => both.is_some_and(|(after, before)| after.hash != before.hash),
            };
            (pass.after, pass.is_partial) = (after, is_partial);
        }
    }
    Ok(())
}
