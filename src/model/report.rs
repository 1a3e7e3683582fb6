//! A report over many files. These comments become those of the TypeScript types.

use super::decision::Decision;
use super::explanation::{Findings, Status, Unit, UnitName};
use super::hunk::Hunk;
use super::kind::Kind;
use crate::base::sides::{Side, Sides};
use crate::base::text::Text;
use serde::Serialize;

/// From the mildest to the worst. `renamed` means renames and noise only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Identical,
    Noise,
    Renamed,
    Unresolved,
    Differs,
    Error,
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        match status {
            Status::Changed | Status::Added | Status::Removed => Outcome::Differs,
            Status::Renamed => Outcome::Renamed,
            Status::Unresolved => Outcome::Unresolved,
            Status::Noise => Outcome::Noise,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum FileStatus {
    Identical,
    Differs,
    OnlyBaseline,
    OnlyCandidate,
    Error,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileReport {
    /// Relative to the two directories, with `/`.
    pub path: String,
    pub status: FileStatus,
    pub outcome: Outcome,
    /// `null` unless the file was explained.
    pub kind: Option<Kind>,
    /// Its kind, also if it is identical.
    pub stage: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub error: Option<String>,
    #[serde(flatten)]
    pub findings: Findings,
    /// In a profile beside its executable: what differs outside the program's own functions, as in libc.
    /// It varies from run to run, so it is in no group and decides no outcome.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub outside: Vec<Unit>,
}

/// The files of one directory.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ProgramReport {
    /// The directory's relative path; `.` for the top.
    pub name: String,
    pub outcome: Outcome,
    /// The side that has it, if the other has none of its files. It then counts in no cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Side>,
    /// The units changed, added or removed, in the kind of artifact that has the most.
    pub changes: usize,
    /// The size of its binaries or, if it has none, of all its files.
    pub bytes: Sides<usize>,
    pub cost: Measures,
    pub files: Vec<FileReport>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Measures {
    /// Bytes of machine code, without padding.
    pub code: Sides<usize>,
    /// Bytes of constants and variables, without padding, tables for the loader or debug information.
    pub data: Sides<usize>,
    /// Instructions run in the executable's own functions, as the gate counts them; without an executable, in all.
    pub instructions: Option<Sides<f64>>,
    /// Instructions run elsewhere.
    pub outside: Option<Sides<f64>>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    #[serde(flatten)]
    pub total: Measures,
    pub by_code: Spread,
    pub by_instructions: Spread,
    /// Functions that both sides define in LLVM, and that only the candidate, or only the baseline, has in machine code.
    pub no_longer_inlined: Vec<UnitName>,
    pub newly_inlined: Vec<UnitName>,
}

/// How a cost is spread over programs and functions.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Spread {
    pub programs: Tally,
    pub functions: Tally,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Tally {
    pub better: usize,
    pub worse: usize,
    /// The ten worst: programs by their share, and functions by their amount.
    pub regressions: Vec<Regression>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Regression {
    pub program: String,
    /// The function, unless it is the whole program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    #[serde(flatten)]
    pub amounts: Sides<f64>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Stage {
    pub kind: Kind,
    /// How many programs have such a file on both sides.
    pub programs: usize,
    /// How many of those have more than noise and renames in it.
    pub differ: usize,
    /// How many have equal bytes in it.
    pub identical: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Cause,
    Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ChangeType {
    Edit,
    Reorder,
    Rename,
    Added,
    Removed,
}

/// What the sites of a group have in common. `$1`, `$2` and so on stand for what varies, and `*` for a part of a name.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Pattern {
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

/// One change, at all the sites that have it.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ChangeGroup {
    /// The same for the same pattern, in any run.
    pub id: String,
    /// The entries of which each would accept it, the narrowest first. For a cause that is its `id`, and then the ids
    /// that it would have if its literals or operands varied. Of the effects, only an edit in LLVM needs an entry.
    pub accepted_by: Vec<String>,
    /// The policy lets it pass.
    pub accepted: bool,
    /// An effect follows from a cause: at a later stage, in a function that inlined it, or in what it brought in.
    pub role: Role,
    #[serde(rename = "type")]
    pub change_type: ChangeType,
    pub kind: Kind,
    pub pattern: Pattern,
    /// What happened, where the pattern does not say it all: `allocas reordered`.
    pub summary: Option<String>,
    pub sites: usize,
    /// Every unit that has it.
    pub units: Vec<UnitName>,
    /// The programs that have it, the smallest first.
    pub programs: Vec<String>,
    /// For an effect: the ids of the causes that it follows from.
    pub effect_of: Vec<String>,
    /// A cause in few units and programs, beside one in many.
    pub unusual: bool,
    /// A cause in machine code that the LLVM beside it does not define.
    pub runtime: bool,
    /// An example, from the smallest program. `hunk` is `null` if no line changed.
    pub smallest: String,
    pub file: String,
    pub unit: Unit,
    pub hunk: Option<Hunk>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Report {
    /// Rises when a field is removed or changes its meaning.
    #[cfg_attr(test, ts(type = "2"))]
    pub version: u32,
    pub identical: bool,
    pub outcome: Outcome,
    /// The sum of the programs' `bytes`.
    pub bytes: Sides<usize>,
    /// In the order of the pipeline.
    pub stages: Vec<Stage>,
    pub cost: Cost,
    pub decision: Decision,
    /// Every real change is in one. Causes come first: a few unusual ones, then those that explain most, and last the
    /// accepted ones.
    pub groups: Vec<ChangeGroup>,
    pub programs: Vec<ProgramReport>,
}
