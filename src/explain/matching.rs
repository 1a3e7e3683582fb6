//! Normalizes and pairs the entities of two artifacts, as far as a verdict needs.
//!
//! Most functions are written alike on both sides. Those are *skipped*: taken as paired and equal without being
//! normalized, unless a name that they use has come to stand for something else.

use super::addresses::Votes;
use super::diff::listing::Listing;
use super::graph::{ById, Graph, Labels, Partners, label};
use super::lineage::Lineage;
use super::pairing::names::{KeyNumbers, labels, stem};
use super::pairing::{search, stages};
use crate::base::error::Result;
use crate::base::hash::{Hash, Hasher, mix};
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::{Artifact, Mention, Search};
use crate::model::entity::{Id, UnitType};
use foldhash::HashSet;

/// After this many rounds that each find more functions that cannot be skipped, none is.
const MOST_ROUNDS: usize = 3;

pub struct Matching<'a, A> {
    pub artifacts: Sides<&'a A>,
    pub graphs: Sides<Graph<'a>>,
    pub partners: Partners,
    pub keys: KeyNumbers,
    /// For each baseline entity, the candidate's with the same key.
    pub namesakes: ById<Option<Id>>,
    pub labels: Labels,
    /// False if a cycle of contents was too long to compare in full.
    pub is_certain: bool,
    /// Constants of equal content that users have paired across their names.
    crossed: Vec<Sides<Id>>,
}

impl<'a, A: Artifact> Matching<'a, A> {
    pub fn new(
        artifacts: Sides<&'a A>,
        same_bytes: &impl Fn(Sides<Id>) -> bool,
        earlier: Option<&Lineage>,
    ) -> Result<Self> {
        let graphs = artifacts.map(|artifact| Graph::new(artifact.entities()));
        let keys = KeyNumbers::new(&graphs);
        let namesakes = keys.namesakes();
        let descent = |earlier: &Lineage, side: Side, id| {
            earlier.descent(side, graphs[side].entity(id).name.as_bytes())
        };
        let can_skip = |pair: &Sides<Id>| {
            A::REFERS_BY_NAME
                && graphs.baseline.entity(pair.baseline).unit_type == UnitType::Function
                && same_bytes(*pair)
                && earlier.is_none_or(|earlier| {
                    Sides::from_fn(|side| descent(earlier, side, pair[side])).are_equal()
                })
        };
        let mut skipped: Vec<_> = graphs
            .baseline
            .ids()
            .filter_map(|id| Some(Sides::new(id, namesakes[id]?)))
            .filter(can_skip)
            .collect();
        let (partners, labels, crossed) = Default::default();
        let mut matching =
            Self { artifacts, graphs, keys, namesakes, partners, labels, crossed, is_certain: true };
        for round in 1.. {
            matching.pair_all_but(&skipped, earlier)?;
            let before = skipped.len();
            skipped = if round > MOST_ROUNDS || before == 0 {
                Vec::new()
            } else {
                matching.still_skipped(skipped)?
            };
            if skipped.len() == before {
                break;
            }
        }
        Ok(matching)
    }

    fn pair_all_but(&mut self, skipped: &[Sides<Id>], earlier: Option<&Lineage>) -> Result<()> {
        for (side, graph) in self.graphs.as_mut().each() {
            let mut is_due = graph.table(|id| graph.body(id).is_none());
            skipped.iter().for_each(|pair| is_due[pair[side]] = false);
            graph
                .normalize(self.artifacts[side], &graph.ids().filter(|&id| is_due[id]).collect::<Vec<_>>())?;
        }
        // These entities were just read, and no verdict rests on reading them again.
        let line_keys = |side: Side, id, labels: &[Hash], is_large: bool| {
            let (graph, artifact) = (&self.graphs[side], self.artifacts[side]);
            if is_large {
                let neighbours = graph.references(id).windows(3);
                return neighbours
                    .map(|it| it.iter().fold(0, |key, &id| mix(key, labels[id as usize] as u64)))
                    .collect();
            }
            let mut listing = Listing::new(labels, Some(&[]));
            let _ = artifact.normalize(&mut artifact.scratch(), id, &mut listing);
            listing.lines.iter().map(|line| line.loose_key).collect()
        };
        let partners =
            stages::pair(search::Search::new(&self.graphs, &self.keys, skipped), earlier, &line_keys);
        let named = labels(&self.graphs, &partners);
        (self.labels, self.is_certain) = label(&self.graphs, |side, id| named[side][id]);
        let votes = Votes::count(&self.graphs, &self.labels, &partners);
        let added = votes.tie_breakers();
        if !added.baseline.is_empty() {
            (self.labels, self.is_certain) =
                label(&self.graphs, |side, id| added[side].get(&id).copied().unwrap_or(named[side][id]));
        }
        self.crossed =
            votes.pairs().filter(|pair| self.namesakes[pair.baseline] != Some(pair.candidate)).collect();
        self.partners = partners;
        Ok(())
    }

