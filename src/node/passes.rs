//! The exports behind `comparePasses`. JavaScript runs LLVM between the two.

use super::background::{Cancellation, spawn};
use super::calls::{call, from_json};
use crate::base::error::{Cause, Error, Result};
use crate::base::json::write::to_json;
use crate::base::limits::UNIT_BYTES;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::explain::dumps;
use crate::explain::passes::account::Question;
use crate::explain::passes::pair::Dumps;
use crate::explain::passes::plan::{self, Plan};
use crate::explain::passes::replay::{self, Outputs};
use crate::formats::binary::shapes;
use crate::formats::detect;
use crate::model::kind::Kind;
use napi::Env;
use napi::bindgen_prelude::{Buffer, Either, Object};
use napi_derive::napi;

struct Work {
    plan: Plan,
    question: Question,
    executables: Sides<Option<Source<'static>>>,
    dumps: Sides<Vec<u8>>,
}

#[napi]
pub struct Replay(Option<Work>);

#[napi]
impl Replay {
    fn work(&mut self) -> Result<&mut Work> {
        self.0.as_mut().ok_or_else(|| Cause::Closed.of("the replay"))
    }

    /// JSON of the target, if it is known, of each side's functions to print, and of whether there is nothing to compile for.
    #[napi]
    pub fn settings(&mut self, env: &Env) -> napi::Result<String> {
        call(env, || {
            let Work { plan, executables, .. } = &*self.work()?;
            let target =
                plan.target.as_deref().or_else(|| executables.baseline.as_ref().and_then(shapes::target));
            to_json(&(
                target,
                Side::BOTH
                    .map(|side| plan.followed.iter().flat_map(|it| &it.names[side]).collect::<Vec<_>>()),
                plan.is_settled,
            ))
        })
    }

    #[napi]
    pub fn take_module(&mut self, env: &Env, side: u32) -> napi::Result<Buffer> {
        call(env, || Ok(std::mem::take(&mut self.work()?.plan.modules[Side::BOTH[side as usize]]).into()))
    }

    /// Takes in more of what LLVM prints.
    #[napi]
    pub fn feed(&mut self, env: &Env, side: u32, bytes: &[u8]) -> napi::Result<()> {
        call(env, || {
            let dump = &mut self.work()?.dumps[Side::BOTH[side as usize]];
            if dump.len() + bytes.len() > UNIT_BYTES {
                return Err(Error::past_limit("LLVM's output", "it is over 2 GiB; follow fewer functions"));
            }
            dump.try_reserve(bytes.len()).map_err(|_| Cause::OutOfMemory.of("LLVM's output"))?;
            dump.extend_from_slice(bytes);
            Ok(())
        })
    }

    #[napi]
    pub fn account<'env>(
        &mut self,
        env: &'env Env,
        baseline_object: &[u8],
        candidate_object: &[u8],
        cancellation: &Cancellation,
    ) -> napi::Result<Object<'env>> {
        let Work { plan, question, executables, dumps } =
            call(env, || self.0.take().ok_or_else(|| Cause::Closed.of("the replay")))?;
        let (objects, cancel) =
            (Sides::new(baseline_object, candidate_object).map(Vec::from), cancellation.0.clone());
        spawn(env, move || {
            let [dumps, objects] =
                [("LLVM's output", dumps), ("LLVM's object file", objects)].map(|(name, bytes)| {
                    bytes.map(|it| Source::memory(name, it).cancellable(Some(cancel.clone())))
                });
            let outputs = Outputs {
                dumps: dumps.as_ref(),
                objects: objects.as_ref(),
                executables: executables.as_ref().map(Option::as_ref),
            };
            to_json(&replay::account(&plan, &outputs, &question)?)
        })
    }
}

/// For two dumps, the JSON of their account. For two modules, their replay.
#[napi]
pub fn plan_passes<'env>(
    env: &'env Env,
    paths: Vec<String>,
    executables: Vec<Option<String>>,
    question: String,
    cancellation: &Cancellation,
) -> napi::Result<Object<'env>> {
    let cancel = cancellation.0.clone();
    spawn(env, move || {
        let open = |path: &String| Ok(Source::open(path.as_ref())?.cancellable(Some(cancel.clone())));
        let (sources, question): (_, Question) =
            (Sides::new(&paths[0], &paths[1]).map(open).transpose()?, from_json(&question)?);
        match detect::common_kind(sources.as_ref(), None)?
            .ok_or_else(|| detect::unknown(&sources.baseline))?
        {
            Kind::Dump => {
                to_json(&dumps::follow(&Dumps::read(sources.as_ref(), None)?, &question)?).map(Either::A)
            }
            Kind::Llvm => {
                let executables = Sides::new(&executables[0], &executables[1])
                    .map(|it| it.as_ref().map(|path| open(path)?.copied()).transpose())
                    .transpose()?;
                let plan = plan::make(sources.as_ref(), &question)?;
                Ok(Either::B(Replay(Some(Work { plan, question, executables, dumps: Sides::default() }))))
            }
            kind => Err(Cause::KindMismatch(format!("is {}, not LLVM text or a pass dump", kind.describe()))
                .of(&paths[0])),
        }
    })
}
