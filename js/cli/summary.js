"use strict";
/* Words the top of a report: its verdict, stages, cost and causes. */

const path = require("node:path");
const { decisionView } = require("./decision.js");
const { unitDetail } = require("./findings.js");
const { STAGES, counted, fromTo, number, percent, signed, some, stageName } = require("./words.js");

/** @typedef {import("../../index").Report} Report */
/** @typedef {import("../../index").ChangeGroup} Group */
/** @typedef {import("./view").Namer} Namer */

/** @param {Report} report */
function verdict({ groups, outcome, stages }) {
  const causes = groups.filter((group) => group.role === "cause");
  if (causes.length === 0)
    return (
      {
        identical: "the bytes are equal",
        noise: "no real change",
        unresolved: "no real change found, but not all is proven noise",
        error: "not all could be read",
      }[String(outcome)] ?? "files differ or are missing"
    );
  const counts = stages.flatMap(({ kind }) => {
    const count = causes.filter((cause) => cause.kind === kind).length;
    return count > 0 ? [{ kind, count }] : [];
  });
  const starts =
    counts.length > 1
      ? `starting in ${counts.map(({ kind, count }) => `${STAGES[kind]} (${number(count)})`).join(", ")}`
      : `${["it starts", "both start"][causes.length - 1] ?? "all start"} in ${STAGES[counts[0].kind]}`;
  const runtime = causes.every((cause) => cause.runtime)
    ? "; the IR and LLVM are the same, and only the runtime differs"
    : "";
  return `${counted(causes.length, "cause")}, ${starts}${runtime}`;
}

/** @param {Report} report */
function stagesLine({ stages, programs }) {
  if (programs.length === 1) {
    const outcome = (/** @type {string} */ kind) =>
      programs[0].files.filter((file) => file.stage === kind).map((file) => file.outcome);
    const word = (/** @type {string[]} */ outcomes) =>
      ["error", "differs", "unresolved", "renamed", "noise"].find((it) => outcomes.includes(it)) ?? "identical";
    return stages.length > 1 ? stages.map(({ kind }) => `${stageName(kind)} ${word(outcome(kind))}`) : [];
  }
  const identical = stages.find((stage) => stage.kind === "binary")?.identical;
  return [
    ...stages.map(
      ({ kind, differ, programs: all }, index) =>
        `${stageName(kind)} ${number(differ)}${index === 0 || all !== stages[0].programs ? ` of ${number(all)}` : ""}${index === 0 ? " differ" : ""}`,
    ),
    identical ? `${counted(identical, "executable")} ${identical === 1 ? "is" : "are"} identical` : "",
  ];
}

/** @type {(report: Report, nameOf: Namer) => string[][]} */
function costLines({ cost, stages, programs }, nameOf) {
  /** @type {(name: string, sides: import("../../index").Sides | null, unit: string) => string} */
  const measure = (name, sides, unit) => {
    if (!sides) return "";
    const delta = sides.candidate - sides.baseline;
    return delta === 0
      ? `${name} ${number(sides.baseline)}${unit && ` ${unit}`} (same)`
      : `${name} ${fromTo(sides, unit, `${signed(delta)}, ${percent(sides)}`)}`;
  };
  const hasBinary = stages.some((stage) => stage.kind === "binary");
  /** @type {(title: string, spread: import("../../index").Spread, unit: string) => string[]} */
  const spread = (title, { programs: ofPrograms, functions }, unit) => {
    if (functions.better + functions.worse === 0) return [];
    const tally = (/** @type {"better" | "worse"} */ way) =>
      [
        functions[way] && counted(functions[way], "function"),
        programs.length > 1 && ofPrograms[way] && counted(ofPrograms[way], "program"),
      ]
        .filter(Boolean)
        .join(" and ")
        .replace(/^\d/, `${way} in $&`);
    const [[program], [fn]] = [programs.length > 1 ? ofPrograms.regressions : [], functions.regressions];
    const worst = [
      program && `${nameOf(program.program)} ${percent(program)}`,
      fn &&
        `${fn.name} ${signed(fn.candidate - fn.baseline)}${unit}${programs.length > 1 && fn.program !== program?.program ? ` in ${nameOf(fn.program)}` : ""}`,
    ].filter(Boolean);
    return [
      `${title}: ${[tally("worse"), tally("better")].filter(Boolean).join("; ")}`,
      worst.length > 0 ? `largest regression: ${worst.join(", ")}` : "",
    ];
  };
  /** @type {(units: import("../../index").UnitName[], what: string) => string} */
  const inlining = (units, what) =>
    units.length > 0
      ? `${counted(units.length, "function")} ${what} (${some([...new Set(units.map((unit) => String(unit.name)))], 2, " names")})`
      : "";
  return [
    [
      measure("code", hasBinary ? cost.code : null, "B"),
      measure("data", hasBinary ? cost.data : null, "B"),
      measure("instructions", cost.instructions, ""),
    ],
    spread("code", cost.byCode, " B"),
    spread("instructions", cost.byInstructions, ""),
    [inlining(cost.noLongerInlined, "no longer inlined"), inlining(cost.newlyInlined, "now inlined")],
  ];
}

