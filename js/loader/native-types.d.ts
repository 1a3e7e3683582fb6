/* The addon's own exports, which `src/node` defines and documents. A `Json` is text to parse. */

import type { Source } from "../../index";

type Json = string;

/** Pages of text, each with the end of every string in it. */
export type Strings = { text: string; ends: Uint32Array }[];

export type SymbolColumns = [names: Strings, addressesAndSizes: BigUint64Array, letters: Uint8Array];

export interface Cancellation {
  cancel(): void;
}

interface OpenDump {
  index(): [summary: Json, functions: Strings, passNames: Strings, table: Uint32Array];
  text(fn: number, index: number, before: boolean): string | null;
  dexPcs(): Json;
  close(): void;
}

interface OpenTrace {
  query(query: Json): Json;
  close(): void;
}

/** A side is 0 for the baseline and 1 for the candidate. */
export interface Replay {
  settings(): Json;
  takeModule(side: number): Buffer;
  feed(side: number, bytes: Uint8Array): void;
  account(baselineObject: Uint8Array, candidateObject: Uint8Array, cancellation: Cancellation): Promise<Json>;
}

export type Hunks = "none" | "cut" | "full";

interface Progress {
  read(): [done: number, files: number];
}

export interface Native {
  Cancellation: new () => Cancellation;

  bytesEqual(baseline: Uint8Array, candidate: Uint8Array): boolean;
  compareArtifact(kind: Json, baseline: Uint8Array, candidate: Uint8Array): Json;
  compareExecutables(
    baseline: Uint8Array,
    candidate: Uint8Array,
    baselineNm: Uint8Array,
    candidateNm: Uint8Array,
  ): Json;
  compareFiles(baseline: string, candidate: string, kind: Json, cancellation: Cancellation): Promise<Json>;
  compareUnits(sets: Json): Json;
  irFunctionSpans(bytes: Uint8Array): Float64Array;
  irUnits(bytes: Uint8Array): [functions: Strings, pieces: Strings];
  llvmUnits(bytes: Uint8Array): [functions: Strings, lines: Strings, lineNumbers: Float64Array];

  elfOffsetToAddress(bytes: Uint8Array, offset: number): bigint | null;
  functionLetters(): string;
  functionNames(text: Uint8Array): Strings;
  parseNm(text: Uint8Array): SymbolColumns;
  readSymbols(source: Source): SymbolColumns;

  bootstrap(ratios: Float64Array, rowLengths: Uint32Array, resamples: number): Float64Array[];
  matchMangled(names: Uint8Array, symbols: Uint8Array): boolean[];
  rankCounts(names: Json, baseline: Float64Array, candidate: Float64Array): number[];
  median(values: Float64Array): number;
  profileCounts(text: Uint8Array): [names: Strings, counts: Float64Array];

  explain(baseline: Source, candidate: Source, options: Json, cancellation: Cancellation): Promise<Json>;
  Progress: new () => Progress;
  report(
    paths: string[],
    areTrees: boolean,
    options: Json,
    progress: Progress,
    cancellation: Cancellation,
  ): Promise<{ next(): Json }>;
  subjects(name: string): [asIrName: string, asSymbol: string];

  compareDumps(baseline: Source, candidate: Source, format: Json, cancellation: Cancellation): Promise<Json>;
  planPasses(
    paths: string[],
    executables: Array<string | null>,
    question: Json,
    cancellation: Cancellation,
  ): Promise<Json | Replay>;
  openDump(source: Source, format: Json, cancellation: Cancellation): Promise<OpenDump>;
  openTrace(source: Source, cancellation: Cancellation): Promise<OpenTrace>;
}
