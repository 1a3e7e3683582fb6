//! Windows's table of functions, and the unwind information that each entry leads to.

use crate::formats::binary::image::Machine;
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::record::{Piece, Record};
use crate::formats::binary::image::section::Role;
use crate::formats::binary::read::reader::Reader;

/// Flags of x86-64's unwind information.
const HAS_HANDLER: u8 = 3 << 3;
const IS_CHAINED: u8 = 4 << 3;

impl<'a> Reader<'_, 'a> {
    /// What the offset from the base at `place` leads to. In an object, a relocation says.
    fn relative_to_base(&self, place: Location, record: &mut Record) -> Option<Target<'a>> {
        if self.image.is_linked {
            return Some(self.target_at(self.word_at(place)?));
        }
        self.image.fixup_at(place).map(|fixup| (record.push(Piece::Hidden(fixup.kind)), fixup.target).1)
    }

    fn word_at(&self, place: Location) -> Option<u32> {
        Some(u32::from_le_bytes(*self.image.bytes_from(place).first_chunk()?))
    }

    fn place_at(&self, place: Location, record: &mut Record) -> Option<Location> {
        self.image.resolve(self.relative_to_base(place, record)?)
    }

    /// Reads one entry. Gives the function's start, and where the data for its handler would be.
    fn read_function(&mut self, entry: Location) -> Option<(Location, Option<Location>)> {
        let (mut record, is_x86) = (Record::default(), self.image.machine? == Machine::X86);
        let start =
            self.place_at(entry, record.word("unwind entry in").push(Piece::Section(entry.section)))?;
        let (mut length, mut handler) = (0, None);
        if is_x86 {
            let end = self.place_at(entry.plus(4), &mut record)?;
            length = self
                .image
                .address(end)
                .checked_sub(self.image.address(start))
                .filter(|_| self.image.is_linked || end.section == start.section)?;
            record.position("up to", length);
        }
        let second = self.word_at(entry.plus(4))?;
        if !is_x86 && second & 3 != 0 {
            length = u64::from(second >> 2 & 0x7ff) * 4;
            record.number("packed", second);
        } else {
            let info = self.place_at(entry.plus(if is_x86 { 8 } else { 4 }), &mut record)?;
            let (bytes, first) = (self.image.bytes_from(info), self.word_at(info)?);
            let (size, has_handler) = if is_x86 {
                (4 + 2 * usize::from(bytes[2]).next_multiple_of(2), bytes[0] & HAS_HANDLER != 0)
            } else {
                length = u64::from(first & 0x3_ffff) * 4;
                let extended = (first >> 22 == 0).then(|| self.word_at(info.plus(4))).flatten();
                let (epilogues, words) =
                    extended.map_or((first >> 22 & 31, first >> 27), |it| (it & 0xffff, it >> 16 & 0xff));
                let scopes = if first >> 21 & 1 == 0 { epilogues } else { 0 };
                (4 * (1 + usize::from(extended.is_some()) + (scopes + words) as usize), first >> 20 & 1 != 0)
            };
            record.push(Piece::Section(info.section)).push(Piece::Bytes(bytes.get(..size)?));
            let (after, mut claimed) = (info.plus(size as i64), size);
            if has_handler {
                let routine = self.relative_to_base(after, &mut record)?;
                record.target("handled by", routine);
                (handler, claimed) = (Some(after.plus(4)), size + 4);
            } else if is_x86 && bytes[0] & IS_CHAINED != 0 {
                // The parent's entry is repeated here. The rest of it is in the parent's own note.
                let parent = self.relative_to_base(after, &mut record)?;
                let [from, to] =
                    [0, 4].map(|field| self.place_at(after.plus(field), &mut record).map(|it| it.offset));
                let parent_info = self.image.bytes_from(self.place_at(after.plus(8), &mut record)?);
                record.target("continues", parent).number("of length", to?.wrapping_sub(from?) as u64);
                record.push(Piece::Bytes(parent_info.get(..4 + 2 * usize::from(*parent_info.get(2)?))?));
                claimed += 12;
            } else if is_x86 && size == 4 && bytes.get(4..8) == Some(&[0; 4]) {
                // LLVM pads information without codes to eight bytes.
                claimed = 8;
            }
            self.ledger.claim(bytes.get(..claimed)?);
        }
        self.image.add_note(start, true, record.end_line().take())?;
        self.image.sections[start.section]
            .functions
            .push(start.offset as usize..(start.offset as u64).saturating_add(length) as usize);
        Some((start, handler))
    }

    /// A count, and for each `__try` its start, its end, its filter and its handler.
    fn read_scopes(&mut self, start: Location, table: Location) -> Option<()> {
        let (count, mut record) = (self.word_at(table)? as usize, Record::default());
        let bytes = self.image.bytes_from(table).get(..4 + 16 * count).filter(|_| count > 0)?;
        for field in 0..4 * count {
            let place = table.plus(4 + 4 * field as i64);
            let is_small = self.image.fixup_at(place).is_none() && self.word_at(place)? < 2;
            let target = if is_small && field % 4 >= 2 {
                Target::Named(b"0", self.word_at(place)?.into())
            } else {
                self.relative_to_base(place, &mut record)?
            };
            let is_code = self
                .image
                .resolve(target)
                .is_some_and(|it| self.image.sections[it.section].role == Role::Code);
            record.target(
                ["try", "to", "filter", "handler"][field % 4],
                (is_code || field % 4 >= 2).then_some(target)?,
            );
        }
        self.image.add_note(start, true, record.end_line().take())?;
        self.ledger.claim(bytes);
        Some(())
    }

    /// The data's form is the handler's own: GCC's table, a table of scopes, or something not known.
    fn read_handler_data(&mut self, start: Location, data: Location) {
        let (section, offset) = (&self.image.sections[data.section], data.offset as usize);
        let rest = self.ledger.range_of(section.slice(offset..offset + 1));
        let is_empty = self.ledger.next(rest.clone(), false) == rest.end;
        if !is_empty && self.read_call_sites(start, data).is_none() && self.read_scopes(start, data).is_none()
        {
            let record = Record::default()
                .target("handler data", Target::At(data))
                .derived(0u8, !self.image.is_linked)
                .end_line()
                .take();
            self.image.add_note(start, false, record);
        }
    }
}

/// `table` is a linked file's. An object's tables are its `.pdata` sections.
pub fn read<'a>(reader: &mut Reader<'_, 'a>, table: Option<&'a [u8]>) -> Option<()> {
    let size = if reader.image.machine? == Machine::X86 { 12 } else { 8 };
    let (mut handlers, mut is_whole) = (Vec::new(), true);
    for section in 0..reader.image.sections.len() {
        let (name, bytes) = (&reader.image.sections[section].name, reader.image.sections[section].bytes);
        let own = match table {
            Some(table) if bytes.as_ptr_range().contains(&table.as_ptr()) => table,
            None if name.starts_with(".pdata") => bytes,
            _ => continue,
        };
        let mut previous = None;
        for entry in own.chunks(size) {
            let place = Location::new(section, entry.as_ptr().addr() - bytes.as_ptr().addr());
            // The loader searches a linked file's table by address.
            let function = reader
                .read_function(place)
                .filter(|it| entry.len() == size && (table.is_none() || previous < Some(it.0)));
            is_whole &= function.is_some();
            let Some((start, handler)) = function else { continue };
            previous = Some(start);
            handlers.extend(handler.map(|data| (start, data)));
            reader.ledger.claim(entry);
        }
    }
    handlers.into_iter().for_each(|(start, data)| reader.read_handler_data(start, data));
    is_whole.then_some(())
}
