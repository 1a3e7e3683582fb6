/* `explain`, and the report over two directories. */

import type { Abortable, Sides, Source } from "./gate.js";

export type Kind = "ir" | "llvm" | "binary" | "profile" | "dump";

export interface HunkLine {
  /** `-` only in the baseline, `+` only in the candidate, and a space for context. */
  op: "-" | "+" | " ";
  /** Normalized, with constants inline. */
  text: string;
  /**
   * Where the line is on each side that has it: a line of the file for LLVM, a byte offset for IR,
   * an offset from the symbol's start for a binary, and a line of the snapshot for a dump.
   */
  baseline?: number;
  candidate?: number;
}

export interface Hunk {
  /** IR: the JSON path inside the unit. */
  path?: string;
  /** IR: the place in the compiled source. `line` is there when that file is at hand. */
  source?: { file: string; offset: number; line?: number };
  lines: HunkLine[];
  /** There is more to the difference than is shown. */
  cut?: true;
  /** In a report: the index in `groups` of this change, if other programs have it too. */
  group?: number;
}

export interface Unit {
  /** The baseline's name; for `added`, the candidate's. */
  name: string;
  type: "function" | "data" | "module";
  /** The first four are real changes. `unresolved` may be one. */
  status: "changed" | "added" | "removed" | "renamed" | "unresolved" | "noise";
  /** The demangled name, for C++ and Rust units that are not noise. */
  displayName?: string;
  /** The candidate's name, where it differs: always for `renamed`. */
  candidateName?: string;
  /** Why, always for `noise` and `unresolved`. */
  reason?: string;
  /** For `changed`. */
  hunks?: Hunk[];
  /** In a binary: its size in bytes. */
  size?: Sides;
  /** For `changed` in a binary: where it starts. */
  address?: Sides;
  /** For `added`: a shortest chain of references to it, from something that both sides have. */
  chain?: string[];
  /** In a profile: the instruction counts and their difference. */
  baseline?: number;
  candidate?: number;
  delta?: number;
  /** In a profile: its source file, where several functions have its name. */
  file?: string;
  /** In a dump: the first pass in which it diverges. */
  pass?: string;
  /** In a report, for a unit without hunks: as in `Hunk`. */
  group?: number;
}

/** A symbol, or `[section <name>]` for what no symbol holds there, `[padding]` or `[headers]`. */
export interface SizeRow extends Sides {
  name: string;
}

export interface Explanation {
  kind: Kind;
  /** Whether the bytes are equal. Normalizing never changes this. */
  identical: boolean;
  /** Those that differ, real changes first. In a profile, the largest difference comes first. */
  units: Unit[];
  /** For a binary: every byte of both files, the largest change first. */
  sizes?: SizeRow[];
  /** For a profile: all instructions. The units' deltas add up to the difference. */
  total?: Sides;
  /** The sizes of the inputs. */
  bytes: Sides;
  /** What limits the result, such as code that was not decoded. */
  notes: string[];
  /** How many units are noise. */
  noise: number;
}

/** What really changed between two artifacts. The kind is told from the content unless it is given. */
export function explain(
  baseline: Source,
  candidate: Source,
  options?: Abortable & { kind?: Kind | undefined },
): Promise<Explanation>;

/** From the mildest to the worst. `renamed` means renames and noise only. */
export type Outcome = "identical" | "noise" | "renamed" | "unresolved" | "differs" | "error";

/** An explanation whose `sizes` has only the rows that changed. */
export interface FileReport extends Omit<Explanation, "kind" | "identical"> {
  /** Relative to the two directories, with `/`. */
  path: string;
  status: "identical" | "differs" | "only-baseline" | "only-candidate" | "error";
  /** `null` unless the file was explained. */
  kind: Kind | null;
  error?: string;
}

/** The files of one directory. */
export interface ProgramReport {
  /** The directory's relative path; `.` for the top. */
  name: string;
  outcome: Outcome;
  /** The units changed, added or removed, in the kind of artifact that has the most. */
  changes: number;
  /** The size of its binaries or, if it has none, of all its files. */
  bytes: Sides;
  files: FileReport[];
}

/** A change that several programs have, as the smallest of them shows it. */
export interface ChangeGroup {
  kind: Kind;
  smallest: string;
  file: string;
  unit: Omit<Unit, "hunks">;
  /** `null` for a unit that was added, removed or renamed. */
  hunk: Hunk | null;
  programs: string[];
}

export interface Report {
  /** Rises when a field is removed or changes its meaning. */
  version: 1;
  identical: boolean;
  outcome: Outcome;
  bytes: Sides;
  /** The most widespread first. */
  groups: ChangeGroup[];
  programs: ProgramReport[];
}

export interface DirectoryOptions extends Abortable {
  /** Keeps the units that are noise. By default they are only counted. */
  noise?: boolean | undefined;
  onProgress?: ((filesDone: number, files: number) => void) | undefined;
}

/** Explains every pair of files at the same relative path. One that cannot be read is reported, and does not stop the rest. */
export function compareDirectories(baseline: string, candidate: string, options?: DirectoryOptions): Promise<Report>;
