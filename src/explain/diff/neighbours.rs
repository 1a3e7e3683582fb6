//! Gathers the rows that differ into sites: those that touch, or that are about one value.

use super::alignment::{Row, State};
use super::hunks::Writer;
use super::listing::Listing;
use super::sites;
use crate::base::hash::mix;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::Class;
use crate::model::sink::LineRole;
use crate::model::site::{Edit, Movement, Site};
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;

/// How many rows of what a line has moved past are looked at.
const FARTHEST_MOVE: usize = 64;

/// How many new lines are searched for where an operand comes from.
const LONGEST_CHAIN: usize = 48;

/// For each row that differs, the first row of its site.
pub fn find_sites(rows: &[Row], listings: Sides<&Listing>, is_machine_code: bool) -> Vec<(usize, usize)> {
    let mut parents: Vec<usize> = (0..rows.len()).collect();
    fn root(parents: &mut [usize], mut row: usize) -> usize {
        while parents[row] != row {
            (parents[row], row) = (parents[parents[row]], parents[parents[row]]);
        }
        row
    }
    let mut join = |first: usize, second: usize| {
        let roots = [root(&mut parents, first), root(&mut parents, second)];
        parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
    };
    let differing: Vec<usize> =
        (0..rows.len()).filter(|&row| rows[row].differs() && rows[row].each().next().is_some()).collect();
    let edited: Vec<usize> = differing
        .iter()
        .copied()
        .filter(|&row| is_machine_code || rows[row].state == State::Changed)
        .collect();
    // One edit to the source of a function reshapes all its machine code, so that is one site.
    for run in
        edited.chunk_by(|first, second| is_machine_code || rows[first + 1..*second].iter().all(Row::differs))
    {
        if is_machine_code || run.iter().any(|&row| rows[row].lines.paired().is_none()) {
            run.iter().for_each(|&row| join(run[0], row));
        }
    }
    // A new value belongs with its users.
    for side in Side::BOTH.into_iter().filter(|_| !is_machine_code && !edited.is_empty()) {
        let mut definers = vec![None; listings[side].local_count];
        let own = || edited.iter().filter_map(|&row| Some((row, rows[row].lines[side]?)));
        let lone = || own().filter(|&(row, _)| rows[row].lines[side.other()].is_none());
        lone().for_each(|(row, line)| {
            listings[side].definitions(line).for_each(|local| definers[local] = Some(row))
        });
        // So do new lines about one result, such as a `retain` and a `release` of it. Slots and labels have too many users.
        let body = listings[side].find(LineRole::Label)..listings[side].lines.len();
        let results = body
            .filter(|&line| listings[side].lines[line].role == LineRole::Plain)
            .flat_map(|line| listings[side].definitions(line));
        let results: HashSet<usize> = results.collect();
        for (row, line) in lone() {
            listings[side]
                .uses(line)
                .filter(|it| results.contains(it))
                .for_each(|local| _ = definers[local].get_or_insert(row));
        }
        for (row, line) in own() {
            listings[side]
                .uses(line)
                .filter_map(|local| definers[local])
                .for_each(|definer| join(definer, row));
        }
    }
    let is_counted = |row: &usize| {
        is_machine_code || rows[*row].state == State::Changed || rows[*row].lines.candidate.is_some()
    };
    let mut sites: Vec<_> =
        differing.into_iter().filter(is_counted).map(|row| (root(&mut parents, row), row)).collect();
    sites.sort_unstable();
    sites
}

/// Whether a line that moved from one row to another has passed a store or a call.
fn passes_side_effect(writer: &Writer, rows: &[Row], ends: [usize; 2]) -> bool {
    let listing = writer.listings.baseline;
    let between = rows[ends[0].min(ends[1]) + 1..ends[0].max(ends[1])]
        .iter()
        .take(FARTHEST_MOVE)
        .filter_map(|row| row.lines.baseline);
    between
        .map(|line| &listing.text[listing.text_span(line)])
        .any(|text| text.starts_with(b"store ") || text.contains_str("call "))
}

/// How the new lines of a site use one another's values: a number for each sort of use that occurs.
/// Also tells whether one helper is given the result of a helper for another type.
fn wiring(writer: &Writer, rows: &[Row], shapes: &[u64]) -> (u64, bool) {
    let (mut uses, mut mixes_types) = (BTreeSet::new(), false);
    for side in Side::BOTH {
        let listing = writer.listings[side];
        let lone = rows.iter().zip(shapes).filter(|(row, _)| row.lines[side.other()].is_none());
        let lone: Vec<(usize, u64)> =
            lone.filter_map(|(row, &shape)| Some((row.lines[side]?, shape))).collect();
        let subject = |line: usize| writer.phrases[side][line].as_deref().and_then(sites::subject_of_callee);
        // A label is known by the line after it.
        let sort = |index: usize| {
            if listing.lines[lone[index].0].role == LineRole::Label {
                lone.get(index + 1).map_or(0, |it| it.1)
            } else {
                lone[index].1
            }
        };
        let definers: HashMap<usize, usize> = (0..lone.len())
            .flat_map(|index| listing.definitions(lone[index].0).map(move |it| (it, index)))
            .collect();
        for &(line, shape) in &lone {
            for (operand, definer) in listing
                .uses(line)
                .enumerate()
                .filter_map(|(operand, it)| Some((operand, *definers.get(&it)?)))
            {
                let subjects = [line, lone[definer].0].map(subject);
                mixes_types |= subjects.iter().all(Option::is_some) && subjects[0] != subjects[1];
                let is_open_label = listing.lines[lone[definer].0].role == LineRole::Label
                    && lone.get(definer + 1).is_none_or(|it| it.0 != lone[definer].0 + 1);
                uses.insert([shape, operand as u64, if is_open_label { 0 } else { sort(definer) }]);
            }
        }
    }
    (uses.into_iter().flatten().fold(0, mix), mixes_types)
}

