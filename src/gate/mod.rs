//! The script's comparisons and statistics: by bytes, with no notion of noise.

pub mod counts;
pub mod digest;
pub mod executables;
pub mod files;
mod holder;
mod ir_header;
mod llvm_lines;
pub mod mangled;
mod mirror;
pub mod pair;
pub mod split;
pub mod timing;
pub mod units;
