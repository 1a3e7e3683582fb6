//! What the names of two sides say by themselves.

use crate::base::hash::Hash;
use crate::base::keyed::Unpaired;
use crate::base::sides::{Side, Sides};
use crate::base::text::Text;
use crate::explain::graph::{ById, Graph, Labels, Partners};
use crate::model::entity::{Entity, Id};
use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// What the names that one counter made have in common.
pub fn stem(entity: &Entity) -> Vec<u8> {
    crate::base::suffixes::stem(entity.key.as_bytes())
}

/// A number for each entity's key, equal across the sides, and how often each side has each.
pub struct KeyNumbers {
    numbers: Sides<ById<u32>>,
    counts: Vec<Sides<u32>>,
}

impl KeyNumbers {
    pub fn new(graphs: &Sides<Graph>) -> Self {
        let (mut known, mut counts) = (HashMap::<&Text, u32>::default(), Vec::new());
        known.reserve(graphs.baseline.entities.len());
        let numbers = Sides::from_fn(|side| {
            graphs[side].table(|id| {
                let number = *known.entry(&graphs[side].entity(id).key).or_insert_with(|| {
                    counts.push(Sides::both(0));
                    counts.len() as u32 - 1
                });
                counts[number as usize][side] += 1;
                number
            })
        });
        Self { numbers, counts }
    }

    pub fn of(&self, side: Side, id: Id) -> u32 {
        self.numbers[side][id]
    }

    pub fn are_equal(&self, pair: Sides<Id>) -> bool {
        Sides::from_fn(|side| self.of(side, pair[side])).are_equal()
    }

    /// Whether each side has its key once.
    pub fn is_unique(&self, side: Side, id: Id) -> bool {
        self.counts[self.of(side, id) as usize] == Sides::both(1)
    }

    pub fn on_both_sides(&self, side: Side, id: Id) -> bool {
        self.counts[self.of(side, id) as usize][side.other()] > 0
    }

    /// For each baseline entity, the candidate's with the same key, repeats pairing in order.
    pub fn namesakes(&self) -> ById<Option<Id>> {
        let lengths = self.numbers.as_ref().map(|it| it.0.len());
        let mut namesakes = vec![None; lengths.baseline];
        for pair in Unpaired::all(lengths).pair_by(|side, id| self.of(side, id as Id)) {
            namesakes[pair.baseline] = Some(pair.candidate as Id);
        }
        ById(namesakes)
    }
}

/// For each named entity, a label that only its partner shares. It comes from their names, so that
/// it is the same in other files.
pub fn labels(graphs: &Sides<Graph>, partners: &Partners) -> Labels {
    let mut labels = graphs.as_ref().map(|graph| graph.table(|_| 0));
    let mut repeats: HashMap<Hash, Hash> = HashMap::default();
    for (side, graph) in graphs.as_ref().each() {
        for id in graph
            .ids()
            .filter(|&id| graph.is_named(id) && (side == Side::Baseline || partners[side][id].is_none()))
        {
            let partner = partners[side][id];
            let partner_name =
                partner.map_or(side as u64, |it| xxh3_64(graphs.candidate.entity(it).name.as_bytes()));
            let label = xxh3_128_with_seed(graph.entity(id).name.as_bytes(), partner_name);
            let label =
                label.wrapping_add(*repeats.entry(label).and_modify(|count| *count += 1).or_default());
            labels[side][id] = label;
            partner.into_iter().for_each(|partner| labels.candidate[partner] = label);
        }
    }
    labels
}
