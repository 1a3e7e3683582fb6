//! Finds which block became which, so that a block that only moved is aligned with itself.

use super::listing::Listing;
use super::sequence::{align, is_shared, shared};
use crate::base::hash::mix;
use crate::base::sides::{Side, Sides};
use crate::model::sink::LineRole;
use foldhash::HashMap;
use std::cmp::Reverse;

/// How many edges away a block's signature looks.
const DEPTH: usize = 3;

/// With more pairs of blocks left than this, only neighbours are compared.
const MOST_COMPARED: usize = 4096;

/// One function's blocks. The first is whatever comes before the first label, and never moves.
struct Blocks<'b> {
    lines: Vec<&'b [usize]>,
    sorted_keys: Vec<Vec<u64>>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    /// A hash of each block's lines, and then with those of ever more distant neighbours.
    signatures: Vec<Vec<u64>>,
}

impl<'b> Blocks<'b> {
    fn new(listing: &'b Listing<'b>, body: &'b [usize]) -> Self {
        let lines: Vec<&[usize]> =
            body.chunk_by(|_, &next| listing.lines[next].role != LineRole::Label).collect();
        let mut block_of = vec![None; listing.local_count];
        for (block, own) in lines.iter().enumerate().skip(1) {
            listing.definitions(own[0]).for_each(|label| block_of[label] = Some(block));
        }
        let targets = |own: &&[usize]| {
            own.iter().flat_map(|&line| listing.uses(line)).filter_map(|it| block_of[it]).collect()
        };
        let successors: Vec<Vec<usize>> = lines.iter().map(targets).collect();
        let mut predecessors = vec![Vec::new(); lines.len()];
        for (block, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|&target| predecessors[target].push(block));
        }
        let content =
            |own: &&[usize]| own.iter().fold(0, |hash, &line| mix(hash, listing.lines[line].loose_key));
        let deeper = |last: &Vec<u64>| {
            let signature = |block: usize| {
                let before = predecessors[block].iter().fold(0u64, |sum, &it| sum.wrapping_add(last[it]));
                successors[block].iter().fold(mix(last[block], before), |hash, &it| mix(hash, last[it]))
            };
            Some((0..last.len()).map(signature).collect())
        };
        let signatures = std::iter::successors(Some(lines.iter().map(content).collect()), deeper)
            .take(DEPTH + 1)
            .collect();
        let mut sorted_keys: Vec<Vec<u64>> =
            lines.iter().map(|own| own.iter().map(|&line| listing.lines[line].loose_key).collect()).collect();
        sorted_keys.iter_mut().for_each(|keys| keys.sort_unstable());
        Self { sorted_keys, lines, successors, predecessors, signatures }
    }
}

struct Matcher<'b> {
    blocks: Sides<Blocks<'b>>,
    partners: Sides<Vec<Option<usize>>>,
    pairs: Vec<Sides<usize>>,
}

