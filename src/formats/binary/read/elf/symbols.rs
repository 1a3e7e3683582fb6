//! The two symbol tables. An entry of each for one symbol makes one symbol.

use super::file::Elf;
use super::versions::Versions;
use crate::base::suffixes::without_suffixes;
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::Role;
use crate::formats::binary::image::{Linkage, Subject, Symbol};
use crate::formats::binary::read::relocations::Referent;
use crate::formats::binary::symbols::{code_address, is_mapping_symbol};
use foldhash::{HashMap, HashSet};
use gimli::Reader as _;
use object::read::elf::{FileHeader, SectionHeader, Sym, SymbolTable};
use object::{Endianness, Object, ObjectSymbol, Result, SymbolIndex, elf};

/// Where an earlier entry's record is, by the symbol's name and place.
type Earlier<'a> = HashMap<(&'a [u8], Option<Location>), Slot>;

#[derive(Clone, Copy)]
enum Slot {
    Symbol(usize),
    Fact(usize),
}

/// What linkers and start-up code put at the edges of the data.
const USUAL_MARKERS: [&[u8]; 13] = [
    b"data_start",
    b"__data_start",
    b"edata",
    b"_edata",
    b"__bss_start",
    b"__bss_start__",
    b"__bss_end__",
    b"_bss_end__",
    b"end",
    b"_end",
    b"__end__",
    b"__dso_handle",
    b"__TMC_END__",
];

/// An assembler's own label, which only numbers things.
fn is_label(name: &[u8]) -> bool {
    name.is_empty()
        || name.starts_with(b".L")
        || name.starts_with(b"GCC_except_table")
        || is_mapping_symbol(name)
}