    /// For each baseline entity, whether its name stands for something else in the candidate.
    fn changed_meanings(&self) -> ById<bool> {
        let graph = &self.graphs.baseline;
        let reaches_distinct = graph.contents_reaching(|id| graph.is_distinct(id));
        let crossed: HashSet<u32> = self
            .crossed
            .iter()
            .flat_map(|pair| pair.each().map(|(side, id)| self.keys.of(side, id)))
            .collect();
        let differs = |pair: Sides<Id>| {
            let references = Sides::from_fn(|side| {
                self.graphs[side].references(pair[side]).iter().map(move |&it| self.keys.of(side, it))
            });
            !Sides::from_fn(|side| self.labels[side][pair[side]]).are_equal()
                || crossed.contains(&self.keys.of(Side::Baseline, pair.baseline))
                || reaches_distinct[pair.baseline] && !references.baseline.eq(references.candidate)
        };
        let direct = graph.table(|id| self.namesakes[id].is_none_or(|other| differs(Sides::new(id, other))));
        let indirect = graph.contents_reaching(|id| direct[id]);
        graph.table(|id| direct[id] || indirect[id])
    }

    /// Drops the functions that use such a name, and those that share a counter with a renamed function.
    fn still_skipped(&self, skipped: Vec<Sides<Id>>) -> Result<Vec<Sides<Id>>> {
        let (graph, has_changed) = (&self.graphs.baseline, self.changed_meanings());
        let is_new = |id: Id| !self.keys.on_both_sides(Side::Candidate, id);
        let changed = || graph.ids().filter(|&id| has_changed[id]);
        if changed().next().is_none() && !self.graphs.candidate.ids().any(is_new) {
            return Ok(skipped);
        }
        let renamed = changed()
            .filter(|&id| self.namesakes[id].is_some() && graph.entity(id).unit_type == UnitType::Function);
        let counters: HashSet<Vec<u8>> = renamed.map(|id| stem(graph.entity(id))).collect();
        let has_new_type = changed().any(|id| {
            graph.entity(id).unit_type == UnitType::Module
                && graph.entity(id).name.as_bytes().starts_with(b"%")
        });
        let has_new_function = changed().any(|id| graph.entity(id).unit_type == UnitType::Function);
        if A::NAMES_ONLY_FUNCTIONS && !has_new_function {
            return Ok(skipped);
        }
        let search = if has_new_type { Search::Everything } else { Search::AllButTypes };
        let is_affected = |mention| match mention {
            Mention::Own(id) => has_changed[id],
            Mention::Other(id) => is_new(id),
        };
        let Sides { baseline, candidate } = self.artifacts;
        let threads =
            parallel::threads_for(skipped.iter().map(|pair| graph.entity(pair.baseline).size * 4).sum());
        let kept = parallel::map_with(
            skipped.len(),
            threads,
            || baseline.scratch(),
            |scratch, index| {
                let id = skipped[index].baseline;
                let is_counted = !counters.is_empty() && counters.contains(&stem(graph.entity(id)));
                Ok((!is_counted && !baseline.mentions(scratch, id, candidate, search, is_affected)?)
                    .then_some(skipped[index]))
            },
        );
        kept.into_iter().filter_map(Result::transpose).collect()
    }

    /// The same in every pair of files that has this change.
    pub fn change_id(&self, pair: Sides<Id>) -> Hash {
        let hasher = &mut Hasher::default();
        let prints =
            Sides::from_fn(|side| self.graphs[side].fingerprint(pair[side], &self.labels[side], hasher));
        let sizes = Sides::from_fn(|side| self.graphs[side].entity(pair[side]).size as Hash);
        hasher.combine(self.labels.baseline[pair.baseline], prints.into_iter().chain(sizes))
    }
}
