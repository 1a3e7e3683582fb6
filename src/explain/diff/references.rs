//! The entities of an artifact as texts to compare, with what they refer to written in place.

use super::lines::Texts;
use super::listing::Listing;
use super::options::Wanted;
use super::phrases::{self, push_words};
use crate::base::bytes::lossy;
use crate::base::error::Result;
use crate::base::hash::Hash;
use crate::base::sides::{Side, Sides};
use crate::model::artifact::{Class, Presentation, Shown, Syntax};
use crate::model::entity::Id;
use crate::model::site::Phrase;
use foldhash::HashMap;
use std::rc::Rc;

/// How wide, and how deeply nested, a constant may be where it is shown inline.
const WIDEST_INLINE: usize = 96;
const DEEPEST_INLINE: usize = 2;

/// What one thread keeps of one side from diff to diff.
pub struct Shared<'a, A: Presentation + 'a> {
    scratch: A::Scratch<'a>,
    /// Many functions can use one large constant.
    constants: HashMap<(Id, usize), Rc<str>>,
    /// What each name, attribute group and metadata node reads as.
    phrases: HashMap<Id, Phrase>,
}

impl<'a, A: Presentation> Shared<'a, A> {
    pub fn new(artifact: &'a A) -> Self {
        Self { scratch: artifact.scratch(), constants: HashMap::default(), phrases: HashMap::default() }
    }
}

/// Two entities of two artifacts.
pub struct Entities<'e, 'a, A: Presentation> {
    pub artifacts: Sides<&'a A>,
    pub shared: &'e mut Sides<Shared<'a, A>>,
    pub ids: Sides<Id>,
    pub labels: Sides<&'e [Hash]>,
    pub wanted: Wanted,
}

impl<A: Presentation> Entities<'_, '_, A> {
    /// A reference as text, however long. A constant that is too deep or too large is a few digits of its hash.
    fn reference_text(&mut self, side: Side, id: Id, depth: usize) -> Rc<str> {
        if let Some(known) = self.shared[side].constants.get(&(id, depth)) {
            return known.clone();
        }
        let (artifact, labels) = (self.artifacts[side], self.labels[side]);
        let tidy = match artifact.show(id) {
            Shown::Name(name, _) => return name.into(),
            Shown::Constant(tidy) | Shown::Words(tidy) => tidy,
        };
        let mut listing = Listing::new(labels, None);
        let is_shown =
            depth < DEEPEST_INLINE && artifact.entities()[id as usize].size < self.wanted.limit(1 << 16);
        if !is_shown || artifact.normalize(&mut self.shared[side].scratch, id, &mut listing).is_err() {
            return format!("…#{:04x}", labels[id as usize] as u16).into();
        }
        let (mut text, mut at) = (String::new(), 0);
        for &(place, id) in (0..listing.lines.len()).flat_map(|line| listing.references(line)) {
            text += &lossy(&listing.text[std::mem::replace(&mut at, place as usize)..place as usize]);
            text += &self.reference_text(side, id, depth + 1);
        }
        let text = tidy(text + &lossy(&listing.text[at..]));
        self.shared[side].constants.entry((id, depth)).or_insert(text.into()).clone()
    }
}

impl<A: Presentation> Texts for Entities<'_, '_, A> {
    const SYNTAX: Syntax = A::SYNTAX;

    fn write(&mut self, side: Side, listing: &mut Listing) -> Result<()> {
        self.artifacts[side].normalize(&mut self.shared[side].scratch, self.ids[side], listing)
    }

    fn push_reference(&mut self, phrase: &mut Phrase, side: Side, id: Id, rival: Option<Id>) {
        if let Some(known) = self.shared[side].phrases.get(&id) {
            return phrase.append(known);
        }
        let (meaning, mut own) = (self.labels[side][id as usize] as u64, Phrase::default());
        match self.artifacts[side].show(id) {
            Shown::Name(name, class) => own.push(&name, class, meaning),
            Shown::Words(_) => {
                push_words(&mut own, &self.reference_text(side, id, 0), &A::SYNTAX, Class::Type)
            }
            Shown::Constant(_) => {
                let (mut text, width) =
                    (self.reference_text(side, id, 0).to_string(), self.wanted.limit(WIDEST_INLINE));
                if text.len() > width {
                    let rival =
                        rival.map(|rival| self.reference_text(side.other(), rival, 0)).unwrap_or_default();
                    let equal = crate::base::bytes::common_prefix(text.as_bytes(), rival.as_bytes());
                    let length = text.len().max(rival.len());
                    phrases::clip(
                        &mut text,
                        if equal > width * 2 / 3 && equal < length { equal - width / 3 } else { 0 },
                        width,
                    );
                }
                return phrase.push(&text, Class::Literal, meaning);
            }
        }
        phrase.append(self.shared[side].phrases.entry(id).or_insert(own));
    }

    fn own_name(&self, side: Side) -> Option<String> {
        if let Shown::Name(name, _) = self.artifacts[side].show(self.ids[side]) { Some(name) } else { None }
    }
}
