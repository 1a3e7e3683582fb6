//! Takes the files of one directory through the stages, each with what the one before found.

use super::files::File;
use super::options::Job;
use super::own_code;
use super::thinning::thin_sites;
use super::ties::{Earlier, Ties};
use super::trees::Listed;
use crate::base::error::Error;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::explain::request::Request;
use crate::model::explanation::{Status, Unit};
use crate::model::kind::Kind;
use crate::model::report::{FileReport, FileStatus, Measures, Outcome, ProgramReport};
use foldhash::HashSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

pub const NO_LONGER_INLINED: &str = "it is no longer inlined";
pub const NEWLY_INLINED: &str = "it is now inlined";

/// The files of a larger directory are probed on all threads, and opened again later.
const MOST_KEPT_OPEN: usize = 8;

pub struct Program {
    pub report: ProgramReport,
    /// For each unit of each file.
    pub ties: Vec<Vec<Ties>>,
    pub error: Option<Error>,
}

/// Explains the files of one stage.
fn explain(files: &mut [File], kind: Kind, earlier: &Earlier, wants_lineage: bool, job: &Job) {
    // Machine code that follows from an earlier change is only counted, which spares most of its diffs.
    let wants_sites = |unit: &Unit| kind != Kind::Binary || earlier.change(kind, unit).is_none();
    let (hunks, cache) = (job.options.hunks, Some(&job.cache));
    let request = Request {
        hunks,
        wants_sites: Some(&wants_sites),
        earlier: earlier.lineage(),
        wants_lineage,
        cache,
        first_difference: None,
    };
    let due: Vec<_> = files.iter_mut().filter(|it| it.needs_explaining()).map(Mutex::new).collect();
    parallel::map(due.len(), parallel::all_threads(), |index| {
        let mut file = due[index].lock().expect("each is locked once");
        file.explain(job, request);
        for unit in
            file.report.findings.units.iter_mut().filter(|it| kind == Kind::Binary && it.status.differs())
        {
            if unit.status != Status::Changed && earlier.is_defined_on_both_sides(unit) {
                unit.reason =
                    Some(if unit.status == Status::Added { NO_LONGER_INLINED } else { NEWLY_INLINED }.into());
            }
        }
        // Where an earlier stage differs, its changes part the sites into other groups.
        if earlier.lineage().is_none() {
            thin_sites(&mut file.report.findings.units);
        }
        job.progress.done.fetch_add(1, Ordering::Relaxed);
    });
}

pub fn compare(name: &str, listed: &[&Listed], job: &Job) -> Program {
    let is_large = listed.len() > MOST_KEPT_OPEN;
    let mut files =
        parallel::map(listed.len(), if is_large { parallel::all_threads() } else { 1 }, |index| {
            File::probe(listed[index], !is_large, job)
        });
    job.progress.done.fetch_add(files.iter().filter(|it| !it.needs_explaining()).count(), Ordering::Relaxed);
    files.sort_by_key(|it| (it.report.stage.is_none(), it.report.stage));
    let (mut ties, mut cost) = (Vec::new(), Measures::default());
    while let Some(kind) = files.get(ties.len()).and_then(|it| it.report.stage) {
        let (done, rest) = files.split_at_mut(ties.len());
        let (own, later) =
            rest.split_at_mut(rest.iter().take_while(|it| it.report.stage == Some(kind)).count());
        let earlier = Earlier::new(done, kind);
        explain(own, kind, &earlier, later.iter().any(File::needs_explaining), job);
        for (side, footprint) in own.iter().flat_map(|it| &it.footprints).flat_map(|it| it.as_ref().each()) {
            cost.code[side] += footprint.code;
            cost.data[side] = cost.data[side].saturating_add(footprint.data);
        }
        if kind == Kind::Profile {
            let footprints = done.iter().flat_map(|it| &it.footprints);
            let functions = Sides::from_fn(|side| {
                footprints
                    .clone()
                    .flat_map(|it| &it[side].functions)
                    .map(Vec::as_slice)
                    .collect::<HashSet<_>>()
            });
            own.iter_mut()
                .filter(|it| it.error.is_none())
                .for_each(|file| file.attempt(|file| own_code::count(file, &functions, job, &mut cost)));
        }
        ties.extend(own.iter().enumerate().map(|(index, file)| earlier.ties(file, done.len() + index)));
    }
    let error = files.iter_mut().find_map(|it| it.error.take());
    Program { report: summarize(name, files.into_iter().map(|it| it.report).collect(), cost), ties, error }
}

fn summarize(name: &str, files: Vec<FileReport>, cost: Measures) -> ProgramReport {
    let is_binary = |file: &FileReport| {
        file.stage == Some(Kind::Binary)
            || matches!(file.path.rsplit('/').next(), Some("program" | "program.exe"))
    };
    let has_binary = files.iter().any(is_binary);
    let bytes = Sides::from_fn(|side| {
        files.iter().filter(|it| !has_binary || is_binary(it)).map(|it| it.findings.bytes[side]).sum()
    });
    // One change shows at every stage, so the stages are not added up.
    let in_file = |file: &FileReport| match file.kind {
        Some(_) => file.findings.units.iter().filter(|it| it.status.differs()).count(),
        None => usize::from(file.outcome == Outcome::Differs),
    };
    let most_changes = |in_profile: bool| {
        let stages = files
            .chunk_by(|first, second| first.stage == second.stage)
            .filter(|it| (it[0].stage == Some(Kind::Profile)) == in_profile);
        stages.map(|own| own.iter().map(in_file).sum()).max().filter(|&count: &usize| count > 0)
    };
    let only = Sides::new(FileStatus::OnlyBaseline, FileStatus::OnlyCandidate);
    ProgramReport {
        name: name.into(),
        outcome: files.iter().map(|it| it.outcome).max().unwrap_or_default(),
        only: Side::BOTH.into_iter().find(|&side| files.iter().all(|it| it.status == only[side])),
        changes: most_changes(false).or_else(|| most_changes(true)).unwrap_or(0),
        bytes,
        cost,
        files,
    }
}
