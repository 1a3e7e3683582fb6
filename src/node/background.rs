//! Work off the main thread.
//!
//! Each job has a thread of its own and owns its inputs. libuv's pool is left to the caller's file
//! operations, and Node can exit, or end a worker, without waiting for a job.

use super::{guarded, to_js};
use crate::error::Result;
use crate::source::{Cancel, Source};
use napi::Env;
use napi::bindgen_prelude::{Either, Object, ToNapiValue};
use napi_derive::napi;
use std::sync::atomic::Ordering;

#[napi]
#[derive(Default)]
pub struct Cancellation(Cancel);

#[napi]
impl Cancellation {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A path, or bytes that are copied, because JavaScript may free or change them during the job.
pub type Input<'a> = Either<String, &'a [u8]>;

/// Gives what opens `input` on the job's thread. `name` stands for bytes in error messages.
pub fn opener(
    input: Input,
    name: &'static str,
    cancellation: &Cancellation,
) -> impl FnOnce() -> Result<Source<'static>> + use<> {
    let cancel = Some(cancellation.0.clone());
    let owned = match input {
        Either::A(path) => Either::A(path),
        Either::B(bytes) => Either::B(guarded(|| Source::memory(name, bytes).copied())),
    };
    move || match owned {
        Either::A(path) => Ok(crate::binary::thin::open(&path)?.cancellable(cancel)),
        Either::B(copy) => Ok(copy?.cancellable(cancel)),
    }
}

/// A promise of what `work` gives.
pub fn spawn<T>(env: &Env, work: impl FnOnce() -> Result<T> + Send + 'static) -> napi::Result<Object<'_>>
where
    T: ToNapiValue + Send + 'static,
{
    let (deferred, promise) = env.create_deferred()?;
    std::thread::Builder::new().name("zero-cost-compare".into()).spawn(move || {
        let result = guarded(work);
        deferred.resolve(move |env| result.map_err(|error| to_js(&env, error)));
    })?;
    Ok(promise)
}

/// [`spawn`] for work on a baseline and a candidate.
pub fn spawn_on_pair<'env, T>(
    env: &'env Env,
    [baseline, candidate]: [Input; 2],
    cancellation: &Cancellation,
    work: impl FnOnce([&Source; 2]) -> Result<T> + Send + 'static,
) -> napi::Result<Object<'env>>
where
    T: ToNapiValue + Send + 'static,
{
    let (baseline, candidate) =
        (opener(baseline, "baseline", cancellation), opener(candidate, "candidate", cancellation));
    spawn(env, move || work([&baseline()?, &candidate()?]))
}
