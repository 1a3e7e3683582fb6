//! scriptc's IR: a JSON object with a `functions` array and a header of other members.

pub mod header;
pub mod layout;
