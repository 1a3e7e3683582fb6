//! What `explain` gives. These comments become those of the TypeScript types.

use super::entity::UnitType;
use super::hunk::Hunk;
use super::kind::Kind;
use super::site::Site;
use crate::base::demangle::demangle;
use crate::base::sides::{Side, Sides};
use crate::base::text::Text;
use serde::Serialize;
use std::sync::Arc;

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Explanation {
    pub kind: Kind,
    /// Whether the bytes are equal. Normalizing never changes this.
    pub identical: bool,
    #[serde(flatten)]
    pub findings: Findings,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Findings {
    /// Those that differ, real changes first. In a profile, the largest difference comes first.
    pub units: Vec<Unit>,
    /// For a binary: every byte of both files, the largest change first. A report keeps the rows that changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sizes: Option<Vec<SizeRow>>,
    /// For a profile: all instructions. The deltas add up to the difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Sides<f64>>,
    /// The sizes of the inputs.
    pub bytes: Sides<usize>,
    /// What limits the result, such as code that was not decoded.
    pub notes: Vec<String>,
    /// How many units are noise.
    pub noise: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct UnitName {
    pub program: String,
    pub name: Text,
}

/// A symbol, or `[section <name>]` for what no symbol holds there, `[padding]` or `[headers]`.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct SizeRow {
    pub name: Text,
    /// The candidate's name, if it was renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_name: Option<Text>,
    #[serde(flatten)]
    pub size: Sides<usize>,
}

/// The first four are real changes. `unresolved` may be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Changed,
    Added,
    Removed,
    Renamed,
    Unresolved,
    Noise,
}

impl Status {
    pub fn only_on(side: Side) -> Self {
        if side == Side::Baseline { Status::Removed } else { Status::Added }
    }

    pub fn is_real(self) -> bool {
        self < Status::Unresolved
    }

    /// Real, and more than a rename.
    pub fn differs(self) -> bool {
        self < Status::Renamed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Reordered {
    Allocas,
    Blocks,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Unit {
    /// The baseline's name; for `added`, the candidate's.
    pub name: Text,
    #[serde(rename = "type")]
    pub unit_type: UnitType,
    pub status: Status,
    /// The demangled name, for C++ and Rust units that are not noise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    /// The candidate's name, where it differs: always for `renamed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_name: Option<Text>,
    /// Why, always for `noise` and `unresolved`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub diff: Diff,
    /// In a binary: its size in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Sides<usize>>,
    /// For `changed` in a binary: where it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Sides<u64>>,
    /// For `added`: a shortest chain of references to it, from something that both sides have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Vec<Text>>,
    /// In a profile: the instruction counts and their difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta: Option<f64>,
    /// In a profile: its source file, where several functions have its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// In a dump: the first pass in which it diverges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// In a report: a name that the same function or variable has at every stage of its program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Text>,
    /// In a report: the indexes in `groups` of its changes, and the first of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub groups: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    /// For what one side alone has: the name of the changed unit through which it is used.
    #[serde(skip)]
    pub user: Option<Text>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// For `changed`, and for `unresolved` where there is something to show. It is empty if `reordered` or
    /// `registerOnly` says it all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<Hunk>>,
    /// What stands in another order. No hunk shows that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub reordered: Vec<Reordered>,
    /// For a changed function in a binary: how many instructions it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Sides<usize>>,
    /// How many of those differ only in registers or stack slots. They are in hunks only with `full`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub register_only: Option<usize>,
    /// Every edit, uncut, if a report asked for them.
    #[serde(skip)]
    pub sites: Arc<[Site]>,
}

impl From<Vec<Hunk>> for Diff {
    fn from(hunks: Vec<Hunk>) -> Self {
        Self { hunks: Some(hunks), ..Self::default() }
    }
}

impl Unit {
    pub fn new(name: Text, unit_type: UnitType, status: Status) -> Self {
        let unquoted = name.as_bytes().strip_circumfix(b"\"", b"\"");
        // Noise is most of a large report, and is rarely shown.
        let display_name =
            (status != Status::Noise).then(|| demangle(unquoted.unwrap_or(name.as_bytes()))).flatten();
        let (candidate_name, reason, diff, size, address, chain, baseline, candidate) = Default::default();
        let (delta, file, pass, subject, groups, group, user) = Default::default();
        Self {
            name,
            unit_type,
            status,
            display_name,
            candidate_name,
            reason,
            diff,
            size,
            address,
            chain,
            baseline,
            candidate,
            delta,
            file,
            pass,
            subject,
            groups,
            group,
            user,
        }
    }

    /// A unit for something that belongs to the file as a whole.
    pub fn of_file(name: &str, status: Status) -> Self {
        Self::new(name.into(), UnitType::Module, status)
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    pub fn showing(self, hunk: Hunk) -> Self {
        Self { diff: vec![hunk].into(), ..self }
    }
}

/// What it shows if the bytes differ and no unit does.
pub enum Proof {
    /// Every byte is in some unit's normal form, or is of the sort that this reason names.
    Complete(&'static str),
    /// Whatever is noise has a unit that says so. A difference without one was not understood.
    ByUnits,
}

impl Explanation {
    /// Records that the bytes differ in these units.
    pub fn differs(&mut self, mut units: Vec<Unit>, proof: Proof) {
        if units.is_empty() {
            let (status, reason) = match proof {
                Proof::Complete(reason) => (Status::Noise, reason),
                Proof::ByUnits => (Status::Unresolved, "the bytes differ in a way that no rule accounts for"),
            };
            units.push(Unit::of_file("<layout>", status).because(reason));
        }
        if self.kind != Kind::Profile {
            units.sort_by_cached_key(|unit| (unit.status, unit.unit_type));
        }
        self.findings.noise = units.iter().filter(|unit| unit.status == Status::Noise).count();
        (self.identical, self.findings.units) = (false, units);
    }
}
