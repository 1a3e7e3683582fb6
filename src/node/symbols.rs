//! The exports that list symbols.

use super::background::Input;
use super::calls::call;
use super::packed::Strings;
use crate::base::error::Result;
use crate::base::source::Source;
use crate::formats::binary::container::Container;
use crate::formats::binary::symbol::Symbol;
use crate::formats::binary::{load_map, nm, symbols, thin};
use napi::Env;
use napi::bindgen_prelude::{BigUint64Array, Either, Uint8Array};
use napi_derive::napi;

/// The names; each address and size; and each type letter, with its top bit set if there is a size.
type Columns = (Strings, BigUint64Array, Uint8Array);

fn columns(symbols: &[Symbol]) -> Result<Columns> {
    let numbers = symbols.iter().flat_map(|symbol| [symbol.address, symbol.size.unwrap_or(0)]);
    let letters = symbols.iter().map(|symbol| symbol.letter | u8::from(symbol.size.is_some()) << 7);
    let names = Strings::lossy(symbols.iter().map(|symbol| symbol.name))?;
    Ok((names, BigUint64Array::new(numbers.collect()), Uint8Array::new(letters.collect())))
}

#[napi]
pub fn parse_nm(env: &Env, text: &[u8]) -> napi::Result<(Strings, BigUint64Array, Uint8Array)> {
    call(env, || columns(&nm::parse(text)))
}

#[napi]
pub fn function_names(env: &Env, text: &[u8]) -> napi::Result<Strings> {
    call(env, || {
        Strings::lossy(nm::parse(text).iter().filter(|symbol| symbol.is_function()).map(|symbol| symbol.name))
    })
}

/// The type letters that [`function_names`] keeps, for lists that are already in JavaScript.
#[napi]
pub fn function_letters() -> &'static str {
    crate::formats::binary::symbol::FUNCTION_LETTERS
}

#[napi]
pub fn read_symbols(env: &Env, input: Input) -> napi::Result<(Strings, BigUint64Array, Uint8Array)> {
    call(env, || {
        let source = match input {
            Either::A(path) => thin::open(path.as_ref())?,
            Either::B(bytes) => Source::memory("source", bytes),
        };
        columns(&symbols::list_unstripped(&Container::new(&source))?)
    })
}

#[napi]
pub fn elf_offset_to_address(env: &Env, bytes: &[u8], offset: f64) -> napi::Result<Option<u64>> {
    call(env, || {
        load_map::elf_offset_to_address(&Container::new(&Source::memory("bytes", bytes)), offset as u64)
    })
}
