//! Pairs what was both edited and renamed by a counter, so that neither body nor name can pair it.

use super::Search;
use super::names::stem;
use crate::explain::graph::{Hash, Labels};
use crate::explain::hunks::align;
use crate::explain::model::Id;
use crate::explain::report::UnitType;
use crate::parallel;
use foldhash::HashSet;

/// How many lines stand for a function when two are compared.
const SAMPLE: usize = 128;

/// Each function is compared with each, so a counter with more unpaired ones than this is left alone.
const MOST_EDITED: usize = 512;

/// The hashes of a side's entity's lines, with references standing for these labels.
pub type LineKeys<'a> = dyn Fn(usize, Id, &[Hash]) -> Vec<u64> + Sync + 'a;

/// The lines with the lowest hashes, which is a fair sample that two texts agree on.
fn sample(mut keys: Vec<u64>) -> Vec<u64> {
    keys.sort_unstable();
    keys.dedup();
    keys[..keys.len().min(SAMPLE)].to_vec()
}

/// The percentage of their distinct lines that two functions share.
fn likeness(ours: &[u64], theirs: &[u64]) -> usize {
    let (mut a, mut b, mut shared) = (0, 0, 0);
    while a < ours.len() && b < theirs.len() {
        shared += usize::from(ours[a] == theirs[b]);
        (a, b) = (a + usize::from(ours[a] <= theirs[b]), b + usize::from(theirs[b] <= ours[a]));
    }
    let rest = [ours.len() - a, theirs.len() - b].into_iter().sum::<usize>()
        * usize::from(ours.len().max(theirs.len()) < SAMPLE);
    100 * shared / (a + b - shared + rest).max(1)
}

impl Search<'_> {
    fn functions(&self, side: usize) -> impl Iterator<Item = Id> {
        let graph = &self.graphs[side];
        graph.ids().filter(|&id| graph.entity(id).unit_type == UnitType::Function)
    }

    /// Where a counter has shifted, its names say nothing. Its functions are paired by their lines instead.
    pub(super) fn link_similar(&mut self, shapes: &Labels, line_keys: &LineKeys) {
        let graphs = self.graphs;
        let stem_of = |side: usize, id: Id| stem(&graphs[side].entity(id).key);
        let pairs = self.functions(0).filter_map(|a| self.pair_of(a));
        let shifted: HashSet<Vec<u8>> = pairs
            .filter(|&pair| !self.same_key(pair) && self.same_stem(pair))
            .map(|[a, _]| stem_of(0, a))
            .collect();
        let groups = self.groups(|side, id| {
            (graphs[side].entity(id).unit_type == UnitType::Function)
                .then(|| shifted.get(&stem_of(side, id)))?
        });
        for group in groups.values().filter(|group| group.iter().all(|ids| ids.len() <= MOST_EDITED)) {
            let bytes = group[0].iter().map(|&id| graphs[0].entity(id).size * 16).sum();
            let samples = parallel::both(bytes, |side| {
                group[side]
                    .iter()
                    .map(|&id| (id, sample(line_keys(side, id, &shapes[side]))))
                    .collect::<Vec<_>>()
            });
            let scored = samples[0].iter().flat_map(|(a, ours)| {
                samples[1].iter().map(move |(b, theirs)| (likeness(ours, theirs), [*a, *b]))
            });
            let mut pairs: Vec<_> =
                scored.filter(|&(likeness, pair)| likeness >= 50 && self.can_rename(pair)).collect();
            pairs.sort_by_key(|&(likeness, pair)| (std::cmp::Reverse(likeness), !self.same_key(pair)));
            pairs.into_iter().for_each(|(_, pair)| self.link(pair));
        }
    }

    /// Whether two entities have most of their lines in common.
    pub(super) fn are_similar(pair: [Id; 2], shapes: &Labels, line_keys: &LineKeys) -> bool {
        let [ours, theirs] = [0, 1].map(|side| sample(line_keys(side, pair[side], &shapes[side])));
        likeness(&ours, &theirs) >= 70
    }

    /// Lines up the references of each pair of edited functions, and pairs the numbered data that meets.
    pub(super) fn link_data_of_edited(&mut self, shapes: &Labels) {
        let graphs = self.graphs;
        let pairs = self.functions(0).filter_map(|a| self.pair_of(a));
        for pair in pairs.filter(|&pair| !self.same_text(pair)).collect::<Vec<_>>() {
            let references = [0, 1].map(|side| graphs[side].references(pair[side]));
            let is_open_data = |search: &Self, side: usize, id: Id| {
                graphs[side].is_named(id)
                    && graphs[side].entity(id).unit_type == UnitType::Data
                    && search.is_open(side, id)
            };
            if !references[0].iter().any(|&id| is_open_data(self, 0, id)) {
                continue;
            }
            let tokens = [0, 1].map(|side| {
                let token = |&id: &Id| {
                    self.partners[side][id as usize]
                        .map_or(shapes[side][id as usize], |partner| Hash::from([id, partner][side]))
                };
                references[side].iter().map(token).collect::<Vec<Hash>>()
            });
            for row in align([&tokens[0][..], &tokens[1]]) {
                let [Some(ours), Some(theirs)] = row else { continue };
                let data = [references[0][ours], references[1][theirs]];
                if is_open_data(self, 0, data[0])
                    && is_open_data(self, 1, data[1])
                    && self.can_rename(data)
                    && self.same_stem(data)
                {
                    self.link(data);
                }
            }
        }
    }
}
