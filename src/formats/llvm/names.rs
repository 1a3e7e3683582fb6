//! What the global names of a module stand for.

use super::lexer::canonical;
use super::locals::Key;
use crate::base::hash::Hash;
use crate::model::entity::Id;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

const TYPE_WORDS: usize = 512;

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
    /// A bit for each type's name, which spares most locals a lookup.
    types: Vec<u64>,
    /// A type is named as most locals are, by a counter.
    pub has_counted_type: bool,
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
            let bit = Key::of(name).spread() as usize;
            self.has_counted_type |= matches!(name, [b'0'..=b'9', ..] | [b't', b'0'..=b'9', ..]);
            self.types.resize(TYPE_WORDS, 0);
            self.types[bit / 64 % TYPE_WORDS] |= 1 << (bit % 64);
        }
        is_free
    }

    /// False for most names that are no type's.
    #[inline(always)]
    pub fn may_be_type(&self, key: Key) -> bool {
        let bit = key.spread() as usize;
        let is_listed = self.types.get(bit / 64 % TYPE_WORDS).is_some_and(|word| word >> (bit % 64) & 1 == 1);
        is_listed | key.may_be_respelled()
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
