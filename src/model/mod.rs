//! What formats and comparisons agree on: entities, the traits that a format implements, and the results.

pub mod artifact;
pub mod comparison;
pub mod decision;
pub mod entity;
pub mod explanation;
pub mod hunk;
pub mod keys;
pub mod kind;
pub mod lines;
pub mod passes;
pub mod report;
pub mod sink;
pub mod site;
pub mod steps;
#[cfg(test)]
mod typescript;
