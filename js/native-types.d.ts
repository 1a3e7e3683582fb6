/* The addon's own exports, which `src/node` defines and documents. A `Json` is text to parse. */

import type { Source } from "../index";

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

export interface Survey {
  explain(baseline: string, candidate: string, file: number, cancellation: Cancellation): Promise<Json>;
}

export interface Native {
  Cancellation: new () => Cancellation;

  bytesEqual(baseline: Uint8Array, candidate: Uint8Array): boolean;
  compareArtifact(isIr: boolean, baseline: Uint8Array, candidate: Uint8Array): Json;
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
  median(values: Float64Array): number;
  profileCounts(text: Uint8Array): [names: Strings, counts: Float64Array];

  explain(baseline: Source, candidate: Source, kind: Json, cancellation: Cancellation): Promise<Json>;
  Survey: new (keepsNoise: boolean) => Survey;

  compareDumps(baseline: Source, candidate: Source, format: Json, cancellation: Cancellation): Promise<Json>;
  openDump(source: Source, format: Json, cancellation: Cancellation): Promise<OpenDump>;
  openTrace(source: Source, cancellation: Cancellation): Promise<OpenTrace>;
}
