//! Shows how two entities differ. No status rests on anything here.
//!
//! `lines` compares entities that are text, with the help of `listing`, `blocks`, `values` and `labels`.
//! `trees` compares IR. Both turn what differs into `phrases`, and those into `hunks` to read and `sites` to group.

mod alignment;
mod blocks;
mod hunks;
mod labels;
pub mod lines;
pub mod listing;
mod neighbours;
pub mod nodes;
pub mod options;
pub mod phrases;
pub mod references;
pub mod sequence;
pub mod sites;
mod subsequence;
pub mod trees;
mod values;
