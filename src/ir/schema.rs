//! Finds fields that were added to or dropped from the IR's schema, so that each is reported once.

use super::module::Ir;
use crate::bytes::lossy;
use crate::error::Result;
use crate::explain::model::{Id, Module};
use crate::explain::report::{Hunk, Line, Status, Unit, UnitType};
use crate::json::tree::{Tree, Value};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// Each is looked for in every object. Any more are reported where they occur.
const MOST_FIELDS: usize = 1024;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Field {
    pub owner: Vec<u8>,
    pub key: Vec<u8>,
}

/// What sort of object this is: its `kind`, or else the key that it is under.
pub fn owner<'a>(object: Value<'a>, holder: &'a [u8]) -> &'a [u8] {
    object.get("kind").map_or(holder, Value::raw)
}

impl Ir<'_> {
    /// Each object of an entity, with its owner.
    fn for_each_object<'t>(&'t self, tree: &'t Tree<'t>, id: Id, mut each: impl FnMut(&'t [u8], Value<'t>)) {
        let mut stack = vec![(self.places[id as usize].1.as_bytes(), tree.root())];
        while let Some((holder, value)) = stack.pop() {
            if value.is_object() {
                each(owner(value, holder), value);
            }
            let children = value
                .members()
                .map(|(key, value)| (key.spelling(), value))
                .chain(value.elements().map(|element| (holder, element)));
            stack.extend(children.filter(|(_, child)| child.is_object() || child.is_array()));
        }
    }

    /// The offsets, ascending, of the keys that only this side's schema has.
    pub(super) fn own_field_offsets(&self, tree: &Tree, id: Id) -> Vec<usize> {
        let mut offsets = Vec::new();
        if !self.own_fields.is_empty() {
            self.for_each_object(tree, id, |owner, object| {
                let is_own = |key: &Value| {
                    self.own_fields.iter().any(|field| field.owner == owner && field.key == key.spelling())
                };
                offsets.extend(object.members().map(|(key, _)| key).filter(is_own).map(Value::offset));
            });
        }
        offsets.sort_unstable();
        offsets
    }

    /// Keeps the fields that every object of their owner has, or that none has, as `expected` says.
    /// Gives the entities that have each key.
    fn census(&self, fields: &mut Vec<Field>, expected: bool) -> Result<HashMap<Vec<u8>, HashSet<Id>>> {
        let mut users: HashMap<Vec<u8>, HashSet<Id>> = HashMap::default();
        let mut cursor = self.scratch();
        for id in 0..self.places.len() as Id {
            let bytes = crate::source::Reader::slice(&mut cursor, self.places[id as usize].0.clone())?;
            // Most entities cannot hold a counterexample, and need not be parsed.
            let holder = self.places[id as usize].1.as_bytes();
            let is_relevant = |field: &Field| {
                crate::bytes::contains(bytes, if expected { &field.owner } else { &field.key })
                    || field.owner == holder
            };
            if fields.is_empty() {
                break;
            } else if !fields.iter().any(is_relevant) {
                continue;
            }
            self.for_each_object(&self.tree(&mut cursor, id)?, id, |owner, object| {
                fields.retain(|field| {
                    let has_it =
                        field.owner == owner && object.members().any(|(key, _)| key.spelling() == field.key);
                    if has_it {
                        users.entry(field.key.clone()).or_default().insert(id);
                    }
                    field.owner != owner || has_it == expected
                });
            });
        }
        Ok(users)
    }
}

/// Checks the fields that hunks found on one side only. One that all of its owners have there, in
/// more than one unit, and that none has on the other side, is left out from now on.
pub fn find_changes(modules: &mut [Ir; 2]) -> Result<Vec<Unit>> {
    let mut units = Vec::new();
    for side in 0..2 {
        let mut fields: Vec<Field> =
            modules[side].lone_fields.get_mut().expect("inserting cannot panic").drain().collect();
        fields.sort();
        fields.truncate(MOST_FIELDS);
        let users = modules[side].census(&mut fields, true)?;
        fields.retain(|field| users.get(&field.key).is_some_and(|users| users.len() > 1));
        modules[1 - side].census(&mut fields, false)?;
        let mut owners: BTreeMap<&[u8], Vec<String>> = BTreeMap::new();
        fields.iter().for_each(|field| owners.entry(&field.key).or_default().push(lossy(&field.owner)));
        for (key, owners) in owners {
            let text =
                format!("\"{}\" in every {} ({} units)", lossy(key), owners.join(", "), users[key].len());
            let hunk =
                Hunk { path: Some(lossy(key)), lines: vec![Line::on_side(side, text, 0)], ..Hunk::default() };
            let unit =
                Unit::new(format!("schema field {}", lossy(key)).into(), UnitType::Module, Status::Changed);
            units.push(Unit { hunks: Some(vec![hunk]), ..unit });
        }
        modules[side].own_fields.extend(fields);
    }
    Ok(units)
}
