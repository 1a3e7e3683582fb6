//! Follows references: to what brought a new entity in, and from a change to what it can affect.

use super::classify::Found;
use super::graph::ById;
use super::lineage::Lineage;
use super::matching::Matching;
use crate::base::error::Result;
use crate::base::hash::mix;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::{Artifact, Mention, Search};
use crate::model::entity::{Id, Identity, UnitType};
use crate::model::explanation::Status;
use crate::model::kind::Kind;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::collections::{BTreeSet, VecDeque};

/// A longer chain of references loses its start.
const LONGEST_CHAIN: usize = 64;

/// This many of the rarest sorts of change are each traced to all that they reach. Of the rest, only the nearest is.
const MOST_TRACED: usize = 8;

/// Finds the shortest chain of references to each unit that one side alone has, from code that both have.
pub fn add_chains<A>(matching: &Matching<A>, found: &mut [Found]) {
    for (side, graph) in matching.graphs.as_ref().each() {
        let mut lone = found
            .iter_mut()
            .filter_map(|it| Some((it.ids[side].filter(|_| it.ids[side.other()].is_none())?, &mut it.unit)))
            .peekable();
        if lone.peek().is_none() {
            continue;
        }
        // For each entity: the one that refers to it, and the start of that one's chain.
        let mut reached: ById<Option<[Id; 2]>> = graph.table(|_| None);
        let is_paired = |id: Id| matching.partners[side][id].is_some();
        for unit_type in [UnitType::Function, UnitType::Data, UnitType::Module] {
            let mut queue: VecDeque<Id> =
                graph.ids().filter(|&id| is_paired(id) && graph.entity(id).unit_type == unit_type).collect();
            while let Some(user) = queue.pop_front() {
                for &id in graph.references(user) {
                    if !is_paired(id) && reached[id].is_none() {
                        reached[id] = Some([user, reached[user].map_or(user, |[_, start]| start)]);
                        queue.push_back(id);
                    }
                }
            }
        }
        for (id, unit) in lone {
            let start = reached[id].and_then(|[_, start]| {
                if side == Side::Baseline { Some(start) } else { matching.partners[side][start] }
            });
            unit.user = start.map(|start| matching.graphs.baseline.entity(start).name.clone());
            if unit.status == Status::Added {
                let path = std::iter::successors(Some(id), |&id| Some(reached[id]?[0])).take(LONGEST_CHAIN);
                let mut chain: Vec<_> =
                    path.filter(|&id| graph.is_named(id)).map(|id| graph.entity(id).name.clone()).collect();
                chain.reverse();
                unit.chain = (chain.len() > 1).then_some(chain);
            }
        }
    }
}

pub fn lineage<A: Artifact>(kind: Kind, matching: &Matching<A>, found: &[Found]) -> Result<Lineage> {
    let Matching { graphs, partners, keys, artifacts, .. } = matching;
    let mut lineage = Lineage::new(kind);
    let mut numbers = graphs.as_ref().map(|graph| graph.table(|_| None));
    for (side, graph) in graphs.as_ref().each() {
        for id in
            graph.ids().filter(|&id| graph.is_named(id) && graph.entity(id).identity != Identity::Declared)
        {
            if numbers[side][id].is_none() {
                let ids = Sides::from_fn(|it| if it == side { Some(id) } else { partners[side][id] });
                let names = Sides::from_fn(|side| Some(&graphs[side].entity(ids[side]?).name));
                let number = lineage.add(names, ids.paired().is_some_and(|pair| !keys.are_equal(pair)));
                ids.each()
                    .filter_map(|(side, id)| Some((side, id?)))
                    .for_each(|(side, id)| numbers[side][id] = Some(number));
            }
        }
    }
    // One unit stands for all that have the same edits.
    let mut changed = IndexMap::<u64, Vec<Id>, RandomState>::default();
    for Found { unit, ids } in found.iter().filter(|it| it.unit.status.differs()) {
        let shapes: BTreeSet<u64> =
            unit.diff.sites.iter().flat_map(|it| &it.edits).map(|it| it.shape).collect();
        let edits = shapes.into_iter().chain(unit.diff.reordered.iter().map(|&it| it as u64)).fold(0, mix);
        if let Some(number) = ids.first().and_then(|(side, id)| numbers[side][id]) {
            changed.entry(edits).or_default().push(number);
            lineage.ancestors[number as usize].origins.push(number);
        }
    }
    if changed.is_empty() || !A::REFERS_BY_NAME {
        return Ok(lineage);
    }

    // An optimizer carries a change into the functions that call it, and then also into those that it calls.
    let (artifact, graph) = (artifacts.candidate, &graphs.candidate);
    let threads = parallel::threads_for(graph.entities.iter().map(|it| it.size * 4).sum());
    let mentioned = parallel::map_with(
        graph.entities.len(),
        threads,
        || artifact.scratch(),
        |scratch, id| {
            let mut targets = Vec::new();
            let note = |mention| {
                targets.extend(if let Mention::Own(id) = mention { numbers.candidate[id] } else { None });
                false
            };
            numbers.candidate[id as Id]
                .map(|_| artifact.mentions(scratch, id as Id, artifact, Search::Symbols, note))
                .transpose()
                .map(|_| targets)
        },
    );
    let (mut callers, mut callees) =
        (vec![Vec::new(); lineage.ancestors.len()], vec![Vec::new(); lineage.ancestors.len()]);
    for (number, targets) in numbers.candidate.0.iter().zip(mentioned) {
        if let (Some(number), targets) = (*number, targets?) {
            targets.iter().for_each(|&target| callers[target as usize].push(number));
            callees[number as usize] = targets;
        }
    }
    let mut sorts: Vec<Vec<Id>> = changed.into_values().collect();
    sorts.sort_by_key(Vec::len);
    sorts.iter().take(MOST_TRACED).for_each(|sources| spread(&mut lineage, sources, &callers, false));
    spread(&mut lineage, &sorts.concat(), &callers, true);
    let affected: Vec<Id> = (0..)
        .zip(&lineage.ancestors)
        .filter(|(_, it)| !it.origins.is_empty())
        .map(|(number, _)| number)
        .collect();
    spread(&mut lineage, &affected, &callees, true);
    Ok(lineage)
}

/// Gives what the `sources` reach the first origin of the nearest of them, or only what has no origin yet.
fn spread(lineage: &mut Lineage, sources: &[Id], neighbours: &[Vec<Id>], only_fills_gaps: bool) {
    let mut queue: VecDeque<[Id; 2]> =
        sources.iter().map(|&it| [it, lineage.ancestors[it as usize].origins[0]]).collect();
    let mut is_reached = vec![false; neighbours.len()];
    sources.iter().for_each(|&it| is_reached[it as usize] = true);
    while let Some([from, origin]) = queue.pop_front() {
        for &to in neighbours[from as usize]
            .iter()
            .filter(|&&to| !std::mem::replace(&mut is_reached[to as usize], true))
        {
            let origins = &mut lineage.ancestors[to as usize].origins;
            origins.extend((origins.is_empty() || !only_fills_gaps).then_some(origin));
            queue.push_back([to, origin]);
        }
    }
}
