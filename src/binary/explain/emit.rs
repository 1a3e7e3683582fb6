//! Writes a function or a piece of data to a sink, with every address replaced by what it means.
//! Positions are offsets from its start.

use super::atoms::{Atom, is_text};
use super::code::{Access, Code, Function, Operand, TARGET_MARK, stub_target};
use super::image::{Fixup, Location, Role, Target};
use super::module::{Binary, Part};
use crate::bytes::lossy;
use crate::explain::model::{Id, Sink};
use crate::suffixes::without_suffixes;
use std::fmt::Write;
use std::ops::Range;

const BYTES_PER_LINE: usize = 8;

/// Where the stubs met so far lead, by the first id of their part and their place.
pub type Stubs<'a> = foldhash::HashMap<(Id, Location), Option<Target<'a>>>;

pub struct Emitter<'e, 'a, S> {
    pub stubs: &'e mut Stubs<'a>,
    pub binary: &'a Binary<'a>,
    pub part: &'a Part<'a>,
    pub sink: &'e mut S,
}

fn without_trailing_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().enumerate().fold(String::new(), |mut text, (index, byte)| {
        let _ = write!(text, "{}{byte:02x}", if index > 0 && index % 8 == 0 { " " } else { "" });
        text
    })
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

impl<'a, S: Sink> Emitter<'_, 'a, S> {
    fn remark(&mut self, text: impl FnOnce() -> String) {
        if self.sink.shows_line() {
            self.sink.remark(text().as_bytes());
        }
    }

    fn offset(&mut self, offset: i64) {
        self.sink.hidden(&offset.to_le_bytes());
        if offset != 0 {
            self.remark(|| format!("{}{:#x}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()));
        }
    }

    fn atom(&mut self, index: usize, location: Location) {
        self.sink.reference(self.part.first + index as Id);
        self.offset(location.offset.wrapping_sub(self.part.atoms.list[index].range.start as i64));
    }

    fn unresolved(&mut self, what: impl FnOnce() -> String) {
        self.sink.text(b"?");
        self.sink.doubt(|| format!("it refers to {}", what()));
    }

    fn target(&mut self, target: Target<'a>, access: Access) {
        match target {
            Target::At(location) => self.location(location, access),
            Target::External(name, offset) => {
                match self.binary.globals.get(name) {
                    Some(&id) => self.sink.reference(id),
                    None => self.sink.text(&without_suffixes(name)),
                }
                self.offset(offset);
            }
            Target::Unknown(address) => {
                self.unresolved(|| format!("address {address:#x}, whose meaning is not known"))
            }
        }
    }

    fn location(&mut self, location: Location, access: Access) {
        let Part { image, atoms, .. } = self.part;
        let section = &image.sections[location.section];
        if let Some(index) = atoms.symbol_at(location) {
            return self.atom(index, location);
        }
        let start = location.offset as usize;
        if let (Access::Memory { size, float_size }, Role::Constants, true) =
            (access, section.role, start < section.size)
        {
            let bytes = section.slice(start..start + size);
            if let [pointer] = section.fixups_in(start..start + size)
                && pointer.size == size
            {
                self.sink.text(b"&");
                return self.target(pointer.target, Access::Address);
            }
            if section.fixups_in(start..start + size).is_empty() {
                self.sink.hidden(bytes);
                return self.remark(|| show_loaded(bytes, float_size));
            }
            for pointer in section.fixups_in(start..start + size) {
                self.sink.text(b"&");
                self.target(pointer.target, Access::Address);
            }
            return self.sink.doubt(|| "it loads a mix of pointers and numbers".into());
        }
        // The end of a variable, or a marker of no size such as `__TMC_END__`.
        let ending = atoms.symbol_before(location).filter(|&index| atoms.list[index].range.end == start);
        let is_marker = ending.is_some_and(|index| atoms.list[index].range.is_empty());
        let prefers_ending = is_marker || section.role == Role::Variables && section.bytes.is_empty();
        if let Some(index) = ending.filter(|_| prefers_ending).or_else(|| atoms.constant_at(location)) {
            return self.atom(index, location);
        }
        let known =
            || *self.stubs.entry((self.part.first, location)).or_insert_with(|| stub_target(image, location));
        let behind_stub = (section.role == Role::Code).then(known).flatten();
        if let Some(target) = behind_stub.filter(|&target| !self.is_nameless(target)) {
            return self.target(target, Access::Address);
        }
        // In an object file, a place before a section is counted from its first symbol.
        let first = || atoms.symbol_at(Location { offset: 0, ..location }).filter(|_| location.offset < 0);
        match ending.filter(|_| access != Access::Branch).or_else(first) {
            Some(index) => self.atom(index, location),
            None if location.offset == 0 && (section.role == Role::Other || section.size == 0) => {
                self.sink.text(section.name.as_bytes())
            }
            None => {
                self.unresolved(|| format!("{}+{:#x}, which no symbol holds", section.name, location.offset))
            }
        }
    }

    fn operand(&mut self, function: &Function<'_, 'a>, labels: &[usize], operand: &Operand<'a>) {
        // In a linked file, the instruction that completes the address carries it.
        if operand.access == Access::Partial && operand.kind == 0 {
            return self.sink.remark(b"page");
        }
        self.sink.hidden(&operand.kind.to_le_bytes());
        let label = function
            .offset_of(operand.target)
            .filter(|_| operand.access == Access::Branch)
            .and_then(|offset| labels.binary_search(&offset).ok());
        match label {
            Some(label) => self.label(labels, label, false),

            None if operand.access == Access::Partial && self.is_nameless(operand.target) => {
                self.sink.text(b"page")
            }
            None => self.target(operand.target, operand.access),
        }
    }

    fn is_nameless(&self, target: Target) -> bool {
        matches!(target, Target::At(location) if self.part.atoms.symbol_at(location).is_none())
    }

    fn label(&mut self, labels: &[usize], number: usize, is_definition: bool) {
        let name = if self.sink.shows_line() { format!(".L{:x}", labels[number]) } else { String::new() };
        self.sink.local(number as u32, name.as_bytes(), is_definition);
    }

    pub fn function(&mut self, atom: &'a Atom<'a>, code: &mut Code<'a>) {
        let image = self.part.image;
        let function = Function::new(image, atom.section, atom.range.clone());

        if image.machine.is_none() {
            return self.undecoded(&function);
        }
        function.decode(code);
        let branches = code.operands.iter().filter(|operand| operand.access == Access::Branch);
        let mut labels: Vec<usize> = branches
            .filter_map(|operand| function.offset_of(operand.target))
            .filter(|&offset| offset > 0)
            .collect();
        labels.sort_unstable();
        labels.dedup();
        let mut starts = code.instructions.iter().map(|instruction| instruction.offset).peekable();
        labels.retain(|&label| {
            while starts.next_if(|&start| start < label).is_some() {}
            starts.peek() == Some(&label)
        });

        let (mut operands, mut next_label) = (&code.operands[..], 0);
        for (index, instruction) in code.instructions.iter().enumerate() {
            let position = instruction.offset as u64;
            if labels.get(next_label) == Some(&instruction.offset) {
                self.label(&labels, next_label, true);
                self.sink.text(b":");
                self.sink.end_line(position);
                next_label += 1;
            }
            let own;
            (own, operands) =
                operands.split_at(operands.iter().take_while(|operand| operand.instruction == index).count());
            self.sink.hidden(&instruction.masked);
            let text = self.sink.shows_line().then(|| function.show(instruction, own));
            let mut pieces = text.iter().flat_map(|text| text.split(TARGET_MARK));
            for operand in own {
                self.remark(|| pieces.next().unwrap_or(" ").into());
                self.operand(&function, &labels, operand);
            }
            self.remark(|| pieces.collect());
            self.sink.end_line(position);
        }
        self.bytes(&function.bytes[code.end..], code.end as u64);
    }

    /// Without a decoder, only a change of size or of what is referred to is surely real.
    fn undecoded(&mut self, function: &Function<'_, 'a>) {
        self.sink.text(format!("{} bytes of code that was not decoded", function.bytes.len()).as_bytes());
        self.sink.end_line(0);
        self.sink.uncertain(function.bytes, "its bytes differ, and its code was not decoded");
        for fixup in function.fixups() {
            match fixup.target {
                // A relocation without a symbol is a hint to the linker, or a plain number.
                Target::Unknown(number) => self.sink.hidden(&number.to_le_bytes()),
                target => self.target(target, Access::Address),
            }
            self.sink.end_line(0);
        }
    }

    /// Runs of text as strings, and the rest in hexadecimal.
    fn bytes(&mut self, mut bytes: &[u8], mut position: u64) {
        if !S::SHOWS {
            return self.sink.text(bytes);
        }
        while !bytes.is_empty() {
            let text = crate::bytes::run_length(&bytes[..bytes.len().min(120)], |byte| is_text(&[byte]));
            let is_string = (text >= 4 || text > 0 && bytes[text..].iter().all(|&byte| byte == 0))
                && std::str::from_utf8(&bytes[..text]).is_ok();
            let (line, rest) = bytes.split_at(if is_string { text } else { bytes.len().min(BYTES_PER_LINE) });
            self.sink.hidden(line);
            self.remark(|| if is_string { format!("{:?} ", lossy(line)) } else { hex(line) + " " });
            self.sink.soft_break(position);
            (bytes, position) = (rest, position + line.len() as u64);
        }
    }

    fn pointers_and_bytes(
        &mut self,
        atom: &Atom,
        range: Range<usize>,
        fixups: &[Fixup<'a>],
        keeps_zeros: bool,
    ) {
        let section = &self.part.image.sections[atom.section];
        let position = |offset: usize| (offset - range.start) as u64;
        let mut at = range.start;
        for fixup in fixups {
            self.bytes(section.slice(at.min(fixup.offset)..fixup.offset), position(at));
            self.sink.text(if fixup.size == 8 { b"&" } else { b"~" });
            self.target(fixup.target, Access::Address);
            self.sink.remark(b" ");
            self.sink.end_line(position(fixup.offset));
            at = fixup.offset + fixup.size;
        }
        let rest = section.slice(at.min(range.end)..range.end);
        self.bytes(if keeps_zeros { rest } else { without_trailing_zeros(rest) }, position(at));
    }

    pub fn data(&mut self, atom: &'a Atom<'a>, is_named: bool) {
        let image = self.part.image;
        let (section, range) = (&image.sections[atom.section], atom.range.clone());
        let has_size = !atom.name.is_empty() && !image.has_inferred_sizes;
        let fixups = if atom.entries.is_empty() { section.fixups_in(range.clone()) } else { &atom.entries };
        if image.machine.is_none() && image.is_linked && fixups.is_empty() {
            self.sink
                .uncertain(section.slice(range.clone()), "its bytes differ, and may be addresses that moved");
        } else {
            self.pointers_and_bytes(atom, range.clone(), fixups, has_size && is_named);
        }
        if has_size {
            self.sink.hidden(&range.len().to_le_bytes());
            self.remark(|| if is_named { format!("({} bytes)", range.len()) } else { String::new() });
        } else if is_named && section.bytes.is_empty() {
            // Padding is less than the alignment, which is rarely above this.
            self.sink.uncertain(
                &range.len().next_multiple_of(16).to_le_bytes(),
                "its size or the padding after it differs",
            );
        } else if atom.name.is_empty()
            && section.role == Role::Variables
            && section.slice(range.clone()).iter().all(|&byte| byte == 0)
        {
            self.sink.doubt(|| "it is a variable without a name".into());
        }
        let trailer = without_trailing_zeros(section.slice(range.end..range.end + atom.trailer));
        self.sink.uncertain(trailer, "text that follows one of its strings differs");
        if range.is_empty() && atom.name.is_empty() {
            self.sink.remark(b"\"\"");
        }
        self.sink.end_line(range.len() as u64);
    }
}
