//! Chooses the functions to follow in two modules, and how much of those LLVM must compile.

use super::account::{Question, find_named};
use super::names::{Names, plain};
use crate::base::error::{Cause, Result};
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::explain::entities::Compared;
use crate::explain::matching::Matching;
use crate::explain::modules::compare_llvm;
use crate::explain::request::Request;
use crate::formats::llvm::entities::Llvm;
use crate::formats::llvm::slice;
use crate::gate::pair::Pair;
use crate::model::artifact::Artifact;
use crate::model::entity::{Id, Identity, UnitType};
use crate::model::explanation::Status;
use bstr::ByteSlice;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// These are bytes of text. A module up to the first is compiled whole. A dump is some hundred times its functions.
const LARGEST_WHOLE: usize = 2 << 20;
const MOST_FOLLOWED: usize = 1 << 20;
const MOST_CALLEES: usize = 1 << 20;

/// A larger function is inlined only where it has one call.
const LARGEST_INLINED: usize = 48 << 10;

/// A function on each side that has it.
type Ids = Sides<Option<Id>>;

pub struct Followed {
    pub names: Sides<Option<Text>>,
    pub is_changed: bool,
}

pub struct Plan {
    pub followed: Vec<Followed>,
    pub names: Names,
    /// What to compile.
    pub modules: Sides<Vec<u8>>,
    /// The target that the modules name.
    pub target: Option<String>,
    /// The types, declarations and flags that differ, where only a part is compiled and so may not show them.
    pub unseen: Vec<Text>,
    /// The modules differ in no more than noise and renames.
    pub is_settled: bool,
    pub notes: Vec<String>,
}

struct CallGraph<'m> {
    matching: &'m Matching<'m, Llvm<'m>>,
    /// For each entity, what it names and what names it, and whether in a call.
    uses: Sides<Vec<Vec<(Id, bool)>>>,
    users: Sides<Vec<Vec<(Id, bool)>>>,
}

impl<'m> CallGraph<'m> {
    fn new(matching: &'m Matching<'m, Llvm<'m>>) -> Result<Self> {
        let uses = parallel::both(matching.artifacts.baseline.source().len(), |side| {
            let (module, mut cursor) = (matching.artifacts[side], matching.artifacts[side].source().cursor());
            matching.graphs[side].ids().map(|id| module.uses(&mut cursor, id)).collect::<Result<Vec<_>>>()
        })
        .transpose()?;
        let users = uses.as_ref().map(|uses| {
            let mut users = vec![Vec::new(); uses.len()];
            for (user, used) in (0..).zip(uses) {
                used.iter().for_each(|&(id, is_call)| users[id as usize].push((user, is_call)));
            }
            users
        });
        Ok(Self { matching, uses, users })
    }

    fn function(&self, side: Side, id: Id) -> Option<Ids> {
        let ids = Sides::from_fn(|it| if it == side { Some(id) } else { self.matching.partners[side][id] });
        (self.matching.graphs[side].entity(id).unit_type == UnitType::Function).then_some(ids)
    }

    fn size(&self, ids: Ids) -> usize {
        each(ids).map(|(side, id)| self.matching.graphs[side].entity(id).size).max().unwrap_or(0)
    }

    fn may_be_inlined(&self, side: Side, id: Id) -> bool {
        let entity = self.matching.graphs[side].entity(id);
        entity.size <= LARGEST_INLINED
            || entity.identity == Identity::Internal && self.users[side][id as usize].len() == 1
    }

    /// The functions that may inline this one. For a variable, those that use it.
    fn inliners(&self, ids: Ids) -> Vec<Ids> {
        let of = |(side, id): (Side, Id)| {
            let is_variable = self.function(side, id).is_none();
            let users = self.users[side][id as usize]
                .iter()
                .filter(move |it| is_variable || it.1 && self.may_be_inlined(side, id));
            users.filter_map(move |it| self.function(side, it.0))
        };
        each(ids).flat_map(of).collect()
    }

    fn inlinable_callees(&self, ids: Ids) -> Vec<Ids> {
        let of = |(side, id): (Side, Id)| {
            let callees =
                self.uses[side][id as usize].iter().filter(move |it| it.1 && self.may_be_inlined(side, it.0));
            callees.filter_map(move |it| self.function(side, it.0))
        };
        each(ids).flat_map(of).collect()
    }

    /// `first`, and what `next` leads to, nearest first.
    fn closure(&self, first: impl IntoIterator<Item = Ids>, next: impl Fn(Ids) -> Vec<Ids>) -> Vec<Ids> {
        let (mut found, mut done) = (IndexSet::<Ids, RandomState>::from_iter(first), 0);
        while let Some(&ids) = found.get_index(done) {
            found.extend(next(ids));
            done += 1;
        }
        found.into_iter().collect()
    }

