//! Finds the first pass in which each function of two dumps diverges.

use super::noise::View;
use super::{Dump, Format, Pass, Snapshot};
use crate::error::{Error, Result};
use crate::explain::graph::text_hash;
use crate::explain::lines;
use crate::explain::model::{Entity, Identity, Module};
use crate::explain::report::{Explanation, Hunk, Line, Proof, Status, Unit, UnitType};
use crate::parallel;
use crate::source::{Reader, Source, are_equal};
use crate::text::Text;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::sync::Arc;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    /// `same`, `only-baseline` or `only-candidate`.
    Word(&'static str),
    /// The reason is `input`, `content` or `incomplete`.
    Pass {
        index: usize,
        reason: &'static str,
        pass: Arc<str>,
    },
    List {
        index: usize,
        reason: &'static str,
        baseline: Option<Arc<str>>,
        candidate: Option<Arc<str>>,
    },
}

pub struct Pair<'s> {
    sources: [&'s Source<'s>; 2],
    dumps: [Dump; 2],
}

/// A function with its passes on each side.
type Function<'d> = (&'d Text, [Option<&'d [Pass]>; 2]);

impl<'s> Pair<'s> {
    pub fn read(sources: [&'s Source<'s>; 2], asked: Option<Format>) -> Result<Self> {
        let dumps = parallel::try_both(sources[0].len(), |side| Dump::read(sources[side], asked))?;
        if dumps[0].format != dumps[1].format {
            let cause = format!(
                "is a {:?} dump, but {} is a {:?} dump",
                dumps[0].format, sources[1].name, dumps[1].format
            );
            return Err(Error::new("ERR_KIND_MISMATCH", &sources[0].name, cause));
        }
        Ok(Self { sources, dumps })
    }

    fn functions(&self) -> Vec<Function<'_>> {
        let [ours, theirs] = self.dumps.each_ref().map(|dump| dump.all_functions().collect::<Vec<_>>());
        let mut unpaired: HashMap<&Text, &[Pass]> =
            theirs.iter().map(|(name, passes)| (name, &passes[..])).collect();
        let mut functions: Vec<Function> =
            ours.iter().map(|(name, passes)| (name, [Some(&passes[..]), unpaired.remove(name)])).collect();
        functions
            .extend(theirs.iter().filter_map(|(name, _)| Some((name, [None, Some(*unpaired.get(name)?)]))));
        functions
    }

    fn views<'v>(&'v self, snapshots: [Option<&'v Snapshot>; 2]) -> [View<'v>; 2] {
        [0, 1].map(|side| {
            let entity = Entity::new(
                Text::default(),
                UnitType::Function,
                Identity::Fixed,
                snapshots[side].map_or(0, |it| it.range.len()),
            );
            View {
                dump: &self.dumps[side],
                source: self.sources[side],
                snapshot: snapshots[side],
                entity: [entity],
            }
        })
    }

    /// `doubt` is set where snapshots are the same only as far as the dump shows.
    fn outcome(&self, passes: [Option<&[Pass]>; 2], doubt: &mut Option<&'static str>) -> Result<Outcome> {
        let [Some(ours), Some(theirs)] = passes else {
            return Ok(Outcome::Word(if passes[0].is_some() { "only-baseline" } else { "only-candidate" }));
        };
        let mut cursors = self.sources.map(Source::cursor);
        // Most passes change nothing, so the same two texts come up again and again.
        let mut known_equal = HashSet::default();
        let mut differ = |snapshots: [&Option<Snapshot>; 2]| -> Result<bool> {
            let [Some(a), Some(b)] = snapshots else {
                return Ok(snapshots[0].is_some() != snapshots[1].is_some());
            };
            let [our_cursor, their_cursor] = &mut cursors;
            let (x, y) = (our_cursor.slice(a.range.clone())?, their_cursor.slice(b.range.clone())?);
            if x == y || !known_equal.insert([x, y].map(xxhash_rust::xxh3::xxh3_128)) {
                return Ok(false);
            }
            let [ours, theirs] = self.views([Some(a), Some(b)]);
            let ((our_text, our_doubt), (their_text, their_doubt)) =
                (text_hash(&ours, 0)?, text_hash(&theirs, 0)?);
            if our_doubt != their_doubt {
                *doubt = our_doubt.or(their_doubt).map(|(_, reason)| reason);
            }
            Ok(our_text != their_text)
        };
        for index in 0..ours.len().max(theirs.len()) {
            let both = [ours.get(index), theirs.get(index)];
            let at = |reason| {
                Ok(Outcome::Pass {
                    index,
                    reason,
                    pass: both[0].or(both[1]).expect("one side has it").name.clone(),
                })
            };
            let [Some(a), Some(b)] = both else {
                if self.dumps[usize::from(both[0].is_some())].contents.truncated {
                    return at("incomplete");
                }
                return Ok(list_difference(index, both));
            };
            if a.name != b.name {
                return Ok(list_difference(index, both));
            } else if (a.has_own_before || b.has_own_before)
                && a.before.is_some()
                && b.before.is_some()
                && differ([&a.before, &b.before])?
            {
                return at("input");
            } else if a.incomplete || b.incomplete {
                return at("incomplete");
            } else if differ([&a.after, &b.after])? {
                return at("content");
            }
        }
        Ok(Outcome::Word("same"))
    }

    fn for_each_function<T: Send>(&self, work: impl Fn(Function<'_>) -> Result<T> + Sync) -> Result<Vec<T>> {
        let functions = self.functions();
        parallel::map(functions.len(), parallel::threads_for(self.sources[0].len()), |index| {
            work(functions[index])
        })
        .into_iter()
        .collect()
    }

    pub fn outcomes(&self) -> Result<Vec<(Text, Outcome)>> {
        let is_repeated = are_equal(self.sources)?;
        let mut outcomes = self.for_each_function(|(name, passes)| {
            Ok((
                name.clone(),
                if is_repeated { Outcome::Word("same") } else { self.outcome(passes, &mut None)? },
            ))
        })?;
        let unlisted: HashSet<&Text> =
            self.dumps.iter().flat_map(|it| &it.contents.unlisted).map(|it| &it.0).collect();
        outcomes
            .retain(|(name, outcome)| !matches!(outcome, Outcome::Word("same")) || !unlisted.contains(name));
        Ok(outcomes)
    }

    fn unit(&self, (name, passes): Function) -> Result<Option<Unit>> {
        let unit = |status| Unit::new(name.clone(), UnitType::Function, status);
        let is_cut = |side: usize| self.dumps[side].contents.truncated;
        let mut doubt = None;
        Ok(Some(match self.outcome(passes, &mut doubt)? {
            Outcome::Word("same") => return Ok(doubt.map(|reason| unit(Status::Unresolved).because(reason))),
            Outcome::Word(_) if is_cut(usize::from(passes[0].is_some())) => {
                unit(Status::Unresolved).because("the dump that lacks it is cut short")
            }
            Outcome::Word(_) => unit(if passes[0].is_some() { Status::Removed } else { Status::Added }),
            Outcome::Pass { reason: "incomplete", pass, .. } => {
                unit(Status::Unresolved).because(format!("a dump is cut short at {pass}"))
            }
            Outcome::Pass { index, reason, pass } => {
                let snapshots = passes.map(|passes| {
                    passes.and_then(|passes| {
                        if reason == "input" { &passes[index].before } else { &passes[index].after }.as_ref()
                    })
                });
                let views = self.views(snapshots);
                let hunks = lines::hunks(
                    views.each_ref(),
                    &mut self.sources.map(Source::cursor),
                    [0; 2],
                    &Default::default(),
                )?;
                let what = if reason == "input" { "the input of" } else { "the output of" };
                Unit {
                    hunks: Some(hunks),
                    pass: Some(pass.to_string()),
                    ..unit(Status::Changed).because(format!("{what} pass {index} differs"))
                }
            }
            Outcome::List { index, baseline, candidate, .. } => {
                let pass = baseline.as_ref().or(candidate.as_ref()).map(|name| name.to_string());
                let names = [baseline, candidate].into_iter().enumerate();
                let lines = names
                    .filter_map(|(side, name)| Some(Line::on_side(side, name?.to_string(), index as u64)))
                    .collect();
                Unit {
                    hunks: Some(vec![Hunk { lines, ..Hunk::default() }]),
                    pass,
                    ..unit(Status::Changed).because(format!("the list of passes differs at pass {index}"))
                }
            }
        }))
    }
}

fn list_difference(index: usize, passes: [Option<&Pass>; 2]) -> Outcome {
    let [baseline, candidate] = passes.map(|pass| pass.map(|pass| pass.name.clone()));
    Outcome::List { index, reason: "pass-list", baseline, candidate }
}

pub fn explain(sources: [&Source; 2], explanation: &mut Explanation) -> Result<()> {
    if are_equal(sources)? {
        return Ok(());
    }
    let pair = Pair::read(sources, None)?;
    let mut units: Vec<Unit> =
        pair.for_each_function(|function| pair.unit(function))?.into_iter().flatten().collect();
    for (dump, source) in pair.dumps.iter().zip(sources) {
        explanation
            .notes
            .extend(dump.contents.warnings.iter().map(|warning| format!("{}: {warning}", source.name)));
    }
    if units.is_empty() && pair.dumps.iter().any(|dump| dump.contents.truncated) {
        units.push(
            Unit::new("<end>".into(), UnitType::Module, Status::Unresolved).because("a dump is cut short"),
        );
    }
    units.extend(super::other_text::unit(&pair.dumps, sources)?);
    explanation.differs(units, Proof::Complete(View::NOISE));
    Ok(())
}
