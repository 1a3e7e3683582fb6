//! Gathers the changes of all programs into causes and their effects.

use super::changes::{self, Change, Common};
use super::policy::Policy;
use super::programs::Program;
use super::ties::{Place, Tie};
use super::{patterns, renames};
use crate::base::hash::mix;
use crate::base::sides::Sides;
use crate::formats::scriptc;
use crate::model::explanation::{Diff, Unit, UnitName};
use crate::model::hunk::NodeChange;
use crate::model::kind::Kind;
use crate::model::report::{ChangeGroup, ChangeType, Pattern, Role};
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// With more unusual causes than this, none is.
const MOST_UNUSUAL: usize = 5;

#[derive(Clone)]
struct Member<'u> {
    program: usize,
    place: Place,
    unit: &'u Unit,
    change: Change<'u>,
    tie: Option<&'u Tie>,
}

/// They are boxed because they move from list to list, and a report can have millions.
type Members<'u> = Vec<Box<Member<'u>>>;

impl Member<'_> {
    fn is_thinned(&self) -> bool {
        self.change.site.is_some_and(|(_, site)| site.example.is_none())
    }
}

struct Group<'u> {
    kind: Kind,
    /// For an effect, the indexes of its causes.
    effect_of: Vec<usize>,
    members: Members<'u>,
}

impl Group<'_> {
    fn sites(&self) -> usize {
        self.members.iter().map(|it| it.change.count).sum()
    }
}

struct Gathering<'u> {
    programs: &'u [Program],
    groups: Vec<Group<'u>>,
    /// The causes behind each unit's content, or behind its new name, and those in each program.
    causes: HashMap<(usize, Place, bool), Vec<usize>>,
    in_program: HashMap<usize, Vec<usize>>,
    /// For each program, whether any unit will ask for those.
    has_ties: Vec<bool>,
}

/// Sets the rare variants of a change apart: those beside one that four sites in five have, and those that are wired
/// as no more than one in twenty is.
fn split_by_variant(members: Members) -> Vec<Members> {
    let counts = |part: fn(&Change) -> u64| {
        let mut counts: HashMap<u64, usize> = HashMap::default();
        members.iter().for_each(|it| *counts.entry(part(&it.change)).or_default() += it.change.count);
        counts
    };
    let (variants, wirings) = (counts(|it| it.variant), counts(|it| it.wiring));
    let total: usize = variants.values().sum();
    let usual = variants.into_iter().find(|&(_, count)| count >= 4 && 5 * count >= 4 * total);
    let has_usual_wiring = wirings.values().any(|&count| 10 * count >= 9 * total);
    if usual.is_none_or(|(_, count)| count == total) && wirings.len() == 1 {
        return vec![members];
    }
    let mut parts = vec![Vec::new(); 3];
    for mut member in members {
        let is_whole = member.change.site.is_some_and(|it| it.1.edits.len() == member.change.edits.len());
        let is_odd = has_usual_wiring && is_whole && 20 * wirings[&member.change.wiring] <= total;
        if is_odd {
            (member.change.summary, member.change.key) =
                (Some("with other operands than most"), mix(member.change.key, 1));
            member.change.variant = mix(member.change.variant, member.change.wiring);
        }
        parts[if is_odd {
            2
        } else {
            usize::from(usual.is_some_and(|(variant, _)| member.change.variant != variant))
        }]
        .push(member);
    }
    parts
}

