//! Finds the symbol that holds the earliest differing byte that any symbol holds.

use crate::base::equality::shared_length;
use crate::base::error::Result;
use crate::base::sides::Sides;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::binary::container::{Container, File};
use crate::formats::binary::load_map::{LoadMap, Region};
use crate::formats::binary::symbol::Symbol;
use crate::formats::binary::symbols;
use foldhash::HashSet;
use object::{Object, ObjectSymbol, SymbolKind};
use std::cell::LazyCell;
use std::ops::Range;

/// The names and offsets of the thread-locals in the file's own table, if it has a table.
/// `size` is that of their block.
fn thread_locals<'a>(container: &'a Container, size: u64) -> Option<HashSet<(&'a [u8], u64)>> {
    let file = File::parse(container.data()).ok().filter(|file| file.symbols().next().is_some())?;
    // Their addresses are small, which is much quicker to test than their kind.
    let symbols = file.symbols().filter(|symbol| symbol.address() < size && symbol.kind() == SymbolKind::Tls);
    Some(symbols.filter_map(|symbol| Some((symbol.name_bytes().ok()?, symbol.address()))).collect())
}

/// The file range of each listed symbol that has one.
fn place_listed<'a>(
    container: &Container,
    map: &LoadMap,
    listed: &[Symbol<'a>],
) -> Vec<(Range<u64>, &'a [u8])> {
    let mut starts: Vec<u64> = Vec::new();
    if listed.iter().all(|symbol| symbol.size.unwrap_or(0) == 0) {
        starts.extend(listed.iter().map(|symbol| symbol.address));
        starts.sort_unstable();
    }
    let holds = |region: &Region, address: u64| address.wrapping_sub(region.address) < region.file_size;
    let known = LazyCell::new(|| thread_locals(container, map.thread_locals?.1));
    let place = |symbol: &Symbol<'a>| {
        // An `nm` that was not built for Arm prints the bit that marks Thumb code.
        let address = if map.is_arm && symbol.is_function() { symbol.address & !1 } else { symbol.address };
        let symbol = Symbol { address, ..*symbol };
        // Zero-filled, absolute, common and debugging symbols have no bytes in the loaded file.
        if matches!(symbol.letter, b'b' | b'B' | b'a' | b'A' | b'C' | b'n' | b'N' | b'-') {
            return None;
        }
        let mut region = map.regions.iter().find(|region| holds(region, symbol.address)).copied();
        // For a thread-local, nm prints the offset into its block, which can pass for an address.
        if let Some((block, _)) = map.thread_locals.filter(|&(_, size)| symbol.address < size) {
            let looks_misplaced =
                || b"dD".contains(&symbol.letter) && !region.is_some_and(|region| region.writable);
            if known
                .as_ref()
                .map_or_else(looks_misplaced, |known| known.contains(&(symbol.name, symbol.address)))
            {
                region = Some(Region { address: 0, ..block }).filter(|block| holds(block, symbol.address));
            }
        }
        let region = region?;
        let size = if starts.is_empty() {
            symbol.size?
        } else {
            starts
                .get(starts.partition_point(|&start| start <= symbol.address))
                .map_or(u64::MAX, |next| next - symbol.address)
        };
        let inside = symbol.address.wrapping_sub(region.address);
        let start = region.file_offset.checked_add(inside)?;
        Some((start..start.saturating_add(size.min(region.file_size - inside)), symbol.name))
    };
    listed.iter().filter_map(place).collect()
}

fn place_own<'a>(symbols: &[Symbol<'a>]) -> Vec<(Range<u64>, &'a [u8])> {
    let place = |symbol: &Symbol<'a>| {
        Some((symbol.file_offset?..symbol.file_offset?.checked_add(symbol.size?)?, symbol.name))
    };
    symbols.iter().filter_map(place).collect()
}

/// `listed` are the baseline's symbols, and `first` is the first differing byte.
pub fn find(
    container: &Container,
    map: &LoadMap,
    listed: &[Symbol],
    candidate: &Source,
    first: usize,
) -> Result<Option<Text>> {
    let is_own = listed.iter().any(|symbol| symbol.file_offset.is_some());
    let lacks_sizes = map.is_elf && listed.iter().all(|symbol| symbol.size.is_none());
    let placed = if is_own || listed.is_empty() {
        place_own(listed)
    } else if map.regions.is_empty() || lacks_sizes {
        // The text cannot say where a symbol is: in an archive, say, addresses repeat.
        symbols::list(container).map(|listing| place_own(&listing.symbols)).unwrap_or_default()
    } else {
        place_listed(container, map, listed)
    };
    container.check_reads()?;

    let sources = Sides::new(container.source, candidate);
    let mut cursors = sources.map(Source::cursor);
    let mut ranges: Vec<_> =
        placed.iter().map(|(range, _)| (range.start as usize, range.end as usize)).collect();
    // The answer is usually in one of the first few, so they are ordered only as they are needed.
    ranges.retain(|&(start, end)| start < end && end > first);
    let mut ranges: std::collections::BinaryHeap<_> = ranges.into_iter().map(std::cmp::Reverse).collect();
    let mut checked = first;
    while let Some(std::cmp::Reverse((start, end))) = ranges.pop() {
        let unchecked = start.max(checked)..end.min(sources.baseline.len());
        let shared = shared_length(cursors.as_mut(), Sides::both(unchecked.start), unchecked.len())?;
        if shared < unchecked.len() {
            let offset = (unchecked.start + shared) as u64;
            return Ok(placed
                .iter()
                .rfind(|(range, _)| range.contains(&offset))
                .map(|(_, name)| Text::decode(name)));
        }
        checked = checked.max(unchecked.end);
    }
    Ok(None)
}
