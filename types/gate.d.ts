/* The exports of scriptc's script, with `compareFiles` and `readSymbols`. */

/** A path, or the bytes themselves. */
export type Source = string | Uint8Array;

export interface Sides<T = number> {
  baseline: T;
  candidate: T;
}

export interface Abortable {
  /** Stops the call, which then rejects with an `AbortError`. */
  signal?: AbortSignal | undefined;
}

/** A part of an artifact outside its functions. */
export interface ModulePiece {
  /** `line 12` in LLVM text; `key` or `key[index:name]` in IR. */
  label: string;
  text: string;
}

export interface Units {
  /** The functions' keys in artifact order. A repeated name gets `#2`, `#3` and so on. */
  order: string[];
  /** Each key's SHA-1, in hexadecimal. */
  hashes: Map<string, string>;
  module: ModulePiece[];
}

export interface UnitComparison {
  identical: boolean;
  /** The first difference, such as `changed main`, `added f` or `module line 3`. */
  first: string | null;
  changed: string[];
  added: string[];
  removed: string[];
  /** The first module-level piece that differs, with each side's text cut to 160 characters. */
  module: ({ label: string } & Sides<string | null>) | null;
  /** How many functions each side has. */
  functions: Sides;
}

export type ArtifactComparison = { identical: true } | (UnitComparison & { identical: false; first: string });

export type ExecutableComparison =
  | { identical: true }
  | {
      identical: false;
      /** The first resized, removed or added symbol, or else the holder, or else the offset. */
      first: string;
      /** The first differing byte. */
      offset: number;
      /** The symbol that holds the earliest differing byte that any symbol holds. */
      holder: string | null;
      added: string[];
      removed: string[];
      resized: ({ name: string } & Sides)[];
    };

/** The offsets of the brackets of IR's `functions` array and each element's `[start, end)`, or `null` without one. */
export function irFunctionSpans(bytes: Uint8Array): { open: number; close: number; spans: [number, number][] } | null;

/** A unit for each IR function, and a piece for each header member or element of one. */
export function irUnits(bytes: Uint8Array): Units;

/** A unit for each `define`, and a piece for each other line that is not empty. */
export function llvmUnits(bytes: Uint8Array): Units;

/** Compares two unit sets by key and hash. */
export function compareUnits(baseline: Units, candidate: Units): UnitComparison;

/** Compares the bytes and, if they differ, names the units that do. Throws if a differing artifact is cut short. */
export function compareArtifact(kind: "ir" | "llvm", baseline: Uint8Array, candidate: Uint8Array): ArtifactComparison;

/** Compares two executables, given the text of `nm -S` or `nm` for each. */
export function compareExecutables(
  baseline: Uint8Array,
  candidate: Uint8Array,
  baselineNm: string,
  candidateNm: string,
): ExecutableComparison;

/**
 * What `compareArtifact` or `compareExecutables` gives, for files of any size, off the main thread
 * and without `nm`. The kind is told from the content unless it is given.
 */
export function compareFiles(
  baseline: string,
  candidate: string,
  options: Abortable & { kind: "ir" | "llvm" },
): Promise<ArtifactComparison>;
export function compareFiles(
  baseline: string,
  candidate: string,
  options: Abortable & { kind: "binary" },
): Promise<ExecutableComparison>;
export function compareFiles(
  baseline: string,
  candidate: string,
  options?: FileOptions,
): Promise<ArtifactComparison | ExecutableComparison>;

export interface FileOptions extends Abortable {
  kind?: "ir" | "llvm" | "binary" | undefined;
}

export interface NmSymbol {
  address: bigint;
  /** `null` where `nm` printed none. `readSymbols` always gives one. */
  size: bigint | null;
  /** `nm`'s type letter. */
  type: string;
  name: string;
}

/** The part of a `spawnSync` result that `nmOutput` reads. */
export interface SpawnResult<Output> {
  error?: { message: string } | undefined;
  signal?: string | null | undefined;
  status: number | null;
  stdout: Output;
  stderr?: unknown;
}

