//! Hunks for entities that are lines of text.
//!
//! Lines are aligned with their locals left out, because one inserted value renumbers all later
//! ones. The aligned definitions then say which local is which, and a line that uses another differs.

use super::graph::{Hash, Labels};
use super::hunks::{self, Row, clip, is_shared};
use super::model::{Id, Module, Sink};
use super::report::{Hunk, Line};
use crate::bytes::lossy;
use crate::error::Result;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

/// How wide, and how deeply nested, a constant may be where it is shown inline.
const WIDEST_INLINE: usize = 96;
const DEEPEST_INLINE: usize = 2;

/// A line, as the ends of its parts in the lists of a [`Listing`].
#[derive(Clone, Copy, Default)]
struct Ends {
    text: usize,
    references: usize,
    locals: usize,
    position: u64,
}

#[derive(Default)]
struct Listing<'l> {
    labels: &'l [Hash],
    /// The lines that must be readable, or `None` for all.
    wanted: Option<&'l [bool]>,
    text: Vec<u8>,
    /// Where in `text` each reference stands.
    references: Vec<(usize, Id)>,
    locals: Vec<(u32, bool)>,
    ends: Vec<Ends>,
    keys: Vec<u64>,
    key: Vec<u8>,
    /// The first line of the appendix.
    appendix: Option<usize>,
    extent: Option<std::ops::RangeInclusive<usize>>,
}

impl Sink for Listing<'_> {
    const SHOWS: bool = true;

    #[inline]
    fn shows_line(&self) -> bool {
        self.wanted.is_none_or(|wanted| wanted.get(self.ends.len()) == Some(&true))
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
        self.key.extend_from_slice(bytes);
    }

    #[inline]
    fn local(&mut self, number: u32, name: &[u8], is_definition: bool) {
        self.remark(name);
        self.key.push(1);
        self.locals.push((number, is_definition));
    }

    #[inline]
    fn reference(&mut self, id: Id) {
        self.dependency(id);
        self.references.push((self.text.len(), id));
    }

    #[inline]
    fn dependency(&mut self, id: Id) {
        self.key.extend(self.labels[id as usize].to_le_bytes());
    }

    fn start_appendix(&mut self) {
        self.appendix = Some(self.ends.len());
    }

    fn extent(&mut self, sizes: std::ops::RangeInclusive<usize>) {
        self.extent = Some(sizes);
    }

    #[inline]
    fn end_line(&mut self, position: u64) {
        self.keys.push(xxh3_64(&self.key));
        self.key.clear();
        self.ends.push(Ends {
            text: self.text.len(),
            references: self.references.len(),
            locals: self.locals.len(),
            position,
        });
    }

    fn soft_break(&mut self, position: u64) {
        self.end_line(position);
    }
}

impl<'l> Listing<'l> {
    fn read<'m, M: Module>(
        module: &'m M,
        scratch: &mut M::Scratch<'m>,
        id: Id,
        labels: &'l [Hash],
        wanted: Option<&'l [bool]>,
    ) -> Result<Self> {
        let size = module.entities()[id as usize].size;
        let (text, locals, ends) =
            (Vec::with_capacity(size), Vec::with_capacity(size / 16), Vec::with_capacity(size / 32));
        let mut listing = Listing { labels, wanted, text, locals, ends, ..Listing::default() };
        module.normalize(scratch, id, &mut listing)?;
        Ok(listing)
    }

    fn span(&self, lines: Range<usize>) -> [Ends; 2] {
        [lines.start, lines.end]
            .map(|line| line.checked_sub(1).map_or_else(Ends::default, |last| self.ends[last]))
    }

    fn locals(&self, line: usize) -> &[(u32, bool)] {
        let [from, to] = self.span(line..line + 1);
        &self.locals[from.locals..to.locals]
    }

    fn show<'m, M: Module>(
        &self,
        module: &'m M,
        scratch: &mut M::Scratch<'m>,
        lines: Range<usize>,
        depth: usize,
    ) -> String {
        let [from, to] = self.span(lines);
        let (mut shown, mut at) = (String::new(), from.text);
        for &(place, id) in &self.references[from.references..to.references] {
            shown += &lossy(&self.text[std::mem::replace(&mut at, place)..place]);
            if shown.len() > hunks::WIDEST_LINE {
                return shown;
            }
            shown += &self.show_reference(module, scratch, id, depth);
        }
        shown + &lossy(&self.text[at..to.text.min(at + 2 * hunks::WIDEST_LINE)])
    }

    /// A constant that is shown in part ends in a few digits of its hash, so that two differ visibly.
    fn show_reference<'m, M: Module>(
        &self,
        module: &'m M,
        scratch: &mut M::Scratch<'m>,
        id: Id,
        depth: usize,
    ) -> String {
        let entity = &module.entities()[id as usize];
        if entity.identity.is_named() {
            return module.show_reference(id);
        } else if let Some(text) = module.show_content(id) {
            return text;
        }
        let is_shown = depth < DEEPEST_INLINE && entity.size < 1 << 16;
        let content = is_shown.then(|| Listing::read(module, scratch, id, self.labels, None).ok()).flatten();
        let digest = self.labels[id as usize] as u16;
        let Some(content) = content else { return format!("…#{digest:04x}") };
        let mut text = M::show_inline(content.show(module, scratch, 0..content.ends.len(), depth + 1));
        if clip(&mut text, WIDEST_INLINE) { format!("{text}#{digest:04x}") } else { text }
    }
}

