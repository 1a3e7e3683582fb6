//! Entities reduced to a hash of their text and a list of their references.

use crate::base::error::Result;
use crate::base::hash::{Hash, Hasher};
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::Artifact;
use crate::model::entity::{Entity, Id, Identity};
use crate::model::lines::{LOCAL_MARK, Lines, LinesSink, REFERENCE_MARK};
use crate::model::sink::Sink;
use foldhash::{HashMap, HashSet};
use std::ops::{Index, IndexMut, RangeInclusive};
use std::sync::OnceLock;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A value for each entity of one side.
#[derive(Default)]
pub struct ById<T>(pub Vec<T>);

impl<T> Index<Id> for ById<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        &self.0[id as usize]
    }
}

impl<T> IndexMut<Id> for ById<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.0[id as usize]
    }
}

/// For each entity, what a reference to it stands for.
pub type Labels = Sides<ById<Hash>>;

pub type Partners = Sides<ById<Option<Id>>>;

/// In the baseline's order.
pub fn pairs(partners: &Partners) -> impl Iterator<Item = Sides<Id>> {
    (0..).zip(&partners.baseline.0).filter_map(|(id, &partner)| Some(Sides::new(id, partner?)))
}

/// Bytes whose difference may not be real.
#[derive(Clone, Copy, PartialEq)]
pub struct Uncertain {
    pub hash: u64,
    reason: &'static str,
}

pub struct Body {
    pub text: Hash,
    pub references: Box<[Id]>,
    pub extent: Option<RangeInclusive<usize>>,
    pub uncertain: Option<Uncertain>,
}

#[derive(Default)]
pub struct Digest {
    hasher: Hasher,
    references: Vec<Id>,
    extent: Option<RangeInclusive<usize>>,
    uncertain: Option<Uncertain>,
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
        self.hasher.write(&(u64::from(number) << 8 | u64::from(LOCAL_MARK)).to_le_bytes()[..5]);
    }

    #[inline]
    fn reference(&mut self, id: Id) {
        self.hasher.write(&[REFERENCE_MARK]);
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
            self.uncertain = Some(Uncertain {
                hash: xxh3_64_with_seed(bytes, self.uncertain.map_or(0, |it| it.hash)),
                reason,
            });
        }
    }

    fn extent(&mut self, sizes: RangeInclusive<usize>) {
        self.extent = Some(sizes);
    }
}

impl LinesSink for Digest {
    fn lines(&mut self, lines: &Lines) {
        self.hasher.write_any(&lines.compared);
        self.references.extend(lines.references.iter().map(|it| it.id));
    }
}

impl Digest {
    /// Gives what was written, and starts anew.
    pub fn take(&mut self) -> Body {
        let references = self.references.drain(..).collect();
        Body {
            text: self.hasher.finish(),
            references,
            extent: self.extent.take(),
            uncertain: self.uncertain.take(),
        }
    }
}

/// Why two bodies with one text may still differ.
pub fn doubt(bodies: Sides<&Body>) -> Option<&'static str> {
    let uncertain = bodies.map(|it| it.uncertain);
    uncertain.first().filter(|_| !uncertain.are_equal()).map(|(_, it)| it.reason)
}

pub fn same_text(graphs: &Sides<Graph>, pair: Sides<Id>) -> bool {
    Sides::from_fn(|side| Some(graphs[side].body(pair[side])?.text)).are_equal()
}

/// The references of two entities, place by place.
pub fn facing<'g>(graphs: &'g Sides<Graph>, pair: Sides<Id>) -> impl Iterator<Item = Sides<Id>> + use<'g> {
    Sides::from_fn(|side| graphs[side].references(pair[side]).iter().copied()).zip()
}

/// One side. An entity has no body until it has been normalized.
pub struct Graph<'m> {
    pub entities: &'m [Entity],
    bodies: ById<Option<Body>>,
    /// About how many bytes it takes to go through all their references.
    pub weight: usize,
    content_order: OnceLock<(Vec<Id>, Vec<Id>)>,
}

/// A cycle of constants or metadata is told apart from others up to this depth.
const CYCLE_DEPTH: usize = 256;

impl<'m> Graph<'m> {
    pub fn new(entities: &'m [Entity]) -> Self {
        let bodies = ById(entities.iter().map(|_| None).collect());
        Self { entities, bodies, weight: 0, content_order: OnceLock::new() }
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
        self.bodies[id].as_ref()
    }

    pub fn references(&self, id: Id) -> &[Id] {
        self.body(id).map_or(&[], |body| &body.references)
    }

    pub fn table<T>(&self, value: impl FnMut(Id) -> T) -> ById<T> {
        ById(self.ids().map(value).collect())
    }

