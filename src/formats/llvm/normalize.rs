//! Strips one LLVM entity of its noise, and resolves the names in it.
//!
//! A vector pass marks the few bytes that need attention. The text between marks goes to the sink
//! as it is, so no instruction is parsed and none can be misunderstood.

use super::lexer::{after_brackets, blank_length, canonical, is_name_byte, name_length};
use super::locals::Locals;
use super::marks::Marks;
use super::names::{Names, Target};
use super::namespaces::is_type;
use crate::base::bytes::run_length;
use crate::model::entity::Id;
use crate::model::sink::{LineRole, Sink};
use bstr::ByteSlice;
use std::ops::Range;

/// A global whose text is longer than this is shown an element to a line.
const LONG_GLOBAL: usize = 200;

/// Whether the text has inline or module-level assembly, which names globals without a sigil.
pub fn has_assembly(text: &[u8]) -> bool {
    text.contains_str(b" asm ")
}

pub struct Style {
    pub is_function: bool,
    /// It is no LLVM at all, so nothing in it is known to be a comment or a local.
    pub is_foreign: bool,
    /// LLVM printed it without its module, so a type is known only by where it stands.
    pub is_fragment: bool,
    pub has_public_labels: bool,
    pub first_line: u64,
}

pub struct Normalizer<'a, S> {
    text: &'a [u8],
    marks: &'a Marks,
    names: &'a Names,
    style: Style,
    sink: &'a mut S,
    /// The entity's own name, until its first mention.
    own: Option<Id>,
    line: u64,
    locals: Locals<'a>,
    in_header: bool,
    /// The brackets that are open in a long global.
    open: Vec<u8>,
}

impl<'a, S: Sink> Normalizer<'a, S> {
    pub fn new(
        text: &'a [u8],
        marks: &'a mut Marks,
        names: &'a Names,
        own: Id,
        mut style: Style,
        sink: &'a mut S,
    ) -> Self {
        // Whoever gave it the address of a block has named the block's label.
        style.has_public_labels |= style.is_function && text.contains_str(b"indirectbr ");
        marks.read(text);
        let locals = Locals::for_text_of(text.len());
        let (line, in_header) =
            (style.first_line, style.is_function && (!style.is_fragment || text.starts_with(b"define ")));
        Self { text, marks, names, style, sink, own: Some(own), line, locals, in_header, open: Vec::new() }
    }

    pub fn run(mut self) {
        if self.style.is_foreign {
            self.sink.text(self.text.trim_ascii_end());
            return self.sink.end_line(self.line);
        }
        let mut at = 0;
        let mut needs_entry = false;
        while at < self.text.len() {
            at = self.skip_blank(at);
            let rest = &self.text[at..];
            if is_skipped(rest) {
                at = self.line_end(at);
            } else {
                let label = if self.style.is_function && !self.in_header { self.label_length(at) } else { 0 };
                if std::mem::take(&mut needs_entry) && label == 0 {
                    self.implicit_entry();
                }
                if S::SHOWS && self.style.is_function {
                    self.sink.role(role_of(rest, label > 0));
                }
                if label > 0 {
                    self.local(at..at + label, &rest[..label], true);
                    if self.style.has_public_labels {
                        self.sink.hidden(&rest[..label]);
                    }
                }
                at = self.rest_of_line(at + label);
                if self.in_header && self.text[..at].trim_ascii_end().ends_with(b"{") {
                    (self.in_header, needs_entry) = (false, true);
                }
                at = self.line_end(at);
                self.sink.end_line(self.line);
            }
            at += 1;
            self.line += 1;
        }
        if self.style.is_fragment {
            return;
        }
        // A local that is never defined by name is an unnamed value, whose number is its meaning.
        // Any other may be a second spelling of one that is, and then no name can be ignored.
        let is_numbered =
            |name: &[u8]| name.iter().all(u8::is_ascii_digit) && canonical(name).len() == name.len();
        if self.style.is_function
            && self.locals.undefined().any(|name| !is_numbered(name) && self.names.type_named(name).is_none())
        {
            self.locals.names().for_each(|name| [b"%", name].into_iter().for_each(|it| self.sink.hidden(it)));
        }
        for name in self.locals.undefined() {
            self.sink.hidden(b"%");
            self.sink.hidden(name);
            if let Some(id) = self.names.type_named(name) {
                self.sink.dependency(id);
            }
        }
    }

    #[inline(always)]
    fn skip_blank(&mut self, at: usize) -> usize {
        let end = at + blank_length(&self.text[at..]);
        if S::SHOWS {
            self.line += self.text[at..end].iter().filter(|&&byte| byte == b'\n').count() as u64;
        }
        end
    }

