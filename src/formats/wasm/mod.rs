//! WebAssembly modules. Every index is resolved to what it stands for.

pub mod entities;
pub mod module;
pub mod operators;
