//! Reduces each real change of a unit to a key, which the same change has everywhere.

use super::renames;
use crate::base::hash::mix;
use crate::base::sides::Sides;
use crate::formats::scriptc;
use crate::model::entity::UnitType;
use crate::model::explanation::{Reordered, Status, Unit};
use crate::model::kind::Kind;
use crate::model::report::ChangeType;
use crate::model::site::{Edit, Movement, Site};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// A set of edits is taken out of a larger site if it stands alone this often, and leaves no more than this many.
const ESTABLISHED: usize = 3;
const MOST_LEFT: usize = 3;

#[derive(Clone)]
pub struct Change<'u> {
    pub change_type: ChangeType,
    pub key: u64,
    /// Changes of one key are told apart by this where nearly all of them agree on it.
    pub variant: u64,
    /// The same for how its new lines use one another, which varies more by itself.
    pub wiring: u64,
    pub count: usize,
    pub summary: Option<&'static str>,
    /// The site and its index in the unit, with those of its edits that this is about.
    pub site: Option<(usize, &'u Site)>,
    pub edits: Vec<&'u Edit>,
    /// The key also has this, which keeps changes to unrelated things apart.
    scope: u64,
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

impl<'u> Change<'u> {
    fn new(change_type: ChangeType, key: u64, summary: Option<&'static str>) -> Self {
        Self {
            change_type,
            key: mix(change_type as u64, key),
            variant: 0,
            wiring: 0,
            count: 1,
            summary,
            site: None,
            edits: Vec::new(),
            scope: 0,
        }
    }

    fn described(change_type: ChangeType, summary: &'static str) -> Self {
        Self::new(change_type, hash(summary), Some(summary))
    }

    fn of_edits(site: (usize, &'u Site), edits: Vec<&'u Edit>, scope: u64) -> Self {
        let sum = |part: fn(&Edit) -> u64| edits.iter().fold(scope, |sum, it| sum.wrapping_add(part(it)));
        let (change_type, summary) = match site.1.movement {
            Some(Movement::Plain) => (ChangeType::Reorder, Some("moved")),
            Some(Movement::PastSideEffect) => (ChangeType::Reorder, Some("moved past a store or a call")),
            None if site.1.mixes_types => (ChangeType::Edit, Some("with helpers for two types")),
            None => (
                ChangeType::Edit,
                edits.iter().any(|it| it.is_repeat).then_some("with one line twice in a block"),
            ),
        };
        let plain = Self::new(change_type, sum(|it| it.shape) ^ summary.map_or(0, hash), summary);
        let (variant, count) =
            (sum(|it| mix(it.shape, it.variant)), edits.iter().map(|it| it.count).min().unwrap_or(1));
        let wiring = if edits.len() == site.1.edits.len() { site.1.wiring } else { 0 };
        Self { variant, wiring, count, site: Some(site), edits, scope, ..plain }
    }
}

pub fn of_name(unit: &Unit) -> Option<Change<'_>> {
    let names = Sides::new(unit.name.to_string(), unit.candidate_name.as_ref()?.to_string());
    let names = names.as_ref().map(String::as_str);
    let (rule, is_renumbered) = (renames::rule(names), renames::is_renumbered(names));
    let change = Change::new(
        ChangeType::Rename,
        mix(hash(&rule.baseline), hash(&rule.candidate)),
        is_renumbered.then_some("renumbered"),
    );
    Some(change)
}

/// All but a new name.
pub fn of_content(kind: Kind, unit: &Unit) -> Vec<Change<'_>> {
    let family = || mix(unit.unit_type as u64, xxh3_64(&scriptc::family(unit.name.as_bytes())));
    match unit.status {
        Status::Renamed => return Vec::new(),
        _ if kind == Kind::Profile && unit.name.as_bytes() != b"<settings>" => {
            return vec![Change::described(ChangeType::Edit, "counts differ")];
        }
        Status::Added => return vec![Change::new(ChangeType::Added, family(), None)],
        Status::Removed => return vec![Change::new(ChangeType::Removed, family(), None)],
        _ => {}
    }
    // Bytes say nothing of what they are for.
    let scope = if kind == Kind::Binary && unit.unit_type != UnitType::Function { family() } else { 0 };
    let mut changes: Vec<Change> = unit
        .diff
        .sites
        .iter()
        .enumerate()
        .map(|site| Change::of_edits(site, site.1.edits.iter().collect(), scope))
        .collect();
    // Machine code that was edited has been laid out anew as well.
    if kind != Kind::Binary || changes.is_empty() {
        let summary = |what: &Reordered| {
            if *what == Reordered::Allocas { "allocas reordered" } else { "blocks reordered" }
        };
        changes.extend(
            unit.diff.reordered.iter().map(|what| Change::described(ChangeType::Reorder, summary(what))),
        );
    }
    if changes.is_empty() {
        let lines = unit.diff.hunks.iter().flatten().flat_map(|it| &it.lines).filter(|it| it.op != ' ');
        let statement = lines.fold(family(), |key, line| {
            mix(key, xxh3_64(&crate::base::suffixes::stem(line.text.as_bytes())))
        });
        changes.push(match unit.diff.register_only {
            Some(_) => Change::described(ChangeType::Edit, "only registers or stack slots differ"),
            None => Change::new(ChangeType::Edit, statement, None),
        });
    }
    changes
}

