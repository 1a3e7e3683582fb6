//! COFF's symbol table, with the auxiliary entries that describe sections and weak symbols.

use super::sections::is_zero_filled;
use crate::base::suffixes::without_suffixes;
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::{Role, Section};
use crate::formats::binary::image::{Linkage, Subject, Symbol};
use crate::formats::binary::read::reader::Reader;
use crate::formats::binary::read::relocations::Referent;
use foldhash::HashSet;
use gimli::Reader as _;
use object::read::coff::{CoffHeader, Symbol as _, SymbolTable};
use object::{LittleEndian as LE, Result, SymbolIndex, pe};

/// An assembler's own label, or a section's name.
fn is_label(name: &[u8]) -> bool {
    matches!(name.first(), None | Some(b'.' | b'$')) || name.starts_with(b"GCC_except_table")
}

/// A constant whose name only spells its content.
fn is_literal(name: &[u8]) -> bool {
    [&b"??_C@"[..], b"__real@", b"__xmm@", b"__ymm@"].iter().any(|start| name.starts_with(start))
}

/// The checksum of a section: CRC-32, but starting from 0 and with no inversion at the end.
fn checksum(bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(u32::MAX);
    hasher.update(bytes);
    !hasher.finalize()
}

fn describe_definition(
    entry: &pe::ImageAuxSymbolSection,
    header: &pe::ImageSectionHeader,
    [own, sections]: [usize; 2],
    section: &mut Section,
) {
    let record = &mut section.record;
    record.expect(entry.length.get(LE), section.size as u64).expect(entry.number_of_linenumbers.get(LE), 0);
    record
        .expect(entry.number_of_relocations.get(LE), header.number_of_relocations.get(LE).into())
        .expect(entry.reserved, 0);
    let sum = entry.check_sum.get(LE);
    record.derived(sum, sum == 0 || sum == checksum(section.bytes));
    let number = usize::from(entry.number.get(LE)) | usize::from(entry.high_number.get(LE)) << 16;
    if entry.selection == pe::IMAGE_COMDAT_SELECT_ASSOCIATIVE {
        record.word("kept with").push(Piece::Section(number));
        if number > 0 && number <= sections {
            record.target("which holds", Target::At(Location::new(number, 0)));
        }
    } else {
        record
            .named(entry.selection)
            .push(Piece::Hidden((number == own).into()))
            .derived(number as u64, number == 0 || number == own);
    }
    if entry.selection.0 != 0 && !section.is_ordered {
        section.own_name_length = Some(section.name.len());
    }
}

/// The symbols whose addresses the program compares, so that a linker must not merge them.
fn read_significant(reader: &mut Reader, is_symbol: impl Fn(usize) -> bool) -> HashSet<usize> {
    let mut significant = HashSet::default();
    if let Some(bytes) = reader.section_named(".llvm_addrsig").map(|index| reader.image.sections[index].bytes)
    {
        let mut fields = reader.fields(bytes);
        while let Ok(index) = fields.clone().read_uleb128()
            && is_symbol(index as usize)
            && significant.insert(index as usize)
        {
            let _ = fields.read_uleb128();
        }
        reader.claim_up_to(bytes, &fields);
    }
    significant
}