/// A hash of each line without its locals, for telling how alike two entities are.
pub fn keys<M: Module>(module: &M, id: Id, labels: &[Hash]) -> Result<Vec<u64>> {
    Ok(Listing::read(module, &mut module.scratch(), id, labels, Some(&[]))?.keys)
}

/// Splits each shared row whose locals do not correspond.
fn split_where_locals_differ(rows: Vec<Row>, listings: &[Listing; 2]) -> Vec<Row> {
    let mut partners = listings.each_ref().map(|listing| vec![None; listing.locals.len()]);
    let mut correspond = |a: u32, b: u32| match (partners[0][a as usize], partners[1][b as usize]) {
        (None, None) => {
            (partners[0][a as usize], partners[1][b as usize]) = (Some(b), Some(a));
            true
        }
        (partner, _) => partner == Some(b),
    };
    let locals = |row: &Row| match *row {
        [Some(a), Some(b)] => listings[0].locals(a).iter().zip(listings[1].locals(b)),
        _ => [].iter().zip(&[][..]),
    };
    for (a, b) in rows.iter().flat_map(locals).filter(|(a, b)| a.1 && b.1) {
        correspond(a.0, b.0);
    }
    let mut split = Vec::with_capacity(rows.len());
    for row in rows {
        if locals(&row).all(|(a, b)| correspond(a.0, b.0)) {
            split.push(row)
        } else {
            split.extend([[row[0], None], [None, row[1]]])
        }
    }
    split
}

fn read_both<'m, 'l, M: Module>(
    modules: [&'m M; 2],
    scratch: &mut [M::Scratch<'m>; 2],
    ids: [Id; 2],
    labels: &'l Labels,
    wanted: [Option<&'l [bool]>; 2],
) -> Result<[Listing<'l>; 2]> {
    let [ours, theirs] = [0, 1]
        .map(|side| Listing::read(modules[side], &mut scratch[side], ids[side], &labels[side], wanted[side]));
    Ok([ours?, theirs?])
}

pub fn hunks<'m, M: Module>(
    modules: [&'m M; 2],
    scratch: &mut [M::Scratch<'m>; 2],
    ids: [Id; 2],
    labels: &Labels,
) -> Result<Vec<Hunk>> {
    let mut wanted = [Vec::new(), Vec::new()];
    let mut listings = read_both(modules, scratch, ids, labels, [M::IS_SLOW_TO_SHOW.then_some(&[][..]); 2])?;
    let align = |with_appendix: bool| {
        let keys = listings
            .each_ref()
            .map(|it| &it.keys[..it.appendix.filter(|_| !with_appendix).unwrap_or(it.keys.len())]);
        split_where_locals_differ(hunks::align(keys), &listings)
    };
    let rows = Some(align(false)).filter(|rows| !rows.iter().all(is_shared)).unwrap_or_else(|| align(true));
    if M::IS_SLOW_TO_SHOW {
        (0..2).for_each(|side| wanted[side].resize(listings[side].ends.len(), false));
        let note = |side: usize, line: usize| {
            wanted[side][line] = true;
            String::new()
        };
        hunks::assemble(rows.clone(), note, |_, _| 0);
        listings =
            read_both(modules, scratch, ids, labels, wanted.each_ref().map(|wanted| Some(&wanted[..])))?;
    }
    let position = |side: usize, line: usize| listings[side].ends.get(line).map_or(0, |ends| ends.position);
    if let [Some(ours), Some(theirs)] = listings.each_ref().map(|it| it.extent.as_ref())
        && ours != theirs
        && rows.iter().all(is_shared)
    {
        let line = |side, size: &usize| Line::on_side(side, format!("({size} bytes, padding included)"), 0);
        return Ok(vec![Hunk { lines: vec![line(0, ours.end()), line(1, theirs.end())], ..Hunk::default() }]);
    }
    let show = |side: usize, line: usize| {
        M::show_line(listings[side].show(modules[side], &mut scratch[side], line..line + 1, 0))
    };
    Ok(hunks::assemble(rows, show, position))
}
