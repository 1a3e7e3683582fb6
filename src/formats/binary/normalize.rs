//! Writes one entity of a binary to a sink, with every address replaced by what it means.
//! Positions are offsets from its start.

use super::atoms::list::{Atom, Form};
use super::code::instruction::{Access, Code, Function, Operand, TARGET_MARK};
use super::image::address::{Fixup, IMAGE_BASE, Location, Target};
use super::image::frames::{frame_rows, show_frame_rules};
use super::image::record::{Piece, Record};
use super::image::section::Role;
use super::outline::Outline;
use super::part::Part;
use crate::base::bytes::lossy;
use crate::base::suffixes::stem;
use crate::formats::bytes_text;
use crate::formats::bytes_text::{hex, is_text};
use crate::model::sink::{LineRole, Sink};
use std::ops::Range;

/// How far before a table the base from which it is indexed may lie.
const LARGEST_BIAS: usize = 256;

const TABLE_END: &[u8] = b"__TMC_END__";

pub struct Emitter<'e, 'a, S> {
    part: &'a Part<'a>,
    sink: &'e mut S,
    /// The function being written.
    function: Option<(Function<'a, 'a>, &'e Outline)>,
    /// Records are compared but not shown, as in a constant that is shown where it is used.
    is_terse: bool,
}

fn without_trailing_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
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

    fn remark(&mut self, text: impl FnOnce() -> String) {
        if self.sink.shows_line() {
            self.sink.remark(text().as_bytes());
        }
    }

    fn number(&mut self, number: u64) {
        self.sink.hidden(&number.to_le_bytes());
    }

    /// A number that means the same on both sides only if it is equal and nothing has moved.
    fn unverified(&mut self, value: u64, reason: &'static str) {
        self.sink.uncertain([value, self.part.placement()].map(u64::to_le_bytes).as_flattened(), reason);
    }

