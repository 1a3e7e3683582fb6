//! The diff of two IR trees: which nodes were wrapped, unwrapped, replaced, added, removed or edited.

use super::hunks::{MOVED, omit};
use super::nodes::{Nodes, Style, Unchanged, kind};
use super::options::{Hunks, LONGEST_RUN, MOST_HUNKS, WIDEST_LINE, Wanted};
use super::sequence::{Places, align, is_shared, look_up, unzip};
use super::{phrases, sites};
use crate::base::bytes::lossy;
use crate::base::hash::mix;
use crate::base::json::tree::Value;
use crate::base::keyed;
use crate::base::keyed::Unpaired;
use crate::base::sides::{Side, Sides};
use crate::formats::ir::source_lines::SourceLines;
use crate::model::explanation::Diff;
use crate::model::hunk::{Hunk, NodeChange, SourcePlace};
use crate::model::site::{Movement, Phrase, Site};
use foldhash::HashSet;
use indexmap::IndexSet;

/// A deeper path loses its middle.
const LONGEST_PATH: usize = 64;

/// How far below a new node the old one is looked for, and among how many.
const DEEPEST_WRAPPING: usize = 3;
const MOST_WRAPPED: usize = 64;

/// Where in the trees something is.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// An index into the list of path steps.
    path: usize,
    /// The last key on that path.
    key: &'a [u8],
    /// The nearest `loc` on the way down.
    locations: Sides<Option<Value<'a>>>,
}

struct Change<'a> {
    place: Place<'a>,
    /// One value on each side, or a run of elements.
    values: Sides<Vec<Value<'a>>>,
    node: Option<NodeChange>,
    /// For an edited object: the keys whose values differ.
    keys: IndexSet<&'a [u8]>,
    /// The old node, where it is inside the new one and changed too, and the reverse.
    inner: Option<Sides<Value<'a>>>,
    /// It is one element, at another place in its array.
    is_move: bool,
}

fn location(value: Value) -> Option<Value> {
    value.get("loc").or_else(|| value.get("source")?.get("loc"))
}

struct Walk<'a> {
    nodes: Sides<Nodes<'a>>,
    /// Each step of a path, with its parent.
    steps: Vec<(usize, String)>,
    pending: Vec<(Place<'a>, Sides<Vec<Value<'a>>>)>,
    changes: Vec<Change<'a>>,
}

impl<'a> Walk<'a> {
    fn are_equal(&self, pair: Sides<Value>) -> bool {
        Sides::from_fn(|side| self.nodes[side].hash(pair[side])).are_equal()
    }

    fn step(&mut self, place: Place<'a>, step: String) -> Place<'a> {
        self.steps.push((place.path, step));
        Place { path: self.steps.len() - 1, ..place }
    }

    fn note(&mut self, place: Place<'a>, values: Sides<Vec<Value<'a>>>) -> &mut Change<'a> {
        self.changes.push_mut(Change {
            place,
            values,
            node: None,
            keys: IndexSet::new(),
            inner: None,
            is_move: false,
        })
    }

