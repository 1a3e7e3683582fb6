//! Makes atoms of the data that no symbol holds.
//!
//! A nameless constant has no recorded size. It runs from the address that is taken to the next
//! address that anything uses, or, for a C string, to its terminator, since linkers share tails.

use super::list::{Atom, Atoms, Form, Use, next_table_boundary};
use super::tables;
use super::tables::{offset_table, relative_entries};
use crate::base::suffixes::without_suffixes;
use crate::formats::binary::code::instruction::Access;
use crate::formats::binary::image::Image;
use crate::formats::binary::image::address::{Fixup, Location, Target};
use crate::formats::binary::image::ledger::Ledger;
use crate::formats::binary::image::section::{Role, Section, starts_string};
use crate::formats::bytes_text::is_text;
use std::collections::BTreeMap;
use std::ops::Range;

/// No one reads a longer run of text as one string, and sharing tails would make them quadratic.
const LONGEST_SHARED_STRING: usize = 4096;

/// Whether `range` holds nothing but zeros that align what follows.
fn is_padding(section: &Section, range: Range<usize>) -> bool {
    range.len() <= section.most_padding_before(range.end)
        && section.slice(range.clone()).iter().all(|&byte| byte == 0)
        && section.fixups_in(range).is_empty()
}

/// What is known about the start of a constant.
#[derive(Clone, Copy, Default)]
struct Start {
    /// Its address is taken. Otherwise it is only read directly, and only ends the constant before it.
    is_taken: bool,
    is_offset_table: bool,
    /// The most that one instruction reads or writes there.
    width: usize,
    /// An instruction that takes its address.
    user: Option<Location>,
}

struct Finder<'f, 'a> {
    atoms: &'f mut Atoms<'a>,
    image: &'f Image<'a>,
    ledger: &'f Ledger<'f>,
    starts: BTreeMap<Location, Start>,
}

pub fn add<'a>(atoms: &mut Atoms<'a>, image: &Image<'a>, ledger: &Ledger, uses: Vec<Use>) {
    let mut finder = Finder { atoms, image, ledger, starts: BTreeMap::new() };
    let pointers = finder.pointers();
    let in_data = pointers.iter().map(|&place| (place, Access::Address));
    uses.iter()
        .map(|it| (it.place, it.access))
        .chain(in_data)
        .for_each(|(place, access)| finder.end_symbol_at(place, access));
    let loads = finder.note_uses(&uses);
    finder.note_taken(pointers);
    finder.read_named_tables();
    finder.add_constants();
    for ((place, size), float_size) in loads {
        let (atoms, start) = (&mut *finder.atoms, place.offset as usize);
        atoms.loads.insert((place, size), atoms.list.len());
        atoms.list.push(Atom::new(Form::Load { float_size }, place.section, start..start + size, true));
    }
    finder.add_leftovers();
}

