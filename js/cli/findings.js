"use strict";
/* Chooses and words what a report shows, once for both the terminal and the page. */

const path = require("node:path");
const { isReal } = require("../units.js");

/** @typedef {import("../../index").Report} Report */
/** @typedef {import("../../index").FileReport} FileReport */
/** @typedef {import("../../index").Unit} Unit */
/** @typedef {import("./options.js").Options} Options */
/** @typedef {import("./view").Finding} Finding */

/** `toLocaleString` would load ICU's data, which takes longer than a small comparison. @param {number} value */
const number = (value) => String(value).replace(/\B(?=(\d{3})+$)/g, ",");

/** @param {number} value */
const signed = (value) => (value > 0 ? "+" : "") + number(value);

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(sizes: import("../../index").Sides, unit: string) => string} */
const fromTo = ({ baseline, candidate }, unit) =>
  `${number(baseline)} → ${number(candidate)} ${unit}${baseline === candidate ? "" : ` (${signed(candidate - baseline)})`}`;

/** @type {(unit: Unit, text: string) => boolean} */
const isNamed = (unit, text) => [unit.name, unit.candidateName, unit.displayName].some((name) => name?.includes(text));

/**
 * The report with only what `--filter` names.
 * @param {Report} report
 * @param {Options} options
 * @returns {Report}
 */
function filtered(report, { filter }) {
  if (!filter) return report;
  /** @param {FileReport} file */
  const narrowed = (file) => ({
    ...file,
    units: file.units.filter((unit) => isNamed(unit, filter)),
    ...(file.sizes && { sizes: file.sizes.filter((row) => row.name.includes(filter)) }),
  });
  const programs = report.programs.flatMap((program) => {
    if (program.name.includes(filter)) return [program];
    const files = program.files.map(narrowed).filter((file) => file.units.length > 0);
    return files.length > 0 ? [{ ...program, files }] : [];
  });
  return { ...report, programs };
}

/** @param {Unit} unit */
function unitDetail(unit) {
  const parts =
    unit.status === "changed" ? [] : [unit.status === "renamed" ? `renamed to ${unit.candidateName}` : unit.status];
  if (unit.status === "changed" && unit.candidateName) parts.push(`now ${unit.candidateName}`);
  if (unit.delta) parts.push(fromTo({ baseline: unit.baseline ?? 0, candidate: unit.candidate ?? 0 }, "instructions"));
  if (unit.size && unit.status === "changed")
    parts.push(unit.size.baseline === unit.size.candidate ? "same size" : fromTo(unit.size, "B"));
  else if (unit.size && isReal(unit)) parts.push(`${number(unit.size.baseline || unit.size.candidate)} B`);
  if (unit.chain) parts.push(`via ${unit.chain.slice(0, -1).join(" → ")}`);
  return [...parts, unit.file && `in ${unit.file}`, unit.pass, unit.reason].filter(Boolean).join(", ");
}

/**
 * @param {string} kind
 * @param {Unit} unit
 * @param {import("../../index").Hunk[]} hunks
 * @returns {Finding}
 */
const finding = (kind, unit, hunks) => ({
  kind,
  name: unit.displayName ?? unit.name,
  status: unit.status,
  detail: unitDetail(unit),
  hunks,
});

/**
 * @param {FileReport} file
 * @param {Options} options
 * @param {boolean} isGrouping Whether changes that programs share are shown apart.
 * @returns {Finding[]}
 */
function fileFindings(file, options, isGrouping) {
  const name = path.posix.basename(file.path);
  if (file.status === "identical") return [];
  if (file.status === "error") return [{ kind: "file", name, status: "error", detail: file.error ?? "", hunks: [] }];
  if (file.kind === null) {
    const detail =
      file.status === "differs"
        ? `bytes differ, ${fromTo(file.bytes, "B")}`
        : `only in the ${file.status.slice("only-".length)}`;
    return [{ kind: "file", name, status: "changed", detail, hunks: [] }];
  }
  const { kind } = file;
  return file.units.flatMap((unit) => {
    const hunks =
      kind === "profile" && unit.delta
        ? []
        : (unit.hunks ?? []).filter((hunk) => !isGrouping || hunk.group === undefined);
    const isShared = isGrouping && (unit.hunks && kind !== "profile" ? hunks.length === 0 : unit.group !== undefined);
    return isShared || (!isReal(unit) && !options.show.has(unit.status)) ? [] : [finding(kind, unit, hunks)];
  });
}

/**
 * @param {import("../../index").ProgramReport} program
 * @param {Options} options
 * @param {boolean} isGrouping
 */