/// Gives what each entry stands for in a relocation.
pub fn read<'a, H: CoffHeader>(
    table: &SymbolTable<'a, &'a [u8], H>,
    headers: &[pe::ImageSectionHeader],
    names: &'a [u8],
    reader: &mut Reader<'_, 'a>,
) -> Result<Vec<Option<Referent<'a>>>> {
    reader.ledger.claim(&names[..names.len().min(4)]);
    let zeros = names.iter().rev().take_while(|&&byte| byte == 0).count();
    let tail = Record::default().derived(zeros as u64, zeros <= 1 || names.len() == 4).take();
    if !tail.0.is_empty() {
        reader.image.add_header("table of names", tail);
    }
    let indexes: HashSet<usize> = table.iter().map(|(index, _)| index.0).collect();
    let significant = read_significant(reader, |index| indexes.contains(&index));
    let mut referents = vec![None; table.len()];
    for (index, symbol) in table.iter().filter(|_| reader.uses_symbols).collect::<Vec<_>>() {
        let (image, ledger) = (&mut reader.image, &mut *reader.ledger);
        let entries = (1..=usize::from(symbol.number_of_aux_symbols()))
            .map(|step| table.get::<H::SymbolBytes>(index, step));
        let entries: Vec<&[u8]> = entries.map(|entry| entry.map(object::bytes_of)).collect::<Result<_>>()?;
        let (field, class) = (symbol.raw_name(), symbol.storage_class());
        let name = match field.split_first_chunk() {
            Some(([0, 0, 0, 0], offset)) => {
                ledger.claim_string(names, u32::from_le_bytes(offset.try_into().unwrap_or_default()) as usize)
            }
            _ => is_zero_filled(field).then_some(&field[..memchr::memchr(0, field).unwrap_or(field.len())]),
        };
        let Some(name) = name else { continue };
        let own = symbol.section().map(|section| section.0).filter(|&section| section < image.sections.len());
        let place = own.map(|section| Location::new(section, symbol.value() as usize));
        let role = own.map(|section| image.sections[section].role);
        let (is_external, mut record) = (class == pe::IMAGE_SYM_CLASS_EXTERNAL, Record::default());
        if class == pe::IMAGE_SYM_CLASS_FILE
            || !is_external && place.is_some() && (is_label(name) || role == Some(Role::Ignored))
        {
            std::iter::once(object::bytes_of(symbol))
                .chain(entries)
                .for_each(|entry| ledger.excuse(Excuse::Debug, entry));
            ledger.excused.push((Excuse::Debug, name));
            match own {
                Some(own) if symbol.has_aux_section() && !image.is_linked => {
                    describe_definition(
                        table.aux_section(index)?,
                        &headers[own - 1],
                        [own, headers.len()],
                        &mut image.sections[own],
                    );
                }
                Some(own) if role.is_some_and(Role::is_data) => {
                    image.sections[own].starts.push(symbol.value() as usize)
                }
                _ => {}
            }
            referents[index.0] = place
                .map(|place| Referent { target: Target::At(place), is_section: symbol.has_aux_section() });
            continue;
        }
        ledger.claim_struct(symbol);
        record.word("symbol").constant(class.name(), class.0).unusual("of type", symbol.typ().0);
        if significant.contains(&index.0) {
            record.word("address-significant");
        }
        for mut entry in entries {
            ledger.claim(entry);
            if symbol.has_aux_weak_external() {
                let default = table.symbol(SymbolIndex(
                    table.aux_weak_external(index)?.weak_default_sym_index.get(LE) as usize,
                ))?;
                record.target("or else", Target::Named(default.name(table.strings())?, 0));
                entry = &entry[4..];
            }
            record.push(Piece::Bytes(entry));
        }
        let linkage = match is_external {
            false => Linkage::Local,
            true if image.is_linked || without_suffixes(name) != name => Linkage::Global,
            true => Linkage::Exported,
        };
        let holder = place
            .filter(|it| role.is_some_and(Role::is_content) && image.sections[it.section].holds(it.offset));
        match (place, holder) {
            (_, Some(place)) if is_literal(name) => {
                image.sections[place.section].starts.push(place.offset as usize);
                image.add_note(place, false, record.name(name).end_line().take());
            }
            (_, Some(place)) => {
                image.symbols.push(Symbol {
                    name: name.into(),
                    place,
                    size: None,
                    linkage,
                    record: record.end_line().take(),
                });
            }
            (Some(place), _) => {
                image.describe_marker(name, place, 0, &mut record);
                image.add_fact(Subject::Symbol, name, record.end_line().take());
            }
            _ => {
                let is_import = symbol.section_number() == pe::IMAGE_SYM_UNDEFINED && symbol.value() == 0;
                record.named(symbol.section_number()).unusual("value or size", symbol.value());
                image.add_fact(
                    if is_import { Subject::Import } else { Subject::Symbol },
                    name,
                    record.end_line().take(),
                );
            }
        }
        if !image.is_linked && is_external {
            image.definitions.extend(place.map(|place| (name, place)));
        }
        let target =
            place.filter(|_| !is_external || is_literal(name)).map_or(Target::Named(name, 0), Target::At);
        referents[index.0] = Some(Referent { target, is_section: false });
    }
    Ok(referents)
}
