//! Compressed files, which are not read, but named as that.

use crate::base::error::{Cause, Error};
use crate::base::source::Source;

const MAGIC_NUMBERS: [(&[u8], &str); 6] = [
    (b"\x1f\x8b", "gzip"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\xfd7zXZ\0", "xz"),
    (b"BZh", "bzip2"),
    (b"\x04\x22\x4d\x18", "lz4"),
    (b"PK\x03\x04", "zip"),
];

pub fn compression(head: &[u8]) -> Option<&'static str> {
    MAGIC_NUMBERS.iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, name)| *name)
}

pub fn compressed(source: &Source) -> Option<Error> {
    let name = compression(&source.head(8).ok()?)?;
    Some(Cause::UnknownKind(format!("it is compressed with {name}; unpack it first")).of(&source.name))
}
