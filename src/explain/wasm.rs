//! Explains WebAssembly modules.
//!
//! Nothing marks a number as an address in memory. So numbers are compared as they are, except where the data has
//! changed and they have moved with it. That change is reported, so no guess can make two modules noise.

use super::entities::Compared;
use super::lineage::Lineage;
use super::request::Request;
use super::sizes;
use super::sizes::Holder;
use crate::base::error::Result;
use crate::base::keyed::Unpaired;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::formats::binary::footprint::Footprint;
use crate::formats::wasm::entities::Outline;
use crate::formats::wasm::module::{Module, Piece};
use crate::model::entity::{Id, UnitType};
use crate::model::explanation::{Explanation, Proof, Status, Unit};
use crate::model::kind::Kind;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// How far aligning can take zero-filled data and the stack from where the end of the other data has moved.
const SLACK: i64 = 64;

/// For each address of the candidate that has moved, the baseline's. Functions that are alike but for their numbers
/// say which became which, and what lies there must bear that out.
fn find_moves(modules: Sides<&Module>, outlines: &Sides<Vec<Outline>>) -> HashMap<u32, u32> {
    let extents = modules.map(|it| {
        let loaded = it
            .segments
            .iter()
            .filter_map(|it| Some([i64::from(it.address?), i64::from(it.address?) + it.bytes.len() as i64]));
        loaded.reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])]).unwrap_or_default()
    });
    let has_same_data =
        modules.map(|it| it.segments.iter().map(|it| it.bytes).collect::<Vec<_>>()).are_equal();
    let mut votes = BTreeMap::<u32, HashMap<u32, usize>>::new();
    for pair in Unpaired::all(outlines.as_ref().map(Vec::len))
        .pair_by(|side, id| outlines[side][id].shape)
        .into_iter()
        .filter(|_| !has_same_data)
    {
        for numbers in Sides::from_fn(|side| &outlines[side][pair[side]].numbers)
            .zip()
            .filter(|it| i64::from(*it.candidate) >= extents.candidate[0])
        {
            *votes.entry(*numbers.candidate).or_default().entry(*numbers.baseline).or_default() += 1;
        }
    }
    let distance = |old: u32, new: u32| i64::from(new) - i64::from(old);
    let growth = extents.candidate[1] - extents.baseline[1];
    let holds_same =
        |old: u32, new: u32| match Sides::new(modules.baseline.memory(old), modules.candidate.memory(new)) {
            memory if memory.baseline.is_empty() || memory.candidate.is_empty() => {
                i64::from(new) >= extents.candidate[1]
                    && growth != 0
                    && (distance(old, new) == growth || distance(old, new) % 4 == 0)
                    && (distance(old, new) - growth).abs() <= SLACK
            }
            memory => memory.map(|it| &it[..it.len().min(4)]).are_equal(),
        };
    let winner = |(&new, olds): (&u32, &HashMap<u32, usize>)| {
        Some((new, *olds.iter().max_by_key(|&(&old, &count)| (count, old == new, old))?.0))
    };
    let winners: BTreeMap<u32, u32> = votes.iter().filter_map(winner).collect();
    let mut moved_by = HashMap::<i64, usize>::default();
    winners.iter().for_each(|(&new, &old)| *moved_by.entry(distance(old, new)).or_default() += 1);
    // What holds a pointer does not hold the same, but it has moved as far as something that does.
    let distances: HashSet<i64> = winners
        .iter()
        .filter(|&(&new, &old)| holds_same(old, new))
        .map(|(&new, &old)| distance(old, new))
        .collect();
    let is_only_one = |new: u32, old: u32| {
        modules.candidate.memory(new).is_empty()
            && distance(old, new) != growth
            && moved_by[&distance(old, new)] == 1
    };
    let known: BTreeMap<u32, u32> = winners
        .iter()
        .filter(|&(&new, &old)| {
            new != old && distances.contains(&distance(old, new)) && !is_only_one(new, old)
        })
        .map(|(&new, &old)| (new, old))
        .collect();
    // An address that only edited functions use has moved with its neighbours.
    let with_neighbour = |&new: &u32| {
        let neighbours = known.range(..new).next_back().into_iter().chain(known.range(new..).next());
        let mut olds = neighbours.map(|(near, old)| new.wrapping_add(old.wrapping_sub(*near)));
        Some((new, olds.find(|&old| holds_same(old, new) && new.count_ones() > 2)?))
    };
    let others = outlines
        .candidate
        .iter()
        .flat_map(|it| &it.numbers)
        .filter(|it| !winners.contains_key(it) && i64::from(**it) <= extents.candidate[1]);
    others.filter_map(with_neighbour).chain(known.clone()).collect()
}