    #[inline(always)]
    fn line_end(&mut self, at: usize) -> usize {
        if self.text.get(at) == Some(&b'\n') {
            at
        } else {
            let end = memchr::memchr(b'\n', &self.text[at..]).map_or(self.text.len(), |end| at + end);
            // For LLVM, a carriage return ends a comment too.
            let skipped = self.text[at..end].trim_ascii_end();
            memchr::memchr(b'\r', skipped).into_iter().for_each(|start| self.sink.text(&skipped[start..]));
            end
        }
    }

    #[inline(always)]
    fn name_end(&self, at: usize) -> usize {
        if self.text.get(at) == Some(&b'"') {
            at + name_length(&self.text[at..])
        } else {
            self.marks.name_end(at)
        }
    }

    /// The length of the label that the line at `at` defines, or 0.
    #[inline(always)]
    fn label_length(&self, at: usize) -> usize {
        let end = self.name_end(at);
        if self.text.get(end) == Some(&b':') { end - at } else { 0 }
    }

    /// An entry block without a label takes the number after the unnamed parameters.
    fn implicit_entry(&mut self) {
        let name = self.locals.count_numbered().to_string();
        let mention = memchr::memmem::find(self.text, format!("%{name}").as_bytes());
        self.local(mention.map_or(0..0, |at| at + 1..at + 1 + name.len()), b"entry", true);
        self.sink.text(b":");
        self.sink.role(LineRole::Label);
        self.sink.end_line(self.line - 1);
    }

    #[inline(always)]
    fn local(&mut self, name: Range<usize>, shown: &[u8], is_definition: bool) {
        let (number, is_definition) = (self.locals.number(self.text, name), is_definition || self.in_header);
        if is_definition {
            self.locals.define(number);
        }
        self.sink.local(number, shown, is_definition);
    }

    /// Sends the `%name` that is at `at..end` of the line from `line_start`.
    #[inline(always)]
    fn percent(&mut self, line_start: usize, at: usize, end: usize) {
        let text = self.text;
        let (before, written, after) = (&text[line_start..at], &text[at..end], &text[end..]);
        let is_in_type_position = || !self.style.is_function || is_type(before, after);
        if let Some(id) = self.names.type_named(&written[1..]).filter(|_| is_in_type_position()) {
            self.mention(id, written);
        } else if after.starts_with(b")") && ends_in_block_address(before)
            || self.style.is_fragment && is_type(before, after)
        {
            self.sink.text(written);
        } else {
            let is_assigned = before.is_empty() && after.trim_ascii_start().starts_with(b"=");
            self.local(at + 1..end, written, self.style.is_function && is_assigned);
        }
    }

    /// Assembly names globals by their text, so that text must go on meaning the same.
    fn note_names_in_assembly(&mut self, string: &[u8]) {
        let words = string.split(|&byte| byte == b'\\').enumerate().flat_map(|(index, piece)| {
            piece[piece.len().min(if index > 0 { 2 } else { 0 })..]
                .split(|&byte| !is_name_byte(byte) || byte == b'-')
        });
        for word in words {
            let word = &word[run_length(word, |byte| byte == b'$')..];
            // Mach-O puts an underscore before every name.
            for name in std::iter::once(word).chain(word.strip_prefix(b"_")) {
                if let Some(id) = self.names.entity(b'@', name) {
                    self.sink.dependency(id);
                }
            }
        }
    }

    #[inline]
    fn mention(&mut self, id: Id, written: &[u8]) {
        if self.own.take_if(|own| *own == id).is_some() {
            self.sink.remark(written)
        } else {
            self.sink.reference(id)
        }
    }

    /// Sends text that holds no name. A long global is divided after each element of its arrays.
    #[inline(always)]
    fn plain(&mut self, mut text: &[u8]) {
        if S::SHOWS && !self.style.is_function && self.text.len() > LONG_GLOBAL {
            while let Some(at) = text.iter().position(|&byte| self.ends_element(byte)) {
                self.sink.text(&text[..=at]);
                self.sink.soft_break(self.line);
                text = &text[at + 1..];
            }
        }
        self.sink.text(text);
    }

    fn ends_element(&mut self, byte: u8) -> bool {
        match byte {
            b'[' | b'{' | b'(' => self.open.push(byte),
            b']' | b'}' | b')' => drop(self.open.pop()),
            _ => {}
        }
        byte == b',' && self.open.last() == Some(&b'[')
    }

    fn string(&mut self, string: &[u8]) {
        for (index, piece) in string.chunks(if S::SHOWS { LONG_GLOBAL } else { usize::MAX }).enumerate() {
            if index > 0 {
                self.sink.soft_break(self.line);
            }
            self.sink.text(piece);
        }
    }

