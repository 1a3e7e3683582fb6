//! Tells pointers from numbers in an ELF file that loads at a fixed address, where nothing marks them.
//!
//! A wrong guess makes moved code look changed. It hides nothing: a number that is taken for a
//! pointer is compared by what it points to, and one that is not, by its value.

use super::atoms::{is_text, starts_string};
use super::image::{Fixup, Image, Location, POINTER, Role, Target};

/// A pointer rarely leads further than this into a variable, and the entries of a table lie closer.
const NEAR: u64 = 64 << 10;

/// The symbols' starts and ends, in order.
#[derive(Default)]
pub struct Extents(Vec<(Location, i64)>);

impl Extents {
    pub fn new(image: &Image) -> Self {
        let extents = image.symbols.iter().map(|symbol| {
            (Location { section: symbol.section, offset: symbol.range.start as i64 }, symbol.range.end as i64)
        });
        let mut extents: Vec<_> = extents.collect();
        extents.sort_unstable();
        Self(extents)
    }

    /// How far `location` is into the symbol that holds it.
    fn depth(&self, location: Location) -> Option<u64> {
        let (start, end) = self.0[..self.0.partition_point(|(start, _)| *start <= location)].last()?;
        (*start == location || start.section == location.section && location.offset < *end)
            .then(|| location.offset.abs_diff(start.offset))
    }
}

/// Masks, flags and powers of two.
fn is_round(value: u64) -> bool {
    value.trailing_zeros() >= 16 || value.trailing_ones() >= 16 || (value ^ value << 1).count_ones() <= 4
}

impl Image<'_> {
    /// What `value` points to, if it is probably an address. `is_used_as_address` settles that.
    pub fn guess_pointer(&self, value: u64, is_used_as_address: bool) -> Option<Location> {
        let extents = self.fixed_extents.as_ref()?;
        let location = self.locate(value)?;
        let (section, depth) = (&self.sections[location.section], extents.depth(location));
        let is_plausible = match section.role {
            Role::Other => false,
            _ if is_used_as_address => true,
            _ if depth == Some(0) => value.trailing_zeros() < 20 || value.count_ones() > 2,
            Role::Code => section.name.contains("plt") && location.offset % 16 == 0,
            _ if is_round(value) => {
                value.count_ones() > 1 && starts_string(section, location.offset as usize)
            }
            _ => depth.is_none_or(|depth| depth < NEAR),
        };
        is_plausible.then_some(location)
    }

    /// The pointers among the aligned words of a section's data.
    pub fn guess_pointers(&self, bytes: &[u8]) -> Vec<Fixup<'static>> {
        let words = bytes.as_chunks::<POINTER>().0;
        let value = |index: usize| words.get(index).map_or(0, |&word| u64::from_le_bytes(word));
        let is_in_code =
            |value| self.locate(value).is_some_and(|at| self.sections[at.section].role == Role::Code);
        let pointer = |index: usize| {
            let (this, neighbours) = (value(index), [index.wrapping_sub(1), index + 1].map(value));
            self.locate(this)?;
            // The end of a string, with the zeros after it, is a small number too.
            let length = POINTER - this.leading_zeros() as usize / 8;
            if index > 0
                && is_text(&words[index - 1])
                && words[index - 1].is_ascii()
                && is_text(&words[index][..length])
            {
                return None;
            }
            let is_in_table = neighbours.iter().any(|other| other.abs_diff(this) < NEAR)
                || neighbours.into_iter().chain([this]).all(is_in_code);
            self.guess_pointer(this, is_in_table)
        };
        let fixup = |index| {
            let target = Target::At(pointer(index)?);
            Some(Fixup { offset: index * POINTER, size: POINTER, target, is_relative: false, kind: 0 })
        };
        (0..words.len()).filter_map(fixup).collect()
    }
}
