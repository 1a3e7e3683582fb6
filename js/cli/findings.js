"use strict";
/* Words the units of each program. */

const path = require("node:path");
const { counted, fromTo, number, signed } = require("./words.js");

/** @typedef {import("../../index").FileReport} FileReport */
/** @typedef {import("../../index").ProgramReport} ProgramReport */
/** @typedef {import("../../index").Unit} Unit */

/** @param {Unit} unit */
const isReal = (unit) => unit.status !== "noise" && unit.status !== "unresolved";

/**
 * @param {Unit} unit
 * @param {boolean} isInGroup A group says itself what was reordered, and has less room.
 */
function unitDetail(unit, isInGroup = false) {
  const { status, candidateName, size, instructions, registerOnly, chain, reordered = [] } = unit;
  const isResized = size && size.baseline !== size.candidate;
  return [
    status === "renamed"
      ? `renamed to ${candidateName}`
      : status === "changed"
        ? candidateName && `now ${candidateName}`
        : status,
    unit.delta && fromTo({ baseline: unit.baseline ?? 0, candidate: unit.candidate ?? 0 }, "instructions run"),
    size &&
      isReal(unit) &&
      (status !== "changed"
        ? `${number(size.baseline || size.candidate)} B`
        : isResized
          ? fromTo(size, "B")
          : "same size"),
    instructions && fromTo(instructions, "instructions"),
    !isInGroup && registerOnly && `${number(registerOnly)} with other registers or stack slots only`,
    !isInGroup && reordered.length > 0 && `${reordered.join(" and ")} reordered`,
    chain && `via ${chain.slice(0, -1).join(" → ")}`,
    unit.file && `in ${unit.file}`,
    unit.pass,
    unit.reason,
  ]
    .filter(Boolean)
    .join(", ");
}

/**
 * @param {FileReport} file
 * @param {Set<string>} show
 * @returns {import("./view").Finding[]}
 */
function fileFindings(file, show) {
  const { kind, status } = file;
  if (status === "identical") return [];
  if (kind === null || status === "error") {
    const detail =
      file.error ??
      (status === "differs"
        ? `bytes differ, ${fromTo(file.bytes, "B")}`
        : `only in the ${status.slice("only-".length)}`);
    return [
      {
        kind: "file",
        name: path.posix.basename(file.path),
        status: file.error ? "error" : "changed",
        detail,
        hunks: [],
        file: file.path,
      },
    ];
  }
  /** @type {(unit: Unit, label: string) => import("./view").Finding} */
  const finding = (unit, label) => ({
    kind: label,
    name: unit.displayName ?? unit.name,
    status: unit.status,
    detail: unitDetail(unit),
    file: file.path,
    unit,
    // Where only instructions are counted, the detail says it all.
    hunks: unit.delta && unit.hunks?.[0].lines.length === 2 ? [] : (unit.hunks ?? []),
  });
  return [
    ...file.units.filter((unit) => isReal(unit) || show.has(unit.status)).map((unit) => finding(unit, kind)),
    ...(show.has("noise") ? (file.outside ?? []).map((unit) => finding(unit, "outside")) : []),
  ];
}

/** @type {(program: ProgramReport, show: Set<string>) => string[]} */
function footnotes({ files, cost }, show) {
  const unresolved = files.flatMap((file) => file.units).filter((unit) => unit.status === "unresolved").length;
  const noise = files.reduce((sum, file) => sum + file.noise, 0);
  return [
    ...files.flatMap((file) => (file.kind === null ? [] : file.notes)),
    cost.outside && files.some((file) => file.outside?.length)
      ? `outside the executable: ${fromTo(cost.outside, "instructions")}`
      : "",
    unresolved > 0 && !show.has("unresolved") ? `${counted(unresolved, "unit")} unresolved (--show unresolved)` : "",
    noise > 0 && !show.has("noise") ? `${counted(noise, "unit")} only moved or renumbered (--show noise)` : "",
  ].filter(Boolean);
}

/** The largest change first. @param {ProgramReport} program */
function sizeChanges({ files }) {
  /** @type {Map<string, number>} */
  const deltas = new Map();
  for (const { name, candidateName, baseline, candidate } of files.flatMap((file) => file.sizes ?? [])) {
    const label = candidateName ? `${name} → ${candidateName}` : name;
    deltas.set(label, (deltas.get(label) ?? 0) + candidate - baseline);
  }
  return Array.from(deltas, ([name, delta]) => ({ name, delta, label: `${signed(delta)} B` }))
    .filter((row) => row.delta !== 0)
    .sort((first, second) => Math.abs(second.delta) - Math.abs(first.delta));
}

/** @param {ProgramReport} program */
function programSummary({ outcome, changes, cost, only }) {
  const without =
    { identical: "the bytes are equal", renamed: "only renames" }[String(outcome)] ?? "no real change found";
  const parts = [
    only ? `only in the ${only}` : changes > 0 ? counted(changes, "real change") : without,
    cost.code.baseline !== cost.code.candidate && `code ${fromTo(cost.code, "B")}`,
    cost.instructions &&
      cost.instructions.baseline !== cost.instructions.candidate &&
      fromTo(cost.instructions, "instructions"),
  ];
  return parts.filter(Boolean).join(", ");
}

/** @type {(program: ProgramReport, show: Set<string>) => import("./view").Finding[]} */
const unitFindings = (program, show) => (program.only ? [] : program.files.flatMap((file) => fileFindings(file, show)));

/** @type {(program: ProgramReport, name: string, show: Set<string>) => import("./view").ProgramView} */
const programView = (program, name, show) => ({
  name,
  outcome: program.outcome,
  summary: programSummary(program),
  findings: unitFindings(program, show),
  footnotes: footnotes(program, show),
  sizes: sizeChanges(program),
});

module.exports = { programSummary, programView, unitDetail, unitFindings };
