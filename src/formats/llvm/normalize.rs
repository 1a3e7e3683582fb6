//! Strips one LLVM entity of its noise, and resolves the names in it.
//!
//! Only names, white space, comments and debug information are taken out. The rest stays as it is, so no instruction
//! is parsed and none can be misunderstood.

use super::columns::Columns;
use super::lexer::canonical;
use super::locals::{Key, Locals, Mention};
use super::marks::Marks;
use super::names::Names;
use super::namespaces::is_type;
use super::tokens::{LONG_TEXT, Tokens};
use crate::base::bits::ones;
use crate::model::entity::Id;
use crate::model::lines::{Lines, LinesSink, Local};
use crate::model::sink::{LineRole, Sink};
use memchr::memmem::Finder;
use std::ops::Range;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub struct Style {
    pub is_function: bool,
    /// LLVM printed it without its module, so a type is known only by where it stands.
    pub is_fragment: bool,
    pub has_public_labels: bool,
    pub first_line: u64,
}

/// One thread's buffers.
#[derive(Default)]
pub struct Buffers {
    marks: Marks,
    locals: Locals,
    lines: Lines,
}

struct Normalizer<'a> {
    tokens: Tokens<'a>,
    locals: &'a mut Locals,
    mentions: &'a mut Vec<Mention>,
    style: Style,
    /// Where the lines after a function's header start.
    body: usize,
}

/// Whoever gave a function the address of a block has named the block's label.
fn has_indirect_branch(text: &[u8]) -> bool {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new("indirectbr "));
    FINDER.find(text).is_some()
}

fn is_numbered(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(u8::is_ascii_digit) && canonical(name).len() == name.len()
}

fn name_of(text: &[u8], written: Range<usize>) -> &[u8] {
    let written = &text[written];
    written.strip_prefix(b"%").unwrap_or(written)
}

