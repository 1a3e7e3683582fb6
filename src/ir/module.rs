//! An IR file as entities: its functions and its header entries.

use super::layout::Member;
use super::schema::Field;
use super::source_lines::SourceLines;
use super::{diff, header, normalize};
use crate::error::Result;
use crate::explain::graph::Labels;
use crate::explain::model::{Entity, Id, Identity, Module, Sink};
use crate::explain::report::{Hunk, UnitType};
use crate::json::stringify::entries;
use crate::json::tree::Tree;
use crate::json::validate;
use crate::source::{Cursor, Reader, Source};
use crate::text::Text;
use crate::units::keys::Keys;
use crate::units::{Step, functions};
use foldhash::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Mutex;

pub struct Ir<'s> {
    pub source: &'s Source<'s>,
    entities: Vec<Entity>,
    /// Each entity's range, and the top-level key that it is under. Functions come first.
    pub places: Vec<(Range<usize>, Text)>,
    function_ids: HashMap<Text, Id>,
    pub(super) source_lines: SourceLines,
    /// Fields that hunks found only on this side: perhaps a change of schema.
    pub(super) lone_fields: Mutex<HashSet<Field>>,
    /// Fields that only this side's schema has. They are reported once, and otherwise left out.
    pub(super) own_fields: HashSet<Field>,
}

impl<'s> Ir<'s> {
    pub fn read(source: &'s Source<'s>, steps: &[Step], keys: &Keys, members: Vec<Member>) -> Result<Self> {
        let (mut entities, mut places, mut function_ids) = (Vec::new(), Vec::new(), HashMap::default());
        for ((_, function), key) in functions(steps).zip(keys) {
            function_ids.insert(Text::clone(key), entities.len() as Id);
            entities.push(Entity::new(
                Text::clone(key),
                UnitType::Function,
                Identity::Internal,
                function.range.len(),
            ));
            places.push((function.range.clone(), "functions".into()));
        }
        let mut entry_file = None;
        // Only the order within a member can matter.
        let mut members = entries(members.into_iter());
        members.sort_keys();
        for (key, range) in members {
            if key.as_bytes() == b"sourceFile" {
                entry_file = Text::from_literal(&source.read(range.clone())?);
            }
            let unit_type = if key.as_bytes() == b"globals" { UnitType::Data } else { UnitType::Module };
            for (name, range) in header::named_entries(source, &key, range)? {
                entities.push(Entity {
                    ordered: name != key,
                    ..Entity::new(name, unit_type, Identity::Fixed, range.len())
                });
                places.push((range, key.clone()));
            }
        }
        let source_lines = SourceLines::new(source.path(), entry_file);
        Ok(Self {
            source,
            entities,
            places,
            function_ids,
            source_lines,
            lone_fields: Mutex::default(),
            own_fields: HashSet::default(),
        })
    }

    pub fn is_function(&self, id: Id) -> bool {
        self.entities[id as usize].unit_type == UnitType::Function
    }

    /// The function that the string literal `value` names, if `key` is a field that can name one.
    #[inline]
    pub(super) fn referent(&self, key: &[u8], value: &[u8]) -> Option<Id> {
        let can_refer = match key {
            b"callee" | b"fnName" | b"jsEntry" | b"entry" | b"helper" => true,
            b"value" | b"name" | b"id" | b"localId" | b"field" | b"pattern" | b"message" | b"className" => {
                false
            }
            // Any other field may name a generated function, whose name no source can spell.
            _ => {
                value.starts_with(b"\"%") && !key.ends_with(b"Name") && !key.ends_with(b"Text")
                    || key.ends_with(b"Helper")
            }
        };
        if !can_refer {
            return None;
        }
        match value {
            [b'"', name @ .., b'"'] if !name.contains(&b'\\') => self.function_ids.get(name).copied(),
            _ => self.function_ids.get(&Text::from_literal(value)?).copied(),
        }
    }

    /// Whether this top-level member of a function only spells the function's name.
    pub(super) fn is_own_name(&self, id: Id, key: &[u8], value: &[u8]) -> bool {
        let spells_name =
            || Text::from_literal(value).is_some_and(|text| text == self.entities[id as usize].name);
        self.is_function(id) && (key == b"name" || key == b"sourceName" && spells_name())
    }

    pub(super) fn tree<'a>(&self, cursor: &'a mut Cursor, id: Id) -> Result<Tree<'a>> {
        let range = &self.places[id as usize].0;
        Tree::parse(self.source, range.start, cursor.slice(range.clone())?)
    }
}

impl Module for Ir<'_> {
    type Scratch<'m>
        = Cursor<'m>
    where
        Self: 'm;

    const NOISE: &'static str = "only source offsets, formatting or fields of a changed schema differ";

    fn entities(&self) -> &[Entity] {
        &self.entities
    }

    fn scratch(&self) -> Cursor<'_> {
        self.source.cursor()
    }

    fn normalize<'m>(&'m self, cursor: &mut Cursor<'m>, id: Id, sink: &mut impl Sink) -> Result<()> {
        self.source.check_cancelled()?;
        let left_out = if self.own_fields.is_empty() {
            Vec::new()
        } else {
            self.own_field_offsets(&self.tree(cursor, id)?, id)
        };
        let range = &self.places[id as usize].0;
        let bytes = cursor.slice(range.clone())?;
        validate(self.source, range.start, bytes)?;
        normalize::run(self, id, bytes, &left_out, sink);
        Ok(())
    }

    fn may_refer_to<'m>(&'m self, cursor: &mut Cursor<'m>, id: Id, wanted: &[bool]) -> Result<bool> {
        Ok(normalize::references(self, cursor.slice(self.places[id as usize].0.clone())?)
            .any(|id| wanted[id as usize]))
    }

    fn hunks<'m>(
        modules: [&'m Self; 2],
        [ours, theirs]: &mut [Cursor<'m>; 2],
        ids: [Id; 2],
        labels: &Labels,
    ) -> Result<Vec<Hunk>> {
        let trees = [modules[0].tree(ours, ids[0])?, modules[1].tree(theirs, ids[1])?];
        Ok(diff::hunks(
            [0, 1].map(|side| diff::Side::new(modules[side], ids[side], &trees[side], &labels[side])),
        ))
    }
}