impl<'u> Gathering<'u> {
    /// Every change of one stage, those of the smallest program first.
    fn members(&self, kind: Kind, order: &[usize]) -> Members<'u> {
        let files = self.programs.iter().flat_map(|it| &it.report.files).filter(|it| it.kind == Some(kind));
        let mut members = Vec::with_capacity(files.map(|it| it.findings.units.len()).sum());
        for &program in order {
            let Program { report, ties, .. } = &self.programs[program];
            for (file, own) in report.files.iter().enumerate().filter(|(_, it)| it.kind == Some(kind)) {
                for (index, unit) in
                    own.findings.units.iter().enumerate().filter(|(_, it)| it.status.is_real())
                {
                    let (place, ties) = (Place { file, unit: index }, &ties[file][index]);
                    let member = |change, tie: &'u Option<Tie>| {
                        Box::new(Member { program, place, unit, change, tie: tie.as_ref() })
                    };
                    members.extend(
                        changes::of_content(kind, unit).into_iter().map(|it| member(it, &ties.change)),
                    );
                    members.extend(changes::of_name(unit).map(|it| member(it, &ties.name)));
                }
            }
        }
        if kind == Kind::Binary {
            return members;
        }
        let common = Common::new(members.iter().filter(|it| it.tie.is_none()).map(|it| &it.change));
        if members.iter().all(|it| it.change.edits.len() < 2) {
            return members;
        }
        let split = |member: Box<Member<'u>>| {
            common
                .split(member.change.clone())
                .into_iter()
                .map(move |change| Box::new(Member { change, ..*member }))
        };
        members.into_iter().flat_map(split).collect()
    }

    fn causes_of(&self, member: &Member) -> Vec<usize> {
        let is_rename = member.change.change_type == ChangeType::Rename;
        let of = |place: &Place, of_name| self.causes.get(&(member.program, *place, of_name));
        let sets: Vec<_> = match member.tie {
            None => Vec::new(),
            Some(Tie::Earlier(places)) => places.iter().map(|place| of(place, is_rename)).collect(),
            Some(Tie::Beside(place)) => vec![of(place, false)],
            Some(Tie::Program) => vec![self.in_program.get(&member.program)],
        };
        sets.into_iter().flatten().flatten().copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn add(&mut self, kind: Kind, members: Members<'u>) {
        let causes: Vec<Vec<usize>> = members.iter().map(|it| self.causes_of(it)).collect();
        let untied: HashSet<u64> = members
            .iter()
            .zip(&causes)
            .filter(|(_, causes)| causes.is_empty())
            .map(|(it, _)| it.change.key)
            .collect();
        let mut users = HashMap::<(u64, usize), HashSet<(usize, Place)>>::default();
        let swaps_keyword = |member: &Member| matches!(member.change.edits[..], [edit] if edit.swaps_keyword);
        for (member, causes) in members.iter().zip(&causes).filter(|(it, _)| swaps_keyword(it)) {
            causes.iter().for_each(|&cause| {
                _ = users
                    .entry((member.change.key, cause))
                    .or_default()
                    .insert((member.program, member.place))
            });
        }
        let mut found = IndexMap::<(u64, Vec<usize>), Members, RandomState>::default();
        for (member, causes) in members.into_iter().zip(causes) {
            let Change { key, change_type, .. } = member.change;
            // An edit is no effect if it is also found where nothing changed before. Nor is another opcode that
            // few functions of its cause have.
            let is_rare = || {
                causes.iter().all(|&cause| 4 * users[&(key, cause)].len() < self.groups[cause].members.len())
            };
            let is_own = kind == Kind::Llvm
                && matches!(change_type, ChangeType::Edit | ChangeType::Reorder)
                && (untied.contains(&key) || swaps_keyword(&member) && is_rare());
            let key = match change_type {
                _ if causes.is_empty() || is_own => (key, Vec::new()),
                ChangeType::Rename | ChangeType::Edit | ChangeType::Reorder if kind == Kind::Llvm => {
                    (key, causes)
                }
                ChangeType::Rename => (key, causes),
                ChangeType::Reorder => (ChangeType::Edit as u64, causes),
                _ => (change_type as u64, causes),
            };
            found.entry(key).or_default().push(member);
        }
        for ((_, effect_of), members) in found {
            let parts = if effect_of.is_empty() { split_by_variant(members) } else { vec![members] };
            for members in parts.into_iter().filter(|it| !it.is_empty()) {
                let causes = if effect_of.is_empty() { &[self.groups.len()][..] } else { &effect_of };
                for member in members.iter().filter(|it| self.has_ties[it.program]) {
                    let is_rename = member.change.change_type == ChangeType::Rename;
                    let is_behind_counts = !is_rename && kind != Kind::Profile;
                    let own = self.causes.entry((member.program, member.place, is_rename)).or_default();
                    for known in [
                        Some(own),
                        is_behind_counts.then(|| self.in_program.entry(member.program).or_default()),
                    ]
                    .into_iter()
                    .flatten()
                    {
                        for &cause in causes {
                            known
                                .binary_search(&cause)
                                .err()
                                .into_iter()
                                .for_each(|place| known.insert(place, cause));
                        }
                    }
                }
                self.groups.push(Group { kind, effect_of: effect_of.clone(), members });
            }
        }
    }

    fn describe(&self, group: &Group, ids: &[String]) -> ChangeGroup {
        let Group { kind, members, .. } = group;
        let (first, is_effect) =
            (members.iter().find(|it| !it.is_thinned()).unwrap_or(&members[0]), !group.effect_of.is_empty());
        // Effects in machine code are gathered whatever they look like.
        let is_mixed = is_effect
            && *kind > Kind::Llvm
            && matches!(first.change.change_type, ChangeType::Edit | ChangeType::Reorder);
        let change_type = if is_mixed { ChangeType::Edit } else { first.change.change_type };
        let name = |member: &Member| member.unit.name.to_string();
        let is_one_name = members.iter().all(|it| it.unit.name == first.unit.name);
        let pattern = match change_type {
            ChangeType::Rename => {
                let names = Sides::new(
                    name(first),
                    first.unit.candidate_name.clone().unwrap_or_default().to_string(),
                );
                let rule =
                    if is_one_name { names } else { renames::rule(names.as_ref().map(String::as_str)) };
                Pattern { removed: vec![rule.baseline], added: vec![rule.candidate] }
            }
            ChangeType::Added | ChangeType::Removed => {
                let names = vec![patterns::of_names(members.iter().map(|it| name(it)))];
                if change_type == ChangeType::Added {
                    Pattern { added: names, ..Pattern::default() }
                } else {
                    Pattern { removed: names, ..Pattern::default() }
                }
            }
            _ if is_mixed => Pattern::default(),
            _ => patterns::generalize(
                members.iter().filter(|it| !it.is_thinned()).map(|it| it.change.edits.clone()),
            ),
        };
        let is_one_variant = !is_mixed && members.iter().all(|it| it.change.variant == first.change.variant);
        let key = if is_effect && members.iter().any(|it| it.change.key != first.change.key) || is_mixed {
            change_type as u64
        } else {
            first.change.key
        };
        let is_one_wiring = !is_mixed && members.iter().all(|it| it.change.wiring == first.change.wiring);
        let id_of = |key: u64| format!("{:012x}", key >> 16);
        let narrowed = |by_variant: bool, by_wiring: bool| {
            let variant = if by_variant && is_one_variant { first.change.variant } else { 0 };
            let key = mix(mix(*kind as u64, key), variant);
            if by_wiring && is_one_wiring { mix(key, first.change.wiring) } else { key }
        };
        // A back end can also break a function that an edit to the IR has touched, so those patterns are accepted too.
        let is_pinned = is_effect && *kind == Kind::Llvm && change_type == ChangeType::Edit;
        let accepted_by = match is_effect {
            true => Vec::from_iter(is_pinned.then(|| id_of(mix(narrowed(false, false), 1)))),
            false => [(true, true), (true, false), (false, true), (false, false)]
                .map(|it| id_of(narrowed(it.0, it.1)))
                .into(),
        };
        let key = narrowed(true, true);
        let effect_of: Vec<String> = group.effect_of.iter().map(|&it| ids[it].clone()).collect();
        let id = effect_of
            .iter()
            .fold(key, |id, cause| id.wrapping_add(xxhash_rust::xxh3::xxh3_64(cause.as_bytes())));
        let program = |member: &Member| &self.programs[member.program].report;
        // The members of one unit follow one another.
        let by_unit =
            members.chunk_by(|first, second| (first.program, first.place) == (second.program, second.place));
        let mut units = Vec::with_capacity(by_unit.clone().count());
        units.extend(
            by_unit
                .map(|it| UnitName { program: program(&it[0]).name.clone(), name: it[0].unit.name.clone() }),
        );
        let programs: Vec<String> = units
            .chunk_by(|first, second| first.program == second.program)
            .map(|it| it[0].program.clone())
            .collect();
        let own_hunk =
            || first.unit.diff.hunks.as_ref()?.first().filter(|_| change_type == ChangeType::Edit).cloned();
        let hunk = first.change.site.and_then(|(_, site)| site.example.as_deref().cloned()).or_else(own_hunk);
        let node = hunk.as_ref().and_then(|it| it.node).map(|node| match node {
            NodeChange::Wrapped => "wrapped",
            NodeChange::Unwrapped => "unwrapped",
            NodeChange::Replaced => "replaced",
        });
        let has_llvm = |member: &Member| program(member).files.iter().any(|it| it.stage == Some(Kind::Llvm));
        ChangeGroup {
            id: id_of(id),
            accepted_by,
            accepted: false,
            role: if is_effect { Role::Effect } else { Role::Cause },
            change_type,
            kind: *kind,
            pattern,
            summary: first.change.summary.or(node).filter(|_| !is_mixed).map(String::from),
            sites: group.sites(),
            units,
            smallest: programs[0].clone(),
            programs,
            effect_of,
            unusual: false,
            runtime: *kind == Kind::Binary
                && !is_effect
                && members.iter().all(|it| has_llvm(it) && scriptc::is_runtime(it.unit.name.as_bytes())),
            file: program(first).files[first.place.file].path.clone(),
            unit: Unit {
                diff: Diff { hunks: None, sites: Default::default(), ..first.unit.diff.clone() },
                ..first.unit.clone()
            },
            hunk,
        }
    }
}

