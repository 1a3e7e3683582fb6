//! The normal form of one IR function or header entry: no positions, and keys in one order.

use super::module::Ir;
use crate::explain::model::{Id, Sink};
use crate::json::scan::string_length;
use crate::json::stringify::write_scalar;
use crate::json::tree::{Tree, Value};

/// Whether a member only says where in the source something is. A `source` can also be a regular
/// expression's text or an expression, so every key inside is checked.
pub fn is_position(key: &[u8], value: Value) -> bool {
    let is_span = |value: Value| {
        let is_part = |(key, part): (Value, Value)| {
            matches!(key.spelling(), b"file" | b"start" | b"end") && !part.is_object() && !part.is_array()
        };
        value.is_object() && value.members().all(is_part)
    };
    let is_named_span =
        |(key, span): (Value, Value)| matches!(key.spelling(), b"loc" | b"scope") && is_span(span);
    match key {
        b"loc" => is_span(value),
        b"source" => is_span(value) || value.is_object() && value.members().all(is_named_span),
        _ => false,
    }
}

/// Every string in `bytes` that is no key, with its quotes.
pub fn strings(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut at = 0;
    let strings = std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(|&byte| byte == b'"')?;
        at = start + string_length(&bytes[start..])?;
        Some((bytes.get(at) != Some(&b':')).then_some(&bytes[start..at]))
    });
    strings.flatten()
}

enum Step<'t> {
    /// A value under a key, and the object that has that key.
    Value {
        key: &'t [u8],
        value: Value<'t>,
        owner: Value<'t>,
    },
    Member {
        key: Value<'t>,
        owner: Value<'t>,
    },
    Close,
}

pub fn run(module: &Ir, id: Id, tree: &Tree, sink: &mut impl Sink) {
    let left_out = module.own_field_offsets(tree, id);
    let root = tree.root();
    let mut steps =
        vec![Step::Value { key: module.places[id as usize].1.as_bytes(), value: root, owner: root }];
    let (mut keys, mut spelling) = (Vec::new(), Vec::new());
    let mut spell = |token: &[u8], sink: &mut dyn FnMut(&[u8])| {
        if token[0] == b'"' && !token.contains(&b'\\') {
            return sink(token);
        }
        spelling.clear();
        write_exact_scalar(token, &mut spelling);
        spelling.push(b',');
        sink(spelling.strip_suffix(b",").filter(|_| token[0] == b'"').unwrap_or(&spelling));
    };
    while let Some(step) = steps.pop() {
        let (key, value, owner) = match step {
            Step::Value { key, value, owner } => (key, value, owner),
            Step::Member { key, owner } => {
                spell(key.raw(), &mut |text| sink.text(text));
                (key.spelling(), tree.value(key.index + 1), owner)
            }
            Step::Close => {
                sink.end_line(0);
                continue;
            }
        };
        if value.is_object() {
            sink.text(b"{");
            let is_noise = |key: Value, member: Value| {
                is_position(key.spelling(), member)
                    || value.index == 0 && module.is_own_name(id, key.spelling())
                    || left_out.binary_search(&key.offset()).is_ok()
            };
            keys.extend(value.members().filter(|&(key, member)| !is_noise(key, member)).map(|(key, _)| key));
            keys.sort_by_key(|key| (key.spelling().len(), key.spelling()));
            steps.push(Step::Close);
            steps.extend(keys.drain(..).rev().map(|key| Step::Member { key, owner: value }));
        } else if value.is_array() {
            sink.text(b"[");
            steps.push(Step::Close);
            let first = steps.len();
            steps.extend(value.elements().map(|value| Step::Value { key, value, owner }));
            steps[first..].reverse();
        } else if let Some(function) = module.referent(owner, key, value) {
            sink.reference(function);
        } else {
            spell(value.raw(), &mut |text| sink.text(text));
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
