//! The C1 visualizer format that dex2oat and V8 write: compilations, each with its graphs.

use super::chunks;
use super::passes::{Contents, Pass, Snapshot};
use crate::base::bytes::{line_ranges, lossy, run_length};
use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::model::keys;
use bstr::ByteSlice;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128;

/// The last is V8's: the live ranges of its register allocator.
const KEYWORDS: [&[u8]; 3] = [b"begin_compilation", b"begin_cfg", b"begin_intervals"];

enum Block {
    Compilation(Text),
    /// A graph has no snapshot if the dump stops inside it.
    Graph(String, Option<Snapshot>),
    Cut,
    Other,
}

fn block(offset: usize, bytes: &[u8]) -> Block {
    let mut head = line_ranges(bytes);
    let keyword = head.next().map_or(&b""[..], |line| bytes[line].trim_ascii_end());
    let named = head.next().and_then(|line| {
        Some((bytes[line.clone()].trim_ascii().strip_circumfix(b"name \"", b"\"")?, line.end))
    });
    match (keyword, named) {
        (b"begin_compilation", Some((name, _))) if bytes.contains_str(b"\nend_compilation") => {
            Block::Compilation(Text::decode(name))
        }
        (b"begin_cfg" | b"begin_intervals", Some((name, line_end))) => {
            let closer = [b"\nend", &keyword["begin".len()..]].concat();
            let snapshot = memchr::memmem::rfind(&bytes[line_end..], &closer).map(|last| {
                let body = line_end + memchr::memchr(b'\n', &bytes[line_end..]).unwrap_or(0) + 1
                    ..line_end + last + 1;
                Snapshot {
                    hash: xxh3_128(&bytes[body.clone()]),
                    range: offset + body.start..offset + body.end,
                }
            });
            Block::Graph(lossy(name), snapshot)
        }
        _ if KEYWORDS.iter().any(|whole| whole.starts_with(keyword)) => Block::Cut,
        _ => Block::Other,
    }
}

/// Adds a graph, joining an `(after)` to the `(before)` that precedes it. V8's have neither.
fn add_graph(passes: &mut Vec<Pass>, title: &str, snapshot: Option<Snapshot>) {
    let is_cut = snapshot.is_none();
    let (name, state) = title
        .rsplit_once(" (")
        .filter(|(_, state)| state.starts_with("before") || state.starts_with("after"))
        .unwrap_or((title, ""));
    let pass = if state.starts_with("before") {
        Pass { has_own_before: true, ..Pass::new(name.into(), snapshot, None) }
    } else if let Some(opened) =
        passes.pop_if(|last| *last.name == *name && last.has_own_before && last.after.is_none())
    {
        Pass { has_own_before: true, ..Pass::new(opened.name, opened.before, snapshot) }
    } else {
        Pass::new(Arc::from(name), None, snapshot)
    };
    passes.push(if is_cut { pass.cut() } else { pass });
}

pub fn read(source: &Source) -> Result<Contents> {
    let ranges = chunks::between(source, &chunks::header_lines(source, &[b""], b"begin_")?);
    let mut contents = Contents::default();
    for (block, range) in
        chunks::map(source, &ranges, |offset, bytes, _| block(offset, bytes))?.into_iter().zip(&ranges)
    {
        if matches!(block, Block::Cut | Block::Graph(_, None)) {
            contents.note_cut(format!("in the section at byte {}", range.start));
        }
        match (block, contents.functions.last_mut()) {
            // dex2oat starts with a mock compilation that describes the target.
            (Block::Compilation(name), _) if !name.as_bytes().starts_with(b"isa:") => {
                contents.functions.push((name, Vec::new()))
            }
            (Block::Graph(title, snapshot), Some((_, passes))) => add_graph(passes, &title, snapshot),
            (Block::Graph(title, _), None) => {
                contents.warnings.push(format!("the graph {title:?} belongs to no method"))
            }
            _ => {}
        }
    }
    let last = contents.functions.last_mut().and_then(|(_, passes)| passes.last_mut());
    if let Some(last) = last.filter(|last| last.after.is_none() && !last.incomplete) {
        *last = last.clone().cut();
        contents.note_cut("between a pass's two graphs");
    }
    let names = contents.functions.iter().map(|(name, _)| Cow::Owned(name.clone()));
    for (key, (name, _)) in
        keys::unique(names, contents.functions.len()).into_iter().zip(&mut contents.functions)
    {
        *name = key.into_owned();
    }
    Ok(contents)
}

/// Reads a method's disassembly: an instruction's line gives the dex pc of the code lines below it.
fn method_dex_pcs(text: &[u8]) -> BTreeMap<u64, i64> {
    let (mut offsets, mut dex_pc, mut in_code) = (BTreeMap::new(), -1, false);
    for line in text.lines().filter(|line| !line.ends_with(b"<|@")) {
        let code_offset = || {
            let digits = line.trim_ascii_start().strip_prefix(b"0x")?;
            let (digits, rest) = digits.split_at(run_length(digits, |byte| byte.is_ascii_hexdigit()));
            u64::from_str_radix(&lossy(digits), 16).ok().filter(|_| rest.starts_with(b":"))
        };
        match line.trim_ascii() {
            b"begin_HIR" => in_code = true,
            b"end_HIR" => in_code = false,
            _ if !in_code => {}
            _ => match (code_offset(), line.split_once_str(b"dex_pc:")) {
                (Some(offset), _) => drop(offsets.insert(offset, dex_pc)),
                (None, Some((_, pc))) => {
                    dex_pc = crate::base::bytes::parse(&pc[..run_length(pc, |byte| byte.is_ascii_digit())])
                        .unwrap_or(-1)
                }
                (None, None) => dex_pc = -1,
            },
        }
    }
    offsets
}

/// For each method that has code, the dex pc of each code offset, or -1 where there is none.
pub fn dex_pcs<'d>(contents: &'d Contents, source: &Source) -> Result<Vec<(&'d Text, BTreeMap<u64, i64>)>> {
    let (mut cursor, mut methods) = (source.cursor(), Vec::new());
    for (name, passes) in &contents.functions {
        if let Some(snapshot) =
            passes.iter().rfind(|pass| &*pass.name == "disassembly").and_then(|pass| pass.after.as_ref())
        {
            let offsets = method_dex_pcs(cursor.slice(snapshot.range.clone())?);
            methods.extend((!offsets.is_empty()).then_some((name, offsets)));
        }
    }
    Ok(methods)
}
