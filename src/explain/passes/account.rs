//! Walks a function's passes on both sides, and notes where its difference appears, changes in size or disappears.

use super::names::plain;
use super::pair::{Dumps, Function};
use crate::base::error::Result;
use crate::base::hash::Hash;
use crate::base::sides::{Side, Sides};
use crate::base::text::Text;
use crate::explain::diff::options::{Hunks, Wanted};
use crate::explain::diff::sequence::align;
use crate::explain::graph::{Body, Uncertain};
use crate::explain::lineage::subject;
use crate::formats::dump::file::Format;
use crate::formats::dump::llvm_text::{instructions, label_key};
use crate::formats::dump::passes::{Pass, Snapshot};
use crate::formats::llvm::lexer::{function_name, name_length};
use crate::model::explanation::Diff;
use crate::model::kind::Kind;
use crate::model::passes::{Comparand, FunctionAccount, Likeness, PassAccount, PassStep};
use bstr::ByteSlice;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Default, Deserialize)]
pub struct Question {
    /// Names, or parts of names, of the functions to follow.
    pub functions: Option<Vec<String>>,
    /// The index of a pass to show the sides after.
    pub pass: Option<usize>,
    pub hunks: Hunks,
    /// Functions to follow beside the usual ones, because a first replay has shown them to differ.
    #[serde(default)]
    pub also: Vec<String>,
}

/// The indexes of the names that `wanted` is, or else is part of. It may also be the name in the IR.
pub fn find_named<'n>(wanted: &str, names: impl Iterator<Item = (usize, &'n Text)> + Clone) -> Vec<usize> {
    let spelled = subject(Kind::Ir, wanted.as_bytes());
    let with = |test: &dyn Fn(&[u8]) -> bool| {
        names.clone().filter(|(_, name)| test(plain(name).as_bytes())).map(|it| it.0).collect::<Vec<_>>()
    };
    Some(with(&|name| name == wanted.as_bytes()))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| with(&|name| name.contains_str(wanted) || name.contains_str(&spelled)))
}

fn first_global(line: &[u8]) -> Option<&[u8]> {
    let rest = &line[line.find_byte(b'@')? + 1..];
    Some(&rest[..name_length(rest)])
}

impl Likeness {
    pub fn of_presence(present: Sides<bool>) -> Option<Self> {
        match (present.baseline, present.candidate) {
            (true, true) => None,
            (true, false) => Some(Likeness::OnlyBaseline),
            (false, true) => Some(Likeness::OnlyCandidate),
            (false, false) => Some(Likeness::Neither),
        }
    }
}

/// The whole function as one side last printed it.
#[derive(Clone, Copy)]
struct State<'d> {
    snapshot: &'d Snapshot,
    text: Hash,
    uncertain: Option<Uncertain>,
    instructions: usize,
    machine: bool,
}

struct Walk<'d> {
    pair: &'d Dumps<'d>,
    hunks: Hunks,
}

