//! Cuts a text dump at its header lines, and reads the chunks on every core.

use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::hash::Hasher;
use crate::base::parallel;
use crate::base::source::Source;
use std::ops::Range;

const STRIDE: usize = 1 << 20;

/// A header's marker is at most this far into its line.
const LONGEST_PREFIX: usize = 8;

/// The start of each line that has `marker` after one of `prefixes`.
pub fn header_lines(source: &Source, prefixes: &[&[u8]], marker: &[u8]) -> Result<Vec<usize>> {
    let (text_start, finder) = (source.text_start()?, memchr::memmem::Finder::new(marker));
    let search = |cursor: &mut Cursor, index: usize| {
        let mut starts = Vec::new();
        // Small pieces are still in the cache after they are read.
        for piece in (index * STRIDE..source.len().min((index + 1) * STRIDE)).step_by(STRIDE / 8) {
            let from = piece.saturating_sub(LONGEST_PREFIX);
            let bytes = cursor.slice(from..source.len().min(piece + STRIDE / 8 + marker.len() - 1))?;
            for at in finder.find_iter(bytes).filter(|at| from + at >= piece) {
                let starts_line =
                    |start: &usize| from + start == text_start || bytes[..*start].ends_with(b"\n");
                // Comparing with an empty slice is slow where `memcmp` reads through its dangling pointer.
                let prefixed =
                    prefixes.iter().filter(|prefix| prefix.is_empty() || bytes[..at].ends_with(prefix));
                starts.extend(
                    prefixed.map(|prefix| at - prefix.len()).find(starts_line).map(|start| from + start),
                );
            }
        }
        Ok(starts)
    };
    let found = parallel::map_with(
        source.len().div_ceil(STRIDE),
        parallel::threads_for(source.len()),
        || source.cursor(),
        search,
    );
    Ok(found.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// Maps each range's offset and bytes.
pub fn map<T: Send>(
    source: &Source,
    ranges: &[Range<usize>],
    read: impl Fn(usize, &[u8], &mut Hasher) -> T + Sync,
) -> Result<Vec<T>> {
    let state = || (source.cursor(), Hasher::default());
    let results = parallel::map_with(
        ranges.len(),
        parallel::threads_for(source.len()),
        state,
        |(cursor, hasher), index| Ok(read(ranges[index].start, cursor.slice(ranges[index].clone())?, hasher)),
    );
    results.into_iter().collect()
}

/// The ranges from each start to the next.
pub fn between(source: &Source, starts: &[usize]) -> Vec<Range<usize>> {
    starts.iter().zip(starts.iter().skip(1).chain([&source.len()])).map(|(&start, &end)| start..end).collect()
}
