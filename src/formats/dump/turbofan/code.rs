//! The generated code: which node made which instructions, and where each of those is.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Where an instruction's three parts start.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "WrittenStart")]
pub struct Start {
    pub gap: i64,
    pub arch: i64,
    pub condition: i64,
}

/// Node 11 writes one number.
#[derive(Deserialize)]
#[serde(untagged)]
enum WrittenStart {
    Single(i64),
    Parts { gap: i64, arch: i64, condition: i64 },
}

impl From<WrittenStart> for Start {
    fn from(written: WrittenStart) -> Self {
        match written {
            WrittenStart::Single(offset) => Self { gap: offset, arch: offset, condition: offset },
            WrittenStart::Parts { gap, arch, condition } => Self { gap, arch, condition },
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Regions {
    deopt_check: Option<i64>,
    init_poison: Option<i64>,
    blocks_start: Option<i64>,
    out_of_line_code: Option<i64>,
    deoptimization_exits: Option<i64>,
    pools: Option<i64>,
    jump_tables: Option<i64>,
}

#[derive(Default)]
pub struct Code {
    pub node_ranges: BTreeMap<u32, [i64; 2]>,
    pub block_ranges: BTreeMap<u32, [i64; 2]>,
    pub starts: BTreeMap<i64, Start>,
    pub regions: Option<Regions>,
    pub size: Option<i64>,
    /// V8's own table of pcs and script offsets, from the disassembly.
    pub position_table: Vec<[i64; 2]>,
    /// The instructions that start at each pc.
    at_pc: BTreeMap<i64, Vec<i64>>,
    nodes: Owners,
    blocks: Owners,
}

/// Finds the nodes or blocks whose ranges hold an instruction.
#[derive(Default)]
struct Owners {
    /// Each one's first instruction, last instruction and id in order, with the furthest that any
    /// so far reaches.
    spans: Vec<(i64, i64, u32, i64)>,
}

impl Owners {
    fn new(ranges: &BTreeMap<u32, [i64; 2]>) -> Self {
        // A node that made no instruction belongs to the one at which it was visited.
        let mut spans: Vec<_> = ranges
            .iter()
            .map(|(&id, &[start, end])| (start, end.saturating_sub(1).max(start), id, 0))
            .collect();
        spans.sort_unstable();
        let mut furthest = i64::MIN;
        for (_, last, _, reach) in &mut spans {
            furthest = furthest.max(*last);
            *reach = furthest;
        }
        Self { spans }
    }

    fn of(&self, instructions: &[i64]) -> Vec<u32> {
        let mut owners = Vec::new();
        for &instruction in instructions {
            let started = &self.spans[..self.spans.partition_point(|span| span.0 <= instruction)];
            let reaching = started.iter().rev().take_while(|span| span.3 >= instruction);
            owners.extend(reaching.filter(|span| span.1 >= instruction).map(|span| span.2));
        }
        owners.sort_unstable();
        owners.dedup();
        owners
    }
}

fn hex(digits: &str) -> Option<i64> {
    i64::from_str_radix(digits, 16).ok()
}

impl Code {
    pub fn read_disassembly(&mut self, text: &str) {
        let stated = text
            .split_once("Instructions (size = ")
            .and_then(|(_, rest)| rest.split([')', ',']).next()?.parse().ok());
        // WebAssembly's listing states no size. What follows its last region is padding if it is nops.
        let end_of_line = |line: &str| {
            let mut fields = line.strip_prefix("0x")?.split_whitespace().skip(1);
            hex(fields.next()?)?.checked_add(fields.next()?.len() as i64 / 2)
        };
        let listed = || text.lines().rev().filter(|line| !line.ends_with(" nop")).find_map(end_of_line);
        self.size = stated.or_else(|| listed().max(self.regions.and_then(|regions| regions.jump_tables)));
        let rows = text.split_once("Source positions:").map_or("", |(_, table)| table).lines().skip(2);
        let row = |line: &str| {
            let mut fields = line.split_whitespace();
            Some([hex(fields.next()?)?, fields.next()?.parse().ok()?])
        };
        self.position_table = rows.map_while(row).collect();
    }

    pub fn index(&mut self) {
        self.starts
            .iter()
            .for_each(|(&instruction, start)| self.at_pc.entry(start.gap).or_default().push(instruction));
        (self.nodes, self.blocks) = (Owners::new(&self.node_ranges), Owners::new(&self.block_ranges));
    }

    /// The last pc at or before `pc` at which instructions start, and those instructions.
    pub fn instructions_at(&self, pc: i64) -> Option<(i64, &[i64])> {
        self.at_pc.range(..=pc).next_back().map(|(&key, instructions)| (key, &instructions[..]))
    }

    pub fn nodes_of(&self, instructions: &[i64]) -> Vec<u32> {
        self.nodes.of(instructions)
    }

    pub fn blocks_of(&self, instructions: &[i64]) -> Vec<u32> {
        self.blocks.of(instructions)
    }

    /// The kind of code at `pc`, and whether that is inside the instructions. `None` outside the code.
    pub fn kind_at(&self, pc: i64) -> Option<(&'static str, bool)> {
        if pc < 0 || self.size.is_some_and(|size| pc >= size) || self.size.is_none() && self.starts.is_empty()
        {
            return None;
        }
        if let Some(it) = self.regions {
            let epilogue = [
                (it.jump_tables, "jump-tables"),
                (it.pools, "pools"),
                (it.deoptimization_exits, "deoptimization-exits"),
                (it.out_of_line_code, "out-of-line"),
            ];
            let prologue = [
                (it.deopt_check, "code-start-register"),
                (it.init_poison.or(it.blocks_start), "deopt-check"),
                (it.blocks_start, "init-poison"),
            ];
            let after =
                epilogue.into_iter().find(|(start, _)| start.is_some_and(|start| start >= 0 && pc >= start));
            if let Some((_, kind)) =
                after.or_else(|| prologue.into_iter().find(|(end, _)| end.is_some_and(|end| pc < end)))
            {
                return Some((kind, false));
            }
        }
        let Some((_, instructions)) = self.instructions_at(pc) else { return Some(("unknown", false)) };
        let kind = match instructions
            .iter()
            .map(|instruction| self.starts[instruction])
            .find(|start| start.gap != start.condition)
        {
            None => "unknown",
            Some(start) if pc < start.arch => "gap",
            Some(start) if pc < start.condition => "arch",
            Some(_) => "condition",
        };
        Some((kind, true))
    }
}
