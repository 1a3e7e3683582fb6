//! The exports behind `explain` and `compareDirectories`.

use super::background::{Cancellation, Input, spawn_on_pair};
use super::{from_json, to_json};
use crate::explain::known::{Changes, Known};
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

/// One report over many pairs of files.
#[napi]
pub struct Survey {
    changes: Changes,
    keeps_noise: bool,
}

#[napi]
impl Survey {
    #[napi(constructor)]
    pub fn new(keeps_noise: bool) -> Self {
        Self { changes: Changes::default(), keeps_noise }
    }

    /// `file` is the pair's place in the report.
    #[napi]
    pub fn explain<'env>(
        &self,
        env: &'env Env,
        baseline: Input,
        candidate: Input,
        file: u32,
        cancellation: &Cancellation,
    ) -> napi::Result<Object<'env>> {
        let (known, keeps_noise) = (Known { changes: self.changes.clone(), file }, self.keeps_noise);
        spawn_on_pair(env, [baseline, candidate], cancellation, move |sources| {
            let explanation = explanation::explain_briefly(sources, keeps_noise, &known)?;
            let json = to_json(&explanation)?;
            known.add(explanation.iter().flat_map(|it| &it.units).filter_map(|unit| unit.change));
            Ok(json)
        })
    }
}
