//! What the places of a binary's symbols say that their contents do not.

use super::classify::Found;
use super::graph::{self, ById, facing, same_text};
use super::matching::Matching;
use crate::base::sides::{Side, Sides};
use crate::formats::binary::entities::{Binary, Item};
use crate::formats::binary::part::Spot;
use crate::formats::binary::places::Base;
use crate::model::entity::Id;
use crate::model::explanation::{Status, Unit};
use std::collections::BTreeSet;

/// How far after a biased base its table is taken to lie, at most.
const FARTHEST_TABLE: u64 = 4 << 10;

/// The same for a string, whose elements are bytes. Linkers reorder strings freely.
const FARTHEST_STRING: u64 = 128;

/// The pairs that may differ although their normal forms are equal, each set with its reason.
pub struct Doubts {
    pairs: [(BTreeSet<Sides<Id>>, &'static str); 3],
    has_nameless_order: bool,
}

impl Doubts {
    pub fn find(matching: &Matching<Binary>) -> Self {
        let datum = |ids: Sides<Id>| {
            Some(Datum {
                ids,
                spots: Sides::from_fn(|side| matching.artifacts[side].spot_of_data(ids[side])).paired()?,
            })
        };
        let mut data: Vec<Datum> = counterparts(matching).into_iter().filter_map(datum).collect();
        data.sort_unstable_by_key(|it| it.spots.baseline);
        let gaps = unexplained_gaps(matching, &data);
        let (indexers, has_nameless_order) = reordered(matching, data);
        let pairs = [
            (lost_alignments(matching), "it is aligned differently"),
            (gaps, "a size or an offset of its data differs by more than padding"),
            (
                indexers,
                "it may index a variable near the one that it names, and those stand in another order",
            ),
        ];
        Self { pairs, has_nameless_order }
    }

    pub fn apply(self, matching: &Matching<Binary>, found: &mut Vec<Found>) {
        fold_alignments(matching.artifacts, found);
        self.pairs.into_iter().for_each(|(pairs, reason)| unresolve(matching, found, pairs, reason));
        found.extend(self.has_nameless_order.then(|| {
            let unit = Unit::of_file("[order of nameless data]", Status::Unresolved);
            Found {
                unit: unit.because("it differs, and code may reach one piece from another"),
                ids: Sides::default(),
            }
        }));
    }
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
    graph::pairs(&matching.partners).filter(|&pair| has_lost(pair) == Some(true)).collect()
}

/// The partners, and the constants that stand at the same place in partners.
fn counterparts(matching: &Matching<Binary>) -> Vec<Sides<Id>> {
    let graphs = &matching.graphs;
    let (mut pairs, mut next): (Vec<_>, _) = (graph::pairs(&matching.partners).collect(), 0);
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

/// A variable or a constant that both sides have.
#[derive(Clone, Copy)]
struct Datum {
    ids: Sides<Id>,
    spots: Sides<Spot>,
}

/// The indexes of the data that the other side has after the next one.
fn reversals(data: &[Datum], side: Side) -> Vec<usize> {
    let is_reversed = |&index: &usize| {
        let [first, second] = [index, index + 1].map(|it| data[it].spots);
        first[side].space == second[side].space && first[side.other()] > second[side.other()]
    };
    (0..data.len().saturating_sub(1)).filter(is_reversed).collect()
}

/// The uses of a base that may be biased, as in `table[c - 48]`, where the data around that has a new order. The same
/// address may then lead into another table. `data` is in the order of `side`.
fn near_reordered<'b>(
    binary: &'b Binary,
    data: &'b [Datum],
    side: Side,
    reach: u64,
) -> impl Iterator<Item = Base> {
    let reversals = reversals(data, side);
    binary.doubtful_bases().filter(move |base| {
        // A loop that counts up to zero has its base just past its table.
        let first = data.partition_point(|it| it.spots[side] <= base.spot).saturating_sub(3);
        reversals.get(reversals.partition_point(|&it| it < first)).is_some_and(|&index| {
            let spot = data[index].spots[side];
            spot.space == base.spot.space && spot.address < base.spot.address.saturating_add(reach)
        })
    })
}

/// The functions that index from within a symbol near reordered data, and whether nameless data is in doubt. Without
/// symbols, variables cannot be told from the fields or elements of one, whose order counts.
fn reordered(matching: &Matching<Binary>, mut data: Vec<Datum>) -> (BTreeSet<Sides<Id>>, bool) {
    let (binaries, mut users, mut is_doubted) = (matching.artifacts, BTreeSet::new(), false);
    for side in Side::BOTH {
        data.sort_unstable_by_key(|it| (it.spots[side], it.spots[side.other()]));
        let only = |test: &dyn Fn(Id) -> bool| {
            data.iter().copied().filter(|it| test(it.ids[side])).collect::<Vec<_>>()
        };
        let tables = only(&|id| !binaries[side].is_nameless_string(id));
        let near = |data, reach| near_reordered(binaries[side], data, side, reach);
        for Base { user, is_in_symbol, .. } in
            near(&tables, FARTHEST_TABLE).chain(near(&data, FARTHEST_STRING))
        {
            let pair =
                Sides::from_fn(|it| if it == side { Some(user) } else { matching.partners[side][user] });
            users.extend(pair.paired().filter(|_| is_in_symbol));
            is_doubted |= !is_in_symbol;
        }
        is_doubted |= !reversals(&only(&|id| binaries[side].is_nameless_variable(id)), side).is_empty();
    }
    (users, is_doubted)
}

/// Zeros before the next datum may be padding. But where both sides have the same datum next, it asks for the same
/// alignment on both. If that does not explain the zeros, an offset has changed, as from `a[1]` to `a[2]`.
/// Gives the users of the constants on either side of such a gap.
fn unexplained_gaps(matching: &Matching<Binary>, data: &[Datum]) -> BTreeSet<Sides<Id>> {
    let is_unexplained = |pair: &&[Datum]| {
        let gap = |side: Side| {
            let [start, next] = [0, 1].map(|it| pair[it].spots[side]);
            let distance = (start.space == next.space).then(|| next.address.wrapping_sub(start.address));
            matching.artifacts[side].gap(pair[0].ids[side]).filter(|it| Some(it.size as u64) == distance)
        };
        Sides::from_fn(gap).paired().is_some_and(|Sides { baseline, candidate }| {
            baseline.size.abs_diff(candidate.size) > baseline.most_padding.min(candidate.most_padding)
                && baseline.section_alignment == candidate.section_alignment
        })
    };
    let doubted: BTreeSet<Id> =
        data.windows(2).filter(is_unexplained).flatten().map(|it| it.ids.baseline).collect();
    if doubted.is_empty() {
        return BTreeSet::new();
    }
    let graph = &matching.graphs.baseline;
    let reaches = graph.contents_reaching(|id| doubted.contains(&id));
    graph::pairs(&matching.partners)
        .filter(|pair| graph.references(pair.baseline).iter().any(|&it| reaches[it]))
        .collect()
}
