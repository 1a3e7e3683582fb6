//! What the global names of a module stand for.

use super::lexer::canonical;
use crate::base::hash::Hash;
use crate::model::entity::Id;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

#[derive(Clone, Copy)]
pub enum Target {
    Entity(Id),
    Debug,
}

/// What each name of a module stands for. Each sigil has its own names.
#[derive(Default)]
pub struct Names {
    /// By a hash of the sigil and the name, which spares each lookup a second cache miss.
    table: HashMap<[u64; 2], Target>,
    /// The metadata nodes `!0` and up, as far as there is no gap. With debug information there are millions.
    numbered: Vec<Target>,
    has_stray_numbers: bool,
    /// A bit for how each type's name starts, which spares most locals a lookup.
    type_starts: [u64; 16],
}

impl Names {
    #[inline]
    fn key(sigil: u8, name: &[u8]) -> [u64; 2] {
        let hash: Hash = xxh3_128(name);
        [hash as u64 ^ u64::from(sigil), (hash >> 64) as u64]
    }

    #[inline]
    fn node_number(sigil: u8, name: &[u8]) -> Option<usize> {
        let digit =
            |number: usize, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + usize::from(byte - b'0'));
        (sigil == b'!' && (1..10).contains(&name.len())).then(|| name.iter().try_fold(0, digit))?
    }

    /// Tells whether the name was still free.
    pub fn insert(&mut self, sigil: u8, name: &[u8], target: Target) -> bool {
        let (name, mut is_free) = (&*canonical(name), true);
        match Self::node_number(sigil, name) {
            Some(number) if number < self.numbered.len() => return false,
            Some(number) if number == self.numbered.len() && !self.has_stray_numbers => {
                self.numbered.push(target);
                return true;
            }
            number => self.has_stray_numbers |= number.is_some(),
        }
        if b"@!#%".contains(&sigil) {
            self.table.entry(Self::key(sigil, name)).and_modify(|_| is_free = false).or_insert(target);
        }
        if sigil == b'%' {
            let start = Self::start_of(name);
            self.type_starts[start / 64] |= 1 << (start % 64);
        }
        is_free
    }

    #[inline(always)]
    fn start_of(name: &[u8]) -> usize {
        match *name {
            [first, b'0'..=b'9', ..] | [first] => usize::from(first & 0x7f),
            // scriptc's types and variables share their first three letters.
            [a, b, c, d, ..] => {
                (u32::from_le_bytes([a, b, c, d]).wrapping_mul(0x9e37_79b9) >> 22) as usize | 0x100
            }
            [first, second, ..] => usize::from(first.wrapping_mul(31) ^ second | 0x80),
            [] => 0,
        }
    }

    #[inline(always)]
    pub fn type_named(&self, name: &[u8]) -> Option<Id> {
        let start = Self::start_of(&canonical(name));
        (self.type_starts[start / 64] >> (start % 64) & 1 != 0).then(|| self.entity(b'%', name))?
    }

    #[inline]
    pub fn get(&self, sigil: u8, name: &[u8]) -> Option<Target> {
        if let Some(&target) = Self::node_number(sigil, name).and_then(|number| self.numbered.get(number)) {
            return Some(target);
        }
        self.table.get(&Self::key(sigil, &canonical(name))).copied()
    }

    #[inline]
    pub fn entity(&self, sigil: u8, name: &[u8]) -> Option<Id> {
        if let Target::Entity(id) = self.get(sigil, name)? { Some(id) } else { None }
    }
}
