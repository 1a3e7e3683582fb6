//! Decides which named entity of the candidate is which of the baseline.
//!
//! This is a search for the quietest account, and no verdict rests on it: whatever the pairing,
//! two entities are the same only if their texts are equal and all their references are paired.
//!
//! The evidence, strongest first: a name that others depend on; the only body of its shape under
//! the same name; the place in an already paired user; the colour, which is the shape of the body
//! and of what it refers to, a few levels deep; the share of equal lines; and last the
//! name alone.

mod edited;
mod names;

pub use names::{KeyNumbers, stem};

use super::graph::{Graph, Hash, Hasher, Labels, label};
use super::model::{Id, Identity};
use super::report::UnitType;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use std::collections::VecDeque;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

const COLOUR_DEPTH: usize = 4;

/// A body with more references than this does not have another's shape by chance.
const FEW_REFERENCES: usize = 16;

pub type Partners = [Vec<Option<Id>>; 2];

type Groups<K> = IndexMap<K, [Vec<Id>; 2], RandomState>;

struct Search<'g> {
    graphs: &'g [Graph<'g>; 2],
    keys: &'g KeyNumbers,
    partners: Partners,
    /// Pairs whose references have not been looked at.
    fresh: Vec<[Id; 2]>,
    /// Entities of different names that stand at the same place in paired users.
    votes: VecDeque<[Id; 2]>,
    /// Pairs already voted for, or already walked if they are content.
    seen: HashSet<[Id; 2]>,
}

