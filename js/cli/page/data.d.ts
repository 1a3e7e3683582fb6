/* What the page is given. Each part is packed by itself, and unpacked when a view first needs it. */

import type { Hunk, Kind, Outcome, Sides, Stage, Unit } from "../../../index";
import type { DecisionView, GroupView } from "../view";

export interface Change {
  delta: number;
  /** In words, with its percentage. */
  label: string;
}

export interface PageProgram {
  name: string;
  outcome: Outcome;
  summary: string;
  notes: string[];
  code?: Change | undefined;
  instructions?: Change | undefined;
}

export interface PageGroup extends Omit<GroupView, "hunk"> {
  isCause: boolean;
  /** The decision fails for it. */
  fails: boolean;
  isRename: boolean;
  /** The numbers of its causes or its effects, and the indexes of its programs. */
  related: number[];
  programs: number[];
  /** The index of its pattern among the diffs. */
  diff?: number | undefined;
}

export interface PageUnit {
  program: number;
  file: string;
  kind: Kind | "file";
  name: string;
  status: Unit["status"] | "error";
  detail: string;
  subject?: string | undefined;
  groups?: number[] | undefined;
  code?: Change | undefined;
  instructions?: Change | undefined;
  diff?: number | undefined;
}

export interface Chart {
  title: string;
  /** The table that has all its rows, and the column to sort that by. */
  table: "programs" | "functions";
  measure: "code" | "instructions";
  rows: Array<Change & { program: number; kind?: PageUnit["kind"]; name?: string }>;
}

export interface Overview {
  outcome: Outcome;
  title: string;
  verdict: string;
  paths: string[];
  decision: DecisionView | null;
  stages: Stage[];
  costs: Array<{ name: string; amounts: string } & Change>;
  facts: string[];
  problems: string[];
  unresolved: number;
  charts: Chart[];
  programs: PageProgram[];
  groups: PageGroup[];
  /** The index of the first diff of each part, and then that of the first diff that did not fit. */
  partStarts: number[];
  /** How many changed lines each of the diffs that did not fit has. */
  leftOut: number[];
}

export type Diff = Hunk[];

export type { Hunk, Sides };
