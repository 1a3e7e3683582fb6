//! Strips one LLVM entity of its noise, and resolves the names in it.
//!
//! Only names, white space, comments and debug information are taken out. The rest stays as it is, so no instruction
//! is parsed and none can be misunderstood.

use super::lexer::{is_name_byte, is_numbered};
use super::locals::{Locals, Mention};
use super::marks::Marks;
use super::names::Names;
use super::piece::{Piece, Style, name_of};
use super::tokens::Tokens;
use crate::base::bytes::run_length;
use crate::base::hash::Hasher;
use crate::model::entity::Id;
use crate::model::lines::{Lines, LinesSink, Reference};
use crate::model::sink::{LineRole, Sink};
use memchr::memmem::Finder;
use std::sync::LazyLock;

/// A function is read about this many bytes at a time, so that the buffers stay in the cache.
const PIECE: usize = if cfg!(test) { 64 } else { 32 << 10 };

/// One thread's buffers.
#[derive(Default)]
pub struct Buffers {
    marks: Marks,
    locals: Locals,
    mentions: Vec<Mention>,
    references: Vec<Reference>,
    /// The names that assembly uses.
    in_assembly: Vec<u8>,
    lines: Lines,
    numbers: Hasher,
}

/// Whoever gave a function the address of a block has named the block's label.
fn has_indirect_branch(text: &[u8]) -> bool {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new("indirectbr "));
    FINDER.find(text).is_some()
}

/// Whether a line starts with a word or assigns to a local. Nothing before such a line depends on it.
fn starts_afresh(line: &[u8]) -> bool {
    match &line[run_length(line, |byte| matches!(byte, b' ' | b'\t'))..] {
        [b'%', name @ ..] => name[run_length(name, is_name_byte)..].starts_with(b" = "),
        code => code.first().is_some_and(u8::is_ascii_lowercase),
    }
}

fn piece_length(text: &[u8], least: usize) -> usize {
    let mut lines =
        memchr::memchr_iter(b'\n', &text[least.min(text.len())..]).map(|newline| least + newline + 1);
    lines.find(|&line| starts_afresh(&text[line..])).unwrap_or(text.len())
}

struct Entity<'a> {
    text: &'a [u8],
    names: &'a Names,
    own: Option<Id>,
    style: Style,
}

impl Buffers {
    /// Hands the lines to `each`, in pieces of at least `least` bytes.
    fn read(&mut self, entity: &Entity, mut least: usize, shows: bool, mut each: impl FnMut(&Lines)) {
        let Self { marks, locals, mentions, references, in_assembly, lines, numbers } = self;
        let Entity { text: mut rest, names, mut own, mut style } = *entity;
        style.has_public_labels |= style.is_function && has_indirect_branch(rest);
        let mut has_header = style.is_function && (!style.is_fragment || rest.starts_with(b"define "));
        locals.reset(if style.is_fragment || names.has_counted_type { 0 } else { rest.len() / 8 });
        in_assembly.clear();
        while !rest.is_empty() {
            let (text, later) =
                rest.split_at(if style.is_function { piece_length(rest, least) } else { rest.len() });
            let (divides_strings, known) = (shows && !style.is_fragment, in_assembly.len());
            references.clear();
            let tokens = Tokens { text, marks, names, references, in_assembly, own, divides_strings };
            let mut piece = Piece { tokens, locals, mentions, style, body: 0 };
            if !piece.mark(has_header) && !later.is_empty() {
                in_assembly.truncate(known);
                least = rest.len();
                continue;
            }
            lines.start(later.len() / text.len());
            style.first_line = piece.write(lines, shows);
            (rest, own, has_header) = (later, piece.tokens.own, false);
            numbers.write_any(bytemuck::cast_slice(if shows { &[] } else { mentions }));
            each(lines);
        }
    }

    pub fn write<S: LinesSink>(&mut self, text: &[u8], names: &Names, own: Id, style: Style, sink: &mut S) {
        let entity = Entity { text, names, own: Some(own), style };
        self.numbers.clear();
        self.read(&entity, PIECE, S::SHOWS, |lines| sink.lines(lines));
        if self.locals.has_any() {
            sink.hidden(&self.numbers.finish().to_le_bytes());
        }
        sink.hidden(&self.in_assembly);
        if !self.locals.are_all_defined() {
            self.write_undefined(&entity, sink);
        }
    }

    /// A local that is never defined by name is an unnamed value, whose number is its meaning.
    /// Any other may be a second spelling of one that is, and then no name can be ignored.
    #[cold]
    fn write_undefined(&mut self, entity: &Entity, sink: &mut impl Sink) {
        self.read(entity, entity.text.len(), false, |_| {});
        let (names, mut all) = (entity.names, Vec::new());
        for (index, &mention) in self.mentions.iter().enumerate().filter(|(_, it)| **it != 0) {
            let number = mention as usize / 2 - 1;
            all.extend((number == all.len()).then(|| (name_of(entity.text, &self.marks, index), false)));
            all[number].1 |= mention % 2 == 1;
        }
        let undefined = || all.iter().filter(|(_, is_defined)| !is_defined).map(|&(name, _)| name);
        if entity.style.is_function
            && undefined().any(|name| !is_numbered(name) && names.entity(b'%', name).is_none())
        {
            all.iter().for_each(|&(name, _)| [b"%", name].into_iter().for_each(|it| sink.hidden(it)));
        }
        for name in undefined() {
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
    let entity = Entity { text, names: &Names::default(), own: None, style };
    Buffers::default().read(&entity, PIECE, true, |Lines { text, locals, ends, .. }| {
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
    });
}
