//! Aligns two sequences, and groups their differences into hunks of bounded size.

use super::report::{Hunk, Line};
use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, Token};

const CONTEXT: usize = 3;

/// The most that one unit shows.
pub const MOST_HUNKS: usize = 24;
pub const MOST_LINES: usize = 240;
pub const WIDEST_LINE: usize = 400;

/// How many items, from the first difference on, are aligned. The rest count as different.
const MOST_ALIGNED: usize = 20_000;

/// An item's index in the baseline, in the candidate, or in both.
pub type Row = [Option<usize>; 2];

/// Every item of both sides in order, with equal items sharing a row.
pub fn align<T: Copy + Eq + std::hash::Hash>(items: [&[T]; 2]) -> Vec<Row> {
    let head = items[0].iter().zip(items[1]).take_while(|(a, b)| a == b).count();
    let tail =
        items[0][head..].iter().rev().zip(items[1][head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let ends = items.map(|items| items.len() - tail);
    let mut numbers: HashMap<T, u32> = HashMap::default();
    let tokens = [0, 1].map(|side| {
        let token = |&item| {
            let next = numbers.len() as u32;
            Token(*numbers.entry(item).or_insert(next))
        };
        items[side][head..ends[side]].iter().take(MOST_ALIGNED).map(token).collect::<Vec<_>>()
    });
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &tokens[0], &tokens[1], numbers.len() as u32);
    let stands_alone = |side: usize, index: usize| {
        let token = index.wrapping_sub(head);
        let in_diff = || if side == 0 { diff.is_removed(token as u32) } else { diff.is_added(token as u32) };
        (head..ends[side]).contains(&index) && (token >= tokens[side].len() || in_diff())
    };
    let mut rows = Vec::with_capacity(items[0].len());
    let (mut a, mut b) = (0, 0);
    while a < items[0].len() || b < items[1].len() {
        let row = match (stands_alone(0, a), stands_alone(1, b)) {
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
    hunks
}