function footnotes(program, options, isGrouping) {
  const units = program.files.flatMap((file) => file.units);
  const shared = units.filter(
    (unit) => isGrouping && (unit.group !== undefined || unit.hunks?.some((hunk) => hunk.group !== undefined)),
  ).length;
  const unresolved = options.show.has("unresolved") ? 0 : units.filter((unit) => unit.status === "unresolved").length;
  const noise = options.show.has("noise") ? 0 : program.files.reduce((sum, file) => sum + file.noise, 0);
  return [
    ...program.files.flatMap((file) => (file.kind === null ? [] : file.notes)),
    ...program.files.flatMap((file) =>
      file.total ? `${path.posix.basename(file.path)}: ${fromTo(file.total, "instructions")}` : [],
    ),
    shared > 0 && `${counted(shared, "unit")} with changes that other programs share`,
    unresolved > 0 && `${counted(unresolved, "unit")} unresolved (--show unresolved)`,
    noise > 0 && `${counted(noise, "unit")} only moved or renumbered (--show noise)`,
  ].filter((note) => typeof note === "string");
}

/**
 * The hunks of one unit that the same programs share stand together.
 * @param {import("../../index").ChangeGroup[]} groups
 * @param {(name: string) => string} nameOf
 */
function sharedFindings(groups, nameOf) {
  /** @type {Map<string, Finding>} */
  const found = new Map();
  for (const { kind, unit, hunk, file, programs, smallest } of groups) {
    const key = JSON.stringify([file, unit.name, unit.status, programs.length]);
    const spread = `in ${counted(programs.length, "program")}, smallest: ${nameOf(smallest)}`;
    if (!found.has(key)) found.set(key, { ...finding(kind, unit, []), spread });
    if (hunk) found.get(key)?.hunks.push(hunk);
  }
  return [...found.values()];
}

/** @param {import("../../index").ProgramReport[]} programs */
function sizeChanges(programs) {
  /** @type {Map<string, number>} */
  const deltas = new Map();
  for (const { files } of programs)
    for (const { sizes = [] } of files)
      for (const row of sizes) deltas.set(row.name, (deltas.get(row.name) ?? 0) + row.candidate - row.baseline);
  return largestFirst(Array.from(deltas, ([name, delta]) => ({ name, delta })));
}

/** @param {{ name: string, delta: number }[]} rows */
const largestFirst = (rows) =>
  rows
    .filter((row) => row.delta !== 0)
    .sort((a, b) => Math.abs(b.delta) - Math.abs(a.delta))
    .map((row) => ({ ...row, label: `${signed(row.delta)} B` }));

/**
 * @param {Report} whole
 * @param {Options} options
 * @param {string} rootName The name of a program whose files lie directly in the two directories.
 * @returns {import("./view").View}
 */
function present(whole, options, rootName) {
  const report = filtered(whole, options);
  const isGrouping = !options.filter;
  /** @param {string} name */
  const nameOf = (name) => (name === "." ? rootName : name);
  const differing = report.programs.filter((program) => program.outcome !== "identical");
  const programs = differing.map((program) => ({
    name: nameOf(program.name),
    outcome: program.outcome,
    summary: `${program.changes > 0 ? counted(program.changes, "real change") : program.outcome === "renamed" ? "only renames" : "no real change found"}, ${fromTo(program.bytes, "B")}`,
    findings: program.files.flatMap((file) => fileFindings(file, options, isGrouping)),
    hasUnresolved: program.files.some((file) => file.units.some((unit) => unit.status === "unresolved")),
    footnotes: footnotes(program, options, isGrouping),
    sizes: sizeChanges([program]),
  }));
  // What to read first: errors, then the programs with a change of their own, the shortest first.
  /** @param {(typeof programs)[number]} program */
  const rank = (program) =>
    program.outcome === "error"
      ? 0
      : program.findings.length || Number.MAX_SAFE_INTEGER - Number(program.outcome === "differs");
  programs.sort((a, b) => rank(a) - rank(b));

  const tally = (/** @type {string} */ outcome) =>
    whole.programs.filter((program) => program.outcome === outcome).length;
  const words = {
    differs: "with real changes",
    unresolved: "unresolved",
    renamed: "with renames only",
    noise: "with noise only",
    error: "with errors",
    identical: "identical",
  };
  const tallies = Object.entries(words).flatMap(([outcome, word]) =>
    tally(outcome) > 0 ? `${number(tally(outcome))} ${word}` : [],
  );
  const isSingle = whole.programs.length === 1;
  return {
    outcome: whole.outcome,
    isSingle,
    title: isSingle ? nameOf(whole.programs[0].name) : counted(whole.programs.length, "program"),
    summary: isSingle ? fromTo(whole.bytes, "B") : `${tallies.join(", ")}; ${fromTo(whole.bytes, "B")}`,
    shared: isGrouping ? sharedFindings(report.groups, nameOf) : [],
    programs,
    sizesBySymbol: sizeChanges(differing),
    sizesByProgram: isSingle
      ? []
      : largestFirst(
          differing.map(({ name, bytes }) => ({ name: nameOf(name), delta: bytes.candidate - bytes.baseline })),
        ),
  };
}

module.exports = { counted, filtered, present };
