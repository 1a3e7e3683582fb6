//! Strips one IR function or header entry of its noise in a single pass, without building a tree.

use super::module::Ir;
use crate::bytes::run_length;
use crate::explain::model::{Id, Sink};
use crate::json::scan::{ends_scalar, string_length, value_length};
use crate::json::stringify::write_scalar;

/// Whether a member only says where in the source something is. `value` may run on past its end.
/// A `source` can also be a regular expression's text, which is why the shape is checked.
#[inline]
pub fn is_position(key: &[u8], value: &[u8]) -> bool {
    let first_keys: &[&[u8]] = match key {
        b"loc" => &[b"\"file\"", b"\"start\"", b"\"end\""],
        b"source" => &[b"\"loc\"", b"\"scope\"", b"\"file\"", b"\"start\"", b"\"end\""],
        _ => return false,
    };
    value
        .strip_prefix(b"{")
        .is_some_and(|inside| first_keys.iter().any(|key| inside.trim_ascii_start().starts_with(key)))
}

/// Every function that a string in `bytes` names, whatever its field.
pub fn references<'a>(module: &'a Ir, bytes: &'a [u8]) -> impl Iterator<Item = Id> + 'a {
    let mut at = 0;
    let strings = std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(|&byte| byte == b'"')?;
        at = start + string_length(&bytes[start..])?;
        let string = &bytes[start..at];
        let is_key = bytes.get(at) == Some(&b':');
        if is_key && is_position(&string[1..string.len() - 1], &bytes[at + 1..]) {
            at += 1 + value_length(&bytes[at + 1..]);
        }
        Some((!is_key).then_some(string))
    });
    strings.flatten().filter_map(|string| module.referent(b"callee", string))
}

/// `bytes` are valid JSON. `left_out` are the offsets, ascending, of further keys to drop.
pub fn run(module: &Ir, id: Id, bytes: &[u8], mut left_out: &[usize], sink: &mut impl Sink) {
    let (mut at, mut depth) = (0, 0usize);
    let mut key = module.places[id as usize].1.as_bytes();
    let mut respelled = Vec::new();
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        match byte {
            b'{' | b'[' | b'}' | b']' => {
                depth = if byte & 2 != 0 { depth + 1 } else { depth - 1 };
                sink.text(&[byte]);
                if byte == b'}' {
                    sink.end_line(0);
                }
                at += 1;
                continue;
            }
            b'"' => at += string_length(&bytes[at..]).expect("valid strings end"),
            _ if ends_scalar(byte) => {
                at += 1;
                continue;
            }
            _ => at += run_length(&bytes[at..], |byte| !ends_scalar(byte)),
        }
        let token = &bytes[start..at];
        if let (b'"', [b':', rest @ ..]) = (byte, bytes[at..].trim_ascii_start()) {
            key = &token[1..token.len() - 1];
            let value = rest.trim_ascii_start();
            at = bytes.len() - value.len();
            while left_out.first().is_some_and(|&offset| offset < start) {
                left_out = &left_out[1..];
            }
            let is_own_name = || {
                depth == 1
                    && value.starts_with(b"\"")
                    && module.is_own_name(id, key, &value[..value_length(value)])
            };
            if is_position(key, value) || left_out.first() == Some(&start) || is_own_name() {
                at += value_length(value);
            } else {
                sink.text(token);
            }
        } else if let Some(function) = (byte == b'"').then(|| module.referent(key, token)).flatten() {
            sink.reference(function);
        } else {
            respelled.clear();
            let is_plain = byte == b'"' && !token.contains(&b'\\');
            if !is_plain {
                write_exact_scalar(token, &mut respelled);
            }
            sink.text(if is_plain { token } else { &respelled });
            sink.text(b",");
        }
    }
}

/// One spelling for each value. Unlike `JSON.stringify`, it keeps -0 and long integers apart.
pub fn write_exact_scalar(token: &[u8], out: &mut Vec<u8>) {
    let is_integer = token.iter().all(|&byte| byte.is_ascii_digit() || byte == b'-');
    let loses_value = || {
        crate::bytes::parse::<f64>(token)
            .is_some_and(|number| number.is_infinite() || number == 0.0 && token[0] == b'-')
    };
    let is_plain_string = token[0] == b'"' && !token.contains(&b'\\');
    if is_plain_string || is_integer || token[0] != b'"' && loses_value() {
        out.extend(token)
    } else {
        write_scalar(token, out)
    }
}
