//! Finds the first pass in which each function of two dumps diverges.

use super::diff::lines;
use super::diff::listing::Listing;
use super::graph::{Digest, doubt};
use super::request::Request;
use crate::base::cursor::Reader;
use crate::base::equality::are_equal;
use crate::base::error::{Cause, Result};
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::base::{keyed, parallel};
use crate::formats::dump::file::{Dump, Format};
use crate::formats::dump::passes::{Pass, Snapshot};
use crate::formats::dump::{normalize, other_text};
use crate::model::entity::UnitType;
use crate::model::explanation::{Explanation, Proof, Status, Unit};
use crate::model::hunk::Hunk;
use foldhash::HashSet;
use serde::Serialize;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Input,
    Content,
    Incomplete,
    PassList,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Same,
    OnlyBaseline,
    OnlyCandidate,
    #[serde(untagged)]
    Pass {
        index: usize,
        reason: Reason,
        pass: Arc<str>,
    },
    #[serde(untagged)]
    List {
        index: usize,
        reason: Reason,
        #[serde(flatten)]
        passes: Sides<Option<Arc<str>>>,
    },
}

pub struct Dumps<'s> {
    sources: Sides<&'s Source<'s>>,
    dumps: Sides<Dump>,
}

/// A function's passes on each side.
type Histories<'d> = Sides<Option<&'d [Pass]>>;

impl<'s> Dumps<'s> {
    pub fn read(sources: Sides<&'s Source<'s>>, asked: Option<Format>) -> Result<Self> {
        let dumps =
            parallel::both(sources.baseline.len(), |side| Dump::read(sources[side], asked)).transpose()?;
        let Sides { baseline, candidate } = dumps.as_ref().map(|it| it.format);
        if baseline != candidate {
            let cause =
                format!("is a {baseline:?} dump, but {} is a {candidate:?} dump", sources.candidate.name);
            return Err(Cause::KindMismatch(cause).of(&sources.baseline.name));
        }
        Ok(Self { sources, dumps })
    }

    fn for_each_function<T: Send>(
        &self,
        work: impl Fn(&Text, Histories) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let lists = self.dumps.as_ref().map(|dump| dump.all_functions().collect::<Vec<_>>());
        let rows = keyed::join(lists.as_ref().map(Vec::len), |side, index| &lists[side][index].0);
        let results = parallel::map(rows.len(), parallel::threads_for(self.sources.baseline.len()), |row| {
            let functions = Sides::from_fn(|side| Some(lists[side][rows[row][side]?]));
            work(&functions.first().expect("a row has a side").1.0, functions.map(|it| Some(&it?.1[..])))
        });
        results.into_iter().collect()
    }

    /// `uncertain` is set where snapshots are the same only as far as the dump shows.
    fn outcome(&self, histories: Histories, uncertain: &mut Option<&'static str>) -> Result<Outcome> {
        let Some(histories) = histories.paired() else {
            return Ok(if histories.baseline.is_some() {
                Outcome::OnlyBaseline
            } else {
                Outcome::OnlyCandidate
            });
        };
        let (mut cursors, mut digest) = (self.sources.map(Source::cursor), Digest::default());
        // Most passes change nothing, so the same two texts come up again and again.
        let mut known_equal = HashSet::default();
        let mut differ = |snapshots: Sides<Option<&Snapshot>>| -> Result<bool> {
            let Some(snapshots) = snapshots.paired() else { return Ok(snapshots.first().is_some()) };
            let baseline = cursors.baseline.slice(snapshots.baseline.range.clone())?;
            let texts = Sides::new(baseline, cursors.candidate.slice(snapshots.candidate.range.clone())?);
            if texts.are_equal() || !known_equal.insert(texts.map(xxh3_128)) {
                return Ok(false);
            }
            let body = |side| {
                normalize::write(&self.dumps[side], &mut cursors[side], snapshots[side], &mut digest)
                    .map(|()| digest.take())
            };
            let bodies = Sides::from_fn(body).transpose()?;
            *uncertain = doubt(bodies.as_ref()).or(*uncertain);
            Ok(!bodies.map(|it| it.text).are_equal())
        };
        for index in 0..histories.baseline.len().max(histories.candidate.len()) {
            let listed = histories.map(|passes| passes.get(index));
            let (side, first) = listed.first().expect("one side has it");
            let at = |reason| Ok(Outcome::Pass { index, reason, pass: first.name.clone() });
            let Some(passes) = listed.paired().filter(|it| it.map(|pass| &pass.name).are_equal()) else {
                if listed.paired().is_none() && self.dumps[side.other()].contents.truncated {
                    return at(Reason::Incomplete);
                }
                return Ok(Outcome::List {
                    index,
                    reason: Reason::PassList,
                    passes: listed.map(|it| Some(it?.name.clone())),
                });
            };
            let inputs = passes.map(|pass| pass.before.as_ref());
            if passes.into_iter().any(|pass| pass.has_own_before)
                && inputs.paired().is_some()
                && differ(inputs)?
            {
                return at(Reason::Input);
            } else if passes.into_iter().any(|pass| pass.incomplete) {
                return at(Reason::Incomplete);
            } else if differ(passes.map(|pass| pass.after.as_ref()))? {
                return at(Reason::Content);
            }
        }
        Ok(Outcome::Same)
    }

