//! Lists a file's defined symbols as `nm` does, but with sizes in every format.

use super::container::Container;
use super::symbol::Symbol;
use crate::base::error::{Cause, Result};
use crate::formats::wasm::module::{Module, Variable};
use object::{
    Architecture, BinaryFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadRef, SectionFlags,
    SectionIndex, SectionKind, SymbolFlags, SymbolKind, SymbolSection, elf, macho, pe,
};

/// A symbol with what else the file says about it.
pub struct Defined<'a> {
    pub symbol: Symbol<'a>,
    pub section: Option<SectionIndex>,
    /// From the start of the section.
    pub offset: u64,
    pub is_global: bool,
}

#[derive(Clone, Copy, Default)]
struct Placement {
    address: u64,
    size: u64,
    file_offset: Option<u64>,
    letter: u8,
}

fn section_letter<'a>(section: &impl ObjectSection<'a>) -> u8 {
    let name = section.name_bytes().unwrap_or_default();
    match section.flags() {
        SectionFlags::Elf { sh_type, sh_flags } => match sh_flags.0 {
            flags if flags & elf::SHF_EXECINSTR.0 != 0 => b't',
            _ if sh_type == elf::SHT_NOBITS => b'b',
            flags if flags & elf::SHF_ALLOC.0 == 0 && name.starts_with(b".debug") => b'N',
            flags if flags & elf::SHF_ALLOC.0 == 0 => b'n',
            flags if flags & elf::SHF_WRITE.0 != 0 => b'd',
            _ => b'r',
        },
        SectionFlags::MachO { .. } => match (section.segment_name().ok().flatten(), name) {
            (Some("__TEXT" | "__TEXT_EXEC"), b"__text") => b't',
            (Some("__DATA"), b"__data") => b'd',
            (Some("__DATA"), b"__bss") => b'b',
            _ => b's',
        },
        SectionFlags::Coff { characteristics } => match characteristics.0 {
            _ if name.starts_with(b".debug") => b'N',
            _ if name.starts_with(b".idata") => b'i',
            flags if flags & pe::IMAGE_SCN_CNT_CODE.0 != 0 => b't',
            flags if flags & pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA.0 != 0 => b'b',
            flags if flags & pe::IMAGE_SCN_LNK_INFO.0 != 0 => b'i',
            flags if flags & pe::IMAGE_SCN_MEM_WRITE.0 != 0 => b'd',
            _ => b'r',
        },
        _ if section.kind() == SectionKind::Text => b't',
        _ => b'd',
    }
}

fn letter<'a>(symbol: &impl ObjectSymbol<'a>, section: Option<Placement>, format: BinaryFormat) -> u8 {
    let info = match symbol.flags() {
        SymbolFlags::Elf { st_info, .. } => Some(st_info),
        _ => None,
    };
    let is_external = match symbol.flags() {
        SymbolFlags::MachO { n_type, .. } => n_type.0 & macho::N_EXT.0 != 0,
        _ => symbol.is_global(),
    };
    let letter = match section {
        _ if info.is_some_and(|info| info.st_type() == elf::STT_GNU_IFUNC) => return b'i',
        _ if info.is_some_and(|info| info.st_bind() == elf::STB_GNU_UNIQUE) => return b'u',
        _ if symbol.is_weak() && format != BinaryFormat::MachO => {
            return if info.is_some_and(|info| info.st_type() == elf::STT_OBJECT) { b'V' } else { b'W' };
        }
        _ if symbol.is_common() => return b'C',
        _ if format == BinaryFormat::Wasm => {
            if symbol.kind() == SymbolKind::Text {
                b't'
            } else {
                b'd'
            }
        }
        Some(section) => section.letter,
        None => b'a',
    };
    if is_external { letter.to_ascii_uppercase() } else { letter }
}

