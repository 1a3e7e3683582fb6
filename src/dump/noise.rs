//! Presents a snapshot to the shared hashing and hunk code, without what differs between two runs.

use super::{Dump, Format, Snapshot};
use crate::bytes::{lossy, parse, run_length};
use crate::error::Result;
use crate::explain::model::{Entity, Id, Module, Sink};
use crate::source::{Cursor, Source};
use foldhash::HashMap;

/// A module whose only entity is the snapshot.
pub struct View<'a> {
    pub dump: &'a Dump,
    pub source: &'a Source<'a>,
    pub snapshot: Option<&'a Snapshot>,
    pub entity: [Entity; 1],
}

/// Numbers generated names by first occurrence.
#[derive(Default)]
struct Numbering(HashMap<Vec<u8>, u32>);

impl Numbering {
    fn emit(&mut self, name: &[u8], shown: &[u8], sink: &mut impl Sink) {
        let next = self.0.len() as u32;
        let number = self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.into()).or_insert(next));
        sink.local(number, shown, number == next);
    }
}

fn digit_count(bytes: &[u8]) -> usize {
    run_length(bytes, |byte| byte.is_ascii_digit())
}

/// Metadata and attribute groups are numbered across the module.
fn llvm_line(mut line: &[u8], numbering: &mut Numbering, sink: &mut impl Sink) {
    while let Some(at) = memchr::memchr3(b'!', b'#', b'"', line) {
        let (before, rest) = line.split_at(at);
        let length =
            if rest[0] == b'"' { crate::llvm::name_length(rest) } else { 1 + digit_count(&rest[1..]) };
        sink.text(before);
        if rest[0] != b'"' && length > 1 {
            numbering.emit(&rest[..length], &rest[..length], sink)
        } else {
            sink.text(&rest[..length])
        }
        line = &rest[length..];
    }
    sink.text(line);
}

/// Whether a number is more likely a pointer than a constant of the program.
fn is_address(value: u64, least: u64) -> bool {
    (least..1 << 47).contains(&value) && value.trailing_zeros() < 20 && value.trailing_ones() < 16
}

fn v8_line(mut line: &[u8], sink: &mut impl Sink) {
    // A line of disassembly is an address, an offset, the bytes that may encode addresses, and text.
    let mut fields = line.split(|&byte| byte == b' ').filter(|field| !field.is_empty());
    let is_hex = |field: &[u8]| field.iter().all(u8::is_ascii_hexdigit);
    if let [Some([b'0', b'x', ..]), Some(offset), Some(bytes)] = [fields.next(), fields.next(), fields.next()]
        && line.starts_with(b"0x")
        && is_hex(offset)
        && is_hex(bytes)
    {
        let end = bytes.as_ptr().addr() - line.as_ptr().addr() + bytes.len();
        sink.remark(offset);
        line = &line[end..];
    }
    let is_operand = crate::bytes::contains(line, b"\"tooltip\"");
    while let Some(at) = line.iter().position(u8::is_ascii_digit) {
        let (before, rest) = line.split_at(at);
        let hex_digits = rest
            .strip_prefix(b"0x")
            .map(|digits| &digits[..run_length(digits, |byte| byte.is_ascii_hexdigit())]);
        let (number, rest) =
            rest.split_at(hex_digits.map_or_else(|| digit_count(rest), |digits| digits.len() + 2));
        let is_noise = match hex_digits {
            Some(digits) => {
                u64::from_str_radix(&lossy(digits), 16).is_ok_and(|value| is_address(value, 1 << 22))
            }
            None => {
                !before.ends_with(b".")
                    && parse(number).is_some_and(|value| {
                        is_address(value, if is_operand { 1 << 33 } else { 0x5500 << 32 })
                    })
            }
        };
        sink.text(before);
        if is_noise {
            sink.remark(number)
        } else {
            sink.text(number)
        }
        line = rest;
    }
    sink.text(line);
}

