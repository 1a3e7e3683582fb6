//! Finds the first piece in which the headers of two IR files differ as values.

use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::json::errors::validate;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::formats::ir::file::Member;
use crate::formats::ir::header;
use crate::model::comparison::ModuleDifference;

/// Also checks that both headers are valid JSON.
pub fn first_difference(
    sources: Sides<&Source>,
    members: Sides<Vec<Member>>,
) -> Result<Option<ModuleDifference>> {
    let Sides { mut baseline, mut candidate } = sources.map(Source::cursor);
    let mut all_repeated = members.as_ref().map(Vec::len).are_equal();
    for (_, range) in &members.baseline {
        validate(sources.baseline, range.start, baseline.slice(range.clone())?)?;
    }
    for (index, (key, range)) in members.candidate.iter().enumerate() {
        let bytes = candidate.slice(range.clone())?;
        match members.baseline.get(index) {
            Some((old_key, old_range)) if old_key == key && baseline.slice(old_range.clone())? == bytes => {}
            _ => {
                all_repeated = false;
                validate(sources.candidate, range.start, bytes)?;
            }
        }
    }
    if all_repeated {
        return Ok(None);
    }
    let entries = Sides::from_fn(|side| header::split(sources[side], members[side].clone())).transpose()?;
    for index in 0..entries.baseline.len().max(entries.candidate.len()) {
        let row = entries.as_ref().map(|entries| entries.get(index));
        if let Some(pair) = row.paired()
            && baseline.slice(pair.baseline.range.clone())?
                == candidate.slice(pair.candidate.range.clone())?
        {
            continue;
        }
        let pieces = Sides::from_fn(|side| row[side].map(|entry| entry.piece(sources[side])).transpose())
            .transpose()?;
        if let Some(difference) = ModuleDifference::between(pieces.as_ref().map(Option::as_ref)) {
            return Ok(Some(difference));
        }
    }
    Ok(None)
}