impl<'d> Walk<'d> {
    fn state(&self, side: Side, snapshot: &'d Snapshot, machine: bool) -> Result<State<'d>> {
        let (dump, mut cursor) = (&self.pair.dumps[side], self.pair.sources[side].cursor());
        let Body { text, uncertain, .. } = self.pair.body(side, &mut cursor, snapshot)?;
        let mut count = 0;
        match dump.format {
            Format::Llvm => count = self.pair.with_text(side, snapshot, |text| instructions(text).count())?,
            _ => dump.for_each_line(&mut cursor, snapshot, false, |_| count += 1)?,
        }
        Ok(State { snapshot, text, uncertain, instructions: count, machine })
    }

    fn compare(&self, states: Sides<State>, hunks: Hunks) -> Result<Comparand> {
        let is_same = states.map(|it| it.text).are_equal();
        let diff = match is_same || hunks == Hunks::None {
            true => Diff::default(),
            false => self.pair.diff(states.map(|it| Some(it.snapshot)), Wanted { hunks, sites: false })?,
        };
        let diff = Diff { instructions: Some(states.map(|it| it.instructions)), ..diff };
        Ok(Comparand { status: if is_same { Likeness::Same } else { Likeness::Differs }, diff })
    }

    fn step(&self, (index, pass): (usize, &Pass), states: Sides<State>) -> Result<PassStep> {
        let (after, no_longer_inlines, now_inlines) =
            (self.compare(states, self.hunks)?, Vec::new(), Vec::new());
        Ok(PassStep {
            index,
            pass: pass.bare_name().into(),
            machine: pass.machine,
            after,
            no_longer_inlines,
            now_inlines,
        })
    }

    /// What the instructions of a snapshot name, by what each name stands for.
    fn named_in(
        &self,
        side: Side,
        state: State,
        name_of: fn(&[u8]) -> Option<&[u8]>,
    ) -> Result<BTreeMap<Vec<u8>, Text>> {
        let meaning = |name: &[u8]| {
            self.pair.names.labels[side]
                .get(&label_key(b'@', name))
                .map_or(name.into(), |it| it.to_le_bytes().into())
        };
        self.pair.with_text(side, state.snapshot, |text| {
            instructions(text).filter_map(name_of).map(|it| (meaning(it), Text::decode(it))).collect()
        })
    }

    /// Finds the defined functions that both sides called before, and that one alone still calls.
    fn note_inlining(&self, step: &mut PassStep, before: Sides<State>, after: Sides<State>) -> Result<()> {
        let [before, after] = [before, after]
            .map(|it| Sides::from_fn(|side| self.named_in(side, it[side], function_name)).transpose());
        let (before, after) = (before?, after?);
        for (meaning, name) in before.baseline.iter().filter(|it| before.candidate.contains_key(it.0)) {
            let is_defined = || {
                meaning != name.as_bytes()
                    || self.pair.dumps.baseline.all_functions().any(|it| it.0 == *name)
                    || self.pair.names.baseline_names.contains_key(&plain(name))
            };
            match after.as_ref().map(|it| it.contains_key(meaning)) {
                Sides { baseline: false, candidate: true } if is_defined() => {
                    step.no_longer_inlines.push(name.clone())
                }
                Sides { baseline: true, candidate: false } if is_defined() => {
                    step.now_inlines.push(name.clone())
                }
                _ => {}
            }
        }
        [&mut step.no_longer_inlines, &mut step.now_inlines]
            .into_iter()
            .for_each(|names| names.sort_by(|first, second| first.as_bytes().cmp(second.as_bytes())));
        Ok(())
    }

    fn through(
        &self,
        histories: Sides<&'d [Pass]>,
        asked_pass: Option<usize>,
        account: &mut FunctionAccount,
    ) -> Result<()> {
        let keys =
            histories.map(|passes| passes.iter().map(|it| (it.bare_name(), it.machine)).collect::<Vec<_>>());
        let rows = align(keys.as_slices());
        let input = |side: Side| {
            histories[side].first().and_then(|it| {
                it.before.as_ref().filter(|_| it.has_own_before).map(|own| self.state(side, own, it.machine))
            })
        };
        let mut states = Sides::from_fn(|side| input(side).transpose()).transpose()?;
        let mut compared = states.paired();
        if let Some(states) = compared {
            account.input = self.compare(states, self.hunks)?;
        }
        // A loop pass prints only its loop. What it did shows with the next whole snapshot, and is put down to it.
        let (mut is_stale, mut cause) = (Sides::both(false), None);
        for (index, row) in rows.iter().enumerate() {
            let passes = Sides::from_fn(|side| Some(&histories[side][row[side]?]));
            for (side, pass) in passes.each().filter_map(|(side, pass)| Some((side, pass?))) {
                let is_new =
                    |it: &&Snapshot| states[side].is_none_or(|known| known.snapshot.range != it.range);
                match pass.after.as_ref().filter(is_new) {
                    _ if pass.is_partial => is_stale[side] |= pass.changed,
                    Some(after) if !pass.changed && !is_stale[side] && states[side].is_some() => {
                        states[side].iter_mut().for_each(|it| it.snapshot = after)
                    }
                    Some(after) => {
                        (states[side], is_stale[side]) = (Some(self.state(side, after, pass.machine)?), false)
                    }
                    None => continue,
                }
                cause = cause.or(pass.changed.then_some((index, pass)));
            }
            let Some(now) = states.paired() else { continue };
            if asked_pass == Some(index) {
                account.at_pass = Some(self.step((index, passes.first().expect("a row has a side").1), now)?);
            }
            if passes.paired().is_none()
                || is_stale != Sides::both(false)
                || !now.map(|it| it.machine).are_equal()
            {
                continue;
            }
            let gap = |it: Sides<State>| {
                (
                    it.map(|it| it.text).are_equal(),
                    it.candidate.instructions.wrapping_sub(it.baseline.instructions),
                )
            };
            match (compared.replace(now), cause.take()) {
                (None, _) => account.input = self.compare(now, self.hunks)?,
                (Some(before), Some(cause)) if gap(before) != gap(now) => {
                    let mut step = self.step(cause, now)?;
                    if step.pass.contains("Inliner") {
                        self.note_inlining(&mut step, before, now)?;
                    }
                    account.steps.push(step);
                }
                _ => {}
            }
        }
        account.passes = rows.len();
        if let Some(last) =
            states.paired().filter(|_| !histories.into_iter().flatten().any(|it| it.incomplete))
        {
            account.output = self.compare(last, self.hunks)?;
            if account.output.status == Likeness::Same && !last.map(|it| it.uncertain).are_equal() {
                account.output.status = Likeness::Unresolved;
            }
            let names = Sides::from_fn(|side| self.named_in(side, last[side], first_global)).transpose()?;
            account.ends_with_other_names = names.baseline.keys().ne(names.candidate.keys());
        }
        Ok(())
    }
}

impl FunctionAccount {
    pub fn new(names: Sides<Option<Text>>) -> Self {
        let status = Likeness::of_presence(names.as_ref().map(Option::is_some)).unwrap_or_default();
        let (input, output) =
            (Comparand { status, ..Comparand::default() }, Comparand { status, ..Comparand::default() });
        let candidate_name = names.clone().paired().filter(|it| !it.are_equal()).map(|it| it.candidate);
        let (passes, steps, gone, reaches_machine_code, matches_shipped, at_pass, ends_with_other_names) =
            Default::default();
        let name = names.first().map(|(_, name)| name).unwrap_or_default();
        Self {
            name,
            candidate_name,
            input,
            passes,
            steps,
            gone,
            output,
            reaches_machine_code,
            matches_shipped,
            at_pass,
            ends_with_other_names,
        }
    }

