//! Numbers the values and labels of one function by first occurrence.

use foldhash::HashMap;
use std::ops::Range;

/// Most locals end in a counter: `%7`, `%t7`, `%s7` or a label such as `%then7`. An array finds these
/// with no hashing, in cache order.
const COUNTED_PREFIXES: usize = 4;
const OTHER_PREFIX: usize = 3;

#[derive(Default)]
pub struct Locals<'a> {
    counted: Vec<Option<u32>>,
    /// For each number, the name that has its slot for other prefixes. Later ones are in `others`.
    claimed: Vec<&'a [u8]>,
    others: HashMap<&'a [u8], u32>,
    /// Each local's name, and whether its definition has been seen.
    all: Vec<(&'a [u8], bool)>,
    /// The array holds no larger number, so that its size follows the function's.
    largest_counted: usize,
}

/// How many digits `text` ends in, up to 8 and up to `most`, and their value. It takes no branch on their count.
#[inline(always)]
fn counter(text: &[u8], most: usize) -> (usize, usize) {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let last = text.last_chunk().map_or_else(
        || text.iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
        |&last| u64::from_le_bytes(last),
    );
    let values = last ^ (EACH_BYTE * 0x30);
    let others = (((values & (EACH_BYTE * 0x7f)) + EACH_BYTE * 0x76) | values) & (EACH_BYTE * 0x80);
    let count = (others.leading_zeros() as usize / 8).min(most);
    let digits = values & !u64::MAX.unbounded_shr(8 * count as u32);
    // Joins neighbouring digits, then pairs, then fours.
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (count, (fours * 10_000 + (fours >> 32)) as u32 as usize)
}

impl<'a> Locals<'a> {
    pub fn for_text_of(length: usize) -> Self {
        Self { largest_counted: length / 8, ..Self::default() }
    }

    #[inline(always)]
    fn counted_slot(&mut self, name: &'a [u8], text: &[u8]) -> Option<usize> {
        let (digits, number) = counter(text, name.len());
        let (prefix, digits) = name.split_at(name.len() - digits);
        if matches!(digits, [] | [b'0', _, ..]) || number > self.largest_counted {
            return None;
        }
        let prefix = match prefix {
            [] => 0,
            [b't'] => 1,
            [b's'] => 2,
            _ => self.claim(number, name)?,
        };
        Some(number * COUNTED_PREFIXES + prefix)
    }

    #[inline(always)]
    fn claim(&mut self, number: usize, name: &'a [u8]) -> Option<usize> {
        if number >= self.claimed.len() {
            self.claimed.resize(number + 256, b"");
        }
        let claimed = &mut self.claimed[number];
        if claimed.is_empty() {
            *claimed = name;
        }
        (*claimed == name).then_some(OTHER_PREFIX)
    }

    /// The name is that part of `text`.
    #[inline(always)]
    pub fn number(&mut self, text: &'a [u8], name: Range<usize>) -> u32 {
        let (text, name) = (&text[..name.end], &text[name]);
        let slot = self.counted_slot(name, text);
        let mut introduce = || {
            self.all.push((name, false));
            self.all.len() as u32 - 1
        };
        let Some(slot) = slot else { return *self.others.entry(name).or_insert_with(introduce) };
        if slot >= self.counted.len() {
            self.counted.resize(slot + 256, None);
        }
        *self.counted[slot].get_or_insert_with(&mut introduce)
    }

    #[inline(always)]
    pub fn define(&mut self, number: u32) {
        self.all[number as usize].1 = true;
    }

    pub fn undefined(&self) -> impl Iterator<Item = &'a [u8]> {
        self.all.iter().filter(|(_, is_defined)| !is_defined).map(|(name, _)| *name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a [u8]> {
        self.all.iter().map(|(name, _)| *name)
    }

    /// How many locals so far have a plain number for a name.
    pub fn count_numbered(&self) -> usize {
        self.counted.iter().step_by(COUNTED_PREFIXES).flatten().count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::base::testing::seeded())]

        #[test]
        fn a_counter_is_what_parsing_gives(text in "[/:té0-9]{0,4}[0-9]{0,10}", most in 0..12usize) {
            let count = text.bytes().rev().take(most.min(8)).take_while(u8::is_ascii_digit).count();
            let value = text[text.len() - count..].parse().unwrap_or(0);
            assert_eq!(counter(text.as_bytes(), most), (count, value));
        }
    }
}
