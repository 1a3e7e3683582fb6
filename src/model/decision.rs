//! Whether a report passes. These comments become those of the TypeScript types.

use super::explanation::UnitName;
use crate::base::sides::Sides;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// Without `accept` or `ignoreNoise`, only equal bytes pass. With either, all that the next five lists lack does.
    pub passes: bool,
    /// The ids of the causes that are not accepted, and of new edits in LLVM among the effects of those that are.
    pub unaccepted: Vec<String>,
    pub unresolved: Vec<UnitName>,
    /// The paths that one side lacks, that could not be read, or that differ and are of no known kind.
    pub unexplained: Vec<String>,
    /// The programs that grow past a limit, the worst first.
    pub over_limit: Vec<Growth>,
    /// What has a limit, though no program has a figure for it.
    pub unmeasured: Vec<Measure>,
    /// The accepted entries that match no cause. They fail nothing.
    pub stale: Vec<AcceptedEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Code,
    Instructions,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Growth {
    pub program: String,
    pub measure: Measure,
    /// In percent.
    pub limit: f64,
    #[serde(flatten)]
    pub amounts: Sides<f64>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AcceptedEntry {
    pub id: String,
    /// The rest of its line.
    pub description: String,
    pub line: usize,
}
