//! Writes one entity of a binary to a sink, with every address replaced by what it means.
//! Positions are offsets from its start.

use crate::base::bytes::lossy;
use crate::base::suffixes::stem;
use crate::formats::binary::atoms::list::{Atom, Form};
use crate::formats::binary::code::instruction::{Access, Function, Operand};
use crate::formats::binary::image::address::{IMAGE_BASE, Location, Target};
use crate::formats::binary::image::frames::{frame_rows, show_frame_rules};
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::Role;
use crate::formats::binary::outline::Outline;
use crate::formats::binary::part::Part;
use crate::formats::binary::templates::Decoded;
use crate::formats::bytes_text;
use crate::formats::bytes_text::{hex, is_text};
use crate::model::sink::{LineRole, Sink};
use std::ops::Range;

const TABLE_END: &[u8] = b"__TMC_END__";

pub struct Emitter<'e, 'a, S> {
    pub(super) part: &'a Part<'a>,
    pub(super) sink: &'e mut S,
    /// The function being written.
    pub(super) function: Option<(Function<'a, 'a>, &'e Outline)>,
    /// Records are compared but not shown, as in a constant that is shown where it is used.
    is_terse: bool,
}

fn show_loaded(bytes: &[u8], float_size: usize) -> String {
    let floats: Vec<String> = match float_size {
        4 => bytes.as_chunks().0.iter().map(|&float| format!("{:?}", f32::from_le_bytes(float))).collect(),
        8 => bytes.as_chunks().0.iter().map(|&float| format!("{:?}", f64::from_le_bytes(float))).collect(),
        _ => Vec::new(),
    };
    match floats.join(", ") {
        text if !text.is_empty() && !text.contains("NaN") => text,
        _ if bytes.len() > 2 && is_text(bytes) && bytes.is_ascii() => format!("{:?}", lossy(bytes)),
        _ => hex(bytes),
    }
}

impl<'e, 'a, S: Sink> Emitter<'e, 'a, S> {
    pub fn new(part: &'a Part<'a>, sink: &'e mut S, is_terse: bool) -> Self {
        Self { part, sink, function: None, is_terse }
    }

    pub(super) fn remark(&mut self, text: impl FnOnce() -> String) {
        if self.sink.shows_line() {
            self.sink.remark(text().as_bytes());
        }
    }

    pub(super) fn number(&mut self, number: u64) {
        self.sink.hidden(&number.to_le_bytes());
    }

    /// A number that means the same on both sides only if it is equal and nothing has moved.
    pub(super) fn unverified(&mut self, value: u64, reason: &'static str) {
        self.sink.uncertain([value, self.part.placement()].map(u64::to_le_bytes).as_flattened(), reason);
    }

