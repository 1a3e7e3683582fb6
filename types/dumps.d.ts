/* Pass dumps and TurboFan traces. */

import type { Abortable, Sides, Source } from "./gate.js";

/** `dex2oat` is also the format of V8's `turbo.cfg`. */
export type DumpFormat = "racket" | "dex2oat" | "llvm" | "turbofan";

export interface DumpOptions extends Abortable {
  /** Told from the content unless it is given. */
  format?: DumpFormat | undefined;
}

export interface Pass {
  name: string;
  /** It works on machine code. */
  machine: boolean;
  irChanged: boolean;
  /** The dump stops inside it. */
  incomplete: boolean;
}

/** Compiler Explorer's shape: each function's passes, with their text. */
export type OptPipelineResults = Record<
  string,
  (Omit<Pass, "incomplete"> & { before: { text: string }[]; after: { text: string }[]; incomplete?: true })[]
>;

export interface Dump {
  format: DumpFormat;
  /** Functions, methods or linklets, in order of appearance. */
  functions: string[];
  warnings: string[];
  /** The dump is cut short. Every complete pass is still there. */
  truncated: boolean;
  passes(fn: string): Pass[];
  /** The function's text after a pass, or before it. It is read from the source on each call. */
  text(fn: string, index: number, side?: "before" | "after"): string;
  /** For all functions, or for those named. */
  toOptPipeline(options?: { functions?: Iterable<string> | undefined }): OptPipelineResults;
  /** dex2oat: for each method, the dex pc of each code offset, or -1. Empty for other formats. */
  dexPcs(): Record<string, Record<number, number>>;
  /** Releases the file now, rather than when the object is collected. */
  close(): void;
}

/** Finds a dump's functions and passes, without building their text. */
export function openDump(source: Source, options?: DumpOptions): Promise<Dump>;

export type Divergence =
  | "same"
  | "only-baseline"
  | "only-candidate"
  /** The pass's `input` or its output (`content`) differs, or a dump stops there. */
  | { index: number; reason: "input" | "content" | "incomplete"; pass: string }
  /** The sides run different passes here. `null` is past the end of a list. */
  | ({ index: number; reason: "pass-list" } & Sides<string | null>);

/** Each function's first diverging pass. Addresses, gensyms, metadata numbers and dates are no difference. */
export function compareDumps(
  baseline: Source,
  candidate: Source,
  options?: DumpOptions,
): Promise<Map<string, Divergence>>;

export interface SourcePosition {
  /** -1 in the compiled function itself. */
  inliningId: number;
  /** In UTF-16 units from the start of the script. */
  scriptOffset: number;
}

export interface BytecodePosition {
  bytecodePosition: number;
}

export interface TraceSource {
  /** -1 for the compiled function itself. */
  sourceId: number;
  functionName: string;
  sourceName: string;
  sourceText: string;
  startPosition: number;
  endPosition: number;
}

export interface Inlining {
  inliningId: number;
  sourceId: number;
  /** The call. */
  inliningPosition: SourcePosition | null;
}

export interface ScheduleBlock {
  id: number;
  deferred: boolean;
  /** In V8's order, which the inputs of phis follow. */
  pred: number[];
  succ: number[];
  nodes: { id: number; label: string; inputs: number[]; type?: string }[];
}

export type CodeKind =
  | "code-start-register"
  | "deopt-check"
  | "init-poison"
  | "gap"
  | "arch"
  | "condition"
  | "out-of-line"
  | "deoptimization-exits"
  | "pools"
  | "jump-tables"
  | "unknown";

export interface ResolvedPc {
  /** `null` outside the code. */
  kind: CodeKind | null;
  /** The pc at which `instructions` start. */
  start: number | null;
  instructions: number[];
  blocks: number[];
  nodes: number[];
  /** Inline stacks such as `sq@26 < hot@107`: function and script offset, innermost first. */
  stacks: string[];
  /** The same stacks as data. */
  frames: { functionName: string; sourceId: number; scriptOffset: number }[][];
  /** By V8's own position table. */
  scriptOffset: number | null;
}

export interface TraceSummary {
  function: string;
  phases: { name: string; type: string }[];
  sources: TraceSource[];
  inlinings: Inlining[];
  codeSize: number | null;
  /** The trace says where instructions are. */
  hasPcs: boolean;
  /** V8's own rows of pc and script offset. */
  positionTable: [number, number][];
  warnings: string[];
  truncated: boolean;
}

export interface Trace extends TraceSummary {
  /** -1 if there is no such phase. */
  phaseIndex(name: string): number;
  phaseText(phase: string | number): string;
  /** The blocks of a schedule, by default the phase named `schedule`. `null` for a phase of another type. */
  schedule(phase?: string | number): ScheduleBlock[] | null;
  nodePosition(node: number): SourcePosition | null;
  nodeBytecodePosition(node: number): number | null;
  /** Their distinct positions. */
  positionsOfNodes(nodes: Iterable<number>): SourcePosition[];
  /** The distinct nodes at one position, or at any of several. */
  nodesAt(positions: SourcePosition | BytecodePosition | (SourcePosition | BytecodePosition)[]): number[];
  /** The position, and then each call that it was inlined into. */
  inlineStack(position: SourcePosition): SourcePosition[];
  /** What was inlined at this call. */
  inliningAt(position: SourcePosition): Inlining | null;
  /** The positions of the code that was inlined at this call, at any depth. */
  inlinedPositions(position: SourcePosition): SourcePosition[];
  /** The entry of the position's inline stack that lies in a source, or else the position. */
  translateToSource(sourceId: number, position: SourcePosition): SourcePosition;
  /** The last position in a source at or before an offset. */
  positionAt(sourceId: number, scriptOffset: number): SourcePosition | null;
  /** The positions in `[start, end)` of a source. */
  positionsInRange(sourceId: number, start: number, end: number): SourcePosition[];
  /** The positions on a line, from 0, of a source's text; by default the compiled function's. */
  positionsOnLine(line: number, sourceId?: number): (SourcePosition | BytecodePosition)[];
  /** The `[start, end)` of a node's instructions. */
  nodeInstructions(node: number): [number, number] | null;
  blockInstructions(block: number): [number, number] | null;
  /** The pcs of an instruction's three parts. */
  instructionPcs(instruction: number): { gap: number; arch: number; condition: number } | null;
  /** The pcs at which these nodes' instructions start. */
  nodePcs(nodes: Iterable<number>): number[];
  blockPcs(block: number): number[];
  /** What is at an offset into the code, and where in the source it came from. */
  resolvePc(offset: number): ResolvedPc;
  /** Releases the file now, rather than when the object is collected. */
  close(): void;
}

/** Opens a `--trace-turbo` file for questions about its positions, schedules and code. */
export function openTrace(source: Source, options?: Abortable): Promise<Trace>;