    /// The side whose node holds the other's, and the two that are then one node.
    fn find_wrapped(&self, pair: Sides<Value<'a>>) -> Option<(Side, Sides<Value<'a>>)> {
        let below = Sides::from_fn(|side| {
            let deeper = |level: &Vec<Value<'a>>| {
                Some(level.iter().flat_map(|&it| self.nodes[side].children(it)).take(MOST_WRAPPED).collect())
            };
            std::iter::successors(Some(vec![pair[side]]), deeper)
                .skip(1)
                .take(DEEPEST_WRAPPING)
                .flatten()
                .collect::<Vec<_>>()
        });
        let find = |test: &dyn Fn(Sides<Value<'a>>) -> bool| {
            let with =
                |side: Side, inner: Value<'a>| Sides::from_fn(|it| if it == side { inner } else { pair[it] });
            let mut all = [Side::Candidate, Side::Baseline]
                .into_iter()
                .flat_map(|side| below[side].iter().map(move |&it| (side, it)));
            all.find_map(|(side, inner)| Some((side, with(side, inner))).filter(|(_, pair)| test(*pair)))
        };
        let same_kind = |pair: Sides<Value>| pair.map(kind).are_equal();
        // Both compilers read the same source, so a node keeps its span.
        let spans = |pair: Sides<Value<'a>>| {
            pair.map(|it| location(it).map(|it| ["start", "end"].map(|key| it.get(key).map(Value::raw))))
        };
        let same_span =
            |pair: Sides<Value<'a>>| same_kind(pair) && spans(pair).paired().is_some_and(|it| it.are_equal());
        let shares_child = |pair: Sides<Value<'a>>| {
            let children = |side: Side| {
                self.nodes[side]
                    .children(pair[side])
                    .take(MOST_WRAPPED)
                    .map(move |it| self.nodes[side].hash(it))
            };
            same_kind(pair)
                && children(Side::Baseline).any(|old| children(Side::Candidate).any(|new| new == old))
        };
        find(&|it| self.are_equal(it))
            .or_else(|| (!same_span(pair)).then(|| find(&same_span))?)
            .or_else(|| (!same_kind(pair)).then(|| find(&shares_child))?)
    }

    fn objects(&mut self, place: Place<'a>, pair: Sides<Value<'a>>) {
        let members = Sides::from_fn(|side| self.nodes[side].form.members(pair[side]).collect::<Vec<_>>());
        let mut keys = IndexSet::new();
        let has_changed_places = |walk: &Self, values: Sides<Value>| {
            let is_in_other = |(side, value): (Side, Value)| {
                members[side.other()]
                    .iter()
                    .any(|it| walk.nodes[side.other()].hash(it.1) == walk.nodes[side].hash(value))
            };
            members.baseline.len() < 64 && values.each().all(is_in_other)
        };
        for row in keyed::join(members.as_ref().map(Vec::len), |side, index| {
            self.nodes[side].hash(members[side][index].0)
        }) {
            let values = Sides::from_fn(|side| Some(members[side][row[side]?].1)).paired();
            let key =
                row.first().map(|(side, index)| members[side][index].0.spelling()).expect("a row has a side");
            match values {
                Some(values) if self.are_equal(values) => {}
                Some(values)
                    if values.into_iter().all(Value::is_container) && !has_changed_places(self, values) =>
                {
                    let inner = Place { key, ..self.step(place, format!(".{}", lossy(key))) };
                    self.pending.push((inner, values.map(|it| vec![it])));
                }
                _ => _ = keys.insert(key),
            }
        }
        if let Some(first) = keys.first() {
            let place = self.step(place, format!(".{}", lossy(first)));
            self.note(place, pair.map(|it| vec![it])).keys = keys;
        }
    }

    fn arrays(&mut self, place: Place<'a>, pair: Sides<Value<'a>>) {
        let elements = pair.map(|array| array.elements().collect::<Vec<_>>());
        let hashes = Sides::from_fn(|side| {
            elements[side].iter().map(|&it| self.nodes[side].hash(it)).collect::<Vec<_>>()
        });
        let mut rows = align(hashes.as_slices());
        let lone = Unpaired(unzip(rows.iter().copied().filter(|row| !is_shared(row))))
            .pair_by(|side, index| hashes[side][index]);
        let moved: Vec<_> =
            lone.into_iter().filter(|at| elements.baseline[at.baseline].is_object()).collect();
        let gone: HashSet<(Side, usize)> = moved.iter().flat_map(|at| at.each()).collect();
        rows.retain(|row| row.first().is_some_and(|it| !gone.contains(&it)));
        for at in moved {
            let values = Sides::from_fn(|side| elements[side][at[side]]);
            let place = Place {
                locations: Sides::from_fn(|side| location(values[side]).or(place.locations[side])),
                ..self.step(place, format!("[{}]", at.baseline))
            };
            self.note(place, values.map(|it| vec![it])).is_move = true;
        }
        for run in rows
            .chunk_by(|first, second| is_shared(first) == is_shared(second))
            .filter(|run| !is_shared(&run[0]))
        {
            let indexes = unzip(run.iter().copied());
            // Elements are compared with those of their name, or else of their kind, or else in their place.
            let name = |value: Value<'a>| value.get("id").or_else(|| value.get("name")).map(Value::raw);
            let sorts = Sides::from_fn(|side| {
                indexes[side]
                    .iter()
                    .map(|&it| (kind(elements[side][it]), name(elements[side][it])))
                    .collect::<Vec<_>>()
            });
            let by_sort: Vec<Places> = look_up(align(sorts.as_slices()), indexes.as_slices()).collect();
            for group in by_sort.chunk_by(|first, second| !is_shared(first) && !is_shared(second)) {
                let group = unzip(group.iter().copied());
                let parts = if group.as_ref().map(Vec::len).are_equal() {
                    group.zip().map(|it| it.map(|it| vec![it])).collect()
                } else {
                    vec![group]
                };
                for part in parts {
                    let place = self.step(
                        place,
                        format!(
                            "[{}]",
                            part.baseline.first().or(part.candidate.first()).expect("a row has a side")
                        ),
                    );
                    self.pending.push((
                        place,
                        Sides::from_fn(|side| part[side].iter().map(|&it| elements[side][it]).collect()),
                    ));
                }
            }
        }
    }

    fn compare(&mut self, mut place: Place<'a>, values: Sides<Vec<Value<'a>>>) {
        place.locations = Sides::from_fn(|side| {
            values[side].first().and_then(|&it| location(it)).or(place.locations[side])
        });
        let Some(pair) = values.as_ref().map(|it| it.first().copied().filter(|_| it.len() == 1)).paired()
        else {
            self.note(place, values);
            return;
        };
        let are_objects = pair.into_iter().all(Value::is_object);
        if self.are_equal(pair) {
        } else if pair.into_iter().all(Value::is_array) {
            self.arrays(place, pair);
        } else if let Some((outer, inner)) =
            (are_objects && pair.map(kind).paired().is_some()).then(|| self.find_wrapped(pair)).flatten()
        {
            let change = self.note(place, values);
            change.node =
                Some(if outer == Side::Candidate { NodeChange::Wrapped } else { NodeChange::Unwrapped });
            change.inner = Some(inner);
            self.pending.push((place, inner.map(|it| vec![it])));
        } else if are_objects && pair.map(kind).are_equal() {
            self.objects(place, pair);
        } else {
            self.note(place, values).node = are_objects.then_some(NodeChange::Replaced);
        }
    }

    fn path(&self, place: Place) -> String {
        let ancestry =
            std::iter::successors(Some(place.path), |&at| Some(self.steps[at].0)).take_while(|&at| at > 0);
        let mut steps: Vec<&str> = ancestry.map(|at| self.steps[at].1.as_str()).collect();
        if steps.len() > LONGEST_PATH {
            steps.splice(LONGEST_PATH / 2..steps.len() - LONGEST_PATH / 2, [".…"]);
        }
        steps.into_iter().rev().collect::<String>().trim_start_matches('.').into()
    }

    /// The lines of a change, marked. `known` has the hashes of all nodes of each side.
    fn phrases(
        &self,
        change: &Change<'a>,
        known: &Sides<HashSet<u64>>,
        unchanged: Unchanged,
        most: usize,
    ) -> Sides<Vec<Phrase>> {
        let is_pair = change.values.as_ref().map(Vec::len) == Sides::both(1);
        let print = |with_types: bool| {
            Sides::from_fn(|side| {
                let nodes = &self.nodes[side];
                let print = |&top: &Value<'a>| {
                    // Both are in the order of the text.
                    let children: Vec<_> = nodes.children(top).map(|it| it.index).collect();
                    let edited: Vec<_> = nodes
                        .form
                        .members(top)
                        .filter(|(key, _)| change.keys.contains(key.spelling()))
                        .collect();
                    let is_unchanged = |value: Value| match change.inner {
                        Some(inner) => value.index == inner[side].index,
                        None if value.index == top.index => false,
                        None if !change.keys.is_empty()
                            && kind(value).is_some()
                            && known[side.other()].contains(&nodes.hash(value))
                            && unchanged == Unchanged::Hole
                            && children.binary_search(&value.index).is_ok() =>
                        {
                            true
                        }
                        // What changed below an edited node has a hunk of its own.
                        None if !change.keys.is_empty() => {
                            let earlier =
                                &edited[..edited.partition_point(|(_, it)| it.index <= value.index)];
                            earlier.last().is_none_or(|(_, it)| !it.holds(value))
                        }
                        None => {
                            (is_pair || unchanged == Unchanged::Hole)
                                && nodes.children(value).next().is_some()
                                && known[side.other()].contains(&nodes.hash(value))
                        }
                    };
                    let keeps_others = change.keys.is_empty() || kind(top).is_some();
                    let keeps = |key: &[u8]| match change.keys.contains(key) {
                        false if keeps_others => None,
                        is_changed => Some(is_changed || matches!(key, b"id" | b"name")),
                    };
                    let mut phrase = nodes.print(
                        change.place.key,
                        top,
                        &Style { unchanged, is_unchanged: &is_unchanged, with_types },
                        keeps,
                    );
                    // The old node is one node on both sides, whatever changed inside it.
                    let inner = change.inner.map(|inner| nodes.hash(inner[side]));
                    phrase
                        .tokens
                        .iter_mut()
                        .filter(|it| Some(it.meaning) == inner)
                        .for_each(|it| it.meaning = 0);
                    phrase
                };
                change.values[side].iter().take(most).map(print).collect::<Vec<_>>()
            })
        };
        let mut lines = print(false);
        if is_pair && !change.is_move {
            lines = if lines.as_ref().map(|it| &it[0].text).are_equal() { print(true) } else { lines };
            phrases::mark(lines.as_mut().map(|it| &mut it[0]));
        }
        lines
    }
}

