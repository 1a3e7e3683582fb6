//! LLVM's text format: `define` bodies, and module-level lines between them.

mod display;
pub mod layout;
mod locals;
mod marks;
pub mod module;
pub mod module_lines;
mod namespaces;
mod normalize;
mod scan;

pub use normalize::name_length;
