//! How much of a diff is wanted.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hunks {
    None,
    /// Up to the limits below.
    #[default]
    Cut,
    Full,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub hunks: Hunks,
    pub sites: bool,
}

/// The most that one unit shows, unless it is shown in full.
pub const MOST_HUNKS: usize = 24;
pub const MOST_LINES: usize = 240;
pub const LONGEST_RUN: usize = 60;
pub const WIDEST_LINE: usize = 400;

impl Wanted {
    pub fn limit(self, limit: usize) -> usize {
        if self.hunks == Hunks::Full { usize::MAX } else { limit }
    }
}
