//! An entity's normal form as columns, for a format that makes it many lines at a time.

use super::entity::Id;
use super::sink::{LineRole, Sink};

/// What stands for each local and each reference in the bytes that are compared.
pub const LOCAL_MARK: u8 = 1;
pub const REFERENCE_MARK: u8 = 2;

#[derive(Clone, Copy)]
pub struct Local {
    pub number: u32,
    pub is_definition: bool,
    /// Where its name is in the text.
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
pub struct Reference {
    pub id: Id,
    /// Where it stands in the text.
    pub place: u32,
    pub is_shown: bool,
}

/// Where a line ends in each column.
#[derive(Clone, Copy, Default)]
pub struct LineEnd {
    pub compared: u32,
    pub text: u32,
    pub locals: u32,
    pub references: u32,
    /// Its line in the real file.
    pub position: u64,
    pub role: LineRole,
}

#[derive(Default)]
pub struct Lines {
    /// About how many more of this size the entity has.
    pub batches_left: usize,
    pub compared: Vec<u8>,
    pub references: Vec<Reference>,
    /// This and the rest are filled only for a sink that shows.
    pub text: Vec<u8>,
    pub locals: Vec<Local>,
    pub ends: Vec<LineEnd>,
}

impl Lines {
    pub fn start(&mut self, batches_left: usize) {
        self.compared.clear();
        self.batches_left = batches_left;
        self.references.clear();
        self.text.clear();
        self.locals.clear();
        self.ends.clear();
    }
}

/// A sink that also takes whole lines.
pub trait LinesSink: Sink {
    /// The locals in them reach only a sink that shows.
    fn lines(&mut self, lines: &Lines);
}
