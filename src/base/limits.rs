//! Every limit on input, each far above real use. `docs/api.md` lists them for users.

/// Bytes that must be in memory at once: an IR header, a line, a unit being explained.
pub const UNIT_BYTES: usize = 2 << 30;

/// Bytes of a file that does not tell its size, and so may never end.
pub const UNSIZED_FILE: usize = 256 << 20;

pub const ACCEPTED_FILE: usize = 256 << 20;

/// Levels of JSON that are held as a tree.
pub const NESTING: usize = 1_000_000;

/// Files or directories in one tree. Links can make a small tree list without end.
pub const FILES: usize = 1_000_000;

pub const RESAMPLES: usize = 10_000_000;

/// Resamples times ratios in one bootstrap.
pub const DRAWS: usize = 4_000_000_000;
