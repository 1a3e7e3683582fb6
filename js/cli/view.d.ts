/* What the terminal and the page show: a report, chosen and worded. */

import type { Hunk, Outcome, Unit } from "../../index";

export interface Finding {
  kind: string;
  name: string;
  status: Unit["status"] | "error";
  detail: string;
  hunks: Hunk[];
  /** For a change that programs share: how many, and the smallest. */
  spread?: string;
}

export interface SizeChange {
  name: string;
  delta: number;
  label: string;
}

export interface ProgramView {
  name: string;
  outcome: Outcome;
  summary: string;
  findings: Finding[];
  hasUnresolved: boolean;
  footnotes: string[];
  sizes: SizeChange[];
}

export interface View {
  outcome: Outcome;
  isSingle: boolean;
  title: string;
  summary: string;
  shared: Finding[];
  /** Those that are not identical, in the order in which to read them. */
  programs: ProgramView[];
  sizesBySymbol: SizeChange[];
  sizesByProgram: SizeChange[];
}
