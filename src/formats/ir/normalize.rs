//! The normal form of one IR function or header entry: no positions, and keys in one order.

use crate::base::bytes::parse;
use crate::base::json::stringify::write_scalar;
use crate::base::json::tree::{Tree, Value};
use crate::base::text::Text;
use crate::model::entity::Id;
use crate::model::sink::Sink;
use foldhash::HashMap;

/// Whether a `loc` or a `source` only says where in the source something is. A `source` can also be a regular
/// expression's text or an expression, so every key inside is checked.
fn is_position(key: &[u8], value: Value) -> bool {
    let is_span = |value: Value| {
        let is_part = |(key, part): (Value, Value)| {
            matches!(key.spelling(), b"file" | b"start" | b"end") && !part.is_object() && !part.is_array()
        };
        value.is_object() && value.members().all(is_part)
    };
    let is_named_span =
        |(key, span): (Value, Value)| matches!(key.spelling(), b"loc" | b"scope") && is_span(span);
    is_span(value) || key == b"source" && value.is_object() && value.members().all(is_named_span)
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

/// A key of all objects of one sort: those of one `kind`, or without one, those under one key.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Field {
    pub owner: Vec<u8>,
    pub key: Vec<u8>,
}

pub fn function_named(functions: &HashMap<Text, Id>, literal: &[u8]) -> Option<Id> {
    match literal {
        [b'"', name @ .., b'"'] if name.iter().fold(true, |is_plain, &it| is_plain & (it != b'\\')) => {
            functions.get(name).copied()
        }
        _ => functions.get(&Text::from_literal(literal)?).copied(),
    }
}

/// One entity's tree, and what in it counts. Verdicts and diffs both see the tree through this.
pub struct NormalForm<'a> {
    pub tree: Tree<'a>,
    /// The top-level key that the entity is under.
    pub root_key: &'a [u8],
    is_function: bool,
    functions: &'a HashMap<Text, Id>,
    /// The offsets, ascending, of the keys that only this side's schema has.
    left_out: Vec<usize>,
}

impl<'a> NormalForm<'a> {
    pub fn new(
        tree: Tree<'a>,
        root_key: &'a [u8],
        is_function: bool,
        functions: &'a HashMap<Text, Id>,
        own_fields: &[Field],
    ) -> Self {
        let (form, mut left_out) =
            (Self { tree, root_key, is_function, functions, left_out: Vec::new() }, Vec::new());
        if !own_fields.is_empty() {
            form.for_each_object(|owner, object| {
                let is_own =
                    |key: &Value| own_fields.iter().any(|it| it.owner == owner && it.key == key.spelling());
                left_out.extend(object.members().map(|(key, _)| key).filter(is_own).map(Value::offset));
            });
            left_out.sort_unstable();
        }
        Self { left_out, ..form }
    }

    /// Each object that counts, with its owner as in [`Field`].
    pub fn for_each_object<'t>(&'t self, mut each: impl FnMut(&'t [u8], Value<'t>)) {
        let mut stack = vec![(self.root_key, self.tree.root())];
        while let Some((holder, value)) = stack.pop() {
            if value.is_object() {
                each(value.get("kind").map_or(holder, Value::raw), value);
            }
            let members = value
                .members()
                .filter(|&(key, member)| member.is_container() && self.counts(value, key, member));
            stack.extend(members.map(|(key, member)| (key.spelling(), member)));
            stack.extend(value.elements().filter(|it| it.is_container()).map(|element| (holder, element)));
        }
    }

    /// The members of an object that count. A function's `name` does not, but its `sourceName`, which it prints, does.
    #[inline]
    pub fn members<'t>(&'t self, object: Value<'t>) -> impl Iterator<Item = (Value<'t>, Value<'t>)> + Clone {
        object.members().filter(move |&(key, member)| self.counts(object, key, member))
    }

    #[inline]
    fn counts(&self, object: Value, key: Value, member: Value) -> bool {
        let is_noise = match key.spelling() {
            b"name" => object.index == 0 && self.is_function,
            name @ (b"loc" | b"source") => is_position(name, member),
            _ => false,
        };
        !is_noise && self.left_out.binary_search(&key.offset()).is_err()
    }

    /// The function that `value` names, if `key` is a field of `owner` that can name one.
    #[inline]
    pub fn referent(&self, owner: Value, key: &[u8], value: Value) -> Option<Id> {
        let can_refer = match key {
            _ if !value.is_string() => false,
            b"callee" | b"jsEntry" | b"entry" | b"helper" => true,
            // On any other node, it is the `.name` that the program can print.
            b"fnName" => owner.get("kind").is_none_or(|kind| kind.is("closure")),
            b"value" | b"name" | b"id" | b"localId" | b"field" | b"pattern" | b"message" | b"className" => {
                false
            }
            // Any other field may name a generated function, whose name no source can spell.
            _ => {
                value.raw().starts_with(b"\"%") && !key.ends_with(b"Name") && !key.ends_with(b"Text")
                    || key.ends_with(b"Helper")
            }
        };
        can_refer.then(|| function_named(self.functions, value.raw()))?
    }

    pub fn write(&self, sink: &mut impl Sink) {
        let root = self.tree.root();
        let mut steps = vec![Step::Value { key: self.root_key, value: root, owner: root }];
        let (mut keys, mut spelling) = (Vec::new(), Vec::new());
        while let Some(step) = steps.pop() {
            let (key, value, owner) = match step {
                Step::Value { key, value, owner } => (key, value, owner),
                Step::Member { key, owner } => {
                    sink.text(exact_scalar(key.raw(), &mut spelling));
                    (key.spelling(), self.tree.value(key.index + 1), owner)
                }
                Step::Close => {
                    sink.end_line(0);
                    continue;
                }
            };
            if value.is_object() {
                sink.text(b"{");
                keys.extend(self.members(value).map(|(key, _)| key));
                sort_keys(&mut keys);
                steps.push(Step::Close);
                steps.extend(keys.drain(..).rev().map(|key| Step::Member { key, owner: value }));
            } else if value.is_array() {
                sink.text(b"[");
                steps.push(Step::Close);
                let first = steps.len();
                steps.extend(value.elements().map(|value| Step::Value { key, value, owner }));
                steps[first..].reverse();
            } else if let Some(function) = self.referent(owner, key, value) {
                sink.reference(function);
            } else {
                sink.text(exact_scalar(value.raw(), &mut spelling));
                sink.text(if value.is_string() { b"" } else { b"," });
            }
        }
    }
}

/// Two spellings of one key keep their order, since the later one counts.
fn sort_keys(keys: &mut [Value]) {
    if keys.iter().all(|key| key.spelling().iter().all(|&byte| byte != b'\\')) {
        return keys.sort_by_key(|key| (key.spelling().len(), key.spelling()));
    }
    keys.sort_by_cached_key(|key| key.text().map(|text| (text.as_bytes().len(), text.as_bytes().to_vec())));
}

/// One spelling for each value. Unlike `JSON.stringify`, it keeps -0 and long integers apart.
#[inline]
pub fn exact_scalar<'t>(token: &'t [u8], buffer: &'t mut Vec<u8>) -> &'t [u8] {
    let loses_value = |number: f64| number.is_infinite() || number == 0.0 && token[0] == b'-';
    let is_exact = match token[0] {
        b'"' => !token.contains(&b'\\'),
        _ => {
            token.iter().all(|&byte| byte.is_ascii_digit() || byte == b'-')
                || parse(token).is_some_and(loses_value)
        }
    };
    if is_exact {
        return token;
    }
    buffer.clear();
    write_scalar(token, buffer);
    buffer
}
