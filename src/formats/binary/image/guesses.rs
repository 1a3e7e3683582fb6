//! Tells pointers from numbers in an ELF file that loads at a fixed address, where nothing marks them.
//!
//! A number that is taken for a pointer is compared by what it points to, so a wrong guess makes moved
//! code look changed. One that is not is compared by its value, and by what lies there if it is plausible.

use super::address::{Fixup, Location, POINTER, Target};
use super::section::{Role, starts_string};
use super::{Image, Machine};
use crate::formats::bytes_text::is_text;

/// A pointer rarely leads further than this into a variable, and the entries of a table lie closer.
const NEAR: u64 = 64 << 10;

/// How far `location` is into the symbol that holds it.
fn depth(extents: &[(Location, i64)], location: Location) -> Option<u64> {
    let (start, end) = extents[..extents.partition_point(|(start, _)| *start <= location)].last()?;
    (*start == location || start.section == location.section && location.offset < *end)
        .then(|| location.offset.abs_diff(start.offset))
}

/// Masks, flags and powers of two.
fn is_round(value: u64) -> bool {
    value.trailing_zeros() >= 16 || value.trailing_ones() >= 16 || (value ^ value << 1).count_ones() <= 4
}

/// Whether these bytes are those with which x86-64 functions end.
fn ends_x86_function(before: &[u8]) -> bool {
    let stops = matches!(before, [.., 0xc3 | 0xcc | 0xf4] | [.., 0x0f, 0x0b] | [.., 0xcc, 0x90]);
    stops
        || matches!(
            before,
            [0xe8 | 0xe9, _, _, 0 | 1 | 0xfe | 0xff, 0 | 0xff] | [.., 0xeb, _] | [.., 0xff, 0xe0..=0xe7]
        )
}

impl Image<'_> {
    pub fn fix_addresses(&mut self) {
        let mut extents: Vec<_> =
            self.symbols.iter().map(|it| (it.place, it.place.offset + it.size.unwrap_or(0) as i64)).collect();
        extents.sort_unstable();
        self.fixed_extents = Some(extents);
    }

    /// Small functions are not aligned, so only the bytes before one tell that it starts.
    fn follows_function(&self, place: Location) -> bool {
        let offset = place.offset as usize;
        let before = self.sections[place.section].slice(offset.saturating_sub(5)..offset);
        match (self.machine, before) {
            // `ret` or `br`, and `b` or `bl` to somewhere near.
            (Some(Machine::Arm64), [.., 0x1f | 0x5f, 0xd6] | [.., 0x14 | 0x17 | 0x94 | 0x97]) => {
                offset.is_multiple_of(4)
            }
            (Some(Machine::Arm64), _) => false,
            _ => ends_x86_function(before),
        }
    }

    /// What `value` points to, if it is probably an address. `is_used_as_address` settles that.
    pub fn guess_pointer(&self, value: u64, is_used_as_address: bool) -> Option<Location> {
        let extents = self.fixed_extents.as_ref()?;
        let location = self.locate(value)?;
        let (section, depth) = (&self.sections[location.section], depth(extents, location));
        let is_plausible = match section.role {
            // Static start-up code registers the unwind entries from its own on.
            Role::Table if section.name == ".eh_frame" => {
                location.offset < 256 && value.is_multiple_of(4) && !is_round(value)
            }
            Role::Table | Role::Ignored => false,
            _ if is_used_as_address => true,
            _ if depth == Some(0) => value.trailing_zeros() < 20 || value.count_ones() > 2,
            Role::Code => {
                section.is_stubs && location.offset % 8 == 0
                    || depth.is_none()
                        && !is_round(value)
                        && (location.offset % 16 == 0 || self.follows_function(location))
            }
            _ if is_round(value) => {
                value.count_ones() > 1 && starts_string(section, location.offset as usize)
            }
            _ => depth.is_none_or(|depth| depth < NEAR),
        };
        is_plausible.then_some(location)
    }

    /// Where a number that was not taken for a pointer would lead, unless it is surely a plain number.
    pub fn possible_pointer(&self, value: u64) -> Option<Location> {
        self.fixed_extents.as_ref()?;
        self.locate(value).filter(|it| self.sections[it.section].role.is_data() && !is_round(value))
    }

    /// The pointers among the words of a section's data.
    pub fn guess_pointers(&self, bytes: &[u8]) -> Vec<Fixup<'static>> {
        let Some(extents) = &self.fixed_extents else { return Vec::new() };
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
        let fixup = |offset, location| Fixup::new(offset, POINTER, Target::At(location), 0);
        let mut fixups: Vec<_> =
            (0..words.len()).filter_map(|index| Some(fixup(index * POINTER, pointer(index)?))).collect();
        // A packed structure has its pointers anywhere. There, only a symbol's own address is believed.
        let mut end = 0;
        for zeros in memchr::memmem::find_iter(bytes, &[0; 4]) {
            let candidates = (zeros.saturating_sub(4)..zeros.saturating_sub(2))
                .filter(|at| at % POINTER != 0 && *at >= end);
            let symbol = |at: usize| {
                let value = Some(u64::from_le_bytes(*bytes[at..].first_chunk()?))
                    .filter(|&value| !is_round(value))?;
                Some((at, self.locate(value).filter(|&place| depth(extents, place) == Some(0))?))
            };
            if let Some((at, place)) = candidates
                .filter(|at| pointer(at / POINTER).or(pointer(at / POINTER + 1)).is_none())
                .find_map(symbol)
            {
                fixups.push(fixup(at, place));
                end = at + POINTER;
            }
        }
        fixups
    }
}
