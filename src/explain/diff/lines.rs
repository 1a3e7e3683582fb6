//! The diff of two entities that are lines of text.

use super::alignment::{Alignment, Row, State};
use super::hunks::{Phrases, Writer};
use super::listing::Listing;
use super::neighbours::{find_sites, site};
use super::options::{Hunks, LONGEST_RUN, Wanted};
use super::phrases::{push_word, push_words};
use super::sequence::{align_by_score, look_up, unzip};
use super::{hunks, phrases};
use crate::base::error::Result;
use crate::base::hash::Hash;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::{Class, Syntax};
use crate::model::entity::Id;
use crate::model::explanation::Diff;
use crate::model::hunk::Hunk;
use crate::model::sink::{LineRole, Sink};
use crate::model::site::Phrase;
use foldhash::HashSet;
use std::collections::BTreeSet;

/// Removed and added lines are paired this many rows at a time, if they share this percentage of their words.
const PAIRING_WINDOW: usize = 32;
const LEAST_LIKENESS: usize = 45;

/// Two texts to compare.
pub trait Texts {
    const SYNTAX: Syntax;

    fn write(&mut self, side: Side, listing: &mut Listing) -> Result<()>;

    /// Adds what a reference reads as. `rival` is the one in its place on the other side, if that differs.
    fn push_reference(&mut self, _: &mut Phrase, _: Side, _: Id, _rival: Option<Id>) {}

    /// What a side calls the entity itself. A new name is no edit.
    fn own_name(&self, _: Side) -> Option<String> {
        None
    }
}

/// Texts that a function writes, and that refer to nothing.
impl<F: FnMut(Side, &mut Listing) -> Result<()>> Texts for F {
    const SYNTAX: Syntax = Syntax::PLAIN;

    fn write(&mut self, side: Side, listing: &mut Listing) -> Result<()> {
        self(side, listing)
    }
}

pub fn of_plain(lines: Sides<&[impl AsRef<[u8]>]>, wanted: Wanted) -> Result<Diff> {
    let mut write = |side: Side, listing: &mut Listing| {
        for line in lines[side] {
            listing.text(line.as_ref());
            listing.end_line(0);
        }
        Ok(())
    };
    diff(&mut write, Sides::both(&[]), wanted)
}

fn phrase<T: Texts>(
    texts: &mut T,
    listings: Sides<&Listing>,
    meanings: &[u64],
    side: Side,
    line: usize,
    facing: Option<usize>,
) -> Box<Phrase> {
    let (listing, mut phrase) = (listings[side], Phrase::with_room());
    let (span, mut locals) = (listing.text_span(line), listing.locals(line).iter().peekable());
    let (references, mut at) = (listing.references(line), span.start);
    let text = |from: usize, to: usize| String::from_utf8_lossy(&listing.text[from..to]);
    for index in 0..=references.len() {
        let place = references.get(index).map_or(span.end, |&(place, _)| place as usize);
        while let Some(local) = locals.next_if(|it| it.end as usize <= place) {
            push_words(&mut phrase, &text(at, local.start as usize), &T::SYNTAX, Class::Literal);
            phrase.push(
                &text(local.start as usize, local.end as usize),
                Class::Value,
                meanings[local.number as usize],
            );
            at = local.end as usize;
        }
        push_words(&mut phrase, &text(std::mem::replace(&mut at, place), place), &T::SYNTAX, Class::Literal);
        if let Some(&(_, id)) = references.get(index) {
            let rival = facing.and_then(|line| Some(listings[side.other()].references(line).get(index)?.1));
            texts.push_reference(&mut phrase, side, id, rival);
        }
    }
    if let Some(name) = (line == 0).then(|| texts.own_name(side)).flatten() {
        let own = (0..phrase.tokens.len()).find(|&index| phrase.word(index) == name);
        own.into_iter().for_each(|index| phrase.tokens[index].meaning = u64::MAX);
    }
    if phrase.tokens.is_empty() {
        push_word(&mut phrase, "(nothing that can be shown)", Class::Keyword);
    }
    Box::new(phrase)
}

