//! Finds which label of machine code became which: the one that leads to the same instructions.

use super::listing::Listing;
use super::sequence::{Places, is_shared};
use crate::base::sides::{Side, Sides};
use crate::model::sink::LineRole;

#[derive(Clone, Copy, Default)]
struct Destination {
    /// The first row from the label on that both sides have.
    shared_row: usize,
    /// That is the label's own instruction.
    is_immediate: bool,
}

pub struct Labels<'l> {
    listings: Sides<&'l Listing<'l>>,
    destinations: Sides<Vec<Destination>>,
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
                    destinations[side][label] = Destination { shared_row, is_immediate: shared_row == index };
                }
            }
        }
        Self { listings, destinations }
    }

    pub fn meaning(&self, side: Side, label: usize) -> u64 {
        self.destinations[side][label].shared_row as u64
    }

    /// Whether two jumps go to the same place, or both to code that changed.
    pub fn correspond(&self, lines: Sides<usize>) -> bool {
        let targets = Sides::from_fn(|side| {
            self.listings[side].uses(lines[side]).map(move |it| self.destinations[side][it])
        });
        targets.zip().all(|pair| {
            pair.map(|it| it.shared_row).are_equal() || pair.into_iter().all(|it| !it.is_immediate)
        })
    }
}
