//! Compact unwind information: an entry for each function in an object, and pages of ranges when linked.

use super::file::MachO;
use crate::formats::binary::image::Machine;
use crate::formats::binary::image::address::{Location, Target};
use crate::formats::binary::image::ledger::Excuse;
use crate::formats::binary::image::record::{Piece, Record};
use foldhash::HashMap;
use object::Endianness;
use object::read::macho::MachHeader;

const PERSONALITY_SHIFT: u32 = 28;
const MODE: u32 = 0x0f00_0000;
const FRAME_OFFSET: u32 = 0x00ff_ffff;
const REGULAR_PAGE: usize = 2;
const COMPRESSED_PAGE: usize = 3;

/// `__unwind_info`, which claims what is read from it.
struct Words<'a> {
    bytes: &'a [u8],
    taken: Vec<&'a [u8]>,
}

impl Words<'_> {
    fn at(&mut self, offset: usize) -> Option<usize> {
        let word = self.bytes.get(offset..)?.first_chunk()?;
        self.taken.push(word);
        Some(u32::from_le_bytes(*word) as usize)
    }

    fn row<const N: usize>(&mut self, offset: usize) -> Option<[usize; N]> {
        let words: Option<Vec<usize>> = (0..N).map(|index| self.at(offset + 4 * index)).collect();
        words?.try_into().ok()
    }

    /// The start and the encoding of each range of a page, whose first function is at `first`.
    fn page(
        &mut self,
        page: usize,
        first: usize,
        common: &std::ops::Range<usize>,
        ranges: &mut Vec<(usize, u32)>,
    ) -> Option<()> {
        let [kind, entries] = self.row(page)?;
        let (start, count, before) = (page + (entries & 0xffff), entries >> 16, ranges.len());
        if kind == REGULAR_PAGE {
            for entry in 0..count {
                ranges.push(
                    self.row(start + 8 * entry).map(|[function, encoding]| (function, encoding as u32))?,
                );
            }
            return (ranges.get(before)?.0 == first).then_some(());
        }
        let (own, mut own_count) = (self.at(page + 8).filter(|_| kind == COMPRESSED_PAGE)?, 0);
        for entry in 0..count {
            let entry = self.at(start + 4 * entry)?;
            let place = match (entry >> 24).checked_sub(common.len() / 4) {
                None => common.start + 4 * (entry >> 24),
                Some(index) => {
                    own_count = own_count.max(index + 1);
                    page + (own & 0xffff) + 4 * index
                }
            };
            ranges.push((first + (entry & 0xff_ffff), self.at(place)? as u32));
        }
        // The page's own encodings lie right after its entries or, with Zig's linker, right before them.
        let is_packed = own == own_count << 16 | (start - page + 4 * count)
            || own == own_count << 16 | 12 && start == page + 12 + 4 * own_count;
        (is_packed && ranges.get(before)?.0 == first).then_some(())
    }
}

impl<'a, H: MachHeader<Endian = Endianness>> MachO<'_, '_, 'a, H> {
    pub(super) fn read_unwind_tables(&mut self) {
        let frames = self.reader.section_named("__eh_frame").map(|section| self.reader.read_frames(section));
        let frames: HashMap<Location, usize> =
            frames.into_iter().flatten().map(|(offset, start)| (start, offset)).collect();
        if self.reader.image.machine.is_some() {
            self.reader.section_named("__compact_unwind").and_then(|section| self.read_entries(section));
            self.reader.section_named("__unwind_info").and_then(|section| self.read_pages(section, &frames));
        }
    }

    /// An entry is a function, its length and encoding, its personality, and its exception table.
    fn read_entries(&mut self, section: usize) -> Option<()> {
        let bytes = self.reader.image.sections[section].bytes;
        for (index, entry) in bytes.as_chunks::<32>().0.iter().enumerate() {
            let (image, mut record) = (&self.reader.image, Record::default());
            let [start, personality, table] = [0, 16, 24].map(|field| {
                let fixup = image.fixup_at(Location::new(section, index * 32 + field));
                let stored = || image.sections[section].number(index * 32 + field, 8).unwrap_or(0) as u64;
                record.push(Piece::Hidden(fixup.map_or_else(stored, |fixup| fixup.kind)));
                fixup.map(|fixup| fixup.target)
            });
            let start = image.resolve(start?)?;
            let [length, encoding] =
                [8, 12].map(|at| image.sections[section].number(index * 32 + at, 4).unwrap_or(0) as u32);
            record.number("compact unwind", encoding).position("up to", length.into());
            record.0.extend(personality.map(Piece::Target));
            self.reader.image.add_note(start, true, record.end_line().take())?;
            table.into_iter().for_each(|table| self.reader.read_exception_table(start, table));
            self.reader.ledger.claim(entry);
        }
        Some(())
    }