    /// Those that fit in `room`, and at least one.
    fn fitting(&self, functions: &[Ids], mut room: usize) -> Vec<Ids> {
        let mut fits = |ids: Ids| room.checked_sub(self.size(ids)).map(|left| room = left).is_some();
        functions
            .iter()
            .enumerate()
            .filter(|&(index, &ids)| fits(ids) || index == 0)
            .map(|(_, &ids)| ids)
            .collect()
    }

    fn named(&self, wanted: &str) -> Result<Vec<Ids>> {
        let all = self.closure(
            Side::BOTH.into_iter().flat_map(|side| {
                self.matching.graphs[side].ids().filter_map(move |id| self.function(side, id))
            }),
            |_| Vec::new(),
        );
        let names: Vec<_> = all
            .iter()
            .enumerate()
            .flat_map(|(index, &ids)| {
                each(ids).map(move |(side, id)| (index, &self.matching.graphs[side].entity(id).name))
            })
            .collect();
        let found: Vec<Ids> =
            find_named(wanted, names.into_iter()).into_iter().map(|index| all[index]).collect();
        let unknown = || {
            Cause::InvalidArgument(format!("defines no function named like {wanted:?}")).of(&self
                .matching
                .artifacts
                .baseline
                .source()
                .name)
        };
        Some(found).filter(|it| !it.is_empty()).ok_or_else(unknown)
    }
}

fn each(ids: Ids) -> impl Iterator<Item = (Side, Id)> {
    ids.each().filter_map(|(side, id)| Some((side, id?)))
}

pub fn make(sources: Sides<&Source>, question: &Question) -> Result<Plan> {
    let wanted = question.functions.as_deref();
    let pair = Pair::split_at(sources, 0)?;
    compare_llvm(&pair, Request::default(), |Compared { matching, found }| {
        let (graph, mut notes) = (CallGraph::new(&matching)?, Vec::new());
        let changed = found.iter().filter(|it| it.unit.status.differs() && it.ids.first().is_some());
        let (functions, others): (Vec<_>, Vec<_>) =
            changed.partition(|it| it.unit.unit_type == UnitType::Function);
        let changed: HashSet<Ids> = functions.iter().map(|it| it.ids).collect();
        let all = match wanted {
            Some(wanted) => graph.closure(
                wanted.iter().map(|it| graph.named(it)).collect::<Result<Vec<_>>>()?.concat(),
                |_| Vec::new(),
            ),
            None => graph.closure(
                functions
                    .iter()
                    .map(|it| it.ids)
                    .chain(others.iter().flat_map(|it| graph.inliners(it.ids)))
                    .chain(question.also.iter().flat_map(|it| graph.named(it).unwrap_or_default())),
                |ids| graph.inliners(ids),
            ),
        };
        let followed = graph.fitting(&all, MOST_FOLLOWED);
        if followed.len() < all.len() {
            notes.push(format!(
                "{} more functions did not fit; name them to follow them",
                all.len() - followed.len()
            ));
        }
        let mut unseen = Vec::new();
        let modules = if sources.into_iter().all(|it| it.len() <= LARGEST_WHOLE) {
            sources.map(|it| it.read(it.text_start()?..it.len()).map(Vec::from)).transpose()?
        } else {
            let callees = graph.closure(followed.iter().copied(), |ids| graph.inlinable_callees(ids));
            let kept = [&followed[..], &graph.fitting(&callees[followed.len()..], MOST_CALLEES)].concat();
            notes.push(format!(
                "the modules are large, so only {} of their functions were compiled",
                kept.len()
            ));
            unseen.extend(
                others
                    .iter()
                    .filter(|it| wanted.is_none() && it.unit.unit_type == UnitType::Module)
                    .map(|it| it.unit.name.clone()),
            );
            let cut = |side: Side| {
                slice::with_only(
                    matching.artifacts[side],
                    &pair.steps[side],
                    &kept.iter().filter_map(|it| it[side]).collect(),
                    &graph.uses[side],
                )
            };
            Sides::from_fn(cut).transpose()?
        };
        let names = |ids: Ids| {
            Sides::from_fn(|side| Some(plain(&matching.artifacts[side].entities()[ids[side]? as usize].name)))
        };
        let triple =
            modules.baseline.lines().find_map(|it| it.strip_prefix(b"target triple")?.split_str("\"").nth(1));
        Ok(Plan {
            followed: followed
                .iter()
                .map(|&ids| Followed { names: names(ids), is_changed: changed.contains(&ids) })
                .collect(),
            names: Names::of(&matching, &found),
            target: triple.map(|it| it.to_str_lossy().into()),
            modules,
            unseen,
            is_settled: wanted.is_none()
                && found.iter().all(|it| matches!(it.unit.status, Status::Noise | Status::Renamed)),
            notes,
        })
    })
}
