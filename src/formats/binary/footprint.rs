//! What a binary costs: its code and data, without padding.

use super::atoms::divide_roughly;
use super::atoms::list::Form;
use super::code::instruction::Function;
use super::image::section::Role;
use super::read::{Contents, Symbols, read};
use crate::base::error::Result;
use crate::base::source::Source;
use crate::formats::wasm::module::{Module, is_module};
use crate::model::entity::UnitType;

#[derive(Clone, Default)]
pub struct Footprint {
    pub code: usize,
    pub data: usize,
    /// The names of the functions that it defines.
    pub functions: Vec<Vec<u8>>,
}

impl Footprint {
    /// `source` is in memory.
    pub fn read(source: &Source) -> Result<Self> {
        match source.in_memory().is_some_and(is_module) {
            true => Module::read(source).map(|module| Self::of_wasm(&module)),
            false => read(source, Symbols::Own).map(|contents| Self::of(&contents)),
        }
    }

    pub fn of_wasm(module: &Module) -> Self {
        let code =
            module.entities.iter().filter(|it| it.unit_type == UnitType::Function).map(|it| it.size).sum();
        Self { code, data: module.segments.iter().map(|it| it.bytes.len()).sum(), functions: Vec::new() }
    }

    pub fn of(contents: &Contents) -> Self {
        let mut footprint = Self::default();
        for image in &contents.images {
            let (atoms, _) = divide_roughly(image, &contents.ledger);
            footprint.data += image
                .sections
                .iter()
                .filter(|it| it.role.is_data())
                .map(|it| it.size)
                .fold(0, usize::saturating_add);
            let mut last_end = None;
            for atom in &atoms.list {
                let (section, range) = (&image.sections[atom.section], atom.range.clone());
                let symbol = atom.symbol().filter(|_| section.role == Role::Code);
                footprint.functions.extend(symbol.map(|it| image.symbols[it].name.to_vec()));
                match (atom.form, section.role) {
                    (Form::Alias { .. } | Form::Stub, _) => {}
                    (_, Role::Code) => {
                        // Zeros may be the end of an instruction.
                        let is_fill = |&start: &usize| {
                            section.slice(start..range.end).first().is_some_and(|&it| it != 0)
                                && Function::new(image, atom.section, start..range.end).padding_length()
                                    == range.end - start
                        };
                        let room = if atom.is_exact {
                            0
                        } else {
                            section.most_padding_before(range.end).min(range.len()).min(64)
                        };
                        footprint.code +=
                            (range.end - room..range.end).find(is_fill).unwrap_or(range.end) - range.start;
                    }
                    (_, role) if role.is_data() => {
                        let gap = last_end
                            .replace((atom.section, range.end))
                            .filter(|it| it.0 == atom.section)
                            .map_or(0..0, |it| it.1..range.start);
                        if gap.len() <= section.most_padding_before(range.start)
                            && section.slice(gap.clone()).iter().all(|&it| it == 0)
                        {
                            footprint.data -= gap.len();
                        }
                    }
                    _ => {}
                }
            }
        }
        footprint
    }
}
