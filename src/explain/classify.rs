//! Gives each entity that differs its status.

use super::addresses::Votes;
use super::graph::{Body, Graph, Hash, Hasher, Labels, label};
use super::known::Known;
use super::model::{Id, Identity, Module};
use super::pairing::{self, KeyNumbers, Partners, stem};
use super::report::{Hunk, Line, Status, Unit, UnitType};
use super::sharing::Sharing;
use crate::error::Result;
use crate::parallel;
use foldhash::{HashMap, HashSet};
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
    /// Constants of equal content that users have paired across their names.
    crossed: Vec<[Id; 2]>,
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
            crossed: Vec::new(),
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
        let votes = Votes::count(&self.graphs, &self.labels, &partners);
        let added = votes.tie_breakers();
        if !added[0].is_empty() {
            let given = |side: usize, id| added[side].get(&id).copied().unwrap_or(named[side][id as usize]);
            (self.labels, self.is_certain) = label(&self.graphs, given);
        }
        self.crossed = votes.pairs().filter(|&[a, b]| self.namesakes[a as usize] != Some(b)).collect();
        self.partners = partners;
        Ok(())
    }

    /// Drops the sleepers that use a name which now stands for something else, and those that
    /// share a counter with a renamed function.
    fn still_asleep(&self, asleep: Vec<[Id; 2]>) -> Result<Vec<[Id; 2]>> {
        let ours = &self.graphs[0];
        let reaches_distinct = ours.contents_reaching(|id| ours.is_distinct(id));
        let mut is_new = vec![true; self.graphs[1].entities.len()];
        self.namesakes.iter().flatten().for_each(|&id| is_new[id as usize] = false);
        let crossed: HashSet<u32> =
            self.crossed.iter().flat_map(|&[a, b]| [self.keys.of(0, a), self.keys.of(1, b)]).collect();
        let is_suspect = |id: Id| {
            self.namesakes[id as usize].is_none_or(|other| {
                let references = |side: usize, id| {
                    self.graphs[side].references(id).iter().map(move |&it| self.keys.of(side, it))
                };
                self.labels[0][id as usize] != self.labels[1][other as usize]
                    || crossed.contains(&self.keys.of(0, id))
                    || reaches_distinct[id as usize] && !references(0, id).eq(references(1, other))
            })
        };
        let mut suspects: Vec<bool> = ours.ids().map(is_suspect).collect();
        if !suspects.contains(&true) && !is_new.contains(&true) {
            return Ok(asleep);
        }
        let indirect = ours.contents_reaching(|id| suspects[id as usize]);
        suspects.iter_mut().zip(indirect).for_each(|(suspect, indirect)| *suspect |= indirect);
        let renamed = ours.ids().filter(|&id| {
            suspects[id as usize]
                && self.namesakes[id as usize].is_some()
                && ours.entity(id).unit_type == UnitType::Function
        });
        let counters: HashSet<Vec<u8>> = renamed.map(|id| stem(&ours.entity(id).key)).collect();

        let (module, wanted) = (self.modules[0], [suspects, is_new]);
        let threads = parallel::threads_for(asleep.iter().map(|pair| ours.entity(pair[0]).size * 4).sum());
        let sleeps = parallel::map_with(
            asleep.len(),
            threads,
            || module.scratch(),
            |scratch, index| {
                let [id, _] = asleep[index];
                let is_counted = !counters.is_empty() && counters.contains(&stem(&ours.entity(id).key));
                Ok((!is_counted && !M::may_refer_to(self.modules, scratch, id, &wanted)?)
                    .then_some(asleep[index]))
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
        let used = self.graphs.each_ref().map(Graph::used);
        let mut units = self.named_units(same_bytes, &used);
        units.extend(self.content_units(&used));
        for (unit, ids) in units.iter_mut().filter(|(unit, _)| unit.status < Status::Unresolved) {
            if let Some(reason) = (0..2).find_map(|side| self.graphs[side].entity(ids[side]?).unproven) {
                (unit.status, unit.reason) = (Status::Unresolved, Some(reason.into()));
            }
        }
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
            let text = "(the lines are alike, but what they refer to is shared differently)";
            let alike = || {
                vec![Hunk { lines: vec![Line::new(text.into(), [Some(0); 2])], cut: true, ..Hunk::default() }]
            };
            unit.hunks = Some(Some(hunks?).filter(|hunks| !hunks.is_empty()).unwrap_or_else(alike));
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

    fn named_units(
        &self,
        same_bytes: &impl Fn([Id; 2]) -> bool,
        used: &[Vec<bool>; 2],
    ) -> Vec<(Unit, [Option<Id>; 2])> {
        let [ours, theirs] = &self.graphs;
        let mut sharing = Sharing::new(&self.graphs);
        let is_doubtful = |body: &Body| body.extent.is_some() || body.uncertain.is_some();
        let doubtful = self
            .graphs
            .each_ref()
            .map(|graph| graph.contents_reaching(|id| graph.body(id).is_some_and(is_doubtful)));
        let shows_in_users = |side: usize, id: Id| {
            self.graphs[side].entity(id).identity == Identity::Declared && used[side][id as usize]
        };

        let (mut units, mut certain) = (Vec::new(), HashSet::default());
        for a in ours.ids().filter(|&id| ours.is_named(id)) {
            let Some(b) = self.partners[0][a as usize] else {
                if !shows_in_users(0, a) {
                    units.push((self.unit(0, a, Status::Removed), [Some(a), None]));
                }
                continue;
            };
            let (Some(our_body), Some(their_body)) = (ours.body(a), theirs.body(b)) else { continue };
            let references = || our_body.references.iter().zip(&their_body.references);
            let is_same = our_body.text == their_body.text
                && our_body.references.len() == their_body.references.len()
                && references().all(|(&x, &y)| self.labels[0][x as usize] == self.labels[1][y as usize])
                && may_have_one_size([our_body, their_body])
                && sharing.is_alike([a, b]);
            let is_renamed = self.keys.of(0, a) != self.keys.of(1, b);
            let doubt = is_same.then(|| self.doubt([a, b], &doubtful, &mut certain)).flatten();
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
        let added = theirs.ids().filter(|&id| {
            theirs.is_named(id) && self.partners[1][id as usize].is_none() && !shows_in_users(1, id)
        });
        units.extend(added.map(|id| (self.unit(1, id, Status::Added), [None, Some(id)])));
        units
    }

    /// Why two entities that compare equal may still differ, in themselves or in their constants.
    /// `certain` collects the pairs of constants that have given no cause, so that each is walked once.
    fn doubt(
        &self,
        pair: [Id; 2],
        doubtful: &[Vec<bool>; 2],
        certain: &mut HashSet<[Id; 2]>,
    ) -> Option<String> {
        let (mut pending, mut seen) = (vec![pair], HashSet::default());
        while let Some([a, b]) = pending.pop() {
            let (ours, theirs) = (self.graphs[0].body(a)?, self.graphs[1].body(b)?);
            let uncertain =
                ours.uncertain.or(theirs.uncertain).filter(|_| ours.uncertain != theirs.uncertain);
            let resized = (!may_have_one_size([ours, theirs])).then_some("more zeros follow it on one side");
            if let Some(reason) = uncertain.map(|(_, reason)| reason).or(resized) {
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
                } else if (doubtful[0][x as usize] || doubtful[1][y as usize])
                    && !certain.contains(&[x, y])
                    && seen.insert([x, y])
                {
                    pending.push([x, y]);
                }
            }
        }
        certain.extend(seen);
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

    /// A constant shows in its users. It is a unit itself when one side has more of it than the other and
    /// nothing uses those, or when it changed and has a name of its own rather than a number.
    fn content_units(&self, used: &[Vec<bool>; 2]) -> Vec<(Unit, [Option<Id>; 2])> {
        let constants = |side: usize| {
            let graph = &self.graphs[side];
            graph.ids().filter(|&id| !graph.is_named(id) && graph.entity(id).unit_type == UnitType::Data)
        };
        // No user will look at what is uncertain in an unused one.
        let label = |side: usize, id: Id| {
            let uncertain = self.graphs[side]
                .body(id)
                .filter(|_| !used[side][id as usize])
                .and_then(|body| body.uncertain);
            self.labels[side][id as usize] ^ Hash::from(uncertain.map_or(0, |(hash, _)| hash))
        };
        let mut counts: HashMap<Hash, [usize; 2]> = HashMap::default();
        for side in 0..2 {
            constants(side).for_each(|id| counts.entry(label(side, id)).or_default()[side] += 1);
        }
        // Whether it is one too many for the other side. It then counts as reported.
        let mut take_surplus = |side: usize, id: Id| {
            let count = counts.entry(label(side, id)).or_default();
            let is_surplus = count[side] > count[1 - side];
            count[side] -= usize::from(is_surplus);
            is_surplus
        };
        let mut units = Vec::new();
        for a in constants(0) {
            let entity = self.graphs[0].entity(a);
            let key = entity.key.as_bytes();
            let has_own_name =
                entity.unproven.is_none() && !key.iter().any(u8::is_ascii_digit) && !key.starts_with(b".");
            if used[0][a as usize] && !has_own_name || !take_surplus(0, a) {
                continue;
            }
            match self.namesakes[a as usize].filter(|&b| !self.graphs[1].is_named(b) && take_surplus(1, b)) {
                Some(b) => units.push((self.unit(0, a, Status::Changed), [Some(a), Some(b)])),
                None if !used[0][a as usize] => {
                    units.push((self.unit(0, a, Status::Removed), [Some(a), None]))
                }
                None => {}
            }
        }
        let added = constants(1).filter(|&b| !used[1][b as usize] && take_surplus(1, b));
        units.extend(added.map(|b| (self.unit(1, b, Status::Added), [None, Some(b)])));
        units
    }

    /// One unit for any number of entities that changed places.
    fn order_unit(&self) -> Option<Unit> {
        let ours = &self.graphs[0];
        let (mut latest, mut may_matter) = (HashMap::default(), None);
        for (entity, partner) in ours.entities.iter().zip(&self.partners[0]) {
            let sequence = entity.sequence.ok_or(entity.unit_type as u8);
            if partner.is_some_and(|partner| latest.insert(sequence, partner) > Some(partner)) {
                may_matter = may_matter.max(Some(sequence.is_ok()));
            }
        }
        let unit = |status| Unit::new("<order>".into(), UnitType::Module, status);
        Some(match may_matter? {
            true => {
                unit(Status::Unresolved).because("the same entries stand in another order, which may matter")
            }
            false => unit(Status::Noise).because("the same definitions stand in another order"),
        })
    }
}

fn may_have_one_size([ours, theirs]: [&Body; 2]) -> bool {
    match (&ours.extent, &theirs.extent) {
        (Some(ours), Some(theirs)) => ours.start() <= theirs.end() && theirs.start() <= ours.end(),
        _ => true,
    }
}

pub fn units<M: Module>(modules: [&M; 2], same_bytes: impl Fn([Id; 2]) -> bool) -> Result<Vec<Unit>> {
    let units = Matching::new(modules, &same_bytes)?.units(&same_bytes, None)?;
    Ok(units.into_iter().map(|(unit, _)| unit).collect())
}
