//! Writes a parsed value as JavaScript would after `JSON.parse`.

use super::tree::Value;
use crate::base::bytes::parse;
use crate::base::text::{Text, well_formed};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// Orders members as `Object.entries` does: array indexes first, ascending, then the other keys as
/// they came. A repeated key keeps its first place and takes its last value.
pub fn entries<V>(members: impl Iterator<Item = (Text, V)>) -> IndexMap<Text, V, RandomState> {
    let mut entries: IndexMap<_, _, _> = members.collect();
    if entries.keys().any(|key| array_index(key).is_some()) {
        entries.sort_by_cached_key(|key, _| array_index(key).unwrap_or(u32::MAX));
    }
    entries
}

fn array_index(key: &Text) -> Option<u32> {
    match key.as_bytes() {
        b"0" => Some(0),
        digits @ [b'1'..=b'9', ..] => parse(digits).filter(|&index| index != u32::MAX),
        _ => None,
    }
}

/// Whether an object's members already stand as [`entries`] would put them.
fn in_entry_order(object: Value) -> bool {
    let keys = object.members().map(|(key, _)| key.spelling());
    keys.clone().enumerate().all(|(index, key)| {
        index < 32
            && !key.first().is_some_and(u8::is_ascii_digit)
            && key.iter().all(|&byte| byte != b'\\' && byte.is_ascii())
            && !keys.clone().take(index).any(|earlier| earlier == key)
    })
}

/// Appends a string, number or keyword as `JSON.stringify` writes it.
pub fn write_scalar(raw: &[u8], out: &mut Vec<u8>) {
    match raw[0] {
        b'"' if raw.contains(&b'\\') => match Text::from_literal(raw) {
            Some(text) => text.write_literal(out),
            None => out.extend(raw),
        },
        b'"' => out.extend(&*well_formed(raw)),
        b'0'..=b'9' if raw.len() < 16 && raw.iter().all(u8::is_ascii_digit) => out.extend(raw),
        b'-' | b'0'..=b'9' => match parse::<f64>(raw).filter(|number| number.is_finite()) {
            Some(number) => out.extend(ryu_js::Buffer::new().format_finite(number).as_bytes()),
            None => out.extend(b"null"),
        },
        _ => out.extend(raw),
    }
}

/// `JSON.stringify(value)`.
pub fn stringify(value: Value) -> Text {
    enum Pending<'t> {
        Value(Value<'t>),
        Byte(u8),
    }
    let mut out = Vec::with_capacity(value.raw().len());
    let mut stack = vec![Pending::Value(value)];
    while let Some(pending) = stack.pop() {
        let value = match pending {
            Pending::Byte(byte) => {
                out.push(byte);
                continue;
            }
            Pending::Value(value) if value.is_array() || value.is_object() => value,
            Pending::Value(scalar) => {
                write_scalar(scalar.raw(), &mut out);
                continue;
            }
        };
        let base = stack.len();
        let member = |(key, value)| {
            [Pending::Value(key), Pending::Byte(b':'), Pending::Value(value), Pending::Byte(b',')]
        };
        if value.is_array() {
            stack.extend(value.elements().flat_map(|element| [Pending::Value(element), Pending::Byte(b',')]));
        } else if in_entry_order(value) {
            stack.extend(value.members().flat_map(member));
        } else {
            let keyed = value.members().map(|(key, value)| (key.text().unwrap_or_default(), (key, value)));
            stack.extend(entries(keyed).into_values().flat_map(member));
        }
        if stack.len() > base {
            stack.pop();
        }
        let raw = value.raw();
        out.push(raw[0]);
        stack.push(Pending::Byte(raw[raw.len() - 1]));
        stack[base..].reverse();
    }
    Text::decode(&out)
}

/// `String(value)`, which is how a header element's `name` gets into its label.
pub fn to_display(value: Value) -> Text {
    if let Some(text) = value.text() {
        text
    } else if value.is_object() {
        "[object Object]".into()
    } else {
        stringify(value)
    }
}
