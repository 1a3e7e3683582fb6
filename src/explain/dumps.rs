//! Finds the first pass in which each function of two dumps diverges.

use super::diff::lines;
use super::diff::listing::Listing;
use super::diff::options::Hunks;
use super::graph::{Digest, doubt};
use super::passes::account::{self, Question};
use super::passes::names::plain;
use super::passes::pair::{Dumps, Function};
use super::request::Request;
use crate::base::cursor::Reader;
use crate::base::equality::are_equal;
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::dump::file::Format;
use crate::formats::dump::llvm_text::Resolver;
use crate::formats::dump::passes::{Pass, Snapshot};
use crate::formats::dump::{normalize, other_text};
use crate::model::entity::UnitType;
use crate::model::explanation::{Explanation, Proof, Status, Unit};
use crate::model::hunk::Hunk;
use crate::model::passes::{Likeness, PassAccount};
use crate::model::sink::Sink;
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

fn name_of(function: Function) -> Text {
    function.first().expect("it has a side").1.0.clone()
}

impl<'s> Dumps<'s> {
    /// `uncertain` is set where snapshots are the same only as far as the dump shows.
    fn outcome(&self, function: Function, uncertain: &mut Option<&'static str>) -> Result<Outcome> {
        let (histories, is_llvm) =
            (function.map(|it| Some(&it?.1[..])), self.dumps.baseline.format == Format::Llvm);
        let Some(histories) = histories.paired() else {
            return Ok(if histories.baseline.is_some() {
                Outcome::OnlyBaseline
            } else {
                Outcome::OnlyCandidate
            });
        };
        let mut cursors = self.sources.map(Source::cursor);
        let has_same_names = self.names.labels.are_equal();
        // Most passes change nothing, so the same two texts come up again and again.
        let mut known_equal = HashSet::default();
        let mut differ = |snapshots: Sides<Option<&Snapshot>>| -> Result<bool> {
            let Some(snapshots) = snapshots.paired() else { return Ok(snapshots.first().is_some()) };
            let attributes = |side: Side| {
                self.sources[side]
                    .read(self.dumps[side].contents.attributes_at(snapshots[side].range.start))
                    .map(|it| xxh3_128(&it))
            };
            let attributes = Sides::from_fn(attributes).transpose()?;
            let baseline = cursors.baseline.slice(snapshots.baseline.range.clone())?;
            let texts = Sides::new(baseline, cursors.candidate.slice(snapshots.candidate.range.clone())?);
            if has_same_names && texts.are_equal() && attributes.are_equal()
                || !known_equal.insert((texts.map(xxh3_128), attributes))
            {
                return Ok(false);
            }
            let bodies =
                Sides::from_fn(|side| self.body(side, &mut cursors[side], snapshots[side])).transpose()?;
            *uncertain = doubt(bodies.as_ref()).or(*uncertain);
            Ok(!bodies.map(|it| it.text).are_equal())
        };
        // What a pass of LLVM ran on may only have been renamed.
        let name =
            |pass: &'_ Pass| if is_llvm { pass.bare_name().to_string() } else { pass.name.to_string() };
        for index in 0..histories.baseline.len().max(histories.candidate.len()) {
            let listed = histories.map(|passes| passes.get(index));
            let (side, first) = listed.first().expect("one side has it");
            let at = |reason| Ok(Outcome::Pass { index, reason, pass: first.name.clone() });
            let Some(passes) = listed.paired().filter(|it| it.map(name).are_equal()) else {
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
                // Nothing shows that the first pass of LLVM was given the same.
                return at(if is_llvm && index == 0 && inputs.paired().is_none() {
                    Reason::Input
                } else {
                    Reason::Content
                });
            }
        }
        Ok(Outcome::Same)
    }

    pub fn outcomes(&self) -> Result<Vec<(Text, Outcome)>> {
        let is_repeated = are_equal(self.sources)?;
        let outcome = |function: Function| {
            if is_repeated { Ok(Outcome::Same) } else { self.outcome(function, &mut None) }
        };
        let mut outcomes = self.for_each_function(|function| Ok((name_of(function), outcome(function)?)))?;
        let unlisted: HashSet<&Text> =
            self.dumps.as_ref().into_iter().flat_map(|it| &it.contents.unlisted).map(|it| &it.0).collect();
        outcomes.retain(|(name, outcome)| *outcome != Outcome::Same || !unlisted.contains(name));
        Ok(outcomes)
    }

    /// What becomes of a difference, in a few words.
    fn fate(&self, function: Function) -> Result<String> {
        let account =
            account::of_function(self, function, &Question { hunks: Hunks::None, ..Question::default() })?;
        Ok(match (account.gone, account.steps.last(), account.output.status) {
            (Some(pass), Some(step), _) => format!("; gone after {pass} (pass {})", step.index),
            (.., Likeness::Differs) => "; it still differs at the end".into(),
            _ => String::new(),
        })
    }

