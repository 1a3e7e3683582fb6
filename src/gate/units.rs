//! Pairs two lists of functions by key, and names the first difference.

use super::digest;
use crate::base::cursor::Cursor;
use crate::base::equality::shared_length;
use crate::base::error::Result;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::base::{keyed, parallel};
use crate::model::comparison::{Comparison, ModuleDifference, Piece};
use crate::model::keys::{self, Keys};
use crate::model::steps::{Function, Step, functions};
use serde::Deserialize;
use std::borrow::Cow;

/// The functions that have one key, by their places in their lists.
#[derive(Clone, Copy)]
pub struct Match {
    pub places: Sides<Option<usize>>,
    pub is_equal: bool,
}

/// The baseline's functions in order, and then those that only the candidate has.
fn match_keys(keys: Sides<&Keys>) -> Vec<Match> {
    let rows = keyed::join(keys.map(Keys::len), |side, index| &keys[side][index]);
    rows.into_iter().map(|places| Match { places, is_equal: false }).collect()
}

/// Pairs the functions, and compares the bytes that splitting has not.
pub fn match_functions(
    sources: Sides<&Source>,
    steps: Sides<&[Step]>,
    keys: Sides<&Keys>,
) -> Result<Vec<Match>> {
    let lists = steps.map(|steps| functions(steps).collect::<Vec<_>>());
    let (mut matches, mut undecided, mut bytes) = (match_keys(keys), Vec::new(), 0);
    for (index, row) in matches.iter_mut().enumerate() {
        let Some(places) = row.places.paired() else { continue };
        let found = Sides::from_fn(|side| lists[side][places[side]]);
        let (steps, pair) = (found.map(|(step, _)| step), found.map(|(_, function)| function));
        row.is_equal = steps.baseline.repeated_at == Some(steps.candidate.start);
        if !row.is_equal && (pair.map(|it| it.range.len()).are_equal() || !pair.map(|it| it.crlf).are_equal())
        {
            undecided.push((index, pair));
            bytes += pair.baseline.range.len();
        }
    }
    let compare = |cursors: &mut Sides<Cursor>, at: usize| same_bytes(cursors, undecided[at].1);
    let verdicts = parallel::map_with(
        undecided.len(),
        parallel::threads_for(bytes / 4),
        || sources.map(Source::cursor),
        compare,
    );
    for (&(index, _), is_equal) in undecided.iter().zip(verdicts) {
        matches[index].is_equal = is_equal?;
    }
    Ok(matches)
}

fn same_bytes(cursors: &mut Sides<Cursor>, pair: Sides<&Function>) -> Result<bool> {
    if pair.baseline.crlf != pair.candidate.crlf {
        return Ok(Sides::from_fn(|side| digest::of_function(&mut cursors[side], pair[side]))
            .transpose()?
            .are_equal());
    }
    let length = pair.baseline.range.len();
    Ok(shared_length(cursors.as_mut(), pair.map(|it| it.range.start), length)? == length)
}

pub fn summarize(keys: Sides<&Keys>, matches: &[Match], module: Option<ModuleDifference>) -> Comparison {
    let (mut changed, mut added, mut removed, mut first) = (Vec::new(), Vec::new(), Vec::new(), None);
    for row in matches.iter().filter(|row| !row.is_equal) {
        let (list, verb, key) = match (row.places.baseline, row.places.candidate) {
            (Some(place), Some(_)) => (&mut changed, "changed ", &keys.baseline[place]),
            (Some(place), None) => (&mut removed, "removed ", &keys.baseline[place]),
            (None, place) => (&mut added, "added ", &keys.candidate[place.expect("a match has a side")]),
        };
        first.get_or_insert_with(|| key.prefixed(verb));
        list.push(Text::clone(key));
    }
    let is_reordered = || matches.iter().any(|row| !row.places.are_equal());
    let first = first
        .or_else(|| Some(module.as_ref()?.label.prefixed("module ")))
        .or_else(|| is_reordered().then(|| "function order".into()));
    Comparison {
        identical: first.is_none(),
        first,
        changed,
        added,
        removed,
        module,
        functions: keys.map(Keys::len),
    }
}

/// A unit set that was built earlier, or by the caller.
#[derive(Deserialize)]
pub struct UnitSet {
    /// Each key with its content hash.
    pub functions: Vec<(Text, Text)>,
    pub module: Vec<Piece>,
}

pub fn compare_sets(sets: Sides<&UnitSet>) -> Comparison {
    let keys = sets.map(|set| {
        keys::unique(set.functions.iter().map(|(key, _)| Cow::Borrowed(key)), set.functions.len())
    });
    let mut matches = match_keys(keys.as_ref());
    for row in &mut matches {
        row.is_equal = Sides::from_fn(|side| Some(&sets[side].functions[row.places[side]?].1)).are_equal();
    }
    let module = (0..sets.baseline.module.len().max(sets.candidate.module.len()))
        .find_map(|index| ModuleDifference::between(sets.map(|set| set.module.get(index))));
    summarize(keys.as_ref(), &matches, module)
}
