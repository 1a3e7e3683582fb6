//! The binding: the only code that knows napi. `js/native-types.d.ts` describes it from the other side.
//!
//! Results cross in bulk, because an object made through napi costs a microsecond: as JSON text, or
//! as one string with offsets (see [`packed`]). Arguments were checked in JavaScript.

mod background;
mod dumps;
mod explain;
mod gate;
mod packed;
mod symbols;

use crate::error::{Error, Result};
use napi::{Env, JsValue};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// V8 cannot make a longer string.
const LONGEST_STRING: usize = (1 << 29) - 24;

/// Runs `work`, and turns a panic into an error.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message =
            panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Error::new(
            "ERR_INTERNAL",
            "zero-cost-compare",
            format!("internal error: {}", message.unwrap_or("a panic")),
        ))
    })
}

/// A JavaScript `Error` with our message and `code`.
fn to_js(env: &Env, error: Error) -> napi::Error {
    let build = || {
        let mut object = env.create_error(napi::Error::from_reason(error.message))?;
        object.set("code", error.code)?;
        Ok(napi::Error::from(object.to_unknown()))
    };
    build().unwrap_or_else(|failure| failure)
}

/// The body of every synchronous export.
fn call<T>(env: &Env, work: impl FnOnce() -> Result<T>) -> napi::Result<T> {
    guarded(work).map_err(|error| to_js(env, error))
}

fn to_json(value: &impl Serialize) -> Result<String> {
    let json =
        serde_json::to_string(value).map_err(|error| Error::new("ERR_INTERNAL", "the result", error))?;
    check_length(json.len()).map(|()| json)
}

fn check_length(length: usize) -> Result<()> {
    if length > LONGEST_STRING {
        return Err(Error::past_limit("the result", "is longer than a JavaScript string can be (512 MB)"));
    }
    Ok(())
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::new("ERR_INVALID_ARG_VALUE", "an argument", error))
}

/// Lets the tests check that a panic reaches JavaScript as an error, from either kind of thread.
#[napi_derive::napi]
pub fn raise_panic(env: &Env, in_background: bool) -> napi::Result<napi::bindgen_prelude::Object<'_>> {
    let work = || -> Result<u32> { std::panic::resume_unwind(Box::new("raised on request")) };
    if !in_background {
        call(env, work)?;
    }
    background::spawn(env, work)
}
