//! Finds fields that were added to or dropped from the IR's schema, so that each is reported once.

use crate::base::bytes::lossy;
use crate::base::error::Result;
use crate::base::sides::{Side, Sides};
use crate::formats::ir::entities::Ir;
use crate::formats::ir::normalize::Field;
use crate::gate::units::Match;
use crate::model::artifact::Artifact;
use crate::model::entity::{Id, UnitType};
use crate::model::explanation::{Status, Unit};
use crate::model::hunk::Hunk;
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// Each is looked for in every object. Any more are reported where they occur.
const MOST_FIELDS: usize = 1024;

/// New fields are looked for in this many bytes of differing functions, and as many of the header.
const SAMPLED_BYTES: usize = 256 << 10;

/// The keys that each owner has in some of these entities.
fn fields_in(file: &Ir, ids: impl Iterator<Item = Id>) -> Result<HashMap<Vec<u8>, HashSet<Vec<u8>>>> {
    let (mut cursor, mut fields) = (file.scratch(), HashMap::<Vec<u8>, HashSet<Vec<u8>>>::default());
    for id in ids {
        let form = file.normal_form(&mut cursor, id)?;
        form.for_each_object(|owner, object| {
            let keys = match fields.get_mut(owner) {
                Some(keys) => keys,
                None => fields.entry(owner.into()).or_default(),
            };
            for (key, _) in form.members(object) {
                keys.extend((!keys.contains(key.spelling())).then(|| key.spelling().into()));
            }
        });
    }
    Ok(fields)
}

/// Keeps the fields that every object of their owner has, or that none has, as `expected` says.
/// Gives the entities that have each key.
fn census(file: &Ir, fields: &mut Vec<Field>, expected: bool) -> Result<HashMap<Vec<u8>, HashSet<Id>>> {
    let (mut cursor, mut users) = (file.scratch(), HashMap::<Vec<u8>, HashSet<Id>>::default());
    for (id, (_, holder)) in (0..).zip(&file.places) {
        if fields.is_empty() {
            break;
        }
        // Most entities cannot hold a counterexample, and need not be parsed.
        let bytes = file.bytes(&mut cursor, id)?;
        if !fields.iter().any(|it| {
            bytes.contains_str(if expected { &it.owner } else { &it.key }) || it.owner == holder.as_bytes()
        }) {
            continue;
        }
        file.normal_form(&mut cursor, id)?.for_each_object(|owner, object| {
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

/// A field that all of its owners have on one side, in more than one unit, and none on the other, is left out
/// from now on.
pub fn find_changes(files: &mut Sides<Ir>, matches: &[Match]) -> Result<Vec<Unit>> {
    let sampled = Sides::from_fn(|side| {
        let entities = files[side].entities();
        let fits = |bytes: &mut usize, id: usize| {
            (std::mem::replace(bytes, *bytes + entities[id].size) < SAMPLED_BYTES).then_some(id as Id)
        };
        let functions =
            matches.iter().filter(|it| !it.is_equal).filter_map(|it| Some(it.places.paired()?[side]));
        let header = (0..entities.len()).filter(|&id| entities[id].unit_type != UnitType::Function);
        fields_in(&files[side], functions.scan(0, fits).chain(header.scan(0, fits)))
    });
    let (sampled, mut units) = (sampled.transpose()?, Vec::new());
    for side in Side::BOTH {
        let owners = sampled[side]
            .iter()
            .filter_map(|(owner, keys)| Some((owner, keys, sampled[side.other()].get(owner)?)));
        let lone = owners.flat_map(|(owner, keys, others)| {
            keys.difference(others).map(|key| Field { owner: owner.clone(), key: key.clone() })
        });
        let mut fields: Vec<Field> = lone.collect();
        fields.sort();
        fields.truncate(MOST_FIELDS);
        let users = census(&files[side], &mut fields, true)?;
        fields.retain(|field| users.get(&field.key).is_some_and(|users| users.len() > 1));
        census(&files[side.other()], &mut fields, false)?;
        let mut owners: BTreeMap<&[u8], Vec<String>> = BTreeMap::new();
        fields.iter().for_each(|field| owners.entry(&field.key).or_default().push(lossy(&field.owner)));
        for (key, owners) in owners {
            let text =
                format!("\"{}\" in every {} ({} units)", lossy(key), owners.join(", "), users[key].len());
            let hunk = Hunk { path: Some(lossy(key)), ..Hunk::stating([(side, text)]) };
            units.push(Unit::of_file(&format!("schema field {}", lossy(key)), Status::Changed).showing(hunk));
        }
        files[side].own_fields = fields;
    }
    Ok(units)
}
