//! A snapshot's normal form: its text without what differs between two runs.

use super::addresses::{Addresses, hexadecimal};
use super::file::{Dump, Format};
use super::llvm_text::{Labels, Resolver};
use super::passes::Snapshot;
use crate::base::bytes::{parse, run_length};
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::model::entity::Id;
use crate::model::sink::Sink;
use bstr::ByteSlice;
use foldhash::HashMap;

pub const NOISE: &str = "only addresses, generated names or numbering differ";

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

fn v8_line(mut line: &[u8], addresses: &Addresses, numbering: &mut Numbering, sink: &mut impl Sink) {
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
        // Data among the code has no text that would say the same.
        sink.hidden(if line[end..].trim_ascii() == b"constant" { bytes } else { b"" });
        line = &line[end..];
    }
    let mut in_string = false;
    while let Some(at) = line.iter().position(u8::is_ascii_digit) {
        let (before, rest) = line.split_at(at);
        let decimal = || (parse(&rest[..digit_count(rest)]).unwrap_or(0), digit_count(rest));
        let (value, length) = hexadecimal(rest).unwrap_or_else(decimal);
        let (number, rest) = rest.split_at(length);
        in_string = in_string && !before.contains(&b'>')
            || before.rsplit(|&byte| byte == b'>').next().is_some_and(|it| it.contains_str(b"]: #"));
        let is_noise = !in_string && addresses.has(value);
        sink.text(before);
        if is_noise && rest.starts_with(b" <") && !rest.starts_with(b" <+") {
            // One object twice is not two objects.
            numbering.emit(number, number, sink)
        } else if is_noise {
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
    // How many brackets of quoted data are open. A symbol there is a value, whatever it looks like.
    let mut quoted = 0usize;
    loop {
        let space = run_length(text, |byte| byte.is_ascii_whitespace());
        let position = line;
        line += crate::base::bytes::count_newlines(&text[..space]) as u64;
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
            b'"' => crate::base::json::scan::string_length(text).unwrap_or(text.len()),
            b'(' | b')' | b'[' | b']' => 1,
            b'|' | b'\'' if text.starts_with(b"|") || text.starts_with(b"'|") => {
                memchr::memchr_iter(b'|', text).nth(1).map_or(text.len(), |bar| bar + 1)
            }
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
        match token {
            b"(" | b"[" if quoted > 0 || matches!(previous, b"'" | b"'#") => quoted += 1,
            b")" | b"]" => quoted = quoted.saturating_sub(1),
            _ => {}
        }
        let is_gensym = quoted == 0
            && !matches!(name.first(), Some(b'"' | b'\''))
            && !matches!(name, [b'#', b'e' | b'i' | b'x' | b'd' | b'o' | b'b', ..])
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

/// The normal form of Racket's text, line by line.
pub fn racket_lines(text: &[u8]) -> Vec<Vec<u8>> {
    #[derive(Default)]
    struct Lines(Vec<Vec<u8>>, Vec<u8>);
    impl Sink for Lines {
        const SHOWS: bool = false;
        fn text(&mut self, text: &[u8]) {
            self.1.extend(text);
        }
        fn hidden(&mut self, _: &[u8]) {}
        fn local(&mut self, number: u32, _: &[u8], _: bool) {
            self.1.extend(number.to_string().as_bytes());
        }
        fn reference(&mut self, _: Id) {}
        fn dependency(&mut self, _: Id) {}
        fn end_line(&mut self, _: u64) {
            self.0.extend(Some(std::mem::take(&mut self.1)).filter(|line| !line.is_empty()));
        }
    }
    let mut lines = Lines::default();
    racket(text, &mut lines);
    lines.0
}

/// Positions are line numbers within the snapshot.
pub fn write(
    dump: &Dump,
    cursor: &mut Cursor,
    snapshot: &Snapshot,
    labels: &Labels,
    sink: &mut impl Sink,
) -> Result<()> {
    let source = cursor.source_of();
    source.check_cancelled()?;
    if dump.format == Format::Racket {
        racket(dump.text(cursor, Some(snapshot))?.unwrap_or_default().as_bytes(), sink);
        return Ok(());
    }
    if dump.format == Format::Llvm {
        let attributes = source.read(dump.contents.attributes_at(snapshot.range.start))?;
        Resolver::new(sink, labels, &attributes).snapshot(cursor.slice(snapshot.range.clone())?);
        return Ok(());
    }
    let (mut numbering, mut position) = (Numbering::default(), 0);
    let addresses = dump.addresses(source)?;
    dump.for_each_line(cursor, snapshot, true, |line| {
        // dex2oat's own lines hold constants and offsets, but no addresses.
        if dump.format == Format::Dex2oat && !line.contains_str(b" type:") && !line.contains_str(b"[0x") {
            sink.text(line)
        } else {
            v8_line(line, addresses, &mut numbering, sink)
        }
        position += 1;
        sink.end_line(position);
    })
}
