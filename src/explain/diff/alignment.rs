//! Says of every line of two listings whether it stayed, changed or moved.

use super::blocks;
use super::labels::Labels;
use super::listing::Listing;
use super::sequence::{Places, align, is_shared, look_up, realign, shared, stretches};
use super::values::Values;
use crate::base::hash::mix;
use crate::base::keyed::Unpaired;
use crate::base::sides::{Side, Sides};
use crate::model::explanation::Reordered;
use crate::model::sink::LineRole;
use foldhash::HashSet;
use std::cell::{Cell, OnceCell};

/// How many rows away an instruction can be and still count as in its place.
const NEARBY: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Same,
    /// Only registers or stack slots differ.
    Minor,
    /// Removed, added, or with both sides, edited.
    Changed,
    /// Removed or added here, and the opposite elsewhere.
    Moved {
        other_row: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Row {
    pub lines: Places,
    pub state: State,
}

impl Row {
    pub fn differs(&self) -> bool {
        matches!(self.state, State::Changed | State::Moved { .. })
    }

    pub fn has_moved(&self) -> bool {
        matches!(self.state, State::Moved { .. })
    }

    pub fn each(&self) -> impl Iterator<Item = (Side, usize)> + use<> {
        self.lines.each().filter_map(|(side, line)| Some((side, line?)))
    }
}

pub struct Alignment {
    pub rows: Vec<Row>,
    /// For each local, a number that is equal for those that correspond.
    pub meanings: Sides<Vec<u64>>,
    pub reordered: Vec<Reordered>,
}

/// The lines of one side, by how they are aligned.
#[derive(Clone)]
struct Parts {
    /// The stack slots of the first block, whose order does not count.
    slots: Vec<usize>,
    blocks: Vec<usize>,
    footer: std::ops::Range<usize>,
}

impl Parts {
    fn new(listing: &Listing, with_appendix: bool) -> Self {
        let end = if with_appendix { listing.lines.len() } else { listing.find(LineRole::Appendix) };
        let footer = listing.find(LineRole::Footer).min(end)..end;
        let role = |line: usize| listing.lines[line].role;
        let second_block = (0..end).filter(|&line| role(line) == LineRole::Label).nth(1).unwrap_or(end);
        let first_block = 0..second_block.min(footer.start);
        let (slots, mut blocks): (_, Vec<_>) =
            first_block.clone().partition(|&line| role(line) == LineRole::Slot);
        blocks.extend(first_block.end..footer.start);
        Self { slots, blocks, footer }
    }
}

/// Aligns the lines by what they do, whatever their registers and locals.
fn by_keys(listings: Sides<&Listing>, parts: Sides<&Parts>, is_machine_code: bool) -> Vec<Places> {
    let line = |side: Side, index: usize| &listings[side].lines[index];
    let order = Sides::from_fn(|side| {
        let all = parts[side].blocks.iter().copied().chain(parts[side].footer.clone());
        let mut order: Vec<_> = all.collect();
        if is_machine_code {
            order.retain(|&it| line(side, it).role != LineRole::Label);
        }
        order
    });
    let keys =
        Sides::from_fn(|side| order[side].iter().map(|&it| line(side, it).loose_key).collect::<Vec<_>>());
    look_up(align(keys.as_slices()), order.as_slices()).collect()
}

fn lone_lines(places: &[Places]) -> impl Iterator<Item = (Side, usize)> {
    places.iter().filter(|row| !is_shared(row)).filter_map(|row| row.first())
}

/// Whether a fair share of what one side lost is among what the other gained.
fn may_have_moves(listings: Sides<&Listing>, changes: impl Iterator<Item = (Side, usize)>) -> bool {
    let mut keys = Sides::<Vec<u64>>::default();
    changes.for_each(|(side, line)| keys[side].push(listings[side].lines[line].loose_key));
    keys.as_mut().into_iter().for_each(|keys| keys.sort_unstable());
    4 * shared(keys.as_slices()) > keys.baseline.len().min(keys.candidate.len())
}

impl Alignment {
    pub fn new(listings: Sides<&Listing>, is_machine_code: bool) -> Self {
        let attempt = |with_appendix| Self::best(listings, with_appendix, is_machine_code);
        let alignment = attempt(false);
        let is_silent =
            alignment.reordered.is_empty() && alignment.rows.iter().all(|row| row.state == State::Same);
        let mut alignment = if is_silent { attempt(true) } else { alignment };
        if is_machine_code {
            alignment.fold_rescheduled(listings);
        }
        alignment.find_moves(listings);
        alignment
    }

    /// With the blocks in their order, or in the baseline's. Blocks can be matched wrongly, so they are said to have
    /// moved only where that is the shorter account.
    fn best(listings: Sides<&Listing>, with_appendix: bool, is_machine_code: bool) -> Self {
        let parts = listings.map(|listing| Parts::new(listing, with_appendix));
        // Refining finds more changes, and never fewer, so a rough alignment can spare the work.
        let rough = by_keys(listings, parts.as_ref(), is_machine_code);
        let (least, may_have_moved) =
            (lone_lines(&rough).count(), may_have_moves(listings, lone_lines(&rough)));
        let (rough, in_order) = (Cell::new(rough), OnceCell::new());
        let refined = || Self::refine(listings, parts.as_ref(), rough.take(), is_machine_code);
        let changes_in_order = || in_order.get_or_init(refined).changes();
        let blocks = (may_have_moved || may_have_moves(listings, changes_in_order()))
            .then(|| blocks::reorder(listings, parts.as_ref().map(|it| &it.blocks[..])));
        if let Some(blocks) = blocks.flatten() {
            let candidate = Parts { blocks, ..parts.candidate.clone() };
            let parts = Sides::new(&parts.baseline, &candidate);
            let is_shorter = |changes: usize| changes < least || changes < changes_in_order().count();
            let rough = Some(by_keys(listings, parts, is_machine_code))
                .filter(|it| is_shorter(lone_lines(it).count()));
            let sorted = rough.map(|it| Self::refine(listings, parts, it, is_machine_code));
            if let Some(mut sorted) = sorted.filter(|it| is_shorter(it.changes().count())) {
                sorted.reordered.push(Reordered::Blocks);
                return sorted;
            }
        }
        in_order.into_inner().unwrap_or_else(refined)
    }

    fn changes(&self) -> impl Iterator<Item = (Side, usize)> {
        self.rows.iter().filter(|row| row.differs()).flat_map(Row::each)
    }

    /// Aligns by registers, labels and values too.
    fn refine(
        listings: Sides<&Listing>,
        parts: Sides<&Parts>,
        mut places: Vec<Places>,
        is_machine_code: bool,
    ) -> Self {
        let line = |side: Side, index: usize| &listings[side].lines[index];
        let same_key = |at: Sides<usize>| Sides::from_fn(|side| line(side, at[side]).key).are_equal();
        let meanings = |meaning: &dyn Fn(Side, usize) -> u64| {
            Sides::from_fn(|side| (0..listings[side].local_count).map(|it| meaning(side, it)).collect())
        };
        if is_machine_code {
            // Where several instructions would do, one with the same registers is the likeliest.
            let (key, score) = (|side, it| line(side, it).loose_key, |at| 8 + u32::from(same_key(at)));
            let has_minor =
                |rows: &[Places]| rows.iter().filter_map(|row| row.paired()).any(|at| !same_key(at));
            let mut realigned = Vec::with_capacity(places.len() + places.len() / 8);
            for (rows, is_near) in stretches(&places, 3, |row| !is_shared(row)) {
                match is_near && has_minor(rows) {
                    true => realigned.extend(realign(rows, key, score)),
                    false => realigned.extend_from_slice(rows),
                }
            }
            places = realigned;
            let labels = Labels::new(listings, &places);
            let state = |at: Sides<usize>| if same_key(at) { State::Same } else { State::Minor };
            let row = |lines: Places| Row {
                lines,
                state: lines.paired().filter(|&at| labels.correspond(at)).map_or(State::Changed, state),
            };
            let rows = places.into_iter().map(row).collect();
            return Self {
                rows,
                meanings: meanings(&|side, it| labels.meaning(side, it)),
                reordered: Vec::new(),
            };
        }
        let mut values = Values::new(listings);
        let slots = values.link_slots(parts.map(|it| &it.slots[..]), &places);
        let is_in_order = slots.iter().filter_map(|row| row.paired()).is_sorted_by_key(|at| at.candidate);
        places = values.realign(places);
        // Values with equal definitions are told apart only once they have partners.
        if places.iter().filter_map(|row| row.paired()).any(|at| !values.agree_in(at)) {
            places = values.realign(places);
        }
        let first_slot = parts.map(|it| it.slots.first().copied());
        let is_before =
            |row: &&Places| row.each().any(|(side, line)| line.is_some() && line < first_slot[side]);
        let at = places.iter().take_while(is_before).count();
        places.splice(at..at, slots);
        let row = |lines: Places| {
            let is_same = lines.paired().is_some_and(|at| same_key(at) && values.correspond(at));
            Row { lines, state: if is_same { State::Same } else { State::Changed } }
        };
        let rows: Vec<Row> = places.into_iter().map(row).collect();
        // A slot may also have passed nothing but other instructions.
        let has_moved =
            || rows.iter().all(|row| !row.differs()) && parts.baseline.slots != parts.candidate.slots;
        let reordered = Vec::from_iter((!is_in_order || has_moved()).then_some(Reordered::Allocas));
        Self { rows, meanings: meanings(&|side, it| values.meaning(side, it)), reordered }
    }

    fn lone_rows(&self) -> Unpaired {
        let is_lone =
            |row: &Row, side: Side| row.state == State::Changed && row.lines[side.other()].is_none();
        Unpaired(Sides::from_fn(|side| {
            (0..self.rows.len()).filter(|&row| is_lone(&self.rows[row], side)).collect()
        }))
    }

    /// With other registers, an instruction that names nothing may also come a little earlier or later.
    fn fold_rescheduled(&mut self, listings: Sides<&Listing>) {
        let Unpaired(mut lone) = self.lone_rows();
        let line = |side: Side, row: usize| self.rows[row].lines[side].expect("the other side lacks it");
        for (side, rows) in lone.as_mut().each() {
            rows.retain(|&row| {
                listings[side].lines[line(side, row)].is_instruction
                    && listings[side].references(line(side, row)).is_empty()
                    && listings[side].locals(line(side, row)).is_empty()
            });
        }
        let (mut folded, mut is_taken) = (Vec::new(), vec![false; lone.candidate.len()]);
        for &row in &lone.baseline {
            let near = lone.candidate.partition_point(|&it| it + NEARBY < row)
                ..lone.candidate.partition_point(|&it| it <= row + NEARBY);
            let partner = near.filter(|&it| !is_taken[it]).find(|&it| {
                let lines = Sides::from_fn(|side| {
                    &listings[side].lines[line(side, Sides::new(row, lone.candidate[it])[side])]
                });
                lines.map(|it| it.loose_key).are_equal() && !lines.map(|it| it.key).are_equal()
            });
            if let Some(partner) = partner {
                is_taken[partner] = true;
                folded.extend([row, lone.candidate[partner]]);
            }
        }
        folded.into_iter().for_each(|row| self.rows[row].state = State::Minor);
    }

    /// Marks the lines that one side has here and the other elsewhere.
    fn find_moves(&mut self, listings: Sides<&Listing>) {
        let exact = |side: Side, line: usize| {
            let locals = listings[side].locals(line).iter().map(|it| self.meanings[side][it.number as usize]);
            locals.fold(listings[side].lines[line].key, mix)
        };
        // Two lines that were paired for their opcode may each be found elsewhere as they are.
        let changed = || self.rows.iter().filter(|row| row.state == State::Changed);
        let known = Sides::from_fn(|side| {
            changed().filter_map(|row| row.lines[side]).map(|line| exact(side, line)).collect::<HashSet<_>>()
        });
        let is_elsewhere = |row: &Row| {
            row.state == State::Changed
                && row.lines.paired().is_some_and(|at| {
                    at.each().any(|(side, line)| known[side.other()].contains(&exact(side, line)))
                })
        };
        if changed().any(is_elsewhere) {
            let mut rows = Vec::with_capacity(self.rows.len() + changed().count());
            for row in &self.rows {
                match is_elsewhere(row) {
                    true => rows.extend(
                        row.each().map(|(side, line)| Row { lines: Sides::only(side, line), ..*row }),
                    ),
                    false => rows.push(*row),
                }
            }
            self.rows = rows;
        }
        let pairs = self
            .lone_rows()
            .pair_by(|side, row| exact(side, self.rows[row].lines[side].expect("the other side lacks it")));
        // Amid new code, a line that old code also had is a coincidence.
        let mut is_repeated = vec![false; self.rows.len()];
        pairs.iter().flat_map(|pair| *pair).for_each(|row| is_repeated[row] = true);
        let (mut start, mut is_move) = (0, is_repeated.clone());
        for run in self.rows.chunk_by(|first, second| first.differs() == second.differs()) {
            let repeated = is_repeated[start..start + run.len()].iter().filter(|&&it| it).count();
            if 2 * repeated < run.len() {
                is_move[start..start + run.len()].fill(false);
            }
            start += run.len();
        }
        for pair in pairs.into_iter().filter(|pair| pair.into_iter().all(|row| is_move[row])) {
            pair.each().for_each(|(side, row)| {
                self.rows[row].state = State::Moved { other_row: pair[side.other()] }
            });
        }
    }
}