/// A segment in which only pointers have moved is compared as the baseline's.
fn excuse_pointers<'a>(modules: &mut Sides<Module<'a>>) {
    let Sides { baseline, candidate } = modules;
    let distances: HashSet<u32> = candidate.moved.iter().map(|(new, old)| new.wrapping_sub(*old)).collect();
    for (old, new) in baseline
        .segments
        .iter()
        .zip(&candidate.segments)
        .filter(|(old, new)| old.bytes.len() == new.bytes.len())
    {
        let words = Sides::new(old.bytes, new.bytes).map(|it| it.as_chunks::<4>());
        let has_moved = |it: Sides<u32>| {
            !baseline.memory(it.baseline).is_empty()
                && distances.contains(&it.candidate.wrapping_sub(it.baseline))
        };
        let mut numbers = words.map(|it| it.0.iter().map(|&word| u32::from_le_bytes(word))).zip();
        if words.map(|it| it.1).are_equal() && numbers.all(|it| it.are_equal() || has_moved(it)) {
            *candidate.parts[new.id as usize].pieces.last_mut().expect("it ends in its bytes") =
                Piece::Bytes(old.bytes);
        }
    }
}

fn holders(module: &Module) -> Vec<(Holder, usize)> {
    let mut parts: Vec<_> = (0..).zip(&module.parts).filter(|(_, part)| !part.range.is_empty()).collect();
    parts.sort_by_key(|(_, part)| part.range.start);
    let mut holders: Vec<_> =
        parts.iter().map(|&(id, part)| (Holder::Symbol(id), part.range.len())).collect();
    for (name, range) in &module.sections {
        let [from, to] =
            [range.start, range.end].map(|at| parts.partition_point(|(_, part)| part.range.start < at));
        holders.push((
            Holder::section(name),
            range.len() - parts[from..to].iter().map(|(_, part)| part.range.len()).sum::<usize>(),
        ));
    }
    holders.push((
        Holder::Other("[headers]".into()),
        module.file.len() - module.sections.iter().map(|(_, range)| range.len()).sum::<usize>(),
    ));
    holders
}

/// `sources` are in memory.
pub fn explain(
    sources: Sides<&Source>,
    request: Request,
    explanation: &mut Explanation,
) -> Result<(Option<Lineage>, Sides<Footprint>)> {
    let work = sources.baseline.len() * 16;
    let mut modules = sources.map(Module::read).transpose()?;
    let outlines = parallel::both(work, |side| {
        (0..modules[side].parts.len() as Id).map(|id| modules[side].outline(id)).collect::<Vec<_>>()
    });
    let has_tables = modules.as_ref().map(|it| !it.tables.is_empty());
    for (side, module) in modules.as_mut().each() {
        module.label_nameless(&outlines[side]);
        if !has_tables[side.other()] {
            module.drop_unreachable_table(&outlines[side]);
        }
    }
    modules.candidate.moved = find_moves(modules.as_ref(), &outlines);
    excuse_pointers(&mut modules);
    let modules = modules.as_ref();
    let range = |side: Side, id: Id| modules[side].parts[id as usize].range.clone();
    let same_bytes =
        |ids: Sides<Id>| Sides::from_fn(|side| &modules[side].file[range(side, ids[side])]).are_equal();
    let mut compared = Compared::new(modules, same_bytes, request)?;
    compared.add_line_diffs(request)?;
    let lineage = compared.lineage(Kind::Binary, request)?;
    explanation.findings.sizes = Some(sizes::rows(
        modules,
        |side| holders(modules[side]),
        |id| compared.matching.partners.candidate[id],
    ));
    if !modules.map(|it| it.file).are_equal() {
        let sized = compared.found.into_iter().map(|it| {
            let size = Sides::from_fn(|side| it.ids[side].map_or(0, |id| range(side, id).len()));
            let mut unit = Unit { size: (it.unit.unit_type != UnitType::Module).then_some(size), ..it.unit };
            unit.diff.instructions.take_if(|_| unit.unit_type != UnitType::Function);
            unit
        });
        let mut units: Vec<Unit> = sized.collect();
        if !modules.candidate.moved.is_empty() && !units.iter().any(|it| it.status.differs()) {
            units.push(
                Unit::of_file("<memory>", Status::Unresolved).because("numbers differ that may be addresses"),
            );
        }
        explanation.differs(
            units,
            Proof::Complete("only indexes, encodings, debug information or the build id differ"),
        );
    }
    Ok((lineage, modules.map(Footprint::of_wasm)))
}
