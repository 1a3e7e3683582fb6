//! Numbers the values and labels of one function by first occurrence.
//!
//! Each mention first gets a slot that only its name has, and the slots are then numbered. Neither step branches on
//! what a name looks like or on whether it is new, which would often be mispredicted.

use crate::base::bytes::LEVEL;
use fearless_simd::dispatch;
use std::hint::select_unpredictable;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_128;

/// The slots go in turn to a name with a key, to a `%7` and to a `%t7`.
const SORTS: u32 = 3;

/// A name as a number: its bytes, or if there are over 16, the first and a hash.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Key(u128);

impl Key {
    /// The name is that part of `text`.
    #[inline(always)]
    pub fn within(text: &[u8], name: Range<usize>) -> Self {
        const MASKS: [u128; 17] = {
            let (mut masks, mut length) = ([0; 17], 1);
            while length <= 16 {
                masks[length] = u128::MAX >> (128 - 8 * length);
                length += 1;
            }
            masks
        };
        match (text[name.start..].first_chunk(), MASKS.get(name.end - name.start)) {
            (Some(&bytes), Some(mask)) => Self(u128::from_le_bytes(bytes) & mask),
            _ => Self::of(&text[name]),
        }
    }

    pub fn of(name: &[u8]) -> Self {
        let as_number = || name.iter().rev().fold(0, |key, &byte| key << 8 | u128::from(byte));
        Self(if name.len() > 16 { xxh3_128(name) << 8 | u128::from(name[0]) } else { as_number() })
    }

    /// Whether `canonical` may spell the name otherwise.
    #[inline(always)]
    pub fn may_be_respelled(self) -> bool {
        (self.0 as u8 == b'"') | (self.0 as u8 == b'0') & (self.0 as u16 > 0xff)
    }

    /// 32 well-mixed bits.
    #[inline(always)]
    pub fn spread(self) -> u32 {
        (crate::base::hash::mix(self.0 as u64, (self.0 >> 64) as u64) >> 16) as u32
    }
}

/// The slot of a `%7` or a `%t7` below `limit`, or else 0. Most locals are such, and need no hashing.
/// `word` has the first bytes of a mention that is `length` long.
#[inline(always)]
fn counted_slot(word: u64, length: u64, limit: u64) -> u32 {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let sigil = u64::from(word & 0xff == u64::from(b'%'));
    let letter = u64::from(word >> (8 * sigil) & 0xff == u64::from(b't'));
    let (values, count) =
        ((word ^ (EACH_BYTE * 0x30)) >> (8 * (sigil + letter)), length.wrapping_sub(sigil + letter));
    let digits = values << (count.wrapping_neg() % 8 * 8);
    let are_digits = (digits.wrapping_add(EACH_BYTE * 0x76) | digits) & (EACH_BYTE * 0x80) == 0;
    let is_canonical = (count.wrapping_sub(1) < 6) & ((values & 0xff != 0) | (count == 1));
    // Joins neighbouring digits, then pairs, then fours.
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let counter = (fours & 0xffff) * 10_000 + (fours >> 32);
    if are_digits & is_canonical & (counter < limit) { SORTS * counter as u32 + letter as u32 + 1 } else { 0 }
}

#[inline(always)]
fn first_word(text: &[u8]) -> u64 {
    text.first_chunk().map_or_else(|| Key::of(text).0 as u64, |&word| u64::from_le_bytes(word))
}

/// A mention as one number: twice its slot, or later its local's number, plus one for a definition.
/// Both start at 1, and 0 is left for what is no local.
pub type Mention = u32;

#[derive(Default)]
pub struct Locals {
    /// No counter this large has a slot of its own, so that the slots follow the function's size.
    limit: u64,
    /// The names that are no such counter, from index 1 up to `key_count`.
    keys: Vec<Key>,
    key_count: u32,
    /// A hash table of indexes in `keys`. A key that finds its place taken has the next.
    places: Vec<u32>,
    /// For each slot, its local's number as in a mention, which is a definition if any was.
    slots: Vec<Mention>,
    count: u32,
    defined: u32,
}

impl Locals {
    /// Starts on another function.
    pub fn reset(&mut self, limit: usize) {
        (self.limit, self.key_count, self.count, self.defined) = (limit as u64, 0, 0, 0);
        self.places.clear();
        self.slots.clear();
    }

    pub fn has_any(&self) -> bool {
        self.count > 0
    }

    pub fn are_all_defined(&self) -> bool {
        self.count == self.defined
    }

    /// Gives a slot to each mention whose name is a counter, and gives the indexes of the others.
    pub fn count(&mut self, text: &[u8], written: [&[u32]; 2], mentions: &mut [Mention]) -> Vec<u32> {
        if mentions.is_empty() {
            return Vec::new();
        }
        let uncounted = dispatch!(*LEVEL, _simd => count(text, written, self.limit, mentions));
        self.make_room(uncounted.len());
        uncounted
    }