impl<'a> Finder<'_, 'a> {
    fn is_claimed(&self, section: &Section, offset: usize) -> bool {
        let at = section.file_offset + offset;
        offset < section.bytes.len() && self.ledger.next(at..at + 1, true) == at
    }

    /// Every place that data or a table points to, and that a table describes.
    fn pointers(&self) -> Vec<Location> {
        let image = self.image;
        let in_data =
            image.sections.iter().filter(|section| section.role != Role::Code).flat_map(|section| {
                let is_open = |fixup: &&Fixup| {
                    !fixup.is_relative && (section.is_slots || !self.is_claimed(section, fixup.offset))
                };
                section.fixups.iter().filter(is_open).map(|fixup| fixup.target)
            });
        let records =
            image.facts.iter().map(|fact| &fact.record).chain(image.notes.iter().map(|note| &note.record));
        let targets = in_data.chain(records.flat_map(|record| record.targets()));
        targets
            .filter_map(Target::location)
            .filter(|place| image.sections[place.section].role.is_data())
            .collect()
    }

    /// Whether a constant can start there. An ordered section is compared whole instead.
    fn is_nameless(&self, place: Location) -> bool {
        let section = &self.image.sections[place.section];
        section.role.is_data()
            && !section.is_ordered
            && section.holds(place.offset)
            && self.atoms.holder_at(place).is_none()
    }

    /// A size that was inferred takes in the nameless constants that follow. A compiler would have folded
    /// a direct read from inside a constant, so such a use, a jump table or a string shows where it ends.
    fn end_symbol_at(&mut self, place: Location, access: Access) {
        let (section, offset) = (&self.image.sections[place.section], place.offset as usize);
        let may_hide_data =
            section.role == Role::Constants || section.role.is_data() && self.atoms.has_lost_symbols;
        let Some(index) = self.atoms.holder_at(place).filter(|_| may_hide_data) else {
            return;
        };
        let is_number = |size| section.fixups_in(offset..offset + size).is_empty();
        let is_another = match access {
            _ if self.atoms.has_lost_symbols => true,
            Access::Memory { size, .. } => is_number(size),
            Access::OffsetTable => true,
            _ => is_number(2) && starts_string(section, offset),
        };
        let atom = &mut self.atoms.list[index];
        if is_another && !atom.is_exact && offset > atom.range.start {
            atom.range.end = offset;
        }
    }

    /// Gives the constants that are read directly, by place and size, with the size of their floats.
    fn note_uses(&mut self, uses: &[Use]) -> BTreeMap<(Location, usize), usize> {
        let mut loads = BTreeMap::new();
        for &Use { place, access, user } in uses {
            match access {
                _ if !self.is_nameless(place) => {}
                Access::Memory { size, float_size }
                    if self.image.sections[place.section].role == Role::Constants =>
                {
                    loads.insert((place, size), float_size);
                    self.starts.entry(place).or_default();
                }
                Access::Memory { size, .. } => {
                    let start = self.starts.entry(place).or_default();
                    (start.is_taken, start.width) = (true, start.width.max(size));
                }
                _ if self.is_end_of_symbol(place) || self.is_inside_slot(place) => {}
                _ => {
                    let start = self.starts.entry(place).or_default();
                    (start.is_taken, start.user) = (true, Some(user));
                    start.is_offset_table |= access == Access::OffsetTable;
                }
            }
        }
        // Each slot stands alone, also one that the linker has left unused.
        for (index, section) in self.image.sections.iter().enumerate().filter(|(_, it)| it.role.is_data()) {
            for place in section.starts.iter().map(|&offset| Location::new(index, offset)) {
                let offset = place.offset as usize;
                let is_described =
                    || section.is_slots || !self.image.notes_in(index, offset..offset + 1).is_empty();
                if self.is_nameless(place) && is_described() {
                    self.starts.entry(place).or_insert(Start { is_taken: true, ..Start::default() });
                }
            }
        }
        loads
    }

    fn is_inside_slot(&self, place: Location) -> bool {
        let section = &self.image.sections[place.section];
        section.is_slots && section.starts.binary_search(&(place.offset as usize)).is_err()
    }

    /// Whether an address is that just past a symbol, with only padding there.
    fn is_end_of_symbol(&self, place: Location) -> bool {
        let (section, offset) = (&self.image.sections[place.section], place.offset as usize);
        self.atoms
            .holder_before(place)
            .is_some_and(|it| self.atoms.list[it].is_exact && self.atoms.list[it].range.end == offset)
            && section.starts.binary_search(&offset).is_err()
            && self.atoms.next_holder(place).is_some_and(|next| is_padding(section, offset..next))
    }

    fn note_taken(&mut self, places: impl IntoIterator<Item = Location>) {
        for place in places {
            if self.is_nameless(place) && !self.is_end_of_symbol(place) {
                self.starts.entry(place).or_default().is_taken = true;
            }
        }
    }

    fn read_named_tables(&mut self) {
        let (image, mut targets) = (self.image, Vec::new());
        for atom in self.atoms.list.iter_mut().filter(|atom| image.sections[atom.section].role.is_data()) {
            let Form::Symbol(symbol) = atom.form else { continue };
            // LLVM turns a private table of pointers into one of offsets, and names it so.
            let name = without_suffixes(&image.symbols[symbol].name);
            // In an object, offsets within one section need no relocations.
            let is_resolved =
                image.is_linked || image.sections[atom.section].fixups_in(atom.range.clone()).is_empty();
            let has_offsets = is_resolved && (name.ends_with(b".rel") || name.starts_with(b"reltable."));
            atom.entries = if has_offsets { offset_table } else { relative_entries }(
                image,
                atom.start(),
                atom.range.clone(),
            );
            targets.extend(atom.entries.iter().filter_map(|entry| entry.target.location()));
        }
        self.note_taken(targets);
        for index in 0..if image.is_linked && image.machine.is_some() { self.atoms.list.len() } else { 0 } {
            if let atom @ Atom { form: Form::Symbol(_), .. } = &self.atoms.list[index]
                && atom.entries.is_empty()
            {
                self.atoms.list[index].entries = tables::of_functions(image, self.atoms, atom);
            }
        }
    }

    /// The offset of the first use, symbol or table after `start`, or else the end of its section.
    fn end_of(&self, start: Location) -> usize {
        let section = &self.image.sections[start.section];
        // One access can span several addresses that are used, which then lie in one variable.
        let mut reach = start.offset.saturating_add(self.starts[&start].width.max(1) as i64);
        let mut later =
            self.starts.range(start.plus(1)..).take_while(|(place, _)| place.section == start.section);
        let used = later.find(|(place, it)| {
            reach = reach.max(if place.offset < reach { place.offset + it.width as i64 } else { 0 });
            place.offset >= reach
        });
        let ends =
            used.map(|(place, _)| place.offset as usize).into_iter().chain(self.atoms.next_holder(start));
        next_table_boundary(section, self.ledger, start.offset as usize..ends.fold(section.size, usize::min))
    }

    fn taken(&self) -> Vec<(Location, Start)> {
        self.starts
            .iter()
            .filter(|(_, start)| start.is_taken)
            .map(|(place, start)| (*place, *start))
            .collect()
    }

    fn add_constants(&mut self) {
        let (image, mut tables) = (self.image, BTreeMap::new());
        for (place, start) in self.taken() {
            let read = if start.is_offset_table && image.is_linked { offset_table } else { relative_entries };
            let entries = read(image, place, place.offset as usize..self.end_of(place));
            tables.extend((!entries.is_empty()).then_some((place, entries)));
        }
        self.note_taken(
            tables.values().flatten().filter_map(|entry: &Fixup| entry.target.location()).collect::<Vec<_>>(),
        );
        let (first, mut variable_end) = (self.atoms.list.len(), None);
        for (place, start) in self.taken() {
            if variable_end > Some(place) {
                continue;
            }
            let end = self.end_of(place);
            variable_end = (start.width > 0).then(|| Location::new(place.section, end));
            let mut atom = constant(image, place, end, tables.remove(&place).unwrap_or_default());
            let fixups = if atom.entries.is_empty() {
                image.sections[place.section].fixups_in(atom.range.clone())
            } else {
                &atom.entries
            };
            let case =
                fixups.first().filter(|it| it.offset == atom.range.start).and_then(|it| it.target.location());
            let function = start.user.and_then(|user| self.atoms.holder_at(user));
            if case.is_some_and(|case| {
                function.is_some_and(|it| {
                    self.atoms.holder_at(case) == function && self.atoms.list[it].start() != case
                })
            }) {
                atom.form = Form::JumpTable;
                self.atoms.jump_tables.insert(place, self.atoms.list.len());
            }
            self.atoms.list.push(atom);
        }
        self.atoms.constants = first..self.atoms.list.len();
    }

    /// Makes an atom of each run that nothing has accounted for and that is no padding.
    fn add_leftovers(&mut self) {
        let (image, atoms) = (self.image, &mut *self.atoms);
        let has_bytes = |atom: &&Atom| !matches!(atom.form, Form::Alias { .. });
        let mut held: Vec<(Location, usize)> =
            atoms.list.iter().filter(has_bytes).map(|it| (it.start(), it.range.end + it.trailer)).collect();
        held.sort_unstable();
        let (mut held, first) = (&held[..], atoms.list.len());
        for (index, section) in image.sections.iter().enumerate() {
            let own;
            (own, held) = held.split_at(held.partition_point(|(start, _)| start.section == index));
            let size = match section.role {
                Role::Table => section.bytes.len(),
                _ if section.role.is_data() && !section.is_ordered => section.size,
                _ => continue,
            };
            let (mut at, mut runs) = (0, Vec::new());
            for (start, end) in
                own.iter().map(|&(start, end)| (start.offset as usize, end)).chain([(size, size)])
            {
                let [from, to] =
                    [at, start].map(|offset| section.file_offset + offset.min(section.bytes.len()));
                runs.extend(
                    self.ledger
                        .unclaimed(from..to)
                        .map(|run| run.start - section.file_offset..run.end - section.file_offset),
                );
                // The rest is filled with zeros when it is loaded.
                match runs.last_mut() {
                    _ if start <= at.max(section.bytes.len()) => {}
                    Some(last) if last.end == section.bytes.len() && at < last.end => last.end = start,
                    _ => runs.push(at.max(section.bytes.len())..start),
                }
                at = at.max(end);
            }
            for mut run in runs {
                if section.role.is_data() && is_padding(section, run.clone()) {
                    atoms.padding.push(section.slice(run));
                    continue;
                }
                // Zeros before a string cannot be part of it.
                let text =
                    run.start + crate::base::bytes::run_length(section.slice(run.clone()), |byte| byte == 0);
                let is_string =
                    section.slice(text..run.end).first_chunk::<4>().is_some_and(|start| is_text(start));
                if section.role.is_data() && is_string && is_padding(section, run.start..text) {
                    run.start = text;
                }
                atoms.list.push(Atom::new(Form::Leftover, index, run, section.role == Role::Table));
            }
        }
        atoms.leftovers = first..atoms.list.len();
    }
}

