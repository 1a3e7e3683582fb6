//! Finds the bytes that stand for addresses, in each format's own tables.

use super::image::{Fixup, Image, Location, Machine, POINTER, Role, Target};
use object::read::elf::{ElfFile64, SectionHeader};
use object::read::macho::{Fixup as Chained, MachOFile64};
use object::read::pe::{ImageNtHeaders, Import, PeFile64};
use object::{
    BinaryFormat, File, LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable,
    Relocation, RelocationFlags, RelocationKind, RelocationTarget, Result, pe,
};

pub fn read<'a>(file: &File<'a>, bytes: &'a [u8], image: &mut Image<'a>) -> Result<()> {
    match file {
        _ if !image.is_linked => read_relocations(file, image)?,
        File::Elf64(elf) if file.is_little_endian() => read_elf(elf, bytes, image)?,
        File::MachO64(macho) => read_macho(macho, bytes, image)?,
        File::Pe64(pe) => read_pe(pe, bytes, image)?,
        _ => {}
    }
    for section in &mut image.sections {
        // Where two tables cover one pointer, the later one knows more.
        section.fixups.reverse();
        section.fixups.sort_by_key(|fixup| fixup.offset);
        section.fixups.dedup_by_key(|fixup| fixup.offset);
    }
    Ok(())
}

fn symbol_target<'a>(
    file: &File<'a>,
    symbol: &impl ObjectSymbol<'a>,
    image: &Image<'a>,
) -> Result<Target<'a>> {
    Ok(
        match symbol
            .section_index()
            .filter(|index| index.0 < image.sections.len() && file.format() != BinaryFormat::Wasm)
        {
            Some(section) if symbol.kind() != object::SymbolKind::Tls || !image.is_linked => {
                Target::At(Location {
                    section: section.0,
                    offset: symbol.address().wrapping_sub(image.sections[section.0].address) as i64,
                })
            }
            _ => Target::External(symbol.name_bytes()?, 0),
        },
    )
}

/// The addend that an AArch64 COFF relocation keeps in its instruction.
fn coff_arm64_addend(kind: pe::RelocationType, instruction: i64) -> i64 {
    let twelve_bits = instruction >> 10 & 0xfff;
    match kind {
        pe::IMAGE_REL_ARM64_PAGEBASE_REL21 => (instruction >> 5 & 0x7ffff) << 2 | instruction >> 29 & 3,
        pe::IMAGE_REL_ARM64_PAGEOFFSET_12A => twelve_bits,
        pe::IMAGE_REL_ARM64_PAGEOFFSET_12L => {
            twelve_bits * super::arm64::access_size(instruction as u32) as i64
        }
        _ => 0,
    }
}

fn relocation<'a>(
    file: &File<'a>,
    image: &Image<'a>,
    place: Location,
    relocation: &Relocation,
) -> Result<Fixup<'a>> {
    let section = &image.sections[place.section];
    let (kind, size, is_relative) = match relocation.flags() {
        RelocationFlags::Elf { r_type } => (r_type.0, relocation.size() / 8, false),
        RelocationFlags::MachO { r_type, r_pcrel, r_length } => {
            (r_type.0.into(), 1 << r_length.min(3), r_pcrel)
        }
        RelocationFlags::Coff { typ } => (typ.0.into(), relocation.size() / 8, false),
        _ => (0, 0, false),
    };
    let size = if size == 0 { 4 } else { usize::from(size) };
    let is_relative = is_relative
        || matches!(
            relocation.kind(),
            RelocationKind::Relative | RelocationKind::PltRelative | RelocationKind::GotRelative
        );
    let stored = section.number(place.offset as usize, size).unwrap_or(0);
    let implicit = match relocation.flags() {
        _ if !relocation.has_implicit_addend() || image.machine.is_none() => 0,
        RelocationFlags::Coff { typ }
            if image.machine == Some(Machine::Arm64) && section.role == Role::Code =>
        {
            coff_arm64_addend(typ, stored)
        }
        _ if image.machine == Some(Machine::Arm64) && section.role == Role::Code => 0,
        _ => stored,
    };
    // `object` takes the size of a following immediate off these; so does the stored value.
    let immediate = match (file.format(), image.machine, kind) {
        (BinaryFormat::MachO, Some(Machine::X86), 6..=8) => 1 << (kind - 6),
        _ => 0,
    };
    let addend = relocation.addend().wrapping_add(implicit).wrapping_add(immediate);
    let target = match relocation.target() {
        RelocationTarget::Symbol(index) => {
            symbol_target(file, &file.symbol_by_index(index)?, image)?.plus(addend)
        }
        // Mach-O stores the address itself, as if the object were linked.
        RelocationTarget::Section(index) if index.0 < image.sections.len() => {
            let address =
                if is_relative { image.address(place).wrapping_add_signed(implicit) } else { addend as u64 };
            Target::At(Location {
                section: index.0,
                offset: address.wrapping_sub(image.sections[index.0].address) as i64,
            })
        }
        _ => Target::Unknown(addend as u64),
    };
    // A difference of two symbols is relative to the second, which for a table is its start.
    let from_subtractor =
        match relocation.subtractor().map(|index| file.symbol_by_index(index)).transpose()? {
            Some(symbol) if symbol.section_index().is_some_and(|index| index.0 == place.section) => {
                Some(image.address(place).wrapping_sub(symbol.address()) as i64)
            }
            _ => None,
        };
    let target = target.plus(from_subtractor.unwrap_or(0));
    Ok(Fixup {
        offset: place.offset as usize,
        size,
        target,
        is_relative: is_relative || from_subtractor.is_some(),
        kind: kind + 1,
    })
}

