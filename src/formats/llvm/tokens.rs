//! The few things in LLVM text that masks cannot judge: strings, comments, global names and debug information.

use super::lexer::{after_brackets, is_name_byte, name_length, spaced_number};
use super::marks::Marks;
use super::names::{Names, Target};
use crate::base::bytes::run_length;
use crate::model::entity::Id;
use crate::model::lines::Reference;
use bstr::ByteSlice;
use std::ops::Range;

/// A longer global is shown an element to a line, and a longer string in pieces of this length.
pub const LONG_TEXT: usize = 200;

/// Whether the text has inline or module-level assembly, which names globals without a sigil.
pub fn has_assembly(text: &[u8]) -> bool {
    text.contains_str(b" asm ")
}

pub struct Tokens<'a> {
    pub text: &'a [u8],
    pub marks: &'a mut Marks,
    pub names: &'a Names,
    /// Their places are offsets in `text`.
    pub references: &'a mut Vec<Reference>,
    /// The names that assembly uses.
    pub in_assembly: &'a mut Vec<u8>,
    /// The entity's own name, until its first mention.
    pub own: Option<Id>,
    pub divides_strings: bool,
}

/// `text` without the white space that ends its last line.
fn without_blanks(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte > b' ' || byte == b'\n').map_or(0, |last| last + 1)]
}

fn is_at_line_start(before: &[u8]) -> bool {
    matches!(without_blanks(before).last(), None | Some(b'\n'))
}

