//! Work off the main thread.
//!
//! Each job has a thread of its own and owns its inputs. libuv's pool is left to the caller's file
//! operations, and Node can exit, or end a worker, without waiting for a job.

use super::calls::{call, to_js};
use crate::base::error::{Result, guarded};
use crate::base::sides::Sides;
use crate::base::source::{Cancel, Source};
use napi::Env;
use napi::bindgen_prelude::{Either, Object, ToNapiValue};
use napi_derive::napi;
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

thread_local! {
    /// The jobs that this thread has started. They are cancelled when it ends, as a terminated worker does.
    static JOBS: RefCell<Vec<Weak<AtomicBool>>> = RefCell::default();
}

/// The pool's threads outlive a worker, and Windows would unload the library beneath them when that ends.
#[napi(module_exports)]
pub fn stay_loaded(_exports: Object) {
    napi::bindgen_prelude::retain_current_module_for_unload_safety();
}

#[napi]
#[derive(Default)]
pub struct Cancellation(pub(super) Cancel);

#[napi]
impl Cancellation {
    #[napi(constructor)]
    pub fn new(env: &Env) -> napi::Result<Self> {
        let cancellation = Self::default();
        let is_first = JOBS.with_borrow_mut(|jobs| {
            let is_first = jobs.is_empty();
            // Dropping those that are done is put off until the list would grow.
            if jobs.len() == jobs.capacity() {
                jobs.retain(|job| job.strong_count() > 0);
            }
            jobs.push(Arc::downgrade(&cancellation.0));
            is_first
        });
        if is_first {
            env.add_env_cleanup_hook((), |()| {
                JOBS.take()
                    .iter()
                    .filter_map(Weak::upgrade)
                    .for_each(|job| job.store(true, Ordering::Relaxed))
            })?;
        }
        Ok(cancellation)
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
        Either::A(path) => Ok(crate::formats::binary::thin::open(path.as_ref())?.cancellable(cancel)),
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
        super::memory::release();
    })?;
    Ok(promise)
}

/// [`spawn`] for work on a baseline and a candidate.
pub fn spawn_on_pair<'env, T>(
    env: &'env Env,
    Sides { baseline, candidate }: Sides<Input>,
    cancellation: &Cancellation,
    work: impl FnOnce(Sides<&Source>) -> Result<T> + Send + 'static,
) -> napi::Result<Object<'env>>
where
    T: ToNapiValue + Send + 'static,
{
    let (baseline, candidate) =
        (opener(baseline, "baseline", cancellation), opener(candidate, "candidate", cancellation));
    spawn(env, move || work(Sides::new(&baseline()?, &candidate()?)))
}

/// Lets the tests check that a panic reaches JavaScript as an error, from either kind of thread.
#[napi]
pub fn raise_panic(env: &Env, in_background: bool) -> napi::Result<Object<'_>> {
    let work = || -> Result<u32> { std::panic::resume_unwind(Box::new("raised on request")) };
    if !in_background {
        call(env, work)?;
    }
    spawn(env, work)
}
