//! Says what really changed, for every format.
//!
//! A format presents a file as a [`model::Module`]: entities that refer to one another. `graph`
//! reduces them to hashes and references, `pairing` decides which are the same entity, `classify`
//! gives each difference a status, and `lines` shows the real ones.

mod addresses;
pub mod classify;
pub mod graph;
pub mod hunks;
pub mod known;
pub mod lines;
pub mod model;
mod pairing;
pub mod report;
mod sharing;
