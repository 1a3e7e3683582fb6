//! Numbers the values and labels of one function by first occurrence.

use foldhash::HashMap;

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

impl<'a> Locals<'a> {
    pub fn for_text_of(length: usize) -> Self {
        Self { largest_counted: length / 8, ..Self::default() }
    }

    #[inline(always)]
    fn counted_slot(&mut self, name: &'a [u8]) -> Option<usize> {
        let (mut number, mut scale, mut prefix) = (0, 1, name);
        while let [rest @ .., digit @ b'0'..=b'9'] = prefix
            && scale < 100_000_000
        {
            (number, scale, prefix) = (number + usize::from(digit - b'0') * scale, scale * 10, rest);
        }
        let has_leading_zero = scale > 10 && number < scale / 10;
        if scale == 1 || has_leading_zero || number > self.largest_counted {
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

    #[inline(always)]
    pub fn number(&mut self, name: &'a [u8]) -> u32 {
        let slot = self.counted_slot(name);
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
