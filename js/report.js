"use strict";
/* Gathers per-file findings into programs, and finds the changes that programs have in common. */

const path = require("node:path");

/** @typedef {import("../index").FileReport} FileReport */
/** @typedef {import("../index").ProgramReport} ProgramReport */
/** @typedef {import("../index").Unit} Unit */
/** @typedef {import("../index").Outcome} Outcome */

/** From the mildest to the worst. @type {Outcome[]} */
const OUTCOMES = ["identical", "noise", "renamed", "unresolved", "differs", "error"];

/** Files of one program stand in the order of the pipeline. */
const KINDS = ["ir", "llvm", "dump", "binary", "profile", null];

/** @param {Outcome[]} outcomes */
const worst = (outcomes) => OUTCOMES[outcomes.reduce((rank, outcome) => Math.max(rank, OUTCOMES.indexOf(outcome)), 0)];

/** @param {Unit} unit */
const isReal = (unit) => unit.status !== "noise" && unit.status !== "unresolved";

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
    const changes = file.kind === null ? Number(outcomeOf(file) === "differs") : file.units.filter(isReal).length;
    changesByStage.set(file.kind, (changesByStage.get(file.kind) ?? 0) + changes);
  }
  if (changesByStage.size > 1 && [...changesByStage].some(([kind, count]) => kind !== "profile" && count > 0))
    changesByStage.delete("profile");
  return { name, outcome: worst(files.map(outcomeOf)), changes: Math.max(...changesByStage.values()), bytes, files };
}

/**
 * What a hunk has in common with the same change in another program: its changed lines, without the
 * names of locals and labels.
 * @param {import("../index").Hunk} hunk
 */
const hunkSignature = (hunk) =>
  hunk.lines
    .filter((line) => line.op !== " ")
    .map(
      (line) =>
        line.op +
        line.text.replace(/"(?:[^"\\]|\\.)*"|(%[-\w$.]+|\.L[0-9a-f]+|^[-\w$.]+:$)/g, (text, local) =>
          local ? "%" : text,
        ),
    )
    .join("\n");

/**
 * Marks each hunk, or each unit that has none, that more than one program has with its group.
 * @param {ProgramReport[]} programs
 */
function groupChanges(programs) {
  /** @type {Map<string, { group: import("../index").ChangeGroup, members: { group?: number }[] }>} */
  const found = new Map();
  const smallestFirst = [...programs].sort((a, b) => a.bytes.baseline - b.bytes.baseline);
  for (const program of smallestFirst)
    for (const { kind, units, path: file } of program.files)
      for (const unit of kind === null || kind === "profile" ? [] : units.filter(isReal))
        for (const hunk of unit.hunks ?? [null]) {
          const signature = `${kind} ${hunk ? hunkSignature(hunk) : `${unit.status} ${unit.name} ${unit.candidateName}`}`;
          let entry = found.get(signature);
          if (!entry) {
            const { hunks: _, ...example } = unit;
            const group = {
              kind: /** @type {import("../index").Kind} */ (kind),
              smallest: program.name,
              file,
              unit: example,
              hunk,
              programs: [],
            };
            found.set(signature, (entry = { group, members: [] }));
          }
          if (entry.group.programs.at(-1) !== program.name) entry.group.programs.push(program.name);
          entry.members.push(hunk ?? unit);
        }
  const shared = [...found.values()].filter(({ group }) => group.programs.length > 1);
  shared.sort(
    ({ group: a }, { group: b }) =>
      b.programs.length - a.programs.length ||
      Number(!a.hunk) - Number(!b.hunk) ||
      KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind),
  );
  return shared.map(({ group, members }, index) => {
    for (const member of members) member.group = index;
    return group;
  });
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

module.exports = { buildReport, isReal };
