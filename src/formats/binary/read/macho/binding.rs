//! The opcode streams that tell dyld which pointers to slide and which to bind.

use super::file::MachO;
use crate::formats::binary::image::Machine;
use crate::formats::binary::image::address::{Target, relocation_kind};
use foldhash::HashMap;
use gimli::Reader as _;
use object::read::macho::{BindIterator, MachHeader, Segment};
use object::{Endianness, macho};

/// What follows an opcode, by its upper four bits: whether the lower four mean anything, and how many
/// numbers there are. A symbol's name is counted as one.
const REBASE_OPERANDS: [(bool, u8); 9] =
    [(false, 0), (true, 0), (true, 1), (false, 1), (true, 0), (true, 0), (false, 1), (false, 1), (false, 2)];
const BIND_OPERANDS: [(bool, u8); 13] = [
    (false, 0),
    (true, 0),
    (false, 1),
    (true, 0),
    (true, 1),
    (true, 0),
    (false, 1),
    (true, 1),
    (false, 1),
    (false, 0),
    (false, 1),
    (true, 0),
    (false, 2),
];
const SET_SYMBOL: u8 = 4;
const REBASE_TIMES: u8 = 6;
const REBASE_NONE: u8 = 0x50;
const BIND_AND_SKIP: u8 = 0xb0;

impl<'a, H: MachHeader<Endian = Endianness>> MachO<'_, '_, 'a, H> {
    fn address_in(&self, segment: u8, offset: u64) -> Option<u64> {
        Some(self.segments.get(usize::from(segment))?.vmaddr(self.endian).into().wrapping_add(offset))
    }

    /// The length of a stream up to its first `DONE`, if it has nothing that dyld ignores.
    fn stream_length(&self, stream: &'a [u8], operands: &[(bool, u8)]) -> Option<usize> {
        let mut fields = self.reader.fields(stream);
        let mut last = None;
        while let Ok(byte @ 1..) = fields.read_u8() {
            // No linker writes a bind that skips nothing, or a rebase of nothing.
            last = Some(Some(byte).filter(|&byte| byte != BIND_AND_SKIP && byte != REBASE_NONE)? >> 4);
            let &(_, count) = operands
                .get(usize::from(byte >> 4))
                .filter(|(has_immediate, _)| *has_immediate || byte & 15 == 0)?;
            for number in 0..count {
                let is_name = byte >> 4 == SET_SYMBOL;
                let ends = |byte: &u8| if is_name { *byte == 0 } else { byte & 0x80 == 0 };
                let operand = fields.split(fields.iter().position(ends)? + 1).ok()?;
                // A count of 0, or a number that is longer than it need be.
                let is_count = number == 0
                    && (count == 2 || operands.len() == REBASE_OPERANDS.len() && byte >> 4 == REBASE_TIMES);
                if !is_name
                    && operand.ends_with(&[0])
                    && (is_count || operand.len() > 1 && operand[operand.len() - 2] & 0x40 == 0)
                {
                    return None;
                }
            }
        }
        // The last four opcodes are those that fix a pointer.
        last.is_none_or(|last| usize::from(last) + 4 >= operands.len()).then(|| stream.len() - fields.len())
    }

    /// `tables` are the streams of rebases, binds, weak binds and lazy binds.
    pub(super) fn read_binding(&mut self, info: &macho::DyldInfoCommand<Endianness>, tables: &[&'a [u8]]) {
        let (endian, bytes, size) = (self.endian, self.reader.bytes, self.reader.image.pointer_size() as u8);
        let streams = [
            info.binds(endian, bytes, size),
            info.weak_binds(endian, bytes, size),
            info.lazy_binds(endian, bytes, size),
        ];
        for (number, binds) in streams.into_iter().enumerate() {
            let (table, is_lazy) = (tables[number + 1], number == 2);
            let Some(slots) = binds.ok().and_then(|binds| self.read_binds(binds, number)) else { continue };
            // Each lazy bind is a stream of its own, and its stub has that stream's offset.
            let (mut offsets, mut at) = (HashMap::default(), 0);
            for slot in slots.into_iter().take(if is_lazy { usize::MAX } else { 1 }) {
                offsets.insert(slot, at as u64);
                at += self.stream_length(&table[at..], &BIND_OPERANDS).unwrap_or(0);
            }
            self.claim_padded(table, at);
            offsets
                .into_iter()
                .filter(|_| is_lazy)
                .for_each(|(slot, offset)| _ = self.mask_lazy_offset(slot, offset));
        }
        if self.read_rebases(info).is_some()
            && let Some(length) = self.stream_length(tables[0], &REBASE_OPERANDS)
        {
            self.claim_padded(tables[0], length);
        }
    }

    fn read_rebases(&mut self, info: &macho::DyldInfoCommand<Endianness>) -> Option<()> {
        let (bytes, size) = (self.reader.bytes, self.reader.image.pointer_size());
        // A damaged stream can repeat one entry without end, but no file has more pointers than fit in it.
        for rebase in info.rebases(self.endian, bytes, size as u8).ok()?.take(bytes.len() / size) {
            let rebase = rebase.ok()?;
            let (address, image) =
                (self.address_in(rebase.segment_index, rebase.segment_offset)?, &mut self.reader.image);
            // On arm64, the top byte of a pointer may be a tag.
            let (stored, tag) =
                image.stored(address, size).map(|stored| (stored & u64::MAX >> 8, stored >> 56))?;
            image.add_fixup(
                address,
                size,
                image.target(stored),
                relocation_kind([rebase.kind.0.into(), tag]),
            )?;
        }
        Some(())
    }

    /// Gives the address of each slot.
    fn read_binds(&mut self, binds: BindIterator<'a>, stream: usize) -> Option<Vec<u64>> {
        let size = self.reader.image.pointer_size();
        let most = self.reader.bytes.len() / size;
        let read = |bind: object::Result<object::read::macho::Bind<'a>>| {
            let bind = bind.ok()?;
            let (address, image) =
                (self.address_in(bind.segment_index, bind.segment_offset)?, &mut self.reader.image);
            // A slot that is bound late is also rebased, which accounts for what it holds until then.
            let stored = image
                .stored(address, size)
                .filter(|&stored| stream == 0 || image.locate(stored).is_none())
                .unwrap_or(0);
            let kind = relocation_kind([
                stream as u64,
                bind.kind.0.into(),
                bind.dylib.0 as u64,
                bind.flags.0.into(),
                stored,
            ]);
            image.add_fixup(address, size, Target::Named(bind.symbol, bind.addend), kind).map(|()| address)
        };
        binds.take(most).map(read).collect()
    }

    fn mask_lazy_offset(&mut self, slot: u64, offset: u64) -> Option<()> {
        let image = &mut self.reader.image;
        // x86-64 pushes the offset, and AArch64 loads it from after its two instructions.
        let place = image.stored(slot, 8)?.wrapping_add(if image.machine? == Machine::X86 { 1 } else { 8 });
        (image.stored(place, 4)? == offset).then(|| image.add_fixup(place, 4, Target::Derived, 1))?
    }
}