impl Normalizer<'_> {
    /// The end of the first line that ends in `{`.
    fn header_end(&self) -> usize {
        let Tokens { text, marks, .. } = &self.tokens;
        let mut start = 0;
        while start < text.len() {
            let end = marks.next(start, |it| it.newlines);
            start = end + 1;
            if marks.previous(end, |it| !it.blanks).is_some_and(|last| text[last] == b'{') {
                return start;
            }
        }
        text.len() + 1
    }

    /// Lists the mentions, and gives each its slot. A type has none.
    #[inline(never)]
    fn find_mentions(&mut self) {
        let (Tokens { text, names, marks, .. }, style) = (&self.tokens, self.style);
        let (text, names, blocks, body) = (*text, *names, &marks.blocks[..], self.body);
        self.mentions.resize(marks.starts.len(), 0);
        for (mention, &start) in self.mentions.iter_mut().zip(&marks.starts).filter(|_| style.is_function) {
            let start = start as usize;
            *mention = u32::from(start < body) | (blocks[start / 64].definitions >> (start % 64)) as u32 & 1;
        }
        let limit = if style.is_fragment || names.has_counted_type { 0 } else { marks.starts.len() };
        self.locals.count(text, [&marks.starts, &marks.ends], limit, self.mentions);
        // The last offset that was looked at, and the start of its line.
        let (uncounted, mut line) = (std::mem::take(&mut self.locals.uncounted), (0, 0));
        for index in uncounted.iter().map(|&index| index as usize) {
            let Range { start, end } = self.tokens.marks.local(index);
            let has_sigil = text[start] == b'%';
            let key = Key::within(text, start + usize::from(has_sigil)..end);
            if (style.is_fragment | names.may_be_type(key)) && has_sigil {
                line = (start, memchr::memrchr(b'\n', &text[line.0..start]).map_or(line.1, |it| line.0 + it));
                if self.take_as_type(line.1, start..end) {
                    self.mentions[index] = 0;
                    continue;
                }
            }
            self.mentions[index] |= 2 * self.locals.slot_of_key(key);
        }
        self.locals.uncounted = uncounted;
    }

    /// Tells whether a `%name` is a type.
    #[inline(never)]
    fn take_as_type(&mut self, line_start: usize, written: Range<usize>) -> bool {
        let text = self.tokens.text;
        let id = self.tokens.names.entity(b'%', &text[written.start + 1..written.end]);
        let is_type = (id.is_some() || self.style.is_fragment)
            && (!self.style.is_function || is_type(&text[line_start..written.start], &text[written.end..]));
        if is_type {
            self.tokens.marks.change(written.clone(), |block, bits| {
                (block.locals, block.remarks) = (block.locals & !bits, block.remarks & !bits)
            });
            id.into_iter().for_each(|id| self.tokens.mention(id, written.clone()));
        }
        is_type
    }

    /// An entry block without a label takes the number after the unnamed parameters. Tells whether it is one.
    fn add_implicit_entry(&mut self) -> bool {
        let Tokens { text, marks, .. } = &mut self.tokens;
        let first = (self.body..text.len())
            .find(|&at| matches!(marks.at(at), (block, bit) if block.firsts & bit != 0));
        let is_implicit =
            first.is_some_and(|at| matches!(marks.at(at), (block, bit) if block.labels & bit == 0));
        if is_implicit {
            let parameters = marks.starts.partition_point(|&start| (start as usize) < self.body);
            let is_unnamed =
                |&index: &usize| self.mentions[index] != 0 && is_numbered(name_of(text, marks.local(index)));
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
                marks.change(start..marks.name_end(start), |block, bits| {
                    (block.locals, block.remarks) = (block.locals & !bits, block.remarks & !bits)
                });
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
}

impl Buffers {
    /// Fills `lines`, and gives the words in assembly that name a global, and whether every local is defined.
    fn read(
        &mut self,
        text: &[u8],
        names: &Names,
        own: Option<Id>,
        style: Style,
        shows: bool,
    ) -> (Vec<Range<usize>>, bool) {
        let Self { marks, locals, lines } = self;
        lines.clear();
        marks.read(text);
        let Lines { references, numbers: mentions, .. } = lines;
        let tokens =
            Tokens { text, marks, names, references, own, divides_strings: shows && !style.is_fragment };
        let mut normalizer = Normalizer { tokens, locals, mentions, style, body: 0 };
        let in_assembly = normalizer.tokens.read();
        if style.is_function && (!style.is_fragment || text.starts_with(b"define ")) {
            normalizer.body = normalizer.header_end();
        }
        let body = normalizer.body;
        normalizer.tokens.marks.find_lines(text, if style.is_function { body } else { usize::MAX });
        normalizer.tokens.marks.find_locals();
        let globals = normalizer.tokens.references.len();
        normalizer.find_mentions();
        let has_implicit_entry = body > 0 && normalizer.add_implicit_entry();
        if style.has_public_labels || style.is_function && has_indirect_branch(text) {
            normalizer.publish_labels();
        }
        if shows && !style.is_function && text.len() > LONG_TEXT {
            normalizer.divide_elements();
        }
        let defines_all = locals.number(&mut lines.numbers);
        if shows {
            lines.locals.reserve(lines.numbers.len());
            let mentions =
                lines.numbers.iter().zip(marks.starts.iter().zip(&marks.ends)).filter(|(it, _)| **it != 0);
            lines.locals.extend(mentions.map(|(&it, (&start, &end))| Local {
                number: it / 2 - 1,
                is_definition: it % 2 == 1,
                start,
                end,
            }));
        }
        if self.lines.references.len() > globals {
            self.lines.references.sort_by_key(|it| it.place);
        }
        let mut columns = Columns {
            text,
            marks: &self.marks,
            lines: &mut self.lines,
            position: style.first_line,
            placed: (0, 0),
        };
        let start = if has_implicit_entry { body } else { 0 };
        if has_implicit_entry {
            columns.add(0..body, shows);
            columns.add_entry(shows);
        }
        columns.add(start..text.len() + 1, shows);
        (in_assembly, defines_all)
    }

    pub fn write<S: LinesSink>(&mut self, text: &[u8], names: &Names, own: Id, style: Style, sink: &mut S) {
        let (in_assembly, defines_all) = self.read(text, names, Some(own), style, S::SHOWS);
        sink.lines(&mut self.lines);
        in_assembly
            .into_iter()
            .for_each(|word| [b"@", &text[word]].into_iter().for_each(|it| sink.hidden(it)));
        if defines_all {
            return;
        }
        let mut all = Vec::new();
        for (index, &mention) in self.lines.numbers.iter().enumerate().filter(|(_, it)| **it != 0) {
            let number = mention as usize / 2 - 1;
            all.extend((number == all.len()).then(|| (name_of(text, self.marks.local(index)), false)));
            all[number].1 |= mention % 2 == 1;
        }
        let undefined: Vec<&[u8]> = all.iter().filter(|(_, is_defined)| !is_defined).map(|it| it.0).collect();
        // A local that is never defined by name is an unnamed value, whose number is its meaning.
        // Any other may be a second spelling of one that is, and then no name can be ignored.
        if style.is_function
            && undefined.iter().any(|name| !is_numbered(name) && names.entity(b'%', name).is_none())
        {
            all.iter().for_each(|&(name, _)| [b"%", name].into_iter().for_each(|it| sink.hidden(it)));
        }
        for name in undefined {
            sink.hidden(b"%");
            sink.hidden(name);
            names.entity(b'%', name).into_iter().for_each(|id| sink.dependency(id));
        }
    }
}

/// Writes a function, or a loop, as a pass dump has it. Names that the module defines reach the sink as text.
pub fn write_fragment(text: &[u8], sink: &mut impl Sink) {
    let has_public_labels = has_indirect_branch(text);
    let style = Style { is_function: true, is_fragment: true, has_public_labels, first_line: 1 };
    let (mut buffers, names) = (Buffers::default(), Names::default());
    buffers.read(text, &names, None, style, true);
    let Lines { text, locals, ends, .. } = &buffers.lines;
    let (mut at, mut next_local) = (0, 0);
    for end in ends {
        sink.role(end.role);
        let own = &locals[std::mem::replace(&mut next_local, end.locals as usize)..end.locals as usize];
        for (index, local) in own.iter().enumerate() {
            let name = &text[local.start as usize..local.end as usize];
            sink.text(&text[std::mem::replace(&mut at, local.end as usize)..local.start as usize]);
            sink.local(local.number, name, local.is_definition);
            if has_public_labels && index == 0 && end.role == LineRole::Label {
                sink.hidden(name);
            }
        }
        sink.text(&text[std::mem::replace(&mut at, end.text as usize)..end.text as usize]);
        sink.end_line(end.position);
    }
}
