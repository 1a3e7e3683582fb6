//! Chained fixups: each pointer holds its target and the distance to the next pointer.

use super::file::MachO;
use crate::formats::binary::image::address::{POINTER, Target, relocation_kind};
use crate::formats::binary::image::record::Record;
use gimli::Reader as _;
use object::read::macho::{Fixup, MachHeader, Segment};
use object::{Endianness, macho};

/// The bits of a plain 64-bit pointer that are neither its target, its addend nor its link.
const SPARE_IN_REBASE: u64 = 0x7fff << 36;
const SPARE_IN_BIND: u64 = 0x7_ffff << 32;

impl<'a, H: MachHeader<Endian = Endianness>> MachO<'_, '_, 'a, H> {
    pub(super) fn read_chains(
        &mut self,
        command: &macho::LinkeditDataCommand<Endianness>,
        table: &'a [u8],
        record: &mut Record<'a>,
    ) -> Option<()> {
        let (endian, bytes, base) = (self.endian, self.reader.bytes, self.reader.image.base);
        let chains = command.chained_fixups(endian, bytes).ok()?;
        let header = chains.header();
        let imports: Vec<_> =
            chains.imports(endian).ok()?.take(table.len()).collect::<Result<_, _>>().ok()?;
        let format = header.imports_format.get(endian);
        record
            .number("version", header.fixups_version.get(endian))
            .named(format)
            .number("names", header.symbols_format.get(endian));
        let entry_size = 2usize << format.0.min(3);
        let [entries, names, starts] = [header.imports_offset, header.symbols_offset, header.starts_offset]
            .map(|offset| offset.get(endian) as usize);
        record.expect(names as u64, (entries + imports.len() * entry_size) as u64);
        let starts = table.get(starts..)?.get(..4 + 4 * self.segments.len())?;
        record.expect(self.reader.fields(starts).read_u32().ok()?, self.segments.len() as u64);

        for chain in chains.segments(endian).ok()? {
            let chain = chain.ok()?;
            let (segment, own) = (*self.segments.get(chain.index() as usize)?, chain.header());
            let (address, pages) = (segment.vmaddr(endian).into(), u64::from(own.page_count.get(endian)));
            record
                .end_line()
                .name(segment.name())
                .named(own.pointer_format.get(endian))
                .number("pages of", own.page_size.get(endian));
            record
                .unusual("up to", own.max_valid_pointer.get(endian))
                .expect(own.segment_offset.get(endian), address.wrapping_sub(base));
            let length = size_of_val(own) as u64 + 2 * pages;
            record.derived(
                own.size.get(endian),
                [length, length.next_multiple_of(8)].contains(&own.size.get(endian).into()),
            );
            for fixup in
                chain.fixups(endian, base, segment.data(endian, bytes).ok()?).take(bytes.len() / POINTER)
            {
                let (offset, fixup) = fixup.ok()?;
                let (image, place) = (&mut self.reader.image, address.wrapping_add(offset));
                let stored = image.stored(place, POINTER)?;
                let (target, kind) = match fixup {
                    Fixup::Rebase(rebase) => {
                        let target = image.target(base.wrapping_add(rebase.target_offset & !(0xff << 56)));
                        (target, relocation_kind([stored & SPARE_IN_REBASE, stored >> 62]))
                    }
                    Fixup::Bind(bind) => {
                        let (number, import) = (bind.ordinal as usize, imports.get(bind.ordinal as usize)?);
                        self.reader
                            .ledger
                            .claim(table.get(entries + number * entry_size..)?.get(..entry_size)?);
                        self.reader.ledger.claim(import.name);
                        let facts = [
                            stored & SPARE_IN_BIND,
                            stored >> 62,
                            import.dylib.0 as u64,
                            import.weak_import.into(),
                        ];
                        (
                            Target::Named(import.name, import.addend).plus(bind.addend.into()),
                            relocation_kind(facts),
                        )
                    }
                    _ => return None,
                };
                image.add_fixup(place, POINTER, target, kind)?;
            }
            let start = self.reader.ledger.range_of(object::bytes_of(own)).start;
            self.reader.ledger.claim(self.reader.ledger.file.get(start..start + length as usize)?);
        }
        self.reader.ledger.claim_struct(header);
        self.reader.ledger.claim(starts);
        Some(())
    }
}
