//! What the loader does with a linked ELF file: its dynamic entries and its relocations.

use super::file::Elf;
use super::versions::Versions;
use crate::formats::binary::image::address::{POINTER, Target, relocation_kind};
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::Role;
use crate::formats::binary::image::{Image, Machine};
use foldhash::{HashMap, HashSet};
use object::read::elf::{Crel, Dyn, FileHeader, SectionHeader, Sym};
use object::{Endianness, elf};
use xxhash_rust::xxh3::xxh3_64;

/// A relocation, and its bytes in the file.
type Entry<'a> = (Crel, &'a [u8]);

#[derive(PartialEq)]
enum Purpose {
    /// The number of the module that has a thread-local variable. The variable's offset follows it.
    Module,
    ThreadOffset,
    /// A pair of words that the loader fills in for a thread-local variable.
    Descriptor,
    Relative,
    Other,
}

fn purpose(machine: Option<Machine>, kind: elf::RelocationType) -> Purpose {
    match (machine, kind) {
        (Some(Machine::X86), elf::R_X86_64_DTPMOD64) | (Some(Machine::Arm64), elf::R_AARCH64_TLS_DTPMOD) => {
            Purpose::Module
        }
        (Some(Machine::X86), elf::R_X86_64_DTPOFF64 | elf::R_X86_64_TPOFF64)
        | (Some(Machine::Arm64), elf::R_AARCH64_TLS_DTPREL | elf::R_AARCH64_TLS_TPREL) => {
            Purpose::ThreadOffset
        }
        (Some(Machine::X86), elf::R_X86_64_TLSDESC) | (Some(Machine::Arm64), elf::R_AARCH64_TLSDESC) => {
            Purpose::Descriptor
        }
        (Some(Machine::X86), elf::R_X86_64_RELATIVE) | (Some(Machine::Arm64), elf::R_AARCH64_RELATIVE) => {
            Purpose::Relative
        }
        _ => Purpose::Other,
    }
}

/// Each entry that gives a size, with the entry that gives the address of that table.
const SIZES: [(elf::DynamicTag, elf::DynamicTag); 8] = [
    (elf::DT_STRSZ, elf::DT_STRTAB),
    (elf::DT_RELASZ, elf::DT_RELA),
    (elf::DT_RELSZ, elf::DT_REL),
    (elf::DT_RELRSZ, elf::DT_RELR),
    (elf::DT_PLTRELSZ, elf::DT_JMPREL),
    (elf::DT_INIT_ARRAYSZ, elf::DT_INIT_ARRAY),
    (elf::DT_FINI_ARRAYSZ, elf::DT_FINI_ARRAY),
    (elf::DT_PREINIT_ARRAYSZ, elf::DT_PREINIT_ARRAY),
];

/// The slots that x86-64 code hands to `__tls_get_addr` for one variable, and not for its whole module.
fn slots_of_single_variables(image: &Image) -> HashSet<u64> {
    const PADDED_LEA: &[u8] = b"\x66\x48\x8d\x3d";
    let code = image.sections.iter().filter(|section| section.role == Role::Code);
    code.flat_map(|section| {
        memchr::memmem::find_iter(section.bytes, PADDED_LEA).filter_map(|at| {
            Some(section.address.wrapping_add(at as u64 + 8).wrapping_add_signed(section.number(at + 4, 4)?))
        })
    })
    .collect()
}

impl<'a, H: FileHeader<Endian = Endianness>> Elf<'_, '_, 'a, H> {
    /// A section's relocations with their bytes, and whether they have addends of their own.
    fn relocations(&self, section: usize) -> Option<(Vec<Entry<'a>>, bool)> {
        let (endian, header, bytes) = (self.endian, &self.headers[section], self.reader.bytes);
        let is_mips = self.file.elf_header().is_mips64el(endian);
        if let Some((entries, _)) = header.rela(endian, bytes).ok()? {
            return Some((
                entries
                    .iter()
                    .map(|it| (Crel::from_rela(it, endian, is_mips), object::bytes_of(it)))
                    .collect(),
                true,
            ));
        }
        let (entries, _) = header.rel(endian, bytes).ok()??;
        Some((entries.iter().map(|it| (Crel::from_rel(it, endian), object::bytes_of(it))).collect(), false))
    }

