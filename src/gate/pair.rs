//! The gate's comparisons of IR and LLVM text: by bytes, named by unit.

use super::units::{Match, match_functions, summarize};
use super::{ir_header, llvm_lines, split};
use crate::base::equality::{are_equal, first_difference, shared_length};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::formats::ir::file::IrFile;
use crate::formats::llvm::file::LlvmFile;
use crate::model::comparison::{Comparison, ModuleDifference};
use crate::model::keys;
use crate::model::keys::Keys;
use crate::model::steps::{Grammar, Step};

const LARGE_FILE: usize = 4 << 20;

/// A format whose artifacts are functions and module-level pieces.
pub trait Format: Grammar + Sized {
    fn read(source: &Source) -> Result<Self>;

    fn module_difference(pair: &Pair<Self>) -> Result<Option<ModuleDifference>>;
}

impl Format for IrFile {
    fn read(source: &Source) -> Result<Self> {
        Self::read(source)
    }

    fn module_difference(pair: &Pair<Self>) -> Result<Option<ModuleDifference>> {
        let members = Sides::from_fn(|side| pair.files[side].header(pair.sources[side], &pair.steps[side]));
        ir_header::first_difference(pair.sources, members.transpose()?)
    }
}

impl Format for LlvmFile {
    fn read(source: &Source) -> Result<Self> {
        Self::read(source)
    }

    fn module_difference(pair: &Pair<Self>) -> Result<Option<ModuleDifference>> {
        llvm_lines::first_difference(pair.sources, pair.steps.as_slices())
    }
}

/// Two artifacts that differ, cut into steps.
pub struct Pair<'s, F> {
    pub sources: Sides<&'s Source<'s>>,
    pub files: Sides<F>,
    pub steps: Sides<Vec<Step>>,
}

impl<'s, F: Format> Pair<'s, F> {
    /// For inputs that are known to share the bytes before `offset`.
    pub fn split_at(sources: Sides<&'s Source<'s>>, offset: usize) -> Result<Self> {
        let files = sources.map(F::read).transpose()?;
        let steps = split::pair(files.as_ref(), sources, offset)?;
        Ok(Self { sources, files, steps })
    }

    /// `None` when the bytes are equal, in which case they need not be well formed.
    pub fn split(sources: Sides<&'s Source<'s>>) -> Result<Option<Self>> {
        let same_length = sources.baseline.len() == sources.candidate.len();
        // In memory, comparing first is the quickest way to find equal inputs, and what it learns is
        // kept. A large file would be read twice, so there the split itself finds out.
        let compares_first = sources.baseline.in_memory().is_some() || sources.baseline.len() < LARGE_FILE;
        let mut known_prefix = 0;
        if same_length && compares_first {
            let Some(offset) = first_difference(sources)? else { return Ok(None) };
            known_prefix = offset;
        }
        let pair = Self::split_at(sources, known_prefix);
        if same_length
            && !compares_first
            && pair.as_ref().map_or_else(|_| are_equal(sources), Self::is_repeated)?
        {
            return Ok(None);
        }
        pair.map(Some)
    }

    /// Whether two inputs of one length are equal. Reads only what the split has not compared.
    fn is_repeated(&self) -> Result<bool> {
        let mut cursors = self.sources.map(Source::cursor);
        let repeats = self
            .steps
            .baseline
            .iter()
            .filter(|step| step.repeated_at == Some(step.start))
            .map(|step| step.start..step.end);
        let (mut at, length) = (0, self.sources.baseline.len());
        for known in repeats.chain(std::iter::once(length..length)) {
            if shared_length(cursors.as_mut(), Sides::both(at), known.start - at)? < known.start - at {
                return Ok(false);
            }
            at = known.end;
        }
        Ok(true)
    }

    /// Both sides' keys, and the functions paired by them.
    pub fn functions(&self) -> Result<(Sides<Keys<'_>>, Vec<Match>)> {
        // Keying a function costs about as much as scanning this many bytes.
        let work = self.steps.baseline.len() * 512;
        let keys = parallel::both(work, |side| keys::of_functions(&self.steps[side]));
        let matches = match_functions(self.sources, self.steps.as_slices(), keys.as_ref())?;
        Ok((keys, matches))
    }
}

/// `None` when the bytes are equal.
pub fn compare<F: Format>(sources: Sides<&Source>) -> Result<Option<Comparison>> {
    let Some(pair) = Pair::<F>::split(sources)? else { return Ok(None) };
    let functions = || pair.functions();
    let (functions, module) =
        parallel::join(sources.baseline.len(), functions, || F::module_difference(&pair));
    let (keys, matches) = functions?;
    let mut comparison = summarize(keys.as_ref(), &matches, module?);
    comparison.identical = false;
    comparison.first.get_or_insert_with(|| "bytes outside named units".into());
    Ok(Some(comparison))
}
