//! Makes normalized LLVM easier to read. Nothing here affects a verdict.

use super::entities::Llvm;
use crate::base::demangle::demangle;
use crate::model::artifact::{Artifact, Class, Presentation, Shown, Syntax};
use crate::model::entity::{Id, UnitType};

impl Presentation for Llvm<'_> {
    const SYNTAX: Syntax = Syntax { class_of, respell: in_decimal, is_machine_code: false };

    fn show(&self, id: Id) -> Shown {
        let entity = &self.entities()[id as usize];
        let name = entity.name.to_string();
        match demangle(name.trim_matches('"').as_bytes()) {
            _ if !entity.identity.is_named() && entity.unit_type == UnitType::Module => Shown::Words(inline),
            _ if !entity.identity.is_named() => Shown::Constant(inline),
            Some(demangled) => Shown::Name(format!("@<{demangled}>"), Class::Name),
            None if name.starts_with('%') => Shown::Name(name, Class::Type),
            None => Shown::Name(format!("@{name}"), Class::Name),
        }
    }
}

fn class_of(word: &str) -> Class {
    match word {
        "void" | "ptr" | "half" | "bfloat" | "float" | "double" | "fp128" | "x86_fp80" | "label" | "x" => {
            Class::Type
        }
        "true" | "false" | "null" | "zeroinitializer" => Class::Literal,
        _ if word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok()) => Class::Type,
        _ if word.starts_with(['@', '%']) => Class::Name,
        _ => (Syntax::PLAIN.class_of)(word),
    }
}

/// A constant, an attribute group or a metadata node where it is used: its definition without the
/// name and linkage and, for a string, just the string.
fn inline(text: String) -> String {
    let mut definition = text.split_once("= ").map_or(&*text, |(_, definition)| definition);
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
    if let Some(attributes) = definition.strip_prefix("{ ").filter(|_| text.starts_with("attributes")) {
        return attributes.trim_end_matches([' ', '}']).into();
    }
    for word in ["private ", "internal ", "unnamed_addr ", "constant ", "global "] {
        definition = definition.trim_prefix(word);
    }
    definition.into()
}

/// LLVM writes most doubles as the 16 hexadecimal digits of their bits.
fn in_decimal(word: &str) -> Option<String> {
    let digits = word.strip_prefix("0x").filter(|digits| digits.len() == 16)?;
    let number = f64::from_bits(u64::from_str_radix(digits, 16).ok()?);
    (!number.is_nan()).then(|| format!("{number:?}"))
}
