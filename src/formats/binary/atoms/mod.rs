//! Divides an image's sections into atoms, so that each byte is in one, was claimed by a reader, or is padding.
//!
//! Symbols come first. The code between them is cut where functions start and where something leads, and
//! then the data likewise.

mod constants;
pub mod list;
mod tables;
mod uses;

use super::image::Image;
use super::image::ledger::Ledger;
use super::templates::Templates;
use crate::base::error::Result;
use crate::base::source::Source;
use list::Atoms;

/// The symbols and the code between them, which is enough to tell their sizes. Gives how many are symbols.
pub fn divide_roughly<'a>(image: &Image<'a>, ledger: &Ledger) -> (Atoms<'a>, usize) {
    let mut atoms = Atoms::default();
    atoms.add_symbols(image, ledger);
    atoms.index_holders();
    let symbols = atoms.list.len();
    atoms.add_nameless_code(image);
    (atoms, symbols)
}

pub fn divide<'a>(
    source: &Source,
    image: &Image<'a>,
    ledger: &Ledger,
    templates: &Templates,
) -> Result<Atoms<'a>> {
    let (mut atoms, symbols) = divide_roughly(image, ledger);
    let uses = atoms.uses_in_code(source, image, templates)?;
    atoms.divide_nameless_code(image, symbols, &uses);
    atoms.index_holders();
    constants::add(&mut atoms, image, ledger, uses);
    Ok(atoms)
}
