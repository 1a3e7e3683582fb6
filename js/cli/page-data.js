"use strict";
/* A report as the parts of the page: an overview, the units, and the diffs that fit. */

const { gzipSync } = require("node:zlib");
const { programSummary, unitFindings } = require("./findings.js");
const { fromTo, percent, signed } = require("./words.js");

/** @typedef {import("./page/data").PageUnit} PageUnit */
/** @typedef {import("./page/data").Diff} Diff */

/** What all parts may take, as base 64, and how much JSON one part of the diffs holds. */
const [MOST_BYTES, PART_BYTES] = [9_500_000, 500_000];

const CHART_ROWS = 8;

/** @param {string} json */
const pack = (json) => gzipSync(json).toString("base64");

/** @type {(sides: import("../../index").Sides | null | undefined, unit: string) => import("./page/data").Change | undefined} */
function change(sides, unit) {
  if (!sides || sides.baseline === sides.candidate) return undefined;
  const delta = sides.candidate - sides.baseline;
  return { delta, label: `${signed(delta)}${unit} (${percent(sides)})` };
}

/**
 * A profile has a unit for each source file of a function. The first of them takes the sum.
 * @param {import("../../index").ProgramReport} program
 */
function instructionsByName({ files }) {
  /** @type {Map<string, import("../../index").Sides>} */
  const sums = new Map();
  for (const { name, baseline = 0, candidate = 0 } of files.flatMap((file) =>
    file.kind === "profile" ? file.units : [],
  )) {
    const sum = sums.get(name) ?? { baseline: 0, candidate: 0 };
    sums.set(name, { baseline: sum.baseline + baseline, candidate: sum.candidate + candidate });
  }
  return {
    /** @param {string} name */
    take(name) {
      const sum = sums.get(name);
      sums.delete(name);
      return change(sum, "");
    },
  };
}

/**
 * Numbers the diffs, equal ones alike. Each group's first sites come before any group's later ones, so that what does
 * not fit is more of the same.
 * @param {Array<{ owner: { diff?: number | undefined }, hunks: Diff, rank: number }>} wanted
 * @param {number} room
 */
function packDiffs(wanted, room) {
  /** @type {Map<string, number>} */
  const numbers = new Map();
  const result = { parts: /** @type {string[]} */ ([]), partStarts: [0], leftOut: /** @type {number[]} */ ([]) };
  /** @type {Array<{ json: string, hunks: Diff }>} */
  let pending = [];
  let [size, count] = [0, 0];
  /** @param {Diff} hunks */
  const leaveOut = (hunks) =>
    result.leftOut.push(
      hunks.flatMap((hunk) => hunk.lines).reduce((sum, line) => sum + Number(line.op !== " ") + (line.omitted ?? 0), 0),
    );
  const flush = () => {
    const part = pack(`[${pending.map(({ json }) => json)}]`);
    if ((room -= part.length) < 0) for (const { hunks } of pending) leaveOut(hunks);
    else {
      result.parts.push(part);
      result.partStarts.push(count);
    }
    [pending, size] = [[], 0];
  };
  for (const { owner, hunks } of wanted.sort((first, second) => first.rank - second.rank)) {
    const json = JSON.stringify(hunks);
    owner.diff = numbers.get(json);
    if (owner.diff !== undefined) continue;
    owner.diff = count++;
    if (room < 0) leaveOut(hunks);
    else {
      numbers.set(json, owner.diff);
      pending.push({ json, hunks });
      if ((size += json.length) > PART_BYTES) flush();
    }
  }
  if (pending.length > 0) flush();
  return result;
}

/** @type {(programs: import("./page/data").PageProgram[], units: PageUnit[]) => import("./page/data").Chart[]} */
function charts(programs, units) {
  /** @type {(rows: import("./page/data").Chart["rows"]) => typeof rows} */
  const largest = (rows) =>
    rows.sort((first, second) => Math.abs(second.delta) - Math.abs(first.delta)).slice(0, CHART_ROWS);
  return /** @type {const} */ (["code", "instructions"]).flatMap((measure) => {
    const title = measure === "code" ? "Code size" : "Instructions";
    const ofPrograms =
      programs.length > 1 ? programs.flatMap((it, program) => (it[measure] ? { ...it[measure], program } : [])) : [];
    const ofFunctions = largest(
      units.flatMap(({ [measure]: own, program, kind, name }) => (own ? { ...own, program, kind, name } : [])),
    );
    // A count leads to the code that explains it.
    for (const row of ofFunctions)
      if (units.some((it) => it.program === row.program && it.name === row.name && it.kind === "binary"))
        row.kind = "binary";
    return /** @type {import("./page/data").Chart[]} */ ([
      { title: `${title} by program`, table: "programs", measure, rows: largest(ofPrograms) },
      { title: `${title} by function`, table: "functions", measure, rows: ofFunctions },
    ]).filter((chart) => chart.rows.length > 0);
  });
}

