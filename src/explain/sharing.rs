//! Whether two entities share their `Distinct` contents alike: one alias scope used twice is not two.

use super::graph::{ById, Graph, facing};
use crate::base::sides::Sides;
use crate::model::entity::Id;
use foldhash::HashMap;

/// Which content of each side is which of the other.
type Correspondence = Sides<HashMap<Id, Id>>;

pub struct Sharing<'g> {
    graphs: &'g Sides<Graph<'g>>,
    reaches_distinct: Sides<ById<bool>>,
    /// What has held for all entities so far, so that contents which many use are walked once.
    common: Correspondence,
}

impl<'g> Sharing<'g> {
    pub fn new(graphs: &'g Sides<Graph<'g>>) -> Self {
        let reaches_distinct =
            graphs.as_ref().map(|graph| graph.contents_reaching(|id| graph.is_distinct(id)));
        Self { graphs, reaches_distinct, common: Correspondence::default() }
    }

    /// The two have equal texts, and references with equal labels.
    pub fn is_alike(&mut self, pair: Sides<Id>) -> bool {
        let mut common = std::mem::take(&mut self.common);
        let is_alike = self.extend(&mut common, pair) || self.extend(&mut Correspondence::default(), pair);
        self.common = common;
        is_alike
    }

    /// Adds what `pair` reaches, unless that contradicts what is there.
    fn extend(&self, known: &mut Correspondence, pair: Sides<Id>) -> bool {
        let (mut added, mut walked, mut next) = (Vec::<Sides<Id>>::new(), 0, Some(pair));
        while let Some(users) = next {
            for pair in facing(self.graphs, users)
                .filter(|it| it.each().any(|(side, id)| self.reaches_distinct[side][id]))
            {
                if known.baseline.get(&pair.baseline) == Some(&pair.candidate) {
                    continue;
                } else if pair.each().any(|(side, id)| known[side].contains_key(&id)) {
                    added
                        .into_iter()
                        .flat_map(Sides::each)
                        .for_each(|(side, id)| _ = known[side].remove(&id));
                    return false;
                }
                pair.each().for_each(|(side, id)| _ = known[side].insert(id, pair[side.other()]));
                added.push(pair);
            }
            (next, walked) = (added.get(walked).copied(), walked + 1);
        }
        true
    }
}