/// Joins each removed line of a run with the added line that it became, if any. The rows keep their number:
/// one that was joined is left without lines.
fn pair_edited(run: &mut [Row], phrases: &Sides<Phrases>) {
    let lines = unzip(run.iter().map(|row| row.lines));
    let lengths = lines.as_ref().map(Vec::len);
    if lengths.baseline == 0 || lengths.candidate == 0 {
        return;
    }
    let mut rows = Vec::new();
    for start in (0..lengths.baseline.max(lengths.candidate)).step_by(PAIRING_WINDOW) {
        let window = lines.as_ref().map(|it| &it[start.min(it.len())..it.len().min(start + PAIRING_WINDOW)]);
        let score = |at: Sides<usize>| {
            let pair = Sides::from_fn(|side| phrases[side][window[side][at[side]]].as_deref()).paired();
            // A line that takes the place of one other is its successor, however little they share.
            let least = if lengths == Sides::both(1) { 1 } else { LEAST_LIKENESS };
            pair.map(phrases::likeness).filter(|&likeness| likeness >= least).unwrap_or(0) as u32
        };
        rows.extend(look_up(align_by_score(window.map(<[usize]>::len), score), window));
    }
    rows.resize(run.len(), Sides::default());
    run.iter_mut().zip(rows).for_each(|(row, lines)| row.lines = lines);
}

