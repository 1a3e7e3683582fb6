//! Sources, inlinings, and which node came from which place in them.

use crate::base::text::Text;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The id of the function being compiled, among both sources and inlinings.
pub const OUTERMOST: i64 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    pub inlining_id: i64,
    /// In UTF-16 units.
    pub script_offset: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SourceText {
    pub source_id: i64,
    pub function_name: Text,
    pub source_name: Text,
    pub source_text: Text,
    pub start_position: i64,
    pub end_position: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inlining {
    #[serde(default)]
    pub inlining_id: i64,
    pub source_id: i64,
    pub inlining_position: Option<Position>,
}

/// A function on an inline stack.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    pub function_name: Text,
    pub source_id: i64,
    pub script_offset: i64,
}

#[derive(Default)]
pub struct Positions {
    pub sources: BTreeMap<i64, SourceText>,
    pub inlinings: BTreeMap<i64, Inlining>,
    pub of_nodes: BTreeMap<u32, Position>,
}

impl Positions {
    pub fn source_of(&self, position: Position) -> Option<i64> {
        if position.inlining_id == OUTERMOST {
            Some(OUTERMOST)
        } else {
            Some(self.inlinings.get(&position.inlining_id)?.source_id)
        }
    }

    /// The position and then each call that it was inlined into. Damage cannot make it endless.
    pub fn inline_stack(&self, position: Position) -> Vec<Position> {
        let caller = |position: &Position| self.inlinings.get(&position.inlining_id)?.inlining_position;
        std::iter::successors(Some(position), caller).take(self.inlinings.len() + 1).collect()
    }

    fn frame(&self, source_id: i64, script_offset: i64) -> Frame {
        Frame {
            function_name: self
                .sources
                .get(&source_id)
                .map(|source| source.function_name.clone())
                .unwrap_or_default(),
            source_id,
            script_offset,
        }
    }

    pub fn frames(&self, position: Position) -> Vec<Frame> {
        self.inline_stack(position)
            .into_iter()
            .filter_map(|it| Some(self.frame(self.source_of(it)?, it.script_offset)))
            .collect()
    }

    /// The stacks that a bare script offset can have. Where its function was inlined more than
    /// once, nothing says which copy this is, and the stack stops at that function.
    pub fn frames_at_offset(&self, script_offset: i64) -> Vec<Vec<Frame>> {
        let holders = || {
            self.sources
                .values()
                .filter(|source| (source.start_position..=source.end_position).contains(&script_offset))
        };
        let length = |source: &SourceText| source.end_position.saturating_sub(source.start_position);
        let innermost = holders().filter(|source| {
            !holders().any(|other| other.source_name == source.source_name && length(other) < length(source))
        });
        let stack = |source: &SourceText| {
            let copies: Vec<i64> = self
                .inlinings
                .iter()
                .filter(|(_, it)| it.source_id == source.source_id)
                .map(|(&id, _)| id)
                .collect();
            match copies[..] {
                [inlining_id] if source.source_id != OUTERMOST => {
                    self.frames(Position { inlining_id, script_offset })
                }
                _ => vec![self.frame(source.source_id, script_offset)],
            }
        };
        innermost.map(stack).collect()
    }

    /// The positions that nodes have in a source, by offset.
    pub fn in_source(&self, source_id: i64) -> Vec<Position> {
        let distinct: BTreeSet<Position> =
            self.of_nodes.values().copied().filter(|&it| self.source_of(it) == Some(source_id)).collect();
        let mut positions: Vec<Position> = distinct.into_iter().collect();
        positions.sort_by_key(|position| position.script_offset);
        positions
    }

    pub fn inlining_at(&self, position: Position) -> Option<&Inlining> {
        self.inlinings.values().find(|inlining| inlining.inlining_position == Some(position))
    }

    /// The positions of the code that was inlined at `call`, at any depth.
    pub fn inlined_at(&self, call: Position) -> Vec<Position> {
        let distinct: BTreeSet<Position> = self.of_nodes.values().copied().collect();
        distinct.into_iter().filter(|&position| self.inline_stack(position)[1..].contains(&call)).collect()
    }

    /// The script offsets of a line of a source's text, which starts at line 0.
    pub fn line_range(&self, source_id: i64, line: usize) -> Option<std::ops::Range<i64>> {
        let source = self.sources.get(&source_id)?;
        let units: Vec<u16> = crate::base::text::utf16(source.source_text.as_bytes()).collect();
        let mut lengths =
            units.split_inclusive(|&unit| unit == u16::from(b'\n')).map(|line| line.len() as i64);
        let start = source.start_position.saturating_add(lengths.by_ref().take(line).sum());
        Some(start..start.saturating_add(lengths.next()?))
    }
}
