//! Says what really changed in one pair of files.
//!
//! A format presents a file as entities that refer to one another. `graph` reduces them to hashes and references,
//! `pairing` decides which are the same entity, `classify` gives each difference a status, and `diff` shows it.
//! `analysis` is the way in.

mod addresses;
pub mod analysis;
mod binaries;
mod classify;
mod constants;
pub mod diff;
pub mod dumps;
mod entities;
mod graph;
mod layout;
pub mod lineage;
mod matching;
mod modules;
mod pairing;
pub mod passes;
pub mod profiles;
pub mod request;
mod schema;
mod sharing;
mod sizes;
mod users;
mod wasm;
