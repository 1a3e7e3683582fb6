//! scriptc's IR: a JSON object with a `functions` array and a header of other members.

pub mod entities;
pub mod file;
pub mod header;
pub mod normalize;
pub mod source_lines;
