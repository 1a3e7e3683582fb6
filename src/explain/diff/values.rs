//! Finds which value became which, by their definitions and uses.
//!
//! Lines are first aligned without their locals. Among lines that are then alike, such as four calls of
//! `release`, that can pair the wrong ones, so the neighbourhood of each difference is aligned again by operands.

use super::listing::{Line, Listing};
use super::sequence::{Places, realign, stretches};
use crate::base::keyed::Unpaired;
use crate::base::sides::{Side, Sides};
use crate::model::lines::Local;
use crate::model::sink::LineRole;
use foldhash::HashMap;
use std::cmp::Reverse;

/// How many rows on each side of a difference are aligned again.
const REACH: usize = 12;

/// How many definitions back a line's operands are followed.
const DEPTH: usize = 3;

pub struct Values<'v> {
    listings: Sides<&'v Listing<'v>>,
    partners: Sides<Vec<Option<u32>>>,
}

/// A line's surroundings: hashes of where its operands come from, ever further back, and one of its users.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    sources: [u32; DEPTH],
    users: u32,
}

impl<'v> Values<'v> {
    pub fn new(listings: Sides<&'v Listing<'v>>) -> Self {
        Self { listings, partners: listings.map(|it| vec![None; it.local_count]) }
    }

    /// A number that a local shares with its partner alone.
    pub fn meaning(&self, side: Side, local: usize) -> u64 {
        match side {
            Side::Baseline => 2 * local as u64,
            Side::Candidate => {
                self.partners[side][local].map_or(2 * local + 1, |partner| 2 * partner as usize) as u64
            }
        }
    }

    fn agree(&self, pair: Sides<usize>) -> bool {
        self.partners.baseline[pair.baseline]
            .map_or(self.partners.candidate[pair.candidate].is_none(), |it| it as usize == pair.candidate)
    }

    /// Whether nothing known speaks against two lines having the same operands.
    pub fn agree_in(&self, lines: Sides<usize>) -> bool {
        self.uses(lines).all(|pair| self.agree(pair))
    }

    /// Tells whether the two are partners now.
    fn link(&mut self, pair: Sides<usize>) -> bool {
        let agree = self.agree(pair);
        if agree {
            self.partners.baseline[pair.baseline] = Some(pair.candidate as u32);
            self.partners.candidate[pair.candidate] = Some(pair.baseline as u32);
        }
        agree
    }

