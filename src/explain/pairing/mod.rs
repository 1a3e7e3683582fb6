//! Decides which named entity of the candidate is which of the baseline.
//!
//! It looks for the pairing with the fewest changes, and no verdict rests on it: whatever the pairing, two entities
//! are the same only if their texts are equal and all their references are paired. `stages` lists the steps.

mod colours;
mod edited;
pub mod names;
pub mod search;
pub mod stages;