    fn unit(&self, function: Function, request: Request) -> Result<Option<Unit>> {
        let candidate_name = function
            .paired()
            .filter(|it| !it.map(|it| plain(&it.0)).are_equal())
            .map(|it| it.candidate.0.clone());
        let unit = |status| Unit {
            candidate_name: candidate_name.clone(),
            ..Unit::new(name_of(function), UnitType::Function, status)
        };
        let mut uncertain = None;
        let only_on = |side: Side| match self.dumps[side.other()].contents.truncated {
            true => unit(Status::Unresolved).because("the dump that lacks it is cut short"),
            false => unit(Status::only_on(side)),
        };
        Ok(Some(match self.outcome(function, &mut uncertain)? {
            Outcome::Same if uncertain.is_none() && candidate_name.is_some() => unit(Status::Renamed),
            Outcome::Same => return Ok(uncertain.map(|reason| unit(Status::Unresolved).because(reason))),
            Outcome::OnlyBaseline => only_on(Side::Baseline),
            Outcome::OnlyCandidate => only_on(Side::Candidate),
            Outcome::Pass { reason: Reason::Incomplete, pass, .. } => {
                unit(Status::Unresolved).because(format!("a dump is cut short at {pass}"))
            }
            Outcome::Pass { index, reason, pass } => {
                let is_input = reason == Reason::Input;
                let passes = function.map(|it| Some(&it?.1[index]));
                let inputs = passes.map(|it| it?.before.as_ref()).paired().filter(|_| is_input);
                let what = match (is_input, index) {
                    (true, 0) => "its input differs".into(),
                    (true, _) => format!("the input of pass {index} differs"),
                    _ => format!("the output of pass {index} differs"),
                };
                let unit = unit(Status::Changed).because(what + &self.fate(function)?);
                let snapshots = inputs.map_or(passes.map(|it| it?.after.as_ref()), |it| it.map(Some));
                Unit {
                    diff: self.diff(snapshots, request.wanted(&unit))?,
                    pass: (!is_input || index > 0).then(|| pass.to_string()),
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

fn write_other_text(
    pair: &Dumps,
    side: Side,
    lines: &[other_text::Line],
    sink: &mut impl Sink,
) -> Result<()> {
    let dump = &pair.dumps[side];
    for line in lines {
        if dump.format == Format::Llvm {
            let attributes =
                if line.text.contains(&b'#') { dump.contents.attributes_at(line.offset) } else { 0..0 };
            Resolver::new(sink, &pair.names.labels[side], &pair.sources[side].read(attributes)?)
                .text(&line.text);
        } else {
            sink.text(&line.text);
        }
        sink.end_line(0);
    }
    Ok(())
}

fn other_text_unit(pair: &Dumps, request: Request) -> Result<Option<Unit>> {
    let read = |side: Side| {
        let (lines, mut digest) =
            (other_text::lines(&pair.dumps[side], pair.sources[side])?, Digest::default());
        write_other_text(pair, side, &lines, &mut digest).map(|()| (lines, digest.take()))
    };
    let texts = parallel::both(pair.sources.baseline.len(), read).transpose()?;
    let bodies = texts.as_ref().map(|it| &it.1);
    if bodies.map(|it| it.text).are_equal() && doubt(bodies).is_none() {
        return Ok(None);
    }
    let mut write = |side: Side, listing: &mut Listing| write_other_text(pair, side, &texts[side].0, listing);
    let unit =
        Unit::of_file("<other text>", Status::Unresolved).because("text outside every snapshot differs");
    Ok(Some(Unit { diff: lines::diff(&mut write, Sides::both(&[]), request.always_shown())?, ..unit }))
}

pub fn follow<'d>(pair: &'d Dumps<'d>, question: &Question) -> Result<PassAccount> {
    let mut account = account::of_functions(pair, question)?;
    account.others.extend(other_text_unit(pair, Request::default())?.map(|it| it.name));
    Ok(account)
}

pub fn explain(sources: Sides<&Source>, request: Request, explanation: &mut Explanation) -> Result<()> {
    if request.first_difference.is_none() && are_equal(sources)? {
        return Ok(());
    }
    let pair = Dumps::read(sources, None)?;
    let mut units: Vec<Unit> =
        pair.for_each_function(|function| pair.unit(function, request))?.into_iter().flatten().collect();
    explanation.findings.notes.extend(pair.warnings());
    if units.is_empty() && pair.dumps.as_ref().into_iter().any(|dump| dump.contents.truncated) {
        units.push(Unit::of_file("<end>", Status::Unresolved).because("a dump is cut short"));
    }
    units.extend(other_text_unit(&pair, request)?);
    explanation.differs(units, Proof::Complete(normalize::NOISE));
    Ok(())
}
