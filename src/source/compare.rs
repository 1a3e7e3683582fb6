//! Compares the bytes of two sources.

use super::{Cursor, Reader, Source, WINDOW};
use crate::bytes::common_prefix;
use crate::error::Result;
use crate::parallel;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many bytes, up to `most`, the two inputs share from the offsets `at` on.
pub fn shared_length([a, b]: [&mut Cursor; 2], at: [usize; 2], most: usize) -> Result<usize> {
    let mut shared = 0;
    while shared < most {
        let (x, y) = (a.chunk(at[0] + shared, 1)?, b.chunk(at[1] + shared, 1)?);
        let length = x.len().min(y.len()).min(most - shared);
        let equal = common_prefix(&x[..length], &y[..length]);
        shared += equal;
        if equal < length || length == 0 {
            break;
        }
    }
    Ok(shared)
}

/// The offset of the first differing byte, or the shorter length; `None` for equal inputs.
pub fn first_difference(sources: [&Source; 2]) -> Result<Option<usize>> {
    const STRIDE: usize = 1 << 20;
    let length = sources[0].len.min(sources[1].len);
    // Most differences lie near the start, and are found before a second thread has woken.
    let head = length.min(WINDOW);
    let shared = shared_length(sources.map(Source::cursor).each_mut(), [0; 2], head)?;
    if shared < head {
        return Ok(Some(shared));
    }
    let earliest = AtomicUsize::new(length);
    let search = |cursors: &mut [Cursor; 2], index: usize| {
        let at = head + index * STRIDE;
        let most = STRIDE.min(earliest.load(Ordering::Relaxed).saturating_sub(at));
        let shared = shared_length(cursors.each_mut(), [at; 2], most)?;
        if shared < most {
            earliest.fetch_min(at + shared, Ordering::Relaxed);
        }
        Ok(())
    };
    let (strides, threads) = ((length - head).div_ceil(STRIDE), parallel::threads_for(length / 4));
    let searches = parallel::map_with(strides, threads, || sources.map(Source::cursor), search);
    searches.into_iter().collect::<Result<()>>()?;
    let offset = earliest.into_inner();
    Ok((offset < length || sources[0].len != sources[1].len).then_some(offset))
}

pub fn are_equal(sources: [&Source; 2]) -> Result<bool> {
    Ok(sources[0].len == sources[1].len && first_difference(sources)?.is_none())
}
