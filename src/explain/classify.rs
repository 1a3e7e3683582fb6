//! Gives each named entity that differs its status.

use super::constants;
use super::graph::{Body, ById, Graph, facing};
use super::matching::Matching;
use super::sharing::Sharing;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::Artifact;
use crate::model::entity::{Id, Identity};
use crate::model::explanation::{Status, Unit};
use crate::model::hunk::Hunk;
use foldhash::{HashMap, HashSet};

/// A unit, with the entities behind it.
pub struct Found {
    pub unit: Unit,
    pub ids: Sides<Option<Id>>,
}

fn found(graphs: &Sides<Graph>, ids: Sides<Option<Id>>, status: Status) -> Found {
    let entities = Sides::from_fn(|side| Some(graphs[side].entity(ids[side]?)));
    let (_, entity) = entities.first().expect("a unit has a side");
    let mut unit = Unit::new(entity.name.clone(), entity.unit_type, status);
    unit.candidate_name =
        entities.paired().filter(|it| !it.map(|it| &it.key).are_equal()).map(|it| it.candidate.name.clone());
    match entities.into_iter().flatten().find_map(|it| it.unproven).filter(|_| status.is_real()) {
        Some(reason) => {
            let lone = ids.first().filter(|_| ids.paired().is_none());
            let place = lone
                .map(|(side, _)| format!("; only the {} has them", ["baseline", "candidate"][side as usize]));
            unit = Unit {
                status: Status::Unresolved,
                ..unit.because(reason.to_string() + &place.unwrap_or_default())
            }
        }
        None if status == Status::Removed && entity.identity == Identity::Declared => {
            let hunk = Hunk::stating([(Side::Baseline, format!("declaration of {}", entity.name))]);
            unit = Unit { status: Status::Changed, ..unit.because("it is no longer declared").showing(hunk) };
        }
        None => {}
    }
    Found { unit, ids }
}

pub fn units<A: Artifact>(matching: &Matching<A>, same_bytes: &impl Fn(Sides<Id>) -> bool) -> Vec<Found> {
    let (graphs, partners) = (&matching.graphs, &matching.partners);
    let used = graphs.as_ref().map(Graph::used);
    let (mut judge, mut units) = (Judge::new(matching), Vec::new());
    for (side, graph) in graphs.as_ref().each() {
        for id in graph.ids().filter(|&id| graph.is_named(id)) {
            match partners[side][id] {
                None if graph.entity(id).identity == Identity::Declared && used[side][id] => {}
                None => units.push(found(graphs, Sides::only(side, id), Status::only_on(side))),
                Some(partner) if side == Side::Baseline => {
                    let pair = Sides::new(id, partner);
                    if let Some((status, reason)) = judge.status(pair, same_bytes) {
                        let Found { unit, ids } = found(graphs, pair.map(Some), status);
                        units.push(Found { unit: Unit { reason: unit.reason.or(reason), ..unit }, ids });
                    }
                }
                Some(_) => {}
            }
        }
    }
    units.extend(
        constants::units(matching, &used).into_iter().map(|(ids, status)| found(graphs, ids, status)),
    );
    let loose_text = judge.has_other_loose_text.then(|| {
        Unit::of_file("[unused strings]", Status::Unresolved).because("text that nothing refers to differs")
    });
    units.extend(
        loose_text.into_iter().chain(order_unit(matching)).map(|unit| Found { unit, ids: Sides::default() }),
    );
    units
}

struct Judge<'j, A> {
    matching: &'j Matching<'j, A>,
    sharing: Sharing<'j>,
    /// The constants that have, or lead to, something uncertain.
    doubtful: Sides<ById<bool>>,
    /// Pairs of those that have given no cause for doubt, so that each is walked once.
    certain: HashSet<Sides<Id>>,
    has_other_loose_text: bool,
}

impl<'j, A: Artifact> Judge<'j, A> {
    fn new(matching: &'j Matching<'j, A>) -> Self {
        let is_doubtful = |body: &Body| body.extent.is_some() || body.uncertain.is_some();
        let doubtful = matching
            .graphs
            .as_ref()
            .map(|graph| graph.contents_reaching(|id| graph.body(id).is_some_and(is_doubtful)));
        Self {
            matching,
            sharing: Sharing::new(&matching.graphs),
            doubtful,
            certain: HashSet::default(),
            has_other_loose_text: false,
        }
    }

