//! Bytes, text, JSON, threads and errors. Nothing here knows what an artifact is.

pub mod bits;
pub mod bytes;
pub mod cursor;
pub mod demangle;
pub mod equality;
pub mod error;
pub mod hash;
pub mod json;
pub mod keyed;
pub mod limits;
pub mod parallel;
pub mod sides;
pub mod source;
pub mod spans;
pub mod suffixes;
#[cfg(test)]
pub mod testing;
pub mod text;
