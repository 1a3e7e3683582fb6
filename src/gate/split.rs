//! Cuts artifacts into steps, on every core and in one pass over memory.
//!
//! Threads each take a share of the input, guess where a step starts in it, and record the steps
//! from there. The true sequence is then followed from the first step: it uses a recorded step
//! wherever one starts at the right offset, and scans where none does. So guesses never affect the
//! result. For a pair, a thread walks both sides together through a [`Mirror`], and a step that the
//! candidate repeats is neither scanned again nor compared later.

use super::mirror::Mirror;
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::model::steps::{Grammar, Step};
use foldhash::HashMap;
use std::ops::Range;

/// More shares than threads, so that one slow share does not leave the others idle.
fn share_count(threads: usize, bytes: usize) -> usize {
    if threads == 1 { 1 } else { threads * (bytes >> 23).clamp(1, 8) }
}

/// One side of one share.
struct Walk<'g, G> {
    grammar: &'g G,
    /// Steps that start before this offset belong to the share.
    limit: usize,
    next: Option<usize>,
    guessing: bool,
    steps: Vec<Step>,
}

impl<'g, G: Grammar> Walk<'g, G> {
    fn new(grammar: &'g G, cursor: &mut Cursor, share: usize, shares: usize) -> Self {
        let length = cursor.source().len();
        let first = grammar.first().unwrap_or(length);
        let boundary =
            |share: usize| first + ((length - first) as u128 * share as u128 / shares as u128) as usize;
        let limit = boundary(share + 1);
        let mut walk = Self { grammar, limit, next: grammar.first(), guessing: share > 0, steps: Vec::new() };
        if walk.guessing {
            walk.guess(cursor, boundary(share)..limit);
        }
        walk
    }

    fn guess(&mut self, cursor: &mut Cursor, range: Range<usize>) {
        self.next = self.grammar.guess(cursor, range).ok().flatten();
    }

    /// An error only ends the walk. If it is real, following the true sequence meets it again.
    fn record(&mut self, cursor: &mut Cursor, step: Result<Step>) {
        self.next = None;
        let Ok(step) = step else { return };
        if !step.is_last {
            self.next = Some(step.end).filter(|&end| end < self.limit);
        } else if self.guessing {
            self.guess(cursor, step.end..self.limit);
        }
        self.steps.push(step);
    }

    fn scan(&mut self, cursor: &mut Cursor) {
        if let Some(start) = self.next {
            let step = G::step(cursor, start);
            self.record(cursor, step);
        }
    }

    fn finish(mut self, cursor: &mut Cursor) -> Vec<Step> {
        while self.next.is_some() {
            self.scan(cursor);
        }
        self.steps
    }
}

/// Walks both sides of a share, and brings them back in line after an insertion or a removal.
fn walk_pair<G: Grammar>(mirror: &mut Mirror, mut walks: Sides<Walk<G>>) -> Sides<Vec<Step>> {
    // The functions met since the sides were last in line, and their places in `steps`.
    let mut unmatched: Sides<HashMap<Text, usize>> = Sides::default();
    while let Some(starts) = walks.as_ref().map(|walk| walk.next).paired() {
        mirror.align(starts);
        let mut step = G::step(mirror, starts.baseline);
        match &mut step {
            Ok(step) if mirror.repeats_up_to(step.reach) => {
                step.repeated_at = Some(starts.candidate);
                walks.candidate.record(&mut mirror.cursors.candidate, Ok(step.moved_to(starts.candidate)));
            }
            _ => walks.candidate.scan(&mut mirror.cursors.candidate),
        }
        walks.baseline.record(&mut mirror.cursors.baseline, step);

        let Some(names) = walks.as_ref().map(|walk| walk.steps.last().and_then(Step::name)).paired() else {
            continue;
        };
        if names.are_equal() {
            unmatched = Sides::default();
            continue;
        }
        // A side that has met a function which the other met earlier is behind by the steps since then.
        let lag = names.each().find_map(|(side, name)| {
            Some((side, walks[side.other()].steps.len() - 1 - unmatched[side.other()].get(name)?))
        });
        if let Some((side, steps)) = lag {
            (0..steps).for_each(|_| walks[side].scan(&mut mirror.cursors[side]));
            unmatched = Sides::default();
        } else {
            for (side, name) in names.each() {
                unmatched[side].insert(name.clone(), walks[side].steps.len() - 1);
            }
        }
    }
    Sides::new(
        walks.baseline.finish(&mut mirror.cursors.baseline),
        walks.candidate.finish(&mut mirror.cursors.candidate),
    )
}

