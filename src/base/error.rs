//! The one error type. A message names the input, the place and the cause.

use std::io::{self, ErrorKind};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{input}: {cause}")]
pub struct Error {
    pub input: String,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Cause {
    #[error("no such file or directory")]
    NotFound,
    #[error("permission denied")]
    Denied,
    #[error("is a directory, not a file")]
    IsDirectory,
    #[error("a part of the path is not a directory")]
    NotDirectory,
    #[error("the name is too long")]
    NameTooLong,
    #[error("is not a regular file; save it to one first")]
    NotRegularFile,
    #[error("too many files are open")]
    TooManyOpenFiles,
    #[error("there is not enough memory for it")]
    OutOfMemory,
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    UnknownKind(String),
    #[error("{0}")]
    KindMismatch(String),
    #[error("{0}")]
    PastLimit(String),
    #[error("no symbols: the binary is stripped")]
    Stripped,
    #[error("is closed")]
    Closed,
    #[error("aborted")]
    Aborted,
    #[error("{0}")]
    InvalidArgument(String),
    #[error("internal error: {0}")]
    Internal(String),
}

impl Cause {
    pub fn of(self, input: &str) -> Error {
        Error { input: input.into(), cause: self }
    }

    /// The JavaScript error's `code`: Node's own where one fits.
    pub fn code(&self) -> &'static str {
        match self {
            Cause::NotFound => "ENOENT",
            Cause::Denied => "EACCES",
            Cause::IsDirectory => "EISDIR",
            Cause::NotDirectory => "ENOTDIR",
            Cause::NameTooLong => "ENAMETOOLONG",
            Cause::NotRegularFile => "EINVAL",
            Cause::TooManyOpenFiles => "EMFILE",
            Cause::OutOfMemory => "ENOMEM",
            Cause::Unreadable(_) => "EIO",
            Cause::Malformed(_) => "ERR_MALFORMED_INPUT",
            Cause::UnknownKind(_) => "ERR_UNKNOWN_KIND",
            Cause::KindMismatch(_) => "ERR_KIND_MISMATCH",
            Cause::PastLimit(_) => "ERR_OUT_OF_RANGE",
            Cause::Stripped => "ERR_STRIPPED",
            Cause::Closed => "ERR_INVALID_STATE",
            Cause::Aborted => "ABORT_ERR",
            Cause::InvalidArgument(_) => "ERR_INVALID_ARG_VALUE",
            Cause::Internal(_) => "ERR_INTERNAL",
        }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        // `EMFILE` and `ENFILE`, or Windows's `ERROR_TOO_MANY_OPEN_FILES`, have no kind of their own.
        let too_many_files: &[i32] = if cfg!(windows) { &[4] } else { &[23, 24] };
        match error.kind() {
            ErrorKind::NotFound => Cause::NotFound,
            ErrorKind::PermissionDenied => Cause::Denied,
            ErrorKind::IsADirectory => Cause::IsDirectory,
            ErrorKind::NotADirectory => Cause::NotDirectory,
            ErrorKind::InvalidFilename => Cause::NameTooLong,
            ErrorKind::OutOfMemory => Cause::OutOfMemory,
            ErrorKind::UnexpectedEof => Cause::Unreadable("the file shrank while it was being read".into()),
            _ if error.raw_os_error().is_some_and(|code| too_many_files.contains(&code)) => {
                Cause::TooManyOpenFiles
            }
            _ => Cause::Unreadable(error.to_string()),
        }
    }
}

impl Error {
    pub fn past_limit(input: &str, cause: impl Into<String>) -> Self {
        Cause::PastLimit(cause.into()).of(input)
    }

    pub fn io(input: &str, error: io::Error) -> Self {
        Cause::from(error).of(input)
    }
}

/// Runs `work`, and turns a panic into an error.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message =
            panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Cause::Internal(message.unwrap_or("a panic").into()).of("zero-cost-compare"))
    })
}
