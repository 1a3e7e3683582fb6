//! The gate's comparison of executables: symbols added, removed or resized, then bytes.

use super::container::Container;
use super::{Symbol, holder, layout, nm, symbols};
use crate::error::Result;
use crate::keyed::Unpaired;
use crate::parallel;
use crate::source::{Source, first_difference};
use crate::text::Text;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub identical: bool,
    pub first: Text,
    pub offset: usize,
    pub holder: Option<Text>,
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub resized: Vec<Resize>,
}

#[derive(Debug, Serialize)]
pub struct Resize {
    pub name: Text,
    pub baseline: u64,
    pub candidate: u64,
}

/// GNU nm leaves out a size of 0.
fn size(symbol: &Symbol) -> u64 {
    symbol.size.unwrap_or(0)
}

/// Drops the symbols that stand at the same point of both lists with the same name and size.
/// Lists are sorted by name, if not always bytewise, so this leaves few.
fn without_unchanged([ours, theirs]: [&[Symbol]; 2]) -> [Vec<usize>; 2] {
    let mut left = [Vec::new(), Vec::new()];
    let (mut a, mut b) = (0, 0);
    while a < ours.len() && b < theirs.len() {
        let same_name = ours[a].name == theirs[b].name;
        let unchanged = same_name && size(&ours[a]) == size(&theirs[b]);
        let was_added = || theirs[b..].iter().take(16).any(|symbol| symbol.name == ours[a].name);
        let was_removed = || ours[a..].iter().take(16).any(|symbol| symbol.name == theirs[b].name);
        let advance = match same_name {
            true => [true, true],
            false if was_added() => [false, true],
            false if was_removed() => [true, false],
            false => [ours[a].name < theirs[b].name, ours[a].name > theirs[b].name],
        };
        for (side, at) in [&mut a, &mut b].into_iter().enumerate().filter(|(side, _)| advance[*side]) {
            left[side].extend((!unchanged).then_some(*at));
            *at += 1;
        }
    }
    left[0].extend(a..ours.len());
    left[1].extend(b..theirs.len());
    left
}

fn compare_listed(
    baseline: &Container,
    candidate: &Source,
    lists: [&[Symbol]; 2],
    offset: usize,
) -> Result<Comparison> {
    let layout = layout::read(baseline)?;
    layout::read(&Container::new(candidate))?;
    let holder = holder::find(baseline, &layout, lists[0], candidate, offset)?;

    // Among symbols that share a name, equal sizes pair first, and the rest in address order.
    let mut unpaired = Unpaired(without_unchanged(lists));
    unpaired.pair_by(|side, index| (lists[side][index].name, size(&lists[side][index])));
    for (indexes, list) in unpaired.0.iter_mut().zip(lists) {
        indexes.sort_by_key(|&index| (list[index].address, index));
    }
    let mut pairs = unpaired.pair_by(|side, index| lists[side][index].name);
    pairs.sort_unstable();
    let resize = |[a, b]: [usize; 2]| Resize {
        name: Text::decode(lists[0][a].name),
        baseline: size(&lists[0][a]),
        candidate: size(&lists[1][b]),
    };
    let resized: Vec<Resize> = pairs.into_iter().map(resize).collect();
    let [removed, added] = [0, 1].map(|side| {
        unpaired.0[side].sort_unstable();
        unpaired.0[side].iter().map(|&index| Text::decode(lists[side][index].name)).collect::<Vec<_>>()
    });

    let first = (resized.first().map(|resize| resize.name.prefixed("resized ")))
        .or_else(|| Some(removed.first()?.prefixed("removed ")))
        .or_else(|| Some(added.first()?.prefixed("added ")))
        .or_else(|| Some(holder.as_ref()?.prefixed("bytes in ")))
        .unwrap_or_else(|| format!("byte offset {offset}").into());
    Ok(Comparison { identical: false, first, offset, holder, added, removed, resized })
}

/// Compares two files with `nm`'s text for each. `None` when the bytes are equal.
pub fn with_nm(sources: [&Source; 2], texts: [&[u8]; 2]) -> Result<Option<Comparison>> {
    let Some(offset) = first_difference(sources)? else { return Ok(None) };
    let [ours, theirs] = parallel::both(texts[0].len() * 4, |side| nm::parse(texts[side]));
    compare_listed(&Container::new(sources[0]), sources[1], [&ours, &theirs], offset).map(Some)
}

/// Compares two files with their own symbols. `None` when the bytes are equal.
pub fn with_own_symbols(sources: [&Source; 2]) -> Result<Option<Comparison>> {
    let Some(offset) = first_difference(sources)? else { return Ok(None) };
    let [baseline, candidate] = &mut sources.map(Container::new);
    // A container can move to another thread, but not be shared with one.
    let list_candidate = move || {
        let moved = candidate;
        symbols::list(moved)
    };
    let (ours, theirs) = parallel::join(sources[0].len(), || symbols::list(baseline), list_candidate);
    compare_listed(baseline, sources[1], [&ours?.symbols, &theirs?.symbols], offset).map(Some)
}
