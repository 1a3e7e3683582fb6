//! Follows the difference between two sides through the passes of a compiler.
//!
//! `pair` has two dumps, with their functions paired by `names`. `account` tells where a function's difference comes and
//! goes. For two modules, `plan` says what LLVM is to compile and print, and `replay` takes in what it gave.

pub mod account;
pub mod names;
pub mod pair;
pub mod plan;
pub mod replay;
