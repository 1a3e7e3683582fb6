//! Names the functions that have no symbol.

use super::atoms::list::Form;
use super::code::decode::stub_target;
use super::code::instruction::{Access, Function, Operand};
use super::image::address::Target;
use super::image::section::Role;
use super::part::Part;
use super::templates::Decoded;
use crate::base::parallel;
use crate::base::text::Text;
use crate::formats::bytes_text::leading_text;
use crate::formats::{nameless, scriptc};

/// A label for each atom that is nameless code, if that can be decoded.
pub fn of_atoms(Part { image, atoms, templates, .. }: &Part) -> Vec<Option<Text>> {
    let bytes: usize = atoms.list.iter().filter(|it| it.form == Form::Code).map(|it| it.range.len()).sum();
    let string = |operand: &Operand| {
        let place = operand.target.location().filter(|it| {
            operand.access == Access::Address && image.sections[it.section].role != Role::Code
        })?;
        leading_text(image.bytes_from(place)).or_else(|| scriptc::text_of_string(image.bytes_from(place)))
    };
    parallel::map_with(
        atoms.list.len(),
        parallel::threads_for(bytes * 16),
        Decoded::default,
        |decoded, index| {
            let atom =
                Some(&atoms.list[index]).filter(|it| it.form == Form::Code && image.machine.is_some())?;
            let hashes =
                templates.scan(&Function::new(image, atom.section, atom.range.clone()), atom, atoms, decoded);
            let (code, shape) = (&decoded.code, hashes.map_or_else(|| decoded.code.shape(), |it| it.shape));
            let import = code.operands.iter().find_map(|operand| {
                let through_table = operand.target.location().and_then(|place| {
                    match image.sections[place.section].is_stubs {
                        true => stub_target(image, place, usize::MAX),
                        false => image.fixup_at(place).map(|it| it.target),
                    }
                });
                if let Target::Named(name, _) = through_table.unwrap_or(operand.target) {
                    Some(name).filter(|it| !it.starts_with(b"<") && *it != b"0")
                } else {
                    None
                }
            });
            Some(nameless::label(shape, code.operands.iter().find_map(string), import))
        },
    )
}
