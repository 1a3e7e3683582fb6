//! The one error type. A message names the input, the place and the cause.

use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone)]
pub struct Error {
    pub message: String,
    /// Becomes the JavaScript error's `code`: Node's own where one fits.
    pub code: &'static str,
}

impl Error {
    pub fn new(code: &'static str, input: &str, cause: impl fmt::Display) -> Self {
        Self { message: format!("{input}: {cause}"), code }
    }

    pub fn malformed(input: &str, cause: impl fmt::Display) -> Self {
        Self::new("ERR_MALFORMED_INPUT", input, cause)
    }

    pub fn past_limit(input: &str, cause: impl fmt::Display) -> Self {
        Self::new("ERR_OUT_OF_RANGE", input, cause)
    }

    pub fn io(input: &str, error: &io::Error) -> Self {
        use io::ErrorKind::*;
        let (code, cause) = match error.kind() {
            NotFound => ("ENOENT", "no such file or directory"),
            PermissionDenied => ("EACCES", "permission denied"),
            IsADirectory => ("EISDIR", "is a directory, not a file"),
            NotADirectory => ("ENOTDIR", "a part of the path is not a directory"),
            InvalidFilename => ("ENAMETOOLONG", "the name is too long"),
            UnexpectedEof => ("EIO", "the file shrank while it was being read"),
            _ => return Self::new("EIO", input, error),
        };
        Self::new(code, input, cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
