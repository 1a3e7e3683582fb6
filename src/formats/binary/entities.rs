//! A binary as entities: the atoms, the sections and the facts of all its images.

use super::atoms::list::{Atom, Form};
use super::image::record::{Piece, Record};
use super::image::section::Role;
use super::image::{Linkage, Subject};
use super::normalize::emitter::Emitter;
use super::part::Part;
use super::read::Contents;
use super::templates::{Decoded, Templates};
use super::{atoms, labels};
use crate::base::error::Result;
use crate::base::source::Source;
use crate::base::suffixes::without_suffixes;
use crate::base::text::Text;
use crate::formats::scriptc;
use crate::model::artifact::{Artifact, OpenString};
use crate::model::entity::{Entity, Id, Identity, UnitType};
use crate::model::lines::LinesSink;
use foldhash::HashMap;
use std::ops::Range;
use std::sync::OnceLock;
use xxhash_rust::xxh3::xxh3_64;

const UNHELD: &str = "bytes that no symbol holds differ";

/// What an entity is, by its index in the part's own lists.
#[derive(Clone)]
pub enum Item {
    Atom(usize),
    Section(usize),
    Alignment(usize),
    /// The atoms of a section that nothing refers to, in order.
    Leftovers(Range<usize>),
    Fact(usize),
    /// The bytes outside all sections that no reader claimed.
    Outside,
}

pub struct Binary<'a> {
    pub source: &'a Source<'a>,
    pub contents: &'a Contents<'a>,
    pub parts: Vec<Part<'a>>,
    entities: Vec<Entity>,
    items: Vec<Item>,
    /// What one member of an archive may use from another, under a name that is not compared whole.
    promoted: HashMap<&'a [u8], Id>,
}

impl Part<'_> {
    /// A name that is unique only within its image.
    fn qualified(&self, name: &[u8]) -> Text {
        let name = Text::decode(name);
        if self.image.member.is_empty() { name } else { name.suffixed(&format!(" in {}", self.image.member)) }
    }

    /// `last_name` is shared by nameless atoms of one sort in one section.
    fn atom_entity(
        &self,
        atom: &Atom,
        label: Option<Text>,
        last_name: &mut Option<(&'static str, usize, Text)>,
    ) -> Entity {
        let (section, size) = (&self.image.sections[atom.section], atom.range.len());
        let mut nameless = |what: &'static str, unit_type, identity| {
            last_name.take_if(|last| (last.0, last.1) != (what, atom.section));
            let name =
                || self.qualified(format!("<{what} in {}>", self.section_key(atom.section)).as_bytes());
            let name = last_name.get_or_insert_with(|| (what, atom.section, name())).2.clone();
            Entity {
                unproven: Some(UNHELD),
                ..Entity::new(name, unit_type, identity, size.min(section.bytes.len()))
            }
        };
        let symbol = match atom.form {
            Form::Symbol(symbol) | Form::Alias { symbol, .. } => &self.image.symbols[symbol],
            Form::Code => {
                let entity = nameless("code", UnitType::Function, Identity::Internal);
                // Code that cannot be decoded is not known to be a function.
                let Some(label) = label else { return entity };
                return Entity { name: self.qualified(label.as_bytes()), unproven: None, ..entity };
            }
            Form::Stub => return nameless("stub", UnitType::Data, Identity::Content),
            Form::Constant => return nameless("data", UnitType::Data, Identity::Addressed),
            Form::Load { .. } => return nameless("data", UnitType::Data, Identity::Content),
            // Their owners list these, so they are never units themselves.
            Form::JumpTable | Form::Leftover => return nameless("data", UnitType::Module, Identity::Content),
        };
        let is_numbered = symbol.name.last().is_some_and(u8::is_ascii_digit)
            && matches!(atom.form, Form::Symbol(_))
            && section.fixups_in(atom.range.clone()).is_empty();
        let key = without_suffixes(&symbol.name);
        let identity = match (symbol.linkage, section.role) {
            (Linkage::Exported, _) => Identity::Fixed,
            (Linkage::Global, _) if key == symbol.name => Identity::Global,
            (_, Role::Constants) if is_numbered => Identity::Addressed,
            (_, Role::Variables)
                if is_numbered && scriptc::is_string_object(section.slice(atom.range.clone())) =>
            {
                Identity::Addressed
            }
            _ => Identity::Internal,
        };
        let unit_type = if section.role == Role::Code { UnitType::Function } else { UnitType::Data };
        let entity =
            Entity::new(Text::decode(&symbol.name), unit_type, identity, size.min(section.bytes.len()));
        if key == symbol.name { entity } else { Entity { key: Text::decode(&key), ..entity } }
    }
}

