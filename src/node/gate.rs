//! The exports behind the gate's functions for IR, LLVM text, profiles and timing.

use super::background::{Cancellation, spawn_on_pair};
use super::packed::Strings;
use super::{call, from_json, to_json};
use crate::error::{Error, Result};
use crate::kind::Kind;
use crate::source::{Source, are_equal};
use crate::units::{self, Step, keys, split};
use crate::{artifact, binary, ir, llvm, parallel, profile, timing};
use napi::Env;
use napi::bindgen_prelude::{Either, Float64Array, Object};
use napi_derive::napi;

fn named<'a>(baseline: &'a [u8], candidate: &'a [u8]) -> [Source<'a>; 2] {
    [Source::memory("baseline", baseline), Source::memory("candidate", candidate)]
}

/// The comparison as JSON, which is `null` for equal bytes.
fn compare(kind: Kind, sources: [&Source; 2]) -> Result<String> {
    match kind {
        Kind::Ir => to_json(&artifact::compare::<ir::layout::Layout>(sources)?),
        Kind::Llvm => to_json(&artifact::compare::<llvm::layout::Layout>(sources)?),
        Kind::Binary => to_json(&binary::compare::with_own_symbols(sources)?),
        Kind::Profile | Kind::Dump => {
            let cause = format!(
                "is {}; compareFiles reads IR, LLVM text and binaries, and explain reads this",
                kind.describe()
            );
            Err(Error::new("ERR_UNKNOWN_KIND", &sources[0].name, cause))
        }
    }
}

#[napi]
pub fn compare_artifact(env: &Env, is_ir: bool, baseline: &[u8], candidate: &[u8]) -> napi::Result<String> {
    call(env, || compare(if is_ir { Kind::Ir } else { Kind::Llvm }, named(baseline, candidate).each_ref()))
}

#[napi]
pub fn compare_executables(
    env: &Env,
    baseline: &[u8],
    candidate: &[u8],
    baseline_nm: &[u8],
    candidate_nm: &[u8],
) -> napi::Result<String> {
    call(env, || {
        to_json(&binary::compare::with_nm(
            named(baseline, candidate).each_ref(),
            [baseline_nm, candidate_nm],
        )?)
    })
}

/// Lets equal executables return before their `nm` text is encoded.
#[napi]
pub fn bytes_equal(env: &Env, baseline: &[u8], candidate: &[u8]) -> napi::Result<bool> {
    call(env, || are_equal(named(baseline, candidate).each_ref()))
}

#[napi]
pub fn compare_files<'env>(
    env: &'env Env,
    baseline: String,
    candidate: String,
    kind: String,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    spawn_on_pair(env, [Either::A(baseline), Either::A(candidate)], cancellation, move |sources| {
        let Some(kind) = Kind::resolve(sources, from_json(&kind)?)? else { return to_json(&()) };
        compare(kind, sources)
    })
}

#[napi]
pub fn compare_units(env: &Env, sets: String) -> napi::Result<String> {
    call(env, || to_json(&units::compare::unit_sets(&from_json(&sets)?)))
}

/// Each function's key and hash, in turn.
fn hashed_functions(source: &Source, steps: &[Step]) -> Result<Strings> {
    let mut strings = Strings::default();
    for (key, digest) in keys::of_functions(steps).iter().zip(units::digest::of_functions(source, steps)?) {
        strings.push(key.as_bytes());
        let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
        strings.push(digest.map(|byte| [digit(byte >> 4), digit(byte & 15)]).as_flattened());
    }
    strings.checked()
}

/// The functions, and each module-level piece's label and text in turn.
#[napi]
pub fn ir_units(env: &Env, bytes: &[u8]) -> napi::Result<(Strings, Strings)> {
    call(env, || {
        let source = Source::memory("bytes", bytes);
        let layout = ir::layout::Layout::read(&source)?;
        let steps = split::one(&layout, &source)?;
        let pieces = || {
            let mut module = Strings::default();
            for entry in ir::header::split(&source, layout.header(&source, &steps)?)? {
                let piece = entry.piece(&source)?;
                module.push(piece.label.as_bytes());
                module.push(piece.text.as_bytes());
            }
            module.checked()
        };
        let (functions, module) = parallel::join(bytes.len(), || hashed_functions(&source, &steps), pieces);
        Ok((functions?, module?))
    })
}

/// The functions, the module-level lines, and their numbers.
#[napi]
pub fn llvm_units(env: &Env, bytes: &[u8]) -> napi::Result<(Strings, Strings, Float64Array)> {
    call(env, || {
        let source = Source::memory("bytes", bytes);
        let steps = split::one(&llvm::layout::Layout::read(&source)?, &source)?;
        let (mut lines, mut numbers) = (Strings::default(), Vec::new());
        let list_lines = || {
            llvm::module_lines::for_each(&source, &steps, |number, line| {
                lines.push_lossy(line);
                numbers.push(number as f64);
            })
        };
        let (functions, listed) =
            parallel::join(bytes.len(), || hashed_functions(&source, &steps), list_lines);
        listed?;
        Ok((functions?, lines.checked()?, Float64Array::new(numbers)))
    })
}

/// The offsets of the array's brackets, then each element's start and end. Empty without the array.
#[napi]
pub fn ir_function_spans(env: &Env, bytes: &[u8]) -> napi::Result<Float64Array> {
    call(env, || {
        let source = Source::memory("bytes", bytes);
        let layout = ir::layout::Layout::read(&source)?;
        let steps = split::one(&layout, &source)?;
        let spans = units::functions(&steps).map(|(_, function)| [function.range.start, function.range.end]);
        Ok(Float64Array::new(
            layout.brackets(&steps).into_iter().chain(spans).flatten().map(|at| at as f64).collect(),
        ))
    })
}

#[napi]
pub fn profile_counts(env: &Env, text: &[u8]) -> napi::Result<(Strings, Float64Array)> {
    call(env, || {
        let (names, counts): (Vec<_>, _) =
            profile::parse::instructions(&Source::memory("text", text), text)?.unzip();
        Ok((Strings::lossy(names)?, Float64Array::new(counts)))
    })
}

/// Both arguments hold a name on each line.
#[napi]
pub fn match_mangled(env: &Env, names: &[u8], symbols: &[u8]) -> napi::Result<Vec<bool>> {
    let [names, symbols] = [names, symbols].map(|text| crate::bytes::lines(text).collect::<Vec<_>>());
    call(env, || Ok(profile::mangled::matches(&names, &symbols)))
}

#[napi]
pub fn median(env: &Env, values: &[f64]) -> napi::Result<f64> {
    call(env, || Ok(timing::median(values)))
}

/// `lengths` cuts `ratios` into rows.
#[napi]
pub fn bootstrap(
    env: &Env,
    mut ratios: &[f64],
    lengths: &[u32],
    resamples: f64,
) -> napi::Result<Vec<Float64Array>> {
    call(env, || {
        let rows: Vec<&[f64]> =
            lengths.iter().filter_map(|&length| ratios.split_off(..length as usize)).collect();
        Ok(timing::bootstrap(&rows, resamples as usize)?.into_iter().map(Float64Array::new).collect())
    })
}
