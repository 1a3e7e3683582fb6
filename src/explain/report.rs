//! What `explain` gives. `index.d.ts` documents each field.

use crate::demangle::demangle;
use crate::kind::Kind;
use crate::text::Text;
use crate::units::compare::Sides;
use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub kind: Kind,
    pub identical: bool,
    pub units: Vec<Unit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sizes: Option<Vec<SizeRow>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Sides<f64>>,
    pub bytes: Sides<usize>,
    pub notes: Vec<String>,
    /// How many units are noise, including any that were dropped.
    pub noise: usize,
}

#[derive(Debug, Serialize)]
pub struct SizeRow {
    pub name: Text,
    pub baseline: u64,
    pub candidate: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum UnitType {
    Function,
    Data,
    Module,
}

/// In the order of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Changed,
    Added,
    Removed,
    Renamed,
    Unresolved,
    Noise,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unit {
    pub name: Text,
    #[serde(rename = "type")]
    pub unit_type: UnitType,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_name: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<Hunk>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Sides<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Vec<Text>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Sides<u64>>,
    /// See [`super::known`]. JavaScript replaces it with the hunks.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_text")]
    pub change: Option<u128>,
    #[serde(flatten, skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
}

fn as_text<S: serde::Serializer>(number: &Option<u128>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{:x}", number.unwrap_or_default()))
}

#[derive(Debug, Serialize)]
pub struct Counts {
    pub baseline: f64,
    pub candidate: f64,
    pub delta: f64,
}

impl Unit {
    pub fn new(name: Text, unit_type: UnitType, status: Status) -> Self {
        let unquoted = name.as_bytes().strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\""));
        // Noise is most of a large report, and is rarely shown.
        let display_name =
            (status != Status::Noise).then(|| demangle(unquoted.unwrap_or(name.as_bytes()))).flatten();
        Self {
            name,
            unit_type,
            status,
            display_name,
            candidate_name: None,
            reason: None,
            hunks: None,
            size: None,
            chain: None,
            address: None,
            change: None,
            counts: None,
            pass: None,
            file: None,
        }
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourcePosition>,
    pub lines: Vec<Line>,
    /// There is more to this difference than is shown.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

#[derive(Debug, Serialize)]
pub struct SourcePosition {
    pub file: Text,
    pub offset: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub op: char,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<u64>,
}

impl Line {
    /// A line that is in the baseline, the candidate or both, at these positions.
    pub fn new(text: String, [baseline, candidate]: [Option<u64>; 2]) -> Self {
        let op = match (baseline, candidate) {
            (Some(_), None) => '-',
            (None, _) => '+',
            _ => ' ',
        };
        Self { op, text, baseline, candidate }
    }

    pub fn on_side(side: usize, text: String, position: u64) -> Self {
        Self::new(text, [0, 1].map(|it| (it == side).then_some(position)))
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
    pub fn new(kind: Kind, bytes: [usize; 2]) -> Self {
        Self {
            kind,
            identical: true,
            units: Vec::new(),
            sizes: None,
            total: None,
            bytes: bytes.into(),
            notes: Vec::new(),
            noise: 0,
        }
    }

    /// Records that the bytes differ in these units.
    pub fn differs(&mut self, mut units: Vec<Unit>, proof: Proof) {
        if units.is_empty() {
            let (status, reason) = match proof {
                Proof::Complete(reason) => (Status::Noise, reason),
                Proof::ByUnits => (Status::Unresolved, "the bytes differ in a way that no rule accounts for"),
            };
            units.push(Unit::new("<layout>".into(), UnitType::Module, status).because(reason));
        }
        if self.kind != Kind::Profile {
            units.sort_by_key(|unit| (unit.status, unit.unit_type));
        }
        self.noise = units.iter().filter(|unit| unit.status == Status::Noise).count();
        (self.identical, self.units) = (false, units);
    }
}
