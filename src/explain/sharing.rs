//! Whether two entities share their `Distinct` contents alike: one alias scope used twice is not two.

use super::graph::Graph;
use super::model::Id;
use foldhash::HashMap;

/// Which content of each side is which of the other.
#[derive(Default)]
struct Correspondence([HashMap<Id, Id>; 2]);

pub struct Sharing<'g> {
    graphs: &'g [Graph<'g>; 2],
    reaches_distinct: [Vec<bool>; 2],
    /// What has held for all entities so far, so that contents which many use are walked once.
    common: Correspondence,
}

impl<'g> Sharing<'g> {
    pub fn new(graphs: &'g [Graph<'g>; 2]) -> Self {
        let reaches_distinct =
            graphs.each_ref().map(|graph| graph.contents_reaching(|id| graph.is_distinct(id)));
        Self { graphs, reaches_distinct, common: Correspondence::default() }
    }

    /// The two have equal texts, and references with equal labels.
    pub fn is_alike(&mut self, pair: [Id; 2]) -> bool {
        let mut common = std::mem::take(&mut self.common);
        let is_alike = self.extend(&mut common, pair) || self.extend(&mut Correspondence::default(), pair);
        self.common = common;
        is_alike
    }

    /// Adds what `pair` reaches, unless that contradicts what is there.
    fn extend(&self, Correspondence([ours, theirs]): &mut Correspondence, pair: [Id; 2]) -> bool {
        let (mut added, mut walked) = (Vec::<[Id; 2]>::new(), 0);
        let mut users = Some(pair);
        while let Some([a, b]) = users {
            for (&x, &y) in self.graphs[0].references(a).iter().zip(self.graphs[1].references(b)) {
                if !self.reaches_distinct[0][x as usize] && !self.reaches_distinct[1][y as usize]
                    || ours.get(&x) == Some(&y)
                {
                    continue;
                } else if ours.contains_key(&x) || theirs.contains_key(&y) {
                    for [x, y] in added {
                        ours.remove(&x);
                        theirs.remove(&y);
                    }
                    return false;
                }
                ours.insert(x, y);
                theirs.insert(y, x);
                added.push([x, y]);
            }
            users = added.get(walked).copied();
            walked += 1;
        }
        true
    }
}
