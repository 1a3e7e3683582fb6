//! Tells which of a profile's demangled names belong to which mangled symbols.
//!
//! Valgrind's demangler and ours spell some things differently, so names are compared by their
//! words. Templates, whose arguments differ most, may also match by path and number of parameters.

use crate::base::bytes::{parse, run_length};
use crate::base::demangle::demangle;
use bstr::ByteSlice;
use foldhash::HashSet;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty())
}

/// A cheap test that spares most symbols from being demangled: a nested name starts with
/// length-prefixed identifiers, and each of them must be a word somewhere in the profile.
fn may_occur(symbol: &[u8], profile_words: &HashSet<&[u8]>) -> bool {
    let Some(mut rest) = [&b"_ZNK"[..], b"_ZN", b"_Z"].iter().find_map(|prefix| symbol.strip_prefix(*prefix))
    else {
        return true;
    };
    loop {
        let (digits, after) = rest.split_at(run_length(rest, |byte| byte.is_ascii_digit()));
        let Some((word, after)) = parse(digits).and_then(|length| after.split_at_checked(length)) else {
            return true;
        };
        let is_respelled =
            word.starts_with(b"_") || word.len() == 17 || !word.iter().copied().all(is_word_byte);
        if !is_respelled && !profile_words.contains(word) {
            return false;
        }
        rest = after;
    }
}

/// The name without spaces, and without the `[clone .cold]` or `.cold` that a split function gets.
fn exact_key(name: &[u8]) -> Vec<u8> {
    let name = name.split_once_str(b" [clone ").map_or(name, |(name, _)| name);
    let name = memchr::memchr_iter(b'.', name)
        .find(|&dot| {
            name[dot + 1..].iter().all(|&byte| is_word_byte(byte) || byte == b'.') && !name.ends_with(b".")
        })
        .map_or(name, |dot| &name[..dot]);
    name.iter().copied().filter(|&byte| byte != b' ').collect()
}

/// For a name with template arguments or lambdas: the words outside all brackets, from the last
/// space before the parameters on, and a comma for each parameter.
fn loose_key(name: &[u8]) -> Option<Vec<u8>> {
    memchr::memchr2(b'<', b'{', name)?;
    let (mut key, mut open, mut in_parameters) = (Vec::new(), Vec::new(), false);
    for (at, &byte) in name.iter().enumerate() {
        let in_operator = open.is_empty() && name[..at].ends_with(b"operator")
            || open.is_empty() && b"<>=-".contains(&byte) && at > 0 && name[..at - 1].ends_with(b"operator");
        match byte {
            b'<' | b'>' | b'-' | b'=' if in_operator => key.push(byte),
            b'<' | b'(' | b'{' | b'[' => {
                in_parameters |= open.is_empty() && byte == b'(' && !key.is_empty();
                open.push(byte);
            }
            b'>' | b')' | b'}' | b']' => drop(open.pop()),
            b',' if open == b"(" => key.push(byte),
            b' ' if open.is_empty()
                && !in_parameters
                && !key.ends_with(b"operator")
                && name.get(at + 1) != Some(&b'<') =>
            {
                key.clear()
            }
            _ if open.is_empty() && byte != b' ' => key.push(byte),
            _ => {}
        }
    }
    in_parameters.then_some(key)
}

/// For each of the profile's `names`, whether one of the mangled `symbols` demangles to it.
pub fn matches(names: &[&[u8]], symbols: &[&[u8]]) -> Vec<bool> {
    let profile_words: HashSet<&[u8]> = names.iter().flat_map(|name| words(name)).collect();
    let exact_keys: Vec<Vec<u8>> = names.iter().map(|name| exact_key(name)).collect();
    let in_profile: HashSet<&Vec<u8>> = exact_keys.iter().collect();
    let (mut exact, mut loose) = (HashSet::default(), HashSet::default());
    let likely = symbols.iter().filter(|symbol| may_occur(symbol, &profile_words));
    for demangled in likely.filter_map(|symbol| demangle(symbol)) {
        let key = exact_key(demangled.as_bytes());
        if in_profile.contains(&key) {
            exact.insert(key);
        } else {
            loose.extend(loose_key(demangled.as_bytes()));
        }
    }
    let is_kept = |(name, key): (&&[u8], &Vec<u8>)| {
        exact.contains(key) || loose_key(name).is_some_and(|key| loose.contains(&key))
    };
    names.iter().zip(&exact_keys).map(is_kept).collect()
}
