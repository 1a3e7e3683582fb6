//! Places in a file, and the bytes that stand for them.

use xxhash_rust::xxh3::xxh3_64;

/// The size of a pointer where code is decoded, in bytes.
pub const POINTER: usize = 8;

/// What an address in the file's headers is counted from.
pub const IMAGE_BASE: &[u8] = b"<image base>";

/// A place in a section. The offset may lie outside it, as the biased base of a table does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub section: usize,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target<'a> {
    At(Location),
    /// Whatever a linker or the loader finds under this name, and an offset from it.
    Named(&'a [u8], i64),
    /// No address, but a number that a reader has found to follow from the file's tables.
    Derived,
    Unknown(u64),
}

impl Location {
    pub fn new(section: usize, offset: usize) -> Self {
        Self { section, offset: offset as i64 }
    }

    pub fn plus(self, distance: i64) -> Self {
        Self { offset: self.offset.wrapping_add(distance), ..self }
    }
}

impl Target<'_> {
    pub fn plus(self, distance: i64) -> Self {
        match self {
            Target::At(location) => Target::At(location.plus(distance)),
            Target::Named(name, offset) => Target::Named(name, offset.wrapping_add(distance)),
            Target::Derived => Target::Derived,
            Target::Unknown(address) => Target::Unknown(address.wrapping_add_signed(distance)),
        }
    }

    pub fn location(self) -> Option<Location> {
        if let Target::At(location) = self { Some(location) } else { None }
    }
}

/// Bytes that stand for an address: a relocation, or a pointer in a linked file.
#[derive(Clone, Copy, Debug)]
pub struct Fixup<'a> {
    pub offset: usize,
    pub size: usize,
    pub target: Target<'a>,
    /// The bytes hold the target minus their own address.
    pub is_relative: bool,
    /// A [`relocation_kind`], or 0 where the file does not mark the bytes.
    pub kind: u64,
}

impl<'a> Fixup<'a> {
    pub fn new(offset: usize, size: usize, target: Target<'a>, kind: u64) -> Self {
        Self { offset, size, target, is_relative: false, kind }
    }
}

/// One number for a relocation's type and all else that it says besides its target.
pub fn relocation_kind<const N: usize>(facts: [u64; N]) -> u64 {
    xxh3_64(facts.map(u64::to_le_bytes).as_flattened()) | 1
}
