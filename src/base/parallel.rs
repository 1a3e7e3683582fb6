//! Spreads work over the cores, but only when it outweighs waking them.

use super::sides::{Side, Sides};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Waking a thread costs as much as scanning this many bytes.
pub const WORTHWHILE_BYTES: usize = 512 << 10;

/// Memory bandwidth is used up well before this many threads, and each holds its own windows.
const MOST_THREADS: usize = 8;

/// How many threads a job over `bytes` bytes should use.
pub fn threads_for(bytes: usize) -> usize {
    match bytes / WORTHWHILE_BYTES {
        0 | 1 => 1,
        most => most.min(MOST_THREADS).min(rayon::current_num_threads()),
    }
}

/// For jobs that each outweigh waking a thread.
pub fn all_threads() -> usize {
    threads_for(usize::MAX)
}

/// Maps `0..count` in order. Each thread gets its own `state`, and takes indexes in rising order.
/// The caller is one of the threads, so the work starts before any other has woken.
pub fn map_with<S, T: Send>(
    count: usize,
    threads: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize) -> T + Sync,
) -> Vec<T> {
    if threads.min(count) <= 1 {
        let mut state = state();
        return (0..count).map(|index| work(&mut state, index)).collect();
    }
    let batch = (count / (threads * 256)).max(1);
    let next = AtomicUsize::new(0);
    let finished = Mutex::new(Vec::new());
    let drain = || {
        let mut state = state();
        loop {
            let first = next.fetch_add(batch, Ordering::Relaxed);
            if first >= count {
                break;
            }
            let results: Vec<T> = (first..count.min(first + batch)).map(|i| work(&mut state, i)).collect();
            finished.lock().expect("pushing cannot panic").push((first, results));
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..threads.min(count) {
            scope.spawn(|_| drain());
        }
        drain();
    });
    let mut batches = finished.into_inner().expect("pushing cannot panic");
    batches.sort_unstable_by_key(|(first, _)| *first);
    let mut results = Vec::with_capacity(count);
    batches.into_iter().for_each(|(_, batch)| results.extend(batch));
    results
}

pub fn map<T: Send>(count: usize, threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    map_with(count, threads, || (), |(), index| work(index))
}

/// Runs `work` for each side. `bytes` is the size of both jobs.
pub fn both<T: Send>(bytes: usize, work: impl Fn(Side) -> T + Sync) -> Sides<T> {
    let (baseline, candidate) = join(bytes, || work(Side::Baseline), || work(Side::Candidate));
    Sides::new(baseline, candidate)
}

/// Runs two different jobs on an input of `bytes` bytes, the first on this thread.
pub fn join<A, B: Send>(
    bytes: usize,
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if threads_for(bytes) == 1 {
        return (first(), second());
    }
    let mut other = None;
    let own = rayon::in_place_scope(|scope| {
        scope.spawn(|_| other = Some(second()));
        first()
    });
    (own, other.expect("the scope has waited for it"))
}
