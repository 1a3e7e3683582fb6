//! An entity's normal form, kept line by line.

use crate::base::hash::{Hash, mix};
use crate::model::entity::Id;
use crate::model::lines::{LOCAL_MARK, LineEnd, Lines, LinesSink, Local};
use crate::model::sink::{LineRole, Sink};
use std::ops::{Range, RangeInclusive};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Default)]
pub struct Line {
    /// A hash without its locals, because one inserted value renumbers all later ones.
    pub key: u64,
    /// The same without its registers and stack slots either.
    pub loose_key: u64,
    pub position: u64,
    pub role: LineRole,
    pub is_instruction: bool,
    /// Where its parts end in the lists of the listing.
    text: u32,
    references: u32,
    locals: u32,
}

#[derive(Default)]
pub struct Listing<'l> {
    /// What a reference to each entity stands for.
    pub labels: &'l [Hash],
    /// The lines that must be readable, or `None` for all.
    wanted: Option<&'l [bool]>,
    pub lines: Vec<Line>,
    pub text: Vec<u8>,
    /// Where in `text` each reference stands.
    references: Vec<(u32, Id)>,
    locals: Vec<Local>,
    /// One more than the highest number of a local.
    pub local_count: usize,
    pub extent: Option<RangeInclusive<usize>>,
    /// The line being written, and what of it is compared.
    current: Line,
    compared: Vec<u8>,
    /// Most instructions repeat, and finding this takes decoding one again.
    loose_keys: foldhash::HashMap<u64, u64>,
}

impl<'l> Listing<'l> {
    pub fn new(labels: &'l [Hash], wanted: Option<&'l [bool]>) -> Self {
        Self { labels, wanted, ..Self::default() }
    }

    fn span(&self, line: usize, end: impl Fn(&Line) -> u32) -> Range<usize> {
        line.checked_sub(1).map_or(0, |previous| end(&self.lines[previous])) as usize
            ..end(&self.lines[line]) as usize
    }

    pub fn text_span(&self, line: usize) -> Range<usize> {
        self.span(line, |it| it.text)
    }

    pub fn references(&self, line: usize) -> &[(u32, Id)] {
        &self.references[self.span(line, |it| it.references)]
    }

    #[inline]
    pub fn locals(&self, line: usize) -> &[Local] {
        &self.locals[self.span(line, |it| it.locals)]
    }

    pub fn lines_with_locals(&self) -> impl Iterator<Item = (&Line, &[Local])> {
        let mut start = 0;
        self.lines.iter().map(move |line| {
            (line, &self.locals[std::mem::replace(&mut start, line.locals as usize)..line.locals as usize])
        })
    }

    pub fn definitions(&self, line: usize) -> impl Iterator<Item = usize> + Clone {
        self.locals(line).iter().filter(|it| it.is_definition).map(|it| it.number as usize)
    }

    pub fn uses(&self, line: usize) -> impl Iterator<Item = usize> + Clone {
        self.locals(line).iter().filter(|it| !it.is_definition).map(|it| it.number as usize)
    }

    /// The first line that has this role, or else the end.
    pub fn find(&self, role: LineRole) -> usize {
        self.lines.iter().position(|line| line.role == role).unwrap_or(self.lines.len())
    }
}

impl LinesSink for Listing<'_> {
    fn lines(&mut self, lines: &Lines) {
        // Growing would touch twice the memory.
        if self.lines.is_empty() && lines.batches_left > 0 {
            let room = |length: usize| length * (lines.batches_left + 2) * 5 / 4;
            self.lines.reserve(room(lines.ends.len()));
            self.text.reserve(room(lines.text.len()));
            self.locals.reserve(room(lines.locals.len()));
        }
        let (text_before, locals_before) = (self.text.len() as u32, self.locals.len() as u32);
        self.text.extend(&lines.text);
        let mut local_count = self.local_count;
        self.locals.extend(lines.locals.iter().map(|it| {
            local_count = local_count.max(it.number as usize + 1);
            Local { start: text_before + it.start, end: text_before + it.end, ..*it }
        }));
        self.local_count = local_count;
        let mut start = LineEnd::default();
        self.lines.extend(lines.ends.iter().map(|&end| {
            let mut key = xxh3_64(&lines.compared[start.compared as usize..end.compared as usize]);
            for reference in &lines.references[start.references as usize..end.references as usize] {
                key = mix(key, self.labels[reference.id as usize] as u64);
                self.references
                    .extend(reference.is_shown.then_some((text_before + reference.place, reference.id)));
            }
            start = end;
            let (LineEnd { position, role, text, locals, .. }, references) =
                (end, self.references.len() as u32);
            Line {
                key,
                loose_key: key,
                position,
                role,
                is_instruction: false,
                text: text_before + text,
                references,
                locals: locals_before + locals,
            }
        }));
    }
}

impl Sink for Listing<'_> {
    const SHOWS: bool = true;

    #[inline]
    fn shows_line(&self) -> bool {
        self.wanted.is_none_or(|wanted| wanted.get(self.lines.len()) == Some(&true))
    }

    #[inline]
    fn text(&mut self, text: &[u8]) {
        self.remark(text);
        self.hidden(text);
    }

    #[inline]
    fn remark(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    #[inline]
    fn hidden(&mut self, bytes: &[u8]) {
        self.compared.extend_from_slice(bytes);
    }

    #[inline]
    fn local(&mut self, number: u32, name: &[u8], is_definition: bool) {
        let start = self.text.len() as u32;
        self.remark(name);
        self.compared.push(LOCAL_MARK);
        self.locals.push(Local { number, is_definition, start, end: self.text.len() as u32 });
        self.local_count = self.local_count.max(number as usize + 1);
    }

    #[inline]
    fn reference(&mut self, id: Id) {
        self.dependency(id);
        self.references.push((self.text.len() as u32, id));
    }

    #[inline]
    fn dependency(&mut self, id: Id) {
        self.compared.extend(self.labels[id as usize].to_le_bytes());
    }

    fn role(&mut self, role: LineRole) {
        self.current.role = role;
    }

    fn extent(&mut self, sizes: RangeInclusive<usize>) {
        self.extent = Some(sizes);
    }

    fn encoding(&mut self, bytes: &[u8], without_registers: impl FnOnce() -> u64) {
        // A listing that is read again for its text is not aligned again.
        if self.wanted.is_none_or(<[bool]>::is_empty) {
            let key = xxh3_64(bytes);
            (self.current.key, self.current.loose_key) =
                (key, *self.loose_keys.entry(key).or_insert_with(without_registers));
        }
        self.current.is_instruction = true;
    }

    #[inline]
    fn end_line(&mut self, position: u64) {
        let (line, rest) = (std::mem::take(&mut self.current), xxh3_64(&self.compared));
        self.compared.clear();
        let [text, references, locals] =
            [self.text.len(), self.references.len(), self.locals.len()].map(|end| end as u32);
        let (key, loose_key) = (mix(line.key, rest), mix(line.loose_key, rest));
        self.lines.push(Line { key, loose_key, position, text, references, locals, ..line });
    }

    fn expect_lines(&mut self, count: usize) {
        self.lines.reserve(count + count / 4 + 64);
    }

    fn soft_break(&mut self, position: u64) {
        self.end_line(position);
    }
}