    /// Gives the offset of the newline or comment that ends the line.
    #[inline]
    fn rest_of_line(&mut self, line_start: usize) -> usize {
        let text = self.text;
        // The text from `start` to the next mark has not been sent yet.
        let (mut start, mut at) = (line_start, line_start);
        loop {
            at = self.marks.next_attention(at);
            let pending = &text[start..at];
            let sigil = text.get(at).copied().unwrap_or(b'\n');
            let end = match sigil {
                b'\n' | b';' => {
                    self.plain(pending.trim_ascii_end());
                    return at;
                }
                b'"' => {
                    let end = at + name_length(&text[at..]);
                    self.plain(pending);
                    self.string(&text[at..end]);
                    if has_assembly(&text[line_start.max(at.saturating_sub(64))..at]) {
                        self.note_names_in_assembly(&text[at..end]);
                    }
                    self.line += crate::base::bytes::count_newlines(&text[at..end]) as u64;
                    end
                }
                b'/' if blank_length(&text[at..]) == 0 => {
                    at += 1;
                    continue;
                }
                0..=b' ' | b'/' => {
                    let end = self.skip_blank(at);
                    self.plain(pending.trim_ascii_end());
                    if !matches!(text.get(end), None | Some(b'\n' | b';')) {
                        self.sink.text(b" ");
                    }
                    end
                }
                _ => {
                    let end = self.name_end(at + 1);
                    let (written, name) = (&text[at..end], &text[at + 1..end]);
                    match (sigil != b'%').then(|| self.names.get(sigil, name)).flatten() {
                        _ if sigil == b'%' => {
                            self.plain(pending);
                            self.percent(line_start, at, end);
                            end
                        }
                        Some(Target::Entity(id)) => {
                            self.plain(pending);
                            self.mention(id, written);
                            end
                        }
                        Some(Target::Debug) => {
                            self.plain(without_separator(pending));
                            let is_first = text[..start].ends_with(b", ") && pending.is_empty()
                                || pending.ends_with(b"{");
                            end + if is_first && text[end..].starts_with(b", ") { 2 } else { 0 }
                        }
                        None if sigil == b'!'
                            && matches!(name, b"dbg" | b"DIAssignID" | b"heapallocsite" | b"srcloc")
                            && text[end..].starts_with(b" !") =>
                        {
                            self.plain(without_separator(pending));
                            end + 2 + run_length(&text[end + 2..], |byte| byte.is_ascii_digit())
                        }
                        None => {
                            at = end;
                            continue;
                        }
                    }
                }
            };
            (start, at) = (end, end);
        }
    }
}

/// Writes a function, or a loop, as a pass dump has it. Names that the module defines reach the sink as text.
pub fn write_fragment(text: &[u8], sink: &mut impl Sink) {
    let style = Style {
        is_function: true,
        is_foreign: false,
        is_fragment: true,
        has_public_labels: false,
        first_line: 1,
    };
    Normalizer::new(text, &mut Marks::default(), &Names::default(), Id::MAX, style, sink).run();
}

pub fn role_of(line: &[u8], is_label: bool) -> LineRole {
    match line {
        _ if is_label => LineRole::Label,
        [b'}', ..] => LineRole::Footer,
        [b'%', rest @ ..] if rest[name_length(rest)..].starts_with(b" = alloca ") => LineRole::Slot,
        _ => LineRole::Plain,
    }
}

/// Whether a label that follows belongs to the function that a `blockaddress(@f, ` names.
fn ends_in_block_address(text: &[u8]) -> bool {
    text.trim_ascii_end().ends_with(b",")
        && memchr::memrchr(b'(', text)
            .is_some_and(|open| text[..open].trim_ascii_end().ends_with(b"blockaddress"))
}

fn without_separator(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_end();
    text.strip_suffix(b",").unwrap_or(text)
}

/// Empty lines, comments, and the records and calls that only describe variables to a debugger.
#[inline(always)]
fn is_skipped(line: &[u8]) -> bool {
    let stands_alone = || {
        matches!(after_brackets(line.lines().next().unwrap_or_default()).first(), None | Some(b',' | b'#'))
    };
    match line.first() {
        None | Some(b'\n' | b';') => true,
        Some(b'#') => line.starts_with(b"#dbg_") && stands_alone(),
        Some(b'c' | b't') => {
            line.strip_prefix(b"tail ").unwrap_or(line).starts_with(b"call void @llvm.dbg.") && stands_alone()
        }
        _ => false,
    }
}
