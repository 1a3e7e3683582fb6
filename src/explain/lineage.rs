//! What one stage of a program tells the next: which function became which, and what a change can reach.

use crate::base::sides::{Side, Sides};
use crate::base::suffixes::without_suffixes;
use crate::base::text::Text;
use crate::formats::scriptc;
use crate::model::entity::Id;
use crate::model::kind::Kind;
use bstr::ByteSlice;
use foldhash::HashMap;

/// A function or a variable of the earlier stage.
pub struct Ancestor {
    /// The name of its unit.
    pub name: Text,
    pub is_on_both_sides: bool,
    pub is_renamed: bool,
    /// Ancestors whose changes it can show: itself, and ones that it may inline or be specialized for.
    pub origins: Vec<Id>,
}

pub struct Lineage {
    pub kind: Kind,
    pub ancestors: Vec<Ancestor>,
    numbers: Sides<HashMap<Vec<u8>, Id>>,
}

/// An ancestor, and what tells apart the several things that can come from it, as `f` and `f.cold` do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Descent {
    pub ancestor: Id,
    role: Vec<u8>,
}

/// A name without what a format or an optimizer puts round it, and that suffix.
fn split_suffix(name: &[u8]) -> (&[u8], &[u8]) {
    let name = name.trim_with(|it| it == '"' || it == '%');
    name.split_at(name.get(1..).and_then(|rest| rest.find_byte(b'.')).map_or(name.len(), |dot| dot + 1))
}

/// What a unit is about, in the same words at every stage.
pub fn subject(kind: Kind, name: &[u8]) -> Vec<u8> {
    if kind == Kind::Ir {
        let entry = name.strip_suffix(b"]").and_then(|name| name.split_once_str("["));
        return scriptc::mangle(entry.map_or(name, |(_, id)| id.trim_prefix(b"%g.")));
    }
    let (name, _) = split_suffix(name);
    scriptc::split_symbol(name.trim_prefix(b"_")).map_or(name, |(_, subject)| subject).into()
}

impl Lineage {
    pub fn new(kind: Kind) -> Self {
        Self { kind, ancestors: Vec::new(), numbers: Sides::default() }
    }

    pub fn add(&mut self, names: Sides<Option<&Text>>, is_renamed: bool) -> Id {
        let number = self.ancestors.len() as Id;
        for (side, name) in names.each().filter_map(|(side, name)| Some((side, name?.as_bytes()))) {
            let key = if self.kind == Kind::Ir {
                subject(self.kind, name)
            } else {
                name.trim_with(|it| it == '"').into()
            };
            self.numbers[side].entry(key).or_insert(number);
        }
        let name = names.first().map(|(_, name)| name.clone()).unwrap_or_default();
        self.ancestors.push(Ancestor {
            name,
            is_on_both_sides: names.paired().is_some(),
            is_renamed,
            origins: Vec::new(),
        });
        number
    }

    /// Where a symbol of a later stage comes from.
    pub fn descent(&self, side: Side, symbol: &[u8]) -> Option<Descent> {
        let find =
            |name: &[u8], role: Vec<u8>| Some(Descent { ancestor: *self.numbers[side].get(name)?, role });
        let (stem, suffix) = split_suffix(symbol);
        let suffix = || without_suffixes(&[b"_", suffix].concat())[1..].to_vec();
        // Mach-O puts an underscore before every name.
        let with_stem = |stem: &[u8]| match self.kind {
            Kind::Ir => scriptc::split_symbol(stem)
                .and_then(|(prefix, subject)| find(subject, [prefix, &suffix()].concat())),
            _ => find(stem, suffix()),
        };
        let whole = (self.kind != Kind::Ir).then(|| find(symbol, Vec::new())).flatten();
        whole.or_else(|| with_stem(stem)).or_else(|| with_stem(stem.strip_prefix(b"_")?))
    }

    pub fn ancestor(&self, side: Side, symbol: &[u8]) -> Option<(Id, &Ancestor)> {
        self.descent(side, symbol).map(|it| (it.ancestor, &self.ancestors[it.ancestor as usize]))
    }
}
