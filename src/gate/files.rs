//! The gate's comparison for whatever kind two files are.

use super::{executables, pair};
use crate::base::error::{Cause, Result};
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::formats::detect;
use crate::formats::ir::file::IrFile;
use crate::formats::llvm::file::LlvmFile;
use crate::model::comparison::Comparison;
use crate::model::kind::Kind;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Difference {
    Text(Comparison),
    Executables(executables::Comparison),
}

/// `None` when the bytes are equal.
pub fn compare(sources: Sides<&Source>, asked: Option<Kind>) -> Result<Option<Difference>> {
    Ok(match detect::common_kind(sources, asked)? {
        None => None,
        Some(Kind::Ir) => pair::compare::<IrFile>(sources)?.map(Difference::Text),
        Some(Kind::Llvm) => pair::compare::<LlvmFile>(sources)?.map(Difference::Text),
        Some(Kind::Binary) => executables::with_own_symbols(sources)?.map(Difference::Executables),
        Some(kind) => {
            let cause = format!(
                "is {}; compareFiles reads IR, LLVM text and binaries, and explain reads this",
                kind.describe()
            );
            return Err(Cause::UnknownKind(cause).of(&sources.baseline.name));
        }
    })
}
