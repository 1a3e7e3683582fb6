//! A difference as lines to read. These comments become those of the TypeScript types.

use crate::base::sides::{Side, Sides};
use crate::base::text::Text;
use serde::Serialize;
use std::ops::Not;

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Hunk {
    /// IR: the JSON path inside the unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// IR: the place in the compiled source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourcePlace>,
    /// IR: what happened to a node as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeChange>,
    pub lines: Vec<HunkLine>,
    /// Something was left out. A line's `omitted`, or a count in its text, says where and how much.
    #[serde(skip_serializing_if = "Not::not")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub cut: bool,
    /// In a report: the indexes in `groups` of its changes, and the first of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub groups: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    /// The indexes of its changes among the unit's sites.
    #[serde(skip)]
    pub sites: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum NodeChange {
    Wrapped,
    Unwrapped,
    Replaced,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct SourcePlace {
    pub file: Text,
    pub offset: usize,
    /// The line's number and text, when the file is at hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct HunkLine {
    /// `-` only in the baseline, `+` only in the candidate, and a space for context.
    #[cfg_attr(test, ts(type = r#""-" | "+" | " ""#))]
    pub op: char,
    /// With constants inline. For context, it is the baseline's.
    pub text: String,
    /// For context that the candidate writes with other names or registers: its text there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_text: Option<String>,
    /// Where the line is on each side that has it: a line of the file for LLVM, a byte offset for IR,
    /// an offset from the symbol's start for a binary, and a line of the snapshot for a dump.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<u64>,
    /// In a line that was edited: the start and the end of each changed piece, as indexes into `text`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub marks: Vec<[usize; 2]>,
    /// Only its registers or stack slots differ.
    #[serde(skip_serializing_if = "Not::not")]
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub minor: bool,
    /// How many changed lines were left out after this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<usize>,
}

impl HunkLine {
    /// A line that is in the baseline, the candidate or both, at these positions.
    pub fn new(text: String, positions: Sides<Option<u64>>) -> Self {
        let Sides { baseline, candidate } = positions;
        let op = match (baseline, candidate) {
            (Some(_), None) => '-',
            (None, _) => '+',
            _ => ' ',
        };
        Self { op, text, baseline, candidate, ..Self::default() }
    }
}

impl Hunk {
    /// A statement about one side, or one about each.
    pub fn stating(texts: impl IntoIterator<Item = (Side, String)>) -> Self {
        let lines = texts.into_iter().map(|(side, text)| HunkLine::new(text, Sides::only(side, 0)));
        Self { lines: lines.collect(), ..Self::default() }
    }
}
