//! The normal form of a function.

use super::emitter::Emitter;
use crate::base::suffixes::stem;
use crate::formats::binary::atoms::list::{Atom, Form};
use crate::formats::binary::code::instruction::{Access, Code, Function, TARGET_MARK};
use crate::formats::binary::image::address::Location;
use crate::formats::binary::outline::Outline;
use crate::formats::binary::part::Part;
use crate::formats::binary::templates::Decoded;
use crate::model::sink::{LineRole, Sink};
use std::ops::Range;

/// How far before a table the base from which it is indexed may lie.
const LARGEST_BIAS: usize = 256;

/// That of a `switch` whose cases start at a small number.
const SMALL_BIAS: usize = 32;

impl<'e, 'a, S: Sink> Emitter<'e, 'a, S> {
    pub(super) fn code(&mut self, atom: &'a Atom<'a>, decoded: &'e mut Decoded<'a>, name: &[u8]) {
        let Part { image, atoms, templates, .. } = self.part;
        let function = Function::new(image, atom.section, atom.range.clone());
        if S::SHOWS {
            decoded.list(&function, atom, atoms);
        } else {
            let known = templates.scan(&function, atom, atoms, decoded).map(|it| it.digest);
            self.sink
                .hidden(&known.unwrap_or_else(|| decoded.summarize(&function, atom, atoms)).to_le_bytes());
        }
        let Decoded { code, outline, .. } = &*decoded;
        self.function = Some((function, outline));
        if S::SHOWS {
            self.instructions(function, code, outline, name);
        } else {
            for operand in &code.operands {
                self.operand(operand, name);
                self.sink.end_line(0);
            }
        }
        self.sink.role(LineRole::Footer);
        self.footer(atom, code, outline);
        self.other_variables(atom, code);
    }

    /// A line for each instruction and label, with what `Outline::digest` hashes.
    fn instructions(&mut self, function: Function<'a, 'a>, code: &Code<'a>, outline: &Outline, name: &[u8]) {
        let (mut operands, mut next_label) = (&code.operands[..], 0);
        self.sink.expect_lines(outline.kept.len() + outline.labels.len());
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
    }

    /// The data that a function carries, and its jump tables.
    fn footer(&mut self, atom: &'a Atom<'a>, code: &Code<'a>, outline: &Outline) {
        let Part { image, atoms, .. } = self.part;
        let section = &image.sections[atom.section];
        let length = section.slice(atom.range.clone()).len();
        if code.end < length {
            let rest = atom.range.start + code.end..atom.range.end;
            self.pointers_and_bytes(atom.section, rest.clone(), section.fixups_in(rest), true);
        } else if !atom.is_exact {
            self.extent(atom, outline.skeleton.length);
        }
        for (number, &table) in outline.tables.iter().enumerate() {
            self.sink.text(format!("table{number}:").as_bytes());
            self.sink.end_line(length as u64);
            self.data(&atoms.list[table]);
            self.part
                .id_of_section(atoms.list[table].section)
                .into_iter()
                .for_each(|id| self.sink.dependency(id));
            self.sink.end_line(length as u64);
        }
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
        for &(_, base) in &code.indexed {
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
            for table in atoms.leftovers_from(base, if is_inside { SMALL_BIAS } else { 0 }) {
                let bytes = image.sections[table.section]
                    .slice(table.range.start..table.range.end.min(table.range.start + LARGEST_BIAS));
                self.sink.uncertain(
                    bytes,
                    "it indexes from an address that may be meant for the bytes after it, which differ",
                );
            }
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

    /// Without a decoder, only a change of size or of what is referred to is surely real.
    pub(super) fn undecoded(&mut self, atom: &'a Atom<'a>) {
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
}
