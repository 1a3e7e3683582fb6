//! Pairs the items of two lists by a key, or by several keys in turn.

use foldhash::HashMap;
use std::hash::Hash;

/// Two lists of indexes, from which pairs are taken.
pub struct Unpaired(pub [Vec<usize>; 2]);

impl Unpaired {
    pub fn all(lengths: [usize; 2]) -> Self {
        Self(lengths.map(|length| (0..length).collect()))
    }

    /// Takes out the items that agree on `key`. Those that share one pair in order.
    pub fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(usize, usize) -> K) -> Vec<[usize; 2]> {
        let [ours, theirs] = &mut self.0;
        // A list of places in `theirs` for each key, linked through `next`.
        let mut first: HashMap<K, Option<usize>> = HashMap::default();
        first.reserve(theirs.len());
        let mut next = vec![None; theirs.len()];
        for (place, &index) in theirs.iter().enumerate().rev() {
            next[place] = first.entry(key(1, index)).or_default().replace(place);
        }
        let (mut pairs, mut is_taken) = (Vec::new(), vec![false; theirs.len()]);
        ours.retain(|&index| {
            let Some(head) = first.get_mut(&key(0, index)) else { return true };
            let Some(place) = *head else { return true };
            (*head, is_taken[place]) = (next[place], true);
            pairs.push([index, theirs[place]]);
            false
        });
        let mut is_taken = is_taken.into_iter();
        theirs.retain(|_| is_taken.next() == Some(false));
        pairs
    }

    /// Each item that is left, on its own side.
    pub fn rest(self) -> impl Iterator<Item = [Option<usize>; 2]> {
        let [ours, theirs] = self.0;
        ours.into_iter()
            .map(|index| [Some(index), None])
            .chain(theirs.into_iter().map(|index| [None, Some(index)]))
    }
}
