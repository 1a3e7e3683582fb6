//! Structural hunks: where two IR trees differ, by JSON path and source position.

use super::module::Ir;
use super::normalize::{is_position, write_exact_scalar};
use super::schema::{Field, owner};
use crate::bytes::lossy;
use crate::explain::graph::Hash;
use crate::explain::hunks::{MOST_HUNKS, WIDEST_LINE, align, clip, is_shared};
use crate::explain::model::Id;
use crate::explain::report::{Hunk, Line, SourcePosition};
use crate::json::tree::{Tree, Value};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

/// A deeper path loses its middle.
const LONGEST_PATH: usize = 64;

/// How many neighbouring elements one hunk shows on each side.
const MOST_ELEMENTS: usize = 8;

pub struct Side<'a> {
    module: &'a Ir<'a>,
    id: Id,
    tree: &'a Tree<'a>,
    /// For each value, a hash without noise and regardless of key order.
    hashes: Vec<Hash>,
    /// For each key, whether its member is noise.
    is_noise: Vec<bool>,
}

impl<'a> Side<'a> {
    pub fn new(module: &'a Ir<'a>, id: Id, tree: &'a Tree<'a>, labels: &[Hash]) -> Self {
        let count = tree.values().len();
        let mut side = Self { module, id, tree, hashes: vec![0; count], is_noise: vec![false; count] };
        let own_fields = module.own_field_offsets(tree, id);
        let mut spelling = Vec::new();
        let mut hash = |hashes: &[Hash], owner: Value, key: &[u8], value: Value| {
            if value.is_object() || value.is_array() {
                return hashes[value.index];
            } else if let Some(function) = module.referent(owner, key, value) {
                return labels[function as usize];
            }
            spelling.clear();
            write_exact_scalar(value.raw(), &mut spelling);
            xxh3_128(&spelling)
        };
        let mix = |seed: Hash, hash: Hash| {
            xxh3_128_with_seed([seed.to_le_bytes(), hash.to_le_bytes()].as_flattened(), 1)
        };
        let root_key = module.places[id as usize].1.as_bytes();
        for container in tree.values().rev().filter(|value| value.is_object() || value.is_array()) {
            let mut total = Hash::from(container.is_array());
            for (key, value) in container.members() {
                side.is_noise[key.index] = is_position(key.spelling(), value)
                    || container.index == 0 && module.is_own_name(id, key.spelling())
                    || own_fields.binary_search(&key.offset()).is_ok();
                if !side.is_noise[key.index] {
                    side.hashes[value.index] = hash(&side.hashes, container, key.spelling(), value);
                    total = total.wrapping_add(mix(
                        hash(&side.hashes, container, b"name", key),
                        side.hashes[value.index],
                    ));
                }
            }
            let key =
                if container.index == 0 { root_key } else { tree.value(container.index - 1).spelling() };
            for element in container.elements() {
                side.hashes[element.index] = hash(&side.hashes, container, key, element);
                total = mix(total, side.hashes[element.index]);
            }
            side.hashes[container.index] = total;
        }
        side.hashes[0] = hash(&side.hashes, tree.root(), root_key, tree.root());
        side
    }

    fn members<'s>(&'s self, object: Value<'a>) -> impl Iterator<Item = (Value<'a>, Value<'a>)> + 's {
        object.members().filter(|(key, _)| !self.is_noise[key.index])
    }

    /// Compact JSON without noise, of little more than a line's width.
    fn show(&self, value: Value<'a>, depth: usize, out: &mut String) {
        let raw = value.raw();
        if !value.is_object() && !value.is_array() {
            return *out += &lossy(&raw[..raw.len().min(2 * WIDEST_LINE)]);
        }
        out.push(raw[0] as char);
        let items = self
            .members(value)
            .map(|(key, value)| (Some(key), value))
            .chain(value.elements().map(|element| (None, element)));
        for (index, (key, item)) in items.enumerate() {
            if out.len() > WIDEST_LINE || depth > WIDEST_LINE {
                return;
            }
            *out += if index > 0 { "," } else { "" };
            *out += &key.map_or_else(String::new, |key| format!("{}:", lossy(key.raw())));
            self.show(item, depth + 1, out);
        }
        out.push(raw[raw.len() - 1] as char);
    }
}

