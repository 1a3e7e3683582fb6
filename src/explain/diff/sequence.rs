//! Aligns two sequences.

use super::subsequence;
use crate::base::sides::{Side, Sides};
use foldhash::HashMap;
use std::hash::Hash;

/// Items are aligned a window at a time, because aligning is quadratic.
const WINDOWS: [usize; 2] = [64, 256];

/// For a stretch that is mostly new. The table of such a window takes a few megabytes.
const WIDEST_WINDOW: usize = 4096;

/// After a stretch that is mostly new, this many equal items in a row bring the sides back in line.
const ANCHOR: usize = 32;

/// How far aligning again may shift items beyond where they are.
const DRIFT: usize = 6;

/// An item's index in the baseline, in the candidate, or in both.
pub type Places = Sides<Option<usize>>;

pub fn is_shared(places: &Places) -> bool {
    places.baseline.is_some() && places.candidate.is_some()
}

/// Every item of both sides in order, with equal items together.
pub fn align<T: Copy + Eq + Hash>(items: Sides<&[T]>) -> Vec<Places> {
    let longer = items.baseline.len().max(items.candidate.len());
    let (mut rows, mut at) = (Vec::with_capacity(longer + longer / 4 + 8), Sides::both(0));
    loop {
        let equal =
            Sides::from_fn(|side| &items[side][at[side]..]).zip().take_while(Sides::are_equal).count();
        rows.extend((0..equal).map(|step| at.map(|start| Some(start + step))));
        let start = at.map(|start| start + equal);
        let rest = Sides::from_fn(|side| &items[side][start[side]..]);
        if rest.into_iter().all(<[T]>::is_empty) {
            return rows;
        }
        let window = WINDOWS.into_iter().find_map(|size| align_window(rest, size)).unwrap_or_else(|| {
            let anchor = find_anchor(rest);
            align_stretch(Sides::from_fn(|side| &rest[side][..anchor[side]]))
        });
        at = append(&mut rows, start, &window);
    }
}

/// Adds the rows of a window that begins at `start`, and gives where it ends.
fn append(rows: &mut Vec<Places>, start: Sides<usize>, window: &[Places]) -> Sides<usize> {
    rows.extend(window.iter().map(|row| Sides::from_fn(|side| Some(start[side] + row[side]?))));
    Sides::from_fn(|side| start[side] + window.iter().filter(|row| row[side].is_some()).count())
}

/// Rows for some of the first `size` items, unless too few of them match to trust it.
fn align_window<T: Copy + Eq + Hash>(items: Sides<&[T]>, size: usize) -> Option<Vec<Places>> {
    let mut rows = align_stretch(items.map(|items| &items[..items.len().min(size)]));
    if items.into_iter().any(|items| items.len() > size) {
        let is_matched = rows.iter().filter(|row| is_shared(row)).count() * 3 >= size * 2;
        // The end of a window is aligned without knowing what follows, so it is done again.
        let last_shared = rows[..rows.len() / 2].iter().rposition(is_shared).filter(|_| is_matched)?;
        rows.truncate(last_shared + 1);
    }
    Some(rows)
}

/// Where the nearest long run that both sides have ends, or else their ends.
fn find_anchor<T: Copy + Eq + Hash>(items: Sides<&[T]>) -> Sides<usize> {
    let mut seen: Sides<HashMap<&[T], usize>> = Sides::default();
    let mut meet = |side: Side, at: usize| {
        // It is enough to note the baseline's runs now and then.
        let run = items[side]
            .get(at..at + ANCHOR)
            .filter(|_| side == Side::Candidate || at.is_multiple_of(ANCHOR / 2))?;
        seen[side].entry(run).or_insert(at);
        let other = *seen[side.other()].get(run)?;
        Some(Sides::from_fn(|it| ANCHOR + if it == side { at } else { other }))
    };
    (0..items.baseline.len().max(items.candidate.len()))
        .find_map(|at| Side::BOTH.into_iter().find_map(|side| meet(side, at)))
        .unwrap_or(items.map(<[T]>::len))
}