/// The sets of edits that often make a site by themselves.
pub struct Common(HashMap<u64, Vec<(Vec<u64>, usize)>>, HashMap<u64, usize>);

impl Common {
    pub fn new<'c>(changes: impl Iterator<Item = &'c Change<'c>>) -> Self {
        let (mut sets, mut counts) = (HashMap::<u64, Vec<u64>>::default(), HashMap::default());
        for change in changes.filter(|it| it.change_type == ChangeType::Edit && !it.edits.is_empty()) {
            let count: &mut usize = counts.entry(change.key).or_default();
            *count += change.count;
            if *count >= ESTABLISHED {
                sets.entry(change.key).or_insert_with(|| change.edits.iter().map(|it| it.shape).collect());
            }
        }
        let mut by_first_shape = HashMap::<u64, Vec<_>>::default();
        for (key, shapes) in sets {
            by_first_shape
                .entry(*shapes.iter().min().expect("it has edits"))
                .or_default()
                .push((shapes, counts[&key]));
        }
        for sets in by_first_shape.values_mut() {
            sets.sort_unstable_by(|first, second| (second.1, &second.0).cmp(&(first.1, &first.0)));
            sets.truncate(8);
        }
        Self(by_first_shape, counts)
    }

    /// Splits a site in which a rare edit happens to touch a common one, so that each is counted with its like.
    pub fn split<'u>(&self, change: Change<'u>) -> Vec<Change<'u>> {
        let Some(site) = change
            .site
            .filter(|_| change.change_type == ChangeType::Edit && (2..64).contains(&change.edits.len()))
        else {
            return vec![change];
        };
        let own_count = self.1.get(&change.key).copied().unwrap_or(0);
        let mut sets: Vec<_> = change
            .edits
            .iter()
            .filter_map(|it| self.0.get(&it.shape))
            .flatten()
            .filter(|(_, count)| *count > own_count)
            .collect();
        sets.sort_by_key(|(shapes, count)| std::cmp::Reverse((shapes.len(), *count)));
        let (mut left, mut parts) = (change.edits.clone(), Vec::new());
        for (shapes, _) in sets {
            if shapes.iter().all(|shape| left.iter().any(|it| it.shape == *shape)) {
                let taken;
                (taken, left) = left.into_iter().partition(|it| shapes.contains(&it.shape));
                parts.push(taken);
            }
        }
        if parts.is_empty() || left.len() > MOST_LEFT {
            return vec![change];
        }
        parts
            .into_iter()
            .chain([left])
            .filter(|it| !it.is_empty())
            .map(|edits| Change::of_edits(site, edits, change.scope))
            .collect()
    }
}
