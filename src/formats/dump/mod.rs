//! Pass dumps: named units, each with a history of snapshots.
//!
//! Opening a dump only finds and hashes its snapshots. Their text is read again when asked for.

mod addresses;
mod banners;
pub mod cfg;
mod chunks;
pub mod file;
mod llvm;
pub mod llvm_text;
pub mod normalize;
pub mod other_text;
pub mod passes;
mod racket;
pub mod turbofan;
