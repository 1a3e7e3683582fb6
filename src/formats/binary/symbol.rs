//! A symbol as `nm` lists it.

/// Text and weak symbols.
pub const FUNCTION_LETTERS: &str = "tTwW";

/// A defined symbol, from `nm` or from the file itself.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub address: u64,
    pub size: Option<u64>,
    /// `nm`'s type letter.
    pub letter: u8,
    pub name: &'a [u8],
    /// Where its bytes are in the file, if it was read from there and has any.
    pub file_offset: Option<u64>,
}

impl Symbol<'_> {
    pub fn is_function(&self) -> bool {
        FUNCTION_LETTERS.as_bytes().contains(&self.letter)
    }
}