/** The output of `nm` on `binary`. Throws if it did not start, was killed or failed. */
export function nmOutput<Output>(binary: string, result: SpawnResult<Output>): Output;

/** The defined symbols in the text of `nm -S` or `nm`. */
export function parseNm(text: string): NmSymbol[];

/**
 * The defined symbols of an ELF, Mach-O, PE, COFF or wasm file, or of each member of an archive or
 * a fat file, sorted as `nm` sorts them in the C locale. Throws `ERR_STRIPPED` for a stripped binary.
 */
export function readSymbols(source: Source): (NmSymbol & { size: bigint })[];

/**
 * The names of the text and weak symbols in `nm`'s text or in a list. When `platform`, by default
 * this process's, is `"darwin"`, each loses its leading underscore.
 */
export function definedFunctionNames(text: string | readonly NmSymbol[], platform?: string): string[];

/** The address at which an ELF file's byte `offset` is loaded, or `null` if it is not. */
export function elfOffsetToAddress(bytes: Uint8Array, offset: number | bigint): bigint | null;

/** The prefixes of the runtime symbols that a fully typed program must not link. Read on every call. */
export const DYNAMIC_TIER_PREFIXES: string[];

/** Symbols under those prefixes that are allowed, each with the id of its known leak. Read on every call. */
export const DYNAMIC_TIER_EXEMPT: Map<string, string>;

/** The benchmark workloads that are expected to link the dynamic tier. */
export const DYNAMIC_WORKLOADS: Set<string>;

/** Functions whose instruction counts depend on scheduling, and are never counted. Read on every call. */
export const CACHEGRIND_EXCLUDED: Set<string>;

/** The dynamic-tier symbols among `names`, sorted and without repeats. */
export function dynamicTierSymbols(names: Iterable<string>): string[];

/**
 * Each function's own instruction count in a cachegrind or callgrind file, for the symbols in `keep`.
 * A C++ or Rust function counts when its mangled name is in `keep`, under the name in the profile.
 */
export function cachegrindCounts(text: string, keep: ReadonlySet<string>): Map<string, number>;

export interface CountDelta extends Sides {
  name: string;
  delta: number;
}

/** The functions whose counts differ, the largest difference first. */
export function compareCounts(
  baseline: ReadonlyMap<string, number>,
  candidate: ReadonlyMap<string, number>,
): { identical: boolean; total: Sides; deltas: CountDelta[] };

export interface Program extends Sides<{ ok: boolean; error?: unknown }> {
  /** Needed when both sides built. */
  artifacts?: Readonly<Record<string, { identical: boolean }>> | undefined;
  /** The program is expected to differ. */
  allowed?: boolean | undefined;
  /** The program must build, so `both-fail` fails. */
  required?: boolean | undefined;
  /** Only the runtime was edited, so a difference in `exe` alone is `runtime-only`. */
  runtimeOnly?: boolean | undefined;
  /** The keys of `artifacts` that differ between two builds by one compiler. */
  nondeterministic?: readonly string[] | undefined;
  /** `runtime-only` and `nondeterministic` fail. */
  strict?: boolean | undefined;
}

export interface Verdict {
  verdict: "identical" | "allowed" | "runtime-only" | "nondeterministic" | "differs" | "both-fail" | "build-error";
  fails: boolean;
}

/** A program's verdict, from its two builds and the comparisons of their artifacts. */
export function programVerdict(program: Program): Verdict;

/** `NaN` if there are no values, or one is `NaN`. */
export function median(values: Iterable<number>): number;

/** 1 if there are no values. */
export function geomean(values: Iterable<number>): number;

/**
 * The geometric mean of each row's median ratio, with a 95% interval from a seeded bootstrap of
 * `resamples` rounds, 2,000 by default. With 0 rounds the bounds are `undefined`.
 */
export function timeRatio(
  rows: readonly { ratios: Iterable<number> }[],
  resamples?: number,
): { ratio: number; low: number; high: number };