/// Whether each operand that changed in a line is now made from the old one by new lines, or the reverse, or has
/// replaced one that is gone. Such a line only follows from the lines beside it.
fn follows_from_site(writer: &Writer, rows: &[Row], lines: Sides<usize>) -> bool {
    let definer = |side: Side, local: usize| {
        let lone =
            rows.iter().filter(|row| row.lines[side.other()].is_none()).filter_map(|row| row.lines[side]);
        lone.take(LONGEST_CHAIN).find(|&line| writer.listings[side].definitions(line).any(|it| it == local))
    };
    let is_made_from = |side: Side, local: usize, meaning: u64| {
        let mut pending = Vec::from_iter(definer(side, local));
        for _ in 0..LONGEST_CHAIN {
            let Some(line) = pending.pop() else { break };
            // What a label or a slot leads to is not among its operands.
            let (listing, role) = (writer.listings[side], writer.listings[side].lines[line].role);
            if role != LineRole::Plain || listing.uses(line).any(|it| writer.meanings[side][it] == meaning) {
                return true;
            }
            pending.extend(listing.uses(line).filter_map(|it| definer(side, it)));
        }
        false
    };
    Sides::from_fn(|side| writer.listings[side].uses(lines[side])).zip().all(|locals| {
        let meanings = Sides::from_fn(|side| writer.meanings[side][locals[side]]);
        meanings.are_equal()
            || locals.each().all(|(side, local)| definer(side, local).is_some())
            || locals.each().any(|(side, local)| is_made_from(side, local, meanings[side.other()]))
    })
}

/// The site of the rows at these indexes.
pub fn site(writer: &Writer, all: &[Row], mut indexes: Vec<usize>) -> Site {
    // Of machine code, what it calls and reads says most.
    if writer.is_machine_code && indexes.len() > sites::MOST_EDITS {
        let names_nothing =
            |row: &Row| row.each().all(|(side, line)| writer.listings[side].references(line).is_empty());
        indexes.sort_by_key(|&it| (all[it].has_moved(), names_nothing(&all[it])));
    }
    let rows: Vec<Row> = indexes.iter().map(|&it| all[it]).collect();
    let lines: Vec<_> = rows
        .iter()
        .map(|row| Sides::from_fn(|side| writer.phrases[side][row.lines[side]?].as_deref()))
        .collect();
    let mut edits: Vec<Edit> = lines.iter().map(|&it| sites::edit(it, writer.is_machine_code)).collect();
    let (wiring, mixes_types) = if writer.is_machine_code {
        (0, false)
    } else {
        wiring(writer, &rows, &edits.iter().map(|it| it.shape).collect::<Vec<_>>())
    };
    // The very same line twice in one run, as in a double free, is an edit of its own.
    let (mut seen, mut last) = (HashSet::default(), None);
    for place in (0..rows.len()).filter(|&it| !writer.is_machine_code && rows[it].lines.paired().is_none()) {
        let is_new_block = |row: &Row| {
            row.each().any(|(side, line)| writer.listings[side].lines[line].role == LineRole::Label)
        };
        if last
            .replace(indexes[place])
            .is_some_and(|last| all[last + 1..=indexes[place]].iter().any(is_new_block))
        {
            seen.clear();
        }
        let (side, phrase) = lines[place].first().expect("a row has a side");
        let has_operand = phrase.tokens.iter().any(|it| it.class == Class::Value);
        if has_operand
            && !seen.insert(phrase.tokens.iter().fold(side as u64, |hash, it| mix(hash, it.meaning)))
        {
            (edits[place].shape, edits[place].is_repeat) = (mix(edits[place].shape, 2), true);
        }
    }
    let has_more_than_rewiring = !lines.iter().copied().all(sites::only_rewires);
    let only_follows = |row: &Row| {
        writer.is_machine_code
            || rows.len() > LONGEST_CHAIN
            || row.lines.paired().is_some_and(|it| follows_from_site(writer, &rows, it))
    };
    let edits = edits.into_iter().zip(lines).zip(&rows);
    let edits = edits
        .filter(|&((_, it), row)| !(has_more_than_rewiring && sites::only_rewires(it) && only_follows(row)))
        .map(|it| it.0);
    let movement = match rows[..] {
        [Row { state: State::Moved { other_row }, .. }, ..] if rows.iter().all(Row::has_moved) => {
            Some(if !writer.is_machine_code && passes_side_effect(writer, all, [indexes[0], other_row]) {
                Movement::PastSideEffect
            } else {
                Movement::Plain
            })
        }
        _ => None,
    };
    Site { movement, wiring, mixes_types, ..sites::site(edits, writer.hunk(&rows, sites::MOST_EDITS)) }
}
