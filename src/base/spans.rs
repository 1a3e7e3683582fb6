//! Ranges that can be asked whether another overlaps any of them.

use std::ops::Range;

/// In the order of their starts. Each end is the farthest so far.
pub struct Spans(Vec<Range<usize>>);

impl Spans {
    pub fn new(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|it| !it.is_empty()).collect();
        ranges.sort_unstable_by_key(|it| it.start);
        let mut farthest = 0;
        for range in &mut ranges {
            farthest = farthest.max(range.end);
            range.end = farthest;
        }
        Self(ranges)
    }

    pub fn overlap(&self, range: Range<usize>) -> bool {
        let earlier = &self.0[..self.0.partition_point(|it| it.start < range.end)];
        !range.is_empty() && earlier.last().is_some_and(|it| it.end > range.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_range_counts_past_those_inside_it() {
        let spans = Spans::new([20..30, 0..10, 2..3, 15..15]);
        assert_eq!([5..6, 10..20, 19..21, 25..25].map(|it| spans.overlap(it)), [true, false, true, false]);
    }
}
