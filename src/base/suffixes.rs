//! The parts of a symbol's name that a compiler adds, and that differ from build to build.

use super::demangle::demangle;
use bstr::ByteSlice;
use std::borrow::Cow;

/// Each is followed by a number or a hash.
const TAGS: [&[u8]; 4] = [b"llvm", b"lto_priv", b"scrunit", b"__uniq"];

/// Drops `.llvm.N`, `.lto_priv.N`, `.scrunit.X` and plain counters such as the `.0` of
/// `f.constprop.0`. What says which part or clone of a function this is, like `.cold`, stays.
pub fn without_suffixes(name: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'.', name.get(1..).unwrap_or_default()).is_none() {
        return Cow::Borrowed(name);
    }
    // Valgrind writes a C++ function's suffixes as ` [clone .llvm.1]`.
    let joined = name.contains(&b'[').then(|| name.replace(" [clone .", "."));
    let mut parts = joined.as_deref().unwrap_or(name).split(|&byte| byte == b'.');
    let mut kept = Vec::with_capacity(name.len());
    kept.extend(parts.next().unwrap_or_default());
    while let Some(part) = parts.next().map(|part| part.trim_end_with(|it| it == ']')) {
        if TAGS.contains(&part) && !kept.is_empty() {
            parts.next();
        } else if part.is_empty() || !part.iter().all(u8::is_ascii_digit) {
            kept.push(b'.');
            kept.extend(part);
        }
    }
    Cow::Owned(kept)
}

/// What a name in Rust's v0 mangling means, without the hash of each crate.
pub fn rust_path(name: &[u8]) -> Option<String> {
    matches!(name, [b'_', b'R', ..] | [b'_', b'_', b'R', ..]).then(|| demangle(&without_suffixes(name)))?
}

/// A name without its numbers and hashes, which the names that one counter made have in common.
/// scriptc hashes its counter.
pub fn stem(name: &[u8]) -> Vec<u8> {
    const SHORTEST_HASH: usize = 8;
    if let Some(path) = rust_path(name) {
        return path.into();
    }
    let is_hex = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let runs = name.chunk_by(|a, b| is_hex(a) && is_hex(b));
    runs.filter(|run| run.len() < SHORTEST_HASH)
        .flatten()
        .copied()
        .filter(|byte| !byte.is_ascii_digit())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_name_has_no_crate_hash_in_its_stem() {
        for name in ["_RNvCsk2DbqDQK4DV_1m5scale", "__RNvCsgB6wbxKz8K_1m5scale.llvm.7"] {
            assert_eq!(stem(name.as_bytes()), b"m::scale");
        }
    }

    #[test]
    fn keeps_what_names_a_part() {
        for (name, key) in [
            ("f.llvm.12", "f"),
            ("f.lto_priv.0.cold", "f.cold"),
            ("f.scrunit.ab12", "f"),
            ("f.isra.3", "f.isra"),
            ("g(int) [clone .llvm.7]", "g(int)"),
        ] {
            assert_eq!(without_suffixes(name.as_bytes()), key.as_bytes());
        }
    }
}
