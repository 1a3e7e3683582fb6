//! `explain`: hands a pair of inputs to its format's reader, and that to the shared classification.

use crate::artifact::Pair;
use crate::bytes::contains;
use crate::error::Result;
use crate::explain::classify;
use crate::explain::known::Known;
use crate::explain::model::{Id, Module};
use crate::explain::report::{Explanation, Proof, Status, Unit};
use crate::ir::module::Ir;
use crate::kind::{self, Kind};
use crate::llvm::module::Llvm;
use crate::source::{Source, are_equal};
use crate::units::compare::Fate;
use crate::{binary, dump, ir, llvm, parallel, profile};

pub fn explain(sources: [&Source; 2], asked: Option<Kind>) -> Result<Explanation> {
    explain_knowing(sources, asked, None)
}

fn explain_knowing(sources: [&Source; 2], asked: Option<Kind>, known: Option<&Known>) -> Result<Explanation> {
    let kind = Kind::resolve(sources, asked)?.ok_or_else(|| kind::unknown(sources[0]))?;
    let mut explanation = Explanation::new(kind, sources.map(Source::len));
    match kind {
        Kind::Ir => {
            if let Some(pair) = Pair::split(sources)? {
                explanation.differs(ir_units(&pair)?, Proof::Complete("only formatting differs"));
            }
        }
        Kind::Llvm => {
            if let Some(pair) = Pair::split(sources)? {
                explanation.differs(llvm_units(&pair)?, Proof::Complete(Llvm::NOISE));
            }
        }
        Kind::Binary => {
            let [ours, theirs] = parallel::try_both(sources[0].len(), |side| sources[side].loaded())?;
            binary::explain::explain([&ours, &theirs], known, &mut explanation)?;
        }
        Kind::Profile => profile::explain::explain(sources, &mut explanation)?,
        Kind::Dump => dump::compare::explain(sources, &mut explanation)?,
    }
    Ok(explanation)
}

/// For a report over many files: `None` for equal bytes of any kind, and otherwise the explanation
/// without the sizes that stayed the same and, unless it is wanted, without noise.
pub fn explain_briefly(
    sources: [&Source; 2],
    keeps_noise: bool,
    known: &Known,
) -> Result<Option<Explanation>> {
    if are_equal(sources)? {
        return Ok(None);
    }
    let kind = Kind::resolve(sources, None)?;
    // A tree of files also holds JSON that is not IR.
    let head = sources[0].head(1 << 16)?;
    if kind == Some(Kind::Ir) && !contains(&head, b"\"irVersion\"") && !contains(&head, b"\"functions\"") {
        return Err(kind::unknown(sources[0]));
    }
    let mut explanation = explain_knowing(sources, kind, Some(known))?;
    explanation.units.retain(|unit| keeps_noise || unit.status != Status::Noise);
    explanation.sizes.iter_mut().for_each(|sizes| sizes.retain(|row| row.baseline != row.candidate));
    Ok(Some(explanation))
}

/// Functions are the first entities of a module, so their ids index `fates`.
fn is_kept(fates: &[Fate], [a, b]: [Id; 2]) -> Option<bool> {
    fates.get(a as usize).map(|&fate| fate == Fate::Kept(b as usize))
}

fn llvm_units(pair: &Pair<llvm::layout::Layout>) -> Result<Vec<Unit>> {
    let (keys, fates) = pair.functions()?;
    let modules = parallel::try_both(pair.sources[0].len(), |side| {
        Llvm::read(pair.sources[side], &pair.steps[side], &keys[side])
    })?;
    classify::units(modules.each_ref(), |[a, b]| {
        is_kept(&fates, [a, b]).unwrap_or_else(|| modules[0].module_text(a) == modules[1].module_text(b))
    })
}

fn ir_units(pair: &Pair<ir::layout::Layout>) -> Result<Vec<Unit>> {
    let (keys, fates) = pair.functions()?;
    let mut modules = parallel::try_both(pair.sources[0].len(), |side| {
        let (source, steps) = (pair.sources[side], &pair.steps[side]);
        Ir::read(source, steps, &keys[side], pair.layouts[side].header(source, steps)?)
    })?;
    let classify = |modules: &[Ir; 2]| {
        let bytes =
            |side: usize, id: Id| modules[side].source.read(modules[side].places[id as usize].0.clone()).ok();
        classify::units(modules.each_ref(), |[a, b]| {
            is_kept(&fates, [a, b]).unwrap_or_else(|| bytes(0, a) == bytes(1, b))
        })
    };
    let units = classify(&modules)?;
    let mut schema_changes = ir::schema::find_changes(&mut modules)?;
    if schema_changes.is_empty() {
        return Ok(units);
    }
    schema_changes.extend(classify(&modules)?);
    Ok(schema_changes)
}