    pub(super) fn read_dynamic_relocations(&mut self, versions: &Versions<'a>) {
        let (endian, symbols) = (self.endian, self.file.elf_dynamic_symbol_table());
        let mut repeats: HashMap<&[u8], usize> = HashMap::default();
        symbols
            .iter()
            .filter_map(|it| symbols.symbol_name(endian, it).ok())
            .for_each(|name| *repeats.entry(name).or_default() += 1);
        let (mut second_halves, mut modules) = (HashSet::default(), Vec::new());
        for section in 0..self.headers.len() {
            if !self.reader.image.sections[section].is_mapped {
                continue;
            }
            self.read_packed_relocations(section);
            let Some((relocations, has_addends)) = self.relocations(section) else { continue };
            for (number, (relocation, bytes)) in relocations.into_iter().enumerate() {
                let (image, address) = (&mut self.reader.image, relocation.r_offset);
                let (size, purpose) = (image.pointer_size(), purpose(image.machine, relocation.r_type));
                let stored = image.stored(address, size).unwrap_or(0);
                let addend = if has_addends { relocation.r_addend } else { stored as i64 };
                let is_for_threads = !matches!(purpose, Purpose::Relative | Purpose::Other);
                let mut version = 0;
                let target = match relocation.symbol().map(|index| symbols.symbol(index)) {
                    Some(Ok(symbol)) if symbol.is_local() => {
                        image.target(symbol.st_value(endian).into()).plus(addend)
                    }
                    Some(Ok(symbol)) => {
                        let Ok(name) = symbols.symbol_name(endian, symbol) else { continue };
                        version = versions
                            .name(relocation.r_sym as usize)
                            .filter(|_| repeats[name] > 1)
                            .map_or(0, xxh3_64);
                        Target::Named(name, addend)
                    }
                    Some(Err(_)) => continue,
                    None if purpose == Purpose::Module => {
                        modules.push(address);
                        Target::Named(b"<this module>", addend)
                    }
                    None if is_for_threads => {
                        image.in_thread_block(addend).map_or(Target::Unknown(addend as u64), Target::At)
                    }
                    None => image.target(addend as u64),
                };
                // Linkers store nothing there, the addend again, or where to go until a lazy import is bound.
                let is_lazy = stored != 0 && stored != addend as u64;
                let stored_form = if is_lazy && is_for_threads {
                    stored
                } else {
                    u64::from(stored != 0 && !is_for_threads)
                };
                let kind = relocation_kind([relocation.r_type.0.into(), version, stored_form]);
                if image.add_fixup(address, size, target, kind).is_none() {
                    continue;
                } else if is_lazy && !is_for_threads {
                    image.add_fixup(address, size, image.target(stored), kind ^ 2);
                    mask_lazy_number(image, stored, number);
                }
                second_halves.extend(
                    matches!(purpose, Purpose::Module | Purpose::Descriptor)
                        .then(|| address.wrapping_add(size as u64)),
                );
                self.reader.ledger.claim(bytes);
            }
        }
        let image = &mut self.reader.image;
        let singles = if modules.is_empty() { HashSet::default() } else { slots_of_single_variables(image) };
        for module in modules {
            let slot = module.wrapping_add(POINTER as u64);
            let offset =
                image.stored(slot, POINTER).filter(|&offset| offset != 0 || singles.contains(&module));
            if let Some(variable) = offset.and_then(|offset| image.in_thread_block(offset as i64)) {
                image.add_fixup(slot, POINTER, Target::At(variable), 0);
            }
        }
        self.finish_pointers(&second_halves);
    }

    fn read_packed_relocations(&mut self, section: usize) {
        let Ok(Some(addresses)) = self.headers[section].relr(self.endian, self.reader.bytes) else { return };
        let image = &mut self.reader.image;
        let (size, kind) = (image.pointer_size(), relocation_kind([elf::SHT_RELR.0.into()]));
        let mut pointers = addresses.map(Into::into).take(self.reader.bytes.len() / size);
        if pointers.all(|at| {
            image.stored(at, size).and_then(|to| image.add_fixup(at, size, image.target(to), kind)).is_some()
        }) {
            self.reader.ledger.claim(image.sections[section].bytes);
        }
    }

