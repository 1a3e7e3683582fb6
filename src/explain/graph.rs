//! Entities reduced to a hash of their text and a list of their references.

use super::model::{Entity, Id, Identity, Module, Sink};
use crate::error::Result;
use crate::parallel;
use foldhash::{HashMap, HashSet};
use std::ops::RangeInclusive;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed, xxh3_128};

/// 128 bits, so that no two different texts share one by chance.
pub type Hash = u128;

/// For each side and entity, what a reference to it stands for.
pub type Labels = [Vec<Hash>; 2];

pub struct Body {
    pub text: Hash,
    pub references: Box<[Id]>,
    pub extent: Option<RangeInclusive<usize>>,
    /// A hash of the bytes whose difference may not be real, and why.
    pub uncertain: Option<(u64, &'static str)>,
}

/// Hashes a stream of small pieces through a buffer.
#[derive(Default)]
pub struct Hasher {
    buffer: Vec<u8>,
    overflow: Option<Box<Xxh3Default>>,
}

impl Hasher {
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    #[inline]
    pub fn write_line(&mut self, line: &[u8]) {
        self.write(line);
        self.write(b"\n");
        self.drain();
    }

    /// Hashes a large piece where it lies.
    pub fn write_large(&mut self, bytes: &[u8]) {
        let state = self.overflow.get_or_insert_default();
        state.update(&self.buffer);
        state.update(bytes);
        self.buffer.clear();
    }

    /// Call now and then, to keep the buffer in the cache.
    #[inline]
    pub fn drain(&mut self) {
        if self.buffer.len() >= 16 << 10 {
            self.overflow.get_or_insert_default().update(&self.buffer);
            self.buffer.clear();
        }
    }

    pub fn finish(&mut self) -> Hash {
        let hash = match self.overflow.take() {
            None => xxh3_128(&self.buffer),
            Some(mut state) => {
                state.update(&self.buffer);
                state.digest128()
            }
        };
        self.buffer.clear();
        hash
    }

    pub fn combine(&mut self, first: Hash, rest: impl IntoIterator<Item = Hash>) -> Hash {
        self.write(&first.to_le_bytes());
        for hash in rest {
            self.write(&hash.to_le_bytes());
            self.drain();
        }
        self.finish()
    }
}

#[derive(Default)]
struct Digest {
    hasher: Hasher,
    references: Vec<Id>,
    extent: Option<RangeInclusive<usize>>,
    uncertain: Option<(u64, &'static str)>,
}

impl Sink for Digest {
    const SHOWS: bool = false;

    #[inline]
    fn text(&mut self, text: &[u8]) {
        self.hasher.write(text);
    }

    #[inline]
    fn hidden(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
    }

    #[inline]
    fn local(&mut self, number: u32, _name: &[u8], _is_definition: bool) {
        self.hasher.write(&(u64::from(number) << 8 | 1).to_le_bytes()[..5]);
    }

    #[inline]
    fn reference(&mut self, id: Id) {
        self.hasher.write(&[2]);
        self.references.push(id);
    }

    #[inline]
    fn dependency(&mut self, id: Id) {
        self.reference(id);
    }

    #[inline]
    fn end_line(&mut self, _position: u64) {
        self.hasher.write_line(b"");
    }

    fn uncertain(&mut self, bytes: &[u8], reason: &'static str) {
        if !bytes.is_empty() {
            self.uncertain =
                Some((xxh3_64_with_seed(bytes, self.uncertain.map_or(0, |(hash, _)| hash)), reason));
        }
    }

    fn extent(&mut self, sizes: RangeInclusive<usize>) {
        self.extent = Some(sizes);
    }
}

/// One entity's normalized text as a hash, and a hash of what in it is uncertain.
pub fn text_hash(module: &impl Module, id: Id) -> Result<(Hash, Option<(u64, &'static str)>)> {
    let mut digest = Digest::default();
    module.normalize(&mut module.scratch(), id, &mut digest)?;
    Ok((digest.hasher.finish(), digest.uncertain))
}

/// One side. An entity has no body until it has been normalized.
pub struct Graph<'m> {
    pub entities: &'m [Entity],
    pub bodies: Vec<Option<Body>>,
}

/// A cycle of constants or metadata is told apart from others up to this depth.
const CYCLE_DEPTH: usize = 256;

impl<'m> Graph<'m> {
    pub fn new(entities: &'m [Entity]) -> Self {
        Self { entities, bodies: entities.iter().map(|_| None).collect() }
    }

    pub fn ids(&self) -> std::ops::Range<Id> {
        0..self.entities.len() as Id
    }

    pub fn entity(&self, id: Id) -> &'m Entity {
        &self.entities[id as usize]
    }

    pub fn is_named(&self, id: Id) -> bool {
        self.entity(id).identity.is_named()
    }

    pub fn body(&self, id: Id) -> Option<&Body> {
        self.bodies[id as usize].as_ref()
    }

    pub fn references(&self, id: Id) -> &[Id] {
        self.body(id).map_or(&[], |body| &body.references)
    }

