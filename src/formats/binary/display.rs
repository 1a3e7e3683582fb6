//! How a binary's references and words read. Nothing here affects a verdict.

use super::atoms::list::Form;
use super::code::decode::stub_target;
use super::entities::{Binary, Item};
use super::image::address::Target;
use crate::base::bytes::lossy;
use crate::base::demangle::demangle;
use crate::formats::scriptc;
use crate::model::artifact::{Artifact, Class, Presentation, Shown, Syntax};
use crate::model::entity::Id;

fn is_register(word: &str) -> bool {
    let stem = word.trim_end_matches(['b', 'w', 'd']).trim_end_matches(|last: char| last.is_ascii_digit());
    let is_numbered = word[stem.len()..].starts_with(|first: char| first.is_ascii_digit());
    let legacy = word.trim_prefix(['r', 'e']);
    is_numbered
        && matches!(stem, "r" | "xmm" | "ymm" | "zmm" | "k" | "x" | "w" | "d" | "s" | "q" | "v" | "b" | "h")
        || matches!(legacy.as_bytes(), [b'a'..=b'd', b'x' | b'l' | b'h'])
        || matches!(legacy.trim_end_matches('l'), "si" | "di" | "bp" | "sp" | "xzr" | "wzr")
}

fn class_of(word: &str) -> Class {
    match word {
        _ if is_register(word) => Class::Value,
        "byte" | "word" | "dword" | "qword" | "xmmword" | "ptr" => Class::Type,
        _ if word.len() == 16 && word.bytes().all(|byte| byte.is_ascii_hexdigit()) => Class::Literal,
        _ => (Syntax::PLAIN.class_of)(word),
    }
}

fn without_terminator(text: &str) -> &str {
    Some(text.trim_end_matches([' ', '0'])).filter(|rest| rest.ends_with('"')).unwrap_or(text.trim_end())
}

impl Presentation for Binary<'_> {
    const SYNTAX: Syntax = Syntax { class_of, is_machine_code: true, ..Syntax::PLAIN };

    fn show(&self, id: Id) -> Shown {
        let (entity, (part, item)) = (&self.entities()[id as usize], self.item(id));
        let behind_stub = |index: usize| match stub_target(
            part.image,
            part.atoms.list[index].start(),
            part.atoms.list[index].range.len(),
        )? {
            Target::Named(name, _) => Some(name),
            target => Some(part.name_of_atom(part.atoms.holder_at(target.location()?)?)),
        };
        let is_blank_variable = |index: usize| {
            let (atom, section) =
                (&part.atoms.list[index], &part.image.sections[part.atoms.list[index].section]);
            atom.form == Form::Constant && atom.range.start >= section.bytes.len()
        };
        let name = match *item {
            Item::Section(index) => return Shown::Name(part.image.sections[index].name.clone(), Class::Name),
            Item::Atom(index) if part.atoms.list[index].form == Form::Stub => behind_stub(index),
            Item::Atom(index) if is_blank_variable(index) => Some(&b"<zeros>"[..]),
            _ => entity.identity.is_named().then(|| entity.name.as_bytes()),
        };
        match name {
            Some(name) => Shown::Name(demangle(name).unwrap_or_else(|| lossy(name)), Class::Name),
            None => Shown::Constant(|text| {
                scriptc::text_of_string_object(&text).unwrap_or(without_terminator(&text)).into()
            }),
        }
    }
}
