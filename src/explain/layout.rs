//! What the places of a binary's symbols say that their contents do not.

use super::classify::Found;
use super::graph::{ById, facing, same_text};
use super::matching::Matching;
use crate::base::sides::{Side, Sides};
use crate::formats::binary::entities::{Binary, Item};
use crate::model::entity::Id;
use crate::model::explanation::{Status, Unit};
use std::collections::BTreeSet;

/// How far after a biased base its table is taken to lie, at most.
const FARTHEST_TABLE: u64 = 4 << 10;

/// The same for a string, whose elements are bytes. Linkers reorder strings freely.
const FARTHEST_STRING: u64 = 128;

pub fn review(matching: &Matching<Binary>, found: &mut Vec<Found>) {
    fold_alignments(matching.artifacts, found);
    unresolve(matching, found, lost_alignments(matching), "it is aligned differently");
    let reason = "it indexes from an address that may be meant for a variable nearby, and those stand in another order";
    unresolve(matching, found, near_reordered_data(matching), reason);
}

/// Makes each of these pairs `unresolved`, unless it differs anyway.
fn unresolve(
    matching: &Matching<Binary>,
    found: &mut Vec<Found>,
    mut pairs: BTreeSet<Sides<Id>>,
    reason: &str,
) {
    found.retain(|it| {
        !it.ids.paired().is_some_and(|pair| pairs.contains(&pair) && it.unit.status > Status::Removed)
    });
    found.iter().filter_map(|it| it.ids.paired()).for_each(|pair| _ = pairs.remove(&pair));
    found.extend(pairs.into_iter().map(|pair| {
        let entity = matching.graphs.baseline.entity(pair.baseline);
        let unit = Unit::new(entity.name.clone(), entity.unit_type, Status::Unresolved).because(reason);
        Found { unit, ids: pair.map(Some) }
    }));
}

/// A section is as aligned as its most aligned symbol. So a new alignment is told with the real change that
/// can have brought it, if there is one.
fn fold_alignments(binaries: Sides<&Binary>, found: &mut Vec<Found>) {
    for index in (0..found.len()).rev() {
        let sections = Sides::from_fn(|side| match binaries[side].item(found[index].ids[side]?) {
            (part, &Item::Alignment(section)) => {
                Some((part.id_of_section(section), &part.image.sections[section]))
            }
            _ => None,
        });
        let Some(sections) = sections.paired().filter(|_| found[index].unit.status == Status::Changed) else {
            continue;
        };
        let alignments = sections.map(|(_, section)| section.alignment);
        let side = if alignments.baseline > alignments.candidate { Side::Baseline } else { Side::Candidate };
        let (id, section) = sections[side];
        let is_cause = |it: &&mut Found| {
            let atom =
                it.ids[side].and_then(|id| binaries[side].atom(id)).filter(|_| it.unit.status.differs());
            atom.is_some_and(|(part, atom)| {
                part.id_of_section(atom.section) == id
                    && part.image.address(atom.start()) % section.alignment == 0
            })
        };
        if let Some(cause) = found.iter_mut().find(is_cause) {
            cause.unit.reason = Some(format!(
                "{} is now aligned to {}, not {}",
                section.name, alignments.candidate, alignments.baseline
            ));
            found.remove(index);
        }
    }
}

/// No file records a symbol's alignment. But where one side pads before a symbol, and the other has it after the
/// same neighbour at an address that is less aligned, what it asks for has changed.
fn lost_alignments(matching: &Matching<Binary>) -> BTreeSet<Sides<Id>> {
    let (binaries, partners) = (matching.artifacts, &matching.partners.baseline);
    let has_lost = |pair: Sides<Id>| {
        let shown = Sides::from_fn(|side| binaries[side].shown_alignment(pair[side])).paired()?;
        let addresses = Sides::from_fn(|side| {
            binaries[side].atom(pair[side]).map(|(part, atom)| part.image.address(atom.start()))
        })
        .paired()?;
        let is_lost = |side: Side| !addresses[side.other()].is_multiple_of(shown[side].1);
        Some(partners[shown.baseline.0] == Some(shown.candidate.0) && Side::BOTH.into_iter().any(is_lost))
    };
    matching.pairs().filter(|&pair| has_lost(pair) == Some(true)).collect()
}

/// The partners, and the constants that stand at the same place in partners.
fn counterparts(matching: &Matching<Binary>) -> Vec<Sides<Id>> {
    let graphs = &matching.graphs;
    let (mut pairs, mut next): (Vec<_>, _) = (matching.pairs().collect(), 0);
    let mut is_met: ById<bool> = graphs.baseline.table(|id| graphs.baseline.is_named(id));
    while let Some(&user) = pairs.get(next) {
        if same_text(graphs, user) {
            pairs
                .extend(facing(graphs, user).filter(|it| !std::mem::replace(&mut is_met[it.baseline], true)));
        }
        next += 1;
    }
    pairs
}

/// The functions that index from a base that may be biased, as in `table[c - 48]`, where the data around that has a
/// new order. The same address may then lead into another table.
fn near_reordered_data(matching: &Matching<Binary>) -> BTreeSet<Sides<Id>> {
    let binaries = matching.artifacts;
    let spots = |pair: Sides<Id>| Sides::from_fn(|side| binaries[side].spot_of_data(pair[side])).paired();
    let placed: Vec<_> =
        counterparts(matching).into_iter().filter_map(|it| Some((it.baseline, spots(it)?))).collect();
    let mut users = BTreeSet::new();
    for (side, reach) in
        Side::BOTH.into_iter().flat_map(|side| [(side, FARTHEST_TABLE), (side, FARTHEST_STRING)])
    {
        let counts = |id| reach == FARTHEST_STRING || !binaries.baseline.is_nameless_string(id);
        let mut placed: Vec<_> = placed.iter().filter(|it| counts(it.0)).map(|it| it.1).collect();
        placed.sort_unstable_by_key(|it| (it[side], it[side.other()]));
        let is_reversed = |&index: &usize| {
            let [first, second] = [index, index + 1].map(|it| placed[it]);
            first[side].space == second[side].space && first[side.other()] > second[side.other()]
        };
        let reversals: Vec<usize> = (0..placed.len().saturating_sub(1)).filter(is_reversed).collect();
        for (user, base) in binaries[side].doubtful_bases().filter(|_| !reversals.is_empty()) {
            // A loop that counts up to zero has its base just past its table.
            let first = placed.partition_point(|it| it[side] <= base).saturating_sub(3);
            let is_near = |&index: &usize| {
                let spot = placed[index][side];
                spot.space == base.space && spot.address < base.address.saturating_add(reach)
            };
            if reversals.get(reversals.partition_point(|&it| it < first)).is_some_and(is_near) {
                let pair =
                    Sides::from_fn(|it| if it == side { Some(user) } else { matching.partners[side][user] });
                users.extend(pair.paired());
            }
        }
    }
    users
}
