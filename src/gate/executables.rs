//! The gate's comparison of executables: symbols added, removed or resized, then bytes.

use super::holder;
use crate::base::equality::first_difference;
use crate::base::error::Result;
use crate::base::keyed::Unpaired;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::binary::container::Container;
use crate::formats::binary::symbol::Symbol;
use crate::formats::binary::{load_map, nm, symbols};
use foldhash::HashSet;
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
    #[serde(flatten)]
    pub sizes: Sides<u64>,
}

/// GNU nm leaves out a size of 0.
fn size(symbol: &Symbol) -> u64 {
    symbol.size.unwrap_or(0)
}

/// Drops the symbols that stand at the same point of both lists with the same name and size.
/// Lists are sorted by name, if not always bytewise, so this leaves few.
fn without_unchanged(lists: Sides<&[Symbol]>) -> Sides<Vec<usize>> {
    let (mut left, mut at): (Sides<Vec<usize>>, Sides<usize>) = Default::default();
    while let Some(pair) = Sides::from_fn(|side| lists[side].get(at[side])).paired() {
        let names = pair.map(|symbol| symbol.name);
        let comes_soon =
            |side: Side| lists[side][at[side]..].iter().take(16).any(|it| it.name == names[side.other()]);
        let advances = match names.are_equal() {
            true => Sides::both(true),
            false if comes_soon(Side::Candidate) => Sides::new(false, true),
            false if comes_soon(Side::Baseline) => Sides::new(true, false),
            false => Sides::from_fn(|side| names[side] < names[side.other()]),
        };
        let is_unchanged = advances.are_equal() && pair.map(size).are_equal();
        for side in Side::BOTH.into_iter().filter(|&side| advances[side]) {
            left[side].extend((!is_unchanged).then_some(at[side]));
            at[side] += 1;
        }
    }
    Side::BOTH.into_iter().for_each(|side| left[side].extend(at[side]..lists[side].len()));
    left
}

/// Takes out the symbols whose name both sides have. After a renaming, that is few of many.
fn take_namesakes(unpaired: &mut Unpaired, lists: Sides<&[Symbol]>) -> Unpaired {
    let names: HashSet<&[u8]> = unpaired.0.baseline.iter().map(|&it| lists.baseline[it].name).collect();
    let candidate: Vec<usize> =
        unpaired.0.candidate.extract_if(.., |it| names.contains(lists.candidate[*it].name)).collect();
    let shared: HashSet<&[u8]> = candidate.iter().map(|&it| lists.candidate[it].name).collect();
    let baseline =
        unpaired.0.baseline.extract_if(.., |it| shared.contains(lists.baseline[*it].name)).collect();
    Unpaired(Sides::new(baseline, candidate))
}

/// The resized symbols, and the names that each side alone has.
fn differences(lists: Sides<&[Symbol]>) -> (Vec<Resize>, Sides<Vec<Text>>) {
    // Among symbols that share a name, equal sizes pair first, and the rest in address order.
    let mut unpaired = Unpaired(without_unchanged(lists));
    let mut namesakes = take_namesakes(&mut unpaired, lists);
    namesakes.pair_by(|side, index| (lists[side][index].name, size(&lists[side][index])));
    for (indexes, list) in namesakes.0.as_mut().into_iter().zip(lists) {
        indexes.sort_by_key(|&index| (list[index].address, index));
    }
    let mut pairs = namesakes.pair_by(|side, index| lists[side][index].name);
    namesakes.0.each().for_each(|(side, left)| unpaired.0[side].extend(left));
    pairs.sort_unstable();
    let resize = |pair: Sides<usize>| Resize {
        name: Text::decode(lists.baseline[pair.baseline].name),
        sizes: Sides::from_fn(|side| size(&lists[side][pair[side]])),
    };
    let resized: Vec<Resize> = pairs.into_iter().map(resize).collect();
    let lone = Sides::from_fn(|side| {
        unpaired.0[side].sort_unstable();
        unpaired.0[side].iter().map(|&index| Text::decode(lists[side][index].name)).collect::<Vec<_>>()
    });
    (resized, lone)
}

fn compare_listed(
    baseline: &Container,
    candidate: &Source,
    lists: Sides<&[Symbol]>,
    offset: usize,
) -> Result<Comparison> {
    let holder = || {
        let map = load_map::read(baseline)?;
        load_map::read(&Container::new(candidate))?;
        holder::find(baseline, &map, lists.baseline, candidate, offset)
    };
    let (holder, (resized, lone)) = parallel::join(lists.baseline.len() * 256, holder, || differences(lists));
    let (holder, Sides { baseline: removed, candidate: added }) = (holder?, lone);
    let first = (resized.first().map(|resize| resize.name.prefixed("resized ")))
        .or_else(|| Some(removed.first()?.prefixed("removed ")))
        .or_else(|| Some(added.first()?.prefixed("added ")))
        .or_else(|| Some(holder.as_ref()?.prefixed("bytes in ")))
        .unwrap_or_else(|| format!("byte offset {offset}").into());
    Ok(Comparison { identical: false, first, offset, holder, added, removed, resized })
}

/// Compares two files with `nm`'s text for each. `None` when the bytes are equal.
pub fn with_nm(sources: Sides<&Source>, texts: Sides<&[u8]>) -> Result<Option<Comparison>> {
    let Some(offset) = first_difference(sources)? else { return Ok(None) };
    let lists = parallel::both(texts.baseline.len() * 4, |side| nm::parse(texts[side]));
    compare_listed(&Container::new(sources.baseline), sources.candidate, lists.as_slices(), offset).map(Some)
}

/// Compares two files with their own symbols. `None` when the bytes are equal.
pub fn with_own_symbols(sources: Sides<&Source>) -> Result<Option<Comparison>> {
    let Some(offset) = first_difference(sources)? else { return Ok(None) };
    let Sides { baseline, candidate } = &mut sources.map(Container::new);
    // A container can move to another thread, but not be shared with one.
    let list_candidate = move || {
        let moved = candidate;
        symbols::list(moved)
    };
    let (old, new) = parallel::join(sources.baseline.len(), || symbols::list(baseline), list_candidate);
    compare_listed(baseline, sources.candidate, Sides::new(&old?.symbols, &new?.symbols), offset).map(Some)
}
