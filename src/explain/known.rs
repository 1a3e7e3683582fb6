//! The changes that a report over many files has already worked out.
//!
//! A change to a runtime is in every program that links it, and its hunks are needed only once. The
//! first file in the report's order always makes them, so the result does not depend on timing.

use super::graph::Hash;
use foldhash::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// For each change, the first finished file that has its hunks.
pub type Changes = Arc<Mutex<HashMap<Hash, u32>>>;

/// The changes as one file sees them.
pub struct Known {
    pub changes: Changes,
    pub file: u32,
}

impl Known {
    fn lock(&self) -> MutexGuard<'_, HashMap<Hash, u32>> {
        self.changes.lock().expect("nothing panics while holding it")
    }

    pub fn has(&self, change: Hash) -> bool {
        self.lock().get(&change).is_some_and(|&file| file < self.file)
    }

    /// Call once the file's result is sure to be delivered.
    pub fn add(&self, changes: impl Iterator<Item = Hash>) {
        let mut known = self.lock();
        for change in changes {
            known.entry(change).and_modify(|file| *file = self.file.min(*file)).or_insert(self.file);
        }
    }
}
