//! A reader and a normal form for each format. Each looks at one file, and knows nothing of the other side.

pub mod accepted;
pub mod binary;
mod bitcode;
mod bytes_text;
mod compression;
pub mod detect;
pub mod dump;
pub mod ir;
pub mod llvm;
mod nameless;
pub mod profile;
pub mod scriptc;
pub mod wasm;
