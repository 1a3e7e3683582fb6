//! Adds up what a change costs, and finds where it costs most.

use super::own_code;
use super::programs::{NEWLY_INLINED, NO_LONGER_INLINED};
use crate::base::sides::{Side, Sides};
use crate::model::entity::UnitType;
use crate::model::explanation::{Unit, UnitName};
use crate::model::report::{Cost, Measures, ProgramReport, Regression, Spread, Tally};

const MOST_REGRESSIONS: usize = 10;

fn tally<'r>(rows: impl Iterator<Item = (&'r ProgramReport, Option<&'r Unit>, Sides<f64>)>) -> Tally {
    let (mut worse, better): (Vec<_>, Vec<_>) =
        rows.filter(|it| !it.2.are_equal()).partition(|it| it.2.candidate > it.2.baseline);
    let badness = |(_, unit, amounts): &(_, Option<&Unit>, Sides<f64>)| {
        (amounts.candidate - amounts.baseline) / if unit.is_some() { 1.0 } else { amounts.baseline }
    };
    worse.sort_by(|first, second| badness(second).total_cmp(&badness(first)));
    let regression = |&(program, unit, amounts): &(&ProgramReport, Option<&Unit>, _)| Regression {
        program: program.name.clone(),
        name: unit.map(|it| it.name.clone()),
        amounts,
    };
    Tally {
        better: better.len(),
        worse: worse.len(),
        regressions: worse.iter().take(MOST_REGRESSIONS).map(regression).collect(),
    }
}

pub fn add_up(programs: &[ProgramReport]) -> Cost {
    let mut total = Measures::default();
    for (cost, side) in programs.iter().flat_map(|it| Side::BOTH.map(|side| (&it.cost, side))) {
        total.code[side] += cost.code[side];
        total.data[side] = total.data[side].saturating_add(cost.data[side]);
        cost.instructions.into_iter().for_each(|it| own_code::add(&mut total.instructions, side, it[side]));
        cost.outside.into_iter().for_each(|it| own_code::add(&mut total.outside, side, it[side]));
    }
    let functions = || {
        let units = programs.iter().flat_map(|program| {
            program.files.iter().flat_map(|it| &it.findings.units).map(move |unit| (program, unit))
        });
        units.filter(|(_, unit)| unit.unit_type == UnitType::Function && unit.status.differs())
    };
    let spread = |of_program: fn(&Measures) -> Option<Sides<f64>>,
                  of_function: fn(&Unit) -> Option<Sides<f64>>| Spread {
        programs: tally(programs.iter().filter_map(|it| Some((it, None, of_program(&it.cost)?)))),
        functions: tally(
            functions().filter_map(|(program, unit)| Some((program, Some(unit), of_function(unit)?))),
        ),
    };
    let because = |reason: &str| {
        let own = functions().filter(|(_, unit)| unit.reason.as_deref() == Some(reason));
        own.map(|(program, unit)| UnitName { program: program.name.clone(), name: unit.name.clone() })
            .collect()
    };
    Cost {
        total,
        by_code: spread(|it| Some(it.code.map(|it| it as f64)), |it| Some(it.size?.map(|it| it as f64))),
        by_instructions: spread(|it| it.instructions, |it| Sides::new(it.baseline, it.candidate).paired()),
        no_longer_inlined: because(NO_LONGER_INLINED),
        newly_inlined: because(NEWLY_INLINED),
    }
}
