//! Per-function differences between two profiles, which add up to the difference in total.

use super::diff::lines;
use super::lineage::Lineage;
use super::request::Request;
use crate::base::bytes::lossy;
use crate::base::error::Result;
use crate::base::keyed::Unpaired;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::base::suffixes::without_suffixes;
use crate::base::text::Text;
use crate::formats::profile::{Counter, Profile, Site, parse};
use crate::gate::counts::rank;
use crate::model::entity::UnitType;
use crate::model::explanation::{Explanation, Proof, Status, Unit};
use crate::model::hunk::Hunk;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// Counts on both sides, by what they count.
type Tally = BTreeMap<String, Sides<f64>>;

/// The name of the unit for counts that belong to no one function.
pub const TOTALS: &str = "<totals>";

fn site<'p>(profile: &Profile<'p>, index: usize) -> Site<'p> {
    *profile.instructions.get_index(index).expect("it is listed").0
}

/// A function's name in the baseline.
fn old_name(earlier: Option<&Lineage>, side: Side, name: &[u8]) -> Vec<u8> {
    match earlier.and_then(|earlier| earlier.ancestor(side, name)) {
        Some((_, ancestor)) if side == Side::Candidate && ancestor.is_renamed => {
            without_suffixes(ancestor.name.as_bytes()).into()
        }
        // It is new, though a function that was renamed may have had its name.
        Some((_, ancestor)) if !ancestor.is_on_both_sides && side == Side::Candidate => {
            [&without_suffixes(name)[..], b" (new)"].concat()
        }
        _ => without_suffixes(name).into(),
    }
}

/// Sites pair by name and file. Builds in two directories differ in their paths, which are debug information.
fn pair_sites(profiles: Sides<&Profile>, names: &Sides<Vec<Vec<u8>>>) -> Vec<Sides<Option<usize>>> {
    let file = |side: Side, index| site(profiles[side], index).file;
    let mut unpaired = Unpaired::all(profiles.map(|profile| profile.instructions.len()));
    let mut pairs = unpaired.pair_by(|side, index| (&names[side][index], site(profiles[side], index)));
    pairs.extend(unpaired.pair_by(|side, index| {
        (&names[side][index], file(side, index).rsplit(|byte| b"/\\".contains(byte)).next())
    }));
    // A build without debug information names no file.
    let all = names.as_ref().each().flat_map(|(side, names)| {
        names.iter().enumerate().map(move |(index, name)| (file(side, index), name))
    });
    let unplaced: HashSet<_> =
        all.filter(|(file, _)| matches!(*file, b"" | b"???")).map(|(_, name)| name).collect();
    pairs.extend(unpaired.pair_by(|side, index| unplaced.get(&names[side][index]).ok_or(side)));
    unpaired.with(pairs)
}

fn hunk(tally: &Tally) -> Option<Hunk> {
    let differing = tally.iter().filter(|(_, counts)| !counts.are_equal());
    Some(Hunk::stating(
        differing.flat_map(|(what, counts)| counts.map(|count| format!("{count} {what}")).each()),
    ))
    .filter(|it| !it.lines.is_empty())
}

fn with_counts(unit: Unit, Sides { baseline, candidate }: Sides<f64>) -> Unit {
    Unit { baseline: Some(baseline), candidate: Some(candidate), delta: Some(candidate - baseline), ..unit }
}

fn units(profiles: Sides<&Profile>, request: Request) -> Result<Vec<Unit>> {
    let old_name = |side, name| old_name(request.earlier, side, name);
    let names = Sides::from_fn(|side| {
        profiles[side].instructions.keys().map(|it| old_name(side, it.function)).collect()
    });
    let pairs = pair_sites(profiles, &names);
    let (mut tallies, mut totals) = (vec![Tally::new(); pairs.len()], Tally::new());
    for (side, profile) in profiles.each() {
        let rows: HashMap<usize, usize> =
            pairs.iter().enumerate().filter_map(|(row, pair)| Some((pair[side]?, row))).collect();
        for (&(index, counter), count) in &profile.counters {
            let name = |callee| lossy(&old_name(side, callee));
            let entry = match counter {
                Counter::Event(event) => tallies[rows[&index]].entry(lossy(event)),
                Counter::Calls { callee } => {
                    tallies[rows[&index]].entry(format!("calls of {}", name(callee)))
                }
                Counter::InCalls { callee, event } => totals.entry(format!(
                    "{} in the calls of {} from {}",
                    lossy(event),
                    name(callee),
                    lossy(&names[side][index])
                )),
            };
            entry.or_default()[side] += count;
        }
        totals.entry("instructions in no function".into()).or_default()[side] = profile.unattributed;
    }
    let sites: Vec<_> =
        pairs.iter().map(|pair| Sides::from_fn(|side| Some(site(profiles[side], pair[side]?)))).collect();
    let first = |row: usize| sites[row].first().expect("a pair has a side").1;
    let names: Vec<Text> = (0..pairs.len()).map(|row| Text::decode(first(row).function)).collect();
    let counts: Vec<_> = pairs
        .iter()
        .map(|pair| Sides::from_fn(|side| pair[side].map_or(0.0, |index| profiles[side].instructions[index])))
        .collect();
    let new_name = |row: usize| {
        sites[row]
            .paired()
            .filter(|it| !it.map(|it| without_suffixes(it.function)).are_equal())
            .map(|it| Text::decode(it.candidate.function))
    };
    let mut namesakes: HashMap<&Text, usize> = HashMap::default();
    names.iter().for_each(|name| *namesakes.entry(name).or_default() += 1);
    let function = |row: usize| {
        let mut tally = tallies[row].clone();
        tally.insert("instructions".into(), counts[row]);
        let unit = |status| Unit::new(names[row].clone(), UnitType::Function, status);
        let unit = match hunk(&tally) {
            None => unit(Status::Renamed),
            Some(_) if sites[row].baseline.is_none() => unit(Status::Added).because("it now runs"),
            Some(hunk) if sites[row].candidate.is_none() => {
                unit(Status::Changed).showing(hunk).because("it no longer runs")
            }
            Some(hunk) => unit(Status::Changed).showing(hunk),
        };
        let file = (namesakes[&names[row]] > 1).then(|| Text::decode(first(row).file));
        with_counts(Unit { file, candidate_name: new_name(row), ..unit }, counts[row])
    };
    let ranked = rank(&names, &counts, |row| hunk(&tallies[row]).is_some() || new_name(row).is_some());
    let mut units: Vec<Unit> = ranked.into_iter().map(function).collect();
    let of_file = |name| with_counts(Unit::of_file(name, Status::Changed), Sides::default());
    units.extend(hunk(&totals).map(|hunk| of_file(TOTALS).showing(hunk)));
    let settings = profiles.map(|profile| &profile.settings[..]);
    if !settings.are_equal() {
        units
            .push(Unit { diff: lines::of_plain(settings, request.always_shown())?, ..of_file("<settings>") });
    }
    Ok(units)
}

pub fn explain(sources: Sides<&Source>, request: Request, explanation: &mut Explanation) -> Result<()> {
    let texts = sources.map(Source::read_all).transpose()?;
    let profiles =
        parallel::both(texts.baseline.len() * 4, |side| parse(sources[side], &texts[side])).transpose()?;
    explanation.findings.total = Some(profiles.as_ref().map(|profile| profile.instructions.values().sum()));
    if !texts.are_equal() {
        explanation.differs(
            units(profiles.as_ref(), request)?,
            Proof::Complete("only paths, source lines or the run's stamps differ"),
        );
    }
    Ok(())
}
