//! scriptc's IR: a JSON object with a `functions` array and a header of other members.

mod diff;
pub mod header;
pub mod layout;
pub mod module;
mod normalize;
pub mod schema;
mod source_lines;