pub fn diff<T: Texts>(texts: &mut T, labels: Sides<&[Hash]>, wanted: Wanted) -> Result<Diff> {
    let is_machine_code = T::SYNTAX.is_machine_code;
    fn read<'l>(
        texts: &mut impl Texts,
        labels: Sides<&'l [Hash]>,
        shown: Sides<Option<&'l [bool]>>,
    ) -> Result<Sides<Listing<'l>>> {
        let read = |side| {
            let mut listing = Listing::new(labels[side], shown[side]);
            texts.write(side, &mut listing).map(|()| listing)
        };
        Sides::from_fn(read).transpose()
    }
    let listings = read(texts, labels, Sides::both(is_machine_code.then_some(&[])))?;
    let Alignment { mut rows, mut meanings, reordered } = Alignment::new(listings.as_ref(), is_machine_code);
    let minor = rows.iter().filter(|row| row.state == State::Minor && row.lines.baseline.is_some()).count();
    let has_changes = rows.iter().any(Row::differs);
    let instructions = listings.as_ref().map(|it| it.lines.iter().filter(|line| line.is_instruction).count());
    let instructions = (instructions != Sides::both(0)).then_some(instructions);
    let diff =
        Diff { instructions, register_only: (minor > 0).then_some(minor), reordered, ..Diff::default() };
    if !has_changes && minor == 0 && diff.reordered.is_empty() {
        return Ok(Diff { hunks: Some(Vec::from_iter(sizes_with_padding(listings.as_ref()))), ..diff });
    }
    // Another register in one instruction alone is no new allocation, but an edit.
    if !has_changes && minor == 1 {
        rows.iter_mut().filter(|row| row.state == State::Minor).for_each(|row| row.state = State::Changed);
    }
    let shows_minor = wanted.hunks == Hunks::Full;
    let ranges =
        hunks::choose(&rows, wanted, |row| row.differs() || shows_minor && row.state == State::Minor);

    let mut is_shown = listings.as_ref().map(|it| vec![false; it.lines.len()]);
    let in_hunks = ranges.iter().flat_map(|range| hunks::shown_lines(&rows[range.clone()], wanted));
    for (side, line) in
        in_hunks.chain(rows.iter().filter(|row| wanted.sites && row.differs()).flat_map(Row::each))
    {
        let has_label = is_machine_code && line > 0 && listings[side].lines[line - 1].role == LineRole::Label;
        is_shown[side][line - usize::from(has_label)..=line].fill(true);
    }
    let readable =
        is_machine_code.then(|| read(texts, labels, is_shown.as_slices().map(Some))).transpose()?;
    let readable = readable.as_ref().unwrap_or(&listings).as_ref();
    let mut phrases = Sides::from_fn(|side| {
        let shown = is_shown[side].iter().enumerate();
        shown
            .map(|(line, is_shown)| {
                is_shown.then(|| phrase(texts, readable, &meanings[side], side, line, None))
            })
            .collect::<Phrases>()
    });
    let is_lone = |row: &Row| row.state == State::Changed && row.lines.paired().is_none();
    rows.chunk_by_mut(|first, second| is_lone(first) && is_lone(second))
        .filter(|run| run.len() > 1)
        .for_each(|run| pair_edited(run, &phrases));
    let edited = rows.iter().filter(|row| row.state != State::Same).filter_map(|row| row.lines.paired());
    // A result that only edited lines use has no partner yet.
    let results = edited
        .clone()
        .filter_map(|at| Sides::from_fn(|side| readable[side].definitions(at[side]).next()).paired());
    let mut results: Vec<_> = results.filter(|it| meanings.candidate[it.candidate] % 2 == 1).collect();
    if !results.is_empty() {
        let mut free: HashSet<u64> = results.iter().map(|it| meanings.baseline[it.baseline]).collect();
        meanings.candidate.iter().for_each(|taken| _ = free.remove(taken));
        results.retain(|it| free.contains(&meanings.baseline[it.baseline]));
    }
    results.iter().for_each(|it| meanings.candidate[it.candidate] = meanings.baseline[it.baseline]);
    for at in edited {
        let is_stale = |side: Side, line| !results.is_empty() || !readable[side].references(line).is_empty();
        for (side, line) in at.each().filter(|&(side, line)| is_shown[side][line] && is_stale(side, line)) {
            phrases[side][line] =
                Some(phrase(texts, readable, &meanings[side], side, line, Some(at[side.other()])));
        }
        let pair = Sides::new(
            phrases.baseline[at.baseline].as_deref_mut(),
            phrases.candidate[at.candidate].as_deref_mut(),
        );
        pair.paired().into_iter().for_each(phrases::mark);
    }

    let writer = Writer {
        listings: readable,
        phrases: phrases.as_ref(),
        meanings: meanings.as_slices(),
        wanted,
        shows_minor,
        is_machine_code,
    };
    let members = if wanted.sites { find_sites(&rows, readable, is_machine_code) } else { Vec::new() };
    let (mut sites, mut site_of) = (Vec::new(), std::collections::BTreeMap::new());
    for own in members.chunk_by(|first, second| first.0 == second.0) {
        site_of.extend(own.iter().map(|&(_, row)| (row, sites.len())));
        sites.push(site(&writer, &rows, own.iter().map(|&(_, row)| row).collect()));
    }
    let hunk = |range: &std::ops::Range<usize>| Hunk {
        sites: site_of
            .range(range.clone())
            .map(|(_, &site)| site)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        ..writer.hunk(&rows[range.clone()], wanted.limit(LONGEST_RUN))
    };
    let mut hunks: Vec<Hunk> = ranges.iter().map(hunk).collect();
    if let Some((last, range)) = hunks.last_mut().zip(ranges.last()) {
        hunks::omit(last, rows[range.end..].iter().filter(|row| row.differs()).flat_map(Row::each).count());
    }
    Ok(Diff { hunks: (wanted.hunks != Hunks::None).then_some(hunks), sites: sites.into(), ..diff })
}

/// What is left to say when every line is the same.
fn sizes_with_padding(listings: Sides<&Listing>) -> Option<Hunk> {
    let extents = listings.map(|it| it.extent.as_ref()).paired().filter(|it| !it.are_equal())?;
    Some(Hunk::stating(extents.map(|it| format!("({} bytes, padding included)", it.end())).each()))
}
