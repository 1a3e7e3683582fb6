//! Makes normalized LLVM easier to read. Nothing here affects a verdict.

use crate::demangle::demangle;
use crate::text::Text;

pub fn reference(name: &Text) -> String {
    let name = name.to_string();
    match demangle(name.trim_matches('"').as_bytes()) {
        Some(demangled) => format!("@<{demangled}>"),
        None if name.starts_with('%') => name,
        None => format!("@{name}"),
    }
}

/// A constant, an attribute group or a metadata node where it is used: its definition without the
/// name and linkage and, for a string, just the string.
pub fn inline(text: &str) -> String {
    let mut definition = text.split_once("= ").map_or(text, |(_, definition)| definition);
    if let Some((start, end)) = definition.find(" c\"").zip(definition.rfind('"'))
        && definition.matches('"').count() == 2
    {
        return definition[start + 1..=end].into();
    }
    // A type-based alias tag is known by the name of its type.
    if let Some(name) = definition
        .strip_prefix("!{")
        .and_then(|tag| tag.split('"').nth(1))
        .filter(|_| definition.ends_with(", i64 0}"))
    {
        return format!("!{{\"{name}\"}}");
    }
    for word in ["private ", "internal ", "unnamed_addr ", "constant ", "global "] {
        definition = definition.strip_prefix(word).unwrap_or(definition);
    }
    definition.into()
}

/// LLVM writes most doubles as the 16 hexadecimal digits of their bits.
pub fn with_decimal_floats(line: &str) -> String {
    let mut in_string = false;
    let words = line.split_inclusive([' ', ',', ')', ']', '>']).map(|word| {
        in_string ^= word.matches('"').count() % 2 == 1;
        let digits =
            word.strip_prefix("0x").filter(|_| !in_string).and_then(|rest| rest.split_at_checked(16));
        let number = digits.filter(|(_, rest)| rest.len() <= 1).and_then(|(digits, rest)| {
            Some((f64::from_bits(u64::from_str_radix(digits, 16).ok()?), rest))
                .filter(|(number, _)| !number.is_nan())
        });
        number.map_or_else(|| word.to_string(), |(number, rest)| format!("{number:?}{rest}"))
    });
    words.collect()
}
