//! Finds which label of machine code became which: the one that leads to the same instructions.

use super::listing::Listing;
use super::sequence::{Places, is_shared};
use crate::base::hash::mix;
use crate::base::sides::{Side, Sides};
use crate::model::sink::LineRole;

#[derive(Clone, Copy, Default)]
struct Destination {
    /// The first row from the label on that both sides have.
    shared_row: usize,
    /// That is the label's own instruction.
    is_immediate: bool,
    /// A hash of the first few instructions there.
    start: u64,
}

/// How many of a block's instructions say what it is.
const BLOCK_START: usize = 6;

pub struct Labels<'l> {
    listings: Sides<&'l Listing<'l>>,
    destinations: Sides<Vec<Destination>>,
    has_changes: bool,
}

impl<'l> Labels<'l> {
    /// `rows` hold no labels.
    pub fn new(listings: Sides<&'l Listing<'l>>, rows: &[Places]) -> Self {
        let mut destinations = listings.map(|it| vec![Destination::default(); it.local_count]);
        let mut shared_row = rows.len();
        for (index, row) in rows.iter().enumerate().rev() {
            shared_row = if is_shared(row) { index } else { shared_row };
            for (side, before) in row.each().filter_map(|(side, line)| Some((side, line?.checked_sub(1)?))) {
                for label in listings[side]
                    .definitions(before)
                    .filter(|_| listings[side].lines[before].role == LineRole::Label)
                {
                    let block = listings[side].lines[before + 1..]
                        .iter()
                        .filter(|it| it.is_instruction)
                        .take(BLOCK_START);
                    let start = block.fold(0, |hash, it| mix(hash, it.loose_key));
                    destinations[side][label] =
                        Destination { shared_row, is_immediate: shared_row == index, start };
                }
            }
        }
        Self { listings, destinations, has_changes: !rows.iter().all(is_shared) }
    }

    pub fn meaning(&self, side: Side, label: usize) -> u64 {
        self.destinations[side][label].shared_row as u64
    }

    /// Whether two jumps go to the same place, or both to code that changed. Amid other changes, blocks that
    /// start alike may have been aligned either way, and count as the same.
    pub fn correspond(&self, lines: Sides<usize>) -> bool {
        let targets = Sides::from_fn(|side| {
            self.listings[side].uses(lines[side]).map(move |it| self.destinations[side][it])
        });
        targets.zip().all(|pair| {
            pair.map(|it| it.shared_row).are_equal()
                || self.has_changes && pair.map(|it| it.start).are_equal()
                || pair.into_iter().all(|it| !it.is_immediate)
        })
    }
}