/// Aligns a stretch of any length, and keeps a tail that the sides share in one piece.
fn align_stretch<T: Copy + Eq + Hash>(items: Sides<&[T]>) -> Vec<Places> {
    let tail = items.map(|it| it.iter().rev()).zip().take_while(Sides::are_equal).count();
    let heads = items.map(|it| &it[..it.len() - tail]);
    let (mut rows, mut at) = (Vec::new(), Sides::both(0));
    while at != heads.map(<[T]>::len) {
        let rest = Sides::from_fn(|side| &heads[side][at[side]..]);
        let mut window = align_whole(rest.map(|it| &it[..it.len().min(WIDEST_WINDOW)]));
        if rest.into_iter().any(|it| it.len() > WIDEST_WINDOW) {
            // The end of a window is done again, as in `align_window`.
            let half = window.len() / 2;
            window.truncate(
                window[..half].iter().rposition(is_shared).map_or(half, |last| (last + 1).max(half / 2)),
            );
        }
        at = append(&mut rows, at, &window);
    }
    rows.extend((0..tail).map(|step| heads.map(|it| Some(it.len() + step))));
    rows
}

/// The best alignment, with each pair as early as it can be. It is quadratic.
fn align_whole<T: Copy + Eq + Hash>(items: Sides<&[T]>) -> Vec<Places> {
    let mut numbers: HashMap<T, u32> = HashMap::default();
    numbers.reserve(items.baseline.len());
    let tokens = items.map(|items| {
        let token = |&item| {
            let next = numbers.len() as u32;
            *numbers.entry(item).or_insert(next)
        };
        items.iter().map(token).collect::<Vec<_>>()
    });
    let is_shared = subsequence::find(tokens.as_slices(), numbers.len());
    walk(items.map(<[T]>::len), |at| {
        Side::BOTH.into_iter().find(|&side| is_shared[side].get(at[side]) == Some(&false))
    })
}

/// Steps through both sides. `lone` says which of them has the next item to itself.
fn walk(lengths: Sides<usize>, lone: impl Fn(Sides<usize>) -> Option<Side>) -> Vec<Places> {
    let (mut rows, mut at) = (Vec::with_capacity(lengths.baseline + lengths.candidate), Sides::both(0));
    while at != lengths {
        let row = lone(at).map_or(at.map(Some), |side| Sides::only(side, at[side]));
        at = Sides::from_fn(|side| at[side] + usize::from(row[side].is_some()));
        rows.push(row);
    }
    rows
}

/// The alignment whose pairs have the highest `score` in all. Items that score 0 stay apart. It is quadratic.
pub fn align_by_score(lengths: Sides<usize>, score: impl Fn(Sides<usize>) -> u32) -> Vec<Places> {
    align_in_band(lengths, lengths, score)
}

/// The same, where neither side gets more than its `lead` items ahead. That must leave a way to the ends.
fn align_in_band(
    lengths: Sides<usize>,
    lead: Sides<usize>,
    score: impl Fn(Sides<usize>) -> u32,
) -> Vec<Places> {
    // Twice the best total of what is left from each pair of places on, plus one if it starts with that pair.
    let width = lengths.candidate + 1;
    let mut best = vec![0; (lengths.baseline + 1) * width];
    for baseline in (0..lengths.baseline).rev() {
        let (row, below) = best[baseline * width..].split_at_mut(width);
        let mut after = 0;
        for candidate in (baseline.saturating_sub(lead.baseline)
            ..lengths.candidate.min(baseline + lead.candidate + 1))
            .rev()
        {
            let score = score(Sides::new(baseline, candidate));
            let paired = if score > 0 { 2 * score + (below[candidate + 1] | 1) } else { 0 };
            row[candidate] = paired.max(after).max(below[candidate] & !1);
            after = row[candidate] & !1;
        }
    }
    walk(lengths, |at| match at.baseline * width + at.candidate {
        _ if at.baseline == lengths.baseline => Some(Side::Candidate),
        _ if at.candidate == lengths.candidate => Some(Side::Baseline),
        cell if best[cell] & 1 == 1 => None,
        cell if best[cell] == best[cell + width] & !1 => Some(Side::Baseline),
        _ => Some(Side::Candidate),
    })
}

/// Cuts `rows` into stretches: those within `reach` of a row that is `doubtful`, which are worth aligning again,
/// and the others. The flag says which.
pub fn stretches(
    rows: &[Places],
    reach: usize,
    doubtful: impl Fn(&Places) -> bool,
) -> impl Iterator<Item = (&[Places], bool)> {
    let mut is_near = vec![false; rows.len()];
    for (index, _) in rows.iter().enumerate().filter(|(_, row)| doubtful(row)) {
        is_near[index.saturating_sub(reach)..rows.len().min(index + reach + 1)].fill(true);
    }
    let mut start = 0;
    std::iter::from_fn(move || {
        let near = *is_near.get(start)?;
        let length = is_near[start..].iter().take(5 * reach).take_while(|&&it| it == near).count();
        start += length;
        Some((&rows[start - length..start], near && rows[start - length..start].iter().any(is_shared)))
    })
}

