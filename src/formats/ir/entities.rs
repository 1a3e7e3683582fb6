//! An IR file as entities: its functions and its header entries.

use super::file::Member;
use super::header;
use super::normalize::{self, Field, NormalForm};
use super::source_lines::SourceLines;
use crate::base::bytes::run_length;
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::json::scan::any_string_value;
use crate::base::json::stringify::entries;
use crate::base::json::tree::{Parsed, Tree};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::model::artifact::{Artifact, Mention, Search};
use crate::model::entity::{Entity, Id, Identity, UnitType};
use crate::model::keys::Keys;
use crate::model::lines::LinesSink;
use crate::model::steps::{Step, functions};
use foldhash::{HashMap, HashSet};
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

/// The trees of a larger file would take more time to keep than to parse again.
const LARGEST_KEPT: usize = 1 << 20;

pub struct Ir<'s> {
    pub source: &'s Source<'s>,
    entities: Vec<Entity>,
    /// Each entity's range, and the top-level key that it is under. Functions come first.
    pub places: Vec<(Range<usize>, Text)>,
    function_ids: HashMap<Text, Id>,
    /// For each entity, if the file is in memory and small. One that differs is read up to four times.
    parsed: Vec<Parsed>,
    pub source_lines: SourceLines,
    /// Fields that only this side's schema has. They are reported once, and otherwise left out.
    pub own_fields: Vec<Field>,
}

/// No node names a method or a constructor: the back end finds it as `%<class>.<method>`.
fn fix_method_names(entities: &mut [Entity]) {
    let plain = |name: &[u8]| name[run_length(name, |byte| byte == b'%')..].to_vec();
    let class = |entity: &Entity| Some(plain(entity.name.as_bytes().strip_circumfix(b"classes[", b"]")?));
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
        let keeps_trees = source.in_memory().is_some() && source.len() <= LARGEST_KEPT;
        let parsed = entities.iter().filter(|_| keeps_trees).map(|_| Parsed::default()).collect();
        Ok(Self { source, entities, places, function_ids, parsed, source_lines, own_fields: Vec::new() })
    }

    pub fn bytes<'a>(&self, cursor: &'a mut Cursor, id: Id) -> Result<&'a [u8]> {
        cursor.slice(self.places[id as usize].0.clone())
    }

    pub fn normal_form<'a>(&'a self, cursor: &'a mut Cursor, id: Id) -> Result<NormalForm<'a>> {
        self.source.check_cancelled()?;
        let (range, key) = &self.places[id as usize];
        let bytes = self.bytes(cursor, id)?;
        let tree = match self.parsed.get(id as usize) {
            Some(known) => Tree::parse_once(self.source, range.start, bytes, known),
            None => Tree::parse(self.source, range.start, bytes),
        }?;
        let is_function = self.entities[id as usize].unit_type == UnitType::Function;
        Ok(NormalForm::new(tree, key.as_bytes(), is_function, &self.function_ids, &self.own_fields))
    }
}

impl Artifact for Ir<'_> {
    type Scratch<'m>
        = Cursor<'m>
    where
        Self: 'm;

    const NOISE: &'static str = "only source offsets, formatting or fields of a changed schema differ";

    const NAMES_ONLY_FUNCTIONS: bool = true;

    fn entities(&self) -> &[Entity] {
        &self.entities
    }

    fn scratch(&self) -> Cursor<'_> {
        self.source.cursor()
    }

    fn normalize<'m>(&'m self, cursor: &mut Cursor<'m>, id: Id, sink: &mut impl LinesSink) -> Result<()> {
        self.normal_form(cursor, id).map(|form| form.write(sink))
    }

    /// A name that only the other side defines would be a call to nothing here.
    fn mentions<'m>(
        &'m self,
        cursor: &mut Cursor<'m>,
        id: Id,
        _: &Self,
        _: Search,
        mut test: impl FnMut(Mention) -> bool,
    ) -> Result<bool> {
        let is_wanted = |name: &[u8]| {
            normalize::function_named(&self.function_ids, name).map(Mention::Own).is_some_and(&mut test)
        };
        Ok(any_string_value(self.bytes(cursor, id)?, is_wanted))
    }
}
