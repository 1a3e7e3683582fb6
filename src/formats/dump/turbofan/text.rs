//! A phase as lines of text.

use crate::base::bytes::lossy;
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::json::scan::value_length;
use crate::base::json::stringify::{stringify, to_display};
use crate::base::json::tree::{Tree, Value};
use foldhash::HashMap;
use std::fmt::Write;
use std::ops::Range;

/// Fields of a node that are shown in their own way, or only say where it came from.
const LEFT_OUT: [&str; 4] = ["id", "title", "origin", "sourcePosition"];

/// Fields that a reader can do without, but that are compared.
const DETAILS: [&str; 9] = [
    "label",
    "opcode",
    "opinfo",
    "properties",
    "op_effects",
    "control",
    "live",
    "rankInputs",
    "rankWithInput",
];

fn graph(data: Value, annotations: &[Value], whole: bool, out: &mut String) {
    let list = |key| data.get(key).into_iter().flat_map(Value::elements);
    let mut inputs: HashMap<&[u8], Vec<&[u8]>> = HashMap::default();
    for edge in list("edges") {
        if let Some((target, source)) = edge.get("target").zip(edge.get("source")) {
            inputs.entry(target.raw()).or_default().push(source.raw());
        }
    }
    let mut remarks: HashMap<&[u8], String> = HashMap::default();
    for phase in annotations
        .iter()
        .filter(|phase| phase.get("data_target").is_some_and(|target| target.is("operations")))
    {
        for entry in phase.get("data").into_iter().flat_map(Value::elements) {
            if let Some((key, value)) = entry.get("key").zip(entry.get("value")) {
                let _ = write!(remarks.entry(key.raw()).or_default(), " {}", to_display(value));
            }
        }
    }
    let mut nodes: Vec<Value> = list("nodes").collect();
    nodes.sort_by_cached_key(|node| node.get("id").and_then(Value::integer));
    for node in nodes {
        let id = node.get("id").map_or(&b""[..], Value::raw);
        let title = node.get("title").or(node.get("label")).map(to_display).unwrap_or_default();
        let inputs = lossy(&inputs.get(id).map(|inputs| inputs.join(&b", "[..])).unwrap_or_default());
        let _ = write!(out, "{}: {title}({inputs})", lossy(id));
        let is_among = |keys: &[&str], key: Value| keys.iter().any(|it| key.spelling() == it.as_bytes());
        for (key, value) in
            node.members().filter(|&(key, _)| !is_among(&LEFT_OUT, key) && !is_among(&DETAILS, key))
        {
            let _ = write!(out, " {}={}", lossy(key.spelling()), to_display(value));
        }
        let _ = writeln!(out, "{}", remarks.get(id).map_or("", String::as_str));
    }
    for block in list("blocks") {
        let _ = writeln!(out, "block {}", stringify(block));
    }
    if whole {
        for node in list("nodes") {
            let details =
                ["id"].iter().chain(&DETAILS).filter_map(|key| Some(to_display(node.get(key)?).to_string()));
            let _ = writeln!(out, "node {}", details.collect::<Vec<_>>().join(" | "));
        }
        list("edges").for_each(|edge| outline("edge ", edge, 0, out));
        let others =
            data.members().filter(|(key, _)| !["nodes", "edges", "blocks"].iter().any(|it| key.is(it)));
        others.for_each(|(key, value)| outline(&format!("{}: ", lossy(key.spelling())), value, 1, out));
    }
}

/// Gives each item of a container a line, down to `levels` of containers of containers.
fn outline(label: &str, value: Value, levels: usize, out: &mut String) {
    let items =
        value.members().map(|(key, item)| (Some(key), item)).chain(value.elements().map(|item| (None, item)));
    if levels == 0 || !items.clone().any(|(_, item)| item.is_object() || item.is_array()) {
        let _ = writeln!(out, "{label}{}", stringify(value));
        return;
    }
    for (key, item) in items {
        outline(
            &key.map_or_else(String::new, |key| format!("{}: ", lossy(key.spelling()))),
            item,
            levels - 1,
            out,
        );
    }
}

/// `range` holds a phase and then, after commas, its annotations. `is_whole` leaves out nothing but positions.
pub fn render(cursor: &mut Cursor, range: Range<usize>, is_whole: bool) -> Result<String> {
    let source = cursor.source_of();
    let whole = cursor.slice(range.clone())?;
    let (mut trees, mut rest) = (Vec::new(), whole);
    while let Some(start) = memchr::memchr(b'{', rest) {
        let object;
        (object, rest) = rest[start..].split_at(value_length(&rest[start..]));
        // A phase with an unescaped quote can still be shown as V8 wrote it.
        let Ok(tree) = Tree::parse(source, range.start, object) else { return Ok(lossy(whole)) };
        trees.push(tree);
    }
    let roots: Vec<Value> = trees.iter().map(Tree::root).collect();
    let mut out = String::new();
    for (key, value) in roots
        .first()
        .into_iter()
        .flat_map(|phase| phase.members())
        .filter(|(key, _)| !key.is("name") && (is_whole || !key.is("type")))
    {
        match value.text() {
            Some(text) if key.is("data") => out += &text.to_string(),
            _ if value.get("nodes").is_some() => graph(value, &roots[1..], is_whole, &mut out),
            _ => outline(
                &format!("{}: ", lossy(key.spelling())),
                value,
                if key.is("blocks") { 3 } else { 2 },
                &mut out,
            ),
        }
    }
    for annotation in roots.iter().skip(1).filter(|_| is_whole) {
        outline("", *annotation, 2, &mut out);
    }
    Ok(out)
}
