//! IR nodes without their noise: hashed, and printed as in `strConcat("", toString(n))`.
//!
//! Printing goes by a node's shape, so a new kind needs no code here.

use super::phrases::push_word;
use crate::base::bytes::lossy;
use crate::base::hash::{Hash, mix};
use crate::base::json::tree::Value;
use crate::formats::ir::normalize::{NormalForm, exact_scalar};
use crate::model::artifact::Class;
use crate::model::site::Phrase;
use xxhash_rust::xxh3::xxh3_64;

/// An unchanged child with more keys and values than this is elided.
const LARGEST_SPELLED_OUT: usize = 32;

pub struct Nodes<'a> {
    pub form: &'a NormalForm<'a>,
    /// For each value, a hash that is the same in any order of keys.
    hashes: Vec<u64>,
}

/// What becomes of a child that did not change.
#[derive(Clone, Copy, PartialEq)]
pub enum Unchanged {
    /// It is printed if it is small.
    Elided,
    /// It is printed whole.
    Printed,
    /// It is one token, which a pattern turns into a hole.
    Hole,
}

pub struct Style<'s> {
    pub unchanged: Unchanged,
    /// Whether a value is one that the other side has too.
    pub is_unchanged: &'s dyn Fn(Value) -> bool,
    /// Types are left out, unless they are all that differs.
    pub with_types: bool,
}

pub fn kind(value: Value<'_>) -> Option<&[u8]> {
    value.get("kind").filter(|kind| kind.is_string()).map(Value::spelling)
}

enum Piece<'a> {
    Word(String, Class),
    Value { key: &'a [u8], value: Value<'a>, owner: Value<'a> },
}

impl<'a> Nodes<'a> {
    pub fn new(form: &'a NormalForm<'a>, labels: &[Hash]) -> Self {
        let (tree, mut spelling) = (&form.tree, Vec::new());
        let mut hashes = vec![0; tree.values().len()];
        let mut hash = |hashes: &mut [u64], owner: Value, key: &[u8], value: Value| {
            if !value.is_container() {
                let function = form.referent(owner, key, value).map(|id| labels[id as usize] as u64);
                hashes[value.index] =
                    function.unwrap_or_else(|| xxh3_64(exact_scalar(value.raw(), &mut spelling)));
            }
            hashes[value.index]
        };
        for container in tree.values().rev().filter(|value| value.is_container()) {
            let mut total = u64::from(container.is_array());
            for (key, value) in form.members(container) {
                let member = mix(
                    hash(&mut hashes, container, b"name", key),
                    hash(&mut hashes, container, key.spelling(), value),
                );
                total = total.wrapping_add(member);
            }
            let key = container.index.checked_sub(1).map_or(form.root_key, |key| tree.value(key).spelling());
            hashes[container.index] = container
                .elements()
                .fold(total, |total, it| mix(total, hash(&mut hashes, container, key, it)));
        }
        hash(&mut hashes, tree.root(), form.root_key, tree.root());
        Self { form, hashes }
    }

    pub fn hash(&self, value: Value) -> u64 {
        self.hashes[value.index]
    }

    pub fn all_hashes(&self) -> impl Iterator<Item = u64> {
        self.form.tree.values().filter(|it| it.is_container()).map(|it| self.hash(it))
    }

    /// The nodes directly below one, without its type.
    pub fn children(&self, node: Value<'a>) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let members = self.form.members(node).filter(|(key, _)| !key.is("type")).map(|(_, value)| value);
        members.flat_map(|it| std::iter::once(it).chain(it.elements())).filter(|it| it.is_object())
    }

    fn scalar(&self, phrase: &mut Phrase, key: &[u8], value: Value, owner: Value) {
        let is_name =
            matches!(key, b"name" | b"id" | b"field") || key.ends_with(b"Id") || key.ends_with(b"Name");
        let class = match key {
            b"localId" => Class::Value,
            _ if is_name || self.form.referent(owner, key, value).is_some() || key == b"callee" => {
                Class::Name
            }
            b"value" | b"message" | b"pattern" | b"text" => Class::Literal,
            _ if value.raw()[0].is_ascii_digit() || value.raw()[0] == b'-' => Class::Literal,
            _ => Class::Keyword,
        };
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%$".contains(byte);
        let word = value.spelling();
        let text = if class != Class::Literal && !word.is_empty() && word.iter().all(is_plain) {
            word
        } else {
            value.raw()
        };
        // The first local of a name needs no number.
        phrase.push(
            &lossy(text.strip_suffix(b".0").filter(|_| class == Class::Value).unwrap_or(text)),
            class,
            self.hash(value),
        );
    }

