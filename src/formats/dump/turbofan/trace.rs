//! A trace, opened to answer questions about its positions, schedules and code.

use super::code::Code;
use super::index::{Members, TraceIndex};
use super::positions::{Frame, Inlining, OUTERMOST, Position, Positions, SourceText};
use super::{schedule, text};
use crate::base::error::{Error, Result};
use crate::base::json::write::to_json;
use crate::base::source::Source;
use crate::base::text::{Text, well_formed};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

pub struct Trace {
    source: Source<'static>,
    trace_index: TraceIndex,
    positions: Positions,
    code: Code,
    /// Each node's bytecode offset. Finding them means parsing every graph, so it waits until asked.
    origins: OnceLock<BTreeMap<u32, i64>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum AnyPosition {
    Source(Position),
    Bytecode { bytecode_position: i64 },
}

/// One variant for each method of the JavaScript object, with that method's arguments.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Query {
    Summary(),
    PhaseText(usize),
    Schedule(usize),
    NodePosition(u32),
    NodeBytecodePosition(u32),
    PositionsOfNodes(Vec<u32>),
    NodesAt(Vec<AnyPosition>),
    InlineStack(Position),
    InliningAt(Position),
    InlinedPositions(Position),
    TranslateToSource(i64, Position),
    PositionAt(i64, i64),
    PositionsInRange(i64, i64, i64),
    PositionsOnLine(usize, i64),
    NodeInstructions(u32),
    BlockInstructions(u32),
    InstructionPcs(i64),
    NodePcs(Vec<u32>),
    BlockPcs(u32),
    ResolvePc(i64),
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Resolved {
    kind: Option<&'static str>,
    start: Option<i64>,
    instructions: Vec<i64>,
    blocks: Vec<u32>,
    nodes: Vec<u32>,
    stacks: Vec<String>,
    frames: Vec<Vec<Frame>>,
    script_offset: Option<i64>,
}

fn member<T: DeserializeOwned>(source: &Source, members: &Members, key: &str) -> Result<Option<T>> {
    let Some(range) = members.get(key.as_bytes()) else { return Ok(None) };
    let parsed = serde_json::from_slice(&well_formed(&source.read(range.clone())?));
    parsed.map_err(|error| {
        source.malformed(format!("invalid TurboFan trace: {key}, at byte {}: {error}", range.start))
    })
}

fn read_positions(source: &Source, trace_index: &TraceIndex) -> Result<Positions> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Offset(i64),
        Position(Position),
        Unknown(serde::de::IgnoredAny),
    }
    let members = &trace_index.members;
    let mut sources: BTreeMap<i64, SourceText> = member(source, members, "sources")?.unwrap_or_default();
    if let std::collections::btree_map::Entry::Vacant(outermost) = sources.entry(OUTERMOST) {
        // WebAssembly's function is a name, and its text a member of its own.
        let source_text = member(source, members, "source")?.unwrap_or_default();
        let named =
            SourceText { function_name: trace_index.function.clone(), source_text, ..SourceText::default() };
        outermost.insert(member(source, members, "function").ok().flatten().unwrap_or(named));
    }
    sources.iter_mut().for_each(|(&id, source)| source.source_id = id);
    let mut inlinings: BTreeMap<i64, Inlining> = member(source, members, "inlinings")?.unwrap_or_default();
    inlinings.iter_mut().for_each(|(&id, inlining)| inlining.inlining_id = id);
    let written: BTreeMap<u32, Written> = member(source, members, "nodePositions")?.unwrap_or_default();
    let of_nodes = written.into_iter().filter_map(|(node, position)| match position {
        Written::Offset(script_offset) => Some((node, Position { inlining_id: OUTERMOST, script_offset })),
        Written::Position(position) => Some((node, position)),
        Written::Unknown(_) => None,
    });
    Ok(Positions { sources, inlinings, of_nodes: of_nodes.collect() })
}

fn read_code(source: &Source, trace_index: &TraceIndex) -> Result<Code> {
    let mut code = Code::default();
    for phase in trace_index.phases.iter().filter(|phase| phase.kind == "instructions") {
        let members = &phase.members;
        code.node_ranges
            .append(&mut member(source, members, "nodeIdToInstructionRange")?.unwrap_or_default());
        for spelling in ["blockIdToInstructionRange", "blockIdtoInstructionRange"] {
            code.block_ranges.append(&mut member(source, members, spelling)?.unwrap_or_default());
        }
        code.starts.append(&mut member(source, members, "instructionOffsetToPCOffset")?.unwrap_or_default());
        code.regions = member(source, members, "codeOffsetsInfo")?.or(code.regions);
    }
    if let Some(phase) = trace_index.phases.iter().rfind(|phase| phase.kind == "disassembly") {
        code.read_disassembly(
            &member::<Text>(source, &phase.members, "data")?.unwrap_or_default().to_string(),
        );
    }
    code.index();
    Ok(code)
}

