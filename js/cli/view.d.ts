/* What the terminal and the page show: a report, chosen and worded. */

import type { Hunk, Outcome, Unit } from "../../index";

export interface GroupView {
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
  /** The stages and the cost. */
  facts: string[];
  groupCount: number;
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