impl Matcher<'_> {
    fn is_open(&self, pair: Sides<usize>) -> bool {
        pair.each().all(|(side, block)| self.partners[side][block].is_none())
    }

    fn link(&mut self, pair: Sides<usize>) {
        pair.each().for_each(|(side, block)| self.partners[side][block] = Some(pair[side.other()]));
        self.pairs.push(pair);
    }

    /// Links the blocks that are each the only one with their signature.
    fn link_unique(&mut self, depth: usize) {
        let mut found: HashMap<u64, Sides<(usize, usize)>> = HashMap::default();
        for side in Side::BOTH {
            for (block, &signature) in self.blocks[side].signatures[depth].iter().enumerate() {
                if self.partners[side][block].is_none() {
                    let (count, last) = &mut found.entry(signature).or_default()[side];
                    (*count, *last) = (*count + 1, block);
                }
            }
        }
        let unique = found.into_values().filter(|it| it.map(|(count, _)| count) == Sides::both(1));
        let mut pairs: Vec<_> = unique.map(|it| it.map(|(_, block)| block)).collect();
        pairs.sort_unstable();
        pairs.into_iter().for_each(|pair| self.link(pair));
    }

    /// Links the neighbours of linked blocks that `accept` approves, and theirs in turn.
    fn spread(&mut self, accept: impl Fn(&Self, Sides<usize>) -> bool) {
        let mut next = 0;
        while let Some(&pair) = self.pairs.get(next) {
            let after = Sides::from_fn(|side| &self.blocks[side].successors[pair[side]]);
            let is_open = |side: Side, block: usize| self.partners[side][block].is_none();
            let lone_before = Sides::from_fn(|side| {
                let mut open = self.blocks[side].predecessors[pair[side]]
                    .iter()
                    .copied()
                    .filter(|&it| is_open(side, it));
                open.next().filter(|_| open.next().is_none())
            });
            let neighbours: Vec<_> =
                after.map(|it| it.iter().copied()).zip().chain(lone_before.paired()).collect();
            for pair in neighbours {
                if self.is_open(pair) && accept(self, pair) {
                    self.link(pair);
                }
            }
            next += 1;
        }
    }

    fn are_equal(&self, pair: Sides<usize>) -> bool {
        Sides::from_fn(|side| self.blocks[side].signatures[0][pair[side]]).are_equal()
    }

    /// The percentage of their lines that two blocks share.
    fn likeness(&self, pair: Sides<usize>) -> usize {
        let keys = Sides::from_fn(|side| &self.blocks[side].sorted_keys[pair[side]][..]);
        200 * shared(keys) / (keys.baseline.len() + keys.candidate.len())
    }

    fn linked_neighbours(&self, pair: Sides<usize>) -> usize {
        let count = |edges: Sides<&Vec<usize>>| {
            edges
                .baseline
                .iter()
                .take(8)
                .filter(|&&it| self.partners.baseline[it].is_some_and(|it| edges.candidate.contains(&it)))
                .count()
        };
        count(Sides::from_fn(|side| &self.blocks[side].successors[pair[side]]))
            + count(Sides::from_fn(|side| &self.blocks[side].predecessors[pair[side]]))
    }

    /// Links what is left by its lines and its neighbours, the best pairs first.
    fn link_rest(&mut self) {
        let open = Sides::from_fn(|side| {
            (0..self.partners[side].len()).filter(|&it| self.partners[side][it].is_none()).collect::<Vec<_>>()
        });
        if open.baseline.len() * open.candidate.len() > MOST_COMPARED {
            return self.spread(|matcher, pair| matcher.likeness(pair) >= 50);
        }
        let pairs =
            open.baseline.iter().flat_map(|&old| open.candidate.iter().map(move |&new| Sides::new(old, new)));
        let alike = pairs.map(|pair| (self.likeness(pair), pair)).filter(|&(likeness, _)| likeness >= 50);
        let mut scored: Vec<_> = alike
            .map(|(likeness, pair)| (Reverse(likeness + 40 * self.linked_neighbours(pair)), pair))
            .collect();
        scored.sort_unstable();
        for (_, pair) in scored {
            if self.is_open(pair) {
                self.link(pair);
            }
        }
    }
}

/// The candidate's lines with its blocks in the baseline's order, and how many lines that moves. `None` if it moves none.
pub fn reorder(listings: Sides<&Listing>, bodies: Sides<&[usize]>) -> Option<(Vec<usize>, usize)> {
    let blocks = Sides::from_fn(|side| Blocks::new(listings[side], bodies[side]));
    let counts = blocks.as_ref().map(|it| it.lines.len());
    if counts.baseline.min(counts.candidate) < 3 {
        return None;
    }
    let mut matcher = Matcher { blocks, partners: counts.map(|count| vec![None; count]), pairs: Vec::new() };
    matcher.link(Sides::both(0));
    for depth in [DEPTH, 1, 0] {
        matcher.link_unique(depth);
        matcher.spread(Matcher::are_equal);
    }
    matcher.link_rest();

    // A block without a partner stays behind the one that it follows.
    let (partners, lines) = (&matcher.partners.candidate, &matcher.blocks.candidate.lines);
    let places: Vec<usize> = partners
        .iter()
        .scan(0, |last, partner| Some(*partner.as_ref().unwrap_or(last)).inspect(|it| *last = *it))
        .collect();
    if places.is_sorted() {
        return None;
    }
    let old: Vec<usize> = (0..places.len()).collect();
    let mut new = old.clone();
    new.sort_by_key(|&block| places[block]);
    let moved = align(Sides::new(&old[..], &new))
        .into_iter()
        .filter(|row| !is_shared(row))
        .filter_map(|row| row.baseline);
    Some((
        new.iter().flat_map(|&block| lines[block]).copied().collect(),
        moved.map(|block| lines[block].len()).sum(),
    ))
}
