//! Finds which block became which, so that a block that only moved is aligned with itself.

use super::listing::Listing;
use super::sequence::shared;
use crate::base::hash::mix;
use crate::base::sides::{Side, Sides};
use crate::model::sink::LineRole;
use foldhash::HashMap;
use std::cmp::Reverse;

/// How many edges away a block's signature looks.
const DEPTH: usize = 3;

/// With more pairs of blocks left than this, only neighbours are compared.
const MOST_COMPARED: usize = 4096;

/// A list of blocks for each block, all in one vector.
struct Edges {
    targets: Vec<usize>,
    starts: Vec<usize>,
}

impl Edges {
    /// Each edge is from a block to a block. Those from one keep their order.
    fn new(blocks: usize, edges: impl DoubleEndedIterator<Item = [usize; 2]> + Clone) -> Self {
        let mut starts = vec![0; blocks + 1];
        edges.clone().for_each(|[from, _]| starts[from] += 1);
        (1..=blocks).for_each(|block| starts[block] += starts[block - 1]);
        let mut targets = vec![0; starts[blocks]];
        for [from, to] in edges.rev() {
            starts[from] -= 1;
            targets[starts[from]] = to;
        }
        Self { targets, starts }
    }

    fn of(&self, block: usize) -> &[usize] {
        &self.targets[self.starts[block]..self.starts[block + 1]]
    }
}

/// One function's blocks. The first is whatever comes before the first label, and never moves.
struct Blocks<'b> {
    listing: &'b Listing<'b>,
    lines: Vec<&'b [usize]>,
    successors: Edges,
    predecessors: Edges,
    /// A hash of each block's lines, and then with those of ever more distant neighbours.
    signatures: Vec<Vec<u64>>,
}

impl<'b> Blocks<'b> {
    fn new(listing: &'b Listing<'b>, body: &'b [usize]) -> Self {
        let lines: Vec<&[usize]> =
            body.chunk_by(|_, &next| listing.lines[next].role != LineRole::Label).collect();
        let (mut block_of, mut edges) = (vec![0; listing.local_count], Vec::new());
        for (block, own) in lines.iter().enumerate().skip(1) {
            listing.definitions(own[0]).for_each(|label| block_of[label] = block as u32);
        }
        let mut contents = vec![0; lines.len()];
        for (block, &line) in
            lines.iter().enumerate().flat_map(|(block, own)| own.iter().map(move |it| (block, it)))
        {
            contents[block] = mix(contents[block], listing.lines[line].loose_key);
            edges.extend(
                listing.uses(line).filter(|&it| block_of[it] > 0).map(|it| [block, block_of[it] as usize]),
            );
        }
        let successors = Edges::new(lines.len(), edges.iter().copied());
        let predecessors = Edges::new(lines.len(), edges.iter().map(|&[from, to]| [to, from]));
        let mut signatures = vec![contents];
        for depth in 0..DEPTH {
            let last = &signatures[depth];
            let signature = |block: usize| {
                let before = predecessors.of(block).iter().fold(0u64, |sum, &it| sum.wrapping_add(last[it]));
                successors.of(block).iter().fold(mix(last[block], before), |hash, &it| mix(hash, last[it]))
            };
            signatures.push((0..last.len()).map(signature).collect());
        }
        Self { listing, lines, successors, predecessors, signatures }
    }

    fn sorted_keys(&self, block: usize) -> Vec<u64> {
        let mut keys: Vec<u64> =
            self.lines[block].iter().map(|&line| self.listing.lines[line].loose_key).collect();
        keys.sort_unstable();
        keys
    }
}

/// The percentage of their lines that two blocks share.
fn likeness(keys: Sides<&[u64]>) -> usize {
    200 * shared(keys) / (keys.baseline.len() + keys.candidate.len())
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
        // An edit can make a block look like another, but then their neighbours disagree.
        let has_linked_neighbour = |block: usize| {
            let Blocks { successors, predecessors, .. } = &self.blocks.baseline;
            successors
                .of(block)
                .iter()
                .chain(predecessors.of(block))
                .any(|&it| self.partners.baseline[it].is_some())
        };
        pairs.retain(|&pair| {
            depth > 0 || self.linked_neighbours(pair) > 0 || !has_linked_neighbour(pair.baseline)
        });
        pairs.into_iter().for_each(|pair| self.link(pair));
    }

    /// Links the neighbours of linked blocks that `accept` approves, and theirs in turn.
    fn spread(&mut self, accept: impl Fn(&Self, Sides<usize>) -> bool) {
        let (mut next, mut neighbours) = (0, Vec::new());
        while let Some(&pair) = self.pairs.get(next) {
            let after = Sides::from_fn(|side| self.blocks[side].successors.of(pair[side]));
            let is_open = |side: Side, block: usize| self.partners[side][block].is_none();
            let lone_before = Sides::from_fn(|side| {
                let mut open = self.blocks[side]
                    .predecessors
                    .of(pair[side])
                    .iter()
                    .copied()
                    .filter(|&it| is_open(side, it));
                open.next().filter(|_| open.next().is_none())
            });
            neighbours.extend(after.map(|it| it.iter().copied()).zip().chain(lone_before.paired()));
            for pair in neighbours.drain(..) {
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

    fn linked_neighbours(&self, pair: Sides<usize>) -> usize {
        let count = |edges: Sides<&[usize]>| {
            edges
                .baseline
                .iter()
                .take(8)
                .filter(|&&it| self.partners.baseline[it].is_some_and(|it| edges.candidate.contains(&it)))
                .count()
        };
        count(Sides::from_fn(|side| self.blocks[side].successors.of(pair[side])))
            + count(Sides::from_fn(|side| self.blocks[side].predecessors.of(pair[side])))
    }

    /// Links what is left by its lines and its neighbours, the best pairs first.
    fn link_rest(&mut self) {
        let open = Sides::from_fn(|side| {
            (0..self.partners[side].len()).filter(|&it| self.partners[side][it].is_none()).collect::<Vec<_>>()
        });
        if open.baseline.len() * open.candidate.len() > MOST_COMPARED {
            return self.spread(|matcher, pair| {
                likeness(Sides::from_fn(|side| matcher.blocks[side].sorted_keys(pair[side])).as_slices())
                    >= 50
            });
        }
        let open = Sides::from_fn(|side| {
            open[side].iter().map(|&it| (it, self.blocks[side].sorted_keys(it))).collect::<Vec<_>>()
        });
        let pairs =
            open.baseline.iter().flat_map(|old| open.candidate.iter().map(move |new| Sides::new(old, new)));
        let alike = pairs
            .map(|pair| (likeness(pair.map(|it| &it.1[..])), pair.map(|it| it.0)))
            .filter(|&(likeness, _)| likeness >= 50);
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

/// The candidate's lines with its blocks in the baseline's order. `None` if they are in it already.
pub fn reorder(listings: Sides<&Listing>, bodies: Sides<&[usize]>) -> Option<Vec<usize>> {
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
    let mut new: Vec<usize> = (0..places.len()).collect();
    new.sort_by_key(|&block| places[block]);
    Some(new.iter().flat_map(|&block| lines[block]).copied().collect())
}
