//! Aligns two sequences, and groups their differences into hunks of bounded size.

use super::report::{Hunk, Line};
use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Token};

const CONTEXT: usize = 3;

/// The most that one unit shows.
pub const MOST_HUNKS: usize = 24;
pub const MOST_LINES: usize = 240;
pub const WIDEST_LINE: usize = 400;

/// Items are aligned a window at a time, which grows while most of it finds no match.
const WINDOWS: [usize; 3] = [512, 4096, 16_384];

/// Aligning stops after this many differing items, since no more could be shown.
const MOST_DIFFERING: usize = 4 * MOST_LINES;

/// An item's index in the baseline, in the candidate, or in both.
pub type Row = [Option<usize>; 2];

/// The items of both sides in order, with equal items sharing a row. After many differences the
/// rest are left out.
pub fn align<T: Copy + Eq + std::hash::Hash>(items: [&[T]; 2]) -> Vec<Row> {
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
        let mut window = Vec::new();
        for size in WINDOWS {
            window = align_whole(rest.map(|rest| &rest[..rest.len().min(size)]));
            if rest.iter().all(|rest| rest.len() <= size) {
                break;
            }
            // The end of a window is aligned without knowing what follows, so it is done again.
            let is_matched = window.iter().filter(|row| is_shared(row)).count() * 3 >= size * 2;
            window.truncate(window.len() / 2);
            if is_matched {
                window.truncate(window.iter().rposition(is_shared).map_or(window.len(), |last| last + 1));
                break;
            }
        }
        differing += window.iter().filter(|row| !is_shared(row)).count();
        let start = at;
        rows.extend(window.iter().map(|row| [0, 1].map(|side| row[side].map(|index| start[side] + index))));
        at = [0, 1].map(|side| start[side] + window.iter().filter(|row| row[side].is_some()).count());
    }
    rows
}

/// Every item of both sides in order, with equal items sharing a row.
pub fn align_whole<T: Copy + Eq + std::hash::Hash>(items: [&[T]; 2]) -> Vec<Row> {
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
