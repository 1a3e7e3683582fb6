//! Two dumps, with their functions paired.

use super::names::{Names, plain};
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::{Cause, Result};
use crate::base::keyed::{self, Unpaired};
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::explain::diff::lines::{self, Texts};
use crate::explain::diff::listing::Listing;
use crate::explain::diff::options::Wanted;
use crate::explain::graph::{Body, Digest};
use crate::explain::modules::compare_llvm;
use crate::explain::request::Request;
use crate::formats::dump::file::{Dump, Format};
use crate::formats::dump::llvm_text::label_key;
use crate::formats::dump::normalize;
use crate::formats::dump::passes::{Pass, Snapshot};
use crate::formats::llvm::entities::Llvm;
use crate::gate::pair::Pair;
use crate::model::artifact::{Presentation, Syntax};
use crate::model::explanation::Diff;
use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_128;

pub struct Dumps<'s> {
    pub sources: Sides<&'s Source<'s>>,
    pub dumps: Sides<Dump>,
    pub names: Names,
}

/// A function's name and passes, on each side that has it.
pub type Function<'d> = Sides<Option<&'d (Text, Vec<Pass>)>>;

impl<'s> Dumps<'s> {
    pub fn read(sources: Sides<&'s Source<'s>>, asked: Option<Format>) -> Result<Self> {
        let mut pair = Self::with_names(sources, asked, Names::default())?;
        match pair.names_in_modules() {
            Some(names) => pair.names = names,
            None if pair.dumps.baseline.format == Format::Llvm => pair.find_renames()?,
            None => {}
        }
        Ok(pair)
    }

    pub fn with_names(sources: Sides<&'s Source<'s>>, asked: Option<Format>, names: Names) -> Result<Self> {
        let dumps =
            parallel::both(sources.baseline.len(), |side| Dump::read(sources[side], asked)).transpose()?;
        let Sides { baseline, candidate } = dumps.as_ref().map(|it| it.format);
        if baseline != candidate {
            let cause =
                format!("is a {baseline:?} dump, but {} is a {candidate:?} dump", sources.candidate.name);
            return Err(Cause::KindMismatch(cause).of(&sources.baseline.name));
        }
        Ok(Self { sources, dumps, names })
    }

    /// By the first module that each has printed. One that is cut short tells nothing.
    fn names_in_modules(&self) -> Option<Names> {
        let module = |side: Side| {
            let text =
                self.sources[side].read(self.dumps[side].contents.modules.first()?.range.clone()).ok()?;
            Some(Source::memory(&self.sources[side].name, text))
        };
        let modules = Sides::from_fn(module).paired()?;
        compare_llvm(&Pair::split_at(modules.as_ref(), 0).ok()?, Request::default(), |it| {
            Ok(Names::of(&it.matching, &it.found))
        })
        .ok()
    }

    /// Without modules, internal functions that one side alone has pair if they start out alike.
    fn find_renames(&mut self) -> Result<()> {
        let mut lone = Sides::<Vec<(Text, Snapshot)>>::default();
        for (side, (name, passes)) in
            self.functions().into_iter().filter(|it| it.paired().is_none()).filter_map(Sides::first)
        {
            let Some(first) = passes.first().and_then(|it| it.before.as_ref().or(it.after.as_ref())) else {
                continue;
            };
            if self.sources[side]
                .read(first.range.clone())?
                .lines()
                .take(2)
                .any(|it| it.starts_with(b"define internal "))
            {
                lone[side].push((name.clone(), first.clone()));
            }
        }
        let key = |side: Side, index: usize| label_key(b'@', lone[side][index].0.as_bytes());
        self.names.labels =
            Sides::from_fn(|side| (0..lone[side].len()).map(|index| (key(side, index), 0)).collect());
        let texts = |side: Side| {
            lone[side]
                .iter()
                .map(|it| Ok(self.body(side, &mut self.sources[side].cursor(), &it.1)?.text))
                .collect::<Result<Vec<_>>>()
        };
        let texts = Sides::from_fn(texts).transpose()?;
        self.names.labels = Sides::default();
        for pair in Unpaired::all(lone.as_ref().map(Vec::len)).pair_by(|side, index| texts[side][index]) {
            let names = Sides::from_fn(|side| plain(&lone[side][pair[side]].0));
            pair.each().for_each(|(side, index)| {
                _ = self.names.labels[side].insert(key(side, index), xxh3_128(names.baseline.as_bytes()))
            });
            self.names.baseline_names.insert(names.candidate, Some(names.baseline));
        }
        Ok(())
    }

    pub fn functions(&self) -> Vec<Function<'_>> {
        let lists = self.dumps.as_ref().map(|dump| dump.all_functions().collect::<Vec<_>>());
        let key = |side: Side, index: usize| {
            let name = plain(&lists[side][index].0);
            match self.names.baseline_names.get(&name).filter(|_| side == Side::Candidate) {
                Some(partner) => partner.clone().ok_or(name),
                None => Ok(name),
            }
        };
        let rows = keyed::join(lists.as_ref().map(Vec::len), key);
        rows.into_iter().map(|row| Sides::from_fn(|side| Some(lists[side][row[side]?]))).collect()
    }

    pub fn for_each_function<T: Send>(&self, work: impl Fn(Function) -> Result<T> + Sync) -> Result<Vec<T>> {
        let functions = self.functions();
        parallel::map(functions.len(), parallel::threads_for(self.sources.baseline.len()), |index| {
            work(functions[index])
        })
        .into_iter()
        .collect()
    }

    pub fn body(&self, side: Side, cursor: &mut Cursor, snapshot: &Snapshot) -> Result<Body> {
        let mut digest = Digest::default();
        normalize::write(&self.dumps[side], cursor, snapshot, &self.names.labels[side], &mut digest)
            .map(|()| digest.take())
    }

    pub fn diff(&self, snapshots: Sides<Option<&Snapshot>>, wanted: Wanted) -> Result<Diff> {
        let mut write = |side: Side, listing: &mut Listing| {
            let (dump, labels) = (&self.dumps[side], &self.names.labels[side]);
            snapshots[side].map_or(Ok(()), |it| {
                normalize::write(dump, &mut self.sources[side].cursor(), it, labels, listing)
            })
        };
        match self.dumps.baseline.format {
            Format::Llvm => lines::diff(&mut InLlvm(write), Sides::both(&[]), wanted),
            _ => lines::diff(&mut write, Sides::both(&[]), wanted),
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let of = |side: Side| {
            self.dumps[side]
                .contents
                .warnings
                .iter()
                .map(move |it| format!("{}: {it}", self.sources[side].name))
        };
        Side::BOTH.into_iter().flat_map(of).collect()
    }

    pub fn with_text<T>(&self, side: Side, snapshot: &Snapshot, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.sources[side].cursor().slice(snapshot.range.clone()).map(read)
    }
}

struct InLlvm<F>(F);

impl<F: FnMut(Side, &mut Listing) -> Result<()>> Texts for InLlvm<F> {
    const SYNTAX: Syntax = Llvm::SYNTAX;

    fn write(&mut self, side: Side, listing: &mut Listing) -> Result<()> {
        self.0(side, listing)
    }
}
