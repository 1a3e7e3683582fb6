//! The normal form of a binary's entities. `emitter` resolves addresses and writes records, for `code` and `data`.

mod code;
mod data;
pub mod emitter;
