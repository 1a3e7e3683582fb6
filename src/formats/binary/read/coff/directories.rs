//! The tables that a PE file's data directories lead to.

use super::unwind;
use crate::formats::binary::image::address::{Target, relocation_kind};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::{Linkage, Symbol};
use crate::formats::binary::read::reader::Reader;
use foldhash::HashMap;
use gimli::Reader as _;
use object::pod::{Pod, slice_from_all_bytes};
use object::read::pe::{ImageNtHeaders, PeFile};
use object::{LittleEndian as LE, pe};
use std::ops::Range;

impl<'a> Reader<'_, 'a> {
    /// The rest of the section from an address that is relative to the base.
    pub(super) fn bytes_at(&self, offset: u32) -> Option<&'a [u8]> {
        Some(self.image.bytes_from(self.image.locate(self.image.base.wrapping_add(offset.into()))?))
    }

    pub(super) fn target_at(&self, offset: u32) -> Target<'a> {
        self.image.target(self.image.base.wrapping_add(offset.into()))
    }

    fn string_at(&mut self, offset: u32) -> Option<&'a [u8]> {
        self.ledger.claim_string(self.bytes_at(offset)?, 0)
    }

    fn array_at<T: Pod>(&self, offset: u32, count: u32) -> Option<&'a [T]> {
        slice_from_all_bytes(self.bytes_at(offset)?.get(..count as usize * size_of::<T>())?).ok()
    }
}

pub fn read<'a, H: ImageNtHeaders>(file: &PeFile<'a, H>, reader: &mut Reader<'_, 'a>) {
    let (mut record, mut slots) = (Record::default(), 0..0);
    let mut directories: Vec<_> = file.data_directories().enumerate().collect();
    // The other tables may hold pointers.
    directories.sort_by_key(|(number, _)| *number != pe::IMAGE_DIRECTORY_ENTRY_BASERELOC);
    for (number, directory) in directories {
        let (offset, size) = directory.address_range();
        reader.ledger.claim_struct(directory);
        if (offset, size) == (0, 0) {
            continue;
        }
        record.number("directory", number as u64);
        let table = reader
            .bytes_at(offset)
            .and_then(|rest| rest.get(..size as usize))
            .filter(|table| !table.is_empty());
        let understood = table.and_then(|table| match number {
            pe::IMAGE_DIRECTORY_ENTRY_EXPORT => {
                read_exports(table, offset..offset.saturating_add(size), reader, &mut record)
            }
            pe::IMAGE_DIRECTORY_ENTRY_IMPORT => {
                read_imports(table, reader, &mut record).map(|found| slots = found)
            }
            pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION => {
                reader.image.sort_fixups();
                unwind::read(reader, Some(table))
            }
            pe::IMAGE_DIRECTORY_ENTRY_BASERELOC => read_base_relocations(table, reader),
            pe::IMAGE_DIRECTORY_ENTRY_DEBUG => read_debug_entries(table, reader, &mut record),
            pe::IMAGE_DIRECTORY_ENTRY_IAT => (slots == (offset..offset.saturating_add(size))).then_some(()),
            // These are plain data with relocations, and resources only point into their own section.
            pe::IMAGE_DIRECTORY_ENTRY_TLS
            | pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG
            | pe::IMAGE_DIRECTORY_ENTRY_RESOURCE => {
                record.target("at", reader.target_at(offset)).number("size", size);
                Some(())
            }
            _ => None,
        });
        record.derived(u64::from(offset) << 32 | u64::from(size), understood.is_some()).end_line();
    }
    reader.image.add_header("data directories", record);
}

