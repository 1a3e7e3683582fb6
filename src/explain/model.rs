//! What a format must provide to be explained.

use super::graph::Labels;
use super::report::{Hunk, UnitType};
use crate::error::Result;
use crate::text::Text;
use std::ops::RangeInclusive;

/// An index into [`Module::entities`].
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

/// Receives an entity with its noise removed.
pub trait Sink {
    /// False when only the comparison matters, so that a format may skip making text readable.
    const SHOWS: bool;

    /// Whether the current line will be shown, for a format in which that takes work.
    fn shows_line(&self) -> bool {
        Self::SHOWS
    }

    fn text(&mut self, text: &[u8]);

    /// Text that is shown but not compared, such as the entity's own name.
    fn remark(&mut self, _text: &[u8]) {}

    /// Bytes that are compared but not shown.
    fn hidden(&mut self, bytes: &[u8]);

    /// A value or a label that only has meaning inside the entity, numbered by first occurrence.
    fn local(&mut self, number: u32, name: &[u8], is_definition: bool);

    fn reference(&mut self, id: Id);

    /// A reference that is compared but not shown.
    fn dependency(&mut self, id: Id);

    /// Ends a line that is at `position` in the real file.
    fn end_line(&mut self, position: u64);

    /// A good place to divide a long line for display.
    fn soft_break(&mut self, _position: u64) {}

    /// Bytes whose difference may or may not be real, and why.
    fn uncertain(&mut self, _bytes: &[u8], _reason: &'static str) {}

    /// The sizes that the entity may have, where padding hides its end.
    fn extent(&mut self, _sizes: RangeInclusive<usize>) {}

    /// The remaining lines follow from the earlier ones, and are shown only when those are alike.
    fn start_appendix(&mut self) {}
}

pub trait Module: Sync + Sized {
    /// One thread's buffers.
    type Scratch<'m>
    where
        Self: 'm;

    /// Why a unit whose bytes differ can still be the same.
    const NOISE: &'static str;

    /// Whether equal bytes mean equal references, because references are written as names.
    const REFERS_BY_NAME: bool = true;

    /// Whether making a line readable costs more than normalizing it again.
    const IS_SLOW_TO_SHOW: bool = false;

    fn entities(&self) -> &[Entity];

    fn scratch(&self) -> Self::Scratch<'_>;

    fn normalize<'m>(&'m self, scratch: &mut Self::Scratch<'m>, id: Id, sink: &mut impl Sink) -> Result<()>;

    /// Whether a baseline entity may use the name of one, on either side, for which `wanted` holds.
    /// Much quicker than normalizing. One `scratch` is used with one `wanted` only.
    fn may_refer_to<'m>(
        _modules: [&'m Self; 2],
        _scratch: &mut Self::Scratch<'m>,
        _id: Id,
        _wanted: &[Vec<bool>; 2],
    ) -> Result<bool> {
        Ok(true)
    }

    /// How a content entity is shown where it is used, if not by its text.
    fn show_content(&self, _id: Id) -> Option<String> {
        None
    }

    /// How a reference to a named entity is shown.
    fn show_reference(&self, id: Id) -> String {
        self.entities()[id as usize].name.to_string()
    }

    /// How a `Content` entity with this text is shown where it is used.
    fn show_inline(text: String) -> String {
        text
    }

    /// Makes a normalized line easier to read.
    fn show_line(text: String) -> String {
        text
    }

    /// Shows how two paired entities differ. It never decides whether they do.
    fn hunks<'m>(
        modules: [&'m Self; 2],
        scratch: &mut [Self::Scratch<'m>; 2],
        ids: [Id; 2],
        labels: &Labels,
    ) -> Result<Vec<Hunk>> {
        super::lines::hunks(modules, scratch, ids, labels)
    }
}
