//! Ranks the functions whose counts differ.

use crate::base::sides::Sides;
use crate::base::text::{Text, utf16};

/// The indexes of the rows whose counts differ or that `is_listed` wants: the largest difference first, and
/// equal ones by name, in JavaScript's order.
pub fn rank(names: &[Text], counts: &[Sides<f64>], is_listed: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut rows: Vec<usize> =
        (0..counts.len()).filter(|&row| !counts[row].are_equal() || is_listed(row)).collect();
    let size = |row: usize| (counts[row].candidate - counts[row].baseline).abs();
    let name = |row: usize| utf16(names[row].as_bytes());
    rows.sort_by(|&first, &second| {
        size(second).total_cmp(&size(first)).then_with(|| name(first).cmp(name(second)))
    });
    rows
}