impl Search<'_> {
    fn is_open(&self, side: usize, id: Id) -> bool {
        self.partners[side][id as usize].is_none()
    }

    fn pair_of(&self, baseline: Id) -> Option<[Id; 2]> {
        Some([baseline, self.partners[0][baseline as usize]?])
    }

    fn same_text(&self, [a, b]: [Id; 2]) -> bool {
        self.graphs[0].body(a).map(|body| body.text) == self.graphs[1].body(b).map(|body| body.text)
    }

    fn same_key(&self, [a, b]: [Id; 2]) -> bool {
        self.keys.of(0, a) == self.keys.of(1, b)
    }

    fn link(&mut self, [a, b]: [Id; 2]) {
        if self.is_open(0, a) && self.is_open(1, b) {
            (self.partners[0][a as usize], self.partners[1][b as usize]) = (Some(b), Some(a));
            self.fresh.push([a, b]);
        }
    }

    /// The open named entities, by `key`.
    fn groups<K: Eq + std::hash::Hash>(&self, key: impl Fn(usize, Id) -> Option<K>) -> Groups<K> {
        let mut groups = Groups::default();
        for (side, graph) in self.graphs.iter().enumerate() {
            for id in graph.ids().filter(|&id| graph.is_named(id) && self.is_open(side, id)) {
                if let Some(key) = key(side, id) {
                    groups.entry(key).or_default()[side].push(id);
                }
            }
        }
        groups.retain(|_, group| group.iter().all(|ids| !ids.is_empty()));
        groups
    }

    /// Links the entities that agree on `key`, in order.
    fn link_by<K: Eq + std::hash::Hash>(&mut self, key: impl Fn(usize, Id) -> Option<K>) {
        for [ours, theirs] in self.groups(key).into_values() {
            ours.into_iter().zip(theirs).for_each(|(a, b)| self.link([a, b]));
        }
    }

    /// Compares the references of fresh pairs place by place.
    fn follow_references(&mut self) {
        let [ours, theirs] = self.graphs;
        while let Some([a, b]) = self.fresh.pop() {
            if !self.same_text([a, b]) {
                continue;
            }
            for (&x, &y) in ours.references(a).iter().zip(theirs.references(b)) {
                match [ours.is_named(x), theirs.is_named(y)] {
                    [false, false] if !ours.references(x).is_empty() && self.seen.insert([x, y]) => {
                        self.fresh.push([x, y])
                    }
                    [true, true] if self.same_key([x, y]) => self.link([x, y]),
                    [true, true] if self.is_open(0, x) && self.seen.insert([x, y]) => {
                        self.votes.push_back([x, y])
                    }
                    _ => {}
                }
            }
        }
    }

    /// Links the voted pairs that `accept` approves, and whatever follows from them.
    fn count_votes(&mut self, accept: impl Fn(&Self, [Id; 2]) -> bool) {
        let mut declined = VecDeque::new();
        self.follow_references();
        while let Some(pair) = self.votes.pop_front() {
            if !self.is_open(0, pair[0]) || !self.is_open(1, pair[1]) {
                continue;
            } else if self.can_rename(pair) && accept(self, pair) {
                self.link(pair);
                self.follow_references();
            } else {
                declined.push_back(pair);
            }
        }
        self.votes = declined;
    }

    fn can_rename(&self, pair: [Id; 2]) -> bool {
        let [a, b] = [0, 1].map(|side| self.graphs[side].entity(pair[side]));
        a.identity.can_be_renamed() && b.identity.can_be_renamed() && a.unit_type == b.unit_type
    }

    fn same_stem(&self, [a, b]: [Id; 2]) -> bool {
        stem(&self.graphs[0].entity(a).key) == stem(&self.graphs[1].entity(b).key)
    }

    /// With no user to say so, two names that both sides have did not trade places, unless they
    /// come from a counter.
    fn link_unvouched(&mut self, pair: [Id; 2]) {
        let both_live_on = self.keys.on_both_sides(0, pair[0]) && self.keys.on_both_sides(1, pair[1]);
        if self.same_key(pair) || self.can_rename(pair) && (!both_live_on || self.same_stem(pair)) {
            self.link(pair);
        }
    }

    /// Only entities of the `types` are linked for no better reason than being alike.
    fn link_by_colour(&mut self, colours: &Labels, types: &[UnitType]) {
        let keys = self.keys;
        let colour = |side: usize, id: Id| colours[side][id as usize];
        let groups = self.groups(|side, id| Some(colour(side, id)).filter(|&colour| colour != 0));
        // Where both sides have the same names in a colour, nothing suggests a rename.
        let has_same_names = |group: &[Vec<Id>; 2]| {
            let [mut ours, mut theirs] =
                [0, 1].map(|side| group[side].iter().map(|&id| keys.of(side, id)).collect::<Vec<_>>());
            ours.sort_unstable();
            theirs.sort_unstable();
            ours == theirs
        };
        let disturbed: HashSet<Hash> =
            groups.iter().filter(|(_, group)| !has_same_names(group)).map(|(&colour, _)| colour).collect();
        let is_vouched =
            |_: &Self, [a, b]: [Id; 2]| colour(0, a) == colour(1, b) && disturbed.contains(&colour(0, a));
        let by_name =
            |side, id| Some((colour(side, id), keys.of(side, id))).filter(|(colour, _)| *colour != 0);

        self.link_by(|side, id| {
            by_name(side, id)
                .filter(|(colour, _)| !disturbed.contains(colour) && keys.counts(side, id) == [1, 1])
        });
        self.count_votes(is_vouched);
        for group in groups.values() {
            if let [[a], [b]] = [&group[0][..], &group[1][..]] {
                self.link_unvouched([*a, *b]);
            }
        }
        self.count_votes(is_vouched);
        for &unit_type in types {
            let graphs = self.graphs;
            let is_due = |side: usize, id| graphs[side].entity(id).unit_type == unit_type;
            self.link_by(|side, id| by_name(side, id).filter(|_| is_due(side, id)));
            self.count_votes(is_vouched);
            if unit_type == UnitType::Function {
                for [ours, theirs] in self
                    .groups(|side, id| Some(by_name(side, id).filter(|_| is_due(side, id))?.0))
                    .into_values()
                {
                    ours.into_iter().zip(theirs).for_each(|(a, b)| self.link_unvouched([a, b]));
                }
                self.count_votes(is_vouched);
            }
        }
    }

    /// Two wrappers of unrelated functions have one shape, but are no rename of each other. Parting them
    /// can part their own wrappers in turn. Tells whether any were parted.
    fn unlink_lookalikes(&mut self) -> bool {
        let [ours, theirs] = self.graphs;
        let may_pair = |search: &Self, [x, y]: [Id; 2]| match search.partners[0][x as usize] {
            _ if ours.entity(x).unit_type != UnitType::Function => true,
            Some(partner) => partner == y,
            None => search.is_open(1, y) && search.same_stem([x, y]),
        };
        let pairs = ours.ids().filter_map(|a| self.pair_of(a));
        let is_lookalike = |&pair: &[Id; 2]| !self.same_key(pair) && self.same_text(pair);
        let mut renames: Vec<[Id; 2]> = pairs.filter(is_lookalike).collect();
        let before = renames.len();
        for _ in 0..COLOUR_DEPTH {
            renames.retain(|&[a, b]| {
                let mut references = ours.references(a).iter().zip(theirs.references(b));
                let is_kept = ours.references(a).len() > FEW_REFERENCES
                    || references.all(|(&x, &y)| may_pair(self, [x, y]));
                if !is_kept {
                    (self.partners[0][a as usize], self.partners[1][b as usize]) = (None, None);
                }
                is_kept
            });
        }
        renames.len() < before
    }

    /// Each body's shape: its text and contents, and the names of only those references that are
    /// sure to keep them. 0 for an entity that has no body.
    fn shapes(&self) -> Labels {
        let (labels, _) = label(self.graphs, |side, id| match self.graphs[side].entity(id) {
            entity if !entity.identity.is_named() => 0,
            entity if !entity.identity.can_be_renamed() => xxh3_128(entity.key.as_bytes()),
            _ => 1,
        });
        let hasher = &mut Hasher::default();
        [0, 1].map(|side| {
            let graph = &self.graphs[side];
            let shape = |id| graph.body(id).map_or(0, |_| graph.fingerprint(id, &labels[side], hasher));
            graph.ids().map(shape).collect()
        })
    }

    /// The colours of the open entities, shallowest first. A shape that only one side has is 0, so
    /// that a changed entity does not set its users apart.
    fn colours(&self, shapes: &Labels) -> Vec<Labels> {
        let shared = self.groups(|side, id| Some(shapes[side][id as usize]));
        let mut base: Labels = shapes.each_ref().map(|shapes| vec![0; shapes.len()]);
        for (&shape, group) in &shared {
            (0..2).for_each(|side| group[side].iter().for_each(|&id| base[side][id as usize] = shape));
        }
        let mut levels = vec![base];
        let hasher = &mut Hasher::default();
        while levels.len() < COLOUR_DEPTH && !shared.is_empty() {
            let last = &levels[levels.len() - 1];
            let (labels, _) = label(self.graphs, |side, id| match self.partners[side][id as usize] {
                Some(partner) => pair_label(side, id, partner),
                None => last[side][id as usize],
            });
            let deeper = [0, 1].map(|side| {
                let graph = &self.graphs[side];
                let colour = |id| {
                    if last[side][id as usize] == 0 {
                        0
                    } else {
                        graph.fingerprint(id, &labels[side], hasher)
                    }
                };
                graph.ids().map(colour).collect()
            });
            levels.push(deeper);
        }
        levels
    }
}

