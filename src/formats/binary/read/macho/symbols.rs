//! The symbol table, the symbols of stubs and slots, and the trie of exports.

use super::file::{MachO, shortest_number};
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::Role;
use crate::formats::binary::image::{Linkage, Subject, Symbol};
use crate::formats::binary::read::relocations::Referent;
use foldhash::HashMap;
use gimli::Reader as _;
use object::read::macho::{MachHeader, Nlist, Section};
use object::{Endianness, Result, macho};

/// An assembler's own label. Every name from a source starts with an underscore, or is Objective-C's.
fn is_label(name: &[u8]) -> bool {
    matches!(name.first(), None | Some(b'l' | b'L')) || name.starts_with(b"GCC_except_table")
}

impl<'a, H: MachHeader<Endian = Endianness>> MachO<'_, '_, 'a, H> {
    fn symbols(&self) -> &'a [H::Nlist] {
        self.file.macho_symbol_table().iter().as_slice()
    }

    /// Gives what each entry stands for in a relocation.
    pub(super) fn read_symbols(&mut self) -> Result<Vec<Option<Referent<'a>>>> {
        let (endian, symbols, strings) =
            (self.endian, self.symbols(), self.file.macho_symbol_table().strings());
        let mut referents = vec![None; symbols.len()];
        let mut commands = self.file.macho_load_commands()?;
        let Some(command) = commands.find_map(|command| command.ok()?.symtab().ok()?) else {
            return Ok(referents);
        };
        let table = self.reader.bytes.get(command.stroff.get(endian) as usize..).unwrap_or_default();
        // The table starts with an empty string, or with a space.
        self.reader.ledger.claim(
            table.get(..1).filter(|first| first == b" " && self.reader.image.is_linked).unwrap_or_default(),
        );
        if self.reader.image.is_linked && table.first() != Some(&b' ') {
            self.reader
                .image
                .add_header("table of names", Record::default().word("starts with no space").take());
        }
        let is_local_code =
            |it: &H::Nlist| it.n_type().0 == macho::N_SECT.0 || it.n_type().contains(macho::N_PEXT);
        let names_code = |it: &H::Nlist| {
            it.n_sect() == 1 && it.name(endian, strings).is_ok_and(|name| !name.starts_with(b"__mh_"))
        };
        self.reader.image.is_stripped =
            self.reader.image.is_linked && !symbols.iter().any(|it| is_local_code(it) || names_code(it));
        for (symbol, referent) in symbols.iter().zip(&mut referents) {
            symbol.name(endian, strings)?;
            if let Some(name) = self.reader.ledger.claim_string(table, symbol.n_strx(endian) as usize) {
                *referent =
                    self.read_symbol(symbol, name).map(|target| Referent { target, is_section: false });
            }
        }
        Ok(referents)
    }

    fn read_symbol(&mut self, symbol: &'a H::Nlist, name: &'a [u8]) -> Option<Target<'a>> {
        let (image, ledger) = (&mut self.reader.image, &mut *self.reader.ledger);
        let (flags, value, index) =
            (symbol.n_type(), symbol.n_value(self.endian).into(), usize::from(symbol.n_sect()));
        let is_external = flags.contains(macho::N_EXT);
        let section = image.sections.get(index).filter(|_| flags.0 & 0x0e == macho::N_SECT.0 && index > 0);
        let place = section
            .map(|section| Location { section: index, offset: value.wrapping_sub(section.address) as i64 });
        let role = section.map(|section| section.role);
        if symbol.is_stab()
            || !is_external && place.is_some() && (is_label(name) || role == Some(Role::Ignored))
        {
            ledger.excuse(Excuse::Debug, object::bytes_of(symbol));
            ledger.excused.push((Excuse::Debug, name));
            if let Some(place) = place.filter(|_| !symbol.is_stab() && role.is_some_and(Role::is_data)) {
                image.sections[index].starts.push(place.offset as usize);
            }
            return place.map(Target::At);
        }
        ledger.claim_struct(symbol);
        let mut record = Record::default();
        record
            .word(if is_external { "external symbol" } else { "symbol" })
            .push(Piece::Hidden(flags.0.into()));
        if flags.contains(macho::N_PEXT) {
            record.word("private");
        }
        record.unusual("with flags", symbol.n_desc(self.endian).0);
        let linkage = match (is_external, flags.contains(macho::N_PEXT)) {
            (true, false) => Linkage::Exported,
            (true, true) if !image.is_linked && crate::base::suffixes::without_suffixes(name) == name => {
                Linkage::Exported
            }
            (false, false) => Linkage::Local,
            _ => Linkage::Global,
        };
        if linkage == Linkage::Exported && name.contains(&b'.') {
            record.name(name);
        }
        match (place, section) {
            _ if !self.reader.uses_symbols && place.is_some() && !name.starts_with(b"__mh_") => return None,
            (Some(place), Some(section)) if section.role.is_content() && section.holds(place.offset) => {
                image.symbols.push(Symbol {
                    name: name.into(),
                    place,
                    size: None,
                    linkage,
                    record: record.end_line().take(),
                });
            }
            (Some(place), _) => {
                if value == image.base {
                    record.target("at", image.target(value)).push(Piece::Section(index));
                } else {
                    image.describe_marker(name, place, 0, &mut record);
                }
                image.add_fact(Subject::Symbol, name, record.end_line().take());
            }
            _ => {
                let subject =
                    if symbol.is_undefined() && value == 0 { Subject::Import } else { Subject::Symbol };
                record.unusual("section", symbol.n_sect()).unusual("value or size", value);
                image.add_fact(subject, name, record.end_line().take());
            }
        }
        if !image.is_linked && is_external {
            image.definitions.extend(place.map(|place| (name, place)));
        }
        Some(place.filter(|_| !is_external).map_or(Target::Named(name, 0), Target::At))
    }

    /// `words` are those of `LC_DYSYMTAB`, which divides the table into local, defined and undefined symbols.
    pub(super) fn read_symbol_ranges(&mut self, words: &[u32], record: &mut Record<'a>) {
        let class = |it: &H::Nlist| match it.n_type().contains(macho::N_EXT) && !it.is_stab() {
            false => 0,
            true => 1 + usize::from(it.n_type().0 & 0x0e == 0),
        };
        let mut start = 0;
        for (wanted, range) in words[..6].chunks(2).enumerate() {
            let count = self.symbols()[start..].iter().take_while(|it| class(it) == wanted).count();
            record.expect(range[0], start as u64).expect(range[1], count as u64);
            start += count;
        }
        words[6..12].iter().chain(&words[14..]).for_each(|&unused| _ = record.expect(unused, 0));
        let table = self.table(words[12], u64::from(words[13]) * 4);
        self.read_indirect_symbols(table);
    }

    /// Notes at each stub and slot which symbol the table says that it is for.
    fn read_indirect_symbols(&mut self, table: &'a [u8]) -> Option<()> {
        let (endian, strings) = (self.endian, self.file.macho_symbol_table().strings());
        for (index, header) in
            self.headers.clone().into_iter().enumerate().map(|(at, header)| (at + 1, header))
        {
            let section = &self.reader.image.sections[index];
            let size = if section.is_slots {
                self.reader.image.pointer_size()
            } else {
                header.symbol_stub_size(endian) as usize
            };
            if size == 0 {
                continue;
            }
            let mut entries = table.get(header.reserved1(endian) as usize * 4..)?.as_chunks::<4>().0.iter();
            for offset in (0..section.bytes.len()).step_by(size) {
                let (entry, mut record) = (entries.next()?, Record::default());
                let number = self.reader.fields(entry).read_u32().ok()?;
                match self.symbols().get(number as usize) {
                    Some(symbol) => {
                        record.target("for", Target::Named(symbol.name(endian, strings).ok()?, 0))
                    }
                    None => record.number("for", number),
                };
                self.reader.image.sections[index].starts.push(offset);
                self.reader.image.add_note(Location::new(index, offset), false, record.end_line().take())?;
                self.reader.ledger.claim(entry);
            }
        }
        Some(())
    }

    /// Adds what the trie says to each exported symbol, and makes symbols of those that the table lacks.
    pub(super) fn read_exports(&mut self, table: &'a [u8]) -> Option<()> {
        let image = &self.reader.image;
        let mut known: HashMap<(Vec<u8>, Location), usize> = HashMap::default();
        let exported = image.symbols.iter().enumerate().filter(|(_, it)| it.linkage == Linkage::Exported);
        known.extend(exported.map(|(index, it)| ((it.name.to_vec(), it.place), index)));
        let (mut nodes, mut budget) =
            (Vec::from_iter((!table.is_empty()).then(|| (0, Vec::new()))), table.len());
        while let Some((at, name)) = nodes.pop() {
            let bytes = table.get(at..)?;
            let mut fields = self.reader.fields(bytes);
            let length = usize::try_from(shortest_number(&mut fields)?).ok()?;
            let mut export = fields.split(length).ok()?;
            if length > 0 {
                let (flags, mut record) = (shortest_number(&mut export)?, Record::default());
                record.word("exported").unusual("with flags", flags);
                let is_absolute_or_elsewhere = flags & 3 == 2 || flags & 8 != 0;
                let offset = (!is_absolute_or_elsewhere).then(|| shortest_number(&mut export)).flatten();
                record.push(Piece::Bytes(export.slice()));
                let image = &mut self.reader.image;
                let target = offset.map(|offset| image.target(image.base.wrapping_add(offset)));
                match target
                    .and_then(Target::location)
                    .filter(|it| image.sections[it.section].holds(it.offset))
                {
                    Some(place) => match known.get(&(name.clone(), place)) {
                        Some(&index) => image.symbols[index].record.0.append(&mut record.end_line().0),
                        None => {
                            let (name, record) = (name.clone().into(), record.end_line().take());
                            image.symbols.push(Symbol {
                                name,
                                place,
                                size: None,
                                linkage: Linkage::Exported,
                                record,
                            });
                        }
                    },
                    None => {
                        record.0.extend(target.map(Piece::Target));
                        image.add_fact(
                            Subject::Header,
                            [b"export ", &name[..]].concat(),
                            record.end_line().take(),
                        );
                    }
                }
            }
            for _ in 0..fields.read_u8().ok()? {
                let edge = fields.read_null_terminated_slice().ok()?;
                // A damaged trie can have a cycle, but a whole one has fewer edges than bytes.
                budget = budget.checked_sub(1).filter(|_| name.len() + edge.len() < 1 << 16)?;
                nodes.push((
                    usize::try_from(shortest_number(&mut fields)?).ok()?,
                    [&name[..], &edge].concat(),
                ));
            }
            self.reader.claim_up_to(bytes, &fields);
        }
        Some(())
    }
}