/// Gives the range of all the slots that the loader fills.
fn read_imports<'a>(
    table: &'a [u8],
    reader: &mut Reader<'_, 'a>,
    record: &mut Record<'a>,
) -> Option<Range<u32>> {
    let (size, base) = (reader.image.pointer_size(), reader.image.base);
    let (mut all_slots, mut budget) = (None::<Range<u32>>, reader.bytes.len() / size);
    let mut rest = table;
    loop {
        let descriptor: &pe::ImageImportDescriptor;
        (descriptor, rest) = object::from_bytes(rest).ok()?;
        reader.ledger.claim_struct(descriptor);
        if descriptor.is_null() {
            // GNU ld gives the size of all the tables of imports.
            let ends_section = reader
                .image
                .sections
                .iter()
                .any(|it| it.bytes.as_ptr_range().end == table.as_ptr_range().end);
            return all_slots.filter(|_| rest.is_empty() || ends_section);
        }
        let library = reader.string_at(descriptor.name.get(LE))?;
        record
            .end_line()
            .word("imports from")
            .name(library)
            .unusual("forwarders", descriptor.forwarder_chain.get(LE));
        record.unusual("bound at", descriptor.time_date_stamp.get(LE));
        let first = descriptor.first_thunk.get(LE);
        let lookups = reader.bytes_at(descriptor.original_first_thunk.get(LE))?.chunks_exact(size);
        for (index, (lookup, slot)) in lookups.zip(reader.bytes_at(first)?.chunks_exact(size)).enumerate() {
            let value = reader.fields(lookup).read_address(size as u8).ok().filter(|_| lookup == slot)?;
            let end = first.checked_add(((index + 1) * size) as u32)?;
            budget = budget.checked_sub(1)?;
            reader.ledger.claim(lookup);
            if value == 0 {
                reader.ledger.claim(slot);
                all_slots = Some(all_slots.map_or(first..end, |all| all.start.min(first)..all.end.max(end)));
                break;
            }
            let mut facts = [xxhash_rust::xxh3::xxh3_64(library), 0];
            let target = if value >> (8 * size - 1) != 0 {
                Target::Named(library, value as i64)
            } else {
                let entry = reader.bytes_at(u32::try_from(value).ok()?)?;
                facts[1] = reader.fields(entry).read_u16().ok()?.into();
                let name = reader.ledger.claim_string(entry, 2)?;
                // A hint comes before the name, and a zero may come after it to align the next.
                reader.ledger.claim(&entry[..2]);
                reader.ledger.claim(
                    entry
                        .get(name.len() + 3..(name.len() + 3).next_multiple_of(2))
                        .filter(|it| it == b"\0")
                        .unwrap_or_default(),
                );
                Target::Named(name, 0)
            };
            let address = base.wrapping_add(u64::from(end) - size as u64);
            reader.image.add_fixup(address, size, target, relocation_kind(facts))?;
            let place = reader.image.locate(address)?;
            reader.image.sections[place.section].starts.push(place.offset as usize);
        }
    }
}