    pub fn normalize(&mut self, artifact: &impl Artifact, ids: &[Id]) -> Result<()> {
        let threads = parallel::threads_for(ids.iter().map(|&id| self.entity(id).size * 16).sum());
        let bodies = parallel::map_with(
            ids.len(),
            threads,
            || (artifact.scratch(), Digest::default()),
            |(scratch, digest), index| {
                artifact.normalize(scratch, ids[index], digest).map(|()| digest.take())
            },
        );
        for (&id, body) in ids.iter().zip(bodies) {
            self.weight += 64 * self.bodies[id].insert(body?).references.len() + 256;
        }
        self.content_order.take();
        Ok(())
    }

    /// The entity's text together with what its references stand for.
    pub fn fingerprint(&self, id: Id, labels: &ById<Hash>, hasher: &mut Hasher) -> Hash {
        let references = self.references(id).iter().map(|&target| labels[target]);
        hasher.combine(self.body(id).map_or(0, |body| body.text), references)
    }

    /// The content entities in an order that has each after those it refers to, and then the rest,
    /// which reach a cycle.
    fn content_order(&self) -> &(Vec<Id>, Vec<Id>) {
        self.content_order.get_or_init(|| self.sort_contents())
    }

    fn sort_contents(&self) -> (Vec<Id>, Vec<Id>) {
        let contents = || self.ids().filter(|&id| !self.is_named(id));
        let mut waiting_for = self.table(|_| 0usize);
        let mut users: HashMap<Id, Vec<Id>> = HashMap::default();
        for id in contents() {
            for &target in
                self.references(id).iter().filter(|&&target| target != id && !self.is_named(target))
            {
                waiting_for[id] += 1;
                users.entry(target).or_default().push(id);
            }
        }
        let mut order: Vec<Id> = contents().filter(|&id| waiting_for[id] == 0).collect();
        let mut next = 0;
        while let Some(id) = order.get(next) {
            for &user in users.get(id).into_iter().flatten() {
                waiting_for[user] -= 1;
                if waiting_for[user] == 0 {
                    order.push(user);
                }
            }
            next += 1;
        }
        (order, contents().filter(|&id| waiting_for[id] > 0).collect())
    }

    /// For each content entity, whether it is or reaches one for which `test` holds.
    pub fn contents_reaching(&self, test: impl Fn(Id) -> bool) -> ById<bool> {
        let mut found = self.table(|id| !self.is_named(id) && test(id));
        if found.0.contains(&true) {
            let (order, cyclic) = self.content_order();
            for &id in order {
                found[id] |= self.references(id).iter().any(|&target| found[target]);
            }
            cyclic.iter().for_each(|&id| found[id] = true);
        }
        found
    }

    /// For each entity, whether a named one uses it, directly or through contents.
    pub fn used(&self) -> ById<bool> {
        let mut is_used = self.table(|_| false);
        let mut users: Vec<Id> = self.ids().filter(|&id| self.is_named(id)).collect();
        while let Some(user) = users.pop() {
            for &id in self.references(user).iter().filter(|&&id| id != user) {
                if !std::mem::replace(&mut is_used[id], true) && !self.is_named(id) {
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
pub fn label(graphs: &Sides<Graph>, given: impl Fn(Side, Id) -> Hash + Sync) -> (Labels, bool) {
    let of_content = |side: Side, id: Id, labels: &ById<Hash>, hasher: &mut Hasher| {
        graphs[side].fingerprint(id, labels, hasher).wrapping_add(given(side, id))
    };
    let mut labels = parallel::both(graphs.baseline.entities.len() * 128, |side| {
        let (graph, hasher) = (&graphs[side], &mut Hasher::default());
        let mut labels = graph.table(|id| if graph.is_named(id) { given(side, id) } else { 0 });
        graph.content_order().0.iter().for_each(|&id| labels[id] = of_content(side, id, &labels, hasher));
        labels
    });
    // Refine both sides in step until no class of equal labels splits.
    let (cyclic, hasher, mut classes) =
        (graphs.as_ref().map(|it| &it.content_order().1), &mut Hasher::default(), 0);
    for _ in 0..CYCLE_DEPTH {
        let mut distinct = HashSet::default();
        for side in Side::BOTH {
            let refined: Vec<Hash> =
                cyclic[side].iter().map(|&id| of_content(side, id, &labels[side], hasher)).collect();
            cyclic[side].iter().zip(&refined).for_each(|(&id, &label)| labels[side][id] = label);
            distinct.extend(refined);
        }
        if std::mem::replace(&mut classes, distinct.len()) == distinct.len() {
            return (labels, true);
        }
    }
    (labels, false)
}