    fn uses(&self, lines: Sides<usize>) -> impl Iterator<Item = Sides<usize>> + use<'v> {
        Sides::from_fn(|side| self.listings[side].uses(lines[side])).zip()
    }

    fn definitions(&self, lines: Sides<usize>) -> impl Iterator<Item = Sides<usize>> + use<'v> {
        Sides::from_fn(|side| self.listings[side].definitions(lines[side])).zip()
    }

    /// Pairs parameters by place if there are as many, and otherwise like stack slots: by most of their uses.
    /// Gives the rows of the slots.
    pub fn link_slots(&mut self, slots: Sides<&[usize]>, rows: &[Places]) -> Vec<Places> {
        let listings = self.listings;
        let has_header = listings.into_iter().all(|it| it.find(LineRole::Label) < it.lines.len());
        let headers = listings.map(|it| 0..if has_header { it.find(LineRole::Label) } else { 0 });
        let parameters = Sides::from_fn(|side| {
            headers[side].clone().flat_map(move |line| listings[side].definitions(line))
        });
        if parameters.clone().map(Iterator::count).are_equal() {
            parameters.zip().for_each(|pair| _ = self.link(pair));
        }
        let lines = Sides::from_fn(|side| {
            // These locals come first, so the list is short.
            let mut lines = Vec::new();
            for line in headers[side].clone().chain(slots[side].iter().copied()) {
                for local in listings[side].definitions(line) {
                    lines.resize(lines.len().max(local + 1), None);
                    lines[local] = Some(line);
                }
            }
            lines
        });
        let lines_of = |pair: Sides<usize>| Sides::from_fn(|side| *lines[side].get(pair[side])?).paired();
        let mut votes: HashMap<Sides<usize>, usize> = HashMap::default();
        let has_slot = |line| {
            listings.baseline.locals(line).iter().any(|it| (it.number as usize) < lines.baseline.len())
        };
        for row in rows.iter().filter_map(|row| row.paired()).filter(|row| has_slot(row.baseline)) {
            self.uses(row)
                .filter(|&it| lines_of(it).is_some())
                .for_each(|pair| *votes.entry(pair).or_default() += 1);
        }
        let name = |side: Side, line: usize| {
            listings[side]
                .locals(line)
                .first()
                .map(|it| &listings[side].text[it.start as usize..it.end as usize])
        };
        let key = |side: Side, line: usize| listings[side].lines[line].key;
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_by_cached_key(|&(pair, count)| {
            let same_name = lines_of(pair).map(|at| Sides::from_fn(|side| name(side, at[side])).are_equal());
            (Reverse((count, same_name)), pair)
        });
        votes.into_iter().for_each(|(pair, _)| _ = self.link(pair));

        let mut unpaired = Unpaired(slots.map(<[usize]>::to_vec));
        let local = |side: Side, line: usize| listings[side].definitions(line).next();
        let mut pairs = unpaired.pair_by(|side, line| local(side, line).map(|it| self.meaning(side, it)));
        pairs.extend(unpaired.pair_by(|side, line| (key(side, line), name(side, line))));
        pairs.extend(unpaired.pair_by(key));
        pairs.extend(unpaired.pair_by(name));
        if unpaired.0.as_ref().map(Vec::len).are_equal() {
            pairs.extend(unpaired.pair_by(|_, _| ()));
        }
        // Slots that only edited lines use have had no votes.
        pairs
            .iter()
            .flat_map(|&at| self.definitions(at))
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|pair| _ = self.link(pair));
        unpaired.with(pairs)
    }

    fn surroundings(&self, side: Side) -> Vec<Surroundings> {
        let listing = self.listings[side];
        // Each local stands for its partner if it has one, or else for its definition.
        let is_paired = |local: usize| self.partners[side][local].is_some();
        let of_partner =
            |local| Surroundings { sources: [self.meaning(side, local) as u32; DEPTH], users: 0 };
        let mut values: Vec<_> = (0..listing.local_count)
            .map(|it| if is_paired(it) { of_partner(it) } else { Surroundings::default() })
            .collect();
        let around = |(line, locals): (&Line, &[Local])| {
            // Until all users are known, a line notes which local it defines.
            let users = locals.first().filter(|it| it.is_definition).map_or(u32::MAX, |it| it.number);
            if line.role == LineRole::Label {
                return Surroundings { users, ..Surroundings::default() };
            }
            let (key, mut sources) = (line.key as u32, [line.key as u32; DEPTH]);
            for local in locals.iter().filter(|it| !it.is_definition) {
                let value = &mut values[local.number as usize];
                sources = std::array::from_fn(|depth| {
                    (sources[depth].rotate_left(5) ^ value.sources[depth]).wrapping_mul(0x9e37_79b9)
                });
                value.users = value.users.wrapping_add(key);
            }
            for local in locals.iter().filter(|it| it.is_definition && !is_paired(it.number as usize)) {
                values[local.number as usize].sources = [key, sources[0], sources[1]];
            }
            Surroundings { sources, users }
        };
        let mut lines: Vec<_> = listing.lines_with_locals().map(around).collect();
        lines
            .iter_mut()
            .for_each(|line| line.users = values.get(line.users as usize).map_or(0, |it| it.users));
        lines
    }

    /// Aligns the rows near each difference again, and pairs the values that equal lines define.
    pub fn realign(&mut self, rows: Vec<Places>) -> Vec<Places> {
        let around = Sides::from_fn(|side| self.surroundings(side));
        let same_source = |at: Sides<usize>, depth: usize| {
            Sides::from_fn(|side| around[side][at[side]].sources[depth]).are_equal()
        };
        let mut realigned = Vec::with_capacity(rows.capacity());
        for (stretch, is_near) in
            stretches(&rows, REACH, |row| !row.paired().is_some_and(|at| same_source(at, 0)))
        {
            let score = |at: Sides<usize>| {
                let same_users = Sides::from_fn(|side| around[side][at[side]].users).are_equal();
                let sources = (0..DEPTH).filter(|&depth| same_source(at, depth)).count() as u32;
                let agrees = self.uses(at).chain(self.definitions(at)).all(|pair| self.agree(pair));
                1 + u32::from(same_users) + if agrees { 6 + 2 * sources } else { 0 }
            };
            let done = realigned.len();
            if is_near {
                realigned.extend(realign(stretch, |side, line| self.listings[side].lines[line].key, score))
            } else {
                realigned.extend(stretch)
            }
            for at in realigned[done..].iter().filter_map(|row: &Places| row.paired()) {
                if self.agree_in(at) {
                    self.definitions(at).for_each(|pair| _ = self.link(pair));
                }
            }
        }
        realigned
    }

    /// Whether two lines with equal keys have the same locals. Any that have no partner yet become partners.
    pub fn correspond(&mut self, lines: Sides<usize>) -> bool {
        self.uses(lines).all(|pair| self.link(pair)) && self.definitions(lines).all(|pair| self.link(pair))
    }
}
