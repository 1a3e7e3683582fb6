//! Normalizes some whole lines of an entity.

use super::columns::Columns;
use super::lexer::is_numbered;
use super::locals::{Key, Locals, Mention};
use super::marks::Marks;
use super::namespaces::is_type;
use super::tokens::{LONG_TEXT, Tokens};
use crate::base::bits::ones;
use crate::model::lines::{Lines, Local};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Style {
    pub is_function: bool,
    /// LLVM printed it without its module, so a type is known only by where it stands.
    pub is_fragment: bool,
    pub has_public_labels: bool,
    /// The line of the real file at which it starts.
    pub first_line: u64,
}

pub struct Piece<'a> {
    pub tokens: Tokens<'a>,
    pub locals: &'a mut Locals,
    pub mentions: &'a mut Vec<Mention>,
    pub style: Style,
    /// Where the lines after a function's header start.
    pub body: usize,
}

/// The name of the marks' local with this index.
pub fn name_of<'t>(text: &'t [u8], marks: &Marks, index: usize) -> &'t [u8] {
    let written = &text[marks.local(index)];
    written.trim_prefix(b"%")
}

impl Piece<'_> {
    /// Finds the strings, comments, names and lines. Tells whether none of them, and no header, can go on after the piece.
    pub fn mark(&mut self, has_header: bool) -> bool {
        let (text, is_function) = (self.tokens.text, self.style.is_function);
        self.tokens.marks.read(text);
        let is_closed = self.tokens.read();
        self.body = if has_header { self.header_end() } else { 0 };
        self.tokens.marks.find_lines(text, if is_function { self.body } else { usize::MAX });
        self.tokens.marks.find_locals();
        is_closed && (!has_header || self.first_of_body().is_some())
    }

    /// The end of the first line that ends in `{`.
    fn header_end(&self) -> usize {
        let Tokens { text, marks, .. } = &self.tokens;
        let mut start = 0;
        while start < text.len() {
            let end = marks.next(start, |it| it.newlines);
            if marks.previous(start..end, |it| !it.blanks).is_some_and(|last| text[last] == b'{') {
                return end + 1;
            }
            start = end + 1;
        }
        text.len() + 1
    }

    fn first_of_body(&self) -> Option<usize> {
        (self.body..self.tokens.text.len()).find(|&at| self.tokens.marks.has(at, |it| it.firsts))
    }

    /// Lists the mentions, and gives each its slot. A type has none.
    #[inline(never)]
    fn find_mentions(&mut self) {
        let (Tokens { text, names, marks, .. }, Style { is_function, is_fragment, .. }) =
            (&self.tokens, self.style);
        let (text, names, body) = (*text, *names, self.body);
        let is_definition =
            |start: usize| is_function & ((start < body) | marks.has(start, |it| it.definitions));
        self.mentions.clear();
        self.mentions.extend(marks.starts.iter().map(|&start| u32::from(is_definition(start as usize))));
        let uncounted = self.locals.count(text, [&marks.starts, &marks.ends], self.mentions);
        // The last offset that was looked at, and the start of its line.
        let mut line = (0, 0);
        for index in uncounted.into_iter().map(|index| index as usize) {
            let Range { start, end } = self.tokens.marks.local(index);
            let has_sigil = text[start] == b'%';
            let key = Key::within(text, start + usize::from(has_sigil)..end);
            if (is_fragment | names.may_be_type(key)) && has_sigil {
                line = (start, memchr::memrchr(b'\n', &text[line.0..start]).map_or(line.1, |it| line.0 + it));
                if self.take_as_type(line.1, start..end) {
                    self.mentions[index] = 0;
                    continue;
                }
            }
            self.mentions[index] |= 2 * self.locals.slot_of_key(key);
        }
    }

    /// Tells whether a `%name` is a type.
    #[inline(never)]
    fn take_as_type(&mut self, line_start: usize, written: Range<usize>) -> bool {
        let text = self.tokens.text;
        let id = self.tokens.names.entity(b'%', &text[written.start + 1..written.end]);
        let is_type = (id.is_some() || self.style.is_fragment)
            && (!self.style.is_function || is_type(&text[line_start..written.start], &text[written.end..]));
        if is_type {
            self.tokens.marks.make_text(written.clone());
            id.into_iter().for_each(|id| self.tokens.mention(id, written.clone()));
        }
        is_type
    }

    /// An entry block without a label takes the number after the unnamed parameters. Tells whether it is one.
    fn add_implicit_entry(&mut self) -> bool {
        let is_implicit = self.first_of_body().is_some_and(|at| !self.tokens.marks.has(at, |it| it.labels));
        if is_implicit {
            let Tokens { text, marks, .. } = &mut self.tokens;
            let parameters = marks.starts.partition_point(|&start| (start as usize) < self.body);
            let is_unnamed =
                |&index: &usize| self.mentions[index] != 0 && is_numbered(name_of(text, marks, index));
            let name = (0..parameters).filter(is_unnamed).count().to_string();
            self.mentions.insert(parameters, 2 * self.locals.slot_of_name(name.as_bytes()) + 1);
            [&mut marks.starts, &mut marks.ends]
                .into_iter()
                .for_each(|offsets| offsets.insert(parameters, 0));
        }
        is_implicit
    }

    /// Has the names of the labels compared too.
    fn publish_labels(&mut self) {
        let marks = &mut *self.tokens.marks;
        for index in 0..marks.blocks.len() {
            for start in ones(marks.blocks[index].labels).map(|it| 64 * index + it) {
                marks.make_text(start..marks.name_end(start));
            }
        }
    }

    /// Divides a global after each element of its arrays.
    fn divide_elements(&mut self) {
        let mut open = Vec::new();
        for (at, &byte) in self.tokens.text.iter().enumerate() {
            let (block, bit) = self.tokens.marks.at(at);
            match byte {
                _ if (block.names | block.blanks | block.dropped) & bit != 0 => {}
                b'[' | b'{' | b'(' => open.push(byte),
                b']' | b'}' | b')' => drop(open.pop()),
                b',' if open.last() == Some(&b'[') => block.breaks |= bit,
                _ => {}
            }
        }
    }

    /// Call after `mark`. Numbers the locals, adds to `lines`, and gives the line of the real file after the piece.
    pub fn write(&mut self, lines: &mut Lines, shows: bool) -> u64 {
        let (text, globals) = (self.tokens.text, self.tokens.references.len());
        self.find_mentions();
        let has_implicit_entry = self.body > 0 && self.add_implicit_entry();
        self.locals.number(self.mentions);
        if self.style.has_public_labels {
            self.publish_labels();
        }
        if self.tokens.references.len() > globals {
            self.tokens.references.sort_by_key(|it| it.place);
        }
        lines.references.append(self.tokens.references);
        if shows && !self.style.is_function && text.len() > LONG_TEXT {
            self.divide_elements();
        }
        let marks = &*self.tokens.marks;
        if shows {
            let all =
                self.mentions.iter().zip(marks.starts.iter().zip(&marks.ends)).filter(|(it, _)| **it != 0);
            let local = |(&it, (&start, &end)): (&Mention, (&u32, &u32))| Local {
                number: it / 2 - 1,
                is_definition: it % 2 == 1,
                start,
                end,
            };
            lines.locals.extend(all.map(local));
        }
        let mut columns =
            Columns { text, marks, lines, shows, position: self.style.first_line, placed: (0, 0) };
        if has_implicit_entry {
            columns.add(0..self.body);
            columns.add_entry();
        }
        columns.add(if has_implicit_entry { self.body } else { 0 }..text.len() + 1);
        columns.position
    }
}
