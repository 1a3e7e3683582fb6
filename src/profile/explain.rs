//! Per-function differences between two profiles, which add up to the difference in total.

use super::parse::parse;
use crate::error::Result;
use crate::explain::report::{Counts, Explanation, Hunk, Line, Status, Unit, UnitType};
use crate::source::Source;
use crate::suffixes::without_suffixes;
use crate::text::Text;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

pub fn explain(sources: [&Source; 2], explanation: &mut Explanation) -> Result<()> {
    let texts = [sources[0].read_all()?, sources[1].read_all()?];
    let profiles = crate::parallel::try_both(texts[0].len() * 4, |side| parse(sources[side], &texts[side]))?;
    explanation.total = Some(profiles.each_ref().map(|counts| counts.values().sum()).into());
    if texts[0] == texts[1] {
        return Ok(());
    }
    let mut functions: IndexMap<_, (&[u8], [Option<f64>; 2]), RandomState> = IndexMap::default();
    for (side, profile) in profiles.iter().enumerate() {
        for (&name, count) in profile {
            *functions.entry(without_suffixes(name)).or_insert((name, [None; 2])).1[side]
                .get_or_insert(0.0) += count;
        }
    }
    let mut functions: Vec<_> = functions
        .into_values()
        .map(|(name, counts)| (name, counts, counts[1].unwrap_or(0.0) - counts[0].unwrap_or(0.0)))
        .collect();
    functions.retain(|(.., delta)| *delta != 0.0);
    functions.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()).then(a.0.cmp(b.0)));
    let units = functions.into_iter().map(|(name, counts, delta)| {
        let status = match counts {
            [None, _] => Status::Added,
            [_, None] => Status::Removed,
            _ => Status::Changed,
        };
        let counts = counts.map(|count| count.unwrap_or(0.0));
        let lines =
            (0..2).map(|side| Line::on_side(side, format!("{} instructions", counts[side]), 0)).collect();
        Unit {
            counts: Some(Counts { baseline: counts[0], candidate: counts[1], delta }),
            hunks: (status == Status::Changed).then(|| vec![Hunk { lines, ..Hunk::default() }]),
            ..Unit::new(Text::decode(name), UnitType::Function, status)
        }
    });
    explanation.differs(units.collect(), "every function ran the same number of instructions");
    Ok(())
}
