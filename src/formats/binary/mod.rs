//! Executables, object files and archives.
//!
//! `read` turns a file into an `image` of plain sections, symbols, pointers and records, and notes in a ledger
//! which bytes it has understood. `code` finds what each instruction refers to. `atoms` divides the sections,
//! `entities` names all the parts, and `normalize` writes the normal form of each.

pub mod atoms;
mod code;
pub mod container;
mod display;
pub mod entities;
pub mod footprint;
pub mod image;
mod labels;
pub mod load_map;
pub mod nm;
mod normalize;
mod outline;
pub mod part;
pub mod places;
pub mod read;
pub mod shapes;
mod skeleton;
pub mod symbol;
pub mod symbols;
pub mod templates;
pub mod thin;
pub mod without_debug;
