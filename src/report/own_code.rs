//! Tells a profile's instructions in the executable's own functions from those elsewhere, as the gate does.

use super::files::File;
use super::options::Job;
use crate::base::error::Result;
use crate::base::sides::{Side, Sides};
use crate::explain::profiles::TOTALS;
use crate::formats::profile;
use crate::gate::mangled;
use crate::model::entity::UnitType;
use crate::model::explanation::Unit;
use crate::model::report::Measures;
use foldhash::HashSet;

pub fn add(total: &mut Option<Sides<f64>>, side: Side, count: f64) {
    total.get_or_insert_default()[side] += count;
}

/// Adds the profile's counts to `cost`, and sets its units outside the executable apart. `functions` are the
/// executable's. Without any, all is taken as the program's own.
pub fn count(
    file: &mut File,
    functions: &Sides<HashSet<&[u8]>>,
    job: &Job,
    cost: &mut Measures,
) -> Result<()> {
    let Some(sources) = file.open(job)? else { return Ok(()) };
    let has_executable = functions.as_ref().into_iter().all(|it| !it.is_empty());
    let mut own_names = HashSet::default();
    for (side, source) in sources.as_ref().each() {
        let text = source.read_all()?;
        // Equal bytes need not be well formed, and others have been read once already.
        let Ok(counts) = profile::instructions(source, &text) else { return Ok(()) };
        let (names, counts): (Vec<&[u8]>, Vec<f64>) = counts.unzip();
        let symbols: Vec<&[u8]> = functions[side]
            .iter()
            .copied()
            .filter(|it| it.starts_with(b"_Z") || it.starts_with(b"_R"))
            .collect();
        let is_demangled =
            if symbols.is_empty() { vec![false; names.len()] } else { mangled::matches(&names, &symbols) };
        for ((name, count), is_demangled) in names.into_iter().zip(counts).zip(is_demangled) {
            let is_counted = || !job.options.uncounted.iter().any(|it| it.as_bytes() == name);
            let is_own = !has_executable || (is_demangled || functions[side].contains(name)) && is_counted();
            add(if is_own { &mut cost.instructions } else { &mut cost.outside }, side, count);
            own_names.extend(is_own.then(|| name.to_vec()));
        }
    }
    let is_own = |unit: &Unit| match unit.unit_type {
        UnitType::Function => own_names.contains(unit.name.as_bytes()),
        _ => !has_executable || unit.name.as_bytes() != TOTALS.as_bytes(),
    };
    (file.report.findings.units, file.report.outside) =
        std::mem::take(&mut file.report.findings.units).into_iter().partition(is_own);
    Ok(())
}