impl Trace {
    pub fn read(source: Source<'static>) -> Result<Self> {
        let trace_index = TraceIndex::read(&source)?;
        let (positions, code) = (read_positions(&source, &trace_index)?, read_code(&source, &trace_index)?);
        Ok(Self { source: source.cancellable(None), trace_index, positions, code, origins: OnceLock::new() })
    }

    fn origins(&self) -> Result<&BTreeMap<u32, i64>> {
        #[derive(Deserialize)]
        struct Graph {
            nodes: Vec<Node>,
        }
        #[derive(Deserialize)]
        struct Node {
            id: u32,
            origin: Option<Origin>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Origin {
            bytecode_position: Option<i64>,
        }
        if let Some(origins) = self.origins.get() {
            return Ok(origins);
        }
        let graphs: Vec<_> = self.trace_index.phases.iter().filter(|phase| phase.kind == "graph").collect();
        let origins = crate::base::parallel::map(
            graphs.len(),
            crate::base::parallel::threads_for(self.source.len()),
            |index| {
                let nodes = member::<Graph>(&self.source, &graphs[index].members, "data")?
                    .map_or_else(Vec::new, |graph| graph.nodes);
                Ok(nodes
                    .into_iter()
                    .filter_map(|node| Some((node.id, node.origin?.bytecode_position?)))
                    .collect::<Vec<_>>())
            },
        );
        let origins = origins.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        Ok(self.origins.get_or_init(|| origins))
    }

    fn nodes_at(&self, positions: Vec<AnyPosition>) -> Result<BTreeSet<u32>> {
        let wanted: BTreeSet<AnyPosition> = positions.into_iter().collect();
        let by_source =
            self.positions.of_nodes.iter().filter(|(_, it)| wanted.contains(&AnyPosition::Source(**it)));
        let mut nodes: BTreeSet<u32> = by_source.map(|(&node, _)| node).collect();
        if matches!(wanted.last(), Some(AnyPosition::Bytecode { .. })) {
            let by_bytecode = self
                .origins()?
                .iter()
                .filter(|(_, it)| wanted.contains(&AnyPosition::Bytecode { bytecode_position: **it }));
            nodes.extend(by_bytecode.map(|(&node, _)| node));
        }
        Ok(nodes)
    }

    fn positions_in(&self, source_id: i64, range: std::ops::Range<i64>) -> Vec<Position> {
        self.positions
            .in_source(source_id)
            .into_iter()
            .filter(|position| range.contains(&position.script_offset))
            .collect()
    }

    fn positions_on_line(&self, line: usize, source_id: i64) -> Result<Vec<AnyPosition>> {
        if let Some(table) =
            member::<Vec<i64>>(&self.source, &self.trace_index.members, "sourceLineToBytecodePosition")?
        {
            return Ok(table
                .get(line)
                .filter(|&&offset| offset >= 0)
                .map(|&bytecode_position| AnyPosition::Bytecode { bytecode_position })
                .into_iter()
                .collect());
        }
        let range = self.positions.line_range(source_id, line).unwrap_or_default();
        Ok(self.positions_in(source_id, range).into_iter().map(AnyPosition::Source).collect())
    }

    /// The pcs at which the instructions of some ranges start.
    fn pcs<'r>(&self, ranges: impl Iterator<Item = &'r [i64; 2]>) -> BTreeSet<i64> {
        ranges
            .flat_map(|&[start, end]| self.code.starts.range(start..=end.saturating_sub(1).max(start)))
            .map(|(_, start)| start.gap)
            .collect()
    }

    fn resolve(&self, pc: i64) -> Resolved {
        let Some((kind, in_instructions)) = self.code.kind_at(pc) else { return Resolved::default() };
        let table = &self.code.position_table;
        let script_offset = table[..table.partition_point(|row| row[0] <= pc)].last().map(|row| row[1]);
        let mut resolved = Resolved { kind: Some(kind), script_offset, ..Resolved::default() };
        let Some((start, instructions)) = self.code.instructions_at(pc).filter(|_| in_instructions) else {
            return resolved;
        };
        resolved.nodes = self.code.nodes_of(instructions);
        resolved.blocks = self.code.blocks_of(instructions);
        let made_code = |node: &&u32| matches!(self.code.node_ranges[node], [start, end] if start < end);
        let positions: indexmap::IndexSet<Position> = resolved
            .nodes
            .iter()
            .filter(made_code)
            .filter_map(|node| self.positions.of_nodes.get(node))
            .copied()
            .collect();
        let stacks = match script_offset {
            Some(offset) if self.code.node_ranges.is_empty() => self.positions.frames_at_offset(offset),
            _ => positions.into_iter().map(|position| self.positions.frames(position)).collect(),
        };
        let show = |frames: &[Frame]| {
            frames
                .iter()
                .map(|frame| format!("{}@{}", frame.function_name, frame.script_offset))
                .collect::<Vec<_>>()
                .join(" < ")
        };
        let shown: indexmap::IndexMap<String, Vec<Frame>> =
            stacks.into_iter().map(|frames| (show(&frames), frames)).collect();
        (resolved.stacks, resolved.frames) = shown.into_iter().unzip();
        Resolved { start: Some(start), instructions: instructions.to_vec(), ..resolved }
    }