    fn read_pages(&mut self, section: usize, frames: &HashMap<Location, usize>) -> Option<()> {
        let (bytes, base) = (self.reader.image.sections[section].bytes, self.reader.image.base);
        let mut words = Words { bytes, taken: Vec::new() };
        let [version, common, common_count, personalities, personality_count, index, index_count] =
            words.row(0)?;
        if [version, common, personalities, index]
            != [1, 28, 28 + 4 * common_count, personalities + 4 * personality_count]
        {
            return None;
        }
        let (mut ranges, mut tables, mut last_page) = (Vec::new(), Vec::new(), 0);
        let [mut first, mut page, mut table] = words.row(index)?;
        let is_table_start = table == index + 12 * index_count
            || (index + 12 * index_count..table).all(|at| bytes.get(at) == Some(&0));
        for row in 1..index_count {
            words.page(page, first, &(common..personalities), &mut ranges)?;
            let [next, next_page, tables_end] = words.row(index + 12 * row)?;
            for entry in (table..tables_end).step_by(8) {
                tables.push(
                    words.row(entry).filter(|[function, _]| {
                        (first..next).contains(function) && entry + 8 <= tables_end
                    })?,
                );
            }
            (last_page, first, page, table) = (page, next, next_page, tables_end);
            // A damaged table can list one page again and again.
            bytes.get(ranges.len() + tables.len())?;
        }
        let image = &mut self.reader.image;
        let place = |offset: usize| image.locate(base.wrapping_add(offset as u64));
        if page != 0 || !is_table_start || !ranges.is_sorted_by(|a, b| a.0 < b.0) || ranges.last()?.0 >= first
        {
            return None;
        }
        // The last row is the end of the last function. ld64 adds 1.
        let is_end = |offset: usize| {
            let ends = |it: &crate::formats::binary::image::section::Section| {
                it.end() == base.wrapping_add(offset as u64)
            };
            image.sections.iter().any(ends)
        };
        let starts_function = image.symbols.iter().any(|symbol| Some(symbol.place) == place(first));
        let (is_at_end, is_past_end) = (is_end(first) || starts_function, is_end(first - 1));
        let mut functions: Vec<Location> = image.symbols.iter().map(|symbol| symbol.place).collect();
        functions.extend(
            image
                .sections
                .iter()
                .enumerate()
                .flat_map(|(at, it)| it.starts.iter().map(move |&start| Location::new(at, start))),
        );
        functions.extend(ranges.iter().map(|&(start, _)| place(start)).collect::<Option<Vec<_>>>()?);
        functions.retain(|it| !image.sections[it.section].is_stubs);
        functions.sort_unstable();
        functions.dedup();
        let tables: Vec<_> = tables
            .into_iter()
            .map(|[function, table]| Some((place(function)?, place(table)?)))
            .collect::<Option<_>>()?;
        let dwarf_mode = if image.machine == Some(Machine::X86) { 0x0400_0000 } else { 0x0300_0000 };
        // Neighbours with one encoding share a range, so each function is looked up.
        for function in functions {
            let offset = image.address(function).wrapping_sub(base) as usize;
            let Some(&(_, mut encoding)) =
                ranges[..ranges.partition_point(|it| it.0 <= offset)].last().filter(|_| offset < first)
            else {
                continue;
            };
            let mut record = Record::default();
            if encoding & MODE == dwarf_mode
                && frames.get(&function) == Some(&((encoding & FRAME_OFFSET) as usize))
            {
                encoding &= !FRAME_OFFSET;
            }
            record.number("compact unwind", encoding & !(3 << PERSONALITY_SHIFT)).position("from", 0);
            if let Some(number) = (encoding as usize >> PERSONALITY_SHIFT & 3).checked_sub(1) {
                let slot = words.at(personalities + 4 * number).filter(|_| number < personality_count)?;
                record.target("personality", image.target(base.wrapping_add(slot as u64)));
            }
            image.unwind_ranges.push((function, record.end_line().clone()));
            image.add_note(function, true, record);
        }
        // Padding fills the last page, or only aligns the end.
        let used = words.taken.iter().map(|word| word.as_ptr().addr() + 4 - bytes.as_ptr().addr()).max()?;
        let is_padded = [used, used.next_multiple_of(8), last_page + 4096].contains(&bytes.len());
        image.sections[section]
            .record
            .unusual("ends past the code by", is_past_end && !is_at_end)
            .derived(first as u64, is_at_end || is_past_end)
            .derived(bytes.len() as u64, is_padded);
        tables
            .into_iter()
            .for_each(|(function, table)| self.reader.read_exception_table(function, Target::At(table)));
        words.taken.into_iter().for_each(|word| self.reader.ledger.claim(word));
        let whole = self.reader.ledger.range_of(bytes);
        for gap in
            self.reader.ledger.unclaimed(whole).map(|gap| &self.reader.ledger.file[gap]).collect::<Vec<_>>()
        {
            if gap.iter().all(|&byte| byte == 0) {
                self.reader.ledger.excuse(Excuse::Padding, gap);
            }
        }
        Some(())
    }
}
