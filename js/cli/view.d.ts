/* What the terminal and the page show: a report, chosen and worded. */

import type { Hunk, Outcome, Unit } from "../../index";

/** Gives what to call a program. */
export type Namer = (name: string) => string;

export interface DecisionView {
  passes: boolean;
  reason: string;
  details: string[];
  /** The accepted entries that match nothing. */
  stale: string[];
}

export interface GroupView {
  accepted: boolean;
  number: number;
  id: string;
  kind: string;
  title: string;
  flags: string[];
  /** Its pattern or, for a change in one place, that change. */
  hunk: Hunk | null;
  notes: string[];
}

export interface Summary {
  outcome: Outcome;
  title: string;
  verdict: string;
  decision: DecisionView | null;
  /** The stages and the cost, and then where that cost lies. */
  totals: string[];
  spread: string[];
  groupCount: number;
  /** How many of the last of those are accepted. */
  acceptedCount: number;
  /** Words one of the groups to show. There can be thousands, of which a screen needs a few. */
  group(place: number): GroupView;
  problems: string[];
}

export interface Finding {
  kind: string;
  name: string;
  status: Unit["status"] | "error";
  detail: string;
  hunks: Hunk[];
  file: string;
  unit?: Unit;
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
  footnotes: string[];
  sizes: SizeChange[];
}

export interface View {
  summary: Summary;
  /** Empty unless units are to be listed. */
  programs: ProgramView[];
}
