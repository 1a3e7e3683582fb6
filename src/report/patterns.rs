//! Keeps what the lines of many sites have in common, and makes holes of the rest.

use crate::base::bytes::common_prefix;
use crate::base::hash::mix;
use crate::base::sides::{Side, Sides};
use crate::explain::diff::sequence::align_by_score;
use crate::formats::scriptc;
use crate::model::artifact::Class;
use crate::model::report::Pattern;
use crate::model::site::{Edit, Phrase};
use xxhash_rust::xxh3::xxh3_64;

/// Of a longer line, the rest is one hole.
const MOST_TOKENS: usize = 120;

#[derive(Clone)]
struct Slot<'s> {
    /// As the first site has it, with any space before it.
    text: &'s str,
    class: Class,
    is_changed: bool,
    /// A hash of all that has stood here. Holes that have always held the same get one number.
    history: u64,
    /// For a hole: how many bytes at the start and at the end of the word have stayed the same.
    common: Option<[usize; 2]>,
    /// All that has stood here are names of one family.
    is_one_family: bool,
}

impl<'s> Slot<'s> {
    fn word(&self) -> &'s str {
        self.text.trim_ascii_start()
    }

    fn family(&self) -> Vec<u8> {
        scriptc::family(self.word().trim_start_matches('@').as_bytes())
    }

    fn absorb(&mut self, other: &Slot) {
        self.history = mix(self.history, other.history);
        let words = [self.word(), other.word()].map(str::as_bytes);
        if words[0] != words[1] || other.common.is_some() {
            let suffix =
                words[0].iter().rev().zip(words[1].iter().rev()).take_while(|(own, its)| own == its).count();
            let [start, end] = self.common.unwrap_or([usize::MAX; 2]);
            self.common = Some([start.min(common_prefix(words[0], words[1])), end.min(suffix)]);
            self.is_one_family &= other.class == Class::Name && self.family() == other.family();
        }
    }

    fn opened(self) -> Self {
        Self {
            common: Some([0; 2]),
            class: Class::Punctuation,
            is_one_family: false,
            history: mix(self.history, 1),
            ..self
        }
    }

    /// A hole in a name keeps the words that all names have.
    fn show(&self, mut number: impl FnMut(u64) -> usize) -> String {
        let (Some([start, end]), word) = (self.common, self.word()) else { return self.text.into() };
        let space = &self.text[..self.text.len() - word.len()];
        if self.class != Class::Name {
            return format!("{space}${}", number(self.history));
        }
        let is_edge = |byte: &u8| b"_@.".contains(byte);
        let start = word.as_bytes()[..start.min(word.len())].iter().rposition(is_edge).map_or(0, |at| at + 1);
        let end = (word.len() - end.min(word.len() - start)..word.len())
            .find(|&at| is_edge(&word.as_bytes()[at]))
            .unwrap_or(word.len());
        match String::from_utf8_lossy(&self.family()) {
            family if self.is_one_family && family.len() > 2 && word[start..end].contains(&*family) => {
                format!("{space}{}*{family}*{}", &word[..start], &word[end..])
            }
            _ => format!("{space}{}${}{}", &word[..start], number(self.history), &word[end..]),
        }
    }
}

fn slots(phrase: &Phrase) -> Vec<Slot<'_>> {
    let slot = |(index, token): (usize, &crate::model::site::Token)| {
        let is_value = token.class == Class::Value;
        let history = if is_value { token.meaning } else { xxh3_64(phrase.word(index).as_bytes()) };
        let (class, is_changed) = (token.class, token.is_changed);
        let slot = Slot {
            text: phrase.spaced(index),
            class,
            is_changed,
            history,
            common: is_value.then_some([0; 2]),
            is_one_family: class == Class::Name,
        };
        if index == MOST_TOKENS { slot.opened() } else { slot }
    };
    phrase.tokens.iter().enumerate().take(MOST_TOKENS + 1).map(slot).collect()
}

fn absorb<'s>(own: &mut Vec<Slot<'s>>, other: Vec<Slot<'s>>) {
    let is_gap = |slot: &Slot| slot.common.is_some() && slot.class == Class::Punctuation;
    let fits = |own: &Slot, its: &Slot| {
        own.is_changed == its.is_changed
            && (own.word() == its.word()
                || own.class != Class::Punctuation && its.class != Class::Punctuation)
    };
    if own.len() == other.len() && own.iter().zip(&other).all(|(own, its)| fits(own, its)) {
        return own.iter_mut().zip(&other).for_each(|(own, its)| own.absorb(its));
    }
    let score = |at: Sides<usize>| match (&own[at.baseline], &other[at.candidate]) {
        (own, its) if is_gap(own) || !fits(own, its) => 0,
        (own, its) if own.word() == its.word() && own.common.is_none() => 4 + 8 * u32::from(own.is_changed),
        (own, its) => 1 + u32::from(own.class == its.class),
    };
    let mut merged: Vec<Slot> = Vec::new();
    for row in align_by_score(Sides::new(own.len(), other.len()), score) {
        match (row.baseline.map(|it| own[it].clone()), row.candidate.map(|it| &other[it])) {
            (Some(mut own), Some(its)) => {
                own.absorb(its);
                merged.push(own);
            }
            _ if merged.last().is_some_and(is_gap) => {}
            (own, its) => merged.extend(own.or(its.cloned()).map(Slot::opened)),
        }
    }
    *own = merged;
}

/// The pattern of these sites, each given as its edits.
pub fn generalize<'s>(sites: impl Iterator<Item = Vec<&'s Edit>>) -> Pattern {
    let mut lines: Vec<(u64, Sides<Option<Vec<Slot>>>)> = Vec::new();
    for (index, edits) in sites.enumerate() {
        for edit in edits {
            for own_lines in edit.lines.as_deref().into_iter().chain(edit.other_lines.as_deref()) {
                let new = own_lines.as_ref().map(|it| it.as_ref().map(slots));
                match lines.iter_mut().find(|(shape, _)| *shape == edit.shape) {
                    Some((_, own)) => own
                        .as_mut()
                        .into_iter()
                        .zip(new)
                        .filter_map(|(own, new)| own.as_mut().zip(new))
                        .for_each(|(own, new)| absorb(own, new)),
                    None => lines.extend((index == 0).then_some((edit.shape, new))),
                }
            }
        }
    }
    let mut holes = Vec::new();
    let mut number = |history: u64| {
        holes.extend((!holes.contains(&history)).then_some(history));
        1 + holes.iter().take_while(|&&it| it != history).count()
    };
    let [removed, added] = Side::BOTH.map(|side| {
        let own = lines.iter().filter_map(|(_, line)| line[side].as_ref());
        own.map(|slots| slots.iter().map(|slot| slot.show(&mut number)).collect::<String>().trim().into())
            .collect()
    });
    Pattern { removed, added }
}

/// What some names have in common.
pub fn of_names(names: impl Iterator<Item = String>) -> String {
    let phrase = |name: String| {
        let mut phrase = Phrase::default();
        phrase.push(&name, Class::Name, 0);
        phrase
    };
    let phrases: Vec<Phrase> = names.map(phrase).collect();
    let mut all = phrases.iter().flat_map(slots);
    all.next().map_or_else(String::new, |mut first| {
        all.for_each(|other| first.absorb(&other));
        first.show(|_| 1)
    })
}
