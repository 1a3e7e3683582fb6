//! Instruction counts from cachegrind and callgrind.

pub mod explain;
pub mod mangled;
pub mod parse;
