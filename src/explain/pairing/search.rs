//! The pairs found so far, and what follows from them.

use super::names::{KeyNumbers, stem};
use crate::base::sides::{Side, Sides};
use crate::explain::graph::{ById, Graph, Partners, facing, pairs, same_text};
use crate::model::entity::{Entity, Id, UnitType};
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::collections::VecDeque;
use std::hash::Hash;

pub struct Search<'g> {
    pub graphs: &'g Sides<Graph<'g>>,
    pub keys: &'g KeyNumbers,
    pub partners: Partners,
    /// The entities that an earlier stage has decided about, with or without a partner.
    pub is_settled: Sides<ById<bool>>,
    /// Pairs whose references have not been looked at.
    fresh: Vec<Sides<Id>>,
    /// Entities of different names that stand at the same place in paired users.
    proposed: VecDeque<Sides<Id>>,
    /// Pairs already proposed, or already walked if they are content.
    seen: HashSet<Sides<Id>>,
}

impl<'g> Search<'g> {
    pub fn new(graphs: &'g Sides<Graph<'g>>, keys: &'g KeyNumbers, given: &[Sides<Id>]) -> Self {
        let (partners, is_settled) =
            (graphs.as_ref().map(|it| it.table(|_| None)), graphs.as_ref().map(|it| it.table(|_| false)));
        let (fresh, proposed, seen) = Default::default();
        let mut search = Self { graphs, keys, partners, is_settled, fresh, proposed, seen };
        given.iter().for_each(|&pair| search.link(pair));
        search
    }

    pub fn entities(&self, pair: Sides<Id>) -> Sides<&'g Entity> {
        Sides::from_fn(|side| self.graphs[side].entity(pair[side]))
    }

    pub fn is_open(&self, side: Side, id: Id) -> bool {
        self.partners[side][id].is_none() && !self.is_settled[side][id]
    }

    pub fn are_open(&self, pair: Sides<Id>) -> bool {
        pair.each().all(|(side, id)| self.is_open(side, id))
    }

    pub fn pairs(&self) -> impl Iterator<Item = Sides<Id>> {
        pairs(&self.partners)
    }

    pub fn is_function(&self, side: Side, id: Id) -> bool {
        self.graphs[side].entity(id).unit_type == UnitType::Function
    }

    pub fn can_rename(&self, pair: Sides<Id>) -> bool {
        let entities = self.entities(pair);
        entities.into_iter().all(|it| it.identity.can_be_renamed())
            && entities.map(|it| it.unit_type).are_equal()
    }

    pub fn same_stem(&self, pair: Sides<Id>) -> bool {
        self.entities(pair).map(stem).are_equal()
    }

    pub fn link(&mut self, pair: Sides<Id>) {
        if self.are_open(pair) {
            pair.each().for_each(|(side, id)| self.partners[side][id] = Some(pair[side.other()]));
            self.fresh.push(pair);
        }
    }

    /// The open named entities by `key`, for each key that both sides have.
    pub fn groups<K: Eq + Hash>(
        &self,
        key: impl Fn(Side, Id) -> Option<K>,
    ) -> IndexMap<K, Sides<Vec<Id>>, RandomState> {
        let mut groups = IndexMap::<K, Sides<Vec<Id>>, RandomState>::default();
        for (side, graph) in self.graphs.as_ref().each() {
            let open = graph.ids().filter(|&id| graph.is_named(id) && self.is_open(side, id));
            open.filter_map(|id| Some((key(side, id)?, id)))
                .for_each(|(key, id)| groups.entry(key).or_default()[side].push(id));
        }
        groups.retain(|_, group| !group.baseline.is_empty() && !group.candidate.is_empty());
        groups
    }

    /// Links the entities that agree on `key`, in order.
    pub fn link_by<K: Eq + Hash>(&mut self, key: impl Fn(Side, Id) -> Option<K>) {
        self.groups(key).into_values().flat_map(Sides::zip).for_each(|pair| self.link(pair));
    }

    /// Compares the references of fresh pairs place by place.
    pub fn follow_references(&mut self) {
        let graphs = self.graphs;
        while let Some(users) = self.fresh.pop() {
            for pair in facing(graphs, users).take(if same_text(graphs, users) { usize::MAX } else { 0 }) {
                match (graphs.baseline.is_named(pair.baseline), graphs.candidate.is_named(pair.candidate)) {
                    (false, false)
                        if !graphs.baseline.references(pair.baseline).is_empty()
                            && self.seen.insert(pair) =>
                    {
                        self.fresh.push(pair)
                    }
                    (true, true) if self.keys.are_equal(pair) => self.link(pair),
                    (true, true) if self.is_open(Side::Baseline, pair.baseline) && self.seen.insert(pair) => {
                        self.proposed.push_back(pair)
                    }
                    _ => {}
                }
            }
        }
    }

    /// Links the proposed pairs that `accept` approves, and whatever follows from them.
    pub fn link_proposed(&mut self, accept: impl Fn(&Self, Sides<Id>) -> bool) {
        let mut declined = VecDeque::new();
        self.follow_references();
        while let Some(pair) = self.proposed.pop_front() {
            if self.are_open(pair) && self.can_rename(pair) && accept(self, pair) {
                self.link(pair);
                self.follow_references();
            } else if self.are_open(pair) {
                declined.push_back(pair);
            }
        }
        self.proposed = declined;
    }
}

/// The group's pair, if each side has one entity in it.
pub fn only_pair(group: &Sides<Vec<Id>>) -> Option<Sides<Id>> {
    group.as_ref().map(|ids| ids.first().copied().filter(|_| ids.len() == 1)).paired()
}
