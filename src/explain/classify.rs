//! Gives each entity that differs its status.

use super::graph::{Body, Graph, Hash, Hasher, Labels, label};
use super::known::Known;
use super::model::{Id, Identity, Module};
use super::pairing::{self, KeyNumbers, Partners, stem};
use super::report::{Status, Unit, UnitType};
use super::sharing::Sharing;
use crate::error::Result;
use crate::parallel;
use foldhash::HashSet;
use std::collections::VecDeque;

/// A longer chain of references loses its start.
const LONGEST_CHAIN: usize = 64;

/// After this many rounds of waking some repeated functions, all are woken.
const PATIENT_ROUNDS: usize = 3;

/// Two modules, normalized as far as needed and paired.
pub struct Matching<'m, M> {
    modules: [&'m M; 2],
    pub graphs: [Graph<'m>; 2],
    pub partners: Partners,
    keys: KeyNumbers,
    namesakes: Vec<Option<Id>>,
    labels: Labels,
    /// False if a cycle of contents was too long to compare in full.
    is_certain: bool,
}

impl<'m, M: Module> Matching<'m, M> {
    /// `same_bytes` tells whether a baseline and a candidate entity are written alike. A function
    /// that repeats its namesake sleeps, unnormalized, unless something that it names has changed.
    pub fn new(modules: [&'m M; 2], same_bytes: &impl Fn([Id; 2]) -> bool) -> Result<Self> {
        let graphs = modules.map(|module| Graph::new(module.entities()));
        let keys = KeyNumbers::new(&graphs);
        let namesakes = keys.namesakes();
        let pairs = graphs[0].ids().filter_map(|id| Some([id, namesakes[id as usize]?]));
        let can_sleep =
            |pair: &[Id; 2]| graphs[0].entity(pair[0]).unit_type == UnitType::Function && same_bytes(*pair);
        let mut asleep: Vec<[Id; 2]> = pairs.filter(|pair| M::REFERS_BY_NAME && can_sleep(pair)).collect();
        let mut matching = Self {
            modules,
            graphs,
            keys,
            namesakes,
            partners: Default::default(),
            labels: Default::default(),
            is_certain: true,
        };
        for round in 1.. {
            matching.settle(&asleep)?;
            let before = asleep.len();
            asleep = if round > PATIENT_ROUNDS { Vec::new() } else { matching.still_asleep(asleep)? };
            if asleep.len() == before {
                break;
            }
        }
        Ok(matching)
    }

    fn settle(&mut self, asleep: &[[Id; 2]]) -> Result<()> {
        for (side, graph) in self.graphs.iter_mut().enumerate() {
            let mut is_due: Vec<bool> = graph.bodies.iter().map(Option::is_none).collect();
            asleep.iter().for_each(|pair| is_due[pair[side] as usize] = false);
            graph.normalize(
                self.modules[side],
                &graph.ids().filter(|&id| is_due[id as usize]).collect::<Vec<_>>(),
            )?;
        }
        // These entities were just read, and no verdict rests on reading them again.
        let line_keys = |side: usize, id, labels: &[Hash]| {
            super::lines::keys(self.modules[side], id, labels).unwrap_or_default()
        };
        let partners = pairing::pair(&self.graphs, &self.keys, asleep.iter().copied(), &line_keys);
        let named = pairing::labels(&self.graphs, &partners);
        (self.labels, self.is_certain) = label(&self.graphs, |side, id| named[side][id as usize]);
        self.partners = partners;
        Ok(())
    }

    /// Drops the sleepers that use a name which now stands for something else, and those that
    /// share a counter with a renamed function.
    fn still_asleep(&self, asleep: Vec<[Id; 2]>) -> Result<Vec<[Id; 2]>> {
        let ours = &self.graphs[0];
        let reaches_distinct = ours.contents_reaching(|id| ours.is_distinct(id));
        let is_suspect = |id: Id| {
            self.namesakes[id as usize].is_some_and(|other| {
                let references = |side: usize, id| {
                    self.graphs[side].references(id).iter().map(move |&it| self.keys.of(side, it))
                };
                self.labels[0][id as usize] != self.labels[1][other as usize]
                    || reaches_distinct[id as usize] && !references(0, id).eq(references(1, other))
            })
        };
        let mut suspects: Vec<bool> = ours.ids().map(is_suspect).collect();
        if !suspects.contains(&true) {
            return Ok(asleep);
        }
        let indirect = ours.contents_reaching(|id| suspects[id as usize]);
        suspects.iter_mut().zip(indirect).for_each(|(suspect, indirect)| *suspect |= indirect);
        let renamed =
            ours.ids().filter(|&id| suspects[id as usize] && ours.entity(id).unit_type == UnitType::Function);
        let counters: HashSet<Vec<u8>> = renamed.map(|id| stem(&ours.entity(id).key)).collect();

        let module = self.modules[0];
        let threads = parallel::threads_for(asleep.iter().map(|pair| ours.entity(pair[0]).size * 4).sum());
        let sleeps = parallel::map_with(
            asleep.len(),
            threads,
            || module.scratch(),
            |scratch, index| {
                let [id, _] = asleep[index];
                let is_counted = !counters.is_empty() && counters.contains(&stem(&ours.entity(id).key));
                Ok((!is_counted && !module.may_refer_to(scratch, id, &suspects)?).then_some(asleep[index]))
            },
        );
        sleeps.into_iter().filter_map(Result::transpose).collect()
    }

    fn unit(&self, side: usize, id: Id, status: Status) -> Unit {
        let entity = self.graphs[side].entity(id);
        Unit::new(entity.name.clone(), entity.unit_type, status)
    }

    /// Every unit that differs, with the entities behind it. With `known`, each changed unit gets the id
    /// of its change, and no hunks if they are known.
    pub fn units(
        &self,
        same_bytes: &impl Fn([Id; 2]) -> bool,
        known: Option<&Known>,
    ) -> Result<Vec<(Unit, [Option<Id>; 2])>> {
        let mut units = self.named_units(same_bytes);
        units.extend(self.content_units());
        units.extend(self.order_unit().map(|unit| (unit, [None; 2])));

        if units.iter().any(|(unit, _)| unit.status == Status::Added) {
            self.add_chains(&mut units);
        }

        for (unit, ids) in
            units.iter_mut().filter(|(unit, _)| known.is_some() && unit.status == Status::Changed)
        {
            unit.change = ids[0].zip(ids[1]).map(|(a, b)| self.change_id([a, b]));
        }
        let is_known = |unit: &Unit| known.zip(unit.change).is_some_and(|(known, change)| known.has(change));
        let needs_hunks = |unit: &Unit| unit.status == Status::Changed && !is_known(unit);
        let (due, changed): (Vec<&mut Unit>, Vec<[Id; 2]>) = units
            .iter_mut()
            .filter(|(unit, _)| needs_hunks(unit))
            .filter_map(|(unit, [a, b])| Some((unit, [(*a)?, (*b)?])))
            .unzip();
        let threads =
            parallel::threads_for(changed.iter().map(|pair| self.graphs[0].entity(pair[0]).size * 64).sum());
        let hunks = parallel::map_with(
            changed.len(),
            threads,
            || self.modules.map(M::scratch),
            |scratch, index| M::hunks(self.modules, scratch, changed[index], &self.labels),
        );
        for (unit, hunks) in due.into_iter().zip(hunks) {
            match hunks? {
                hunks if !hunks.is_empty() => unit.hunks = Some(hunks),
                _ if unit.candidate_name.is_some() => unit.status = Status::Renamed,
                _ => (unit.status, unit.reason) = (Status::Noise, Some(M::NOISE.into())),
            }
        }
        Ok(units)
    }

    /// The same in every pair of files that has this change.
    fn change_id(&self, pair: [Id; 2]) -> Hash {
        let hasher = &mut Hasher::default();
        let [ours, theirs] =
            [0, 1].map(|side| self.graphs[side].fingerprint(pair[side], &self.labels[side], hasher));
        let sizes = [0, 1].map(|side| self.graphs[side].entity(pair[side]).size as Hash);
        hasher.combine(ours, [theirs, sizes[0], sizes[1]])
    }

    fn named_units(&self, same_bytes: &impl Fn([Id; 2]) -> bool) -> Vec<(Unit, [Option<Id>; 2])> {
        let [ours, theirs] = &self.graphs;
        let mut sharing = Sharing::new(&self.graphs);
        let is_doubtful = |body: &Body| body.doubt.is_some() || body.uncertain.is_some();
        let doubtful = self
            .graphs
            .each_ref()
            .map(|graph| graph.contents_reaching(|id| graph.body(id).is_some_and(is_doubtful)));

        let mut units = Vec::new();
        for a in ours.ids().filter(|&id| ours.is_named(id)) {
            let Some(b) = self.partners[0][a as usize] else {
                units.push((self.unit(0, a, Status::Removed), [Some(a), None]));
                continue;
            };
            let (Some(our_body), Some(their_body)) = (ours.body(a), theirs.body(b)) else { continue };
            let references = || our_body.references.iter().zip(&their_body.references);
            let is_same = our_body.text == their_body.text
                && references().all(|(&x, &y)| self.labels[0][x as usize] == self.labels[1][y as usize])
                && sharing.is_alike([a, b]);
            let is_renamed = self.keys.of(0, a) != self.keys.of(1, b);
            let doubt = is_same.then(|| self.doubt([a, b], &doubtful)).flatten();
            let mut unit = match doubt {
                _ if !is_same => self.unit(0, a, Status::Changed),
                Some(doubt) => self.unit(0, a, Status::Unresolved).because(doubt),
                None if is_renamed => self.unit(0, a, Status::Renamed),
                None if same_bytes([a, b]) => continue,
                None if references()
                    .any(|(&x, &y)| ours.is_named(x) && self.keys.of(0, x) != self.keys.of(1, y)) =>
                {
                    self.unit(0, a, Status::Noise).because("it refers to something that was renamed")
                }
                None => self.unit(0, a, Status::Noise).because(M::NOISE),
            };
            unit.candidate_name = is_renamed.then(|| theirs.entity(b).name.clone());
            units.push((unit, [Some(a), Some(b)]));
        }
        let added = theirs.ids().filter(|&id| theirs.is_named(id) && self.partners[1][id as usize].is_none());
        units.extend(added.map(|id| (self.unit(1, id, Status::Added), [None, Some(id)])));
        units
    }

    /// Why two entities that compare equal may still differ, in themselves or in their constants.
    fn doubt(&self, pair: [Id; 2], doubtful: &[Vec<bool>; 2]) -> Option<String> {
        let (mut pending, mut seen) = (vec![pair], HashSet::default());
        while let Some([a, b]) = pending.pop() {
            let (ours, theirs) = (self.graphs[0].body(a)?, self.graphs[1].body(b)?);
            let uncertain =
                ours.uncertain.or(theirs.uncertain).filter(|_| ours.uncertain != theirs.uncertain);
            if let Some(reason) =
                ours.doubt.as_deref().or(theirs.doubt.as_deref()).or(uncertain.map(|(_, reason)| reason))
            {
                return Some(if [a, b] == pair {
                    reason.into()
                } else {
                    format!("in data that it uses: {reason}")
                });
            }
            for (&x, &y) in
                ours.references.iter().zip(&theirs.references).filter(|(x, _)| !self.graphs[0].is_named(**x))
            {
                if !self.is_certain {
                    return Some("a cycle of constants or metadata is too long to compare".into());
                } else if (doubtful[0][x as usize] || doubtful[1][y as usize]) && seen.insert([x, y]) {
                    pending.push([x, y]);
                }
            }
        }
        None
    }

    /// Gives each added unit the shortest chain of references to it from code that both sides have.
    fn add_chains(&self, units: &mut [(Unit, [Option<Id>; 2])]) {
        let graph = &self.graphs[1];
        let mut referrers: Vec<Option<Id>> = vec![None; graph.entities.len()];
        let was_there = |id: Id| self.partners[1][id as usize].is_some();
        for unit_type in [UnitType::Function, UnitType::Data] {
            let mut queue: VecDeque<Id> =
                graph.ids().filter(|&id| was_there(id) && graph.entity(id).unit_type == unit_type).collect();
            while let Some(user) = queue.pop_front() {
                for &id in graph.references(user) {
                    if !was_there(id) && referrers[id as usize].is_none() {
                        referrers[id as usize] = Some(user);
                        queue.push_back(id);
                    }
                }
            }
        }
        for (unit, [_, id]) in units.iter_mut().filter(|(unit, _)| unit.status == Status::Added) {
            let path = std::iter::successors(*id, |&id| referrers[id as usize]).take(LONGEST_CHAIN);
            let mut chain: Vec<_> =
                path.filter(|&id| graph.is_named(id)).map(|id| graph.entity(id).name.clone()).collect();
            chain.reverse();
            unit.chain = (chain.len() > 1).then_some(chain);
        }
    }

    /// A constant shows in its users. It is a unit itself when it has none, or has a name of its
    /// own rather than a number.
    fn content_units(&self) -> Vec<(Unit, [Option<Id>; 2])> {
        let constants = |side: usize| {
            let graph = &self.graphs[side];
            graph.ids().filter(|&id| {
                graph.entity(id).identity == Identity::Content && graph.entity(id).unit_type == UnitType::Data
            })
        };
        let present = [0, 1]
            .map(|side| constants(side).map(|id| self.labels[side][id as usize]).collect::<HashSet<Hash>>());
        let is_new = |side: usize, id: Id| !present[1 - side].contains(&self.labels[side][id as usize]);
        let mut is_used = self.graphs.each_ref().map(|graph| {
            let mut is_used = vec![false; graph.entities.len()];
            graph.ids().for_each(|user| {
                graph.references(user).iter().for_each(|&id| is_used[id as usize] |= id != user)
            });
            is_used
        });
        let mut units = Vec::new();
        for a in constants(0) {
            let namesake = self.namesakes[a as usize].filter(|&b| !self.graphs[1].is_named(b));
            let is_numbered = self.graphs[0].entity(a).key.as_bytes().iter().any(u8::is_ascii_digit);
            let is_unused = !is_used[0][a as usize];
            match namesake {
                Some(b)
                    if is_new(0, a)
                        && is_new(1, b)
                        && (is_unused
                            || !is_numbered
                                && !self.graphs[0].entity(a).key.as_bytes().starts_with(b".")) =>
                {
                    is_used[1][b as usize] = true;
                    units.push((self.unit(0, a, Status::Changed), [Some(a), Some(b)]));
                }
                _ if is_unused && is_new(0, a) => {
                    units.push((self.unit(0, a, Status::Removed), [Some(a), None]))
                }
                _ => {}
            }
        }
        let added = constants(1).filter(|&b| !is_used[1][b as usize] && is_new(1, b));
        units.extend(added.map(|b| (self.unit(1, b, Status::Added), [None, Some(b)])));
        units
    }

    /// One unit for any number of entities that changed places.
    fn order_unit(&self) -> Option<Unit> {
        let ours = &self.graphs[0];
        let is_reordered = |ordered: bool| {
            [UnitType::Function, UnitType::Data, UnitType::Module].into_iter().any(|unit_type| {
                let alike = ours.ids().filter(|&id| {
                    ours.entity(id).unit_type == unit_type && ours.entity(id).ordered == ordered
                });
                !alike.filter_map(|id| self.partners[0][id as usize]).is_sorted()
            })
        };
        let unit = |status| Unit::new("<order>".into(), UnitType::Module, status);
        if is_reordered(true) {
            return Some(
                unit(Status::Unresolved).because("the same entries stand in another order, which may matter"),
            );
        }
        is_reordered(false)
            .then(|| unit(Status::Noise).because("the same definitions stand in another order"))
    }
}

pub fn units<M: Module>(modules: [&M; 2], same_bytes: impl Fn([Id; 2]) -> bool) -> Result<Vec<Unit>> {
    let units = Matching::new(modules, &same_bytes)?.units(&same_bytes, None)?;
    Ok(units.into_iter().map(|(unit, _)| unit).collect())
}
