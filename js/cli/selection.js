"use strict";
/* Narrows a report to what `--group`, `--stage` and `--filter` ask for. */

const native = require("../loader/native.js");
const { UsageError } = require("./options.js");

/** @typedef {import("../../index").Report} Report */
/** @typedef {import("../../index").Unit} Unit */
/** @typedef {import("./options.js").Options} Options */

/**
 * The indexes of the group that `--group` names and of its effects.
 * @param {Report} report
 * @param {string} name
 */
function chosenGroups({ groups }, name) {
  const chosen = groups.find((group) => group.id === name) ?? (/^\d+$/.test(name) ? groups[Number(name) - 1] : null);
  if (!chosen) throw new UsageError(`there is no group ${name}; this report has ${groups.length}`);
  return new Set(
    groups.flatMap((group, index) => (group === chosen || group.effectOf.includes(chosen.id) ? index : [])),
  );
}

/** @type {(unit: Unit, text: string) => boolean} */
const isNamed = (unit, text) => [unit.name, unit.candidateName, unit.displayName].some((name) => name?.includes(text));

/** @type {(hunk: import("../../index").Hunk, text: string) => boolean} */
const mentions = (hunk, text) => hunk.lines.some((line) => line.op !== " " && line.text.includes(text));

/**
 * A function is found at every stage by its name at any. Other units keep the hunks that have the text.
 * @param {import("../../index").ProgramReport} program
 * @param {string} text
 * @returns {(unit: Unit) => Unit | null}
 */
function byText(program, text) {
  if (!text || program.name.includes(text)) return (unit) => unit;
  const named = program.files
    .flatMap((file) => [...file.units, ...(file.outside ?? [])])
    .filter((unit) => isNamed(unit, text));
  const subjects = new Set([...named.map((unit) => unit.subject), ...native.subjects(text)]);
  const [spelled] = native.subjects(text);
  return (unit) => {
    if (subjects.has(unit.subject) || (/[.%]/.test(text) && isNamed(unit, spelled))) return unit;
    const hunks = unit.hunks?.filter((hunk) => mentions(hunk, text));
    return hunks?.length ? { ...unit, hunks } : null;
  };
}

/**
 * The report with only the chosen units, and the indexes of the groups that those are in.
 * @param {Report} report
 * @param {Options} options
 */
function select(report, { filter, stage, group }) {
  if (!filter && !stage && !group) return { report, groups: new Set(report.groups.keys()) };
  const wanted = group ? chosenGroups(report, group) : null;
  /** @param {Unit} unit */
  const inGroup = (unit) => {
    if (!wanted) return unit;
    const groups = unit.groups?.filter((index) => wanted.has(index)) ?? [];
    const hunks = unit.hunks?.filter((hunk) => hunk.groups?.some((index) => wanted.has(index)) ?? true);
    return groups.length > 0 ? { ...unit, groups, ...(hunks && { hunks }) } : null;
  };
  const programs = report.programs.flatMap((program) => {
    const matching = byText(program, filter);
    const isWhole = !group && program.name.includes(filter);
    /** @param {Unit[]} units */
    const narrowed = (units) => units.flatMap((unit) => inGroup(unit) ?? []).flatMap((unit) => matching(unit) ?? []);
    const files = program.files.flatMap((file) => {
      if (stage && (file.stage !== stage || file.status === "identical")) return [];
      if (isWhole) return [file];
      const [units, outside] = [narrowed(file.units), narrowed(file.outside ?? [])];
      const names = new Set(units.map((unit) => unit.name));
      const sizes = file.sizes?.filter((row) => names.has(row.name) || (filter && row.name.includes(filter)));
      return units.length + outside.length > 0 ? [{ ...file, units, outside, ...(sizes && { sizes }) }] : [];
    });
    return files.length > 0 ? [{ ...program, files }] : [];
  });
  const units = programs.flatMap((program) => program.files.flatMap((file) => file.units));
  return { report: { ...report, programs }, groups: new Set(units.flatMap((unit) => unit.groups ?? [])) };
}

module.exports = { select };
