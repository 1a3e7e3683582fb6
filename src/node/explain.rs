//! The exports behind `explain` and `compareDirectories`.

use super::background::{Cancellation, Input, spawn, spawn_on_pair};
use super::calls::{call, from_json};
use crate::base::json::write::to_json;
use crate::base::sides::Sides;
use crate::explain::request::Request;
use crate::explain::{analysis, lineage};
use crate::model::kind::Kind;
use crate::model::report::{ProgramReport, Report};
use crate::report::build;
use crate::report::options::{self, Job};
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

#[napi]
pub fn explain<'env>(
    env: &'env Env,
    baseline: Input,
    candidate: Input,
    options: String,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    spawn_on_pair(env, Sides::new(baseline, candidate), cancellation, move |sources| {
        let (kind, hunks) = from_json(&options)?;
        to_json(&analysis::explain(sources, kind, Request { hunks, ..Request::default() })?.explanation)
    })
}

#[napi]
#[derive(Default)]
pub struct Progress(Arc<options::Progress>);

#[napi]
impl Progress {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// How many files are done, and how many there are.
    #[napi]
    pub fn read(&self) -> Vec<u32> {
        [&self.0.done, &self.0.files].map(|it| it.load(Ordering::Relaxed) as u32).into()
    }
}

/// It crosses a program at a time, because a whole report can be longer than a string can.
#[napi]
pub struct FinishedReport {
    summary: Option<Report>,
    programs: std::vec::IntoIter<ProgramReport>,
}

#[napi]
impl FinishedReport {
    /// First the report without its programs, then each of those, and then `null`.
    #[napi]
    pub fn next(&mut self, env: &Env) -> napi::Result<String> {
        call(env, || {
            self.summary.take().map_or_else(|| to_json(&self.programs.next()), |summary| to_json(&summary))
        })
    }
}

#[napi]
pub fn report<'env>(
    env: &'env Env,
    paths: Vec<String>,
    are_trees: bool,
    options: String,
    progress: &Progress,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    let (progress, cancel) = (progress.0.clone(), cancellation.0.clone());
    spawn(env, move || {
        let (paths, job) = (
            Sides::new(&paths[0], &paths[1]).map(Path::new),
            Job { options: from_json(&options)?, cancel, progress, ..Job::default() },
        );
        let mut report = if are_trees { build::of_trees(paths, &job) } else { build::of_files(paths, &job) }?;
        for file in report.programs.iter_mut().flat_map(|it| &mut it.files).filter(|_| job.options.brief) {
            file.findings.units.retain(|unit| unit.groups.is_empty());
            file.findings.units.shrink_to_fit();
        }
        Ok(FinishedReport {
            programs: std::mem::take(&mut report.programs).into_iter(),
            summary: Some(report),
        })
    })
}

/// The subjects that a name would have as one of the IR, and as a symbol.
#[napi]
pub fn subjects(name: String) -> Vec<String> {
    [Kind::Ir, Kind::Binary]
        .map(|kind| String::from_utf8_lossy(&lineage::subject(kind, name.as_bytes())).into())
        .into()
}
