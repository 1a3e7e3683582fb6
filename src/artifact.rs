//! The gate's comparisons of IR and LLVM text: by bytes, named by unit.

use crate::error::Result;
use crate::source::{Source, are_equal, first_difference, shared_length};
use crate::units::compare::{Comparison, Fate, ModuleDifference, function_fates, summarize};
use crate::units::keys::{self, Keys};
use crate::units::{Grammar, Step, split};
use crate::{ir, llvm, parallel};

const LARGE_FILE: usize = 4 << 20;

/// A format whose artifacts are functions and module-level pieces.
pub trait Format: Grammar + Sized {
    fn read(source: &Source) -> Result<Self>;

    fn module_difference(pair: &Pair<Self>) -> Result<Option<ModuleDifference>>;
}

impl Format for ir::layout::Layout {
    fn read(source: &Source) -> Result<Self> {
        Self::read(source)
    }

    fn module_difference(pair: &Pair<Self>) -> Result<Option<ModuleDifference>> {
        let [ours, theirs] =
            [0, 1].map(|side| pair.layouts[side].header(pair.sources[side], &pair.steps[side]));
        ir::header::first_difference(pair.sources, [ours?, theirs?])
    }
}

impl Format for llvm::layout::Layout {
    fn read(source: &Source) -> Result<Self> {
        Self::read(source)
    }

    fn module_difference(pair: &Pair<Self>) -> Result<Option<ModuleDifference>> {
        llvm::module_lines::first_difference(pair.sources, pair.steps())
    }
}

/// Two artifacts that differ, cut into steps.
pub struct Pair<'s, F> {
    pub sources: [&'s Source<'s>; 2],
    pub layouts: [F; 2],
    pub steps: [Vec<Step>; 2],
}

impl<'s, F: Format> Pair<'s, F> {
    /// `None` when the bytes are equal, in which case they need not be well formed.
    pub fn split(sources: [&'s Source<'s>; 2]) -> Result<Option<Self>> {
        let same_length = sources[0].len() == sources[1].len();
        // In memory, comparing first is the quickest way to find equal inputs, and what it learns is
        // kept. A large file would be read twice, so there the split itself finds out.
        let compares_first = sources[0].in_memory().is_some() || sources[0].len() < LARGE_FILE;
        let mut known_prefix = 0;
        if same_length && compares_first {
            let Some(offset) = first_difference(sources)? else { return Ok(None) };
            known_prefix = offset;
        }
        let pair = Self::split_from(sources, known_prefix);
        if same_length
            && !compares_first
            && pair.as_ref().map_or_else(|_| are_equal(sources), Self::is_repeated)?
        {
            return Ok(None);
        }
        pair.map(Some)
    }

    fn split_from(sources: [&'s Source<'s>; 2], known_prefix: usize) -> Result<Self> {
        let layouts = [F::read(sources[0])?, F::read(sources[1])?];
        let steps = split::pair(layouts.each_ref(), sources, known_prefix)?;
        Ok(Self { sources, layouts, steps })
    }

    /// Whether two inputs of one length are equal. Reads only what the split has not compared.
    fn is_repeated(&self) -> Result<bool> {
        let mut cursors = self.sources.map(Source::cursor);
        let twins = self.steps[0]
            .iter()
            .filter(|step| step.twin == Some(step.start))
            .map(|step| step.start..step.end);
        let (mut at, length) = (0, self.sources[0].len());
        for known in twins.chain(std::iter::once(length..length)) {
            if shared_length(cursors.each_mut(), [at; 2], known.start - at)? < known.start - at {
                return Ok(false);
            }
            at = known.end;
        }
        Ok(true)
    }

    pub fn steps(&self) -> [&[Step]; 2] {
        [&self.steps[0], &self.steps[1]]
    }

    /// Both sides' keys, and what became of each baseline function.
    pub fn functions(&self) -> Result<([Keys<'_>; 2], Vec<Fate>)> {
        // Keying a function costs about as much as scanning this many bytes.
        let work = self.steps[0].len() * 512;
        let keys = parallel::both(work, |side| keys::of_functions(&self.steps[side]));
        let fates = function_fates(self.sources, self.steps(), keys.each_ref())?;
        Ok((keys, fates))
    }
}

/// `None` when the bytes are equal.
pub fn compare<F: Format>(sources: [&Source; 2]) -> Result<Option<Comparison>> {
    let Some(pair) = Pair::<F>::split(sources)? else { return Ok(None) };
    let functions = || pair.functions();
    let (functions, module) = parallel::join(sources[0].len(), functions, || F::module_difference(&pair));
    let (keys, fates) = functions?;
    let mut comparison = summarize(keys.each_ref(), &fates, module?);
    comparison.identical = false;
    comparison.first.get_or_insert_with(|| "bytes outside named units".into());
    Ok(Some(comparison))
}