impl Tokens<'_> {
    /// Tells whether every string and block comment ends.
    pub fn read(&mut self) -> bool {
        let (text, attention) = (self.text, std::mem::take(&mut self.marks.attention));
        let (mut done, mut may_close) = (0, true);
        for at in attention.iter().map(|&at| at as usize) {
            done = match text[at] {
                _ if at < done => done,
                b';' => self.blank(at..self.line_end(at)),
                b'/' if may_close && text[at..].starts_with(b"/*") => {
                    let close = text[at + 2..].find(b"*/");
                    may_close = close.is_some();
                    close.map_or(done, |length| self.blank(at..at + length + "/**/".len()))
                }
                b'/' => done,
                b'"' => self.string(at..at + name_length(&text[at..])),
                // Each would search to the end for a comment that is known not to close.
                b'!' if !may_close && !is_name_byte(*text.get(at + 1).unwrap_or(&0)) => done,
                _ => self.name(done, at),
            };
        }
        self.marks.attention = attention;
        // No token but an open string takes in the last newline.
        may_close && done < text.len()
    }

    /// For LLVM, a carriage return ends a comment too.
    fn line_end(&self, at: usize) -> usize {
        memchr::memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |length| at + length)
    }

    fn blank(&mut self, range: Range<usize>) -> usize {
        self.marks.make_opaque(range.clone(), true);
        range.end
    }

    fn string(&mut self, range: Range<usize>) -> usize {
        self.marks.make_opaque(range.clone(), false);
        let before = &self.text[range.start.saturating_sub(64)..range.start];
        if before.ends_with(b"%") {
            return range.end;
        }
        for end in range.clone().step_by(LONG_TEXT).skip(1).take_while(|_| self.divides_strings) {
            let (block, bit) = self.marks.at(end - 1);
            block.breaks |= bit;
        }
        if has_assembly(&before[memchr::memrchr(b'\n', before).unwrap_or(0)..]) {
            self.note_names_in_assembly(range.clone());
        }
        range.end
    }

    /// Assembly names globals by their text, so that text must go on meaning the same.
    fn note_names_in_assembly(&mut self, string: Range<usize>) {
        let pieces = self.text[string.clone()].split(|&byte| byte == b'\\').enumerate();
        let words = pieces.flat_map(|(index, piece)| {
            piece[piece.len().min(if index > 0 { 2 } else { 0 })..]
                .split(|&byte| !is_name_byte(byte) || byte == b'-')
        });
        for word in words {
            let word = &word[run_length(word, |byte| byte == b'$')..];
            // Mach-O puts an underscore before every name.
            for name in std::iter::once(word).chain(word.strip_prefix(b"_")) {
                if let Some(id) = self.names.entity(b'@', name) {
                    self.references.push(Reference { id, place: string.end as u32 - 1, is_shown: false });
                    self.in_assembly.extend([b"@", name].concat());
                }
            }
        }
    }

    /// Reads what follows the sigil at `at`, and gives its end. The token before it ended at `done`.
    #[inline(always)]
    fn name(&mut self, done: usize, at: usize) -> usize {
        let (text, sigil) = (self.text, self.text[at]);
        let is_quoted = sigil == b'@' && text.get(at + 1) == Some(&b'"');
        let end = if is_quoted { at + 1 + name_length(&text[at + 1..]) } else { self.marks.name_end(at + 1) };
        let (mut name, mut end) = (&text[at + 1..end], end);
        if let (b'!', b"") = (sigil, name)
            && let Some(gap) = spaced_number(&text[end..])
        {
            let start = self.blank(end..end + gap);
            end = self.marks.name_end(start);
            name = &text[start..end];
        }
        if is_quoted {
            self.marks.make_opaque(at + 1..end, false);
        }
        match (sigil, name) {
            (b'!', b"") => return done,
            (b'!', b"dbg" | b"DIAssignID" | b"heapallocsite" | b"srcloc")
                if text[end..].starts_with(b" !") && self.names.get(sigil, name).is_none() =>
            {
                let digits = run_length(&text[end + 2..], |byte| byte.is_ascii_digit());
                return self.drop_item(done, at..end + 2 + digits);
            }
            (b'#', _) if name.starts_with(b"dbg_") && is_at_line_start(&text[..at]) => {
                return self.debug_record(at).unwrap_or(end);
            }
            (b'@', _) if name.starts_with(b"llvm.dbg.") => {
                let call = text[..at].strip_suffix(b"call void ").map(|it| it.trim_suffix(b"tail "));
                let start = call.filter(|before| is_at_line_start(before)).map(<[u8]>::len);
                if let Some(end) = start.and_then(|start| self.debug_record(start)) {
                    return end;
                }
            }
            (b'@', _) if is_block_address(&text[done..at]) => self.keep_foreign_label(end),
            _ => {}
        }
        match self.names.get(sigil, name) {
            Some(Target::Entity(id)) => self.mention(id, at..end),
            Some(Target::Debug) => {
                let is_first = at == done && text[..at].ends_with(b", ") || text[..at].ends_with(b"{");
                return self.drop_item(
                    done,
                    at..end + if is_first && text[end..].starts_with(b", ") { 2 } else { 0 },
                );
            }
            None => {}
        }
        end
    }

    /// A record or a call that only describes a variable to a debugger is skipped, unless more is on its line.
    fn debug_record(&mut self, start: usize) -> Option<usize> {
        let end = self.line_end(start);
        let line = &self.text[start..end];
        let is_attachment = |word: &[u8]| match word {
            [b'!' | b'#', b'0'..=b'9', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
            [b'!', name @ ..] => name.iter().all(u8::is_ascii_alphabetic),
            _ => word.is_empty(),
        };
        // A block comment could hold a bracket.
        let is_alone = line.find_byte(b'/').is_none()
            && after_brackets(line)?.split(|byte| b", ".contains(byte)).all(is_attachment);
        is_alone.then(|| self.blank(start..end))
    }

    /// The label that follows `at` belongs to another function, and so is no local.
    fn keep_foreign_label(&mut self, at: usize) {
        let rest =
            self.text[at..].trim_ascii_start().strip_prefix(b",").unwrap_or_default().trim_ascii_start();
        let (block, bit) = self.marks.at(self.text.len() - rest.len());
        block.locals &= !bit;
    }

    /// Drops an item of a list, with the separator before it.
    #[inline(always)]
    fn drop_item(&mut self, done: usize, item: Range<usize>) -> usize {
        let before = without_blanks(&self.text[done..item.start]);
        let start = done + before.trim_suffix(b",").len();
        self.marks.change(start..item.end, |block, bits| block.dropped |= bits);
        item.end
    }

    #[inline(always)]
    pub fn mention(&mut self, id: Id, written: Range<usize>) {
        if self.own.take_if(|own| *own == id).is_some() {
            return self.marks.change(written, |block, bits| block.remarks |= bits);
        }
        self.references.push(Reference { id, place: written.start as u32, is_shown: true });
        self.marks.change(written.start + 1..written.end, |block, bits| block.dropped |= bits);
        let (block, bit) = self.marks.at(written.start);
        block.references |= bit;
    }
}

#[inline(always)]
fn is_block_address(before: &[u8]) -> bool {
    before
        .trim_ascii_end()
        .strip_suffix(b"(")
        .is_some_and(|it| it.trim_ascii_end().ends_with(b"blockaddress"))
}
