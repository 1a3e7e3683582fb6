//! Compares the bytes of two sources.

use super::bytes::common_prefix;
use super::cursor::{Cursor, Reader};
use super::error::Result;
use super::parallel;
use super::sides::Sides;
use super::source::{Source, WINDOW};
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many bytes, up to `most`, the two inputs share from the offsets `at` on.
pub fn shared_length(cursors: Sides<&mut Cursor>, at: Sides<usize>, most: usize) -> Result<usize> {
    let mut shared = 0;
    while shared < most {
        let baseline = cursors.baseline.chunk(at.baseline + shared, 1)?;
        let candidate = cursors.candidate.chunk(at.candidate + shared, 1)?;
        let length = baseline.len().min(candidate.len()).min(most - shared);
        let equal = common_prefix(&baseline[..length], &candidate[..length]);
        shared += equal;
        if equal < length || length == 0 {
            break;
        }
    }
    Ok(shared)
}

/// The offset of the first differing byte, or the shorter length; `None` for equal inputs.
pub fn first_difference(sources: Sides<&Source>) -> Result<Option<usize>> {
    const STRIDE: usize = 1 << 20;
    let length = sources.baseline.len().min(sources.candidate.len());
    // Most differences lie near the start, and are found before a second thread has woken.
    let head = length.min(WINDOW);
    let shared = shared_length(sources.map(Source::cursor).as_mut(), Sides::both(0), head)?;
    if shared < head {
        return Ok(Some(shared));
    }
    let earliest = AtomicUsize::new(length);
    let search = |cursors: &mut Sides<Cursor>, index: usize| {
        let at = head + index * STRIDE;
        let most = STRIDE.min(earliest.load(Ordering::Relaxed).saturating_sub(at));
        let shared = shared_length(cursors.as_mut(), Sides::both(at), most)?;
        if shared < most {
            earliest.fetch_min(at + shared, Ordering::Relaxed);
        }
        Ok(())
    };
    let (strides, threads) = ((length - head).div_ceil(STRIDE), parallel::threads_for(length / 4));
    let searches = parallel::map_with(strides, threads, || sources.map(Source::cursor), search);
    searches.into_iter().collect::<Result<()>>()?;
    let offset = earliest.into_inner();
    Ok((offset < length || sources.baseline.len() != sources.candidate.len()).then_some(offset))
}

pub fn are_equal(sources: Sides<&Source>) -> Result<bool> {
    Ok(sources.baseline.len() == sources.candidate.len() && first_difference(sources)?.is_none())
}
