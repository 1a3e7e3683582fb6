//! What `comparePasses` gives. These comments become those of the TypeScript types.

use super::explanation::Diff;
use crate::base::sides::Sides;
use crate::base::text::Text;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PassAccount {
    /// Those that differ at some point, and those that were asked for.
    pub functions: Vec<FunctionAccount>,
    /// What else differs at the end, or may: data, declarations, and functions that could not be followed.
    pub others: Vec<Text>,
    /// What limits the account, such as a replay that is not the shipped code.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct FunctionAccount {
    /// The baseline's name, if it has the function.
    pub name: Text,
    /// The candidate's, where that differs.
    pub candidate_name: Option<Text>,
    /// Before the first pass. In a dump that does not show that, it is the first snapshot.
    pub input: Comparand,
    /// How many passes there are. A pass that one side alone runs counts too.
    pub passes: usize,
    /// The passes at which the difference appears, changes in size or disappears.
    pub steps: Vec<PassStep>,
    /// The pass after which the sides are the same for good. `null` if they never differ, or never stop.
    pub gone: Option<String>,
    /// The machine code or, in a dump that has none, the last snapshot.
    pub output: Comparand,
    pub reaches_machine_code: bool,
    /// For each side whose executable is at hand: whether the replay made the instructions that it has.
    pub matches_shipped: Sides<Option<bool>>,
    /// The sides after the pass that the option `pass` names.
    pub at_pass: Option<PassStep>,
    /// In its last snapshots, it does not name the same functions and variables.
    #[serde(skip)]
    pub ends_with_other_names: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Likeness {
    Same,
    Differs,
    OnlyBaseline,
    OnlyCandidate,
    /// Both sides have inlined it everywhere, or dropped it.
    Neither,
    /// It cannot be shown to be the same, or a dump is cut short.
    #[default]
    Unresolved,
}

/// A function on both sides, at one point.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Comparand {
    pub status: Likeness,
    #[serde(flatten)]
    pub diff: Diff,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PassStep {
    /// From 0.
    pub index: usize,
    pub pass: String,
    /// It works on machine code.
    pub machine: bool,
    /// The sides after it, with their `instructions`.
    #[serde(flatten)]
    pub after: Comparand,
    /// For an inliner: the functions that it inlines in the baseline alone, and in the candidate alone.
    pub no_longer_inlines: Vec<Text>,
    pub now_inlines: Vec<Text>,
}
