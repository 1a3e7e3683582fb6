//! A binary as entities: the atoms of all its images.

use super::atoms::{Atom, Atoms};
use super::code::Code;
use super::emit::{Emitter, Stubs};
use super::image::{Image, Role};
use crate::demangle::demangle;
use crate::error::Result;
use crate::explain::model::{Entity, Id, Identity, Module, Sink};
use crate::explain::report::UnitType;
use crate::source::Source;
use crate::suffixes::without_suffixes;
use crate::text::Text;
use foldhash::HashMap;

pub struct Part<'a> {
    pub image: &'a Image<'a>,
    pub atoms: Atoms<'a>,
    /// The id of its first atom.
    pub first: Id,
}

pub struct Binary<'a> {
    pub source: &'a Source<'a>,
    pub parts: Vec<Part<'a>>,
    entities: Vec<Entity>,
    /// What one member of an archive may use from another.
    pub globals: HashMap<&'a [u8], Id>,
}

/// Sections of pointers that the loader calls through. No symbol names them.
pub fn is_startup_table(name: &str) -> bool {
    name.contains("init_array")
        || name.contains("fini_array")
        || name.starts_with("__mod_")
        || name == "__init_offsets"
}

fn identity(image: &Image, atom: &Atom) -> Identity {
    let section = &image.sections[atom.section];
    let has_pointers = !section.fixups_in(atom.range.clone()).is_empty();
    // One of scriptc's strings: a reference count of -1, a length, a word of flags, and the text.
    let length = section.number(atom.range.start + 8, 8).unwrap_or(-1);
    let is_immortal_string = section.number(atom.range.start, 8) == Some(-1)
        && (25..96).contains(&(atom.range.len() as i64).wrapping_sub(length))
        && section.number(atom.range.start.saturating_add(24).saturating_add(length as usize), 1) == Some(0);
    let is_numbered = atom.name.last().is_some_and(u8::is_ascii_digit);
    match section.role {
        Role::Variables if atom.name.is_empty() => Identity::Distinct,
        _ if atom.name.is_empty() => Identity::Content,
        _ if atom.is_global && without_suffixes(atom.name) == atom.name => Identity::Exported,
        Role::Constants if is_numbered && !has_pointers && !atom.range.is_empty() => Identity::Content,
        Role::Variables if is_numbered && is_immortal_string && !has_pointers => Identity::Content,
        _ => Identity::Internal,
    }
}

impl<'a> Binary<'a> {
    pub fn new(source: &'a Source<'a>, images: &'a [Image<'a>]) -> Result<Self> {
        let mut binary =
            Self { source, parts: Vec::new(), entities: Vec::new(), globals: HashMap::default() };
        for image in images {
            let first = binary.entities.len() as Id;
            let mut atoms = Atoms::new(source, image)?;
            for atom in &atoms.list {
                let identity = identity(image, atom);
                let unit_type = match image.sections[atom.section].role {
                    Role::Code => UnitType::Function,
                    // Nameless constants are no units: what nothing uses is reported by section.
                    _ if atom.name.is_empty() => UnitType::Module,
                    _ => UnitType::Data,
                };
                if atom.is_global && !image.is_linked {
                    binary.globals.entry(atom.name).or_insert(binary.entities.len() as Id);
                }
                let entity = Entity::new(
                    Text::decode(atom.name),
                    unit_type,
                    identity,
                    atom.range.len().min(source.len()),
                );
                binary.entities.push(Entity { key: Text::decode(&without_suffixes(atom.name)), ..entity });
            }
            for (index, section) in
                image.sections.iter().enumerate().filter(|(_, it)| {
                    is_startup_table(&it.name) && it.role != Role::Other && !image.is_stripped
                })
            {
                atoms.add_section(index, section.size);
                binary.entities.push(Entity::new(
                    section.name.as_str().into(),
                    UnitType::Data,
                    Identity::Fixed,
                    section.bytes.len(),
                ));
            }
            binary.parts.push(Part { image, atoms, first });
        }
        Ok(binary)
    }

    fn atom(&self, id: Id) -> (&Part<'a>, &Atom<'a>) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= id) - 1];
        (part, &part.atoms.list[(id - part.first) as usize])
    }

    pub fn size(&self, id: Id) -> usize {
        self.atom(id).1.range.len()
    }

    pub fn address(&self, id: Id) -> u64 {
        let (part, atom) = self.atom(id);
        part.image.address(atom.start())
    }

    pub fn bytes(&self, id: Id) -> &'a [u8] {
        let (part, atom) = self.atom(id);
        part.image.sections[atom.section].slice(atom.range.clone())
    }
}

impl<'a> Module for Binary<'a> {
    type Scratch<'m>
        = (Code<'m>, Stubs<'m>)
    where
        Self: 'm;

    const NOISE: &'static str = "only addresses moved";
    const REFERS_BY_NAME: bool = false;
    const IS_SLOW_TO_SHOW: bool = true;

    fn entities(&self) -> &[Entity] {
        &self.entities
    }

    fn scratch(&self) -> Self::Scratch<'_> {
        Default::default()
    }

    fn normalize<'m>(
        &'m self,
        (code, stubs): &mut Self::Scratch<'m>,
        id: Id,
        sink: &mut impl Sink,
    ) -> Result<()> {
        self.source.check_cancelled()?;
        let (part, atom) = self.atom(id);
        let mut emitter = Emitter { binary: self, part, stubs, sink };
        match self.entities[id as usize].unit_type {
            UnitType::Function => emitter.function(atom, code),
            _ => emitter.data(atom, self.entities[id as usize].identity.is_named()),
        }
        Ok(())
    }

    fn show_reference(&self, id: Id) -> String {
        let name = &self.entities[id as usize].name;
        demangle(name.as_bytes()).unwrap_or_else(|| name.to_string())
    }

    /// Of one of scriptc's strings, the text says it all.
    fn show_inline(text: String) -> String {
        let string = text.find('"').filter(|_| text.starts_with("ffffffffffffffff"));
        text[string.unwrap_or(0)..].trim_end().into()
    }
}
