//! Gives each unit of an artifact a key of its own.

use super::steps::{Step, numbered};
use crate::base::text::Text;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt};
use indexmap::IndexSet;
use std::borrow::Cow;

/// Keys in artifact order, which can also be looked up.
pub type Keys<'a> = IndexSet<Cow<'a, Text>, RandomState>;

/// A name that is taken gets the first free suffix of `#2`, `#3` and so on.
pub fn unique<'a>(names: impl Iterator<Item = Cow<'a, Text>>, expected: usize) -> Keys<'a> {
    let mut keys = Keys::with_capacity_and_hasher(expected, RandomState::default());
    let mut last_suffixes = HashMap::new();
    for name in names {
        let (holder, is_free) = keys.insert_full(name);
        if !is_free {
            let suffix = last_suffixes.entry(holder).or_insert(1usize);
            loop {
                *suffix += 1;
                if keys.insert(Cow::Owned(keys[holder].suffixed(&format!("#{suffix}")))) {
                    break;
                }
            }
        }
    }
    keys
}

pub fn of_functions(steps: &[Step]) -> Keys<'_> {
    let names = numbered(steps).filter_map(|(line, step)| {
        Some(match &step.function.as_ref()?.name {
            Some(name) => Cow::Borrowed(name),
            None => Cow::Owned(format!("<line {}>", line + step.lines_before).into()),
        })
    });
    unique(names, steps.len())
}
