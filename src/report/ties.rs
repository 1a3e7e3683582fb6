//! Finds what a unit's change follows from, within its program.

use super::files::File;
use crate::base::sides::Side;
use crate::base::suffixes::stem;
use crate::base::text::Text;
use crate::explain::lineage::{Ancestor, Lineage};
use crate::model::entity::{Id, UnitType};
use crate::model::explanation::{Status, Unit};
use crate::model::kind::Kind;
use foldhash::HashMap;

/// A unit of a program.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: usize,
    pub unit: usize,
}

pub enum Tie {
    /// Units of the stage before.
    Earlier(Vec<Place>),
    /// A unit of the same file: the one that uses this, or that shifted its counter.
    Beside(Place),
    /// All that changed in the stages before, since any of it can make a function run more or less.
    Program,
}

/// What a unit's edits follow from, and what its new name does.
#[derive(Default)]
pub struct Ties {
    pub change: Option<Tie>,
    pub name: Option<Tie>,
}

/// The files of the last stage before one, in a program that has any.
pub struct Earlier<'e> {
    lineages: Vec<(&'e Lineage, HashMap<&'e Text, Place>)>,
    has_changes: bool,
}

fn real_units(file: &File, index: usize) -> HashMap<&Text, Place> {
    let units = file.report.findings.units.iter().enumerate().rev().filter(|(_, it)| it.status.is_real());
    units.map(|(unit, it)| (&it.name, Place { file: index, unit })).collect()
}

impl<'e> Earlier<'e> {
    /// `files` are in the order of their stages, and stop before `kind`.
    pub fn new(files: &'e [File], kind: Kind) -> Self {
        let stage = files
            .last()
            .and_then(|it| it.report.stage)
            .filter(|&it| it < Kind::Profile && kind != Kind::Dump);
        let own = || files.iter().enumerate().filter(|(_, it)| stage.is_some() && it.report.stage == stage);
        let has_changes = own().flat_map(|(_, it)| &it.report.findings.units).any(|it| it.status.differs());
        Self {
            lineages: own()
                .filter_map(|(index, it)| Some((it.lineage.as_ref()?, real_units(it, index))))
                .collect(),
            has_changes,
        }
    }

    /// With several files, a name may be in any of them.
    pub fn lineage(&self) -> Option<&'e Lineage> {
        self.lineages.first().filter(|_| self.lineages.len() == 1).map(|it| it.0)
    }

    fn ancestors(&self, unit: &Unit) -> impl Iterator<Item = (usize, Id, &'e Ancestor)> {
        let side = if unit.status == Status::Added { Side::Candidate } else { Side::Baseline };
        let found = move |(index, (lineage, _)): (usize, &(&'e Lineage, _))| {
            lineage.ancestor(side, unit.name.as_bytes()).map(|(id, it)| (index, id, it))
        };
        self.lineages.iter().enumerate().filter_map(found)
    }

    pub fn change(&self, kind: Kind, unit: &Unit) -> Option<Tie> {
        let earlier = self.ancestors(unit).find_map(|(index, own, ancestor)| {
            // Nothing is inlined before LLVM optimizes.
            let origins = ancestor.origins.iter().filter(|&&it| it == own || kind != Kind::Llvm);
            let (lineage, units) = &self.lineages[index];
            let places: Vec<Place> =
                origins.filter_map(|&it| units.get(&lineage.ancestors[it as usize].name)).copied().collect();
            (!places.is_empty()).then_some(Tie::Earlier(places))
        });
        let follows_any = match kind {
            Kind::Profile => unit.name.as_bytes() != b"<settings>",
            Kind::Binary => {
                self.lineage().is_some_and(|it| it.kind == Kind::Ir)
                    && matches!(unit.name.as_bytes(), b"main" | b"_main")
            }
            _ => false,
        };
        earlier.or((follows_any && self.has_changes).then_some(Tie::Program))
    }

    /// Whether LLVM defines the function on both sides, so that a binary that lacks it has inlined it.
    pub fn is_defined_on_both_sides(&self, unit: &Unit) -> bool {
        let is_whole = unit.unit_type == UnitType::Function && !unit.name.as_bytes().contains(&b'.');
        is_whole
            && self
                .ancestors(unit)
                .any(|(index, _, it)| it.is_on_both_sides && self.lineages[index].0.kind == Kind::Llvm)
    }

    /// The ties of each unit of the file that has this index in its program.
    pub fn ties(&self, file: &File, index: usize) -> Vec<Ties> {
        let (Some(kind), units) = (file.report.kind, &file.report.findings.units) else { return Vec::new() };
        let beside = real_units(file, index);
        let lone =
            units.iter().enumerate().filter(|(_, it)| matches!(it.status, Status::Added | Status::Removed));
        let counters: HashMap<_, _> =
            lone.map(|(unit, it)| (stem(it.name.as_bytes()), Place { file: index, unit })).collect();
        let of_unit = |unit: &Unit| {
            let user = || {
                beside.get(unit.user.as_ref()?).copied().filter(|it| units[it.unit].status == Status::Changed)
            };
            let name = unit.candidate_name.as_ref().and_then(|new| {
                let renamed = self.ancestors(unit).find_map(|(index, _, it)| {
                    self.lineages[index].1.get(&it.name).filter(|_| it.is_renamed)
                });
                let shifter = || {
                    counters
                        .get(&stem(new.as_bytes()))
                        .filter(|_| stem(new.as_bytes()) == stem(unit.name.as_bytes()))
                };
                renamed.map(|&it| Tie::Earlier(vec![it])).or_else(|| shifter().copied().map(Tie::Beside))
            });
            Ties { change: self.change(kind, unit).or_else(|| user().map(Tie::Beside)), name }
        };
        units.iter().map(|unit| if unit.status.is_real() { of_unit(unit) } else { Ties::default() }).collect()
    }
}