    /// Prints `value`, which is under `key`. Of its own members it leaves out those that `keeps` does not want.
    pub fn print(
        &self,
        key: &'a [u8],
        value: Value<'a>,
        style: &Style,
        keeps: impl Fn(&[u8]) -> Option<bool>,
    ) -> Phrase {
        let (mut phrase, top) = (Phrase::default(), value.index);
        let mut pieces = vec![Piece::Value { key, value, owner: value }];
        let punctuation = |text: &str| Piece::Word(text.into(), Class::Punctuation);
        while let Some(piece) = pieces.pop() {
            let (key, value, owner) = match piece {
                Piece::Word(word, class) => {
                    push_word(&mut phrase, word.trim_end(), class);
                    phrase.text += &word[word.trim_end().len()..];
                    continue;
                }
                Piece::Value { key, value, owner } if !value.is_container() => {
                    self.scalar(&mut phrase, key, value, owner);
                    continue;
                }
                Piece::Value { key, value, owner } => (key, value, owner),
            };
            let (kind, class) =
                (kind(value).map(lossy), if key == b"type" { Class::Type } else { Class::Keyword });
            let is_large =
                || style.unchanged == Unchanged::Elided && value.descendants() > LARGEST_SPELLED_OUT;
            let is_folded = style.unchanged == Unchanged::Hole || value.index != top && is_large();
            if is_folded && (style.is_unchanged)(value) {
                let text = kind
                    .map_or_else(|| if value.is_array() { "[…]" } else { "{…}" }.into(), |kind| kind + "(…)");
                phrase.push(&text, Class::Value, self.hash(value));
                continue;
            }
            let is_kept = |key: &Value| {
                let by_default = !(key.is("kind") && kind.is_some()
                    || key.is("type") && kind.is_some() && !style.with_types);
                (value.index == top).then(|| keeps(key.spelling())).flatten().unwrap_or(by_default)
            };
            let members: Vec<_> = self.form.members(value).filter(|(key, _)| is_kept(key)).collect();
            if let [(key, only)] = members[..]
                && !only.is_container()
                && kind.as_ref().is_some_and(|kind| {
                    key.is("value") && kind.ends_with("Lit") || key.is("localId") && kind.ends_with("Ref")
                })
            {
                self.scalar(&mut phrase, key.spelling(), only, value);
                continue;
            }
            let (open, close) = match &kind {
                Some(_) if members.is_empty() => ("", ""),
                Some(_) => ("(", ")"),
                None if value.is_array() => ("[", "]"),
                None => ("{", "}"),
            };
            let first = pieces.len();
            pieces.extend(kind.clone().map(|kind| Piece::Word(kind, class)));
            pieces.extend((!open.is_empty()).then(|| punctuation(open)));
            let items =
                members.iter().map(|&(key, it)| (Some(key), it)).chain(value.elements().map(|it| (None, it)));
            for (index, (own_key, item)) in items.enumerate() {
                pieces.extend((index > 0).then(|| punctuation(", ")));
                // A node or a word says what it is. A number or a flag does not.
                let is_named = |key: &Value| {
                    kind.is_none()
                        || key.is("type")
                        || !item.is_container() && !item.is_string() && !key.is("value")
                };
                pieces.extend(
                    own_key
                        .filter(is_named)
                        .map(|key| Piece::Word(lossy(key.spelling()) + ": ", Class::Keyword)),
                );
                pieces.push(Piece::Value {
                    key: own_key.map_or(key, Value::spelling),
                    value: item,
                    owner: own_key.map_or(owner, |_| value),
                });
            }
            pieces.extend((!close.is_empty()).then(|| punctuation(close)));
            pieces[first..].reverse();
        }
        phrase
    }
}
