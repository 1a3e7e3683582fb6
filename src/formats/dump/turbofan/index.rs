//! Finds the phases of a trace without parsing them, and gets past what V8 writes wrongly.

use crate::base::cursor::{Cursor, Reader};
use crate::base::error::{Cause, Result};
use crate::base::hash::Hasher;
use crate::base::json;
use crate::base::json::scan;
use crate::base::json::scan::Next;
use crate::base::json::tree::Tree;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::dump::passes::{Contents, Pass, Snapshot};
use foldhash::HashMap;
use std::ops::Range;

pub type Members = HashMap<Text, Range<usize>>;

pub struct Phase {
    pub name: String,
    pub kind: String,
    /// With the `turboshaft_custom_data` phases that follow it, which describe its nodes.
    pub snapshot: Snapshot,
    pub members: Members,
}

#[derive(Default)]
pub struct TraceIndex {
    pub function: Text,
    pub phases: Vec<Phase>,
    /// The other members of the root.
    pub members: Members,
    pub notes: Contents,
}

/// Reads the phase at `start`, hashing all but its name while its bytes are at hand.
fn read_phase(cursor: &mut Cursor, start: usize) -> Result<Phase> {
    if cursor.byte(start)? != Some(b'{') {
        return Err(json::errors::invalid(cursor.source(), start, "expected a phase"));
    }
    let (mut members, mut hasher) = (Members::default(), Hasher::default());
    let (mut name, mut kind) = (Text::default(), Text::default());
    let mut next = scan::first_item(cursor, start, b'}')?;
    loop {
        let (key, value) = match next {
            Next::Item(at) => scan::key(cursor, at)?,
            Next::Close(close) => {
                let snapshot = Snapshot { range: start..close + 1, hash: hasher.finish() };
                return Ok(Phase { name: name.to_string(), kind: kind.to_string(), snapshot, members });
            }
        };
        let end;
        match key.as_bytes() {
            b"name" => (name, end) = scan::string(cursor, value)?,
            b"type" => (kind, end) = scan::string(cursor, value)?,
            _ => {
                end = scan::value_end(cursor, value)?;
                cursor.visit(value..end, |bytes| hasher.write_any(bytes))?;
                members.insert(key, value..end);
            }
        }
        next = scan::next_item(cursor, end, b'}')?;
    }
}

/// Only a fault of the JSON can be skipped, not a failed read.
fn malformed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.cause, Cause::Malformed(_)) => Ok(None),
        result => result.map(Some),
    }
}

impl TraceIndex {
    pub fn read(source: &Source) -> Result<Self> {
        let (cursor, mut index) = (&mut source.cursor(), Self::default());
        let (root, byte) = scan::next_token(cursor, source.text_start()?)?;
        if byte != Some(b'{') {
            return Err(json::errors::invalid(source, root, "a TurboFan trace starts with `{`"));
        }
        if malformed(index.read_root(cursor, root))?.is_none() {
            index.notes.note_cut(format!("after {} whole phases", index.phases.len()));
        } else if index.phases.is_empty() && !index.members.contains_key(&b"function"[..]) {
            return Err(source.malformed("is not a TurboFan trace: it has no function and no phases"));
        }
        if let Some(range) = index.members.get(&b"function"[..]) {
            let bytes = source.read(range.clone())?;
            let function = Tree::parse(source, range.start, &bytes)?;
            index.function =
                function.root().get("functionName").unwrap_or(function.root()).text().unwrap_or_default();
        }
        Ok(index)
    }

    fn read_root(&mut self, cursor: &mut Cursor, root: usize) -> Result<()> {
        let mut next = scan::first_item(cursor, root, b'}')?;
        while let Next::Item(at) = next {
            let (key, start) = scan::key(cursor, at)?;
            let end = match key.as_bytes() {
                b"phases" => self.read_phases(cursor, start)?,
                b"bytecodeSources" => match self.read_bytecode_sources(cursor, start)? {
                    Some(end) => end,
                    None => return Ok(()),
                },
                _ => scan::value_end(cursor, start)?,
            };
            self.members.insert(key, start..end);
            next = scan::next_item(cursor, end, b'}')?;
        }
        Ok(())
    }

    /// V8 does not escape the quotes in a constant pool. It writes this member last, so if that
    /// breaks it, nothing else is lost.
    fn read_bytecode_sources(&mut self, cursor: &mut Cursor, start: usize) -> Result<Option<usize>> {
        let source = cursor.source_of();
        if let Some(end) = malformed(scan::value_end(cursor, start))?
            && json::errors::validate(source, start, cursor.slice(start..end)?).is_ok()
        {
            return Ok(Some(end));
        }
        let tail = cursor.slice(source.len().saturating_sub(16)..source.len())?.trim_ascii_end();
        if !tail.strip_suffix(b"}").is_some_and(|tail| tail.trim_ascii_end().ends_with(b"}")) {
            return Err(json::errors::truncated(source, start));
        }
        self.notes
            .warnings
            .push("bytecodeSources was skipped: V8 left a quote in a constant pool unescaped".into());
        Ok(None)
    }

    /// Gives the offset past the array.
    fn read_phases(&mut self, cursor: &mut Cursor, open: usize) -> Result<usize> {
        let mut next = scan::first_item(cursor, open, b']')?;
        loop {
            let start = match next {
                Next::Item(start) => start,
                Next::Close(close) => return Ok(close + 1),
            };
            let Some(phase) = malformed(read_phase(cursor, start))? else {
                // V8 starts each phase on a line of its own.
                let later = cursor.find(b"\n{\"name\":", start..cursor.source().len())?;
                next = Next::Item(later.ok_or_else(|| json::errors::truncated(cursor.source(), start))? + 1);
                self.notes
                    .warnings
                    .push(format!("the phase at byte {start} is not valid JSON, and was skipped"));
                self.notes.truncated = true;
                continue;
            };
            let end = phase.snapshot.range.end;
            match self.phases.last_mut() {
                Some(graph) if phase.kind == "turboshaft_custom_data" => {
                    graph.snapshot = Snapshot {
                        range: graph.snapshot.range.start..end,
                        hash: graph.snapshot.hash.rotate_left(1) ^ phase.snapshot.hash,
                    };
                }
                _ => self.phases.push(phase),
            }
            next = scan::next_item(cursor, end, b']')?;
        }
    }

    /// A phase's `before` is the last snapshot of the same type.
    pub fn contents(self) -> Contents {
        let mut latest: HashMap<String, Snapshot> = HashMap::default();
        let passes = self.phases.into_iter().map(|phase| {
            let machine = matches!(&*phase.kind, "sequence" | "instructions" | "disassembly");
            Pass {
                machine,
                ..Pass::new(
                    phase.name.into(),
                    latest.insert(phase.kind, phase.snapshot.clone()),
                    Some(phase.snapshot),
                )
            }
        });
        Contents { functions: vec![(self.function, passes.collect())], ..self.notes }
    }
}
