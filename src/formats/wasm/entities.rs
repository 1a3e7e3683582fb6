//! A module's parts as entities, and their normal form.

use super::module::{Module, Piece};
use super::operators::{self, Instruction, Operand};
use crate::base::bytes::lossy;
use crate::base::demangle::demangle;
use crate::base::error::{Cause, Result};
use crate::base::hash::mix;
use crate::formats::bytes_text::{self, leading_text};
use crate::formats::{nameless, scriptc};
use crate::model::artifact::{Artifact, Class, Presentation, Shown, Syntax};
use crate::model::entity::{Entity, Id, Identity};
use crate::model::lines::LinesSink;
use crate::model::sink::Sink;
use xxhash_rust::xxh3::xxh3_64;

/// A function's or a global's code without its indexes and numbers, and those numbers.
#[derive(Default)]
pub struct Outline {
    pub shape: u64,
    pub numbers: Vec<u32>,
    first_import: Option<Id>,
    uses_table: bool,
}

impl<'a> Module<'a> {
    fn for_each_instruction(&self, id: Id, mut each: impl FnMut(Instruction<'a>)) -> wasmparser::Result<()> {
        let mut code = self.parts[id as usize]
            .pieces
            .iter()
            .filter_map(|it| if let Piece::Code(code) = it { Some(code.clone()) } else { None });
        code.try_for_each(|code| operators::read(self.file, code, &mut each))
    }

    pub fn outline(&self, id: Id) -> Outline {
        let mut outline = Outline::default();
        // Normalizing reports the damage.
        let _ = self.for_each_instruction(id, |instruction| {
            let is_raw = matches!(instruction.operand, Operand::None | Operand::Local | Operand::RawTypes);
            outline.shape =
                mix(outline.shape, if is_raw { xxh3_64(instruction.bytes) } else { instruction.rest });
            outline.uses_table |=
                matches!(instruction.bytes, [0x11 | 0x13 | 0x25 | 0x26 | 0xfe, ..] | [0xfc, 0x0c..=0xff, ..]);
            match instruction.operand {
                Operand::Number(number) => outline.numbers.push(number),
                Operand::Function(index) => {
                    let import = self
                        .functions
                        .get(index as usize)
                        .filter(|&&it| self.entities[it as usize].identity == Identity::Declared);
                    outline.first_import = outline.first_import.or(import.copied());
                }
                _ => {}
            }
        });
        outline
    }

    /// The string that starts at an address.
    fn string_at(&self, address: u32) -> Option<&'a [u8]> {
        let starts = || self.memory(address.wrapping_sub(1)).first().is_none_or(|&byte| byte == 0);
        leading_text(self.memory(address))
            .filter(|_| starts())
            .or_else(|| scriptc::text_of_wasm_string(self.memory(address)))
    }

    /// A linker may add a table of one empty slot that nothing can reach. That is no unit.
    pub fn drop_unreachable_table(&mut self, outlines: &[Outline]) {
        if let [(id, 1, Some(1))] = self.tables[..]
            && !self.names_tables
            && !outlines.iter().any(|it| it.uses_table)
        {
            self.entities[id as usize].identity = Identity::Content;
        }
    }

    pub fn label_nameless(&mut self, outlines: &[Outline]) {
        for id in std::mem::take(&mut self.nameless) {
            let Outline { shape, numbers, first_import, .. } = &outlines[id as usize];
            let string = numbers.iter().find_map(|&it| self.string_at(it));
            self.entities[id as usize].name = nameless::label(
                *shape,
                string,
                first_import.map(|it| self.entities[it as usize].name.as_bytes()),
            );
        }
    }

    fn index(&self, ids: &[Id], index: u32, sink: &mut impl Sink) {
        match ids.get(index as usize) {
            Some(&id) => sink.reference(id),
            None => sink.text(index.to_string().as_bytes()),
        }
    }

    fn instruction(&self, instruction: &Instruction, sink: &mut impl Sink) {
        let (rest, bytes) = (instruction.rest, instruction.bytes);
        if sink.shows_line() {
            sink.remark(instruction.text().as_bytes());
        }
        match instruction.operand {
            Operand::Local => sink.encoding(bytes, || rest),
            Operand::None | Operand::RawTypes => sink.encoding(bytes, || xxh3_64(bytes)),
            _ => sink.encoding(&rest.to_le_bytes(), || rest),
        }
        match instruction.operand {
            Operand::Function(index) => self.index(&self.functions, index, sink),
            Operand::Global(index) => self.index(&self.globals, index, sink),
            Operand::Type(index) => self.index(&self.types, index, sink),
            Operand::RawTypes => self.all_types.into_iter().for_each(|id| sink.dependency(id)),
            Operand::Number(number) => {
                sink.hidden(&self.moved.get(&number).unwrap_or(&number).to_le_bytes());
                if let Some(string) = sink.shows_line().then(|| self.string_at(number)).flatten() {
                    sink.remark(format!("  ;; {:?}", lossy(string)).as_bytes());
                }
            }
            Operand::None | Operand::Local => {}
        }
    }
}

impl Artifact for Module<'_> {
    type Scratch<'s>
        = ()
    where
        Self: 's;

    const NOISE: &'static str = "only indexes or addresses moved";
    const REFERS_BY_NAME: bool = false;

    fn entities(&self) -> &[Entity] {
        &self.entities
    }

    fn scratch(&self) {}

    fn normalize(&self, (): &mut (), id: Id, sink: &mut impl LinesSink) -> Result<()> {
        let part = &self.parts[id as usize];
        for piece in &part.pieces {
            match piece {
                Piece::Text(text) => sink.text(text.as_bytes()),
                Piece::Function(index) => self.index(&self.functions, *index, sink),
                Piece::Global(index) => self.index(&self.globals, *index, sink),
                Piece::Type(index) => self.index(&self.types, *index, sink),
                Piece::AllTypes => self.all_types.into_iter().for_each(|id| sink.dependency(id)),
                Piece::Bytes(bytes) => bytes_text::write(bytes, 0, sink),
                Piece::EndLine => sink.end_line(0),
                Piece::Code(code) => {
                    let read = operators::read(self.file, code.clone(), |instruction| {
                        self.instruction(&instruction, sink);
                        sink.end_line((instruction.offset - part.range.start) as u64);
                    });
                    read.map_err(|error| {
                        Cause::Malformed(format!("truncated or damaged binary: {error}")).of(self.name)
                    })?;
                }
            }
        }
        if !matches!(part.pieces.last(), Some(Piece::Code(_) | Piece::EndLine)) {
            sink.end_line(0);
        }
        Ok(())
    }
}

impl Presentation for Module<'_> {
    const SYNTAX: Syntax = Syntax { is_machine_code: true, ..Syntax::PLAIN };

    fn show(&self, id: Id) -> Shown {
        match &self.entities[id as usize] {
            entity if entity.identity.is_named() => Shown::Name(
                demangle(entity.name.as_bytes()).unwrap_or_else(|| entity.name.to_string()),
                Class::Name,
            ),
            _ => Shown::Words(|text| text.trim_end().into()),
        }
    }
}
