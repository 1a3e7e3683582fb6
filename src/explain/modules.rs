//! Compares two modules that have been cut into their functions.

use super::entities::Compared;
use super::request::Request;
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::Sides;
use crate::formats::llvm::entities::Llvm;
use crate::formats::llvm::file::LlvmFile;
use crate::gate::pair::Pair;
use crate::gate::units::Match;
use crate::model::entity::Id;

/// Functions are the first entities, and the baseline's are the first matches. `None` for any other entity.
pub fn are_equal_functions(matches: &[Match], ids: Sides<Id>) -> Option<bool> {
    let own = matches.get(ids.baseline as usize).filter(|it| it.places.baseline.is_some())?;
    Some(own.is_equal && own.places.candidate == Some(ids.candidate as usize))
}

pub fn compare_llvm<T>(
    pair: &Pair<LlvmFile>,
    request: Request,
    then: impl FnOnce(Compared<Llvm>) -> Result<T>,
) -> Result<T> {
    let (keys, matches) = pair.functions()?;
    let read = |side| Llvm::read(pair.sources[side], &pair.steps[side], &keys[side]);
    let files = parallel::both(pair.sources.baseline.len(), read).transpose()?;
    let same_text = |ids: Sides<Id>| Sides::from_fn(|side| files[side].module_text(ids[side])).are_equal();
    let same_bytes = |ids| are_equal_functions(&matches, ids).unwrap_or_else(|| same_text(ids));
    then(Compared::new(files.as_ref(), same_bytes, request)?)
}