impl<'a, H: FileHeader<Endian = Endianness>> Elf<'_, '_, 'a, H> {
    /// Gives what each entry of the static table stands for in a relocation.
    pub(super) fn read_symbols(&mut self, versions: &Versions<'a>) -> Result<Vec<Option<Referent<'a>>>> {
        let (table, mut earlier) = (self.file.elf_symbol_table(), Earlier::default());
        self.reader.image.is_stripped = self.reader.image.is_linked && table.is_empty();
        self.read_table(self.file.elf_dynamic_symbol_table(), Some(versions), &mut earlier)?;
        if self.reader.uses_symbols {
            let referents = self.read_table(table, None, &mut earlier)?;
            self.note_marked_stretches();
            self.note_stray_handle();
            return Ok(referents);
        }
        Ok(Vec::new())
    }

    /// Code can walk from one marker of its own to another, so the order of what lies between them counts.
    fn note_marked_stretches(&mut self) {
        let (endian, table, image) = (self.endian, self.file.elf_symbol_table(), &mut self.reader.image);
        let mut by_section = std::collections::BTreeMap::<usize, Vec<(u64, &[u8], bool)>>::new();
        for (index, symbol) in
            table.enumerate().filter(|(_, it)| matches!(it.st_type(), elf::STT_NOTYPE | elf::STT_OBJECT))
        {
            let (Ok(Some(section)), Ok(name)) =
                (table.symbol_section(endian, symbol, index), table.symbol_name(endian, symbol))
            else {
                continue;
            };
            if image.sections.get(section.0).is_some_and(|it| it.role.is_data() && !it.is_ordered)
                && !is_label(name)
                && !USUAL_MARKERS.contains(&name)
            {
                let is_marker = symbol.st_type() == elf::STT_NOTYPE && symbol.st_size(endian).into() == 0;
                by_section.entry(section.0).or_default().push((
                    symbol.st_value(endian).into(),
                    name,
                    is_marker,
                ));
            }
        }
        for (section, mut symbols) in by_section {
            let markers = symbols.iter().filter(|it| it.2).map(|it| it.0);
            let Some((first, last)) =
                markers.clone().min().zip(markers.max()).filter(|(first, last)| first < last)
            else {
                continue;
            };
            symbols.sort_unstable();
            let mut record = Record::default();
            symbols
                .iter()
                .filter(|it| (first..last).contains(&it.0))
                .for_each(|it| _ = record.name(without_suffixes(it.1)).end_line());
            image.add_fact(
                Subject::Header,
                format!("order between the markers in {}", image.sections[section].name).into_bytes(),
                record,
            );
        }
    }

    /// `__dso_handle` marks nameless zeros, which look alike anywhere. Start-up code puts it before all variables.
    fn note_stray_handle(&mut self) {
        let image = &mut self.reader.image;
        let handle = self.file.symbol_by_name("__dso_handle").filter(|it| it.size() == 0 && image.is_linked);
        let Some(place) = handle.and_then(|it| image.locate(it.address())) else { return };
        if image.symbols.iter().any(|it| it.place.section == place.section && it.place < place) {
            let mut record = Record::default();
            record.word("after a variable").end_line();
            image.add_fact(Subject::Header, &b"place of __dso_handle"[..], record);
        }
    }

    /// The symbols whose addresses the program compares, so that a linker must not merge them.
    fn read_significant(&mut self, count: usize) -> HashSet<usize> {
        const SHT_LLVM_ADDRSIG: elf::SectionType = elf::SectionType(0x6fff_4c03);
        let mut significant = HashSet::default();
        for section in self.of_type(SHT_LLVM_ADDRSIG) {
            let mut fields = self.reader.fields(self.bytes(section));
            while let Ok(index) = fields.clone().read_uleb128()
                && (1..count as u64).contains(&index)
                && significant.insert(index as usize)
            {
                let _ = fields.read_uleb128();
            }
            self.reader.claim_up_to(self.bytes(section), &fields);
        }
        significant
    }

    /// `versions` are given for the dynamic table.
    fn read_table(
        &mut self,
        table: &SymbolTable<'a, H>,
        versions: Option<&Versions<'a>>,
        earlier: &mut Earlier<'a>,
    ) -> Result<Vec<Option<Referent<'a>>>> {
        let (endian, symbols, own) = (self.endian, table.symbols(), table.section().0);
        let Some((null, _)) = symbols.split_first() else { return Ok(Vec::new()) };
        let strings = self.linked_bytes(own);
        if object::bytes_of(null).iter().chain(strings.first()).all(|&byte| byte == 0) {
            self.reader.ledger.claim_struct(null);
            self.reader.ledger.claim_string(strings, 0);
        }
        self.reader.ledger.claim(if table.shndx_section().0 > 0 {
            self.bytes(table.shndx_section().0)
        } else {
            &[]
        });
        let locals = symbols.iter().take_while(|symbol| symbol.is_local()).count();
        self.reader.image.sections[own]
            .record
            .expect(self.headers[own].sh_info(endian), locals as u64)
            .end_line();
        let significant =
            if versions.is_none() { self.read_significant(symbols.len()) } else { HashSet::default() };
        self.reader.image.symbols.reserve(symbols.len());
        let mut referents = vec![None; symbols.len()];
        for (index, symbol) in symbols.iter().enumerate().skip(1) {
            table.symbol_name(endian, symbol)?;
            let Some(name) = self.reader.ledger.claim_string(strings, symbol.st_name(endian) as usize) else {
                continue;
            };
            let section = table.symbol_section(endian, symbol, SymbolIndex(index))?.map(|section| section.0);
            let mut record = Record(Vec::with_capacity(5));
            record.word(if versions.is_some() { "dynamic symbol" } else { "symbol" });
            record
                .constant(symbol.st_type().name(), symbol.st_type().0)
                .constant(symbol.st_bind().name(), symbol.st_bind().0);
            record
                .constant(symbol.st_visibility().name(), symbol.st_visibility().0)
                .unusual("other", symbol.st_other().0 >> 2);
            if significant.contains(&index) {
                record.word("address-significant");
            }
            if let Some(versions) = versions {
                versions.describe(index, &mut record);
            }
            referents[index] = self.read_symbol(symbol, name, section, versions.is_some(), record, earlier);
        }
        Ok(referents)
    }

