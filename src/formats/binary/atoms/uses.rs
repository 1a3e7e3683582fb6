//! Finds the places that code uses and that no symbol is known to hold.

use super::list::{Atom, Atoms, Form, Use};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::source::Source;
use crate::formats::binary::code::instruction::{Access, Function};
use crate::formats::binary::image::Image;
use crate::formats::binary::image::address::Location;
use crate::formats::binary::image::section::{Role, starts_string};
use crate::formats::binary::templates::{Decoded, Templates};

impl<'a> Atoms<'a> {
    /// Also notes the inner bases.
    pub(super) fn uses_in_code(
        &mut self,
        source: &Source,
        image: &Image<'a>,
        templates: &Templates,
    ) -> Result<Vec<Use>> {
        let is_function = |atom: &&Atom| {
            image.sections[atom.section].role == Role::Code && !matches!(atom.form, Form::Alias { .. })
        };
        let functions: Vec<&Atom> = self.list.iter().filter(is_function).collect();
        let threads = parallel::threads_for(functions.iter().map(|atom| atom.range.len() * 16).sum());
        let order = templates.next_order(functions.len());
        let uses = parallel::map_with(functions.len(), threads, Decoded::default, |decoded, index| {
            let atom = functions[order(index)];
            let function = Function::new(image, atom.section, atom.range.clone());
            templates.scan(&function, atom, self, decoded);
            let (code, is_nameless) = (&decoded.code, atom.symbol().is_none() || atom.is_open_code(image));
            let uses = code.operands.iter().filter_map(|operand| {
                let place = operand.target.location().filter(|_| operand.access != Access::Partial)?;
                if function.offset_of(operand.target).is_some()
                    && !(is_nameless && operand.access == Access::Call)
                {
                    return None;
                }
                // A size that was inferred may take in nameless constants.
                let is_open = |atom: &Atom| {
                    !atom.is_exact && image.sections[atom.section].role.is_data() || atom.is_open_code(image)
                };
                let user = function.start.plus(code.instructions[operand.instruction].offset as i64);
                self.holder_at(place).is_none_or(|it| is_open(&self.list[it])).then_some(Use {
                    place,
                    access: operand.access,
                    user,
                })
            });
            // Linkers fill with traps between functions, also before one that is only jumped to.
            let after_fill =
                is_nameless.then(|| code.after_traps()).into_iter().flatten().filter_map(|offset| {
                    let place = function.start.plus(offset as i64);
                    image.address(place).is_multiple_of(16).then_some(Use {
                        place,
                        access: Access::Call,
                        user: place,
                    })
                });
            // A field of the first element counts as the start.
            let is_start = |place: Location| match self.holder_at(place).map(|it| &self.list[it].range) {
                Some(range) => place.offset as usize - range.start < (range.len() / 4).clamp(1, 32),
                None => {
                    place.offset >= 0 && starts_string(&image.sections[place.section], place.offset as usize)
                }
            };
            let bases =
                code.indexed.iter().filter(|&&(_, place)| !is_start(place)).map(|&(instruction, place)| {
                    let user = function.start.plus(code.instructions[instruction].offset as i64);
                    Use { place, access: Access::Address, user }
                });
            source.check_cancelled().map(|()| (uses.chain(after_fill).collect(), bases.collect()))
        });
        let (uses, bases): (Vec<Vec<Use>>, Vec<Vec<Use>>) = uses.into_iter().collect::<Result<_>>()?;
        self.inner_bases = bases.concat();
        Ok((0..uses.len()).flat_map(|index| &uses[order(index)]).copied().collect())
    }
}
