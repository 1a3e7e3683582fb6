//! The exports behind `explain` and `compareDirectories`.

use super::background::{Cancellation, Input, spawn_on_pair};
use super::{from_json, to_json};
use crate::explanation;
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;

#[napi]
pub fn explain<'env>(
    env: &'env Env,
    baseline: Input,
    candidate: Input,
    kind: String,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    spawn_on_pair(env, [baseline, candidate], cancellation, move |sources| {
        to_json(&explanation::explain(sources, from_json(&kind)?)?)
    })
}

#[napi]
pub fn explain_briefly<'env>(
    env: &'env Env,
    baseline: Input,
    candidate: Input,
    keeps_noise: bool,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    spawn_on_pair(env, [baseline, candidate], cancellation, move |sources| {
        to_json(&explanation::explain_briefly(sources, keeps_noise)?)
    })
}