    /// A status and its reason. `None` if the two are written alike and mean the same.
    fn status(
        &mut self,
        pair: Sides<Id>,
        same_bytes: &impl Fn(Sides<Id>) -> bool,
    ) -> Option<(Status, Option<String>)> {
        let Matching { graphs, labels, keys, .. } = self.matching;
        let bodies = Sides::from_fn(|side| graphs[side].body(pair[side])).paired()?;
        let is_same = bodies.map(|it| (it.text, it.references.len())).are_equal()
            && facing(graphs, pair).all(|it| Sides::from_fn(|side| labels[side][it[side]]).are_equal())
            && may_have_one_size(bodies)
            && self.sharing.is_alike(pair);
        let uses_renamed =
            || facing(graphs, pair).any(|it| graphs.baseline.is_named(it.baseline) && !keys.are_equal(it));
        Some(match is_same.then(|| self.doubt(pair)) {
            None => (Status::Changed, None),
            Some(Some(doubt)) => (Status::Unresolved, Some(doubt)),
            _ if !keys.are_equal(pair) => (Status::Renamed, None),
            _ if same_bytes(pair) => return None,
            _ if uses_renamed() => (Status::Noise, Some("it refers to something that was renamed".into())),
            _ => (Status::Noise, Some(A::NOISE.into())),
        })
    }

    /// Whether the text after two equal strings leaves their user beyond doubt.
    fn clears_user(&mut self, pair: Sides<Id>) -> bool {
        let strings = Sides::from_fn(|side| self.matching.artifacts[side].open_string(pair[side]));
        let Some(strings) = strings.paired() else { return false };
        let length = strings.baseline.length.max(strings.candidate.length);
        let is_same = strings.map(|it| it.bytes.get(..length)).paired().is_some_and(|it| it.are_equal());
        self.has_other_loose_text |= !is_same && strings.baseline.is_message;
        is_same || strings.baseline.is_message
    }

    /// Why two entities that compare equal may still differ, in themselves or in their constants.
    fn doubt(&mut self, top: Sides<Id>) -> Option<String> {
        let graphs = &self.matching.graphs;
        let (mut pending, mut seen) = (vec![top], HashSet::default());
        while let Some(pair) = pending.pop() {
            let bodies = Sides::from_fn(|side| graphs[side].body(pair[side])).paired()?;
            let resized = (!may_have_one_size(bodies)).then_some("more zeros follow it on one side");
            if let Some(reason) = super::graph::doubt(bodies).filter(|_| !self.clears_user(pair)).or(resized)
            {
                return Some(if pair == top {
                    reason.into()
                } else {
                    format!("in data that it uses: {reason}")
                });
            }
            for constants in facing(graphs, pair).filter(|it| !graphs.baseline.is_named(it.baseline)) {
                if !self.matching.is_certain {
                    return Some("a cycle of constants or metadata is too long to compare".into());
                }
                let is_doubtful = constants.each().any(|(side, id)| self.doubtful[side][id]);
                pending.extend(
                    (is_doubtful && !self.certain.contains(&constants) && seen.insert(constants))
                        .then_some(constants),
                );
            }
        }
        self.certain.extend(seen);
        None
    }
}

fn may_have_one_size(bodies: Sides<&Body>) -> bool {
    let extents = bodies.map(|it| it.extent.as_ref()).paired();
    extents.is_none_or(|it| Side::BOTH.into_iter().all(|side| it[side].start() <= it[side.other()].end()))
}

/// One unit for any number of entities that changed places.
fn order_unit<A>(matching: &Matching<A>) -> Option<Unit> {
    let (mut latest, mut may_matter) = (HashMap::default(), None);
    for (entity, partner) in matching.graphs.baseline.entities.iter().zip(&matching.partners.baseline.0) {
        let sequence = entity.sequence.ok_or(entity.unit_type);
        if partner.is_some_and(|partner| latest.insert(sequence, partner) > Some(partner)) {
            may_matter = may_matter.max(Some(sequence.is_ok()));
        }
    }
    Some(match may_matter? {
        true => Unit::of_file("<order>", Status::Unresolved)
            .because("the same entries stand in another order, which may matter"),
        false => {
            Unit::of_file("<order>", Status::Noise).because("the same definitions stand in another order")
        }
    })
}
