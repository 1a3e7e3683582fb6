//! Tells apart constants of equal content whose addresses the program can compare.
//!
//! Content alone says which constant is which, unless a side has several that are equal. Then each
//! user of one votes for the constant at the same place on the other side. If every user agrees,
//! nothing more is needed. If not, the majority wins, and the other users have changed.

use super::graph::{Graph, Labels, Partners, facing, pairs, same_text};
use crate::base::hash::Hash;
use crate::base::sides::{Side, Sides};
use crate::model::entity::{Id, Identity};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;

/// Pairs of repeated constants that stand at the same place in paired users, the most frequent first.
pub struct Votes(Vec<Sides<Id>>);

impl Votes {
    pub fn count(graphs: &Sides<Graph>, labels: &Labels, partners: &Partners) -> Self {
        let is_addressed = |side: Side, id: Id| graphs[side].entity(id).identity == Identity::Addressed;
        // For each but the first of equal constants, how many come before it.
        let (mut repeated, mut ranks) = (HashSet::default(), Sides::<HashMap<Id, usize>>::default());
        for (side, graph) in graphs.as_ref().each() {
            let mut seen = HashMap::default();
            for id in graph.ids().filter(|&id| is_addressed(side, id)) {
                let rank = *seen.entry(labels[side][id]).and_modify(|rank| *rank += 1).or_insert(0);
                if rank > 0 {
                    repeated.insert(labels[side][id]);
                    ranks[side].insert(id, rank);
                }
            }
        }
        if repeated.is_empty() {
            return Self(Vec::new());
        }
        let is_repeated =
            |id: Id| is_addressed(Side::Baseline, id) && repeated.contains(&labels.baseline[id]);
        let leads_to_repeated = graphs.baseline.contents_reaching(is_repeated);
        let mut users: Vec<Sides<Id>> = pairs(partners).filter(|&pair| same_text(graphs, pair)).collect();
        // For each pair, its votes and its last voter.
        let mut counts: HashMap<Sides<Id>, (usize, Option<Sides<Id>>)> = HashMap::default();
        while let Some(user) = users.pop() {
            for pair in facing(graphs, user) {
                if leads_to_repeated[pair.baseline]
                    && Sides::from_fn(|side| labels[side][pair[side]]).are_equal()
                {
                    let (count, voter) = counts.entry(pair).or_default();
                    users.extend((*count == 0).then_some(pair));
                    *count += usize::from(voter.replace(user) != Some(user));
                }
            }
        }
        let mut votes: Vec<_> = counts.keys().copied().filter(|pair| is_repeated(pair.baseline)).collect();
        let same_key =
            |pair: Sides<Id>| Sides::from_fn(|side| &graphs[side].entity(pair[side]).key).are_equal();
        let same_rank = |pair: Sides<Id>| Sides::from_fn(|side| ranks[side].get(&pair[side])).are_equal();
        votes.sort_by_cached_key(|&pair| (Reverse((counts[&pair].0, same_key(pair), same_rank(pair))), pair));
        Self(votes)
    }

    pub fn pairs(&self) -> impl Iterator<Item = Sides<Id>> {
        self.0.iter().copied()
    }

    /// What to add to the label of each constant that its users disagree about. Partners get the same.
    pub fn tie_breakers(&self) -> Sides<HashMap<Id, Hash>> {
        let (mut chosen, mut disputed) = (Sides::<HashMap<Id, Id>>::default(), Vec::new());
        for pair in self.pairs() {
            if pair.each().any(|(side, id)| chosen[side].contains_key(&id)) {
                disputed.push(pair);
            } else {
                pair.each().for_each(|(side, id)| _ = chosen[side].insert(id, pair[side.other()]));
            }
        }
        let mut added = Sides::<HashMap<Id, Hash>>::default();
        for (side, id) in disputed.into_iter().flat_map(Sides::each) {
            let number = (Hash::from(id) + 1) << 1 | side as Hash;
            added[side].insert(id, number);
            added[side.other()].extend(chosen[side].get(&id).map(|&partner| (partner, number)));
        }
        added
    }
}
