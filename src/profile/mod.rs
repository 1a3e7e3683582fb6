//! Instruction counts from cachegrind and callgrind.

pub mod mangled;
pub mod parse;
