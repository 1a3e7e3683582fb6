//! Says where and why JSON is not valid.

use crate::base::error::{Error, Result};
use crate::base::source::Source;
use serde::de::IgnoredAny;

pub fn invalid(source: &Source, offset: usize, cause: &str) -> Error {
    source.malformed(format!("invalid JSON at byte {offset}: {cause}"))
}

pub fn truncated(source: &Source, start: usize) -> Error {
    source.malformed(format!("truncated JSON: the value at byte {start} never ends"))
}

/// Checks that `bytes`, found at `offset` in `source`, are one JSON value. Does not recurse.
pub fn validate(source: &Source, offset: usize, bytes: &[u8]) -> Result<()> {
    let Err(error) = serde_json::from_slice::<IgnoredAny>(bytes) else { return Ok(()) };
    let mut line_starts = memchr::memchr_iter(b'\n', bytes).map(|newline| newline + 1);
    let line_start = error.line().checked_sub(2).and_then(|line| line_starts.nth(line)).unwrap_or(0);
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    Err(invalid(source, offset + line_start + error.column().saturating_sub(1), cause))
}