/** @param {import("../../index").Report} report */
function costs({ cost, stages }) {
  const hasBinary = stages.some((stage) => stage.kind === "binary");
  const all = { Code: hasBinary && cost.code, Data: hasBinary && cost.data, Instructions: cost.instructions };
  return Object.entries(all).flatMap(([name, sides]) => {
    const unit = name === "Instructions" ? "" : "B";
    return sides
      ? { name, amounts: fromTo(sides, unit, "0"), ...(change(sides, unit && " B") ?? { delta: 0, label: "same" }) }
      : [];
  });
}

/**
 * @param {import("../../index").Report} report
 * @param {import("./view").Summary} summary Of all groups.
 * @param {string[]} paths
 * @param {import("./view").Namer} nameOf
 * @returns {string[]}
 */
function pageParts(report, summary, paths, nameOf) {
  /** @type {Parameters<typeof packDiffs>[0]} */
  const diffs = [];
  const programIndexes = new Map(report.programs.map(({ name }, index) => [name, index]));
  const failing = new Set(report.decision.unaccepted);
  const groupIndexes = new Map(report.groups.map(({ id }, index) => [id, index]));
  /** @type {import("./page/data").PageGroup[]} */
  const groups = report.groups.map(({ role, type, programs }, index) => {
    const { hunk, ...view } = summary.group(index);
    const own = programs.flatMap((name) => programIndexes.get(name) ?? []);
    const owner = {
      ...view,
      isCause: role === "cause",
      fails: failing.has(view.id),
      isRename: type === "rename",
      related: [],
      programs: own,
      diff: undefined,
    };
    if (hunk) diffs.push({ owner, hunks: [hunk], rank: -1 });
    return owner;
  });
  for (const [index, { effectOf }] of report.groups.entries())
    for (const cause of effectOf.flatMap((id) => groupIndexes.get(id) ?? [])) {
      groups[index].related.push(cause);
      groups[cause].related.push(index);
    }
  const ranks = groups.map(() => 0);
  const units = report.programs.flatMap((own, program) => {
    const counts = instructionsByName(own);
    return unitFindings(own, new Set(["unresolved"])).map(({ kind, name, status, detail, hunks, file, unit }) => {
      const isFunction = unit?.type === "function";
      /** @type {PageUnit} */
      const owner = {
        program,
        file,
        kind: /** @type {PageUnit["kind"]} */ (kind),
        name,
        status,
        detail,
        subject: unit?.type === "module" && kind !== "ir" ? undefined : unit?.subject,
        groups: unit?.groups,
        code: isFunction ? change(unit.size, " B") : undefined,
        instructions: kind === "profile" && unit ? counts.take(unit.name) : undefined,
      };
      if (hunks.length > 0) diffs.push({ owner, hunks, rank: unit?.group === undefined ? 0 : ranks[unit.group]++ });
      return owner;
    });
  });
  const programs = report.programs.map((program) => ({
    name: nameOf(program.name),
    outcome: program.outcome,
    summary: programSummary(program),
    notes: program.files.flatMap((file) => (file.kind === null ? [] : file.notes)),
    code: change(program.cost.code, " B"),
    instructions: change(program.cost.instructions, ""),
  }));
  const { outcome, title, verdict, decision, problems, spread: facts } = summary;
  const overview = {
    outcome,
    title,
    verdict,
    paths,
    decision,
    problems,
    facts,
    programs,
    groups,
    stages: report.stages,
    costs: costs(report),
    unresolved: report.decision.unresolved.length,
    charts: charts(programs, units),
  };
  // Each diff will add its number, and perhaps its length, to these two.
  const lists = pack(JSON.stringify(overview)).length + pack(JSON.stringify(units)).length + 7 * diffs.length;
  const { parts, ...where } = packDiffs(diffs, MOST_BYTES - lists);
  return [pack(JSON.stringify({ ...overview, ...where })), pack(JSON.stringify(units)), ...parts];
}

module.exports = { pageParts };
