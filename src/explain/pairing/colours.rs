//! Pairs entities whose bodies are alike.
//!
//! A *shape* is a hash of a body without the names that may change. A *colour* is the shape together with the
//! shapes of what it refers to, a few levels deep, so it tells apart two wrappers of different functions.

use super::search::{Search, only_pair};
use crate::base::hash::{Hash, Hasher};
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::explain::graph::{Labels, facing, label, same_text};
use crate::model::entity::{Id, UnitType};
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_128;

const DEPTH: usize = 4;

/// A body with more references than this does not have another's shape by chance.
const FEW_REFERENCES: usize = 16;

impl Search<'_> {
    /// 0 for an entity that has no body.
    pub fn shapes(&self) -> Labels {
        let (labels, _) = label(self.graphs, |side, id| match self.graphs[side].entity(id) {
            entity if !entity.identity.is_named() => 0,
            entity if !entity.identity.can_be_renamed() => xxh3_128(entity.key.as_bytes()),
            _ => 1,
        });
        self.fingerprints(&labels, |side, id| self.graphs[side].body(id).is_some())
    }

    fn fingerprints(&self, labels: &Labels, has_one: impl Fn(Side, Id) -> bool + Sync) -> Labels {
        parallel::both(self.graphs.baseline.weight, |side| {
            let hasher = &mut Hasher::default();
            self.graphs[side].table(|id| {
                if has_one(side, id) { self.graphs[side].fingerprint(id, &labels[side], hasher) } else { 0 }
            })
        })
    }

    /// The colours of the open entities, deepest first. A shape that only one side has is 0, so
    /// that a changed entity does not set its users apart.
    pub fn colours(&self, shapes: &Labels) -> Vec<Labels> {
        let shared = self.groups(|side, id| Some(shapes[side][id]));
        let mut base: Labels = self.graphs.as_ref().map(|graph| graph.table(|_| 0));
        for (&shape, group) in &shared {
            group.as_ref().each().for_each(|(side, ids)| ids.iter().for_each(|&id| base[side][id] = shape));
        }
        let deeper = |last: &Labels| {
            let of_pair =
                |side, id, partner| Hash::from(if side == Side::Baseline { id } else { partner }) << 8 | 2;
            let (labels, _) = label(self.graphs, |side, id| {
                self.partners[side][id].map_or(last[side][id], |it| of_pair(side, id, it))
            });
            self.fingerprints(&labels, |side, id| last[side][id] != 0)
        };
        let mut levels = vec![base];
        while levels.len() < DEPTH && !shared.is_empty() {
            levels.insert(0, deeper(&levels[0]));
        }
        levels
    }

    /// With no user to say so, two names that both sides have did not trade places, unless they come from a counter.
    fn link_without_user(&mut self, pair: Sides<Id>) {
        let both_live_on = pair.each().all(|(side, id)| self.keys.on_both_sides(side, id));
        if self.keys.are_equal(pair) || self.can_rename(pair) && (!both_live_on || self.same_stem(pair)) {
            self.link(pair);
        }
    }

    /// Only entities of the `types` are linked for no better reason than being alike.
    pub fn link_by_colour(&mut self, colours: &Labels, types: &[UnitType]) {
        let (keys, graphs) = (self.keys, self.graphs);
        let colour = |side: Side, id: Id| Some(colours[side][id]).filter(|&colour| colour != 0);
        let groups = self.groups(colour);
        // Where both sides have the same names in a colour, nothing suggests a rename.
        let has_same_names = |group: &Sides<Vec<Id>>| {
            let mut names =
                Sides::from_fn(|side| group[side].iter().map(|&id| keys.of(side, id)).collect::<Vec<_>>());
            names.as_mut().into_iter().for_each(|names| names.sort_unstable());
            names.are_equal()
        };
        let with_renames: HashSet<Hash> =
            groups.iter().filter(|(_, group)| !has_same_names(group)).map(|(&colour, _)| colour).collect();
        let is_plausible = |_: &Self, pair: Sides<Id>| {
            Sides::from_fn(|side| colours[side][pair[side]]).are_equal()
                && with_renames.contains(&colours.baseline[pair.baseline])
        };
        let with_name = |side, id| Some((colour(side, id)?, keys.of(side, id)));

        self.link_by(|side, id| {
            with_name(side, id)
                .filter(|(colour, _)| !with_renames.contains(colour) && keys.is_unique(side, id))
        });
        self.link_proposed(is_plausible);
        groups.values().filter_map(only_pair).for_each(|pair| self.link_without_user(pair));
        self.link_proposed(is_plausible);
        for &unit_type in types {
            let is_due = |side: Side, id| graphs[side].entity(id).unit_type == unit_type;
            self.link_by(|side, id| with_name(side, id).filter(|_| is_due(side, id)));
            self.link_proposed(is_plausible);
            if unit_type == UnitType::Function {
                let alike = self.groups(|side, id| colour(side, id).filter(|_| is_due(side, id)));
                alike.into_values().flat_map(Sides::zip).for_each(|pair| self.link_without_user(pair));
                self.link_proposed(is_plausible);
            }
        }
    }

    /// Two wrappers of unrelated functions have one shape, but are no rename of each other. Parting them
    /// can part their own wrappers in turn. Tells whether any were parted.
    pub fn unlink_lookalikes(&mut self) -> bool {
        let graphs = self.graphs;
        let may_pair = |search: &Self, pair: Sides<Id>| match search.partners.baseline[pair.baseline] {
            _ if !search.is_function(Side::Baseline, pair.baseline) => true,
            Some(partner) => partner == pair.candidate,
            None => search.is_open(Side::Candidate, pair.candidate) && search.same_stem(pair),
        };
        let is_rename = |&pair: &Sides<Id>| {
            !self.keys.are_equal(pair) && same_text(graphs, pair) && !self.is_settled.baseline[pair.baseline]
        };
        let mut renames: Vec<_> = self.pairs().filter(is_rename).collect();
        let before = renames.len();
        for _ in 0..DEPTH {
            renames.retain(|&pair| {
                let is_kept = graphs.baseline.references(pair.baseline).len() > FEW_REFERENCES
                    || facing(graphs, pair).all(|it| may_pair(self, it));
                pair.each().filter(|_| !is_kept).for_each(|(side, id)| self.partners[side][id] = None);
                is_kept
            });
        }
        renames.len() < before
    }
}