fn read_relocations<'a>(file: &File<'a>, image: &mut Image<'a>) -> Result<()> {
    for section in file.sections() {
        let index = section.index().0;
        if image.sections[index].role == Role::Other {
            continue;
        }
        let inside =
            section.relocations().filter(|(offset, _)| *offset < image.sections[index].bytes.len() as u64);
        let fixups = inside.map(|(offset, it)| {
            relocation(file, image, Location { section: index, offset: offset as i64 }, &it)
        });
        image.sections[index].fixups = fixups.collect::<Result<_>>()?;
    }
    Ok(())
}

impl<'a> Image<'a> {
    fn add_pointer(&mut self, address: u64, target: Target<'a>) {
        if let Some(Location { section, offset }) = self.locate(address) {
            self.sections[section].fixups.push(Fixup {
                offset: offset as usize,
                size: POINTER,
                target,
                is_relative: false,
                kind: 0,
            });
        }
    }

    /// Notes that the number stored at `address` is an address.
    fn add_stored_pointer(&mut self, address: u64) {
        if let Some(value) =
            self.locate(address).and_then(|at| self.sections[at.section].number(at.offset as usize, POINTER))
        {
            self.add_pointer(address, self.target(value as u64));
        }
    }

    /// A damaged table can repeat one entry without end, but no file has more pointers than this.
    fn most_pointers(bytes: &[u8]) -> usize {
        bytes.len() / POINTER
    }
}

fn read_elf<'a>(elf: &ElfFile64<'a>, bytes: &'a [u8], image: &mut Image<'a>) -> Result<()> {
    for index in 0..image.sections.len() {
        let section = &image.sections[index];
        if image.fixed_extents.is_some() && matches!(section.role, Role::Constants | Role::Variables) {
            image.sections[index].fixups = image.guess_pointers(section.bytes);
        }
    }
    for section in elf.sections() {
        let packed = section.elf_section_header().relr(elf.endian(), bytes)?.into_iter().flatten();
        packed.take(Image::most_pointers(bytes)).for_each(|address| image.add_stored_pointer(address));
    }
    let table = elf.dynamic_symbol_table();
    for (address, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        let target = match (relocation.target(), &table) {
            (RelocationTarget::Symbol(index), Some(table)) => match table.symbol_by_index(index)? {
                symbol if symbol.is_definition() && symbol.address() != address => {
                    image.target(symbol.address())
                }
                symbol => Target::External(symbol.name_bytes()?, 0),
            }
            .plus(relocation.addend()),
            _ => image.target(relocation.addend() as u64),
        };
        image.add_pointer(address, target);
    }
    Ok(())
}

