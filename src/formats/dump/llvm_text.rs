//! The normal form of what LLVM prints for one function, as IR or as machine code.

use crate::base::bytes::run_length;
use crate::base::hash::Hash;
use crate::formats::llvm::lexer::{canonical, name_length};
use crate::formats::llvm::normalize::write_fragment;
use crate::model::entity::Id;
use crate::model::sink::{LineRole, Sink};
use bstr::ByteSlice;
use foldhash::HashMap;

/// What each name of a module stands for, by its sigil and name.
pub type Labels = HashMap<Vec<u8>, Hash>;

pub const ATTRIBUTES: &[u8] = b"; Function Attrs:";

pub fn label_key(sigil: u8, name: &[u8]) -> Vec<u8> {
    [&[sigil], &*canonical(name)].concat()
}

fn digit_count(bytes: &[u8]) -> usize {
    run_length(bytes, |byte| byte.is_ascii_digit())
}

/// Passes text on with its module's names resolved.
pub struct Resolver<'r, S> {
    sink: &'r mut S,
    labels: &'r Labels,
    /// The module's `attributes` lines, if they were printed.
    attributes: &'r [u8],
}

impl<'r, S: Sink> Resolver<'r, S> {
    pub fn new(sink: &'r mut S, labels: &'r Labels, attributes: &'r [u8]) -> Self {
        Self { sink, labels, attributes }
    }

    /// Metadata and attribute groups are numbered across the module, and printed apart from the function.
    fn numbered(&mut self, written: &[u8]) {
        self.sink.remark(written);
        let definition =
            |line: &'r [u8]| line.strip_prefix(b"attributes ")?.strip_prefix(written)?.strip_prefix(b" = ");
        let meaning = self.attributes.lines().take_while(|_| written[0] == b'#').find_map(definition);
        self.sink.uncertain(meaning.unwrap_or(written), "it uses metadata or attributes by other numbers");
    }

    /// A function or a loop.
    pub fn snapshot(mut self, text: &[u8]) {
        if text.starts_with(b"# Machine code") {
            return self.machine_code(text);
        }
        let (first, rest) = text.split_once_str("\n").unwrap_or_default();
        let attributes = first.strip_prefix(ATTRIBUTES);
        // Before a loop, the entry block is printed with its label only if that has a name.
        let after_entry = rest.split_once_str("\n").filter(|(label, _)| {
            first.starts_with(b"; Preheader:") && label.trim_ascii_end().ends_with(b":")
        });
        write_fragment(
            after_entry.map_or(if attributes.is_some() { rest } else { text }, |it| it.1),
            &mut self,
        );
        if let Some(attributes) = attributes {
            self.sink.text(&[b"attributes:", attributes.trim_ascii_end()].concat());
            self.sink.end_line(1);
        }
    }

    fn machine_code(&mut self, text: &[u8]) {
        let mut locals = HashMap::<Vec<u8>, u32>::default();
        for (position, line) in (1..).zip(text.lines()) {
            let mut line = without_slot_index(line).trim_ascii();
            match line {
                [] | [b';', ..] => continue,
                _ if line.starts_with(b"# End machine code") || line.starts_with(b"DBG_") => continue,
                [b'#', ..] => line = line.rsplit_once_str(": ").map_or(line, |(_, properties)| properties),
                [b'b', b'b', b'.', rest @ ..] => {
                    self.sink.role(LineRole::Label);
                    let (name, rest) = line.split_at(3 + digit_count(rest));
                    self.machine_local(&mut locals, name, true);
                    // What block of the IR it was made from is only a name.
                    let traits = rest[name_length(rest)..].split(|byte| b" (),:".contains(byte));
                    for word in traits.filter(|it| !it.is_empty() && !it.starts_with(b"%ir-block.")) {
                        self.text(&[b" ", word].concat());
                    }
                    line = b":";
                }
                _ => {}
            }
            // The rest repeats the probabilities in decimal, or tells a place in the source.
            line = before(line, "; ").trim_ascii_end();
            let (code, memory) = line.split_at(before(line, " :: ").len());
            let code = before(before(code, " debug-location !"), " debug-instr-number ")
                .trim_end_with(|it| it == ',');
            let assigned = code.find(" = ").unwrap_or(0);
            for (part, defines) in [(&code[..assigned], true), (&code[assigned..], false), (memory, false)] {
                self.machine_operands(&mut locals, part, defines);
            }
            self.sink.end_line(position);
        }
    }