impl<'a> Binary<'a> {
    pub fn new(source: &'a Source<'a>, contents: &'a Contents<'a>, templates: &'a Templates) -> Result<Self> {
        let (parts, entities, items, promoted) = Default::default();
        let mut binary = Self { source, contents, parts, entities, items, promoted };
        for image in &contents.images {
            let atoms = atoms::divide(source, image, &contents.ledger, templates)?;
            let (first, sections, by_name, placement) =
                (binary.entities.len() as Id, Vec::new(), HashMap::default(), OnceLock::new());
            let layouts = vec![OnceLock::new(); image.sections.len()];
            let mut part = Part { image, atoms, templates, first, sections, by_name, placement, layouts };
            binary.add_atoms(&mut part);
            binary.add_sections(&mut part);
            binary.add_facts(&mut part);
            binary.parts.push(part);
        }
        if !contents.outside.is_empty() {
            let entity = Entity::new("[headers]".into(), UnitType::Module, Identity::Fixed, 0);
            binary.add(
                Item::Outside,
                Entity { unproven: Some("bytes outside every section and known table differ"), ..entity },
            );
        }
        Ok(binary)
    }

    fn add(&mut self, item: Item, entity: Entity) -> Id {
        self.items.push(item);
        self.entities.push(entity);
        self.entities.len() as Id - 1
    }

    fn add_atoms(&mut self, part: &mut Part<'a>) {
        let (count, mut last_name) =
            (part.atoms.list.len() + 2 * part.image.sections.len() + part.image.facts.len(), None);
        self.entities.reserve(count);
        self.items.reserve(count);
        for (index, (atom, label)) in part.atoms.list.iter().zip(labels::of_atoms(part)).enumerate() {
            let id = self.add(Item::Atom(index), part.atom_entity(atom, label, &mut last_name));
            let Some(symbol) = atom.symbol().map(|symbol| &part.image.symbols[symbol]) else { continue };
            if symbol.linkage != Linkage::Local {
                part.by_name.entry(&symbol.name).or_insert(id);
            }
            if symbol.linkage == Linkage::Global && !part.image.is_linked {
                self.promoted.entry(&symbol.name).or_insert(id);
            }
        }
        let leftovers = &part.atoms.list[part.atoms.leftovers.clone()];
        let mut first = part.atoms.leftovers.start;
        for own in leftovers.chunk_by(|a, b| a.section == b.section) {
            let name = part.qualified(part.section_key(own[0].section).as_bytes());
            let entity = Entity::new(name, UnitType::Module, Identity::Fixed, own.len());
            self.add(Item::Leftovers(first..first + own.len()), Entity { unproven: Some(UNHELD), ..entity });
            first += own.len();
        }
    }

    fn add_sections(&mut self, part: &mut Part<'a>) {
        for (index, section) in part.image.sections.iter().enumerate() {
            let name = |what: &str| part.qualified(format!("{what} {}", part.section_key(index)).as_bytes());
            let is_shared = section.own_name_length.is_none();
            let ids = if section.role == Role::Ignored || section.is_implied {
                [None; 2]
            } else if is_shared {
                let identity =
                    if section.is_ordered && section.size > 0 { Identity::Fixed } else { Identity::Declared };
                let entity = Entity::new(name("section"), UnitType::Module, identity, 0);
                let sequence = section.is_ordered.then(|| xxh3_64(entity.key.as_bytes()));
                let alignment = Entity::new(name("alignment of"), UnitType::Module, Identity::Declared, 0);
                [
                    self.add(Item::Section(index), Entity { sequence, ..entity }),
                    self.add(Item::Alignment(index), alignment),
                ]
                .map(Some)
            } else {
                let entity = Entity::new(name("section"), UnitType::Data, Identity::Content, 0);
                [
                    Some(self.add(
                        Item::Section(index),
                        Entity { unproven: Some("a section without symbols differs"), ..entity },
                    )),
                    None,
                ]
            };
            part.sections.push(ids);
        }
    }