/** @type {(groups: Group[]) => string} */
function effects(groups) {
  /** @type {Map<import("../../index").Kind, Set<string>>} */
  const units = new Map();
  for (const { kind, units: own } of groups)
    for (const { program, name } of own) units.set(kind, (units.get(kind) ?? new Set()).add(`${program}\0${name}`));
  return Array.from(units, ([kind, own]) => `${number(own.size)} in ${STAGES[kind]}`).join(", ");
}

/**
 * @param {Report} report
 * @param {number} index
 * @param {Group[]} ownEffects
 * @param {Map<string, import("../../index").ProgramReport>} byName
 * @param {Namer} nameOf
 * @returns {import("./view").GroupView}
 */
function groupView(report, index, ownEffects, byName, nameOf) {
  const group = report.groups[index];
  const { kind, type, sites, units, programs, summary, unit, pattern, hunk } = group;
  const isSingle = report.programs.length === 1;
  const names = [...new Set(units.map(({ name }) => (name === unit.name && unit.displayName) || name))];
  const where = isSingle
    ? ""
    : `${counted(programs.length, "program")}${programs.length <= 2 ? ` (${programs.map(nameOf).join(", ")})` : ""}`;
  const count = counted(units.length, names.length > 0 && unit.type === "function" ? "function" : "unit");
  const isCounted = type !== "edit" || pattern.removed.length + pattern.added.length === 0;
  const what =
    type === "rename"
      ? `${pattern.removed[0]} → ${pattern.added[0]}`
      : type === "edit" || type === "reorder"
        ? (summary ?? "")
        : `${type} ${[...pattern.removed, ...pattern.added][0]}`;
  const isOneUnit = names.length === 1 && (sites === units.length || kind === "binary");
  const title = isOneUnit
    ? [
        type === "rename" ? what : names[0],
        type !== "rename" && summary,
        type !== "rename" && unitDetail(unit, true),
        where && `in ${where}`,
      ]
        .filter(Boolean)
        .join("  ")
    : isCounted
      ? `${what || "changed"} in ${count}${where && ` of ${where}`}`
      : `${counted(sites, "site")} in ${where || count}${summary ? `, ${summary}` : ""}`;
  const lines = (/** @type {"-" | "+"} */ op, /** @type {string[]} */ texts) => texts.map((text) => ({ op, text }));
  const general = {
    ...(hunk?.cut && { cut: true }),
    lines: [...lines("-", pattern.removed), ...lines("+", pattern.added)],
  };
  const binaries = programs.flatMap((name) => byName.get(name)?.files.filter((file) => file.stage === "binary") ?? []);
  const isHarmless =
    binaries.length > 0 && binaries.every((file) => ["identical", "noise", "renamed"].includes(file.outcome));
  const isUpstream = group.role === "cause" && (kind === "ir" || kind === "llvm") && type !== "rename";
  return {
    number: index + 1,
    id: group.id,
    accepted: group.accepted,
    kind,
    title,
    flags: [
      group.role === "effect" ? "an effect" : group.accepted && "accepted",
      group.unusual && "unlike the rest",
      group.runtime && "in the runtime",
    ].filter((flag) => flag !== false),
    hunk: isOneUnit || (isCounted && type === "reorder") ? hunk : isCounted ? null : general,
    notes: [
      isOneUnit ? "" : `in ${some(names, 3, " names")}`,
      !isOneUnit && hunk?.source?.line ? `as at ${path.basename(hunk.source.file)}:${hunk.source.line}` : "",
      ownEffects.length > 0 ? `effects: ${effects(ownEffects)}` : "",
      isUpstream && isHarmless ? "does not reach the machine code" : "",
    ].filter(Boolean),
  };
}

