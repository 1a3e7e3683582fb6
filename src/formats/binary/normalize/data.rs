//! The normal form of a variable or a constant.

use super::emitter::Emitter;
use crate::formats::binary::atoms::list::{Atom, Form};
use crate::formats::binary::code::instruction::Access;
use crate::formats::binary::image::address::Fixup;
use crate::formats::binary::image::section::Role;
use crate::formats::bytes_text;
use crate::model::sink::Sink;
use std::ops::Range;

fn without_trailing_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

impl<'a, S: Sink> Emitter<'_, 'a, S> {
    /// Gives the length of the content, which unless `is_exact` is without its last zeros.
    pub(super) fn pointers_and_bytes(
        &mut self,
        section: usize,
        range: Range<usize>,
        fixups: &[Fixup<'a>],
        is_exact: bool,
    ) -> usize {
        let section = &self.part.image.sections[section];
        let position = |offset: usize| (offset - range.start) as u64;
        let mut at = range.start;
        for fixup in fixups {
            bytes_text::write(section.slice(at..fixup.offset), position(at), self.sink);
            if fixup.offset < at || fixup.offset > section.bytes.len() {
                self.number(position(fixup.offset));
            }
            if self.function.is_some() && fixup.size > 0 {
                self.remark(|| format!("case {}: ", position(fixup.offset) / fixup.size as u64));
            }
            self.sink.text(if fixup.size == 8 { b"&" } else { b"~" });
            self.number(fixup.kind ^ fixup.size as u64);
            self.target(fixup.target, Access::Address);
            self.sink.remark(b" ");
            self.sink.end_line(position(fixup.offset));
            at = at.max(fixup.offset + fixup.size);
        }
        let rest = section.slice(at..range.end);
        let rest = if is_exact { rest } else { without_trailing_zeros(rest) };
        bytes_text::write(rest, position(at), self.sink);
        (at + rest.len()).min(range.end) - range.start
    }

    pub(super) fn data(&mut self, atom: &'a Atom<'a>) {
        let image = self.part.image;
        let (section, range) = (&image.sections[atom.section], atom.range.clone());
        let fixups = if atom.entries.is_empty() { section.fixups_in(range.clone()) } else { &atom.entries };
        let is_blank = || section.slice(range.clone()).iter().all(|&byte| byte == 0);
        let mut content = 0;
        if image.machine.is_none()
            && image.is_linked
            && section.role.is_data()
            && fixups.is_empty()
            && !is_blank()
        {
            const REASON: &str = "its bytes or its surroundings differ, and it may hold addresses";
            self.sink.uncertain(section.slice(range.clone()), REASON);
            self.unverified(0, REASON);
        } else {
            content = self.pointers_and_bytes(atom.section, range.clone(), fixups, atom.is_exact);
        }
        if section.role == Role::Table && section.is_mapped && !is_blank() {
            self.unverified(0, "it is a table that was not understood, and may hold addresses");
        }
        if atom.is_exact {
            self.number(range.len() as u64);
            self.shown(|| format!("({} bytes)", range.len()));
        } else if atom.trailer > 0 {
            let trailer = section.slice(range.end..range.end + atom.trailer);
            let (text, padding) =
                (without_trailing_zeros(trailer), section.most_padding_before(range.end + atom.trailer));
            let shown = if trailer.len() - text.len() > padding + 1 { trailer } else { text };
            self.sink.uncertain(shown, "text that follows one of its strings differs");
        } else if atom.form != Form::JumpTable {
            self.extent(atom, content);
        } else if range.len() - content > section.most_padding_before(range.end) {
            self.sink.uncertain(
                &(range.len() - content).to_le_bytes(),
                "more zeros follow its jump table on one side",
            );
        }
        if content == 0 && atom.symbol().is_none() {
            self.sink.remark(b"\"\"");
        }
        self.sink.end_line(range.len() as u64);
    }
}