    fn add_facts(&mut self, part: &mut Part<'a>) {
        for (index, fact) in part.image.facts.iter().enumerate() {
            let (unit_type, identity) = match fact.subject {
                Subject::Import => (UnitType::Module, Identity::Declared),
                Subject::Symbol => (UnitType::Data, Identity::Fixed),
                Subject::Header => (UnitType::Module, Identity::Fixed),
            };
            let name = if fact.subject == Subject::Header {
                part.qualified(&fact.name)
            } else {
                Text::decode(&fact.name)
            };
            let key = part.qualified(&without_suffixes(&fact.name));
            let id = self.add(Item::Fact(index), Entity { key, ..Entity::new(name, unit_type, identity, 0) });
            if fact.subject != Subject::Header {
                part.by_name.entry(&fact.name).or_insert(id);
            }
        }
    }

    pub fn item(&self, id: Id) -> (&Part<'a>, &Item) {
        (&self.parts[self.parts.partition_point(|part| part.first <= id) - 1], &self.items[id as usize])
    }

    pub fn atom(&self, id: Id) -> Option<(&Part<'a>, &Atom<'a>)> {
        let (part, &Item::Atom(index)) = self.item(id) else { return None };
        Some((part, &part.atoms.list[index]))
    }

    pub fn bytes(&self, id: Id) -> &'a [u8] {
        self.atom(id).map_or(&[], |(part, atom)| part.image.sections[atom.section].slice(atom.range.clone()))
    }
}

impl<'a> Artifact for Binary<'a> {
    type Scratch<'m>
        = Decoded<'m>
    where
        Self: 'm;

    const NOISE: &'static str = "only addresses or padding moved";
    const REFERS_BY_NAME: bool = false;

    fn entities(&self) -> &[Entity] {
        &self.entities
    }

    fn scratch(&self) -> Self::Scratch<'_> {
        Default::default()
    }

    fn open_string(&self, id: Id) -> Option<OpenString<'_>> {
        let (part, atom) = self
            .atom(id)
            .filter(|(part, atom)| atom.form == Form::Constant && part.image.machine.is_some())?;
        let section = &part.image.sections[atom.section];
        let end =
            section.fixups_in(atom.range.start..section.size).first().map_or(section.size, |it| it.offset);
        let bytes = section.slice(atom.range.start..end);
        let own = &bytes[..memchr::memchr(0, bytes)?];
        let is_message = own.len() > 8 && (own.iter().any(|byte| b"\n %".contains(byte)));
        Some(OpenString { bytes, length: atom.range.len() + atom.trailer, is_message })
    }

    fn normalize<'m>(
        &'m self,
        decoded: &mut Self::Scratch<'m>,
        id: Id,
        sink: &mut impl LinesSink,
    ) -> Result<()> {
        self.source.check_cancelled()?;
        let (part, item) = self.item(id);
        let is_terse = !self.entities[id as usize].identity.is_named() && matches!(item, Item::Atom(_));
        let mut emitter = Emitter::new(part, sink, is_terse);
        match item {
            Item::Atom(index) => emitter.whole_atom(&part.atoms.list[*index], decoded),
            Item::Section(index) => emitter.whole_section(*index),
            Item::Alignment(index) => {
                emitter.alignment(*index);
                sink.end_line(0);
            }
            Item::Leftovers(atoms) => {
                for index in atoms.clone() {
                    sink.reference(part.id_of_atom(index));
                    sink.end_line(part.atoms.list[index].range.start as u64);
                }
            }
            Item::Fact(index) => {
                let fact = &part.image.facts[*index];
                emitter.record(&fact.record, 0);
                match self.promoted.get(&*fact.name).filter(|_| fact.subject == Subject::Import) {
                    Some(&definition) => sink.dependency(definition),
                    None if fact.subject == Subject::Import => sink.hidden(&fact.name),
                    None => {}
                }
                sink.end_line(0);
            }
            Item::Outside => {
                for run in &self.contents.outside {
                    let bytes = &self.contents.ledger.file[run.clone()];
                    emitter.record(Record::default().push(Piece::Bytes(bytes)).end_line(), run.start as u64);
                }
            }
        }
        Ok(())
    }
}