/// The phrases row by row: side by side if each side has one, and otherwise apart.
fn rows(phrases: &Sides<Vec<Phrase>>) -> Vec<(usize, Sides<Option<&Phrase>>)> {
    if phrases.as_ref().map(Vec::len) == Sides::both(1) {
        return vec![(0, phrases.as_ref().map(|it| it.first()))];
    }
    phrases
        .as_ref()
        .each()
        .flat_map(|(side, own)| own.iter().map(move |it| Sides::only(side, it)).enumerate())
        .collect()
}

/// `starts` are the trees' offsets in their files.
pub fn diff(nodes: Sides<Nodes>, starts: Sides<usize>, sources: Sides<&SourceLines>, wanted: Wanted) -> Diff {
    let place = Place { path: 0, key: nodes.baseline.form.root_key, locations: Sides::both(None) };
    let pending = vec![(place, nodes.as_ref().map(|it| vec![it.form.tree.root()]))];
    let mut walk = Walk { nodes, steps: vec![(0, String::new())], pending, changes: Vec::new() };
    while let Some((place, values)) = walk.pending.pop() {
        let before = walk.pending.len();
        walk.compare(place, values);
        walk.pending[before..].reverse();
    }
    let known = walk.nodes.as_ref().map(|it| it.all_hashes().collect());
    let hunk = |(site, change): (usize, &Change), wanted: Wanted, most: usize| {
        let side = if change.values.candidate.is_empty() { Side::Baseline } else { Side::Candidate };
        let source = change.place.locations[side].and_then(|location| {
            let (file, offset) =
                (location.get("file")?.text()?, location.get("start")?.integer()?.try_into().ok()?);
            let (line, text) = sources[side].line(&file, offset).unzip();
            Some(SourcePlace { file, offset, line, text })
        });
        let mut hunk = Hunk {
            path: Some(walk.path(change.place)),
            source,
            node: change.node,
            sites: vec![site],
            ..Hunk::default()
        };
        let is_whole = wanted.hunks == Hunks::Full && change.keys.is_empty() && change.node.is_none();
        let phrases =
            walk.phrases(change, &known, if is_whole { Unchanged::Printed } else { Unchanged::Elided }, most);
        for (index, row) in rows(&phrases) {
            let offsets = Sides::from_fn(|side| {
                change.values[side].get(index).map_or(0, |it| (starts[side] + it.offset()) as u64)
            });
            let (mut lines, is_cut) = phrases::lines(row, offsets, wanted.limit(WIDEST_LINE));
            match lines.as_mut().map(Option::as_mut).paired() {
                Some(lines) if change.is_move => {
                    lines.each().for_each(|(side, line)| line.text += MOVED[side])
                }
                Some(lines) if lines.baseline.text == lines.candidate.text => {
                    lines.candidate.text += "  ; a name in it stands for another function"
                }
                _ => {}
            }
            hunk.lines.extend(lines.into_iter().flatten());
            hunk.cut |= is_cut;
            if let Some((side, _)) = row.first().filter(|_| index + 1 == most) {
                omit(&mut hunk, change.values[side].len() - most);
            }
        }
        hunk
    };
    let changes = walk.changes.iter().enumerate();
    let site = |change: (usize, &Change)| {
        let phrases = walk.phrases(change.1, &known, Unchanged::Hole, usize::MAX);
        let mut site = sites::site(
            rows(&phrases).into_iter().map(|(_, row)| (sites::edit(row, false), row)),
            hunk(change, Wanted::default(), sites::MOST_EDITS),
        );
        // Numbers in two fields of one kind of node are two edits.
        let fields = change.1.keys.iter().fold(0, |hash, key| mix(hash, xxhash_rust::xxh3::xxh3_64(key)));
        site.edits.iter_mut().for_each(|edit| edit.shape ^= fields);
        Site { movement: change.1.is_move.then_some(Movement::Plain), ..site }
    };
    let sites: Vec<Site> = changes.clone().filter(|_| wanted.sites).map(site).collect();
    let hunks = (wanted.hunks != Hunks::None).then(|| {
        let mut hunks: Vec<Hunk> = changes
            .take(wanted.limit(MOST_HUNKS))
            .map(|it| hunk(it, wanted, wanted.limit(LONGEST_RUN)))
            .collect();
        let rest = walk.changes[hunks.len()..]
            .iter()
            .map(|it| it.values.baseline.len() + it.values.candidate.len())
            .sum();
        hunks.last_mut().into_iter().for_each(|last| omit(last, rest));
        hunks
    });
    Diff { hunks, sites: sites.into(), ..Diff::default() }
}