    /// Call once the steps and the output are known.
    pub fn find_gone(&mut self) {
        let ends_alike = matches!(self.output.status, Likeness::Same | Likeness::Neither);
        self.gone = self
            .steps
            .last()
            .filter(|it| ends_alike && it.after.status == Likeness::Same)
            .map(|it| it.pass.clone());
    }

    pub fn ever_differs(&self) -> bool {
        self.input.status != Likeness::Same
            || !self.steps.is_empty()
            || !matches!(self.output.status, Likeness::Same | Likeness::Neither)
    }
}

pub fn of_function<'d>(
    pair: &'d Dumps<'d>,
    function: Function<'d>,
    question: &Question,
) -> Result<FunctionAccount> {
    let mut account = FunctionAccount::new(function.map(|it| Some(plain(&it?.0))));
    if let Some(histories) = function.paired() {
        Walk { pair, hunks: question.hunks }.through(
            histories.map(|it| &it.1[..]),
            question.pass,
            &mut account,
        )?;
    }
    let has_machine_code = |function: &(Text, Vec<Pass>)| function.1.last().is_some_and(|it| it.machine);
    account.reaches_machine_code =
        pair.dumps.as_ref().into_iter().all(|dump| dump.all_functions().any(has_machine_code));
    let is_cut = pair.dumps.as_ref().into_iter().any(|it| it.contents.truncated);
    match Likeness::of_presence(function.map(|it| it.is_some_and(has_machine_code)))
        .filter(|_| account.reaches_machine_code)
    {
        Some(_) if is_cut => account.output = Comparand::default(),
        Some(status) => account.output = Comparand { status, ..Comparand::default() },
        None => {}
    }
    account.find_gone();
    Ok(account)
}

/// Of the functions in two dumps that the user has made.
pub fn of_functions<'d>(pair: &'d Dumps<'d>, question: &Question) -> Result<PassAccount> {
    let mut functions = pair.functions();
    if let Some(wanted) = &question.functions {
        let names = functions.iter().enumerate().flat_map(|(index, it)| {
            [it.baseline, it.candidate].into_iter().flatten().map(move |it| (index, &it.0))
        });
        let chosen: std::collections::BTreeSet<usize> =
            wanted.iter().flat_map(|it| find_named(it, names.clone())).collect();
        functions = chosen.into_iter().map(|index| functions[index]).collect();
    }
    let threads = crate::base::parallel::threads_for(pair.sources.baseline.len());
    let accounts = crate::base::parallel::map(functions.len(), threads, |index| {
        of_function(pair, functions[index], question)
    });
    let mut functions: Vec<FunctionAccount> = accounts.into_iter().collect::<Result<_>>()?;
    let is_only_in_doubt = |it: &FunctionAccount| {
        it.input.status == Likeness::Same && it.steps.is_empty() && it.output.status == Likeness::Unresolved
    };
    let others = functions.iter().filter(|it| is_only_in_doubt(it)).map(|it| it.name.clone()).collect();
    functions.retain(|it| question.functions.is_some() || it.ever_differs() && !is_only_in_doubt(it));
    Ok(PassAccount { functions, others, notes: pair.warnings() })
}
