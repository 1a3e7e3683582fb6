//! Finds the constants that are units themselves.
//!
//! A constant shows in its users. It is a unit when one side has more of it than the other and nothing uses
//! those, or when it changed and has a name of its own rather than a number.

use super::graph::ById;
use super::matching::Matching;
use crate::base::hash::Hash;
use crate::base::sides::{Side, Sides};
use crate::model::entity::{Id, UnitType};
use crate::model::explanation::Status;
use foldhash::HashMap;

pub fn units<A>(matching: &Matching<A>, used: &Sides<ById<bool>>) -> Vec<(Sides<Option<Id>>, Status)> {
    let Matching { graphs, labels, namesakes, .. } = matching;
    let constants = |side: Side| {
        graphs[side].ids().filter(move |&id| {
            !graphs[side].is_named(id) && graphs[side].entity(id).unit_type == UnitType::Data
        })
    };
    // No user will look at what is uncertain in an unused one.
    let label = |side: Side, id: Id| {
        let uncertain = graphs[side].body(id).filter(|_| !used[side][id]).and_then(|body| body.uncertain);
        labels[side][id] ^ Hash::from(uncertain.map_or(0, |it| it.hash))
    };
    let mut counts: HashMap<Hash, Sides<usize>> = HashMap::default();
    for side in Side::BOTH {
        constants(side).for_each(|id| counts.entry(label(side, id)).or_default()[side] += 1);
    }
    // Whether it is one too many for the other side. It then counts as reported.
    let mut take_surplus = |side: Side, id: Id| {
        let count = counts.entry(label(side, id)).or_default();
        let is_surplus = count[side] > count[side.other()];
        count[side] -= usize::from(is_surplus);
        is_surplus
    };
    let mut units = Vec::new();
    for id in constants(Side::Baseline) {
        let (entity, is_used) = (graphs.baseline.entity(id), used.baseline[id]);
        let key = entity.key.as_bytes();
        let has_own_name =
            entity.unproven.is_none() && !key.iter().any(u8::is_ascii_digit) && !key.starts_with(b".");
        if is_used && !has_own_name || !take_surplus(Side::Baseline, id) {
            continue;
        }
        match namesakes[id].filter(|&it| !graphs.candidate.is_named(it) && take_surplus(Side::Candidate, it))
        {
            Some(namesake) => units.push((Sides::new(id, namesake).map(Some), Status::Changed)),
            None => units.extend((!is_used).then_some((Sides::only(Side::Baseline, id), Status::Removed))),
        }
    }
    let added =
        constants(Side::Candidate).filter(|&id| !used.candidate[id] && take_surplus(Side::Candidate, id));
    units.extend(added.map(|id| (Sides::only(Side::Candidate, id), Status::Added)));
    units
}
