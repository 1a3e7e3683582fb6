//! A PE file's headers. Its sizes and the places of its sections must follow from the sections' sizes.

use super::sections::{long_names, read_sections};
use super::{directories, symbols};
use crate::formats::binary::image::address::{POINTER, Target};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::{Role, Section};
use crate::formats::binary::read::reader::Reader;
use object::read::coff::CoffHeader;
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{LittleEndian as LE, Result, pe};

/// Where the optional header has its checksum, and its first field that is the same in both widths.
const CHECKSUM: std::ops::Range<usize> = 64..68;
const ALIGNMENTS: usize = 32;
const SIZE_OF_IMAGE: usize = 56;

pub fn read<'a, H: ImageNtHeaders>(file: &PeFile<'a, H>, reader: &mut Reader<'_, 'a>) -> Result<()> {
    let (nt, headers) = (file.nt_headers(), file.section_table().iter().as_slice());
    let (header, optional) = (nt.file_header(), nt.optional_header());
    (reader.image.base, reader.image.has_unmarked_offsets) = (optional.image_base(), true);
    let names = long_names(header, reader.bytes).unwrap_or_default();
    read_sections(headers, names, reader)?;
    symbols::read(&header.symbols(reader.bytes)?, headers, names, reader)?;
    reader.image.is_stripped = header.number_of_symbols() == 0;
    list_startup_tables(reader);

    let (bytes, mut record) = (object::bytes_of(optional), Record::default());
    let stub = &reader.bytes[..file.dos_header().nt_headers_offset() as usize];
    record.word("DOS stub").push(Piece::Bytes(stub)).end_line();
    record
        .named(header.machine())
        .named(header.characteristics())
        .number("magic", optional.magic())
        .end_line();
    let symbols = header.pointer_to_symbol_table();
    let follows_sections = headers.iter().all(|it| it.pointer_to_raw_data.get(LE) < symbols);
    record.derived(symbols, symbols == 0 || follows_sections && !names.is_empty());
    record.derived(header.number_of_symbols(), symbols > 0 || header.number_of_symbols() == 0);
    record.number("size of the optional header", header.size_of_optional_header.get(LE)).end_line();
    record
        .number("linker", optional.major_linker_version())
        .push(Piece::Number(optional.minor_linker_version().into()))
        .end_line();
    let entry =
        reader.image.target(optional.image_base().wrapping_add(optional.address_of_entry_point().into()));
    record.target("entry point", entry).number("base", optional.image_base()).end_line();
    record.word("alignments and versions").push(Piece::Bytes(&bytes[ALIGNMENTS..SIZE_OF_IMAGE])).end_line();
    record.named(optional.subsystem()).named(optional.dll_characteristics()).end_line();
    record
        .number("stack", optional.size_of_stack_reserve())
        .push(Piece::Number(optional.size_of_stack_commit()));
    record
        .number("heap", optional.size_of_heap_reserve())
        .push(Piece::Number(optional.size_of_heap_commit()))
        .end_line();
    record
        .unusual("loader flags", optional.loader_flags())
        .number("directories", optional.number_of_rva_and_sizes())
        .end_line();
    check_placement(optional, headers, reader, &mut record);
    reader.image.add_header("PE header", record);
    // lld fills the file up to its alignment after the names.
    let rest = &reader.bytes[reader
        .bytes
        .len()
        .min(names.as_ptr_range().end.addr().wrapping_sub(reader.bytes.as_ptr().addr()))..];
    if rest.len() < optional.file_alignment() as usize && rest.iter().all(|&byte| byte == 0) {
        reader.ledger.excuse(Excuse::Padding, rest);
    }
    reader.ledger.claim(stub);
    reader.ledger.claim_struct(nt);
    reader.ledger.excuse(Excuse::Stamp, object::bytes_of(&header.time_date_stamp));
    reader.ledger.excuse(Excuse::Stamp, &bytes[CHECKSUM]);
    directories::read(file, reader);
    reader.image.sort_fixups();
    reader
        .image
        .sections
        .iter_mut()
        .filter(|section| section.role == Role::Constants)
        .for_each(mark_constructor_lists);
    Ok(())
}

