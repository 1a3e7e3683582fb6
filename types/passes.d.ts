/* Following a difference through the passes. */

import type { DiffOptions } from "./explain.js";
import type { Sides } from "./gate.js";
import type { PassAccount } from "./results.js";

export interface PassOptions extends DiffOptions {
  /** Names, or else parts of names. By default, the functions that changed and those that may inline them. */
  functions?: string[] | undefined;
  /** The index of a pass, for each function's `atPass`. */
  pass?: number | undefined;
  /** The folder that has `opt` and `llc`. By default they are looked for on `PATH`. */
  llvm?: string | undefined;
  /** By default the module's, or else the executable's, or else this machine's. */
  target?: string | undefined;
  /** What `opt` gets as `-passes`. By default `default<O2>`. */
  pipeline?: string | undefined;
  /** More flags. Each replaces a default of the same name. `llc` also gets `opt`'s `-mcpu` and `-mattr`. */
  optFlags?: string[] | undefined;
  llcFlags?: string[] | undefined;
  /** What to check the replay against. By default, a `program` beside each module. */
  executables?: Sides<string> | undefined;
}

export interface PassReport extends PassAccount {
  /** The version that ran, and its flags. Both are empty for two dumps. */
  llvm: string;
  commands: string[][];
}

/** Takes two LLVM modules, two folders with one each, or two pass dumps. For modules it runs `opt` and `llc`. */
export function comparePasses(baseline: string, candidate: string, options?: PassOptions): Promise<PassReport>;