/// The items of these rows in the alignment with the highest score. Only items with equal keys pair.
pub fn realign(
    rows: &[Places],
    key: impl Fn(Side, usize) -> u64,
    score: impl Fn(Sides<usize>) -> u32,
) -> Vec<Places> {
    let items = unzip(rows.iter().copied());
    let keys = Sides::from_fn(|side| items[side].iter().map(|&it| key(side, it)).collect::<Vec<_>>());
    // The best alignment stays close to the present one.
    let offsets = rows.iter().scan(0, |offset: &mut isize, row| {
        *offset += isize::from(row.candidate.is_some()) - isize::from(row.baseline.is_some());
        Some(*offset)
    });
    let lead = Sides::new(offsets.clone().fold(0, isize::min), offsets.fold(0, isize::max));
    let score = |at: Sides<usize>| match keys.baseline[at.baseline] == keys.candidate[at.candidate] {
        true => score(Sides::from_fn(|side| items[side][at[side]])),
        false => 0,
    };
    let rows = align_in_band(items.as_ref().map(Vec::len), lead.map(|it| it.unsigned_abs() + DRIFT), score);
    look_up(rows, items.as_slices()).collect()
}

/// How many items two sorted lists share.
pub fn shared(lists: Sides<&[u64]>) -> usize {
    let (mut at, mut shared) = (Sides::both(0), 0);
    while let Some(items) = Sides::from_fn(|side| lists[side].get(at[side])).paired() {
        shared += usize::from(items.are_equal());
        at = Sides::from_fn(|side| at[side] + usize::from(items[side] <= items[side.other()]));
    }
    shared
}

/// Each side's indexes in `rows`.
pub fn unzip(rows: impl Iterator<Item = Places> + Clone) -> Sides<Vec<usize>> {
    Sides::from_fn(|side| rows.clone().filter_map(|row| row[side]).collect())
}

/// Turns rows of places in `lists` into rows of what stands there.
pub fn look_up(rows: Vec<Places>, lists: Sides<&[usize]>) -> impl Iterator<Item = Places> {
    rows.into_iter().map(move |row| Sides::from_fn(|side| Some(lists[side][row[side]?])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;

    fn differing(items: Sides<&[u32]>) -> usize {
        let rows = align(items);
        assert_eq!(unzip(rows.iter().copied()), items.map(|items| (0..items.len()).collect()));
        assert!(
            rows.iter()
                .filter_map(|row| row.paired())
                .all(|at| Sides::from_fn(|side| items[side][at[side]]).are_equal())
        );
        rows.iter().filter(|row| !is_shared(row)).count()
    }

    #[test]
    fn an_insertion_of_any_length_is_all_that_differs() {
        let short: Vec<u32> = (0..3000).collect();
        for length in [1, 50, 100, 300, 700, 5000] {
            let mut long = short.clone();
            long.splice(1001..1001, 10_000..10_000 + length);
            assert_eq!(
                [differing(Sides::new(&short, &long)), differing(Sides::new(&long, &short))],
                [length as usize; 2]
            );
        }
    }

    #[test]
    fn insertions_everywhere_are_all_that_differs() {
        let short: Vec<u32> = (0..30_000).map(|it| it % 2).collect();
        let long: Vec<u32> = short.iter().flat_map(|&it| [it, 7]).collect();
        assert_eq!(
            [differing(Sides::new(&short, &long)), differing(Sides::new(&long, &short))],
            [short.len(); 2]
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::base::testing::seeded())]

        #[test]
        fn every_item_is_placed_once(baseline in vec(0..6u32, 0..400), candidate in vec(0..6u32, 0..400)) {
            let items = Sides::new(&baseline[..], &candidate);
            let best = align_by_score(items.map(<[u32]>::len), |at| (baseline[at.baseline] == candidate[at.candidate]).into());
            assert!(differing(items) >= best.iter().filter(|row| !is_shared(row)).count());
            assert_eq!(align_whole(items).len(), best.len());
        }
    }
}
