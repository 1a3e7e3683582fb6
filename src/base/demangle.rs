//! C++ and Rust symbol names as people, and Valgrind, write them.

use std::fmt;
use std::fmt::Write;

/// Back-references let a short name expand without bound.
const LONGEST: usize = 1 << 16;

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST { Err(fmt::Error) } else { Ok(()) }
    }
}

/// `None` for a name that is not mangled. Rust names lose their hash.
pub fn demangle(name: &[u8]) -> Option<String> {
    // Mach-O puts an underscore before every name.
    let name = if name.starts_with(b"__") { &name[1..] } else { name };
    if !name.starts_with(b"_Z") && !name.starts_with(b"_R") {
        return None;
    }
    let text = std::str::from_utf8(name).ok()?;
    let mut out = Bounded(String::new());
    match rustc_demangle::try_demangle(text) {
        Ok(rust) if text.starts_with("_R") || text.contains("17h") => write!(out, "{rust:#}").ok()?,
        _ => cpp_demangle::Symbol::new(name).ok()?.structured_demangle(&mut out, &Default::default()).ok()?,
    }
    Some(out.0)
}