    fn offset(&mut self, offset: i64) {
        self.number(offset as u64);
        if offset != 0 {
            self.remark(|| format!("{}{:#x}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()));
        }
    }

    fn atom(&mut self, index: usize, location: Location) {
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

    fn target(&mut self, target: Target<'a>, access: Access) {
        let own = self.function.and_then(|(function, outline)| outline.label_at(function.offset_of(target)?));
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
        // In an object file, a place before a section is counted from its first symbol.
        let first = || atoms.holder_at(Location { offset: 0, ..location }).filter(|_| location.offset < 0);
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
            self.unverified(location.offset as u64, "it refers to a place that no symbol holds");
        }
    }

    fn operand(&mut self, operand: &Operand<'a>, name: &[u8]) {
        // In a linked file, the instruction that completes the address carries it.
        if operand.access == Access::Partial && operand.kind == 0 {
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

    fn label(&mut self, number: usize, is_definition: bool) {
        let offset = self.function.map_or(0, |(_, outline)| outline.labels[number]);
        let name = if self.sink.shows_line() { format!(".L{offset:x}") } else { String::new() };
        self.sink.local(number as u32, name.as_bytes(), is_definition);
    }

    /// Writes any atom. `code` and `outline` are buffers.
    pub fn whole_atom(mut self, atom: &'a Atom<'a>, code: &mut Code<'a>, outline: &'e mut Outline) {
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
            _ => {
                let function = Function::new(image, atom.section, atom.range.clone());
                function.decode(code);
                outline.read(&function, &self.part.atoms, code);
                self.function = Some((function, outline));
                self.code(atom, code, symbol.map_or(b"", |symbol| &symbol.name));
            }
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

    fn code(&mut self, atom: &'a Atom<'a>, code: &Code<'a>, name: &[u8]) {
        let Some((function, outline)) = self.function else { return };
        let (mut operands, mut next_label) = (&code.operands[..], 0);
        for &index in &outline.kept {
            let instruction = &code.instructions[index];
            let position = instruction.offset as u64;
            if outline.labels.get(next_label) == Some(&instruction.offset) {
                self.sink.role(LineRole::Label);
                self.label(next_label, true);
                self.sink.text(b":");
                self.sink.end_line(position);
                next_label += 1;
            }
            let own;
            (own, operands) =
                operands.split_at(operands.iter().take_while(|operand| operand.instruction == index).count());
            self.sink.encoding(&instruction.masked, || function.without_registers(instruction, own));
            if outline.keeps_distances {
                self.sink.hidden(&[instruction.length]);
            }
            let text = self.sink.shows_line().then(|| function.show(instruction, own));
            let mut pieces = text.iter().flat_map(|text| text.split(TARGET_MARK));
            for operand in own {
                self.remark(|| pieces.next().unwrap_or(" ").into());
                self.operand(operand, name);
            }
            self.remark(|| pieces.collect());
            self.sink.end_line(position);
        }
        self.sink.role(LineRole::Footer);
        let Part { image, atoms, .. } = self.part;
        let section = &image.sections[atom.section];
        if code.end < function.bytes.len() {
            let rest = atom.range.start + code.end..atom.range.end;
            self.pointers_and_bytes(atom.section, rest.clone(), section.fixups_in(rest), true);
        } else if !atom.is_exact {
            self.extent(atom, outline.length);
        }
        for (number, &table) in outline.tables.iter().enumerate() {
            self.sink.text(format!("table{number}:").as_bytes());
            self.sink.end_line(function.bytes.len() as u64);
            self.data(&atoms.list[table]);
            self.part
                .id_of_section(atoms.list[table].section)
                .into_iter()
                .for_each(|id| self.sink.dependency(id));
            self.sink.end_line(function.bytes.len() as u64);
        }
        self.other_variables(atom, code);
    }

    /// What the code reaches, or may reach, without naming it.
    fn other_variables(&mut self, atom: &Atom, code: &Code) {
        let Part { image, atoms, .. } = self.part;
        let next = |place: &Location| Some(Location::new(place.section, atoms.next_holder(*place)?));
        let used = |(anchor, offsets): &(Location, Range<i64>)| {
            let (anchor, end) = (*anchor, anchor.plus(offsets.end));
            std::iter::successors(Some(anchor.plus(offsets.start)), next)
                .take_while(move |&it| it < end)
                .map(move |it| (anchor, it))
        };
        for (anchor, place) in code.anchored.iter().flat_map(used) {
            if let Some(holder) = atoms.holder_at(place).filter(|&it| {
                image.sections[place.section].role.is_data() && Some(it) != atoms.holder_at(anchor)
            }) {
                self.sink.text(b"through an anchor: ");
                self.atom(holder, place);
                self.sink.end_line(atom.range.len() as u64);
            }
        }
        for &base in &code.indexed {
            let is_inside = atoms.holder_before(base).is_some_and(|it| atoms.list[it].start() != base)
                && atoms.constant_at(base).is_none();
            let next = atoms
                .next_holder(base)
                .filter(|&next| is_inside && next - base.offset as usize <= LARGEST_BIAS);
            let name = next
                .and_then(|next| atoms.holder_at(Location::new(base.section, next)))
                .map(|it| stem(self.part.name_of_atom(it)));
            self.sink.uncertain(
                &name.unwrap_or_default(),
                "it indexes from an address that may be meant for the variable after it, which is another",
            );
        }
        let holder_name = |place: Location| atoms.holder_at(place).map(|index| self.part.name_of_atom(index));
        for &place in &code.possible_targets {
            let offset =
                atoms.holder_at(place).map_or(0, |index| place.offset - atoms.list[index].range.start as i64);
            let meaning = [holder_name(place).unwrap_or_default(), &offset.to_le_bytes()].concat();
            self.sink.uncertain(&meaning, "a number in it may be the place of a variable that has moved");
        }
        if code.falls_through && atom.form != Form::Stub {
            let end = Location::new(atom.section, atom.range.end);
            let next = atoms
                .holder_at(end)
                .or_else(|| atoms.holder_at(Location::new(atom.section, atoms.next_holder(end)?)));
            let name = next.map_or(&b"<end>"[..], |index| self.part.name_of_atom(index));
            let traps = matches!(image.bytes_from(end).first(), Some(0xcc | 0xd4 | 0))
                && next != atoms.holder_at(end);
            self.sink.uncertain(
                &[if traps { b"!" } else { b">" }, name].concat(),
                "its last instruction runs on into other code",
            );
        }
    }

    /// An atom of unknown size is at least `content` bytes long, and is followed by no more than padding.
    fn extent(&mut self, atom: &Atom, content: usize) {
        let (section, size) = (&self.part.image.sections[atom.section], atom.range.len());
        let padding =
            if atom.range.end < section.size { section.most_padding_before(atom.range.end) } else { 0 };
        self.sink.extent(content.max(size.saturating_sub(padding))..=size);
    }

    /// Without a decoder, only a change of size or of what is referred to is surely real.
    fn undecoded(&mut self, atom: &'a Atom<'a>) {
        const REASON: &str = "its bytes or its surroundings differ, and its code was not decoded";
        let section = &self.part.image.sections[atom.section];
        let size = if atom.is_exact { atom.range.len().to_string() } else { "some".into() };
        self.sink.text(format!("{size} bytes of code that was not decoded").as_bytes());
        self.sink.end_line(0);
        self.sink.uncertain(section.slice(atom.range.clone()), REASON);
        // Code that has a section to itself reaches all else through relocations.
        if atom.range.len() < section.size || self.part.image.is_linked {
            self.unverified(atom.range.len() as u64, REASON);
        }
        for fixup in section.fixups_in(atom.range.clone()) {
            self.sink.uncertain(
                [fixup.kind, (fixup.offset - atom.range.start) as u64].map(u64::to_le_bytes).as_flattened(),
                REASON,
            );
            self.target(fixup.target, Access::Address);
            self.sink.end_line(0);
        }
    }

    /// Gives the length of the content, which unless `is_exact` is without its last zeros.
    fn pointers_and_bytes(
        &mut self,
        section: usize,
        range: Range<usize>,
        fixups: &[Fixup<'a>],
        is_exact: bool,
    ) -> usize {
        let section = &self.part.image.sections[section];
        let position = |offset: usize| (offset - range.start) as u64;
        let mut at = range.start;
        for fixup in fixups {
            bytes_text::write(section.slice(at..fixup.offset), position(at), self.sink);
            if fixup.offset < at || fixup.offset > section.bytes.len() {
                self.number(position(fixup.offset));
            }
            if self.function.is_some() && fixup.size > 0 {
                self.remark(|| format!("case {}: ", position(fixup.offset) / fixup.size as u64));
            }
            self.sink.text(if fixup.size == 8 { b"&" } else { b"~" });
            self.number(fixup.kind ^ fixup.size as u64);
            self.target(fixup.target, Access::Address);
            self.sink.remark(b" ");
            self.sink.end_line(position(fixup.offset));
            at = at.max(fixup.offset + fixup.size);
        }
        let rest = section.slice(at..range.end);
        let rest = if is_exact { rest } else { without_trailing_zeros(rest) };
        bytes_text::write(rest, position(at), self.sink);
        (at + rest.len()).min(range.end) - range.start
    }

    fn data(&mut self, atom: &'a Atom<'a>) {
        let image = self.part.image;
        let (section, range) = (&image.sections[atom.section], atom.range.clone());
        let fixups = if atom.entries.is_empty() { section.fixups_in(range.clone()) } else { &atom.entries };
        let is_blank = || section.slice(range.clone()).iter().all(|&byte| byte == 0);
        let mut content = 0;
        if image.machine.is_none()
            && image.is_linked
            && section.role.is_data()
            && fixups.is_empty()
            && !is_blank()
        {
            const REASON: &str = "its bytes or its surroundings differ, and it may hold addresses";
            self.sink.uncertain(section.slice(range.clone()), REASON);
            self.unverified(0, REASON);
        } else {
            content = self.pointers_and_bytes(atom.section, range.clone(), fixups, atom.is_exact);
        }
        if section.role == Role::Table && section.is_mapped && !is_blank() {
            self.unverified(0, "it is a table that was not understood, and may hold addresses");
        }
        if atom.is_exact {
            self.number(range.len() as u64);
            self.shown(|| format!("({} bytes)", range.len()));
        } else if atom.trailer > 0 {
            let trailer = section.slice(range.end..range.end + atom.trailer);
            let (text, padding) =
                (without_trailing_zeros(trailer), section.most_padding_before(range.end + atom.trailer));
            let shown = if trailer.len() - text.len() > padding + 1 { trailer } else { text };
            self.sink.uncertain(shown, "text that follows one of its strings differs");
        } else if atom.form != Form::JumpTable {
            self.extent(atom, content);
        } else if range.len() - content > section.most_padding_before(range.end) {
            self.sink.uncertain(
                &(range.len() - content).to_le_bytes(),
                "more zeros follow its jump table on one side",
            );
        }
        if content == 0 && atom.symbol().is_none() {
            self.sink.remark(b"\"\"");
        }
        self.sink.end_line(range.len() as u64);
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
        let (count, rest) = self.function.map_or((0, offset), |(_, outline)| outline.position(offset));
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

    fn shown(&mut self, text: impl FnOnce() -> String) {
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
