//! Gathers the rows that differ into sites: those that touch, or that are about one value.

use super::alignment::{Row, State};
use super::hunks::Writer;
use super::listing::Listing;
use super::sites;
use crate::base::sides::{Side, Sides};
use crate::model::sink::LineRole;
use crate::model::site::Site;
use foldhash::HashSet;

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

pub fn site(writer: &Writer, mut rows: Vec<Row>) -> Site {
    // Of machine code, what it calls and reads says most.
    if writer.is_machine_code && rows.len() > sites::MOST_EDITS {
        rows.sort_by_key(|row| {
            (
                row.state == State::Moved,
                row.each().all(|(side, line)| writer.listings[side].references(line).is_empty()),
            )
        });
    }
    let lines = rows.iter().map(|row| Sides::from_fn(|side| writer.phrases[side][row.lines[side]?].as_ref()));
    let has_more_than_rewiring = !lines.clone().all(sites::only_rewires);
    let edits = lines.filter(|&it| !(has_more_than_rewiring && sites::only_rewires(it)));
    let site = sites::site(edits, writer.is_machine_code, writer.hunk(&rows, sites::MOST_EDITS));
    Site { is_move: rows.iter().all(|row| row.state == State::Moved), ..site }
}