    fn make_room(&mut self, more_keys: usize) {
        let most = self.key_count as usize + more_keys + 1;
        self.keys.resize(self.keys.len().max(most), Key::default());
        if self.places.len() < 2 * most {
            self.places.clear();
            self.places.resize((4 * most).next_power_of_two(), 0);
            for index in 1..=std::mem::take(&mut self.key_count) {
                self.slot_of_key(self.keys[index as usize]);
            }
        }
    }

    /// The slot of a mention that `count` has left.
    #[inline(always)]
    pub fn slot_of_key(&mut self, key: Key) -> u32 {
        let (next, last, mut at) = (self.key_count + 1, self.places.len() - 1, key.spread() as usize);
        self.keys[next as usize] = key;
        loop {
            let place = &mut self.places[at & last];
            let index = select_unpredictable(*place == 0, next, *place);
            if self.keys[index as usize] == key {
                (*place, self.key_count) = (index, self.key_count.max(index));
                return SORTS * index;
            }
            at += 1;
        }
    }

    /// The slot of the one name that a function may have without writing it.
    pub fn slot_of_name(&mut self, name: &[u8]) -> u32 {
        self.make_room(1);
        match counted_slot(first_word(name), name.len() as u64, self.limit) {
            0 => self.slot_of_key(Key::of(name)),
            slot => slot,
        }
    }

    /// Turns slots into numbers.
    #[inline(never)]
    pub fn number(&mut self, mentions: &mut [Mention]) {
        let Some(last) = dispatch!(*LEVEL, _simd => mentions.iter().copied().reduce(u32::max)) else {
            return;
        };
        self.slots.resize(self.slots.len().max(last as usize / 2 + 1), 0);
        self.slots[0] = 1;
        let (slots, mut count, mut defined) = (&mut self.slots[..], self.count, self.defined);
        for mention in mentions {
            let (slot, is_definition) = (&mut slots[*mention as usize / 2], *mention % 2);
            (count, defined) = (count + u32::from(*slot == 0), defined + (is_definition & !*slot));
            *slot = select_unpredictable(*slot == 0, 2 * count, *slot) | is_definition;
            *mention = *slot & !1 | is_definition;
        }
        (self.count, self.defined) = (count, defined);
    }
}

#[inline(always)]
fn count(text: &[u8], [starts, ends]: [&[u32]; 2], limit: u64, mentions: &mut [Mention]) -> Vec<u32> {
    let words: Vec<u64> = starts.iter().map(|&start| first_word(&text[start as usize..])).collect();
    // The compiler turns this loop into vector code.
    for ((mention, word), (start, end)) in mentions.iter_mut().zip(words).zip(starts.iter().zip(ends)) {
        *mention |= 2 * counted_slot(word, u64::from(end - start), limit);
    }
    let (mut uncounted, mut count) = (vec![0; mentions.len()], 0);
    for (index, &mention) in (0..).zip(&*mentions) {
        uncounted[count] = index;
        count += usize::from(mention < 2);
    }
    uncounted.truncate(count);
    uncounted
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::base::testing::seeded())]

        #[test]
        fn equal_names_and_no_others_share_a_number(
            written in proptest::collection::vec(("%?(a{14}|t|10000)?[t01:/]{0,3}", proptest::bool::weighted(0.8)), 0..300),
            limit in proptest::sample::select(&[0, 11, 200_000][..]),
        ) {
            let (mut text, mut starts, mut ends) = (String::new(), Vec::new(), Vec::new());
            let mut seen = indexmap::IndexMap::<&str, bool>::new();
            for (name, is_definition) in &written {
                starts.push(text.len() as u32);
                text += name;
                ends.push(text.len() as u32);
                text += " ";
                *seen.entry(name.trim_start_matches('%')).or_default() |= is_definition;
            }
            let (mut locals, mut mentions) = (Locals::default(), Vec::from_iter(written.iter().map(|it| u32::from(it.1))));
            locals.reset(limit);
            for index in locals.count(text.as_bytes(), [&starts, &ends], &mut mentions).into_iter().map(|it| it as usize) {
                let start = starts[index] as usize + usize::from(written[index].0.starts_with('%'));
                mentions[index] |= 2 * locals.slot_of_key(Key::within(text.as_bytes(), start..ends[index] as usize));
            }
            locals.number(&mut mentions);
            assert_eq!(locals.are_all_defined(), seen.values().all(|&it| it));
            let number = |name: &str| seen.get_index_of(name.trim_start_matches('%')).unwrap() as u32 + 1;
            assert_eq!(mentions, Vec::from_iter(written.iter().map(|it| 2 * number(&it.0) + u32::from(it.1))));
        }
    }
}
