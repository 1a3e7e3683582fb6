//! Where a binary's symbols and constants lie among their neighbours.

use super::atoms::list::Form;
use super::entities::Binary;
use super::image::section::Role;
use super::part::Spot;
use crate::formats::bytes_text::is_text;
use crate::formats::scriptc;
use crate::model::entity::Id;

/// An address that a function indexes from, and that may be biased.
pub struct Base {
    pub user: Id,
    pub spot: Spot,
    pub is_in_symbol: bool,
}

/// The distance from a nameless constant to whatever comes next.
#[derive(Clone, Copy)]
pub struct Gap {
    pub size: usize,
    pub most_padding: usize,
    pub section_alignment: u64,
}

impl Binary<'_> {
    /// The symbol before this one, and the alignment that the padding between them shows this one to need.
    pub fn shown_alignment(&self, id: Id) -> Option<(Id, u64)> {
        let (part, atom) = self.atom(id).filter(|(_, atom)| matches!(atom.form, Form::Symbol(_)))?;
        let before =
            part.atoms.holder_before(atom.start().plus(-1)).filter(|&it| part.atoms.list[it].is_exact)?;
        let (section, gap) =
            (&part.image.sections[atom.section], part.atoms.list[before].range.end..atom.range.start);
        let is_empty = section.role == Role::Code
            || section.slice(gap.clone()).iter().all(|&it| it == 0)
                && part.atoms.constant_at(atom.start().plus(-1)).is_none();
        let is_padding = is_empty && gap.len() <= section.most_padding_before(gap.end);
        Some((
            part.id_of_atom(before),
            if is_padding { (gap.len() as u64 + 1).next_power_of_two() } else { 1 },
        ))
    }

    /// Where a variable or a constant that can be a table starts.
    pub fn spot_of_data(&self, id: Id) -> Option<Spot> {
        let (part, atom) = self.atom(id)?;
        let is_table = matches!(atom.form, Form::Symbol(_) | Form::Constant);
        let section = &part.image.sections[atom.section];
        (is_table && section.role.is_data() && !section.is_slots).then(|| part.spot(atom.start()))
    }

    pub fn is_nameless_string(&self, id: Id) -> bool {
        let text = self.bytes(id).split(|&byte| byte == 0).next().unwrap_or_default();
        self.atom(id).is_some_and(|(_, atom)| atom.form == Form::Constant) && text.len() > 1 && is_text(text)
    }

    /// scriptc's string objects are left out, since each says where it ends.
    pub fn is_nameless_variable(&self, id: Id) -> bool {
        self.atom(id).is_some_and(|(part, atom)| {
            atom.form == Form::Constant && part.image.sections[atom.section].role == Role::Variables
        }) && !scriptc::is_string_object(self.bytes(id))
    }

    pub fn gap(&self, id: Id) -> Option<Gap> {
        let (part, atom) =
            self.atom(id).filter(|(_, atom)| atom.form == Form::Constant && atom.trailer == 0)?;
        let section = &part.image.sections[atom.section];
        let most_padding = section.most_padding_before(atom.range.end);
        Some(Gap { size: atom.range.len(), most_padding, section_alignment: section.alignment })
    }

    pub fn doubtful_bases(&self) -> impl Iterator<Item = Base> {
        self.parts.iter().flat_map(|part| {
            let atoms = &part.atoms;
            atoms.inner_bases.iter().filter(|it| !atoms.jump_tables.contains_key(&it.place)).filter_map(
                |it| {
                    // Mach-O keeps a jump table in its function.
                    let (user, holder) = (atoms.holder_at(it.user)?, atoms.holder_at(it.place));
                    let is_in_symbol = holder.is_some_and(|it| atoms.list[it].symbol().is_some());
                    (holder != Some(user)).then(|| Base {
                        user: part.id_of_atom(user),
                        spot: part.spot(it.place),
                        is_in_symbol,
                    })
                },
            )
        })
    }
}
