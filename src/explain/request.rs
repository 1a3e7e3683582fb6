//! What a caller wants to know of a pair of files, and what it knows already.

use super::diff::options::{Hunks, Wanted};
use super::lineage::Lineage;
use crate::base::hash::Hash;
use crate::formats::binary::templates::Templates;
use crate::model::explanation::{Diff, Unit};
use foldhash::HashMap;
use std::sync::Mutex;

/// What a report has learnt of machine code. A runtime, and any change to it, is in every program that links it.
#[derive(Default)]
pub struct Cache {
    pub diffs: Mutex<HashMap<(Hash, Wanted), Diff>>,
    pub templates: Templates,
}

#[derive(Clone, Copy, Default)]
pub struct Request<'r> {
    pub hunks: Hunks,
    /// Which units a report will group by their edits.
    pub wants_sites: Option<&'r (dyn Fn(&Unit) -> bool + Sync)>,
    /// Which function became which at the stage before.
    pub earlier: Option<&'r Lineage>,
    /// A later stage will want the same of this one.
    pub wants_lineage: bool,
    pub cache: Option<&'r Cache>,
    /// The first differing byte, if the caller has looked for it.
    pub first_difference: Option<usize>,
}

impl Request<'_> {
    pub fn wanted(&self, unit: &Unit) -> Wanted {
        Wanted {
            hunks: self.hunks,
            sites: unit.status.is_real() && self.wants_sites.is_some_and(|wants| wants(unit)),
        }
    }

    /// For a unit of the whole file, whose hunks are its only description.
    pub fn always_shown(&self) -> Wanted {
        Wanted { hunks: if self.hunks == Hunks::None { Hunks::Cut } else { self.hunks }, sites: false }
    }
}
