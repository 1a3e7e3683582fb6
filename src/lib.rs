//! Compares what two compiler builds produced.
//!
//! Data flows one way: [`source`] → a format reader → [`units`] → comparison → `node`.

pub mod artifact;
pub mod binary;
pub mod bytes;
pub mod demangle;
pub mod dump;
pub mod error;
pub mod explain;
pub mod explanation;
pub mod ir;
pub mod json;
pub mod keyed;
pub mod kind;
pub mod limits;
pub mod llvm;
#[cfg(all(feature = "node", not(test)))]
mod node;
pub mod parallel;
pub mod profile;
pub mod source;
pub mod suffixes;
pub mod text;
pub mod timing;
pub mod units;
