//! Many strings as a few long ones and their offsets. `js/api/packed.js` cuts them apart.

use crate::base::error::Result;
use crate::base::json::write::check_length;
use crate::base::text::{utf16, well_formed};
use napi::bindgen_prelude::{Object, ToNapiValue, Uint32Array};
use napi::{Env, sys};

/// A new page starts past this size, which keeps each page below V8's longest string.
const PAGE: usize = 16 << 20;

#[derive(Default)]
struct Page {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

#[derive(Default)]
pub struct Strings {
    pages: Vec<Page>,
}

impl Strings {
    /// Adds well-formed WTF-8.
    pub fn push(&mut self, text: &[u8]) {
        if self.pages.last().is_none_or(|page| page.bytes.len() + text.len() > PAGE) {
            self.pages.push(Page::default());
        }
        let page = self.pages.last_mut().expect("one was just added");
        page.bytes.extend_from_slice(text);
        page.ends.push(page.bytes.len() as u32);
    }

    pub fn push_lossy(&mut self, bytes: &[u8]) {
        if bytes.is_ascii() { self.push(bytes) } else { self.push(&well_formed(bytes)) }
    }

    pub fn lossy<'a>(items: impl IntoIterator<Item = &'a [u8]>) -> Result<Self> {
        let mut strings = Self::default();
        items.into_iter().for_each(|item| strings.push_lossy(item));
        strings.checked()
    }

    pub fn checked(self) -> Result<Self> {
        self.pages.iter().try_for_each(|page| check_length(page.bytes.len())).map(|()| self)
    }
}

impl Page {
    fn into_js(mut self, env: &Env) -> napi::Result<Object<'_>> {
        let mut object = Object::new(env)?;
        if self.bytes.is_ascii() {
            object.set("text", env.create_string_latin1(&self.bytes)?)?;
        } else {
            let (mut units, mut start) = (Vec::with_capacity(self.bytes.len()), 0);
            for end in &mut self.ends {
                let text = &self.bytes[std::mem::replace(&mut start, *end as usize)..*end as usize];
                if text.is_ascii() {
                    units.extend(text.iter().map(|&byte| u16::from(byte)))
                } else {
                    units.extend(utf16(text))
                }
                *end = units.len() as u32;
            }
            object.set("text", env.create_string_utf16(&units)?)?;
        }
        object.set("ends", Uint32Array::new(self.ends))?;
        Ok(object)
    }
}

impl ToNapiValue for Strings {
    unsafe fn to_napi_value(raw: sys::napi_env, strings: Self) -> napi::Result<sys::napi_value> {
        let env = Env::from_raw(raw);
        let pages =
            strings.pages.into_iter().map(|page| page.into_js(&env)).collect::<napi::Result<Vec<_>>>()?;
        // SAFETY: the caller vouches for `raw`, and the pages were just made in it.
        unsafe { ToNapiValue::to_napi_value(raw, pages) }
    }
}