fn check_placement(
    optional: &impl ImageOptionalHeader,
    headers: &[pe::ImageSectionHeader],
    reader: &mut Reader,
    record: &mut Record,
) {
    let round = |size: u64, to: u32| size.checked_next_multiple_of(to.into()).unwrap_or(0);
    let (mut offset, mut address) =
        (u64::from(optional.size_of_headers()), u64::from(optional.size_of_headers()));
    for (header, section) in headers.iter().zip(&mut reader.image.sections[1..]) {
        let [size, stored] =
            [header.virtual_size, header.size_of_raw_data].map(|size| u64::from(size.get(LE)));
        address = round(address, optional.section_alignment());
        record
            .expect(header.virtual_address.get(LE), address)
            .expect(header.pointer_to_raw_data.get(LE), if stored > 0 { offset } else { 0 });
        let is_rounded = stored == round(stored, optional.file_alignment())
            && stored <= round(size, optional.file_alignment());
        record.derived(stored, is_rounded);
        let padding =
            reader.bytes.get((offset + size) as usize..(offset + stored) as usize).unwrap_or_default();
        if crate::formats::binary::read::reader::is_fill(padding) {
            reader.ledger.excuse(Excuse::Padding, padding);
        }
        (offset, address) = (offset + stored, address + size);
        section.record.end_line();
    }
    record.expect(optional.size_of_image(), round(address, optional.section_alignment()));
    let having =
        |flag: pe::SectionFlags| headers.iter().filter(move |it| it.characteristics.get(LE).contains(flag));
    for (stated, flag) in [
        (optional.size_of_code(), pe::IMAGE_SCN_CNT_CODE),
        (optional.size_of_initialized_data(), pe::IMAGE_SCN_CNT_INITIALIZED_DATA),
        (optional.size_of_uninitialized_data(), pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA),
    ] {
        let stored: u64 = having(flag).map(|it| u64::from(it.size_of_raw_data.get(LE))).sum();
        let loaded: u64 =
            having(flag).map(|it| round(it.virtual_size.get(LE).into(), optional.file_alignment())).sum();
        record.derived(stated, [stored, loaded].contains(&stated.into()));
    }
    let first = |flag| having(flag).next().map_or(0, |it| it.virtual_address.get(LE).into());
    record.expect(optional.base_of_code(), first(pe::IMAGE_SCN_CNT_CODE));
    let data = optional.base_of_data().unwrap_or(0);
    record.derived(data, [0, first(pe::IMAGE_SCN_CNT_INITIALIZED_DATA)].contains(&data.into()));
}

/// The C runtime calls each pointer from `__xc_a` to `__xc_z`, and linkers merge those into other data.
fn list_startup_tables(reader: &mut Reader) {
    let mut symbols: Vec<_> =
        reader.image.symbols.iter().map(|symbol| (symbol.place, &*symbol.name)).collect();
    symbols.sort_unstable();
    let (mut record, mut is_inside) = (Record::default(), false);
    for (place, name) in symbols {
        let edge =
            name.strip_prefix(b"__x").filter(|rest| rest.len() == 3 && rest[1] == b'_').map(|rest| rest[2]);
        if is_inside || edge == Some(b'a') {
            record.push(Piece::Target(Target::At(place))).end_line();
            is_inside = edge != Some(b'z');
        }
    }
    if !record.0.is_empty() {
        reader.image.add_header("order of the startup tables", record);
    }
}

/// For MinGW, lld adds two lists without symbols, of constructors and of destructors. Each starts with -1
/// and ends with 0.
fn mark_constructor_lists(section: &mut Section) {
    let end_of_list = |start: usize| {
        let is_pointer = |&at: &usize| !section.fixups_in(at..at + 1).is_empty();
        let last = (start + POINTER..).step_by(POINTER).find(|at| !is_pointer(at))?;
        (section.number(last, POINTER)? == 0).then_some(last + POINTER)
    };
    let is_start = |&at: &usize| section.number(at, POINTER) == Some(-1);
    let lists = (0..section.bytes.len()).step_by(POINTER).filter(is_start).find_map(|constructors| {
        let destructors = end_of_list(constructors).filter(is_start)?;
        Some([constructors, destructors, end_of_list(destructors)?])
    });
    section.starts.extend(lists.into_iter().flatten());
}
