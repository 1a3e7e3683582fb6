//! An IR file as entities: its functions and its header entries.

use super::layout::Member;
use super::schema::Field;
use super::source_lines::SourceLines;
use super::{diff, header, normalize};
use crate::bytes::run_length;
use crate::error::Result;
use crate::explain::graph::Labels;
use crate::explain::model::{Entity, Id, Identity, Module, Sink};
use crate::explain::report::{Hunk, UnitType};
use crate::json::stringify::entries;
use crate::json::tree::{Tree, Value};
use crate::source::{Cursor, Reader, Source};
use crate::text::Text;
use crate::units::keys::Keys;
use crate::units::{Step, functions};
use foldhash::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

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

/// No node names a method or a constructor: the back end finds it as `%<class>.<method>`.
fn fix_method_names(entities: &mut [Entity]) {
    let plain = |name: &[u8]| name[run_length(name, |byte| byte == b'%')..].to_vec();
    let class =
        |entity: &Entity| Some(plain(entity.name.as_bytes().strip_prefix(b"classes[")?.strip_suffix(b"]")?));
    let classes: HashSet<Vec<u8>> = entities.iter().filter_map(class).collect();
    for entity in entities.iter_mut().filter(|entity| entity.name.as_bytes().starts_with(b"%")) {
        let name = plain(entity.name.as_bytes());
        if memchr::memchr_iter(b'.', &name).any(|dot| classes.contains(&name[..dot])) {
            entity.identity = Identity::Fixed;
        }
    }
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
                    sequence: (name != key).then(|| xxh3_64(key.as_bytes())),
                    ..Entity::new(name, unit_type, Identity::Fixed, range.len())
                });
                places.push((range, key.clone()));
            }
        }
        fix_method_names(&mut entities);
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

    /// The function that `value` names, if `key` is a field of `owner` that can name one.
    #[inline]
    pub(super) fn referent(&self, owner: Value, key: &[u8], value: Value) -> Option<Id> {
        let can_refer = match key {
            _ if !value.is_string() => false,
            b"callee" | b"jsEntry" | b"entry" | b"helper" => true,
            // On any other node, it is the `.name` that the program can print.
            b"fnName" => owner.get("kind").is_none_or(|kind| kind.is("closure")),
            b"value" | b"name" | b"id" | b"localId" | b"field" | b"pattern" | b"message" | b"className" => {
                false
            }
            // Any other field may name a generated function, whose name no source can spell.
            _ => {
                value.raw().starts_with(b"\"%") && !key.ends_with(b"Name") && !key.ends_with(b"Text")
                    || key.ends_with(b"Helper")
            }
        };
        can_refer.then(|| self.function_named(value.raw()))?
    }

    fn function_named(&self, literal: &[u8]) -> Option<Id> {
        match literal {
            [b'"', name @ .., b'"'] if !name.contains(&b'\\') => self.function_ids.get(name).copied(),
            _ => self.function_ids.get(&Text::from_literal(literal)?).copied(),
        }
    }

    /// Whether this top-level member is a function's own name. Its `sourceName` is what the program prints.
    pub(super) fn is_own_name(&self, id: Id, key: &[u8]) -> bool {
        self.is_function(id) && key == b"name"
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
        normalize::run(self, id, &self.tree(cursor, id)?, sink);
        Ok(())
    }

    fn may_refer_to<'m>(
        modules: [&'m Self; 2],
        cursor: &mut Cursor<'m>,
        id: Id,
        wanted: &[Vec<bool>; 2],
    ) -> Result<bool> {
        // A name that only the candidate defines would be a call to nothing in the baseline.
        let is_wanted = |name| modules[0].function_named(name).is_some_and(|id| wanted[0][id as usize]);
        Ok(wanted[0][..modules[0].function_ids.len()].contains(&true)
            && normalize::strings(cursor.slice(modules[0].places[id as usize].0.clone())?).any(is_wanted))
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
