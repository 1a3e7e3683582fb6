//! COFF objects and PE files.

mod directories;
pub mod object_file;
pub mod pe;
mod sections;
mod symbols;
mod unwind;