/// Arm and RISC-V assemblers mark where code and data start with symbols that `nm` hides.
pub fn is_mapping_symbol(name: &[u8]) -> bool {
    matches!(
        name,
        [b'$', b'x' | b'd' | b'a' | b't']
            | [b'$', b'x' | b'd' | b'a' | b't', b'.', ..]
            | [b'$', b'x', b'r', b'v', ..]
            | b".L0 "
    )
}

/// Where a function starts. The lowest bit of its symbol's value marks Thumb or microMIPS code.
pub fn code_address(architecture: Architecture, value: u64) -> u64 {
    let has_mode_bit = matches!(architecture, Architecture::Arm | Architecture::Mips | Architecture::Mips64);
    value & !u64::from(has_mode_bit)
}

/// Where the thread-local block starts. Linked ELF files give offsets into it, not addresses.
pub fn thread_local_base<'a>(file: &File<'a, impl ReadRef<'a>>) -> u64 {
    if file.format() != BinaryFormat::Elf || file.kind() == ObjectKind::Relocatable {
        return 0;
    }
    let blocks = file
        .sections()
        .filter(|section| matches!(section.kind(), SectionKind::Tls | SectionKind::UninitializedTls));
    blocks.map(|section| section.address()).min().unwrap_or(0)
}

/// The defined symbols, in the order of the table. The file starts at `base` in its container.
pub fn defined<'a>(file: &File<'a, impl ReadRef<'a>>, base: u64) -> object::Result<Vec<Defined<'a>>> {
    let (table, format) = (file.symbols(), file.format());
    let mut sections: Vec<Option<Placement>> = Vec::new();
    for section in file.sections() {
        let file_offset = section.file_range().map(|(offset, _)| base.saturating_add(offset));
        sections.resize(sections.len().max(section.index().0 + 1), None);
        let (address, size, letter) = (section.address(), section.size(), section_letter(&section));
        sections[section.index().0] = Some(Placement { address, size, file_offset, letter });
    }
    let thread_local_base = thread_local_base(file);
    let mut found = Vec::with_capacity(table.size_hint().0);
    for symbol in table {
        let is_undefined = matches!(symbol.section(), SymbolSection::Undefined | SymbolSection::None);
        // Mach-O's `ltmp0` only marks a section's start, but `nm` lists it.
        let marks_section = symbol.kind() == SymbolKind::Section;
        if is_undefined || symbol.kind() == SymbolKind::File || marks_section && format != BinaryFormat::MachO
        {
            continue;
        }
        let name = symbol.name_bytes()?;
        if name.is_empty() || format == BinaryFormat::Elf && is_mapping_symbol(name) {
            continue;
        }
        let section = symbol.section_index().and_then(|index| *sections.get(index.0)?);
        let is_thread_local = symbol.kind() == SymbolKind::Tls;
        let (mut address, mut size) =
            (if symbol.is_common() { symbol.size() } else { symbol.address() }, symbol.size());
        if symbol.kind() == SymbolKind::Text {
            address = code_address(file.architecture(), address);
        }
        let is_wasm_code = format == BinaryFormat::Wasm && symbol.kind() == SymbolKind::Text;
        if is_wasm_code {
            // A function starts with its size, in seven bits to a byte.
            let prefix = u64::from(size.max(1).ilog2() / 7 + 1);
            (address, size) = (address.saturating_sub(prefix), size + prefix);
        } else if format == BinaryFormat::Wasm && size == 0 && name == b"memory" {
            continue;
        }
        let base = if is_thread_local { thread_local_base } else { 0 };
        let offset = address.wrapping_add(base).wrapping_sub(section.unwrap_or_default().address);
        let inside = section.filter(|section| offset <= section.size);
        let has_offset = format != BinaryFormat::Wasm || is_wasm_code;
        let file_offset =
            inside.filter(|_| has_offset).and_then(|section| section.file_offset?.checked_add(offset));
        if is_wasm_code && file.kind() != ObjectKind::Relocatable {
            address = file_offset.unwrap_or(address);
        }
        found.push(Defined {
            symbol: Symbol {
                address,
                size: Some(size),
                letter: letter(&symbol, section, format),
                name,
                file_offset,
            },
            section: inside.and(symbol.section_index()).filter(|_| !marks_section),
            offset,
            is_global: symbol.is_global(),
        });
    }
    if !matches!(format, BinaryFormat::Elf | BinaryFormat::Wasm) {
        infer_sizes(&mut found, |index| sections[index.0].unwrap_or_default().size);
    }
    Ok(found)
}