fn read_macho<'a>(macho: &MachOFile64<'a>, bytes: &'a [u8], image: &mut Image<'a>) -> Result<()> {
    let (endian, most) = (macho.endian(), Image::most_pointers(bytes));
    let segments: Vec<_> = macho.segments().collect();
    let address = |segment: usize, offset: u64| {
        segments.get(segment).map_or(0, |segment| segment.address().wrapping_add(offset))
    };
    let base = segments
        .iter()
        .find(|segment| segment.name() == Ok(Some("__TEXT")))
        .map_or(0, |segment| segment.address());
    if let Some(index) = image.sections.iter().position(|section| section.name == "__init_offsets") {
        let entries =
            image.sections[index].bytes.as_chunks::<4>().0.iter().enumerate().map(|(entry, &offset)| {
                let target = image.target(base.wrapping_add(u32::from_le_bytes(offset).into()));
                Fixup { offset: entry * 4, size: 4, target, is_relative: false, kind: 0 }
            });
        image.sections[index].fixups = entries.collect();
    }
    let mut commands = macho.macho_load_commands()?;
    while let Some(command) = commands.next()? {
        if let Some(info) = command.dyld_info()? {
            for rebase in info.rebases(endian, bytes, POINTER as u8)?.take(most) {
                let rebase = rebase?;
                image.add_stored_pointer(address(rebase.segment_index.into(), rebase.segment_offset));
            }
            for bind in info
                .binds(endian, bytes, POINTER as u8)?
                .chain(info.lazy_binds(endian, bytes, POINTER as u8)?)
                .take(most)
            {
                let bind = bind?;
                image.add_pointer(
                    address(bind.segment_index.into(), bind.segment_offset),
                    Target::External(bind.symbol, bind.addend),
                );
            }
        }
        let Some(chained) = command.dyld_chained_fixups()? else { continue };
        let chained = chained.chained_fixups(endian, bytes)?;
        let imports = chained.imports(endian)?.take(most).collect::<Result<Vec<_>>>()?;
        for starts in chained.segments(endian)? {
            let starts = starts?;
            let Some(segment) = segments.get(starts.index() as usize) else { continue };
            for fixup in starts.fixups(endian, base, segment.data()?).take(most) {
                let (offset, fixup) = fixup?;
                let target = match fixup {
                    Chained::Rebase(rebase) => Some(image.target(base.wrapping_add(rebase.target_offset))),
                    Chained::Bind(bind) => imports
                        .get(bind.ordinal as usize)
                        .map(|import| Target::External(import.name, import.addend).plus(bind.addend.into())),
                    _ => None,
                };
                image.add_pointer(
                    segment.address().wrapping_add(offset),
                    target.unwrap_or(Target::Unknown(0)),
                );
            }
        }
    }
    Ok(())
}

fn read_pe<'a>(pe: &PeFile64<'a>, bytes: &'a [u8], image: &mut Image<'a>) -> Result<()> {
    let base = object::read::pe::ImageOptionalHeader::image_base(pe.nt_headers().optional_header());
    if let Some(mut blocks) = pe.data_directories().relocation_blocks(bytes, &pe.section_table())? {
        while let Some(block) = blocks.next()? {
            for relocation in block.filter(|relocation| relocation.typ == pe::IMAGE_REL_BASED_DIR64) {
                image.add_stored_pointer(base.wrapping_add(relocation.virtual_address.into()));
            }
        }
    }
    let Some(table) = pe.import_table()? else { return Ok(()) };
    let (mut descriptors, mut budget) = (table.descriptors()?, 0..Image::most_pointers(bytes));
    while let Some(descriptor) = descriptors.next()? {
        let slots = descriptor.first_thunk.get(LittleEndian);
        let (mut thunks, mut slot) = (table.thunks(slots)?, base.wrapping_add(slots.into()));
        while let Some(thunk) = thunks.next::<pe::ImageNtHeaders64>()?.filter(|_| budget.next().is_some()) {
            let target = match table.import::<pe::ImageNtHeaders64>(thunk)? {
                Import::Name(_, name) => Target::External(name, 0),
                Import::Ordinal(ordinal) => {
                    Target::External(table.name(descriptor.name.get(LittleEndian))?, ordinal.into())
                }
            };
            image.add_pointer(slot, target);
            slot = slot.wrapping_add(POINTER as u64);
        }
    }
    Ok(())
}