/// Values to compare, or to report if they cannot be lined up.
struct Task<'a> {
    values: [Vec<Value<'a>>; 2],
    /// An index into the list of path steps.
    path: usize,
    /// The last key on that path.
    holder: Option<&'a [u8]>,
    /// The nearest `loc` on the way down, on each side.
    locations: [Option<Value<'a>>; 2],
}

fn location(value: Value) -> Option<Value> {
    value.get("loc").or_else(|| value.get("source")?.get("loc"))
}

fn kind(value: Value<'_>) -> Option<&[u8]> {
    value.get("kind").map(Value::raw)
}

fn can_descend([a, b]: [Value; 2]) -> bool {
    a.is_array() && b.is_array() || a.is_object() && b.is_object() && kind(a) == kind(b)
}

struct Walk<'a> {
    sides: [Side<'a>; 2],
    /// Each step of a path, with its parent.
    steps: Vec<(usize, String)>,
    stack: Vec<Task<'a>>,
}

impl<'a> Walk<'a> {
    fn push(&mut self, parent: &Task<'a>, step: String, values: [Vec<Value<'a>>; 2]) {
        if let [[a], [b]] = [&values[0][..], &values[1][..]]
            && self.sides[0].hashes[a.index] == self.sides[1].hashes[b.index]
        {
            return;
        }
        self.steps.push((parent.path, step));
        let locations = [0, 1]
            .map(|side| values[side].first().and_then(|&value| location(value)).or(parent.locations[side]));
        self.stack.push(Task { values, path: self.steps.len() - 1, holder: parent.holder, locations });
    }

    fn objects(&mut self, task: &Task<'a>, objects: [Value<'a>; 2]) {
        let mut members = indexmap::IndexMap::<_, [Vec<Value>; 2], foldhash::fast::RandomState>::default();
        for (side, object) in objects.into_iter().enumerate() {
            for (key, value) in self.sides[side].members(object) {
                members.entry(key.text().unwrap_or_default()).or_default()[side] = vec![value];
            }
        }
        let owners = [0, 1].map(|side| {
            let Side { module, id, .. } = self.sides[side];
            owner(objects[side], task.holder.unwrap_or(module.places[id as usize].1.as_bytes()))
        });
        for (key, values) in members {
            if let Some(side) = (0..2).find(|&side| values[1 - side].is_empty()) {
                let field = Field { owner: owners[side].to_vec(), key: key.as_bytes().to_vec() };
                self.sides[side].module.lone_fields.lock().expect("inserting cannot panic").insert(field);
            }
            let written = values
                .iter()
                .zip(&self.sides)
                .find_map(|(values, side)| Some(side.tree.value(values.first()?.index - 1)));
            let task = &Task { values: Default::default(), holder: written.map(Value::spelling), ..*task };
            self.push(task, format!(".{key}"), values);
        }
    }

    fn ancestry(&self, path: usize) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(path), |&at| Some(self.steps[at].0))
            .take_while(|&at| at > 0)
            .map(|at| self.steps[at].1.as_str())
    }

    fn arrays(&mut self, task: &Task<'a>, arrays: [Value<'a>; 2]) {
        let elements = arrays.map(|array| array.elements().collect::<Vec<_>>());
        let hashes = [0, 1].map(|side| {
            elements[side].iter().map(|it| self.sides[side].hashes[it.index]).collect::<Vec<_>>()
        });
        let rows = align([&hashes[0][..], &hashes[1]]);
        for run in rows.chunk_by(|a, b| is_shared(a) == is_shared(b)).filter(|run| !is_shared(&run[0])) {
            // Within a run of changes, elements of the same kind are compared with each other.
            let indexes = [0, 1].map(|side| run.iter().filter_map(|row| row[side]).collect::<Vec<_>>());
            let kinds = [0, 1].map(|side| {
                indexes[side].iter().map(|&index| kind(elements[side][index])).collect::<Vec<_>>()
            });
            let by_kind = align([&kinds[0][..], &kinds[1]]);
            for group in by_kind.chunk_by(|a, b| !is_shared(a) && !is_shared(b)) {
                let group = [0, 1].map(|side| {
                    group.iter().filter_map(|row| Some(indexes[side][row[side]?])).collect::<Vec<_>>()
                });
                let index = group[0].first().or(group[1].first()).expect("a row has a side");
                self.push(
                    task,
                    format!("[{index}]"),
                    [0, 1].map(|side| group[side].iter().map(|&index| elements[side][index]).collect()),
                );
            }
        }
    }

    fn hunk(&self, task: &Task<'a>) -> Hunk {
        let mut steps: Vec<&str> = self.ancestry(task.path).collect();
        if steps.len() > LONGEST_PATH {
            steps.splice(LONGEST_PATH / 2..steps.len() - LONGEST_PATH / 2, [".…"]);
        }
        let path: String = steps.into_iter().rev().collect();
        let mut hunk = Hunk { path: Some(path.trim_start_matches('.').into()), ..Hunk::default() };
        for (index, side) in self.sides.iter().enumerate() {
            hunk.cut |= task.values[index].len() > MOST_ELEMENTS;
            for &value in task.values[index].iter().take(MOST_ELEMENTS) {
                let mut text = String::new();
                side.show(value, 0, &mut text);
                hunk.cut |= clip(&mut text, WIDEST_LINE);
                hunk.lines.push(Line::on_side(
                    index,
                    text,
                    (side.module.places[side.id as usize].0.start + value.offset()) as u64,
                ));
            }
        }
        let side = usize::from(!task.values[1].is_empty());
        hunk.source = task.locations[side].and_then(|location| {
            let (file, offset) =
                (location.get("file")?.text()?, location.get("start")?.integer()?.try_into().ok()?);
            Some(SourcePosition {
                line: self.sides[side].module.source_lines.line(&file, offset),
                file,
                offset,
            })
        });
        hunk
    }
}

pub fn hunks(sides: [Side; 2]) -> Vec<Hunk> {
    let roots = sides.each_ref().map(|side| vec![side.tree.root()]);
    let mut walk = Walk { sides, steps: vec![(0, String::new())], stack: Vec::new() };
    walk.push(
        &Task { values: Default::default(), path: 0, holder: None, locations: [None; 2] },
        String::new(),
        roots,
    );
    let mut hunks: Vec<Hunk> = Vec::new();
    while let Some(task) = walk.stack.pop() {
        let before = walk.stack.len();
        match [&task.values[0][..], &task.values[1][..]] {
            [&[a], &[b]] if can_descend([a, b]) && a.is_array() => walk.arrays(&task, [a, b]),
            [&[a], &[b]] if can_descend([a, b]) => walk.objects(&task, [a, b]),
            _ if hunks.len() == MOST_HUNKS => {
                hunks[MOST_HUNKS - 1].cut = true;
                break;
            }
            _ => hunks.push(walk.hunk(&task)),
        }
        walk.stack[before..].reverse();
    }
    hunks
}
