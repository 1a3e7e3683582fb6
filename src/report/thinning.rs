//! Drops the text of sites that add nothing to any pattern, which is most of a large report's memory.

use super::ties::Ties;
use crate::base::hash::mix;
use crate::model::artifact::Class;
use crate::model::explanation::Unit;
use crate::model::kind::Kind;
use crate::model::report::ProgramReport;
use crate::model::site::{Phrase, Site};
use foldhash::HashMap;
use std::sync::{Arc, Mutex};
use xxhash_rust::xxh3::xxh3_64;

/// With this many other literals, a pattern has a hole for them.
const ENOUGH_VARIANTS: usize = 4;

fn phrases(site: &Site) -> impl Iterator<Item = &Phrase> {
    let lines = site.edits.iter().flat_map(|it| it.lines.iter().chain(&it.other_lines));
    lines.flat_map(|it| (**it).as_ref()).flatten()
}

fn drop_text(site: &mut Site) {
    site.example = None;
    site.edits.iter_mut().for_each(|edit| (edit.lines, edit.other_lines) = (None, None));
}

/// All that its lines say but for the names of values, and for the literals that changed.
fn gist(site: &Site) -> u64 {
    let words = phrases(site).flat_map(|phrase| {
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
            drop_text(site);
        }
    }
}

/// Equal for sites that fall into the same groups, and that differ only in the names of their values.
fn signature(site: &Site, kind: Kind) -> u64 {
    let mut values = HashMap::<u64, u64>::default();
    let tokens = phrases(site).flat_map(|it| (0..it.tokens.len()).map(move |index| (it, index)));
    let words = tokens.map(|(phrase, index)| {
        let (token, next) = (phrase.tokens[index], values.len() as u64);
        let word = match token.class {
            Class::Value => *values.entry(token.meaning).or_insert(next),
            _ => xxh3_64(phrase.spaced(index).as_bytes()),
        };
        mix(word, 2 * token.class as u64 + u64::from(token.is_changed))
    });
    let edits = site.edits.iter().flat_map(|it| [it.shape, it.variant, it.is_repeat.into()]);
    let traits = [kind as u64, site.movement.map_or(0, |it| 1 + it as u64), site.mixes_types.into()];
    words.chain(edits).chain(traits).fold(site.wiring, mix)
}

/// For each signature, the size and the index of the smallest program seen so far that has it.
#[derive(Default)]
pub struct Smallest(Mutex<HashMap<u64, (usize, usize)>>);

impl Smallest {
    /// Leaves a site's text to a smaller program with the same site, from which a group takes its example.
    pub fn thin(&self, index: usize, report: &mut ProgramReport, ties: &[Vec<Ties>]) {
        let (rank, mut sites) = ((report.bytes.baseline, index), Vec::new());
        for (file, ties) in report.files.iter_mut().zip(ties) {
            // Programs share their diffs of machine code already.
            let Some(kind @ (Kind::Ir | Kind::Llvm)) = file.kind else { continue };
            // The group of an effect also depends on its causes.
            let untied = file.findings.units.iter_mut().zip(ties).filter(|(_, ties)| ties.change.is_none());
            let own = untied.filter_map(|(unit, _)| Arc::get_mut(&mut unit.diff.sites)).flatten();
            sites.extend(own.filter(|it| it.example.is_some()).map(|it| (signature(it, kind), it)));
        }
        let mut smallest = self.0.lock().expect("nothing panics under the lock");
        sites.retain(|(signature, _)| {
            *smallest.entry(*signature).and_modify(|it| *it = rank.min(*it)).or_insert(rank) < rank
        });
        drop(smallest);
        sites.into_iter().for_each(|(_, site)| drop_text(site));
    }
}