fn read_exports<'a>(
    table: &'a [u8],
    range: Range<u32>,
    reader: &mut Reader<'_, 'a>,
    record: &mut Record<'a>,
) -> Option<()> {
    let directory: &pe::ImageExportDirectory = object::from_bytes(table).ok()?.0;
    let count = directory.number_of_names.get(LE);
    let functions: &[object::U32<LE>] =
        reader.array_at(directory.address_of_functions.get(LE), directory.number_of_functions.get(LE))?;
    let names: &[object::U32<LE>] = reader.array_at(directory.address_of_names.get(LE), count)?;
    let ordinals: &[object::U16<LE>] = reader.array_at(directory.address_of_name_ordinals.get(LE), count)?;
    record
        .word("exports of")
        .name(reader.string_at(directory.name.get(LE))?)
        .number("from ordinal", directory.base.get(LE));
    record.unusual("flags", directory.characteristics.get(LE)).push(Piece::Bytes(&table[8..12]));
    for function in functions.iter().map(|function| function.get(LE)) {
        match range.contains(&function) {
            true => record.end_line().word("forwarded to").name(reader.string_at(function)?),
            false => record.end_line().push(Piece::Target(reader.target_at(function))),
        };
    }
    let known: HashMap<_, usize> =
        reader.image.symbols.iter().enumerate().map(|(at, it)| ((it.name.to_vec(), it.place), at)).collect();
    for (name, ordinal) in names.iter().zip(ordinals) {
        let name = reader.string_at(name.get(LE))?;
        record.end_line().name(name).number("is number", ordinal.get(LE));
        let (target, image) =
            (reader.target_at(functions.get(usize::from(ordinal.get(LE)))?.get(LE)), &mut reader.image);
        let is_own = |it: &crate::formats::binary::image::address::Location| {
            image.sections[it.section].role.is_content()
        };
        let Some(place) = target
            .location()
            .filter(is_own)
            .filter(|it| !range.contains(&(image.address(*it).wrapping_sub(image.base) as u32)))
        else {
            continue;
        };
        match known.get(&(name.to_vec(), place)) {
            Some(&index) => image.symbols[index].linkage = Linkage::Exported,
            None => image.symbols.push(Symbol {
                name: name.into(),
                place,
                size: None,
                linkage: Linkage::Exported,
                record: Record::default(),
            }),
        }
    }
    reader.ledger.claim_struct(directory);
    reader.ledger.excuse(Excuse::Stamp, object::bytes_of(&directory.time_date_stamp));
    reader.ledger.claim_array(functions);
    reader.ledger.claim_array(names);
    reader.ledger.claim_array(ordinals);
    // The directory's size must be that of what was read.
    let whole = reader.ledger.range_of(table);
    let ends_there = reader.ledger.next(whole.end..reader.ledger.file.len().min(whole.end + 1), true)
        > whole.end
        || table.last() == Some(&0);
    (ends_there && reader.ledger.unclaimed(whole).all(|gap| gap.len() < 4)).then_some(())
}

fn read_base_relocations<'a>(table: &'a [u8], reader: &mut Reader<'_, 'a>) -> Option<()> {
    let (mut fields, size) = (reader.fields(table), reader.image.pointer_size());
    let wanted = if size == 8 { pe::IMAGE_REL_BASED_DIR64 } else { pe::IMAGE_REL_BASED_HIGHLOW };
    while !fields.is_empty() {
        let (page, length) = (fields.read_u32().ok()?, fields.read_u32().ok()?);
        let mut entries = fields.split((length as usize).checked_sub(8)?).ok()?;
        while !entries.is_empty() {
            let (entry, image) = (entries.read_u16().ok()?, &mut reader.image);
            let address = image.base.wrapping_add(u64::from(page) + u64::from(entry & 0xfff));
            // An entry of zeros only aligns the next block.
            if entry != 0 {
                let target = image.target(image.stored(address, size).filter(|_| entry >> 12 == wanted.0)?);
                image.add_fixup(address, size, target, relocation_kind([wanted.0.into()]))?;
            }
        }
    }
    reader.ledger.claim(table);
    Some(())
}

/// Most entries name a build or its debug file. One kind holds flags for the loader.
fn read_debug_entries<'a>(
    table: &'a [u8],
    reader: &mut Reader<'_, 'a>,
    record: &mut Record<'a>,
) -> Option<()> {
    for entry in slice_from_all_bytes::<pe::ImageDebugDirectory>(table).ok()? {
        let size = entry.size_of_data.get(LE) as usize;
        let data =
            if size == 0 { &[] } else { reader.bytes_at(entry.address_of_raw_data.get(LE))?.get(..size)? };
        if entry.typ.get(LE) == pe::IMAGE_DEBUG_TYPE_EX_DLLCHARACTERISTICS {
            record.named(entry.typ.get(LE)).push(Piece::Bytes(data));
        }
        reader.ledger.excuse(Excuse::Debug, object::bytes_of(entry));
        reader.ledger.excuse(Excuse::Debug, data);
    }
    Some(())
}