/// Mach-O and COFF record no sizes: a symbol runs to the next one, or to the end of its section.
fn infer_sizes(symbols: &mut [Defined], section_size: impl Fn(SectionIndex) -> u64) {
    let mut starts: Vec<(usize, u64)> =
        symbols.iter().filter_map(|it| Some((it.section?.0, it.offset))).collect();
    starts.sort_unstable();
    for defined in symbols {
        let Some(section) = defined.section else { continue };
        let next = starts.get(starts.partition_point(|&start| start <= (section.0, defined.offset)));
        let end =
            next.filter(|next| next.0 == section.0).map_or_else(|| section_size(section), |next| next.1);
        defined.symbol.size = Some(end - defined.offset);
    }
}

/// Whether a linked file has lost its symbol table, or the functions in it.
pub fn is_stripped<'a>(file: &File<'a, impl ReadRef<'a>>, symbols: &[Defined]) -> bool {
    if file.format() == BinaryFormat::Wasm {
        let has = |name| file.section_by_name(name).is_some();
        return has("<code>") && !has("name") && !has("linking");
    }
    let is_function = |it: &Defined| it.symbol.is_function() && !it.symbol.name.starts_with(b"__mh_");
    let has_code = file.sections().any(|section| section.kind() == SectionKind::Text && section.size() > 0);
    match file.kind() {
        ObjectKind::Relocatable => has_code && file.symbols().next().is_none(),
        _ => !symbols.iter().any(is_function) && (has_code || symbols.is_empty()),
    }
}

pub struct Listing<'a> {
    /// Member by member, each sorted by name as `nm` does in the C locale.
    pub symbols: Vec<Symbol<'a>>,
    pub stripped: bool,
}

pub fn list<'a>(container: &'a Container) -> Result<Listing<'a>> {
    let mut listing = Listing { symbols: Vec::new(), stripped: false };
    for member in container.members()? {
        let defined = defined(&member.file, member.data.offset).map_err(|error| container.damaged(error))?;
        listing.stripped |= is_stripped(&member.file, &defined);
        let first = listing.symbols.len();
        listing.symbols.extend(defined.iter().map(|defined| defined.symbol));
        if member.file.format() == BinaryFormat::Wasm && member.file.kind() != ObjectKind::Relocatable {
            let bytes = member
                .data
                .read_bytes_at(0, member.data.size)
                .map_err(|()| container.damaged("it ends early"))?;
            let module = Module::read_bytes(container.source, bytes)?;
            let is_new = |it: &Variable| defined.iter().all(|known| known.symbol.name != it.name.as_bytes());
            listing.symbols.extend(module.variables().filter(is_new).map(|it| Symbol {
                address: it.address as u64,
                size: Some(it.size as u64),
                letter: if it.is_global { b'D' } else { b'd' },
                name: it.name.as_bytes(),
                file_offset: None,
            }));
        }
        listing.symbols[first..].sort_unstable_by(|a, b| {
            a.name.cmp(b.name).then_with(|| (a.address, a.size).cmp(&(b.address, b.size)))
        });
    }
    container.check_reads()?;
    Ok(listing)
}

/// Like [`list`], but a stripped file is an error: no symbols would read as nothing linked.
pub fn list_unstripped<'a>(container: &'a Container) -> Result<Vec<Symbol<'a>>> {
    crate::formats::binary::load_map::read(container)?;
    match list(container)? {
        Listing { stripped: false, symbols } => Ok(symbols),
        _ => Err(Cause::Stripped.of(&container.source.name)),
    }
}
