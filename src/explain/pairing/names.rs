//! What the names of two sides say by themselves.

use crate::explain::graph::Graph;
use crate::explain::model::Id;
use crate::text::Text;
use foldhash::HashMap;

pub fn stem(name: &Text) -> Vec<u8> {
    crate::suffixes::stem(name.as_bytes())
}

/// A number for each entity's key, equal across the sides, and how often each side has each.
pub struct KeyNumbers {
    numbers: [Vec<u32>; 2],
    counts: Vec<[u32; 2]>,
}

impl KeyNumbers {
    pub fn new(graphs: &[Graph; 2]) -> Self {
        let mut known: HashMap<&Text, u32> = HashMap::default();
        known.reserve(graphs[0].entities.len());
        let mut counts = Vec::new();
        let numbers = [0, 1].map(|side| {
            let numbers = graphs[side].entities.iter().map(|entity| {
                let number = *known.entry(&entity.key).or_insert_with(|| {
                    counts.push([0; 2]);
                    counts.len() as u32 - 1
                });
                counts[number as usize][side] += 1;
                number
            });
            numbers.collect()
        });
        Self { numbers, counts }
    }

    pub fn of(&self, side: usize, id: Id) -> u32 {
        self.numbers[side][id as usize]
    }

    pub(super) fn counts(&self, side: usize, id: Id) -> [u32; 2] {
        self.counts[self.of(side, id) as usize]
    }

    pub(super) fn on_both_sides(&self, side: usize, id: Id) -> bool {
        !self.counts(side, id).contains(&0)
    }

    /// For each baseline entity, the candidate's with the same key, repeats pairing in order.
    pub fn namesakes(&self) -> Vec<Option<Id>> {
        let mut first = vec![None; self.counts.len()];
        let mut next = vec![None; self.numbers[1].len()];
        for (id, &number) in self.numbers[1].iter().enumerate().rev() {
            next[id] = first[number as usize].replace(id as Id);
        }
        let take =
            |&number: &u32| first[number as usize].inspect(|&id| first[number as usize] = next[id as usize]);
        self.numbers[0].iter().map(take).collect()
    }
}