fn constant<'a>(image: &Image<'a>, start: Location, next_use: usize, entries: Vec<Fixup<'a>>) -> Atom<'a> {
    let section = &image.sections[start.section];
    let mut atom =
        Atom { entries, ..Atom::new(Form::Constant, start.section, start.offset as usize..next_use, false) };
    let range = atom.range.clone();
    let ahead = section.slice(range.start..range.end.max(range.start + LONGEST_SHARED_STRING));
    let length = memchr::memchr(0, ahead).filter(|&length| is_text(&ahead[..length]));
    let is_plain = |length: &usize| {
        section.role == Role::Constants
            && section.fixups_in(range.start..range.end.max(range.start + length)).is_empty()
    };
    if let Some(length) = length.filter(is_plain).filter(|_| atom.entries.is_empty()) {
        let rest = section.slice((range.start + length).min(range.end)..range.end);
        // Wide characters and small numbers are a letter and zeros, again and again.
        let words = || rest.split(|&byte| byte == 0).filter(|word| !word.is_empty());
        // A table of numbers would be aligned.
        let is_before_numbers =
            length >= 2 && words().next().is_some() && !image.address(start).is_multiple_of(4);
        if length >= range.len() && !image.has_rust {
            atom.range.end = range.start + length + 1;
        } else if words().all(is_text) && words().any(|word| word.len() > 2 || length > 2)
            || is_before_numbers
        {
            (atom.range.end, atom.trailer) = (range.start + length + 1, rest.len() - 1);
        }
    }
    atom
}
