//! Pairs two lists of units by key, and names the first difference.

use super::keys::Keys;
use super::{Function, Piece, Step, digest, functions};
use crate::error::Result;
use crate::parallel;
use crate::source::{Cursor, Source, shared_length};
use crate::text::Text;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

const EXCERPT_WIDTH: usize = 160;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub identical: bool,
    pub first: Option<Text>,
    pub changed: Vec<Text>,
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub module: Option<ModuleDifference>,
    pub functions: Sides<usize>,
}

#[derive(Debug, Serialize)]
pub struct Sides<T> {
    pub baseline: T,
    pub candidate: T,
}

impl<T> From<[T; 2]> for Sides<T> {
    fn from([baseline, candidate]: [T; 2]) -> Self {
        Self { baseline, candidate }
    }
}

#[derive(Debug, Serialize)]
pub struct ModuleDifference {
    pub label: Text,
    pub baseline: Option<Text>,
    pub candidate: Option<Text>,
}

impl ModuleDifference {
    /// `None` when the two pieces have the same text, or both are missing.
    pub fn between(pieces: [Option<&Piece>; 2]) -> Option<Self> {
        let texts = pieces.map(|piece| piece.map(|piece| &piece.text));
        let label = pieces[0].or(pieces[1]).filter(|_| texts[0] != texts[1])?.label.clone();
        let [baseline, candidate] = texts.map(|text| text.map(|text| text.clip(EXCERPT_WIDTH)));
        Some(Self { label, baseline, candidate })
    }
}

/// What became of a baseline unit.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// The candidate unit at this index has the same key and content.
    Kept(usize),
    Changed(usize),
    Removed,
}

/// For each baseline key, the place of the same key in the candidate.
pub fn partners([baseline, candidate]: [&Keys; 2]) -> Vec<Option<usize>> {
    let mut expected = 0;
    let find = |key| {
        let in_order = candidate.get_index(expected) == Some(key);
        let found = if in_order { Some(expected) } else { candidate.get_index_of(key) }?;
        expected = found + 1;
        Some(found)
    };
    baseline.iter().map(find).collect()
}

/// The fate of each baseline function, by its bytes.
pub fn function_fates(sources: [&Source; 2], steps: [&[Step]; 2], keys: [&Keys; 2]) -> Result<Vec<Fate>> {
    let [ours, theirs] = steps.map(|steps| functions(steps).collect::<Vec<_>>());
    let mut undecided = Vec::new();
    let mut bytes = 0;
    let decide = |(index, partner): (usize, Option<usize>)| {
        let Some(partner) = partner else { return Fate::Removed };
        let ((step, a), (other_step, b)) = (ours[index], theirs[partner]);
        if step.twin == Some(other_step.start) {
            return Fate::Kept(partner);
        } else if a.range.len() == b.range.len() || a.crlf != b.crlf {
            undecided.push((index, partner));
            bytes += a.range.len();
        }
        Fate::Changed(partner)
    };
    let mut fates: Vec<Fate> = partners(keys).into_iter().enumerate().map(decide).collect();
    let compare = |cursors: &mut [Cursor; 2], n: usize| {
        same_bytes(cursors, ours[undecided[n].0].1, theirs[undecided[n].1].1)
    };
    let threads = parallel::threads_for(bytes / 4);
    let verdicts = parallel::map_with(undecided.len(), threads, || sources.map(Source::cursor), compare);
    for (&(index, partner), same) in undecided.iter().zip(verdicts) {
        if same? {
            fates[index] = Fate::Kept(partner);
        }
    }
    Ok(fates)
}

fn same_bytes(cursors: &mut [Cursor; 2], a: &Function, b: &Function) -> Result<bool> {
    if a.crlf != b.crlf {
        return Ok(digest::of_function(&mut cursors[0], a)? == digest::of_function(&mut cursors[1], b)?);
    }
    Ok(shared_length(cursors.each_mut(), [a.range.start, b.range.start], a.range.len())? == a.range.len())
}

pub fn summarize(keys: [&Keys; 2], fates: &[Fate], module: Option<ModuleDifference>) -> Comparison {
    let (mut changed, mut removed, mut first) = (Vec::new(), Vec::new(), None);
    let mut is_new = vec![true; keys[1].len()];
    let mut reordered = false;
    for (index, (key, &fate)) in keys[0].iter().zip(fates).enumerate() {
        if let Fate::Kept(partner) | Fate::Changed(partner) = fate {
            is_new[partner] = false;
            reordered |= partner != index;
        }
        let (list, verb) = match fate {
            Fate::Kept(_) => continue,
            Fate::Changed(_) => (&mut changed, "changed "),
            Fate::Removed => (&mut removed, "removed "),
        };
        first.get_or_insert_with(|| key.prefixed(verb));
        list.push(Text::clone(key));
    }
    let added: Vec<Text> =
        keys[1].iter().zip(is_new).filter(|(_, new)| *new).map(|(key, _)| Text::clone(key)).collect();
    let first = first
        .or_else(|| Some(added.first()?.prefixed("added ")))
        .or_else(|| Some(module.as_ref()?.label.prefixed("module ")))
        .or_else(|| reordered.then(|| "function order".into()));
    let functions = keys.map(|keys| keys.len()).into();
    Comparison { identical: first.is_none(), first, changed, added, removed, module, functions }
}

/// A unit set that was built earlier, or by the caller.
#[derive(Deserialize)]
pub struct UnitSet {
    /// Each key with its content hash.
    pub functions: Vec<(Text, Text)>,
    pub module: Vec<Piece>,
}

pub fn unit_sets(sets: &[UnitSet; 2]) -> Comparison {
    let keys = sets.each_ref().map(|set| {
        super::keys::unique(set.functions.iter().map(|(key, _)| Cow::Borrowed(key)), set.functions.len())
    });
    let fate = |(partner, (_, hash)): (Option<usize>, &(Text, Text))| match partner {
        Some(partner) if sets[1].functions[partner].1 == *hash => Fate::Kept(partner),
        Some(partner) => Fate::Changed(partner),
        None => Fate::Removed,
    };
    let fates: Vec<Fate> = partners(keys.each_ref()).into_iter().zip(&sets[0].functions).map(fate).collect();
    let module = (0..sets[0].module.len().max(sets[1].module.len()))
        .find_map(|index| ModuleDifference::between(sets.each_ref().map(|set| set.module.get(index))));
    summarize(keys.each_ref(), &fates, module)
}
