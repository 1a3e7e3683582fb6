//! What a format writes an entity's normal form to.

use super::entity::Id;
use std::ops::RangeInclusive;

/// What a line is to the function that it is in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LineRole {
    #[default]
    Plain,
    /// It starts a block.
    Label,
    /// It only reserves a slot on the stack, so its place among its like is a matter of order.
    Slot,
    /// It and all later lines follow the last block.
    Footer,
    /// It and all later lines follow from the earlier ones, and are shown only when those are alike.
    Appendix,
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

    /// About this many more lines will follow.
    fn expect_lines(&mut self, _count: usize) {}

    /// A good place to divide a long line for display.
    fn soft_break(&mut self, _position: u64) {}

    /// Bytes whose difference may or may not be real, and why.
    fn uncertain(&mut self, _bytes: &[u8], _reason: &'static str) {}

    /// The sizes that the entity may have, where padding hides its end.
    fn extent(&mut self, _sizes: RangeInclusive<usize>) {}

    /// Says what the current line is. Only diffs use it.
    fn role(&mut self, _role: LineRole) {}

    /// An instruction's bytes, and a number for it that leaves out its registers and stack slots.
    fn encoding(&mut self, bytes: &[u8], _without_registers: impl FnOnce() -> u64) {
        self.hidden(bytes);
    }
}
