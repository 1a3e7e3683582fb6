//! LLVM's text format: `define` bodies, and module-level lines between them.

pub mod layout;
pub mod module_lines;
mod scan;