/// For each named entity, a label that only its partner shares. It comes from their names, so that
/// it is the same in other files.
pub fn labels(graphs: &[Graph; 2], partners: &Partners) -> Labels {
    let mut labels = graphs.each_ref().map(|graph| vec![0; graph.entities.len()]);
    let mut repeats: HashMap<Hash, Hash> = HashMap::default();
    for (side, graph) in graphs.iter().enumerate() {
        for id in graph.ids().filter(|&id| graph.is_named(id)) {
            let partner = partners[side][id as usize];
            if side == 1 && partner.is_some() {
                continue;
            }
            let partner_name =
                partner.map_or(side as u64, |partner| xxh3_64(graphs[1].entity(partner).name.as_bytes()));
            let label = xxh3_128_with_seed(graph.entity(id).name.as_bytes(), partner_name);
            let repeat = *repeats.entry(label).and_modify(|count| *count += 1).or_default();
            labels[side][id as usize] = label.wrapping_add(repeat);
            if let Some(partner) = partner {
                labels[1][partner as usize] = labels[0][id as usize];
            }
        }
    }
    labels
}

/// The same for both entities of a pair, and for no others.
fn pair_label(side: usize, id: Id, partner: Id) -> Hash {
    Hash::from(if side == 0 { id } else { partner }) << 8 | 2
}

/// `settled` are pairs that are taken as given.
pub fn pair<'g>(
    graphs: &'g [Graph<'g>; 2],
    keys: &'g KeyNumbers,
    settled: impl Iterator<Item = [Id; 2]>,
    line_keys: &edited::LineKeys,
) -> Partners {
    let partners = graphs.each_ref().map(|graph| vec![None; graph.entities.len()]);
    let mut search = Search {
        graphs,
        keys,
        partners,
        fresh: Vec::new(),
        votes: VecDeque::new(),
        seen: HashSet::default(),
    };
    settled.for_each(|pair| search.link(pair));
    let shapes = search.shapes();
    let shape = |side: usize, id: Id| shapes[side][id as usize];

    let is_public = |side: usize, id| graphs[side].entity(id).identity != Identity::Internal;
    search.link_by(|side, id| {
        (is_public(side, id) && keys.counts(side, id) != [1, 1]).then(|| (keys.of(side, id), shape(side, id)))
    });
    search.link_by(|side, id| is_public(side, id).then(|| keys.of(side, id)));
    for group in search.groups(|side, id| Some(shape(side, id))).values() {
        if let [[a], [b]] = [&group[0][..], &group[1][..]]
            && search.same_key([*a, *b])
        {
            search.link([*a, *b]);
        }
    }
    search.follow_references();
    let colours = search.colours(&shapes);
    // Functions go first, so that they can vouch for their data, much of which is alike.
    colours.iter().rev().for_each(|level| search.link_by_colour(level, &[UnitType::Function]));
    search.link_similar(&shapes, line_keys);
    if search.unlink_lookalikes() {
        search
            .colours(&shapes)
            .iter()
            .rev()
            .for_each(|level| search.link_by_colour(level, &[UnitType::Function]));
        search.unlink_lookalikes();
    }
    search.link_by(|side, id| {
        (graphs[side].entity(id).unit_type == UnitType::Function).then(|| keys.of(side, id))
    });
    search.follow_references();
    search.link_data_of_edited(&shapes);
    colours.iter().rev().for_each(|level| search.link_by_colour(level, &[UnitType::Data, UnitType::Module]));
    search.unlink_lookalikes();
    search.link_by(|side, id| Some(keys.of(side, id)));
    // What is left may have both changed and been moved along by a counter.
    search.count_votes(|search, [a, b]| match keys.on_both_sides(0, a) || keys.on_both_sides(1, b) {
        true => search.same_stem([a, b]),
        false => Search::are_similar([a, b], &shapes, line_keys),
    });
    search.partners
}