/// Marks the unusual causes, and gives the order in which to read the groups.
fn reading_order(described: &mut [ChangeGroup], groups: &[Group]) -> Vec<usize> {
    let mut weights: Vec<usize> = described.iter().map(|it| it.sites).collect();
    for (group, effect) in groups.iter().zip(&*described) {
        group
            .effect_of
            .iter()
            .for_each(|&cause| weights[cause] += effect.units.len() / group.effect_of.len());
    }
    let causes = described.iter().filter(|it| it.role == Role::Cause);
    let (units, programs) = causes.map(|it| (it.units.len(), it.programs.len())).max().unwrap_or_default();
    for cause in described.iter_mut().filter(|it| it.role == Role::Cause) {
        cause.unusual = 4 * cause.units.len() <= units && 3 * cause.programs.len() <= programs.max(3);
    }
    if described.iter().filter(|it| it.unusual).count() > MOST_UNUSUAL {
        described.iter_mut().for_each(|it| it.unusual = false);
    }
    let mut order: Vec<usize> = (0..described.len()).collect();
    order.sort_by_key(|&it| {
        (
            described[it].role,
            described[it].accepted,
            !described[it].unusual,
            (described[it].role == Role::Effect).then_some(described[it].kind),
            Reverse(weights[it]),
        )
    });
    order
}