    pub fn outcomes(&self) -> Result<Vec<(Text, Outcome)>> {
        let is_repeated = are_equal(self.sources)?;
        let outcome = |histories: Histories| {
            if is_repeated { Ok(Outcome::Same) } else { self.outcome(histories, &mut None) }
        };
        let mut outcomes =
            self.for_each_function(|name, histories| Ok((name.clone(), outcome(histories)?)))?;
        let unlisted: HashSet<&Text> =
            self.dumps.as_ref().into_iter().flat_map(|it| &it.contents.unlisted).map(|it| &it.0).collect();
        outcomes.retain(|(name, outcome)| *outcome != Outcome::Same || !unlisted.contains(name));
        Ok(outcomes)
    }

    fn unit(&self, name: &Text, histories: Histories, request: Request) -> Result<Option<Unit>> {
        let (unit, mut uncertain) = (|status| Unit::new(name.clone(), UnitType::Function, status), None);
        let only_on = |side: Side| match self.dumps[side.other()].contents.truncated {
            true => unit(Status::Unresolved).because("the dump that lacks it is cut short"),
            false => unit(Status::only_on(side)),
        };
        Ok(Some(match self.outcome(histories, &mut uncertain)? {
            Outcome::Same => return Ok(uncertain.map(|reason| unit(Status::Unresolved).because(reason))),
            Outcome::OnlyBaseline => only_on(Side::Baseline),
            Outcome::OnlyCandidate => only_on(Side::Candidate),
            Outcome::Pass { reason: Reason::Incomplete, pass, .. } => {
                unit(Status::Unresolved).because(format!("a dump is cut short at {pass}"))
            }
            Outcome::Pass { index, reason, pass } => {
                let mut write = |side: Side, listing: &mut Listing| {
                    let snapshot = histories[side].and_then(|it| {
                        if reason == Reason::Input { &it[index].before } else { &it[index].after }.as_ref()
                    });
                    snapshot.map_or(Ok(()), |it| {
                        normalize::write(&self.dumps[side], &mut self.sources[side].cursor(), it, listing)
                    })
                };
                let what = if reason == Reason::Input { "input" } else { "output" };
                let unit = unit(Status::Changed).because(format!("the {what} of pass {index} differs"));
                Unit {
                    diff: lines::diff(&mut write, Sides::both(&[]), request.wanted(&unit))?,
                    pass: Some(pass.to_string()),
                    ..unit
                }
            }
            Outcome::List { index, passes, .. } => {
                let names = passes.map(|name| Some(name?.to_string()));
                let hunk = Hunk::stating(names.clone().each().filter_map(|(side, name)| Some((side, name?))));
                let unit = unit(Status::Changed)
                    .showing(hunk)
                    .because(format!("the list of passes differs at pass {index}"));
                Unit { pass: names.first().map(|(_, name)| name), ..unit }
            }
        }))
    }
}

pub fn explain(sources: Sides<&Source>, request: Request, explanation: &mut Explanation) -> Result<()> {
    if request.first_difference.is_none() && are_equal(sources)? {
        return Ok(());
    }
    let pair = Dumps::read(sources, None)?;
    let mut units: Vec<Unit> = pair
        .for_each_function(|name, histories| pair.unit(name, histories, request))?
        .into_iter()
        .flatten()
        .collect();
    for (side, dump) in pair.dumps.as_ref().each() {
        explanation.findings.notes.extend(
            dump.contents.warnings.iter().map(|warning| format!("{}: {warning}", sources[side].name)),
        );
    }
    if units.is_empty() && pair.dumps.as_ref().into_iter().any(|dump| dump.contents.truncated) {
        units.push(Unit::of_file("<end>", Status::Unresolved).because("a dump is cut short"));
    }
    let texts =
        parallel::both(sources.baseline.len(), |side| other_text::lines(&pair.dumps[side], sources[side]))
            .transpose()?;
    if !texts.are_equal() {
        let unit =
            Unit::of_file("<other text>", Status::Unresolved).because("text outside every snapshot differs");
        units.push(Unit { diff: lines::of_plain(texts.as_slices(), request.always_shown())?, ..unit });
    }
    explanation.differs(units, Proof::Complete(normalize::NOISE));
    Ok(())
}
