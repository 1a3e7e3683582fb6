//! From two artifacts to their units, with diffs: the steps that IR, LLVM and binaries share.

use super::classify::Found;
use super::diff::lines;
use super::diff::options::{Hunks, Wanted};
use super::diff::references::{Entities, Shared};
use super::lineage::Lineage;
use super::matching::Matching;
use super::request::Request;
use super::{classify, users};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::{Artifact, Presentation};
use crate::model::entity::Id;
use crate::model::explanation::{Diff, Status};
use crate::model::hunk::Hunk;
use crate::model::kind::Kind;

pub struct Compared<'a, A> {
    pub matching: Matching<'a, A>,
    pub found: Vec<Found>,
}

fn find<A: Artifact>(matching: &Matching<A>, same_bytes: &impl Fn(Sides<Id>) -> bool) -> Vec<Found> {
    let mut found = classify::units(matching, same_bytes);
    users::add_chains(matching, &mut found);
    found
}

impl<'a, A: Artifact> Compared<'a, A> {
    /// `same_bytes` tells whether a baseline and a candidate entity are written alike.
    pub fn new(
        artifacts: Sides<&'a A>,
        same_bytes: impl Fn(Sides<Id>) -> bool,
        request: Request,
    ) -> Result<Self> {
        let matching = Matching::new(artifacts, &same_bytes, request.earlier)?;
        Ok(Self { found: find(&matching, &same_bytes), matching })
    }

    /// Also does `other` work on the partners, while one thread classifies them.
    pub fn beside<T: Send>(
        artifacts: Sides<&'a A>,
        same_bytes: impl Fn(Sides<Id>) -> bool,
        request: Request,
        other: impl FnOnce(&Matching<'a, A>) -> T + Send,
    ) -> Result<(Self, T)> {
        let matching = Matching::new(artifacts, &same_bytes, request.earlier)?;
        let classify = || find(&matching, &same_bytes);
        let (found, other) = parallel::join(matching.graphs.baseline.weight, classify, || other(&matching));
        Ok((Self { matching, found }, other))
    }

    /// Call once the units have their diffs.
    pub fn lineage(&self, kind: Kind, request: Request) -> Result<Option<Lineage>> {
        request.wants_lineage.then(|| users::lineage(kind, &self.matching, &self.found)).transpose()
    }

    /// Gives each changed or unresolved unit its diff. Each thread has one `state`.
    pub fn add_diffs<S>(
        &mut self,
        request: Request,
        state: impl Fn() -> S + Sync,
        diff: impl Fn(&Matching<'a, A>, &mut S, Sides<Id>, Wanted) -> Result<Diff> + Sync,
    ) -> Result<()> {
        let due =
            self.found.iter_mut().filter(|it| matches!(it.unit.status, Status::Changed | Status::Unresolved));
        let due = due.filter_map(|it| Some(((it.ids.paired()?, request.wanted(&it.unit)), &mut it.unit)));
        let matching = &self.matching;
        let mut due: Vec<_> =
            due.filter(|((_, wanted), _)| wanted.sites || wanted.hunks != Hunks::None).collect();
        // The largest go first, so that no thread is left alone with one at the end.
        due.sort_by_key(|((ids, _), _)| {
            std::cmp::Reverse(matching.graphs.baseline.entity(ids.baseline).size)
        });
        let (jobs, units): (Vec<_>, Vec<_>) = due.into_iter().unzip();
        let work = jobs.iter().map(|(ids, _)| matching.graphs.baseline.entity(ids.baseline).size * 64).sum();
        let diffs = parallel::map_with(jobs.len(), parallel::threads_for(work), state, |state, index| {
            diff(matching, state, jobs[index].0, jobs[index].1)
        });
        for (unit, diff) in units.into_iter().zip(diffs) {
            let mut diff = diff?;
            let is_silent = diff.hunks.as_ref().is_none_or(Vec::is_empty)
                && diff.sites.is_empty()
                && diff.reordered.is_empty()
                && diff.register_only.is_none();
            if is_silent {
                let text = "(the lines are alike, but what they refer to is shared differently)";
                diff.hunks = (unit.status == Status::Changed)
                    .then(|| vec![Hunk::stating([(Side::Candidate, text.into())])]);
            }
            unit.diff = diff;
        }
        Ok(())
    }
}

impl<A: Presentation> Compared<'_, A> {
    pub fn add_line_diffs(&mut self, request: Request) -> Result<()> {
        let artifacts = self.matching.artifacts;
        // Only in machine code do positions count from the function's start, so that they hold in any file.
        let cache = request.cache.filter(|_| A::SYNTAX.is_machine_code);
        let lock = || cache.map(|cache| cache.diffs.lock().expect("nothing panics while holding it"));
        self.add_diffs(
            request,
            || artifacts.map(Shared::new),
            |matching, shared, ids, wanted| {
                let key = cache.map(|_| (matching.change_id(ids), wanted)).unwrap_or_default();
                if let Some(known) = lock().and_then(|known| known.get(&key).cloned()) {
                    return Ok(known);
                }
                let labels = matching.labels.as_ref().map(|it| &it.0[..]);
                let diff =
                    lines::diff(&mut Entities { artifacts, shared, ids, labels, wanted }, labels, wanted)?;
                lock().map(|mut known| known.insert(key, diff.clone()));
                Ok(diff)
            },
        )
    }
}
