//! `.eh_frame`, its index, and the exception tables that it leads to. Each becomes a note on its function.
//!
//! gimli's own parser does not tell where each field lies, which the ledger needs, so this reads them with
//! gimli's primitives.

use super::reader::{Fields, Reader};
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::frames::without_nops;
use crate::formats::binary::image::record::{Piece, Record};
use foldhash::HashMap;
use gimli::{DwEhPe, Reader as _, constants as dw};

/// What the functions that share a CIE have in common.
struct Common<'a> {
    record: Record<'a>,
    step: u64,
    address_encoding: DwEhPe,
    table_encoding: DwEhPe,
    has_data: bool,
    bytes: &'a [u8],
}

/// The data is short, so its length takes one byte.
fn augmentation_data<'a>(fields: &mut Fields<'a>) -> Option<Fields<'a>> {
    let length = fields.read_i8().ok()?;
    fields.split(length.try_into().ok()?).ok()
}

impl<'a> Reader<'_, 'a> {
    /// Reads a number in one of the encodings of exception handling, whatever it is relative to.
    fn encoded(&self, fields: &mut Fields, encoding: DwEhPe) -> Option<u64> {
        match encoding.format() {
            dw::DW_EH_PE_absptr => fields.read_address(self.image.pointer_size() as u8),
            dw::DW_EH_PE_uleb128 => fields.read_uleb128(),
            dw::DW_EH_PE_udata2 => fields.read_u16().map(u64::from),
            dw::DW_EH_PE_udata4 => fields.read_u32().map(u64::from),
            dw::DW_EH_PE_sdata2 => fields.read_i16().map(|number| number as u64),
            dw::DW_EH_PE_sdata4 => fields.read_i32().map(|number| number as u64),
            dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => fields.read_u64(),
            _ => return None,
        }
        .ok()
    }

    /// Reads an encoded pointer from `fields`, which lie in `section`. Its relocation's type goes to `record`.
    fn pointer(
        &self,
        section: usize,
        fields: &mut Fields,
        encoding: DwEhPe,
        record: &mut Record,
    ) -> Option<Option<Target<'a>>> {
        let place = Location::new(
            section,
            fields.as_ptr().addr() - self.image.sections[section].bytes.as_ptr().addr(),
        );
        let value = self.encoded(fields, encoding)?;
        Some(match (self.image.fixup_at(place).filter(|fixup| fixup.kind != 0), encoding.application()) {
            (Some(fixup), _) => {
                record.push(Piece::Hidden(fixup.kind));
                Some(fixup.target)
            }
            _ if value == 0 => None,
            (_, dw::DW_EH_PE_absptr) => Some(self.image.target(value)),
            (_, dw::DW_EH_PE_pcrel) => Some(self.image.relative(place, value as i64)),
            _ => return None,
        })
    }

    fn read_common(&self, section: usize, bytes: &'a [u8]) -> Option<Common<'a>> {
        let (mut fields, mut record) = (self.fields(bytes.get(8..)?), Record::default());
        let version = fields.read_u8().ok()?;
        let augmentation = fields.read_null_terminated_slice().ok()?.slice();
        let (step, data_step) = (fields.read_uleb128().ok()?, fields.read_sleb128().ok()?);
        let register =
            if version == 1 { fields.read_u8().ok()?.into() } else { fields.read_uleb128().ok()? };
        record.number("unwind version", version).name(augmentation).number("steps", step);
        record
            .push(Piece::Number(data_step.unsigned_abs()))
            .unusual("upward", data_step > 0)
            .number("return in", register);
        let (mut address_encoding, mut table_encoding) = (dw::DW_EH_PE_absptr, dw::DW_EH_PE_omit);
        if let [b'z', letters @ ..] = augmentation {
            let mut data = augmentation_data(&mut fields)?;
            for letter in letters.iter().filter(|letter| b"RLP".contains(letter)) {
                let encoding = DwEhPe(data.read_u8().ok()?);
                record.push(Piece::Hidden(encoding.0.into()));
                match letter {
                    b'R' => address_encoding = encoding,
                    b'L' => table_encoding = encoding,
                    _ => {
                        let personality = self.pointer(section, &mut data, encoding, &mut record)??;
                        record.target("personality", personality);
                    }
                }
            }
            record.push(Piece::Bytes(data.slice()));
        }
        record.end_line().push(Piece::Frames(without_nops(fields.slice()), step));
        Some(Common {
            record,
            step,
            address_encoding,
            table_encoding,
            has_data: augmentation.starts_with(b"z"),
            bytes,
        })
    }

    /// Reads one FDE, and gives where its function starts.
    fn read_frame(&mut self, section: usize, bytes: &'a [u8], common: &Common<'a>) -> Option<Location> {
        let (mut fields, mut record) =
            (self.fields(bytes.get(8..)?), Record(Vec::with_capacity(common.record.0.len() + 6)));
        record.0.extend_from_slice(&common.record.0);
        let start = self.pointer(section, &mut fields, common.address_encoding, &mut record)??;
        let (start, length) =
            (self.image.resolve(start)?, self.encoded(&mut fields, common.address_encoding)?);
        if common.has_data {
            let mut data = augmentation_data(&mut fields)?;
            if common.table_encoding != dw::DW_EH_PE_omit
                && let Some(table) = self.pointer(section, &mut data, common.table_encoding, &mut record)?
            {
                self.read_exception_table(start, table);
            }
            record.push(Piece::Bytes(data.slice()));
        }
        record.push(Piece::Frames(without_nops(fields.slice()), common.step));
        let code = &mut self.image.sections[start.section];
        let end = usize::try_from(start.offset).ok()?.checked_add(usize::try_from(length).ok()?)?;
        // One entry covers all of the linker's stubs, however many there are.
        if code.is_stubs && end == code.size {
            code.record.0.append(&mut record.number("unwinds from", start.offset as u64).end_line().0);
        } else {
            code.functions.push(start.offset as usize..end);
            self.image.add_note(start, true, record.position("unwinds up to", length).end_line().take())?;
        }
        self.ledger.claim(bytes);
        self.ledger.claim(common.bytes);
        Some(start)
    }

    /// Gives each FDE's offset with the start of its function.
    pub(super) fn read_frames(&mut self, section: usize) -> Vec<(usize, Location)> {
        let (bytes, mut at) = (self.image.sections[section].bytes, 0);
        let (mut commons, mut frames) = (HashMap::default(), Vec::new());
        while let Some(mut head) = bytes.get(at..).map(|rest| self.fields(rest))
            && let Ok(length) = head.read_u32()
            && let Some(entry) = bytes[at..].get(..length as usize + 4)
        {
            match head.read_u32() {
                _ if length == 0 => {}
                Ok(0) => _ = commons.insert(at, self.read_common(section, entry)),
                Ok(distance) => {
                    let common = (at + 4)
                        .checked_sub(distance as usize)
                        .and_then(|start| commons.get(&start)?.as_ref());
                    frames.extend(
                        common.and_then(|common| Some((at, self.read_frame(section, entry, common)?))),
                    );
                }
                Err(_) => break,
            }
            at += entry.len();
        }
        let mut unused: Vec<Common> = commons.into_values().flatten().collect();
        unused.retain(|common| self.ledger.unclaimed(self.ledger.range_of(common.bytes)).next().is_some());
        unused.sort_unstable_by_key(|common| common.bytes.as_ptr());
        for mut common in unused {
            self.image.sections[section].record.0.append(&mut common.record.0);
            self.ledger.claim(common.bytes);
        }
        frames
    }

    /// Claims `.eh_frame_hdr` if it lists exactly the `frames` of the section `table`, in order of address.
    pub(super) fn check_frame_index(
        &mut self,
        index: usize,
        table: usize,
        frames: &[(usize, Location)],
    ) -> Option<()> {
        let [index, table] = [index, table].map(|section| &self.image.sections[section]);
        let relative = |address: u64| address.wrapping_sub(index.address) as i32;
        let mut rows: Vec<[i32; 2]> = frames
            .iter()
            .map(|&(offset, start)| {
                [self.image.address(start), table.address.wrapping_add(offset as u64)].map(relative)
            })
            .collect();
        rows.sort_unstable();
        rows.dedup_by_key(|row| row[0]);
        let (bytes, mut fields) = (index.bytes, self.fields(index.bytes));
        let head = [relative(table.address).wrapping_sub(4), rows.len() as i32];
        // Version 1, and the encodings that every linker uses.
        let is_right = fields.split(4).ok()?.slice() == [1, 0x1b, 0x03, 0x3b]
            && head.iter().chain(rows.as_flattened()).all(|&number| fields.read_i32() == Ok(number));
        is_right.then(|| self.claim_up_to(bytes, &fields))
    }

    /// Adds the language-specific table at `table` to the function at `start`.
    pub(super) fn read_exception_table(&mut self, start: Location, table: Target<'a>) {
        if self.image.resolve(table).and_then(|table| self.read_call_sites(start, table)).is_none() {
            let record =
                Record::default().target("exception table", table).derived(0u8, false).end_line().take();
            self.image.add_note(start, false, record);
        }
    }

    pub(super) fn read_call_sites(&mut self, start: Location, table: Location) -> Option<()> {
        let bytes = self.image.bytes_from(table);
        let (mut fields, mut sites, mut types) = (self.fields(bytes), Record::default(), Record::default());
        let [landing_encoding, type_encoding] = fields.read_u8_array::<[u8; 2]>().ok()?.map(DwEhPe);
        let mut types_end = None;
        if landing_encoding != dw::DW_EH_PE_omit {
            return None;
        } else if type_encoding != dw::DW_EH_PE_omit {
            let distance = usize::try_from(fields.read_uleb128().ok()?).ok()?;
            types_end = Some((bytes.len() - fields.len()).checked_add(distance)?);
        }
        let (site_encoding, length) = (DwEhPe(fields.read_u8().ok()?), fields.read_uleb128().ok()?);
        let mut rows = fields.split(usize::try_from(length).ok()?).ok()?;
        sites.word("exception table in").push(Piece::Section(table.section));
        sites.push(Piece::Hidden(u16::from_le_bytes([type_encoding.0, site_encoding.0]).into())).end_line();
        let mut needed = 0;
        while !rows.is_empty() {
            let [from, length, landing] = [(); 3].map(|()| self.encoded(&mut rows, site_encoding));
            sites.position("calls from", from?).position("to", from?.wrapping_add(length?));
            if landing? != 0 {
                sites.position("land at", landing?);
            }
            let action = rows.read_uleb128().ok()?;
            sites.unusual("with action", action).end_line();
            needed = needed.max(usize::try_from(action).ok()?);
        }
        // Each action is a filter and the distance to the next. GCC also lists actions that no call has.
        let size = match type_encoding.format() {
            dw::DW_EH_PE_udata4 | dw::DW_EH_PE_sdata4 => 4,
            _ => self.image.pointer_size(),
        };
        let (first, lists) = (bytes.len() - fields.len(), bytes.get(types_end.unwrap_or(0)..)?);
        let (mut end, mut count, mut lists_length) = (first, 0, 0);
        while types_end.map_or(end - first < needed, |types_end| end + 2 + count * size <= types_end) {
            let (filter, origin) = (fields.read_sleb128().ok()?, bytes.len() - fields.len() - first);
            let next = origin.checked_add_signed(isize::try_from(fields.read_sleb128().ok()?).ok()?)?;
            (end, needed) = (bytes.len() - fields.len(), needed.max(next + usize::from(next != origin)));
            // A negative filter leads to a list of the types that may be thrown, after the table of types.
            let mut largest = filter.max(0) as u64;
            if filter < 0 {
                let mut list = self.fields(lists.get(usize::try_from(!filter).ok()?..)?);
                while let number @ 1.. = list.read_uleb128().ok()? {
                    largest = largest.max(number);
                }
                lists_length = lists_length.max(lists.len() - list.len());
            }
            count = count.max(usize::try_from(largest).ok().filter(|&count| count < bytes.len())?);
        }
        let actions = &bytes[first..end];
        let zeros = actions.iter().rev().take_while(|&&byte| byte == 0).count();
        sites.word("actions").push(Piece::Bytes(&actions[..actions.len() - zeros])).end_line();
        if let Some(types_end) = types_end {
            let is_aligned = self.image.address(table.plus(types_end as i64)).is_multiple_of(4);
            let types_start = types_end.checked_sub(count * size).filter(|_| is_aligned)?;
            bytes
                .get(end..types_start)
                .filter(|gap| zeros < 8 && needed <= actions.len() && gap.iter().all(|&byte| byte == 0))?;
            let mut entries = self.fields(&bytes[types_start..types_end]);
            while !entries.is_empty() {
                match self.pointer(table.section, &mut entries, type_encoding, &mut types)? {
                    Some(target) => types.target("catches", target).end_line(),
                    None => types.word("catches anything").end_line(),
                };
            }
            sites.push(Piece::Bytes(&lists[..lists_length])).end_line();
            end = types_end + lists_length;
        }
        self.image.add_note(start, false, types)?;
        self.image.add_note(start, true, sites)?;
        self.ledger.claim(&bytes[..end]);
        Some(())
    }
}