    fn summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Summary<'a> {
            function: &'a Text,
            phases: Vec<serde_json::Value>,
            sources: Vec<&'a SourceText>,
            inlinings: Vec<&'a Inlining>,
            code_size: Option<i64>,
            has_pcs: bool,
            position_table: &'a [[i64; 2]],
            warnings: &'a [String],
            truncated: bool,
        }
        Summary {
            function: &self.trace_index.function,
            phases: self
                .trace_index
                .phases
                .iter()
                .map(|phase| serde_json::json!({ "name": phase.name, "type": phase.kind }))
                .collect(),
            sources: self.positions.sources.values().collect(),
            inlinings: self.positions.inlinings.values().collect(),
            code_size: self.code.size,
            has_pcs: !self.code.starts.is_empty(),
            position_table: &self.code.position_table,
            warnings: &self.trace_index.notes.warnings,
            truncated: self.trace_index.notes.truncated,
        }
    }

    /// The answer as JSON.
    pub fn answer(&self, query: Query) -> Result<String> {
        let Self { source, trace_index, positions, code, .. } = self;
        let phase = |index: usize| {
            trace_index
                .phases
                .get(index)
                .ok_or_else(|| Error::past_limit("phase", format!("there is no phase {index}")))
        };
        match query {
            Query::Summary() => to_json(&self.summary()),
            Query::PhaseText(index) => {
                to_json(&text::render(&mut source.cursor(), phase(index)?.snapshot.range.clone(), false)?)
            }
            Query::Schedule(index) if phase(index)?.kind != "schedule" => to_json(&()),
            Query::Schedule(index) => to_json(&schedule::parse(
                &member::<Text>(source, &phase(index)?.members, "data")?.unwrap_or_default().to_string(),
            )),
            Query::NodePosition(node) => to_json(&positions.of_nodes.get(&node)),
            Query::NodeBytecodePosition(node) => to_json(&self.origins()?.get(&node)),
            Query::PositionsOfNodes(nodes) => to_json(
                &nodes.iter().filter_map(|node| positions.of_nodes.get(node)).collect::<BTreeSet<_>>(),
            ),
            Query::NodesAt(wanted) => to_json(&self.nodes_at(wanted)?),
            Query::InlineStack(position) => to_json(&positions.inline_stack(position)),
            Query::InliningAt(position) => to_json(&positions.inlining_at(position)),
            Query::InlinedPositions(call) => to_json(&positions.inlined_at(call)),
            Query::TranslateToSource(id, position) => to_json(
                &positions
                    .inline_stack(position)
                    .into_iter()
                    .find(|&it| positions.source_of(it) == Some(id))
                    .unwrap_or(position),
            ),
            Query::PositionAt(id, offset) => {
                let is_inside =
                    positions.sources.get(&id).is_some_and(|source| offset <= source.end_position);
                let before = self.positions_in(id, i64::MIN..offset.saturating_add(1));
                to_json(&before.iter().find(|it| {
                    is_inside && Some(it.script_offset) == before.last().map(|last| last.script_offset)
                }))
            }
            Query::PositionsInRange(id, start, end) => to_json(&self.positions_in(id, start..end)),
            Query::PositionsOnLine(line, id) => to_json(&self.positions_on_line(line, id)?),
            Query::NodeInstructions(node) => to_json(&code.node_ranges.get(&node)),
            Query::BlockInstructions(block) => to_json(&code.block_ranges.get(&block)),
            Query::InstructionPcs(instruction) => to_json(&code.starts.get(&instruction)),
            Query::NodePcs(nodes) => {
                to_json(&self.pcs(nodes.iter().filter_map(|node| code.node_ranges.get(node))))
            }
            Query::BlockPcs(block) => to_json(&self.pcs(code.block_ranges.get(&block).into_iter())),
            Query::ResolvePc(pc) => to_json(&self.resolve(pc)),
        }
    }
}
