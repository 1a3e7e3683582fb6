//! The exports behind `openDump`, `compareDumps` and `openTrace`.

use super::background::{Cancellation, Input, opener, spawn, spawn_on_pair};
use super::calls::{call, from_json};
use super::packed::Strings;
use crate::base::error::{Cause, Result};
use crate::base::json::write::{check_length, to_json};
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::explain::passes::pair::Dumps;
use crate::formats::dump::file::Dump;
use crate::formats::dump::turbofan::trace::Trace;
use foldhash::HashMap;
use napi::Env;
use napi::bindgen_prelude::{Object, Uint32Array};
use napi_derive::napi;

/// Flags in the low bits of a pass. The rest is the index of its name.
const FLAG_BITS: u32 = 3;

#[napi]
pub struct OpenDump {
    open: Option<(Source<'static>, Dump)>,
}

#[napi]
impl OpenDump {
    fn open(&self) -> Result<&(Source<'static>, Dump)> {
        self.open.as_ref().ok_or_else(|| Cause::Closed.of("the dump"))
    }

    /// JSON of the format, warnings and truncation; the functions' names; the passes' distinct
    /// names; and for each function its number of passes followed by those passes.
    #[napi]
    pub fn index(&self, env: &Env) -> napi::Result<(String, Strings, Strings, Uint32Array)> {
        call(env, || {
            let Dump { format, contents, .. } = &self.open()?.1;
            let (mut functions, mut names, mut passes) = (Strings::default(), Strings::default(), Vec::new());
            let mut numbers: HashMap<&str, u32> = HashMap::default();
            for (function, history) in &contents.functions {
                functions.push(function.as_bytes());
                passes.push(history.len() as u32);
                for pass in history {
                    let next = numbers.len() as u32;
                    let number = *numbers.entry(&pass.name).or_insert_with(|| {
                        names.push(pass.name.as_bytes());
                        next
                    });
                    passes.push(
                        number << FLAG_BITS
                            | u32::from(pass.machine)
                            | u32::from(pass.changed) << 1
                            | u32::from(pass.incomplete) << 2,
                    );
                }
            }
            Ok((
                to_json(&(format, &contents.warnings, contents.truncated))?,
                functions.checked()?,
                names.checked()?,
                Uint32Array::new(passes),
            ))
        })
    }

    #[napi]
    pub fn text(&self, env: &Env, function: u32, index: u32, before: bool) -> napi::Result<Option<String>> {
        call(env, || {
            let (source, dump) = self.open()?;
            let pass = &dump.contents.functions[function as usize].1[index as usize];
            let text =
                dump.text(&mut source.cursor(), if before { &pass.before } else { &pass.after }.as_ref())?;
            check_length(text.as_ref().map_or(0, String::len)).map(|()| text)
        })
    }

    #[napi]
    pub fn dex_pcs(&self, env: &Env) -> napi::Result<String> {
        call(env, || self.open().and_then(|(source, dump)| to_json(&dump.dex_pcs(source)?)))
    }

    #[napi]
    pub fn close(&mut self) {
        self.open = None;
    }
}

#[napi]
pub struct OpenTrace {
    open: Option<Trace>,
}

#[napi]
impl OpenTrace {
    #[napi]
    pub fn query(&self, env: &Env, query: String) -> napi::Result<String> {
        call(env, || {
            self.open.as_ref().ok_or_else(|| Cause::Closed.of("the trace"))?.answer(from_json(&query)?)
        })
    }

    #[napi]
    pub fn close(&mut self) {
        self.open = None;
    }
}

#[napi]
pub fn open_dump<'env>(
    env: &'env Env,
    input: Input,
    format: String,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    let open = opener(input, "source", cancellation);
    spawn(env, move || {
        let source = open()?;
        let dump = Dump::read(&source, from_json(&format)?)?;
        Ok(OpenDump { open: Some((source.cancellable(None), dump)) })
    })
}

#[napi]
pub fn open_trace<'env>(
    env: &'env Env,
    input: Input,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    let open = opener(input, "source", cancellation);
    spawn(env, move || Ok(OpenTrace { open: Some(Trace::read(open()?)?) }))
}

#[napi]
pub fn compare_dumps<'env>(
    env: &'env Env,
    baseline: Input,
    candidate: Input,
    format: String,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    spawn_on_pair(env, Sides::new(baseline, candidate), cancellation, move |sources| {
        to_json(&Dumps::read(sources, from_json(&format)?)?.outcomes()?)
    })
}
