//! Chooses the rows to show, and groups them into hunks.

use super::alignment::{Row, State};
use super::listing::Listing;
use super::options::{Hunks, LONGEST_RUN, MOST_HUNKS, MOST_LINES, WIDEST_LINE, Wanted};
use super::phrases;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::Class;
use crate::model::hunk::{Hunk, HunkLine};
use crate::model::sink::LineRole;
use crate::model::site::Phrase;
use foldhash::HashSet;
use std::ops::Range;

const CONTEXT: usize = 3;

pub const MOVED: Sides<&str> = Sides::new("  ; moved from here", "  ; moved here");

/// The phrases of one side's lines, for those that were wanted.
pub type Phrases = Vec<Option<Box<Phrase>>>;

/// The ranges of rows that are hunks. `is_change` says which rows call for one.
pub fn choose(rows: &[Row], wanted: Wanted, is_change: impl Fn(&Row) -> bool) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut total): (Vec<Range<usize>>, _, _) = (Vec::new(), 0, 0);
    for run in rows
        .chunk_by(|first, second| is_change(first) == is_change(second))
        .filter(|_| wanted.hunks != Hunks::None)
    {
        let around = usize::saturating_sub(start, CONTEXT)..rows.len().min(start + run.len() + CONTEXT);
        start += run.len();
        let is_full = ranges.len() >= wanted.limit(MOST_HUNKS);
        match ranges.last_mut() {
            _ if !is_change(&run[0]) => continue,
            _ if total >= wanted.limit(MOST_LINES) => break,
            Some(last) if last.end >= around.start => last.end = around.end,
            _ if is_full => break,
            _ => ranges.push(around),
        }
        total += run.len().min(2 * LONGEST_RUN) + CONTEXT;
    }
    // Context ends where a change that is left out starts.
    if let Some(last) = ranges
        .last_mut()
        .filter(|last| rows[last.end - 1..].iter().any(&is_change) && total >= wanted.limit(MOST_LINES))
    {
        let tail = last.end.saturating_sub(CONTEXT).max(last.start + 1);
        last.end = (tail..last.end)
            .find(|&row| is_change(&rows[row]) && !is_change(&rows[row - 1]))
            .unwrap_or(last.end);
    }
    ranges
}

/// The lines of a hunk's rows that are shown: all but the end of a long run.
pub fn shown_lines(rows: &[Row], wanted: Wanted) -> impl Iterator<Item = (Side, usize)> {
    rows.chunk_by(|first, second| first.differs() == second.differs()).flat_map(move |run| {
        let most = if run[0].differs() { wanted.limit(LONGEST_RUN) } else { usize::MAX };
        Side::BOTH
            .into_iter()
            .flat_map(move |side| run.iter().filter_map(move |row| Some((side, row.lines[side]?))).take(most))
    })
}

pub struct Writer<'w> {
    pub listings: Sides<&'w Listing<'w>>,
    pub phrases: Sides<&'w Phrases>,
    /// For each local, a number that is equal for those that correspond.
    pub meanings: Sides<&'w [u64]>,
    pub wanted: Wanted,
    pub shows_minor: bool,
    pub is_machine_code: bool,
}

impl Writer<'_> {
    pub fn is_change(&self, row: &Row) -> bool {
        row.differs() || self.shows_minor && row.state == State::Minor
    }

    fn phrases(&self, lines: Sides<Option<usize>>) -> Sides<Option<&Phrase>> {
        Sides::from_fn(|side| self.phrases[side][lines[side]?].as_deref())
    }

    fn lines(&self, lines: Sides<Option<usize>>) -> (Sides<Option<HunkLine>>, bool) {
        let positions =
            Sides::from_fn(|side| lines[side].map_or(0, |line| self.listings[side].lines[line].position));
        phrases::lines(self.phrases(lines), positions, self.wanted.limit(WIDEST_LINE))
    }

    fn context(&self, lines: Sides<Option<usize>>) -> Option<HunkLine> {
        let Sides { baseline, candidate } = self.lines(lines).0.paired()?;
        let candidate_text = (candidate.text != baseline.text).then_some(candidate.text);
        Some(HunkLine {
            op: ' ',
            candidate: candidate.candidate,
            candidate_text,
            marks: Vec::new(),
            ..baseline
        })
    }

    /// Why a line differs from one that reads the same.
    fn hidden_difference(&self, row: &Row) -> String {
        let changed = self.phrases(row.lines).candidate.and_then(|phrase| {
            let index = phrase.tokens.iter().position(|it| it.is_changed)?;
            Some((phrase.word(index), phrase.tokens[index].class))
        });
        let texts = self.phrases(row.lines).map(|it| it.map(|it| &it.text));
        match changed {
            _ if !texts.are_equal() => "in another place, or with other operands".into(),
            Some((word, Class::Value | Class::Name | Class::Type)) => {
                format!("this {word} is not the baseline's {word}")
            }
            _ if self.is_machine_code => "encoded differently, or what it refers to differs".into(),
            _ => "what it refers to differs".into(),
        }
    }

    pub fn hunk(&self, rows: &[Row], longest_run: usize) -> Hunk {
        let (mut hunk, mut added) = (Hunk::default(), Vec::new());
        for run in rows.chunk_by(|first, second| self.is_change(first) == self.is_change(second)) {
            if !self.is_change(&run[0]) {
                for row in run {
                    let label = Sides::from_fn(|side| {
                        row.lines[side]?
                            .checked_sub(1)
                            .filter(|&it| self.listings[side].lines[it].role == LineRole::Label)
                    });
                    hunk.lines.extend(self.is_machine_code.then(|| self.context(label)).flatten());
                    hunk.lines.extend(self.context(row.lines));
                }
                continue;
            }
            for side in Side::BOTH {
                let mut own = run.iter().filter(|row| row.lines[side].is_some());
                for row in own.by_ref().take(longest_run) {
                    let (mut lines, is_cut) = self.lines(row.lines);
                    let Some(mut line) = lines[side].take() else { continue };
                    if row.has_moved() {
                        line.text += MOVED[side];
                    }
                    added.extend((side == Side::Candidate).then_some((hunk.lines.len(), row)));
                    hunk.lines.push(HunkLine { minor: row.state == State::Minor, ..line });
                    hunk.cut |= is_cut;
                }
                omit(&mut hunk, own.count());
            }
        }
        let removed: HashSet<String> =
            hunk.lines.iter().filter(|it| it.op == '-').map(|it| it.text.clone()).collect();
        for (index, row) in added {
            if removed.contains(&hunk.lines[index].text) {
                hunk.lines[index].text += &format!("  ; {}", self.hidden_difference(row));
            }
        }
        hunk
    }
}

/// Notes that changed lines were left out at the hunk's present end.
pub fn omit(hunk: &mut Hunk, count: usize) {
    if let Some(last) = hunk.lines.last_mut().filter(|_| count > 0) {
        *last.omitted.get_or_insert(0) += count;
        hunk.cut = true;
    }
}