/// The true sequence of steps, using the recorded ones where they fit.
fn follow<G: Grammar>(grammar: &G, source: &Source, shares: Vec<Vec<Step>>) -> Result<Vec<Step>> {
    let mut steps = Vec::with_capacity(shares.iter().map(Vec::len).sum());
    let mut recorded = shares.into_iter().flatten().peekable();
    let mut cursor = source.cursor();
    let mut next = grammar.first();
    while let Some(start) = next {
        while recorded.next_if(|step| step.start < start).is_some() {}
        let step =
            recorded.next_if(|step| step.start == start).map_or_else(|| G::step(&mut cursor, start), Ok)?;
        next = (!step.is_last).then_some(step.end);
        steps.push(step);
    }
    Ok(steps)
}

pub fn one<G: Grammar>(grammar: &G, source: &Source) -> Result<Vec<Step>> {
    let threads = parallel::threads_for(source.len());
    let count = share_count(threads, source.len());
    let walk = |cursor: &mut Cursor, share| Walk::new(grammar, cursor, share, count).finish(cursor);
    follow(grammar, source, parallel::map_with(count, threads, || source.cursor(), walk))
}

/// `known_prefix` is how many leading bytes the sources are already known to share.
pub fn pair<G: Grammar>(
    grammars: Sides<&G>,
    sources: Sides<&Source>,
    known_prefix: usize,
) -> Result<Sides<Vec<Step>>> {
    let length = sources.baseline.len().max(sources.candidate.len());
    let threads = parallel::threads_for(length);
    let count = share_count(threads, length);
    let walk = |mirror: &mut Mirror, share| {
        let walks = Sides::from_fn(|side| Walk::new(grammars[side], &mut mirror.cursors[side], share, count));
        walk_pair(mirror, walks)
    };
    let mut shares = parallel::map_with(count, threads, || Mirror::new(sources, known_prefix), walk);
    let follow_side = |side| {
        follow(
            grammars[side],
            sources[side],
            shares.iter_mut().map(|share| std::mem::take(&mut share[side])).collect(),
        )
    };
    Sides::from_fn(follow_side).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::llvm::file::LlvmFile;
    use crate::model::steps::functions;
    use proptest::collection::vec;

    /// The start and the end of each function, line by line.
    fn naive(text: &str) -> Vec<[usize; 2]> {
        let lines = text
            .split_inclusive('\n')
            .scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
        let edges = lines.filter_map(|(at, line)| {
            line.starts_with("define ").then_some(at).or((line == "}\n").then_some(at + 1))
        });
        edges.collect::<Vec<_>>().as_chunks().0.to_vec()
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 24, ..crate::base::testing::seeded() })]

        /// The texts are large enough for threads, and the candidate repeats most of the baseline.
        #[test]
        fn splitting_finds_what_reading_each_line_does(sizes in vec(0..4000usize, 1..60), edited in vec(0..60usize, 0..6)) {
            let texts = Sides::new(&[][..], &edited).map(|edited| {
                let function = |(index, size): (usize, &usize)| {
                    let lines = size + edited.iter().filter(|&&it| it == index).count();
                    format!("@g{index} = global i8 0\ndefine void @f{index}() {{\n{}}}\n", "  call void @define() ; }\n".repeat(lines))
                };
                sizes.iter().enumerate().map(function).collect::<String>()
            });
            let sources = texts.as_ref().map(|text| Source::memory("text", text.as_bytes()));
            let files = sources.as_ref().map(|source| LlvmFile::read(source).unwrap());
            let ranges = |steps: Vec<Step>| functions(&steps).map(|(_, it)| [it.range.start, it.range.end]).collect::<Vec<_>>();
            assert_eq!(pair(files.as_ref(), sources.as_ref(), 0).unwrap().map(ranges), texts.as_ref().map(|text| naive(text)));
            assert_eq!(ranges(one(&files.candidate, &sources.candidate).unwrap()), naive(&texts.candidate));
        }
    }
}
