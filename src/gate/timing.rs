//! Medians, and the seeded bootstrap of compile-time ratios.
//!
//! The bootstrap only finds the resamples that bound the interval. JavaScript takes their geometric
//! means, because no other logarithm agrees with V8's to the last bit.

use crate::base::error::{Error, Result};
use crate::base::limits;
use std::cmp::Ordering;

/// Ascending and stable, with 0 equal to -0. The values hold no NaN.
fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    sorted
}

fn has_no_order(values: &[f64]) -> bool {
    values.is_empty() || values.iter().any(|value| value.is_nan())
}

/// The median of `count` values, from the two middle ones (one and the same when `count` is odd).
fn middle(count: usize, lower: f64, upper: f64) -> f64 {
    if count % 2 == 1 { upper } else { (lower + upper) / 2.0 }
}

pub fn median(values: &[f64]) -> f64 {
    if has_no_order(values) {
        return f64::NAN;
    }
    let (sorted, count) = (sorted(values), values.len());
    middle(count, sorted[(count - 1) / 2], sorted[count / 2])
}

/// The script's linear congruential generator. The same draws give the same interval.
#[derive(Clone, Copy)]
struct Draws(u32);

impl Draws {
    const SEED: u32 = 0x5eed;

    #[inline]
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((u64::from(self.0) * count as u64) >> 32) as usize
    }
}

/// One program's ratios, prepared so that a resample needs no sorting.
///
/// A resample is a histogram over the ranks of the ratios. With up to eight ratios its running
/// totals fit the bytes of one word, and the logarithm of every possible median is in a table.
struct Row {
    sorted: Vec<f64>,
    ranks: Vec<usize>,
    /// For each ratio, a 1 in the byte of its rank and in every byte above.
    increments: [u64; PACKED],
    logs: [[f64; PACKED]; PACKED],
}

const PACKED: usize = 8;
const EVERY_BYTE: u64 = u64::MAX / 255;

impl Row {
    fn new(ratios: &[f64]) -> Self {
        let sorted = sorted(ratios);
        let ranks: Vec<usize> =
            ratios.iter().map(|ratio| sorted.partition_point(|other| other < ratio)).collect();
        let mut row = Self { sorted, ranks, increments: [0; PACKED], logs: [[0.0; PACKED]; PACKED] };
        if ratios.len() <= PACKED {
            for upper in 0..ratios.len() {
                row.increments[upper] = EVERY_BYTE << (8 * row.ranks[upper]);
                for lower in 0..=upper {
                    row.logs[lower][upper] = row.log_of_median(lower, upper);
                }
            }
        }
        row
    }

    fn log_of_median(&self, lower: usize, upper: usize) -> f64 {
        libm::log(middle(self.sorted.len(), self.sorted[lower], self.sorted[upper]))
    }

    /// The logarithm of the median of one resample.
    #[inline]
    fn resample(&self, draws: &mut Draws, histogram: &mut Vec<usize>) -> f64 {
        let count = self.ranks.len();
        let middles = [(count - 1) / 2, count / 2];
        if count <= PACKED {
            let totals: u64 = (0..count).map(|_| self.increments[draws.below(count) % PACKED]).sum();
            // The addition sets the top bit of each byte whose total is past `place`.
            let rank_at = |place: usize| {
                let past = (totals + EVERY_BYTE * (127 - place as u64)) & (EVERY_BYTE << 7);
                past.trailing_zeros() as usize / 8 % PACKED
            };
            return self.logs[rank_at(middles[0])][rank_at(middles[1])];
        }
        histogram.clear();
        histogram.resize(count, 0);
        (0..count).for_each(|_| histogram[self.ranks[draws.below(count)]] += 1);
        (1..count).for_each(|rank| histogram[rank] += histogram[rank - 1]);
        let [lower, upper] = middles.map(|place| histogram.partition_point(|&total| total <= place));
        self.log_of_median(lower, upper)
    }
}

/// Each row's median and then, if there are any resamples, its median in the two that bound the 95% interval.
pub fn bootstrap(rows: &[&[f64]], resamples: usize) -> Result<Vec<Vec<f64>>> {
    let ratios: usize = rows.iter().map(|row| row.len()).sum();
    if resamples > limits::RESAMPLES || resamples.saturating_mul(ratios) > limits::DRAWS {
        let cause =
            format!("the limit is {} resamples and {} draws in all", limits::RESAMPLES, limits::DRAWS);
        return Err(Error::past_limit("resamples", cause));
    }
    let medians = rows.iter().map(|row| median(row)).collect();
    let unordered = |medians| Ok(vec![medians, vec![f64::NAN], vec![f64::NAN]]);
    if resamples == 0 {
        return Ok(vec![medians]);
    } else if rows.iter().any(|row| has_no_order(row)) {
        return unordered(medians);
    }
    let prepared: Vec<Row> = rows.iter().map(|ratios| Row::new(ratios)).collect();
    let (mut draws, mut histogram) = (Draws(Draws::SEED), Vec::new());
    let estimate = |_| (draws, prepared.iter().map(|row| row.resample(&mut draws, &mut histogram)).sum());
    let mut estimates: Vec<(Draws, f64)> = (0..resamples).map(estimate).collect();
    if estimates.iter().any(|(_, sum)| sum.is_nan()) {
        return unordered(medians);
    }
    let [low, high] = [0.025, 0.975].map(|share| {
        let place = (resamples as f64 * share) as usize;
        let (mut draws, _) = *estimates.select_nth_unstable_by(place, |a, b| a.1.total_cmp(&b.1)).1;
        let redraw =
            |row: &&[f64]| median(&row.iter().map(|_| row[draws.below(row.len())]).collect::<Vec<_>>());
        rows.iter().map(redraw).collect()
    });
    Ok(vec![medians, low, high])
}
