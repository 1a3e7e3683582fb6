//! Aligns two sequences, and groups their differences into hunks of bounded size.

use super::report::{Hunk, Line};
use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Token};
use std::hash::Hash;

const CONTEXT: usize = 3;

/// The most that one unit shows.
pub const MOST_HUNKS: usize = 24;
pub const MOST_LINES: usize = 240;
pub const WIDEST_LINE: usize = 400;

/// Items are aligned a window at a time, because Myers' algorithm is quadratic in what differs.
const WINDOWS: [usize; 2] = [64, 256];

/// After a stretch that is mostly new, this many equal items in a row bring the sides back in line.
const ANCHOR: usize = 32;

/// Aligning stops after this many differing items, since no more could be shown.
const MOST_DIFFERING: usize = 3 * MOST_LINES;

/// An item's index in the baseline, in the candidate, or in both.
pub type Row = [Option<usize>; 2];

/// The items of both sides in order, with equal items sharing a row. After many differences the
/// rest are left out.
pub fn align<T: Copy + Eq + Hash>(items: [&[T]; 2]) -> Vec<Row> {
    let mut rows = Vec::with_capacity(items[0].len());
    let (mut at, mut differing) = ([0, 0], 0);
    while differing < MOST_DIFFERING {
        let equal = items[0][at[0]..].iter().zip(&items[1][at[1]..]).take_while(|(a, b)| a == b).count();
        rows.extend((0..equal).map(|step| at.map(|start| Some(start + step))));
        at = at.map(|start| start + equal);
        let rest = [&items[0][at[0]..], &items[1][at[1]..]];
        if rest.iter().all(|rest| rest.is_empty()) {
            break;
        }
        let window = WINDOWS
            .into_iter()
            .find_map(|size| align_window(rest, size))
            .unwrap_or_else(|| align_to_anchor(rest));
        differing += window.iter().filter(|row| !is_shared(row)).count();
        let start = at;
        rows.extend(window.iter().map(|row| [0, 1].map(|side| row[side].map(|index| start[side] + index))));
        at = [0, 1].map(|side| start[side] + window.iter().filter(|row| row[side].is_some()).count());
    }
    rows
}

fn first<T>(items: &[T], most: usize) -> &[T] {
    &items[..items.len().min(most)]
}

/// Rows for some of the first `size` items, unless too few of them match to trust it.
fn align_window<T: Copy + Eq + Hash>(items: [&[T]; 2], size: usize) -> Option<Vec<Row>> {
    let mut rows = align_whole(items.map(|items| first(items, size)));
    if items.iter().any(|items| items.len() > size) {
        let is_matched = rows.iter().filter(|row| is_shared(row)).count() * 3 >= size * 2;
        // The end of a window is aligned without knowing what follows, so it is done again.
        let last_shared = rows[..rows.len() / 2].iter().rposition(is_shared).filter(|_| is_matched)?;
        rows.truncate(last_shared + 1);
    }
    Some(rows)
}

/// Rows up to the nearest run that both sides have, or else to the end. Only their start is aligned.
fn align_to_anchor<T: Copy + Eq + Hash>(items: [&[T]; 2]) -> Vec<Row> {
    let mut seen: [HashMap<&[T], usize>; 2] = Default::default();
    // One side's runs are noted only now and then. Whatever precedes the match is then given back.
    let mut anchor = (0..items[0].len().max(items[1].len()))
        .find_map(|at| {
            (0..2).find_map(|side| {
                let run = items[side].get(at..at + ANCHOR).filter(|_| side == 1 || at % (ANCHOR / 2) == 0)?;
                seen[side].entry(run).or_insert(at);
                let other = *seen[1 - side].get(run)?;
                Some(if side == 0 { [at, other] } else { [other, at] })
            })
        })
        .unwrap_or(items.map(<[T]>::len));
    while anchor[0] > 0 && anchor[1] > 0 && items[0][anchor[0] - 1] == items[1][anchor[1] - 1] {
        anchor = anchor.map(|at| at - 1);
    }
    let aligned = [0, 1].map(|side| first(&items[side][..anchor[side]], WINDOWS[1]));
    let mut rows = align_whole(aligned);
    rows.extend((aligned[0].len()..anchor[0]).map(|index| [Some(index), None]));
    rows.extend((aligned[1].len()..anchor[1]).map(|index| [None, Some(index)]));
    rows
}

