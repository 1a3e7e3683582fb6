//! V8's `--trace-turbo` JSON: one function, and its graph or code after each phase.

mod code;
pub mod index;
mod positions;
mod schedule;
pub mod text;
pub mod trace;