/// Gives the groups, and tells each unit and hunk which it is in.
pub fn gather(programs: &mut [Program], policy: &Policy) -> Vec<ChangeGroup> {
    let mut smallest_first: Vec<usize> = (0..programs.len()).collect();
    smallest_first.sort_by_key(|&it| programs[it].report.bytes.baseline);
    let mut gathering = Gathering {
        programs,
        groups: Vec::new(),
        causes: HashMap::default(),
        in_program: HashMap::default(),
        has_ties: programs
            .iter()
            .map(|it| it.ties.iter().flatten().any(|it| it.change.is_some() || it.name.is_some()))
            .collect(),
    };
    for kind in Kind::ALL {
        // What a unit brought in comes after that unit, and the counters that it shifted after that.
        let round = |member: &Member| {
            matches!(member.tie, Some(Tie::Beside(_)))
                .then_some(member.change.change_type == ChangeType::Rename)
        };
        let mut first = gathering.members(kind, &smallest_first);
        let (last, second) =
            first.extract_if(.., |it| round(it).is_some()).partition(|it| round(it) == Some(true));
        [first, second, last].into_iter().for_each(|members| gathering.add(kind, members));
    }
    let (mut described, mut ids) = (Vec::<ChangeGroup>::new(), Vec::new());
    for group in &gathering.groups {
        let mut own = gathering.describe(group, &ids);
        own.accepted = match own.role {
            Role::Cause => policy.accepts(&own),
            Role::Effect => {
                group.effect_of.iter().all(|&cause| described[cause].accepted)
                    && (own.accepted_by.is_empty() || policy.accepts(&own))
            }
        };
        ids.push(own.id.clone());
        described.push(own);
    }
    let order = reading_order(&mut described, &gathering.groups);
    let membership = |it: Box<Member>| {
        (it.program, it.place, it.change.site.map(|(index, _)| index), it.change.change_type)
    };
    let memberships: Vec<Vec<_>> =
        gathering.groups.into_iter().map(|it| it.members.into_iter().map(membership).collect()).collect();
    let numbered = order
        .iter()
        .enumerate()
        .flat_map(|(number, &it)| memberships[it].iter().map(move |&own| (number, own)));
    for (number, (program, place, site, change_type)) in numbered {
        let unit = &mut programs[program].report.files[place.file].findings.units[place.unit];
        let enter = |groups: &mut Vec<usize>, first: &mut Option<usize>| {
            groups.extend((groups.last() != Some(&number)).then_some(number));
            first.get_or_insert(number);
        };
        enter(&mut unit.groups, &mut unit.group);
        let hunks = unit.diff.hunks.iter_mut().flatten();
        let own = hunks
            .filter(|hunk| site.map_or(change_type == ChangeType::Edit, |site| hunk.sites.contains(&site)));
        own.for_each(|hunk| enter(&mut hunk.groups, &mut hunk.group));
    }
    let mut described: Vec<_> = described.into_iter().map(Some).collect();
    order.into_iter().filter_map(|it| described[it].take()).collect()
}
