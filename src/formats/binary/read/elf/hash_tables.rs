//! The loader's hash tables say nothing of their own if they are those of the dynamic symbols.

use super::file::Elf;
use gimli::Reader as _;
use object::read::elf::{FileHeader, Sym};
use object::{Endianness, elf};

impl<H: FileHeader<Endian = Endianness>> Elf<'_, '_, '_, H> {
    pub(super) fn check_hash_tables(&mut self) {
        let (endian, table) = (self.endian, self.file.elf_dynamic_symbol_table());
        let names: Vec<&[u8]> =
            table.iter().map(|symbol| table.symbol_name(endian, symbol).unwrap_or_default()).collect();
        for section in self.of_type(elf::SHT_GNU_HASH) {
            self.check_gnu_table(section, &names);
        }
        for section in self.of_type(elf::SHT_HASH) {
            self.check_classic_table(section, &names);
        }
    }

    /// Builds the table again from its parameters.
    fn check_gnu_table(&mut self, section: usize, names: &[&[u8]]) -> Option<()> {
        let (bytes, word_size) = (self.bytes(section), size_of::<H::Word>());
        let mut fields = self.reader.fields(bytes);
        let [buckets, first, words, shift] = [(); 4].map(|()| fields.read_u32().unwrap_or(0) as usize);
        let symbols = self.file.elf_dynamic_symbol_table().symbols();
        let is_exported = |symbol: &H::Sym| !symbol.is_undefined(self.endian) && !symbol.is_local();
        // GNU ld writes a table that starts at 1 and is empty when there are no exports.
        let is_empty = !symbols.iter().any(is_exported)
            && first == 1
            && bytes.len() == 16 + words * word_size + buckets * 4;
        let hashes: Vec<usize> = names
            .get(if is_empty { names.len() } else { first }..)?
            .iter()
            .map(|name| elf::gnu_hash(name) as usize)
            .collect();
        if buckets == 0
            || words == 0
            || shift > 31
            || words.max(buckets) > bytes.len()
            || symbols.get(..first)?.iter().any(is_exported)
        {
            return None;
        }
        let (mut filter, mut heads, bits) = (vec![0u64; words], vec![0; buckets], word_size * 8);
        for (index, hash) in hashes.iter().enumerate().rev() {
            filter[hash / bits % words] |= 1 << (hash % bits) | 1 << ((hash >> shift) % bits);
            heads[hash % buckets] = first + index;
        }
        let is_last =
            |index: usize| hashes.get(index + 1).is_none_or(|next| next % buckets != hashes[index] % buckets);
        let chains = (0..hashes.len()).map(|index| hashes[index] & !1 | usize::from(is_last(index)));
        let is_right = hashes.is_sorted_by_key(|hash| hash % buckets)
            && filter.iter().all(|&word| fields.read_address(word_size as u8) == Ok(word))
            && heads.iter().copied().chain(chains).all(|number| fields.read_u32() == Ok(number as u32));
        // The shift does nothing to so few hashes that the filter would show.
        let has_effect = |other: usize| {
            hashes.iter().any(|hash| filter[hash / bits % words] >> ((hash >> other) % bits) & 1 == 0)
        };
        if !(0..5).all(|bit| has_effect(shift ^ 1 << bit)) {
            self.reader.image.sections[section]
                .record
                .push(crate::formats::binary::image::record::Piece::Hidden(shift as u64))
                .end_line();
        }
        is_right.then(|| self.reader.claim_up_to(bytes, &fields))
    }

    /// Each symbol that is not local must be on the chain of its bucket, once.
    fn check_classic_table(&mut self, section: usize, names: &[&[u8]]) -> Option<()> {
        let mut fields = self.reader.fields(self.bytes(section));
        let words: Vec<usize> = std::iter::from_fn(|| Some(fields.read_u32().ok()? as usize)).collect();
        let (&[buckets, count], rest) = words.split_first_chunk()?;
        let (heads, links) = rest
            .split_at_checked(buckets)
            .filter(|(_, links)| links.len() == count && count == names.len())?;
        let mut is_listed = vec![false; count];
        for (bucket, &head) in heads.iter().enumerate() {
            let mut index = head;
            while index != 0 {
                if std::mem::replace(is_listed.get_mut(index)?, true)
                    || elf::hash(names[index]) as usize % buckets != bucket
                {
                    return None;
                }
                index = links[index];
            }
        }
        let symbols = self.file.elf_dynamic_symbol_table().symbols();
        let is_right =
            (0..count).all(|index| is_listed[index] || symbols[index].is_local() && links[index] == 0);
        is_right.then(|| self.reader.claim_up_to(self.bytes(section), &fields))
    }
}
