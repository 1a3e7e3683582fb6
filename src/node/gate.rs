//! The exports behind the gate's functions for IR, LLVM text, profiles and timing.

use super::background::{Cancellation, spawn_on_pair};
use super::calls::{call, from_json};
use super::packed::Strings;
use crate::base::equality::are_equal;
use crate::base::error::Result;
use crate::base::json::write::to_json;
use crate::base::parallel;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::ir::file::IrFile;
use crate::formats::llvm::file::LlvmFile;
use crate::formats::{ir, llvm, profile};
use crate::gate::units::UnitSet;
use crate::gate::{counts, digest, executables, files, mangled, split, timing, units};
use crate::model::keys;
use crate::model::kind::Kind;
use crate::model::steps::{self, Step};
use bstr::ByteSlice;
use napi::Env;
use napi::bindgen_prelude::{Either, Float64Array, Object};
use napi_derive::napi;

fn named<'a>(baseline: &'a [u8], candidate: &'a [u8]) -> Sides<Source<'a>> {
    Sides::new(Source::memory("baseline", baseline), Source::memory("candidate", candidate))
}

/// The comparison as JSON, which is `null` for equal bytes.
#[napi]
pub fn compare_artifact(env: &Env, kind: String, baseline: &[u8], candidate: &[u8]) -> napi::Result<String> {
    call(env, || {
        to_json(&files::compare(named(baseline, candidate).as_ref(), from_json::<Option<Kind>>(&kind)?)?)
    })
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
        to_json(&executables::with_nm(
            named(baseline, candidate).as_ref(),
            Sides::new(baseline_nm, candidate_nm),
        )?)
    })
}

/// Lets equal executables return before their `nm` text is encoded.
#[napi]
pub fn bytes_equal(env: &Env, baseline: &[u8], candidate: &[u8]) -> napi::Result<bool> {
    call(env, || are_equal(named(baseline, candidate).as_ref()))
}

#[napi]
pub fn compare_files<'env>(
    env: &'env Env,
    baseline: String,
    candidate: String,
    kind: String,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    spawn_on_pair(env, Sides::new(baseline, candidate).map(Either::A), cancellation, move |sources| {
        to_json(&files::compare(sources, from_json(&kind)?)?)
    })
}

#[napi]
pub fn compare_units(env: &Env, sets: String) -> napi::Result<String> {
    call(env, || to_json(&units::compare_sets(from_json::<Sides<UnitSet>>(&sets)?.as_ref())))
}

/// Each function's key and hash, in turn.
fn hashed_functions(source: &Source, steps: &[Step]) -> Result<Strings> {
    let mut strings = Strings::default();
    for (key, digest) in keys::of_functions(steps).iter().zip(digest::of_functions(source, steps)?) {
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
        let file = IrFile::read(&source)?;
        let steps = split::one(&file, &source)?;
        let pieces = || {
            let mut module = Strings::default();
            for entry in ir::header::split(&source, file.header(&source, &steps)?)? {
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
        let steps = split::one(&LlvmFile::read(&source)?, &source)?;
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
        let file = IrFile::read(&source)?;
        let steps = split::one(&file, &source)?;
        let spans = steps::functions(&steps).map(|(_, function)| [function.range.start, function.range.end]);
        Ok(Float64Array::new(
            file.brackets(&steps).into_iter().chain(spans).flatten().map(|at| at as f64).collect(),
        ))
    })
}

#[napi]
pub fn profile_counts(env: &Env, text: &[u8]) -> napi::Result<(Strings, Float64Array)> {
    call(env, || {
        let (names, counts): (Vec<_>, _) =
            profile::instructions(&Source::memory("text", text), text)?.unzip();
        Ok((Strings::lossy(names)?, Float64Array::new(counts)))
    })
}

/// The indexes of the names whose counts differ, the largest difference first.
#[napi]
pub fn rank_counts(env: &Env, names: String, baseline: &[f64], candidate: &[f64]) -> napi::Result<Vec<u32>> {
    let counts: Vec<_> = Sides::new(baseline, candidate).map(|it| it.iter().copied()).zip().collect();
    call(env, || {
        Ok(counts::rank(&from_json::<Vec<Text>>(&names)?, &counts, |_| false)
            .into_iter()
            .map(|it| it as u32)
            .collect())
    })
}

/// Both arguments hold a name on each line.
#[napi]
pub fn match_mangled(env: &Env, names: &[u8], symbols: &[u8]) -> napi::Result<Vec<bool>> {
    let [names, symbols] = [names, symbols].map(|text| text.lines().collect::<Vec<_>>());
    call(env, || Ok(mangled::matches(&names, &symbols)))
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
