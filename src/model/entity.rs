//! The parts of an artifact that are paired and compared.

use crate::base::text::Text;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum UnitType {
    Function,
    Data,
    /// Whatever belongs to the file as a whole, such as a type or a header.
    Module,
}

/// An index into an artifact's entities.
pub type Id = u32;

/// What makes an entity of the candidate the same as one of the baseline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Identity {
    /// Its key, always, because something outside the file can see it: an export, or a header entry.
    Fixed,
    /// Like `Fixed`, but it only stands for something elsewhere: an import. Where one side alone has
    /// it, the change shows in its users.
    Declared,
    /// Its key if both sides have that, since the linker made it unique. Otherwise its body.
    Global,
    /// Its body and its users, and then its key.
    Internal,
    /// Its content, which counts as part of whatever uses it: a literal, or a metadata node.
    Content,
    /// Like `Content`, but within one user, two with equal content are still two: an alias scope.
    Distinct,
    /// Like `Content`, but the program can compare its address, so two are two everywhere.
    Addressed,
}

impl Identity {
    pub fn is_named(self) -> bool {
        !matches!(self, Identity::Content | Identity::Distinct | Identity::Addressed)
    }

    pub fn can_be_renamed(self) -> bool {
        matches!(self, Identity::Global | Identity::Internal)
    }
}

#[derive(Debug)]
pub struct Entity {
    pub name: Text,
    /// The name without whatever differs between builds. It may repeat.
    pub key: Text,
    pub unit_type: UnitType,
    pub identity: Identity,
    /// In bytes, which also estimates the work of normalizing it.
    pub size: usize,
    /// Its place may matter among the entities that have the same number here.
    pub sequence: Option<u64>,
    /// Why a difference in it need not be real, which makes it `unresolved`.
    pub unproven: Option<&'static str>,
}

impl Entity {
    pub fn new(name: Text, unit_type: UnitType, identity: Identity, size: usize) -> Self {
        Self { key: name.clone(), name, unit_type, identity, size, sequence: None, unproven: None }
    }
}
