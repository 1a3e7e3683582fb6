//! Per-function differences between two profiles, which add up to the difference in total.

use super::parse::{Counter, Profile, Site, parse};
use crate::bytes::lossy;
use crate::error::Result;
use crate::explain::hunks;
use crate::explain::report::{Counts, Explanation, Hunk, Line, Proof, Status, Unit, UnitType};
use crate::keyed::Unpaired;
use crate::source::Source;
use crate::suffixes::without_suffixes;
use crate::text::Text;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// Counts on both sides, by what they count.
type Tally = BTreeMap<String, [f64; 2]>;

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(path)
}

/// Sites pair by name and file. Builds in two directories differ in their paths, which are debug information.
fn pair_sites(profiles: &[Profile; 2]) -> Vec<[Option<usize>; 2]> {
    let site = |side: usize, index| *profiles[side].instructions.get_index(index).expect("it is listed").0;
    let mut unpaired = Unpaired::all(profiles.each_ref().map(|profile| profile.instructions.len()));
    let mut pairs = unpaired.pair_by(site);
    pairs.extend(unpaired.pair_by(|side, index| {
        let Site { function, file, .. } = site(side, index);
        (without_suffixes(function), file_name(file))
    }));
    // A build without debug information names no file.
    let is_unplaced =
        profiles.each_ref().map(|it| it.instructions.keys().filter(|site| matches!(site.file, b"" | b"???")));
    let unplaced: HashSet<_> =
        is_unplaced.into_iter().flatten().map(|site| without_suffixes(site.function)).collect();
    pairs.extend(
        unpaired
            .pair_by(|side, index| unplaced.get(&without_suffixes(site(side, index).function)).ok_or(side)),
    );
    pairs.into_iter().map(|pair| pair.map(Some)).chain(unpaired.rest()).collect()
}

fn hunk(tally: &Tally) -> Option<Vec<Hunk>> {
    let differing = tally.iter().filter(|(_, [ours, theirs])| ours != theirs);
    let mut lines = differing.flat_map(|(what, counts)| {
        (0..2).map(move |side| Line::on_side(side, format!("{} {what}", counts[side]), 0))
    });
    let shown: Vec<Line> = lines.by_ref().take(hunks::MOST_LINES).collect();
    (!shown.is_empty()).then(|| vec![Hunk { lines: shown, cut: lines.next().is_some(), ..Hunk::default() }])
}

/// A unit for what belongs to no one function.
fn whole_profile_unit(name: &str, hunks: Vec<Hunk>) -> Unit {
    let counts = Some(Counts { baseline: 0.0, candidate: 0.0, delta: 0.0 });
    Unit { counts, hunks: Some(hunks), ..Unit::new(name.into(), UnitType::Module, Status::Changed) }
}

fn units(profiles: &[Profile; 2]) -> Vec<Unit> {
    let pairs = pair_sites(profiles);
    let mut rows = profiles.each_ref().map(|profile| vec![0; profile.instructions.len()]);
    for (row, pair) in pairs.iter().enumerate() {
        (0..2).filter_map(|side| Some((side, pair[side]?))).for_each(|(side, index)| rows[side][index] = row);
    }
    let site_of = |pair: &[Option<usize>; 2]| {
        (0..2)
            .find_map(|side| profiles[side].instructions.get_index(pair[side]?))
            .expect("a pair has a side")
            .0
    };
    let (mut tallies, mut whole) = (vec![Tally::new(); pairs.len()], Tally::new());
    for (side, profile) in profiles.iter().enumerate() {
        for (&(index, counter), count) in &profile.counters {
            let row = rows[side][index];
            let entry = match counter {
                Counter::Event(event) => tallies[row].entry(lossy(event)),
                Counter::Calls { callee } => {
                    tallies[row].entry(format!("calls of {}", lossy(&without_suffixes(callee))))
                }
                Counter::InCalls { callee, event } => {
                    let [caller, callee] =
                        [site_of(&pairs[row]).function, &without_suffixes(callee)].map(lossy);
                    whole.entry(format!("{} in the calls of {callee} from {caller}", lossy(event)))
                }
            };
            entry.or_default()[side] += count;
        }
        whole.entry("instructions in no function".into()).or_default()[side] = profile.unattributed;
    }
    let mut namesakes: HashMap<&[u8], usize> = HashMap::default();
    pairs.iter().for_each(|pair| *namesakes.entry(site_of(pair).function).or_default() += 1);
    let functions = pairs.iter().zip(tallies).filter_map(|(pair, mut tally)| {
        let counts = [0, 1].map(|side| pair[side].map_or(0.0, |index| profiles[side].instructions[index]));
        if counts[0] != counts[1] {
            tally.insert("instructions".into(), counts);
        }
        let (hunks, site) = (hunk(&tally)?, site_of(pair));
        let status = match pair {
            [None, _] => Status::Added,
            [_, None] => Status::Removed,
            _ => Status::Changed,
        };
        Some(Unit {
            counts: Some(Counts { baseline: counts[0], candidate: counts[1], delta: counts[1] - counts[0] }),
            hunks: (status == Status::Changed).then_some(hunks),
            file: (namesakes[site.function] > 1).then(|| Text::decode(site.file)),
            ..Unit::new(Text::decode(site.function), UnitType::Function, status)
        })
    });
    let mut units: Vec<Unit> = functions.collect();
    let size = |unit: &Unit| unit.counts.as_ref().map_or(0.0, |counts| counts.delta.abs());
    units.sort_by(|a, b| size(b).total_cmp(&size(a)).then_with(|| a.name.cmp(&b.name)));
    units.extend(hunk(&whole).map(|hunks| whole_profile_unit("<totals>", hunks)));
    let settings = profiles.each_ref().map(|profile| &profile.settings[..]);
    if settings[0] != settings[1] {
        let hunks =
            hunks::assemble(hunks::align(settings), |side, line| lossy(settings[side][line]), |_, _| 0);
        units.push(whole_profile_unit("<settings>", hunks));
    }
    units
}

pub fn explain(sources: [&Source; 2], explanation: &mut Explanation) -> Result<()> {
    let texts = [sources[0].read_all()?, sources[1].read_all()?];
    let profiles = crate::parallel::try_both(texts[0].len() * 4, |side| parse(sources[side], &texts[side]))?;
    explanation.total = Some(profiles.each_ref().map(|profile| profile.instructions.values().sum()).into());
    if texts[0] != texts[1] {
        explanation.differs(
            units(&profiles),
            Proof::Complete("only paths, source lines or the run's stamps differ"),
        );
    }
    Ok(())
}
