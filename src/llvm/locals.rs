//! Numbers the values and labels of one function by first occurrence.

use super::normalize::{Names, Target};
use crate::explain::model::Id;
use foldhash::HashMap;

/// What `%name` stands for.
#[derive(Clone, Copy)]
pub enum Percent {
    Local(u32),
    Type(Id),
}

/// Most locals are `%7`, `%t7` or `%s7`. An array finds these with no hashing, in cache order.
const COUNTED_PREFIXES: usize = 3;

#[derive(Default)]
pub struct Locals<'a> {
    counted: Vec<Option<Percent>>,
    others: HashMap<&'a [u8], Percent>,
    /// Each local's name, until its definition is seen.
    undefined: Vec<Option<&'a [u8]>>,
    /// The array holds no larger number, so that its size follows the function's.
    largest_counted: usize,
}

impl<'a> Locals<'a> {
    pub fn for_text_of(length: usize) -> Self {
        let mut locals = Self { largest_counted: length / 8, ..Self::default() };
        locals.others.reserve((length / 512).min(1 << 16));
        locals
    }

    #[inline(always)]
    fn counted_slot(&self, name: &[u8]) -> Option<usize> {
        let (prefix, digits) = match name {
            [b't', digits @ ..] => (1, digits),
            [b's', digits @ ..] => (2, digits),
            digits => (0, digits),
        };
        if !matches!(digits, [b'1'..=b'9', ..] | b"0") || digits.len() > 8 {
            return None;
        }
        let number = digits.iter().try_fold(0, |number, digit| {
            digit.is_ascii_digit().then(|| number * 10 + usize::from(digit - b'0'))
        })?;
        (number <= self.largest_counted).then_some(number * COUNTED_PREFIXES + prefix)
    }

    /// `types` is `None` where the name cannot be a type's.
    #[inline(always)]
    pub fn resolve(&mut self, name: &'a [u8], types: Option<&Names>) -> Percent {
        let slot = self.counted_slot(name);
        let mut introduce = || match types.and_then(|types| types.get(b'%', name)) {
            Some(Target::Entity(id)) => Percent::Type(id),
            _ => {
                self.undefined.push(Some(name));
                Percent::Local(self.undefined.len() as u32 - 1)
            }
        };
        let Some(slot) = slot else { return *self.others.entry(name).or_insert_with(introduce) };
        if slot >= self.counted.len() {
            self.counted.resize(slot + 256, None);
        }
        *self.counted[slot].get_or_insert_with(&mut introduce)
    }

    #[inline(always)]
    pub fn define(&mut self, number: u32) {
        self.undefined[number as usize] = None;
    }

    pub fn undefined(&self) -> impl Iterator<Item = &'a [u8]> {
        self.undefined.iter().flatten().copied()
    }

    /// How many locals so far have a plain number for a name.
    pub fn count_numbered(&self) -> usize {
        self.counted
            .iter()
            .step_by(COUNTED_PREFIXES)
            .filter(|it| matches!(it, Some(Percent::Local(_))))
            .count()
    }
}