    fn machine_operands(&mut self, locals: &mut HashMap<Vec<u8>, u32>, mut text: &[u8], defines: bool) {
        while let Some(at) = memchr::memchr3(b'%', b'<', b'"', text) {
            if text[at] == b'"' {
                let string;
                (string, text) = text.split_at(at + name_length(&text[at..]));
                self.text(string);
                continue;
            }
            self.text(&text[..at]);
            let rest = &text[at + 1..];
            let mut length = name_length(rest);
            match &rest[..length] {
                b"regmask" => {
                    length = rest.find_byte(b'>').map_or(rest.len(), |end| end + 1);
                    self.sink.remark(b"<regmask>");
                    self.sink.hidden(&rest[..length]);
                }
                name if text[at] == b'<' => self.text(&text[at..=at + name.len()]),
                name if name.starts_with(b"bb.") || name.starts_with(b"ir") || digit_count(name) > 0 => {
                    self.machine_local(locals, name, defines)
                }
                // A stack slot carries the name of its `alloca`.
                name if name.starts_with(b"stack.") => self.text(&text[at..at + 7 + digit_count(&name[6..])]),
                _ => self.text(&text[at..=at + length]),
            }
            text = &rest[length..];
        }
        self.text(text);
    }

    fn machine_local(&mut self, locals: &mut HashMap<Vec<u8>, u32>, name: &[u8], is_definition: bool) {
        let next = locals.len() as u32;
        let number = locals.get(name).copied().unwrap_or_else(|| *locals.entry(name.into()).or_insert(next));
        let shown = if S::SHOWS { [b"%", name].concat() } else { Vec::new() };
        self.sink.local(number, &shown, is_definition || name.starts_with(b"ir") && number == next);
    }
}

impl<S: Sink> Sink for Resolver<'_, S> {
    const SHOWS: bool = S::SHOWS;

    fn text(&mut self, mut text: &[u8]) {
        while let Some(at) = text.iter().position(|byte| b"@%!#\"".contains(byte)) {
            let (before, rest) = text.split_at(at);
            let (written, rest) = rest.split_at(match rest[0] {
                b'"' => name_length(rest),
                b'!' | b'#' => 1 + digit_count(&rest[1..]),
                _ => 1 + name_length(&rest[1..]),
            });
            self.sink.text(before);
            let label = || self.labels.get(&label_key(written[0], &written[1..]));
            match written {
                [b'!' | b'#', _, ..] => self.numbered(written),
                [b'@' | b'%', _, ..] if !self.labels.is_empty() && label().is_some() => {
                    self.sink.remark(written);
                    self.sink.hidden(&label().unwrap_or(&0).to_le_bytes());
                }
                _ => self.sink.text(written),
            }
            text = rest;
        }
        self.sink.text(text);
    }

    fn remark(&mut self, text: &[u8]) {
        self.sink.remark(text);
    }

    fn hidden(&mut self, bytes: &[u8]) {
        self.sink.hidden(bytes);
    }

    fn local(&mut self, number: u32, name: &[u8], is_definition: bool) {
        self.sink.local(number, name, is_definition);
    }

    fn reference(&mut self, _: Id) {}

    fn dependency(&mut self, _: Id) {}

    fn end_line(&mut self, position: u64) {
        self.sink.end_line(position);
    }

    fn role(&mut self, role: LineRole) {
        self.sink.role(role);
    }
}

/// A line up to the first `mark` outside strings.
fn before<'l>(line: &'l [u8], mark: &str) -> &'l [u8] {
    let places =
        memchr::memchr_iter(mark.as_bytes()[0], line).filter(|&at| line[at..].starts_with(mark.as_bytes()));
    let mut outside = places.filter(|&at| memchr::memchr_iter(b'"', &line[..at]).count().is_multiple_of(2));
    &line[..outside.next().unwrap_or(line.len())]
}

/// Around register allocation, each line starts with a number such as `16B`.
fn without_slot_index(line: &[u8]) -> &[u8] {
    line[digit_count(line)..].strip_prefix(b"B\t").or(line.strip_prefix(b"\t")).unwrap_or(line)
}

pub fn instructions(snapshot: &[u8]) -> impl Iterator<Item = &[u8]> {
    const OTHERS: [&str; 11] = [
        " ",
        ";",
        "]",
        "#dbg_",
        "successors:",
        "liveins:",
        "fi#",
        "cp#",
        "DBG_",
        "ADJCALLSTACK",
        "CFI_INSTRUCTION",
    ];
    let indented = snapshot.lines().filter_map(|line| without_slot_index(line).strip_prefix(b"  "));
    indented.filter(|line| {
        let line =
            line.strip_prefix(b"frame-setup ").or(line.strip_prefix(b"frame-destroy ")).unwrap_or(line);
        // Most copies of virtual registers come to nothing.
        let is_copy = line.contains_str(" = COPY ") && line.contains(&b'%');
        !line.is_empty() && !is_copy && !OTHERS.iter().any(|start| line.starts_with(start.as_bytes()))
    })
}