    pub(super) fn offset(&mut self, offset: i64) {
        self.number(offset as u64);
        if offset != 0 {
            self.remark(|| format!("{}{:#x}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()));
        }
    }

    pub(super) fn atom(&mut self, index: usize, location: Location) {
        self.sink.reference(self.part.id_of_atom(index));
        self.offset(location.offset.wrapping_sub(self.part.atoms.list[index].range.start as i64));
    }

    fn section(&mut self, index: usize) {
        match self.part.id_of_section(index) {
            Some(id) => self.sink.reference(id),
            None => self.sink.text(self.part.image.sections.get(index).map_or("", |it| &it.name).as_bytes()),
        }
    }

    fn named(&mut self, name: &[u8], offset: i64) {
        match self.part.by_name.get(name) {
            Some(&id) => self.sink.reference(id),
            None => self.sink.text(name),
        }
        self.offset(offset);
        if name == IMAGE_BASE && self.part.image.has_unmarked_offsets && self.function.is_some() {
            self.unverified(0, "it adds plain numbers to the image's base");
        }
    }

    pub(super) fn target(&mut self, target: Target<'a>, access: Access) {
        // A digest has no labels, and counts the instructions instead.
        let own = self.function.and_then(|(function, outline)| match function.offset_of(target)? {
            offset if S::SHOWS => outline.label_at(offset),
            offset => outline.skeleton.later_instruction_at(offset).map(|it| it as usize),
        });
        match (target, own) {
            (_, Some(label)) => self.label(label, false),
            (Target::At(location), _) => self.location(location, access),
            (Target::Named(name, offset), _) => self.named(name, offset),
            (Target::Derived, _) => self.sink.text(b"n"),
            (Target::Unknown(address), _) => {
                self.sink.text(b"?");
                self.unverified(address, "it refers to an address whose meaning is not known");
            }
        }
    }

    fn location(&mut self, location: Location, access: Access) {
        let Part { image, atoms, .. } = self.part;
        let (section, offset) = (&image.sections[location.section], location.offset as usize);
        let loaded = || {
            if let Access::Memory { size, .. } = access {
                atoms.loads.get(&(location, size)).copied()
            } else {
                None
            }
        };
        if let Some(index) = atoms.holder_at(location).or_else(loaded).or_else(|| atoms.constant_at(location))
        {
            let is_own_table = self
                .function
                .and_then(|(_, outline)| outline.tables.iter().position(|&table| table == index));
            return match is_own_table {
                Some(number) => self.sink.text(format!("table{number}").as_bytes()),
                None => self.atom(index, location),
            };
        }
        let is_marked = || image.markers.iter().any(|(address, _)| *address == image.address(location));
        let is_section_end =
            offset == section.size && (section.is_ordered || !section.role.is_content() || is_marked());
        let ending = atoms
            .holder_before(location)
            .filter(|&index| atoms.list[index].range.end == offset && !is_section_end);
        // In an object file, a table's biased base can lie outside its section. A place before that is counted
        // from its first symbol, and a place after it from its only one.
        let first = || {
            let index = atoms.holder_at(Location { offset: 0, ..location })?;
            (location.offset < 0 || offset > section.size && atoms.list[index].range.end == section.size)
                .then_some(index)
        };
        if let Some(index) = ending.or_else(first) {
            return self.atom(index, location);
        }
        // Only a table's terminator follows some markers.
        let rest = section
            .bytes
            .get(offset..)
            .filter(|rest| section.role == Role::Table && rest.iter().all(|&byte| byte == 0));
        if offset > 0 && (offset == section.size || rest.is_some()) {
            self.sink.text(b"the end of ");
            self.section(location.section);
            return self.offset(location.offset - section.size as i64);
        }
        self.section(location.section);
        if section.size == 0 || !section.role.is_content() || section.is_ordered && section.role.is_data() {
            self.offset(location.offset);
        } else {
            // A relocation leads nowhere but into its own section.
            let layout =
                if image.is_linked { self.part.placement() } else { self.part.layout_of(location.section) };
            let meaning = [location.offset as u64, layout].map(u64::to_le_bytes);
            self.sink.uncertain(meaning.as_flattened(), "it refers to a place that no symbol holds");
        }
    }

    pub(super) fn operand(&mut self, operand: &Operand<'a>, name: &[u8]) {
        if operand.is_completed_later() {
            return self.sink.remark(b"page");
        }
        self.number(operand.kind);
        let image = self.part.image;
        match operand.target {
            Target::At(location)
                if operand.access == Access::Partial && self.part.atoms.holder_at(location).is_none() =>
            {
                self.sink.text(b"page");
                // The instruction that completes it has a relocation to the same place, or this one differs.
                let is_completed = self
                    .function
                    .is_some_and(|(_, outline)| outline.completed.binary_search(&location).is_ok());
                if !is_completed {
                    self.unverified(
                        location.offset as u64,
                        "it takes the page of a place that it does not use",
                    );
                }
            }
            // The start-up code takes the size of an empty table, at whose address anything may lie.
            target if name.ends_with(b"register_tm_clones") && image.is_at_marker(target, TABLE_END) => {
                self.named(TABLE_END, 0)
            }
            target => self.target(target, operand.access),
        }
    }

    pub(super) fn label(&mut self, number: usize, is_definition: bool) {
        let shown = self.function.filter(|_| self.sink.shows_line());
        let name = shown.map(|(_, outline)| format!(".L{:x}", outline.labels[number])).unwrap_or_default();
        self.sink.local(number as u32, name.as_bytes(), is_definition);
    }

    /// Writes any atom. `decoded` is a buffer.
    pub fn whole_atom(mut self, atom: &'a Atom<'a>, decoded: &'e mut Decoded<'a>) {
        let image = self.part.image;
        let (section, symbol) =
            (&image.sections[atom.section], atom.symbol().map(|index| &image.symbols[index]));
        match atom.form {
            Form::Alias { holder, .. } => {
                self.sink.text(b"another name for ");
                self.atom(holder, atom.start());
                self.sink.text(format!(" ({} bytes)", atom.range.len()).as_bytes());
                self.sink.end_line(0);
            }
            Form::Load { float_size } if section.fixups_in(atom.range.clone()).is_empty() => {
                self.sink.hidden(section.slice(atom.range.clone()));
                self.remark(|| show_loaded(section.slice(atom.range.clone()), float_size));
            }
            _ if section.role != Role::Code => self.data(atom),
            _ if image.machine.is_none() => self.undecoded(atom),
            _ => self.code(atom, decoded, symbol.map_or(b"", |symbol| &symbol.name)),
        }
        if let Some(symbol) = symbol {
            self.record(&symbol.record, 0);
            if self.is_terse {
                self.sink.hidden(&stem(&symbol.name));
            }
        }
        if self.is_terse {
            self.part.id_of_section(atom.section).into_iter().for_each(|id| self.sink.dependency(id));
        } else {
            self.sink.text(b"in ");
            self.section(atom.section);
        }
        self.sink.end_line(atom.range.len() as u64);
        if !matches!(atom.form, Form::Alias { .. }) {
            self.notes(atom.section, atom.range.clone());
        }
        let earlier = &image.unwind_ranges[..image.unwind_ranges.partition_point(|it| it.0 <= atom.start())];
        if let Some((_, record)) = earlier.last().filter(|it| atom.form == Form::Code && it.0 != atom.start())
        {
            self.record(record, 0);
        }
    }

    fn notes(&mut self, section: usize, range: Range<usize>) {
        let notes = self.part.image.notes_in(section, range.clone());
        for follows_from_code in [false, true] {
            if follows_from_code {
                self.sink.role(LineRole::Appendix);
            }
            for note in notes.iter().filter(|note| note.follows_from_code == follows_from_code) {
                let origin = note.place.offset as u64 - range.start as u64;
                if origin > 0 {
                    self.record(Record::default().position("from", 0), origin);
                }
                self.record(&note.record, origin);
            }
        }
    }

    /// An atom of unknown size is at least `content` bytes long, and is followed by no more than padding.
    pub(super) fn extent(&mut self, atom: &Atom, content: usize) {
        let (section, size) = (&self.part.image.sections[atom.section], atom.range.len());
        let padding =
            if atom.range.end < section.size { section.most_padding_before(atom.range.end) } else { 0 };
        self.sink.extent(content.max(size.saturating_sub(padding))..=size);
    }

    /// A section's header and, where the program can see their order, its contents.
    pub fn whole_section(&mut self, index: usize) {
        let Part { image, atoms, .. } = self.part;
        let section = &image.sections[index];
        self.sink.hidden(self.part.section_key(index).as_bytes());
        self.record(&section.record, 0);
        match self.part.id_of_alignment(index) {
            Some(id) => self.sink.dependency(id),
            None => self.alignment(index),
        }
        self.sink.end_line(0);
        if !section.is_ordered {
            return;
        }
        for holder in atoms.holders_in(index) {
            self.sink.reference(self.part.id_of_atom(holder));
            self.offset(if section.role == Role::Code { 0 } else { atoms.list[holder].range.start as i64 });
            self.sink.end_line(atoms.list[holder].range.start as u64);
        }
        if section.role.is_data() {
            self.pointers_and_bytes(index, 0..section.size, &section.fixups, true);
            self.sink.text(format!("({} bytes)", section.size).as_bytes());
            self.sink.end_line(section.size as u64);
            // Another program may know how to read addresses in it that nothing marks.
            if image.machine.is_none()
                && image.is_linked
                && section.fixups.is_empty()
                && section.name != ".interp"
            {
                self.unverified(0, "its surroundings differ, and it may hold addresses");
            }
            self.notes(index, 0..section.size);
        }
    }

    pub fn alignment(&mut self, section: usize) {
        self.record(Record::default().number("aligned to", self.part.image.sections[section].alignment), 0);
    }

    fn position(&mut self, offset: u64) {
        let (count, rest) =
            self.function.map_or((0, offset), |(_, outline)| outline.skeleton.position(offset));
        self.sink.hidden([count, rest].map(u64::to_le_bytes).as_flattened());
        let is_terse = self.is_terse;
        self.remark(|| {
            if is_terse {
                String::new()
            } else if count + rest == 0 {
                "its start ".into()
            } else if rest == 0 {
                format!("instruction {count} ")
            } else {
                format!("+{offset:#x} ")
            }
        });
    }

    pub(super) fn shown(&mut self, text: impl FnOnce() -> String) {
        if !self.is_terse {
            self.remark(|| text() + " ");
        }
    }

    /// `origin` is how far into the function the record's positions start.
    pub fn record(&mut self, record: &Record<'a>, origin: u64) {
        for piece in &record.0 {
            match piece {
                Piece::Text(text) => {
                    self.sink.hidden(text);
                    self.sink.hidden(b"\0");
                    self.shown(|| lossy(text));
                }
                Piece::Number(number) => {
                    self.number(*number);
                    self.shown(|| if *number < 10 { number.to_string() } else { format!("{number:#x}") });
                }
                Piece::Hidden(number) => self.number(*number),
                Piece::Bytes(bytes) if self.is_terse => self.sink.hidden(bytes),
                Piece::Bytes(bytes) => bytes_text::write(bytes, 0, self.sink),
                Piece::Target(target) => {
                    self.target(*target, Access::Address);
                    self.shown(String::new);
                }
                Piece::Section(index) => {
                    self.section(*index);
                    self.shown(String::new);
                }
                Piece::Position(offset) => self.position(origin.wrapping_add(*offset)),
                Piece::Frames(program, step) => {
                    for (offset, rules) in frame_rows(program, *step) {
                        self.shown(|| "unwind at".into());
                        self.position(origin.wrapping_add(offset));
                        self.sink.hidden(rules);
                        self.shown(|| show_frame_rules(rules));
                        self.sink.end_line(origin.wrapping_add(offset));
                    }
                }
                Piece::Unverified(value) => {
                    self.unverified(*value, "a size or a place in it does not follow from the contents")
                }
                Piece::EndLine => self.sink.end_line(origin),
            }
        }
    }
}