    pub fn normalize(&mut self, module: &impl Module, ids: &[Id]) -> Result<()> {
        let bytes: usize = ids.iter().map(|&id| self.entity(id).size).sum();
        let state = || (module.scratch(), Digest::default());
        let bodies = parallel::map_with(
            ids.len(),
            parallel::threads_for(bytes * 16),
            state,
            |(scratch, digest), index| {
                let outcome = module.normalize(scratch, ids[index], digest);
                let references = digest.references.drain(..).collect();
                outcome.map(|()| Body {
                    text: digest.hasher.finish(),
                    references,
                    extent: digest.extent.take(),
                    uncertain: digest.uncertain.take(),
                })
            },
        );
        for (&id, body) in ids.iter().zip(bodies) {
            self.bodies[id as usize] = Some(body?);
        }
        Ok(())
    }

    /// The entity's text together with what its references stand for.
    pub fn fingerprint(&self, id: Id, labels: &[Hash], hasher: &mut Hasher) -> Hash {
        let references = self.references(id).iter().map(|&target| labels[target as usize]);
        hasher.combine(self.body(id).map_or(0, |body| body.text), references)
    }

    /// The content entities in an order that has each after those it refers to, and then the rest,
    /// which reach a cycle.
    fn content_order(&self) -> (Vec<Id>, Vec<Id>) {
        let contents = || self.ids().filter(|&id| !self.is_named(id));
        let mut waiting_for = vec![0usize; self.entities.len()];
        let mut users: HashMap<Id, Vec<Id>> = HashMap::default();
        for id in contents() {
            for &target in
                self.references(id).iter().filter(|&&target| target != id && !self.is_named(target))
            {
                waiting_for[id as usize] += 1;
                users.entry(target).or_default().push(id);
            }
        }
        let mut order: Vec<Id> = contents().filter(|&id| waiting_for[id as usize] == 0).collect();
        let mut next = 0;
        while let Some(id) = order.get(next) {
            for &user in users.get(id).into_iter().flatten() {
                waiting_for[user as usize] -= 1;
                if waiting_for[user as usize] == 0 {
                    order.push(user);
                }
            }
            next += 1;
        }
        (order, contents().filter(|&id| waiting_for[id as usize] > 0).collect())
    }

    /// For each content entity, whether it is or reaches one for which `test` holds.
    pub fn contents_reaching(&self, test: impl Fn(Id) -> bool) -> Vec<bool> {
        let mut found: Vec<bool> = self.ids().map(|id| !self.is_named(id) && test(id)).collect();
        if found.contains(&true) {
            let (order, cyclic) = self.content_order();
            for id in order {
                found[id as usize] |= self.references(id).iter().any(|&target| found[target as usize]);
            }
            cyclic.into_iter().for_each(|id| found[id as usize] = true);
        }
        found
    }

    /// For each entity, whether a named one uses it, directly or through contents.
    pub fn used(&self) -> Vec<bool> {
        let mut is_used = vec![false; self.entities.len()];
        let mut users: Vec<Id> = self.ids().filter(|&id| self.is_named(id)).collect();
        while let Some(user) = users.pop() {
            for &id in self.references(user).iter().filter(|&&id| id != user) {
                if !std::mem::replace(&mut is_used[id as usize], true) && !self.is_named(id) {
                    users.push(id);
                }
            }
        }
        is_used
    }

    pub fn is_distinct(&self, id: Id) -> bool {
        self.entity(id).identity == Identity::Distinct
    }
}

/// Labels every entity: a named one by `given`, and the others by their content plus what is given.
/// Also tells whether every cycle was followed far enough to be sure.
pub fn label(graphs: &[Graph; 2], given: impl Fn(usize, Id) -> Hash) -> (Labels, bool) {
    let hasher = &mut Hasher::default();
    let mut of_content = |side: usize, id: Id, labels: &[Hash]| {
        graphs[side].fingerprint(id, labels, hasher).wrapping_add(given(side, id))
    };
    let mut cyclic = [Vec::new(), Vec::new()];
    let mut labels = [0, 1].map(|side| {
        let graph = &graphs[side];
        let mut labels: Vec<Hash> =
            graph.ids().map(|id| if graph.is_named(id) { given(side, id) } else { 0 }).collect();
        let order;
        (order, cyclic[side]) = graph.content_order();
        order.into_iter().for_each(|id| labels[id as usize] = of_content(side, id, &labels));
        labels
    });
    // Refine both sides in step until no class of equal labels splits.
    let mut classes = 0;
    for _ in 0..CYCLE_DEPTH {
        let mut distinct = HashSet::default();
        for side in 0..2 {
            let refined: Vec<Hash> =
                cyclic[side].iter().map(|&id| of_content(side, id, &labels[side])).collect();
            cyclic[side].iter().zip(&refined).for_each(|(&id, &label)| labels[side][id as usize] = label);
            distinct.extend(refined);
        }
        if std::mem::replace(&mut classes, distinct.len()) == distinct.len() {
            return (labels, true);
        }
    }
    (labels, false)
}
