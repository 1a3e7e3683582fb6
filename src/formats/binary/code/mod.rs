//! Finds what the instructions of a function refer to.

pub mod arm64;
pub mod decode;
pub mod instruction;
pub mod x86;