/// The length of a `#vu8(47 …)` that spells the absolute path of a source file.
fn source_path_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"#vu8(")?;
    let inside = &inside[..run_length(inside, |byte| byte.is_ascii_digit() || byte.is_ascii_whitespace())];
    let path: Vec<u8> = inside.split(u8::is_ascii_whitespace).filter_map(parse).collect();
    let is_source = [".rkt", ".rktl", ".ss", ".scm", ".sls", ".rhm", ".scrbl"]
        .iter()
        .any(|extension| path.ends_with(extension.as_bytes()));
    (is_source && (path.starts_with(b"/") || path.get(1) == Some(&b':'))).then_some(inside.len() + 5)
}

/// Reads tokens, because a longer gensym moves the line wrapping. Lines are then broken by form.
fn racket(mut text: &[u8], sink: &mut impl Sink) {
    const FORMS: [&[u8]; 6] = [b"(let", b"(if ", b"(lambda", b"(begin", b"(define", b"(case-lambda"];
    let (mut numbering, mut line, mut previous) = (Numbering::default(), 1, &b"("[..]);
    loop {
        let space = run_length(text, |byte| byte.is_ascii_whitespace());
        let position = line;
        line += crate::bytes::count_newlines(&text[..space]) as u64;
        text = &text[space..];
        let Some(&first) = text.first() else { return sink.end_line(position) };
        if space > 0
            && b"([".contains(&first)
            && (matches!(previous, b")" | b"]") || FORMS.iter().any(|form| text.starts_with(form)))
        {
            sink.end_line(position);
        } else if space > 0 {
            sink.text(b" ");
        }
        let path = source_path_length(text);
        let length = match first {
            b'"' => crate::json::scan::string_length(text).unwrap_or(text.len()),
            b'(' | b')' | b'[' | b']' => 1,
            _ if text.starts_with(b"#\\") => text.len().min(3),
            _ => path.unwrap_or_else(|| {
                run_length(text, |byte| !byte.is_ascii_whitespace() && !b"()[]\"".contains(&byte))
            }),
        };
        let (token, rest) = text.split_at(length);
        // Chez Scheme writes a label as `name.1:`, `(goto "name.1")` or `#<literal name.1>`.
        let (opening, name) = match token {
            [b'"', label @ .., b'"'] if matches!(previous, b"goto" | b"label") => (1, label),
            [name @ .., b':' | b'>'] => (0, name),
            _ => (0, token),
        };
        let stem = &name[..name.len() - name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count()];
        let is_gensym = name.first() != Some(&b'"')
            && stem.len() < name.len()
            && stem.len() > 1
            && stem.ends_with(b".")
            && parse::<f64>(name).is_none();
        if path.is_some() {
            sink.text(b"#vu8(path");
        } else if is_gensym {
            sink.text(&token[..opening + stem.len()]);
            numbering.emit(name, &name[stem.len()..], sink);
            sink.text(&token[opening + name.len()..]);
        } else {
            sink.text(token);
        }
        (text, previous) = (rest, token);
    }
}

impl Module for View<'_> {
    type Scratch<'m>
        = Cursor<'m>
    where
        Self: 'm;

    const NOISE: &'static str = "only addresses, generated names or numbering differ";

    fn entities(&self) -> &[Entity] {
        &self.entity
    }

    fn scratch(&self) -> Cursor<'_> {
        self.source.cursor()
    }

    /// Positions are line numbers within the snapshot.
    fn normalize<'m>(&'m self, cursor: &mut Cursor<'m>, _: Id, sink: &mut impl Sink) -> Result<()> {
        self.source.check_cancelled()?;
        let Some(snapshot) = self.snapshot else { return Ok(()) };
        if self.dump.format == Format::Racket {
            racket(self.dump.text(cursor, Some(snapshot))?.unwrap_or_default().as_bytes(), sink);
            return Ok(());
        }
        let (mut numbering, mut position) = (Numbering::default(), 0);
        self.dump.for_each_line(cursor, snapshot, true, |line| {
            match self.dump.format {
                Format::Llvm => llvm_line(line, &mut numbering, sink),
                // dex2oat's own lines hold constants and offsets, but no addresses.
                Format::Dex2oat
                    if !crate::bytes::contains(line, b" type:") && !crate::bytes::contains(line, b"[0x") =>
                {
                    sink.text(line)
                }
                _ => v8_line(line, sink),
            }
            position += 1;
            sink.end_line(position);
        })
    }
}
