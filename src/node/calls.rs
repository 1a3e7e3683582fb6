//! Errors and JSON, on their way to and from JavaScript.

use crate::base::error::{Cause, Error, Result, guarded};
use napi::{Env, JsValue};
use serde::de::DeserializeOwned;

/// A JavaScript `Error` with our message and `code`.
pub fn to_js(env: &Env, error: Error) -> napi::Error {
    let build = || {
        let mut object = env.create_error(napi::Error::from_reason(error.to_string()))?;
        object.set("code", error.cause.code())?;
        Ok(napi::Error::from(object.to_unknown()))
    };
    build().unwrap_or_else(|failure| failure)
}

/// The body of every synchronous export.
pub fn call<T>(env: &Env, work: impl FnOnce() -> Result<T>) -> napi::Result<T> {
    guarded(work).map_err(|error| to_js(env, error))
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Cause::InvalidArgument(error.to_string()).of("an argument"))
}
