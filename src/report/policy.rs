//! Decides whether a report passes.

use crate::base::error::Result;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::formats::accepted;
use crate::model::decision::{AcceptedEntry, Decision, Growth, Measure};
use crate::model::explanation::{Status, UnitName};
use crate::model::report::{ChangeGroup, ChangeType, Outcome, ProgramReport, Role};
use foldhash::HashSet;
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rules {
    accept: Option<PathBuf>,
    ignore_noise: bool,
    max_code_growth: Option<f64>,
    max_instruction_growth: Option<f64>,
}

pub struct Policy<'r> {
    rules: &'r Rules,
    entries: Vec<AcceptedEntry>,
    ids: HashSet<String>,
}

fn amounts(program: &ProgramReport, measure: Measure) -> Option<Sides<f64>> {
    match measure {
        Measure::Code => Some(program.cost.code.map(|it| it as f64)).filter(|it| *it != Sides::both(0.0)),
        Measure::Instructions => program.cost.instructions,
    }
}

impl<'r> Policy<'r> {
    pub fn read(rules: &'r Rules) -> Result<Self> {
        let entries =
            rules.accept.as_ref().map_or(Ok(Vec::new()), |path| accepted::read(&Source::open(path)?))?;
        Ok(Self { rules, ids: entries.iter().map(|it| it.id.clone()).collect(), entries })
    }

    pub fn accepts(&self, cause: &ChangeGroup) -> bool {
        cause.accepted_by.iter().any(|id| self.ids.contains(id))
            || self.rules.ignore_noise && cause.change_type == ChangeType::Rename
    }

    pub fn decide(&self, programs: &[ProgramReport], groups: &[ChangeGroup]) -> Decision {
        let present: HashSet<&String> = groups.iter().flat_map(|it| &it.accepted_by).collect();
        let rejected: HashSet<&String> =
            groups.iter().filter(|it| it.role == Role::Cause && !it.accepted).map(|it| &it.id).collect();
        let fails_itself =
            |it: &&ChangeGroup| !it.accepted && !it.effect_of.iter().any(|id| rejected.contains(id));
        let mut decision = Decision {
            unaccepted: groups.iter().filter(fails_itself).map(|it| it.id.clone()).collect(),
            stale: self.entries.iter().filter(|it| !present.contains(&it.id)).cloned().collect(),
            ..Decision::default()
        };
        for (program, file) in programs.iter().flat_map(|it| it.files.iter().map(move |file| (it, file))) {
            let unresolved = file.findings.units.iter().filter(|it| it.status == Status::Unresolved);
            decision.unresolved.extend(
                unresolved.map(|it| UnitName { program: program.name.clone(), name: it.name.clone() }),
            );
            if file.outcome == Outcome::Error || file.outcome == Outcome::Differs && file.kind.is_none() {
                decision.unexplained.push(file.path.clone());
            }
        }
        self.check_growth(programs, &mut decision);
        let Decision { unaccepted, unresolved, unexplained, over_limit, unmeasured, .. } = &decision;
        let allows_noise = self.rules.ignore_noise || self.rules.accept.is_some();
        decision.passes =
            unaccepted.len() + unresolved.len() + unexplained.len() + over_limit.len() + unmeasured.len()
                == 0
                && (allows_noise || programs.iter().all(|it| it.outcome == Outcome::Identical));
        decision
    }

    fn check_growth(&self, programs: &[ProgramReport], decision: &mut Decision) {
        let limits = [
            (Measure::Code, self.rules.max_code_growth),
            (Measure::Instructions, self.rules.max_instruction_growth),
        ];
        for (measure, limit) in limits.into_iter().filter_map(|(measure, limit)| Some((measure, limit?))) {
            let measured = || programs.iter().filter_map(|it| Some((it, amounts(it, measure)?)));
            decision.unmeasured.extend(measured().next().is_none().then_some(measure));
            let over =
                measured().filter(|(_, it)| 100.0 * (it.candidate - it.baseline) > limit * it.baseline);
            decision.over_limit.extend(over.map(|(program, amounts)| Growth {
                program: program.name.clone(),
                measure,
                limit,
                amounts,
            }));
        }
        let ratio = |it: &Growth| it.amounts.candidate / it.amounts.baseline;
        decision.over_limit.sort_by(|first, second| ratio(second).total_cmp(&ratio(first)));
    }
}
