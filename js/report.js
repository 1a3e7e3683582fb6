"use strict";
/* Gathers per-file findings into programs and a verdict. */

const path = require("node:path");
const { groupChanges } = require("./groups.js");
const { KINDS, isReal } = require("./units.js");

/** @typedef {import("../index").FileReport} FileReport */
/** @typedef {import("../index").ProgramReport} ProgramReport */

/** @typedef {import("../index").Outcome} Outcome */

/** From the mildest to the worst. @type {Outcome[]} */
const OUTCOMES = ["identical", "noise", "renamed", "unresolved", "differs", "error"];

/** @param {Outcome[]} outcomes */
const worst = (outcomes) => OUTCOMES[outcomes.reduce((rank, outcome) => Math.max(rank, OUTCOMES.indexOf(outcome)), 0)];

/**
 * @param {FileReport} file
 * @returns {Outcome}
 */
function outcomeOf(file) {
  if (file.status === "identical" || file.status === "error") return file.status;
  if (file.kind === null) return "differs";
  const ofUnits = file.units.map(({ status }) =>
    status === "changed" || status === "added" || status === "removed" ? "differs" : status,
  );
  return worst(["noise", ...ofUnits]);
}

/**
 * @param {string} name
 * @param {FileReport[]} files
 * @returns {ProgramReport}
 */
function programReport(name, files) {
  files.sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  const binaries = files.filter(
    (file) => file.kind === "binary" || /^program(\.exe)?$/.test(path.posix.basename(file.path)),
  );
  const bytes = { baseline: 0, candidate: 0 };
  /** One change shows at every stage, so the stages are not added up. @type {Map<unknown, number>} */
  const changesByStage = new Map();
  for (const file of binaries.length > 0 ? binaries : files) {
    bytes.baseline += file.bytes.baseline;
    bytes.candidate += file.bytes.candidate;
  }
  for (const file of files) {
    const changes =
      file.kind === null
        ? Number(outcomeOf(file) === "differs")
        : file.units.filter((unit) => isReal(unit) && unit.status !== "renamed").length;
    changesByStage.set(file.kind, (changesByStage.get(file.kind) ?? 0) + changes);
  }
  if (changesByStage.size > 1 && [...changesByStage].some(([kind, count]) => kind !== "profile" && count > 0))
    changesByStage.delete("profile");
  return { name, outcome: worst(files.map(outcomeOf)), changes: Math.max(...changesByStage.values()), bytes, files };
}

/**
 * @param {FileReport[]} files In order of path.
 * @returns {import("../index").Report}
 */
function buildReport(files) {
  /** @type {Map<string, FileReport[]>} */
  const byDirectory = new Map();
  for (const file of files) {
    const directory = path.posix.dirname(file.path);
    if (!byDirectory.get(directory)?.push(file)) byDirectory.set(directory, [file]);
  }
  const programs = Array.from(byDirectory, ([name, own]) => programReport(name, own));
  const bytes = { baseline: 0, candidate: 0 };
  for (const program of programs) {
    bytes.baseline += program.bytes.baseline;
    bytes.candidate += program.bytes.candidate;
  }
  const outcome = worst(programs.map((program) => program.outcome));
  return { version: 1, identical: outcome === "identical", outcome, bytes, groups: groupChanges(programs), programs };
}

module.exports = { buildReport };