    /// Adds the pointers that no relocation marks, and divides the linker's tables into slots.
    fn finish_pointers(&mut self, second_halves: &HashSet<u64>) {
        let dynamic =
            self.of_type(elf::SHT_DYNAMIC).first().map(|&index| self.reader.image.sections[index].address);
        let image = &mut self.reader.image;
        image.sort_fixups();
        for index in 0..image.sections.len() {
            let section = &image.sections[index];
            let mut guessed =
                if section.role.is_data() { image.guess_pointers(section.bytes) } else { Vec::new() };
            guessed.retain(|it| {
                section.fixups_in(it.offset.saturating_sub(POINTER - 1)..it.offset + POINTER).is_empty()
            });
            if section.is_slots {
                let (address, size) = (section.address, image.pointer_size());
                let starts = (0..section.bytes.len())
                    .step_by(size)
                    .filter(|&at| !second_halves.contains(&address.wrapping_add(at as u64)));
                image.sections[index].starts = starts.collect();
                // The first slot tells the loader where the dynamic entries are.
                if let Some(dynamic) = dynamic.filter(|&dynamic| image.stored(address, size) == Some(dynamic))
                {
                    image.add_fixup(address, size, image.target(dynamic), 0);
                }
            }
            image.sections[index].fixups.extend(guessed);
        }
        image.sort_fixups();
    }

    pub(super) fn read_dynamic_entries(&mut self) {
        for section in self.of_type(elf::SHT_DYNAMIC) {
            let Ok(Some((entries, _))) = self.headers[section].dynamic(self.endian, self.reader.bytes) else {
                continue;
            };
            let mut record = Record::default();
            let values: HashMap<_, _> =
                entries.iter().rev().map(|it| (it.tag(self.endian), it.val(self.endian))).collect();
            for entry in entries {
                self.read_dynamic_entry(entry, &values, self.linked_bytes(section), &mut record);
            }
            self.reader.ledger.claim_array(entries);
            self.reader.image.add_header("dynamic entries", record);
        }
    }

    fn read_dynamic_entry(
        &mut self,
        entry: &H::Dyn,
        values: &HashMap<elf::DynamicTag, u64>,
        strings: &'a [u8],
        record: &mut Record<'a>,
    ) {
        let (endian, image) = (self.endian, &self.reader.image);
        let (tag, value) = (entry.tag(endian), entry.val(endian));
        let starting_at = |address: u64| {
            let sections = (0..image.sections.len())
                .filter(|&it| image.sections[it].is_mapped && image.sections[it].address == address);
            sections.max_by_key(|&index| image.sections[index].size)
        };
        let table = |tag| starting_at(*values.get(&tag)?);
        record.named(tag);
        let expected = match tag {
            elf::DT_VERNEEDNUM => {
                table(elf::DT_VERNEED).map(|index| self.headers[index].sh_info(endian).into())
            }
            elf::DT_RELACOUNT | elf::DT_RELCOUNT => {
                let relocations =
                    table(elf::DT_RELA).or(table(elf::DT_REL)).and_then(|index| self.relocations(index));
                relocations.map(|(all, _)| {
                    all.iter().take_while(|(it, _)| it.r_sym == 0 && it.r_type == all[0].0.r_type).count()
                        as u64
                })
            }
            _ => SIZES
                .iter()
                .find(|(size, _)| *size == tag)
                .and_then(|(_, at)| Some(image.sections[table(*at)?].size as u64)),
        };
        let string = entry
            .is_string(endian)
            .then(|| self.reader.ledger.claim_string(strings, value as usize))
            .flatten();
        match (string, expected, starting_at(value)) {
            (Some(string), ..) => record.name(string),
            (_, Some(expected), _) => record.expect(value, expected),
            _ if !entry.is_address(endian) || value == 0 => record.push(Piece::Number(value)),
            (.., Some(section)) if image.sections[section].role != Role::Code => {
                record.push(Piece::Section(section))
            }
            _ => record.push(Piece::Target(image.target(value))),
        }
        .end_line();
    }
}

/// Until its import is bound, an x86-64 slot leads to a `push` of its relocation's number.
fn mask_lazy_number(image: &mut Image, stub: u64, number: usize) {
    const PUSH: u64 = 0x68;
    const ENDBR_LENGTH: u64 = 4;
    let places = [stub, stub.wrapping_add(ENDBR_LENGTH)];
    if let Some(push) =
        places.into_iter().find(|&at| image.stored(at, 5) == Some((number as u64) << 8 | PUSH))
        && image.machine == Some(Machine::X86)
    {
        image.add_fixup(push + 1, 4, Target::Derived, 1);
    }
}
