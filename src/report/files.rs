//! One pair of files of a report.

use super::options::Job;
use super::trees::{Entry, Listed};
use crate::base::equality::first_difference;
use crate::base::error::{Cause, Error, Result};
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::explain::analysis::{Analysis, explain};
use crate::explain::lineage::{Lineage, subject};
use crate::explain::request::Request;
use crate::formats::binary::footprint::Footprint;
use crate::formats::binary::thin;
use crate::formats::binary::without_debug::Loaded;
use crate::formats::detect;
use crate::model::explanation::{Findings, Status};
use crate::model::kind::Kind;
use crate::model::report::{FileReport, FileStatus, Outcome};
use bstr::ByteSlice;
use std::path::PathBuf;

pub struct File {
    pub report: FileReport,
    pub error: Option<Error>,
    pub lineage: Option<Lineage>,
    pub footprints: Option<Sides<Footprint>>,
    paths: Option<Sides<PathBuf>>,
    first_difference: Option<usize>,
    /// What `probe` has opened, if it was asked to keep it for `explain`.
    opened: Option<Sides<Source<'static>>>,
}

/// A tree of files also holds JSON that is not IR.
fn is_ir(source: &Source) -> Result<bool> {
    source.head(1 << 16).map(|head| head.contains_str("\"irVersion\"") || head.contains_str("\"functions\""))
}

impl File {
    /// Finds out whether the two differ, and of what kind they are.
    pub fn probe(Listed { path, entries }: &Listed, keeps_open: bool, job: &Job) -> Self {
        let paths = entries
            .as_ref()
            .map(|it| if let Some(Entry::File(path)) = it { Some(path.clone()) } else { None });
        let status = match (&entries.baseline, &entries.candidate) {
            (None, _) => FileStatus::OnlyCandidate,
            (_, None) => FileStatus::OnlyBaseline,
            (Some(Entry::Link(old)), Some(Entry::Link(new))) if old == new => FileStatus::Identical,
            _ => FileStatus::Differs,
        };
        let (kind, stage, error, outside, findings) = Default::default();
        let report = FileReport {
            path: path.clone(),
            status,
            outcome: Outcome::Differs,
            kind,
            stage,
            error,
            findings,
            outside,
        };
        let mut file = Self {
            report,
            error: None,
            lineage: None,
            footprints: None,
            paths: paths.clone().paired(),
            first_difference: None,
            opened: None,
        };
        let unreadable = entries
            .as_ref()
            .into_iter()
            .find_map(|it| if let Some(Entry::Unreadable(error)) = it { Some(error.clone()) } else { None });
        if file.paths.is_none() {
            file.report.findings.bytes =
                paths.map(|path| path.and_then(|it| it.metadata().ok()).map_or(0, |it| it.len() as usize));
        }
        file.attempt(|file| unreadable.map_or_else(|| file.read_start(job), Err));
        file.opened.take_if(|_| !keeps_open || file.first_difference.is_none());
        file
    }

    pub fn open(&self, job: &Job) -> Result<Option<Sides<Source<'static>>>> {
        let open =
            |path: &PathBuf| thin::open(path).map(|source| source.cancellable(Some(job.cancel.clone())));
        self.paths.as_ref().map(|paths| paths.as_ref().map(open).transpose()).transpose()
    }

    fn read_start(&mut self, job: &Job) -> Result<()> {
        self.opened = self.open(job)?;
        let Some(sources) = self.opened.as_ref().map(Sides::as_ref) else { return Ok(()) };
        self.report.findings.bytes = sources.map(Source::len);
        self.first_difference = first_difference(sources)?;
        let kind = match self.first_difference {
            Some(_) => detect::common_kind(sources, None)?,
            None => detect::kind_of(sources.baseline).ok().flatten(),
        };
        self.report.stage = if kind == Some(Kind::Ir) && !is_ir(sources.baseline)? { None } else { kind };
        if self.first_difference.is_some() {
            return self.report.stage.map(drop).ok_or_else(|| detect::unknown(sources.baseline));
        }
        self.report.status = FileStatus::Identical;
        if kind == Some(Kind::Binary) {
            // Equal bytes need not be well formed.
            self.footprints =
                Footprint::read(&Loaded::new(sources.baseline)?.in_memory).ok().map(Sides::both);
        }
        Ok(())
    }

    /// Runs `work`, and then brings the outcome up to date. A file of no known kind only differs.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self) {
            if matches!(error.cause, Cause::UnknownKind(_)) {
                self.report.findings.notes.push(error.to_string());
            } else {
                (self.report.status, self.report.error) = (FileStatus::Error, Some(error.to_string()));
            }
            (self.first_difference, self.error) = (None, Some(error));
        }
        let report = &mut self.report;
        report.outcome = match report.status {
            FileStatus::Identical => Outcome::Identical,
            FileStatus::Error => Outcome::Error,
            _ if report.kind.is_none() => Outcome::Differs,
            _ => {
                report.findings.units.iter().map(|unit| unit.status.into()).fold(Outcome::Noise, Outcome::max)
            }
        };
    }

    pub fn needs_explaining(&self) -> bool {
        self.first_difference.is_some()
    }

    pub fn explain(&mut self, job: &Job, request: Request) {
        self.attempt(|file| {
            let Some(sources) = file.opened.take().map_or_else(|| file.open(job), |it| Ok(Some(it)))? else {
                return Ok(());
            };
            let request = Request { first_difference: file.first_difference, ..request };
            let Analysis { explanation, lineage, footprints } =
                explain(sources.as_ref(), file.report.stage, request)?;
            (file.lineage, file.footprints) = (lineage, footprints);
            (file.report.kind, file.report.findings) = (Some(explanation.kind), explanation.findings);
            let Findings { units, sizes, .. } = &mut file.report.findings;
            units.retain(|unit| job.options.noise || unit.status != Status::Noise);
            units.shrink_to_fit();
            units.iter_mut().for_each(|unit| {
                unit.subject =
                    Some(subject(explanation.kind, unit.name.as_bytes()).to_str_lossy().as_ref().into())
            });
            if let Some(sizes) = sizes {
                sizes.retain(|row| !row.size.are_equal());
                sizes.shrink_to_fit();
            }
            Ok(())
        })
    }
}
