//! What every reader of a dump gives: functions, each with its passes.

use crate::base::text::Text;
use std::ops::Range;
use std::sync::Arc;

/// A function's text at one point.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub range: Range<usize>,
    pub hash: u128,
}

#[derive(Clone, Debug)]
pub struct Pass {
    pub name: Arc<str>,
    pub machine: bool,
    pub before: Option<Snapshot>,
    pub after: Option<Snapshot>,
    /// `before` was printed for this pass, or is the input, and is not just an earlier `after`.
    pub has_own_before: bool,
    pub changed: bool,
    /// Its snapshots show one loop, not the whole function.
    pub is_partial: bool,
    /// The dump stops in this pass.
    pub incomplete: bool,
}

impl Pass {
    pub fn new(name: Arc<str>, before: Option<Snapshot>, after: Option<Snapshot>) -> Self {
        let changed = before.as_ref().map(|it| it.hash) != after.as_ref().map(|it| it.hash);
        Self {
            name,
            machine: false,
            before,
            after,
            has_own_before: false,
            changed,
            is_partial: false,
            incomplete: false,
        }
    }

    /// Its name without what it ran on.
    pub fn bare_name(&self) -> &str {
        self.name.split_once(" on ").map_or(&*self.name, |(name, _)| name).trim_end_matches(" (invalidated)")
    }

    pub fn cut(self) -> Self {
        Self { after: None, changed: false, incomplete: true, ..self }
    }
}

pub struct PrintedModule {
    pub range: Range<usize>,
    /// Its `attributes` lines.
    pub attributes: Range<usize>,
}

#[derive(Default)]
pub struct Contents {
    pub functions: Vec<(Text, Vec<Pass>)>,
    /// Those that are compared but not listed, because they are usually the build tool's own.
    pub unlisted: Vec<(Text, Vec<Pass>)>,
    /// LLVM: where a whole module was printed, in order.
    pub modules: Vec<PrintedModule>,
    /// LLVM: functions that were printed again, as they were, beside the one that a pass ran on.
    pub repeats: Vec<Range<usize>>,
    pub warnings: Vec<String>,
    pub truncated: bool,
}

impl Contents {
    /// The `attributes` lines of the module that was printed round an offset, if any.
    pub fn attributes_at(&self, offset: usize) -> Range<usize> {
        let module = self.modules.get(self.modules.partition_point(|it| it.range.end <= offset));
        module.filter(|it| it.range.contains(&offset)).map_or(0..0, |it| it.attributes.clone())
    }

    pub fn note_cut(&mut self, place: impl std::fmt::Display) {
        self.truncated = true;
        self.warnings.push(format!("the dump is cut short {place}"));
    }
}
