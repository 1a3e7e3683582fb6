/* `explain`, and the report over two directories. */

import type { Abortable, Source } from "./gate.js";
import type { Explanation, Kind, Report } from "./results.js";

export * from "./results.js";

export interface DiffOptions extends Abortable {
  /** Cuts no hunk and no line, and shows instructions that differ only in registers. */
  full?: boolean | undefined;
}

/** What really changed between two artifacts. The kind is told from the content unless it is given. */
export function explain(
  baseline: Source,
  candidate: Source,
  options?: DiffOptions & { kind?: Kind | undefined },
): Promise<Explanation>;

/** What `report.decision` lets pass. */
export interface Policy {
  /** The path of a file of accepted causes. Those, their effects and noise pass. */
  accept?: string | undefined;
  /** Noise and renames pass. */
  ignoreNoise?: boolean | undefined;
  /** By how many percent a program's code may grow, whatever is accepted. */
  maxCodeGrowth?: number | undefined;
  /** The same for the instructions that it runs. */
  maxInstructionGrowth?: number | undefined;
}

export interface DirectoryOptions extends DiffOptions, Policy {
  /** Keeps the units that are noise. By default they are only counted. */
  noise?: boolean | undefined;
  onProgress?: ((filesDone: number, files: number) => void) | undefined;
}

/** Explains every pair of files at the same relative path. One that cannot be read is reported, and does not stop the rest. */
export function compareDirectories(baseline: string, candidate: string, options?: DirectoryOptions): Promise<Report>;

/** The text of a file that accepts every cause of the report. */
export function acceptedCauses(report: Report): string;
