//! Drops the text of sites that add nothing to any pattern, which is most of a large report's memory.

use crate::base::hash::mix;
use crate::model::artifact::Class;
use crate::model::explanation::Unit;
use crate::model::site::Site;
use foldhash::HashMap;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// With this many other literals, a pattern has a hole for them.
const ENOUGH_VARIANTS: usize = 4;

/// All that its lines say but for the names of values, and for the literals that changed.
fn gist(site: &Site) -> u64 {
    let phrases = site
        .edits
        .iter()
        .flat_map(|it| it.lines.iter().chain(&it.other_lines))
        .flat_map(|it| (**it).as_ref())
        .flatten();
    let words = phrases.flat_map(|phrase| {
        let is_kept = |&index: &usize| match phrase.tokens[index].class {
            Class::Value => false,
            Class::Literal => !phrase.tokens[index].is_changed,
            _ => true,
        };
        (0..phrase.tokens.len()).filter(is_kept).map(|index| xxh3_64(phrase.word(index).as_bytes()))
    });
    words.chain(site.edits.iter().map(|it| it.shape)).fold(site.wiring, mix)
}

/// For the units of one file. A variant that repeats may become a group of its own, so it keeps its text.
pub fn thin_sites(units: &mut [Unit]) {
    let variant = |site: &Site| site.edits.iter().fold(0, |hash, it| mix(mix(hash, it.shape), it.variant));
    let mut repeats = HashMap::<u64, usize>::default();
    units
        .iter()
        .flat_map(|it| it.diff.sites.iter())
        .for_each(|site| *repeats.entry(variant(site)).or_default() += 1);
    let mut counts = HashMap::<u64, usize>::default();
    for site in units.iter_mut().filter_map(|it| Arc::get_mut(&mut it.diff.sites)).flatten() {
        let count = counts.entry(gist(site)).or_default();
        *count += 1;
        if *count > ENOUGH_VARIANTS && site.edits.len() == 1 && repeats[&variant(site)] == 1 {
            (site.example, site.edits[0].lines, site.edits[0].other_lines) = (None, None, None);
        }
    }
}
