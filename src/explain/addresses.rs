//! Tells apart constants of equal content whose addresses the program can compare.
//!
//! Content alone says which constant is which, unless a side has several that are equal. Then each
//! place that uses one votes for the constant at the same place on the other side. If every user agrees,
//! nothing more is needed. If not, the majority wins, and the other users have changed.

use super::graph::{Graph, Hash, Labels};
use super::model::{Id, Identity};
use super::pairing::Partners;
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;

/// Pairs of repeated constants that stand at the same place in paired users, and how often.
pub struct Votes(Vec<([Id; 2], usize)>);

impl Votes {
    pub fn count(graphs: &[Graph; 2], labels: &Labels, partners: &Partners) -> Self {
        let is_addressed = |side: usize, id: Id| graphs[side].entity(id).identity == Identity::Addressed;
        let mut repeated = HashSet::default();
        for (side, graph) in graphs.iter().enumerate() {
            let mut seen = HashSet::default();
            let own = graph.ids().filter(|&id| is_addressed(side, id)).map(|id| labels[side][id as usize]);
            repeated.extend(own.filter(|&label| !seen.insert(label)));
        }
        if repeated.is_empty() {
            return Self(Vec::new());
        }
        let [ours, theirs] = graphs;
        let is_repeated = |id: Id| is_addressed(0, id) && repeated.contains(&labels[0][id as usize]);
        let leads_to_repeated = ours.contents_reaching(is_repeated);
        let has_same_text =
            |&[a, b]: &[Id; 2]| ours.body(a).map(|it| it.text) == theirs.body(b).map(|it| it.text);
        let named = ours.ids().filter_map(|a| Some([a, partners[0][a as usize]?]));
        let mut users: Vec<[Id; 2]> = named.filter(has_same_text).collect();
        let mut counts: HashMap<[Id; 2], usize> = HashMap::default();
        while let Some([a, b]) = users.pop() {
            for (&x, &y) in ours.references(a).iter().zip(theirs.references(b)) {
                if leads_to_repeated[x as usize] && labels[0][x as usize] == labels[1][y as usize] {
                    let count = counts.entry([x, y]).or_default();
                    *count += 1;
                    users.extend((*count == 1).then_some([x, y]));
                }
            }
        }
        let mut votes: Vec<_> = counts.into_iter().filter(|([x, _], _)| is_repeated(*x)).collect();
        votes.sort_unstable_by_key(|&([x, y], count)| {
            (Reverse(count), ours.entity(x).key != theirs.entity(y).key, x, y)
        });
        Self(votes)
    }

    pub fn pairs(&self) -> impl Iterator<Item = [Id; 2]> {
        self.0.iter().map(|(pair, _)| *pair)
    }

    /// What to add to the label of each constant that its users disagree about. Partners get the same.
    pub fn tie_breakers(&self) -> [HashMap<Id, Hash>; 2] {
        let (mut chosen, mut disputed): ([HashMap<Id, Id>; 2], Vec<[Id; 2]>) = Default::default();
        for [x, y] in self.pairs() {
            if chosen[0].contains_key(&x) || chosen[1].contains_key(&y) {
                disputed.push([x, y]);
            } else {
                chosen[0].insert(x, y);
                chosen[1].insert(y, x);
            }
        }
        let mut added: [HashMap<Id, Hash>; 2] = Default::default();
        for (side, id) in disputed.into_iter().flat_map(|pair| pair.into_iter().enumerate()) {
            let number = (Hash::from(id) + 1) << 1 | side as Hash;
            added[side].insert(id, number);
            added[1 - side].extend(chosen[side].get(&id).map(|&partner| (partner, number)));
        }
        added
    }
}
