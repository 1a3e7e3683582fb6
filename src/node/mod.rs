//! The binding: the only code that knows napi. `js/loader/native-types.d.ts` describes it from the other side.
//!
//! Results cross in bulk, because an object made through napi costs a microsecond: as JSON text, or
//! as one string with offsets (see [`packed`]). Arguments were checked in JavaScript.

mod background;
mod calls;
mod dumps;
mod explain;
mod gate;
mod memory;
mod packed;
mod passes;
mod symbols;