/**
 * What is in no group, and still keeps a report from passing.
 * @param {Report} report
 * @param {Namer} nameOf
 */
function problems({ programs }, nameOf) {
  const files = programs.flatMap((program) => (program.only ? [] : program.files));
  const unresolved = files.flatMap((file) => file.units.filter((unit) => unit.status === "unresolved"));
  /** @type {(names: string[], noun: string, what: string) => string} */
  const list = (names, noun, what) =>
    names.length > 0 ? `${counted(names.length, noun)} ${what}: ${some([...new Set(names)], 4, " names")}` : "";
  const paths = (/** @type {string} */ status) =>
    files.filter((file) => file.status === status && file.kind === null).map((file) => file.path);
  const errors = files.flatMap((file) => file.error ?? []);
  return [
    ...errors.slice(0, 3).map((error) => `error: ${error}`),
    errors.length > 3 ? `and ${counted(errors.length - 3, "more error")}` : "",
    ...["baseline", "candidate"].flatMap((side) => [
      list(
        programs.filter((program) => program.only === side).map((program) => nameOf(program.name)),
        "program",
        `only in the ${side}`,
      ),
      list(paths(`only-${side}`), "file", `only in the ${side}`),
    ]),
    list(paths("differs"), "file", "of no known kind with other bytes"),
    list(
      unresolved.map((unit) => unit.displayName ?? unit.name),
      "unit",
      "unresolved",
    ),
    ...[...new Set(files.flatMap((file) => (file.kind === null ? [] : file.notes)))].slice(0, 3),
  ].filter(Boolean);
}

/**
 * @param {Report} report
 * @param {number[]} shown The indexes of the groups to show.
 * @param {Namer} nameOf
 * @param {import("../../index").Policy} policy
 * @returns {import("./view").Summary}
 */
function summarize(report, shown, nameOf, policy) {
  /** @type {Map<string, Group[]>} */
  const effectsOf = new Map(shown.map((index) => [report.groups[index].id, []]));
  for (const group of report.groups) for (const id of group.effectOf) effectsOf.get(id)?.push(group);
  const { programs, outcome } = report;
  const byName = new Map(programs.map((program) => [program.name, program]));
  const [totals, ...spread] = costLines(report, nameOf);
  /** @param {string[][]} lines */
  const worded = (lines) =>
    outcome === "identical" ? [] : lines.map((parts) => parts.filter(Boolean).join(" · ")).filter(Boolean);
  return {
    outcome,
    title: programs.length === 1 ? nameOf(programs[0].name) : counted(programs.length, "program"),
    verdict: verdict(report),
    decision: decisionView(report, policy, nameOf),
    totals: worded([stagesLine(report), totals]),
    spread: worded(spread),
    groupCount: shown.length,
    acceptedCount: policy.accept
      ? shown.length - 1 - shown.findLastIndex((index) => !report.groups[index].accepted)
      : 0,
    group: (place) =>
      groupView(report, shown[place], effectsOf.get(report.groups[shown[place]].id) ?? [], byName, nameOf),
    problems: problems(report, nameOf),
  };
}

module.exports = { summarize };
