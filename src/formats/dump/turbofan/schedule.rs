//! The text of a schedule phase: blocks, their edges, and their nodes with inputs.

use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub id: u32,
    pub deferred: bool,
    /// In V8's order, which the inputs of phis follow.
    pub pred: Vec<u32>,
    pub succ: Vec<u32>,
    pub nodes: Vec<Node>,
}

#[derive(Debug, Serialize)]
pub struct Node {
    pub id: u32,
    pub label: String,
    pub inputs: Vec<u32>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub node_type: Option<String>,
}

fn list(text: &str, prefix: &str) -> Option<Vec<u32>> {
    text.split(',').map(|item| item.trim().strip_prefix(prefix)?.parse().ok()).collect()
}

/// Reads `B3 id23 (deferred) <- B2, B1`.
fn block(header: &str) -> Option<Block> {
    let (title, predecessors) = header.split_once("<-").unwrap_or((header, ""));
    let id = title.split_whitespace().next()?.strip_prefix('B')?.parse().ok()?;
    Some(Block {
        id,
        deferred: title.contains("(deferred)"),
        pred: list(predecessors, "B").unwrap_or_default(),
        ..Block::default()
    })
}

/// Reads `Operator[options](1, 2) : Type`. Options and types may hold anything, so the inputs are
/// the first list of numbers that the end or a type follows.
fn node(id: u32, text: &str) -> Node {
    let ends = || text.match_indices(" : ").map(|(at, _)| at).chain([text.len()]);
    let with_inputs = ends().find_map(|end| {
        let (label, inputs) = text[..end].strip_suffix(')')?.rsplit_once('(')?;
        (label.ends_with(']') || !label.contains(['[', ' '])).then_some((label, list(inputs, "")?, end))
    });
    let (label, inputs, end) = with_inputs.unwrap_or_else(|| {
        let end = ends()
            .find(|&end| text[..end].ends_with(']') || !text[..end].contains('['))
            .unwrap_or(text.len());
        (&text[..end], Vec::new(), end)
    });
    Node { id, label: label.into(), inputs, node_type: text[end..].strip_prefix(" : ").map(Into::into) }
}

/// The blocks, in order of id.
pub fn parse(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for line in text.lines().map(str::trim) {
        if let Some(header) = line.strip_prefix("--- BLOCK ") {
            blocks.extend(block(header.trim_end_matches('-')));
        } else if let Some(current) = blocks.last_mut() {
            let mut line = line;
            if let Some((rest, successors)) =
                line.rsplit_once(" -> ").and_then(|(rest, targets)| Some((rest, list(targets, "B")?)))
            {
                (line, current.succ) = (rest, successors);
            }
            current
                .nodes
                .extend(line.split_once(": ").and_then(|(id, text)| Some(node(id.parse().ok()?, text))));
        }
    }
    blocks.sort_by_key(|block| block.id);
    blocks
}
