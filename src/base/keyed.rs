//! Pairs the items of two lists by a key, or by several keys in turn.

use super::sides::{Side, Sides};
use foldhash::HashMap;
use std::hash::Hash;

/// Two lists of indexes, from which pairs are taken.
pub struct Unpaired(pub Sides<Vec<usize>>);

impl Unpaired {
    pub fn all(lengths: Sides<usize>) -> Self {
        Self(lengths.map(|length| (0..length).collect()))
    }

    /// Takes out the items that agree on `key`. Those that share one pair in order.
    pub fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(Side, usize) -> K) -> Vec<Sides<usize>> {
        // Most lists start alike, and that part needs no table.
        let agrees = |pair: &Sides<usize>| Sides::from_fn(|side| key(side, pair[side])).are_equal();
        let mut pairs: Vec<_> =
            self.0.as_ref().map(|list| list.iter().copied()).zip().take_while(agrees).collect();
        let Sides { baseline, candidate } = &mut self.0;
        baseline.drain(..pairs.len());
        candidate.drain(..pairs.len());
        // A list of places in `candidate` for each key, linked through `next`.
        let mut first: HashMap<K, Option<usize>> = HashMap::default();
        first.reserve(candidate.len());
        let mut next = vec![None; candidate.len()];
        for (place, &index) in candidate.iter().enumerate().rev() {
            next[place] = first.entry(key(Side::Candidate, index)).or_default().replace(place);
        }
        let mut is_taken = vec![false; candidate.len()];
        baseline.retain(|&index| {
            let Some(head) = first.get_mut(&key(Side::Baseline, index)) else { return true };
            let Some(place) = *head else { return true };
            (*head, is_taken[place]) = (next[place], true);
            pairs.push(Sides::new(index, candidate[place]));
            false
        });
        let mut is_taken = is_taken.into_iter();
        candidate.retain(|_| is_taken.next() == Some(false));
        pairs
    }

    /// `pairs` and what is left, in the baseline's order and then in the candidate's.
    pub fn with(self, pairs: Vec<Sides<usize>>) -> Vec<Sides<Option<usize>>> {
        let rest = self
            .0
            .each()
            .flat_map(|(side, list)| list.into_iter().map(move |index| Sides::only(side, index)));
        let mut rows: Vec<_> = pairs.into_iter().map(|pair| pair.map(Some)).chain(rest).collect();
        rows.sort_by_key(|row| row.baseline.unwrap_or(usize::MAX));
        rows
    }
}

/// Every item of two lists, with the one of the other list that has its key.
pub fn join<K: Eq + Hash>(
    lengths: Sides<usize>,
    key: impl Fn(Side, usize) -> K,
) -> Vec<Sides<Option<usize>>> {
    let mut unpaired = Unpaired::all(lengths);
    let pairs = unpaired.pair_by(key);
    unpaired.with(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_pair_in_order() {
        let lists = Sides::new(&b"abaca"[..], b"aadb");
        let rows = join(lists.map(<[u8]>::len), |side, index| lists[side][index]);
        let expected = [(0, 0), (1, 3), (2, 1), (3, 9), (4, 9), (9, 2)];
        assert_eq!(rows, expected.map(|(x, y)| Sides::new(x, y).map(|index| (index < 9).then_some(index))));
    }
}
