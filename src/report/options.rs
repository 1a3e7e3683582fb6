//! What a report is asked for, and what its files share while it is made.

use super::policy::Rules;
use crate::base::source::Cancel;
use crate::base::text::Text;
use crate::explain::diff::options::Hunks;
use crate::explain::request::Cache;
use serde::Deserialize;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

#[derive(Default, Deserialize)]
pub struct Options {
    /// Keeps the units that are noise.
    pub noise: bool,
    pub hunks: Hunks,
    /// Keeps only the units that are in no group, for a reader who will see the groups alone.
    pub brief: bool,
    /// Functions of the executable whose instructions the gate does not count.
    pub uncounted: Vec<Text>,
    pub rules: Rules,
}

#[derive(Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub files: AtomicUsize,
}

#[derive(Default)]
pub struct Job {
    pub options: Options,
    pub cancel: Cancel,
    pub progress: Arc<Progress>,
    pub cache: Cache,
}
