//! Pairs what was both edited and renamed by a counter, so that neither body nor name can pair it.

use super::names::stem;
use super::search::Search;
use crate::base::hash::Hash;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::explain::diff::sequence::{align, shared};
use crate::explain::graph::{Labels, same_text};
use crate::model::entity::{Id, UnitType};
use foldhash::HashSet;

/// How many lines stand for a function when two are compared.
const SAMPLE: usize = 128;

/// Each function is compared with each, so a counter with more unpaired ones than this is left alone.
const MOST_EDITED: usize = 512;

/// The hashes of a side's entity's lines, with references standing for these labels. With the flag, only its
/// references count, which are at hand.
pub type LineKeys<'a> = dyn Fn(Side, Id, &[Hash], bool) -> Vec<u64> + Sync + 'a;

/// From this many bytes, reading functions again takes longer than pairing all else.
const LARGE_GROUP: usize = 1 << 20;

/// The lines with the lowest hashes, which is a fair sample that two texts agree on.
pub fn sample(mut keys: Vec<u64>) -> Vec<u64> {
    keys.sort_unstable();
    keys.dedup();
    keys[..keys.len().min(SAMPLE)].to_vec()
}

/// The percentage of their distinct lines that two functions share.
pub fn likeness(samples: Sides<&[u64]>) -> usize {
    // A sample that was cut says nothing of hashes beyond its last.
    let limit = samples
        .into_iter()
        .filter(|it| it.len() == SAMPLE)
        .map(|it| it[SAMPLE - 1])
        .min()
        .unwrap_or(u64::MAX);
    let (seen, shared) = (samples.map(|it| it.partition_point(|&key| key <= limit)), shared(samples));
    100 * shared / (seen.baseline + seen.candidate - shared).max(1)
}

impl Search<'_> {
    fn function_pairs(&self) -> impl Iterator<Item = Sides<Id>> {
        self.pairs().filter(|pair| self.is_function(Side::Baseline, pair.baseline))
    }

    pub fn link_similar(&mut self, shapes: &Labels, line_keys: &LineKeys) {
        let graphs = self.graphs;
        let renumbered =
            self.function_pairs().filter(|&pair| !self.keys.are_equal(pair) && self.same_stem(pair));
        let mut shifted: HashSet<Vec<u8>> =
            renumbered.map(|pair| stem(self.entities(pair).baseline)).collect();
        // Nor does a name say much that many functions have, as nameless ones do.
        let open = graphs
            .baseline
            .ids()
            .filter(|&id| self.is_open(Side::Baseline, id) && self.is_function(Side::Baseline, id));
        shifted.extend(
            open.filter(|&id| {
                !self.keys.is_unique(Side::Baseline, id) && self.keys.on_both_sides(Side::Baseline, id)
            })
            .map(|id| stem(graphs.baseline.entity(id))),
        );
        let groups = self.groups(|side, id| {
            (!shifted.is_empty() && self.is_function(side, id))
                .then(|| shifted.get(&stem(graphs[side].entity(id))))?
        });
        for group in
            groups.values().filter(|group| group.baseline.len().max(group.candidate.len()) <= MOST_EDITED)
        {
            let bytes: usize = group.baseline.iter().map(|&id| graphs.baseline.entity(id).size).sum();
            let samples = parallel::both(bytes * 16, |side| {
                group[side]
                    .iter()
                    .map(|&id| (id, sample(line_keys(side, id, &shapes[side].0, bytes > LARGE_GROUP))))
                    .collect::<Vec<_>>()
            });
            let all = samples
                .baseline
                .iter()
                .flat_map(|old| samples.candidate.iter().map(move |new| Sides::new(old, new)));
            let scored = all.map(|pair| (likeness(pair.map(|it| &it.1[..])), pair.map(|it| it.0)));
            let mut pairs: Vec<_> =
                scored.filter(|&(likeness, pair)| likeness >= 50 && self.can_rename(pair)).collect();
            pairs.sort_by_key(|&(likeness, pair)| std::cmp::Reverse((likeness, self.keys.are_equal(pair))));
            pairs.into_iter().for_each(|(_, pair)| self.link(pair));
        }
    }

    pub fn link_data_of_edited(&mut self, shapes: &Labels) {
        let graphs = self.graphs;
        let is_data = |side: Side, id: Id| {
            graphs[side].is_named(id) && graphs[side].entity(id).unit_type == UnitType::Data
        };
        for users in self.function_pairs().filter(|&pair| !same_text(graphs, pair)).collect::<Vec<_>>() {
            let references = Sides::from_fn(|side| graphs[side].references(users[side]));
            if !references
                .baseline
                .iter()
                .any(|&id| is_data(Side::Baseline, id) && self.is_open(Side::Baseline, id))
            {
                continue;
            }
            let token = |side: Side, id: Id| {
                self.partners[side][id]
                    .map_or(shapes[side][id], |partner| Sides::new(id, partner)[side].into())
            };
            let tokens = Sides::from_fn(|side| {
                references[side].iter().map(|&id| token(side, id)).collect::<Vec<Hash>>()
            });
            for at in align(tokens.as_slices()).into_iter().filter_map(Sides::paired) {
                let pair = Sides::from_fn(|side| references[side][at[side]]);
                if pair.each().all(|(side, id)| is_data(side, id))
                    && self.are_open(pair)
                    && self.can_rename(pair)
                    && self.same_stem(pair)
                {
                    self.link(pair);
                }
            }
        }
    }
}
