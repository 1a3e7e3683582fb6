//! One image of a file, divided, with the ids of its entities.

use super::atoms::list::Atoms;
use super::image::Image;
use super::image::address::Location;
use super::templates::Templates;
use crate::base::suffixes::{stem, without_suffixes};
use crate::model::entity::Id;
use foldhash::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use xxhash_rust::xxh3::Xxh3Default;

pub struct Part<'a> {
    pub image: &'a Image<'a>,
    pub atoms: Atoms<'a>,
    pub(super) templates: &'a Templates,
    /// The id of its first atom.
    pub(super) first: Id,
    /// The ids of each section and of its alignment.
    pub(super) sections: Vec<[Option<Id>; 2]>,
    /// What a relocation's name leads to: an import, or a symbol that is not local.
    pub by_name: HashMap<&'a [u8], Id>,
    pub(super) placement: OnceLock<u64>,
    pub(super) layouts: Vec<OnceLock<u64>>,
}

/// A place in a whole file. Only in one space do distances mean anything: a linked image, or an object's section.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub space: (Id, usize),
    pub address: u64,
}

impl<'a> Part<'a> {
    pub fn spot(&self, place: Location) -> Spot {
        let section = &self.image.sections[place.section];
        let is_apart = !self.image.is_linked || section.is_thread_local;
        Spot {
            space: (self.first, if is_apart { place.section + 1 } else { 0 }),
            address: section.address.saturating_add_signed(place.offset),
        }
    }

    pub fn id_of_atom(&self, index: usize) -> Id {
        self.first + index as Id
    }

    pub fn id_of_section(&self, index: usize) -> Option<Id> {
        self.sections.get(index)?[0]
    }

    pub fn id_of_alignment(&self, index: usize) -> Option<Id> {
        self.sections[index][1]
    }

    /// Empty for an atom without a symbol.
    pub fn name_of_atom(&self, index: usize) -> &'a [u8] {
        self.atoms.list[index].symbol().map_or(b"", |symbol| &self.image.symbols[symbol].name)
    }

    pub fn section_key(&self, index: usize) -> &'a str {
        let section = &self.image.sections[index];
        &section.name[..section.own_name_length.unwrap_or(section.name.len())]
    }

    /// A hash of a section's bytes, and of where its symbols lie.
    pub fn layout_of(&self, section: usize) -> u64 {
        *self.layouts[section].get_or_init(|| {
            let (mut hasher, own) = (Xxh3Default::new(), &self.image.sections[section]);
            (own.bytes, own.size).hash(&mut hasher);
            for holder in self.atoms.holders_in(section) {
                (stem(self.name_of_atom(holder)), &self.atoms.list[holder].range).hash(&mut hasher);
            }
            hasher.finish()
        })
    }

    /// A hash of where every section and symbol lies.
    pub fn placement(&self) -> u64 {
        *self.placement.get_or_init(|| {
            let mut hasher = Xxh3Default::new();
            let sections = self.image.sections.iter().filter(|it| it.role.is_content() || it.is_mapped);
            sections.for_each(|section| (section.address, section.size).hash(&mut hasher));
            for symbol in &self.image.symbols {
                (without_suffixes(&symbol.name), self.image.address(symbol.place), symbol.size)
                    .hash(&mut hasher);
            }
            hasher.finish()
        })
    }
}
