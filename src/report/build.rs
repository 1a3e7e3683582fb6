//! A report over two trees of artifacts, or over one pair of files.

use super::options::Job;
use super::policy::Policy;
use super::programs::{self, Program};
use super::thinning::Smallest;
use super::trees::{self, Entry, Listed};
use super::{cost, groups};
use crate::base::error::{Cause, Result};
use crate::base::parallel;
use crate::base::sides::Sides;
use crate::model::kind::Kind;
use crate::model::report::{Outcome, ProgramReport, Report, Stage};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::path::Path;
use std::sync::atomic::Ordering;

/// A file that cannot be read is reported, and does not stop the rest.
pub fn of_trees(roots: Sides<&Path>, job: &Job) -> Result<Report> {
    let policy = Policy::read(&job.options.rules)?;
    let listed = trees::list_both(roots)?;
    job.progress.files.store(listed.len(), Ordering::Relaxed);
    let mut directories = IndexMap::<&str, Vec<&Listed>, RandomState>::default();
    for file in &listed {
        directories
            .entry(file.path.rsplit_once('/').map_or(".", |(directory, _)| directory))
            .or_default()
            .push(file);
    }
    let smallest = Smallest::default();
    let programs = parallel::map(directories.len(), parallel::all_threads(), |index| {
        let (name, files) = directories.get_index(index).expect("it is listed");
        let mut program =
            (!job.cancel.load(Ordering::Relaxed)).then(|| programs::compare(name, files, job))?;
        smallest.thin(index, &mut program.report, &program.ties);
        Some(program)
    });
    let programs: Option<Vec<_>> = programs.into_iter().collect();
    let mut programs = programs.ok_or_else(|| Cause::Aborted.of(&roots.baseline.to_string_lossy()))?;
    // Once more, so that the order in which the threads got there does not show.
    programs.iter_mut().enumerate().for_each(|(index, it)| smallest.thin(index, &mut it.report, &it.ties));
    drop(smallest);
    Ok(report(programs, &policy))
}

/// Any failure is an error.
pub fn of_files(paths: Sides<&Path>, job: &Job) -> Result<Report> {
    let policy = Policy::read(&job.options.rules)?;
    let path = paths.candidate.file_name().unwrap_or_default().to_string_lossy().into();
    let mut program = programs::compare(
        ".",
        &[&Listed { path, entries: paths.map(|it| Some(Entry::File(it.into()))) }],
        job,
    );
    program.error.take().map_or_else(|| Ok(report(vec![program], &policy)), Err)
}

fn stage(kind: Kind, programs: &[ProgramReport]) -> Option<Stage> {
    let outcomes = programs
        .iter()
        .filter_map(|it| it.files.iter().filter(|it| it.stage == Some(kind)).map(|it| it.outcome).max());
    let count = |test: fn(&Outcome) -> bool| outcomes.clone().filter(test).count();
    let stage = Stage {
        kind,
        programs: count(|_| true),
        differ: count(|it| *it > Outcome::Renamed),
        identical: count(|it| *it == Outcome::Identical),
    };
    (stage.programs > 0).then_some(stage)
}

fn report(mut programs: Vec<Program>, policy: &Policy) -> Report {
    let groups = groups::gather(&mut programs, policy);
    let mut programs: Vec<ProgramReport> = programs.into_iter().map(|it| it.report).collect();
    programs
        .iter_mut()
        .flat_map(|it| &mut it.files)
        .flat_map(|it| &mut it.findings.units)
        .for_each(|unit| unit.diff.sites = Default::default());
    let outcome = programs.iter().map(|it| it.outcome).max().unwrap_or_default();
    Report {
        version: 2,
        identical: outcome == Outcome::Identical,
        outcome,
        bytes: Sides::from_fn(|side| programs.iter().map(|it| it.bytes[side]).sum()),
        stages: Kind::ALL.into_iter().filter_map(|kind| stage(kind, &programs)).collect(),
        cost: cost::add_up(&programs),
        decision: policy.decide(&programs, &groups),
        groups,
        programs,
    }
}
