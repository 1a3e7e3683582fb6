//! LLVM's text format: `define` bodies, and module-level lines between them.

mod columns;
mod display;
pub mod entities;
pub mod file;
pub mod lexer;
mod locals;
mod marks;
pub mod module_lines;
mod names;
mod namespaces;
pub mod normalize;
mod piece;
mod scan;
pub mod slice;
mod tokens;
