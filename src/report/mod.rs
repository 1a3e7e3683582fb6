//! Explains many pairs of files, and finds the few causes behind their differences.
//!
//! `trees` lists the files. `programs` takes each directory through the stages with `files`, and `ties` notes which
//! change follows from which. `changes` reduces each to a key, `groups` gathers those of one key, and `patterns` says
//! what they have in common. `cost` adds up, and `policy` decides. `build` is the way in.

pub mod build;
mod changes;
mod cost;
mod files;
mod groups;
pub mod options;
mod own_code;
mod patterns;
mod policy;
mod programs;
mod renames;
mod thinning;
mod ties;
mod trees;