    fn read_symbol(
        &mut self,
        symbol: &'a H::Sym,
        full_name: &'a [u8],
        section: Option<usize>,
        is_dynamic: bool,
        mut record: Record<'a>,
        earlier: &mut Earlier<'a>,
    ) -> Option<Referent<'a>> {
        let (endian, image, ledger) = (self.endian, &mut self.reader.image, &mut *self.reader.ledger);
        let (kind, value, size): (_, u64, u64) =
            (symbol.st_type(), symbol.st_value(endian).into(), symbol.st_size(endian).into());
        // GNU ld writes the version into the static table's name too.
        let (name, version) = full_name
            .split_at(memchr::memchr(b'@', full_name).filter(|_| image.is_linked).unwrap_or(full_name.len()));
        let address = match kind {
            elf::STT_FUNC => code_address(self.reader.file.architecture(), value),
            elf::STT_TLS => value.wrapping_add(image.thread_local_base().unwrap_or(0)),
            _ => value,
        };
        let place = match section {
            Some(section) => Some(Location {
                section,
                offset: address.wrapping_sub(image.sections.get(section)?.address) as i64,
            }),
            None => None,
        };
        let role = section.map(|section| image.sections[section].role);
        let names_group = section.is_some_and(|it| self.headers[it].sh_type(endian) == elf::SHT_GROUP);
        let is_marginal = matches!(kind, elf::STT_FILE | elf::STT_SECTION) || is_label(name) || names_group;
        if symbol.is_local() && (is_marginal || role == Some(Role::Ignored)) {
            ledger.excuse(Excuse::Debug, object::bytes_of(symbol));
            ledger.excused.push((Excuse::Debug, full_name));
            if let Some(place) = place.filter(|_| name.starts_with(b".L") && role.is_some_and(Role::is_data))
            {
                image.sections[place.section].starts.push(place.offset as usize);
            }
            let target = place.map_or(Target::Named(b"0", value as i64), Target::At);
            return Some(Referent { target, is_section: kind == elf::STT_SECTION });
        }
        ledger.claim_struct(symbol);
        let linkage = match symbol.st_visibility() {
            _ if symbol.is_local() => Linkage::Local,
            _ if image.is_linked && !is_dynamic => Linkage::Global,
            // Link-time optimization makes a static function global under a name with a hash.
            elf::STV_HIDDEN if without_suffixes(name) != name => Linkage::Global,
            _ => Linkage::Exported,
        };
        if !version.is_empty() || linkage == Linkage::Exported && without_suffixes(name) != name {
            record.name(full_name);
        }
        let is_code =
            role == Some(Role::Code) && (kind != elf::STT_NOTYPE || place.is_some_and(|it| it.offset >= 0));
        let holder = place.filter(|it| {
            let section = &image.sections[it.section];
            let fits = (it.offset as u64).checked_add(size).is_some_and(|end| end <= section.size as u64);
            section.role.is_content() && section.holds(it.offset) && fits && (size > 0 || is_code)
        });
        match (place, holder) {
            (_, Some(_)) => _ = record.unusual("mode", u64::from(kind == elf::STT_FUNC && value != address)),
            (Some(place), _) => image.describe_marker(name, place, size, record.unusual("size", size)),
            _ if !symbol.is_undefined(endian) => {
                record.named(symbol.st_shndx(endian)).number("value", value).number("size", size);
            }
            // A function whose address is taken at a fixed address has that of its stub.
            _ if value != 0 => _ = record.target("at", image.target(value)).unusual("size", size),
            _ => _ = record.unusual("size", size),
        }
        let slot = earlier.get(&(name, place)).copied();
        match (slot, holder) {
            (Some(Slot::Symbol(index)), _) => {
                let first = &mut image.symbols[index];
                record.push(Piece::Hidden(size.wrapping_sub(first.size.unwrap_or(0) as u64)));
                first.record.0.append(&mut record.end_line().0);
            }
            (Some(Slot::Fact(index)), _) => image.facts[index].record.0.append(&mut record.end_line().0),
            (None, Some(place)) => {
                earlier
                    .extend(is_dynamic.then_some(((name, Some(place)), Slot::Symbol(image.symbols.len()))));
                let (size, record) = ((size > 0).then_some(size as usize), record.end_line().take());
                image.symbols.push(Symbol { name: name.into(), place, size, linkage, record });
            }
            (None, None) => {
                earlier.extend(is_dynamic.then_some(((name, place), Slot::Fact(image.facts.len()))));
                let subject = if symbol.is_undefined(endian) { Subject::Import } else { Subject::Symbol };
                image.add_fact(subject, name, record.end_line().take());
            }
        }
        if !image.is_linked && linkage != Linkage::Local {
            image.definitions.extend(place.map(|place| (name, place)));
        }
        let target = place.filter(|_| symbol.is_local()).map_or(Target::Named(name, 0), Target::At);
        Some(Referent { target, is_section: false })
    }
}
