//! The baseline and the candidate, and a value for each.

use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Baseline,
    Candidate,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Baseline, Side::Candidate];

    pub fn other(self) -> Side {
        if self == Side::Baseline { Side::Candidate } else { Side::Baseline }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Sides<T> {
    pub baseline: T,
    pub candidate: T,
}

impl<T> Sides<T> {
    pub const fn new(baseline: T, candidate: T) -> Self {
        Self { baseline, candidate }
    }

    #[inline]
    pub fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Self::new(make(Side::Baseline), make(Side::Candidate))
    }

    #[inline]
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Sides<U> {
        Sides::new(change(self.baseline), change(self.candidate))
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides::new(&self.baseline, &self.candidate)
    }

    pub fn as_mut(&mut self) -> Sides<&mut T> {
        Sides::new(&mut self.baseline, &mut self.candidate)
    }

    /// Each value with its side.
    pub fn each(self) -> impl Iterator<Item = (Side, T)> {
        Side::BOTH.into_iter().zip(self)
    }

    pub fn are_equal(&self) -> bool
    where
        T: PartialEq,
    {
        self.baseline == self.candidate
    }
}

impl<T: Clone> Sides<T> {
    pub fn both(value: T) -> Self {
        Self::new(value.clone(), value)
    }
}

impl<T> Sides<Option<T>> {
    pub fn only(side: Side, value: T) -> Self {
        let mut sides = Self::new(None, None);
        sides[side] = Some(value);
        sides
    }

    /// The two values, if each side has one.
    pub fn paired(self) -> Option<Sides<T>> {
        Some(Sides::new(self.baseline?, self.candidate?))
    }

    /// The baseline's value, or else the candidate's.
    pub fn first(self) -> Option<(Side, T)> {
        self.each().find_map(|(side, value)| Some((side, value?)))
    }
}

impl<T, E> Sides<Result<T, E>> {
    /// The baseline's error comes first.
    pub fn transpose(self) -> Result<Sides<T>, E> {
        Ok(Sides::new(self.baseline?, self.candidate?))
    }
}

impl<T> Sides<Vec<T>> {
    pub fn as_slices(&self) -> Sides<&[T]> {
        Sides::new(&self.baseline, &self.candidate)
    }
}

impl<T: IntoIterator> Sides<T> {
    /// The items of the two sides, place by place.
    pub fn zip(self) -> impl Iterator<Item = Sides<T::Item>> {
        self.baseline
            .into_iter()
            .zip(self.candidate)
            .map(|(baseline, candidate)| Sides::new(baseline, candidate))
    }
}

impl<T> IntoIterator for Sides<T> {
    type Item = T;
    type IntoIter = std::array::IntoIter<T, 2>;

    fn into_iter(self) -> Self::IntoIter {
        [self.baseline, self.candidate].into_iter()
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    #[inline]
    fn index(&self, side: Side) -> &T {
        if side == Side::Baseline { &self.baseline } else { &self.candidate }
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    #[inline]
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::Baseline { &mut self.baseline } else { &mut self.candidate }
    }
}