/// Every item of both sides in order, with equal items sharing a row.
fn align_whole<T: Copy + Eq + Hash>(items: [&[T]; 2]) -> Vec<Row> {
    let mut numbers: HashMap<T, u32> = HashMap::default();
    let tokens = items.map(|items| {
        let token = |&item| {
            let next = numbers.len() as u32;
            Token(*numbers.entry(item).or_insert(next))
        };
        items.iter().map(token).collect::<Vec<_>>()
    });
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &tokens[0], &tokens[1], numbers.len() as u32);
    let mut rows = Vec::with_capacity(items[0].len());
    let (mut a, mut b) = (0, 0);
    while a < items[0].len() || b < items[1].len() {
        let row = match (
            a < items[0].len() && diff.is_removed(a as u32),
            b < items[1].len() && diff.is_added(b as u32),
        ) {
            (true, _) => [Some(a), None],
            (_, true) => [None, Some(b)],
            _ => [Some(a), Some(b)],
        };
        (a, b) = (a + usize::from(row[0].is_some()), b + usize::from(row[1].is_some()));
        rows.push(row);
    }
    rows
}

pub fn is_shared(row: &Row) -> bool {
    row.iter().all(Option::is_some)
}

/// Cuts `text` to `width` bytes, and tells whether it had to.
pub fn clip(text: &mut String, width: usize) -> bool {
    let Some(end) = (width..text.len()).find(|&end| text.is_char_boundary(end)) else { return false };
    text.truncate(end);
    text.push('…');
    true
}

/// `show` gives the text of a side's item, and `position` its place in the real file.
pub fn assemble(
    mut rows: Vec<Row>,
    mut show: impl FnMut(usize, usize) -> String,
    position: impl Fn(usize, usize) -> u64,
) -> Vec<Hunk> {
    let stopped_early = rows.iter().filter(|row| !is_shared(row)).count() >= MOST_DIFFERING;
    // Removals come before additions, and a long run shows the start of each.
    let mut shown: Vec<(Row, bool)> = Vec::with_capacity(rows.len());
    for run in rows.chunk_by_mut(|a, b| is_shared(a) == is_shared(b)) {
        if is_shared(&run[0]) {
            shown.extend(run.iter().map(|&row| (row, false)));
            continue;
        }
        run.sort_by_key(|row| row[0].is_none());
        for side in run.chunk_by(|a, b| a[0].is_none() == b[0].is_none()) {
            shown.extend(side.iter().take(MOST_LINES / 4).map(|&row| (row, side.len() > MOST_LINES / 4)));
        }
    }
    let mut hunks: Vec<Hunk> = Vec::new();
    let (mut next, mut total) = (0, 0);
    for change in (0..shown.len()).filter(|&index| !is_shared(&shown[index].0)) {
        let start = change.saturating_sub(CONTEXT);
        let starts_hunk = hunks.is_empty() || start > next;
        if let Some(last) = hunks.last_mut().filter(|_| total >= MOST_LINES) {
            last.cut = true;
            break;
        } else if starts_hunk && hunks.len() == MOST_HUNKS {
            hunks[MOST_HUNKS - 1].cut = true;
            break;
        } else if starts_hunk {
            hunks.push(Hunk::default());
        }
        let hunk = hunks.last_mut().expect("one was just added");
        let end = shown.len().min(change + CONTEXT + 1);
        for &(row, is_cut) in &shown[next.max(start)..end] {
            let side = usize::from(row[0].is_none());
            let mut text = show(side, row[side].expect("a row has a side"));
            hunk.cut |= clip(&mut text, WIDEST_LINE) && !is_shared(&row) || is_cut;
            hunk.lines.push(Line::new(text, [0, 1].map(|side| row[side].map(|index| position(side, index)))));
            total += 1;
        }
        next = end;
    }
    hunks.last_mut().into_iter().for_each(|last| last.cut |= stopped_early);
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differing(ours: &[u32], theirs: &[u32]) -> usize {
        let rows = align([ours, theirs]);
        assert!(rows.iter().all(|row| !matches!(*row, [Some(a), Some(b)] if ours[a] != theirs[b])));
        rows.iter().filter(|row| !is_shared(row)).count()
    }

    #[test]
    fn an_insertion_of_any_length_is_all_that_differs() {
        let ours: Vec<u32> = (0..3000).collect();
        for length in [1, 50, 100, 300, 700, 5000] {
            let mut theirs = ours.clone();
            theirs.splice(1001..1001, 10_000..10_000 + length);
            assert_eq!([differing(&ours, &theirs), differing(&theirs, &ours)], [length as usize; 2]);
        }
    }
}
