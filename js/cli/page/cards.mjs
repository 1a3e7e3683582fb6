/* Lists of groups, of units, of programs and of functions, as several views show them. */

import { sought } from "./address.mjs";
import { drawDiff, drawPattern } from "./diffs.mjs";
import { badge, element, groupAddress, link, programAddress, stageName, unitAddress } from "./elements.mjs";
import { drawCostTable, drawList } from "./lists.mjs";
import { allUnits, report } from "./parts.mjs";

/** @typedef {import("./data.js").PageUnit} PageUnit */
/** @typedef {import("./data.js").PageGroup} PageGroup */

/** @type {(group: PageGroup, isOwnPage?: boolean) => Promise<HTMLElement>} */
export async function drawGroup(group, isOwnPage = false) {
  const { number, kind, title, flags, notes, diff, accepted } = group;
  const name = isOwnPage
    ? element("h2", "", `${number}. ${title}`)
    : link(groupAddress(group), "name", `${number}. ${title}`);
  return element(
    "article",
    accepted ? "card accepted" : "card",
    element(
      "div",
      "head",
      name,
      element("span", "kind", stageName(kind)),
      ...flags.map((flag) => element("span", "badge", flag)),
    ),
    await drawPattern(diff, isOwnPage || sought() ? Infinity : 4),
    element("p", "muted", [...notes, `id ${group.id}`].join(" · ")),
  );
}

/** @type {(title: string, items: PageGroup[]) => Promise<HTMLElement | null>} */
export const groupList = (title, items) =>
  drawList({
    title,
    items,
    words: (group) => [
      `${group.number}. ${group.title}`,
      stageName(group.kind),
      `id ${group.id}`,
      ...group.flags,
      ...group.notes,
    ],
    diff: (group) => group.diff,
    draw: (group) => drawGroup(group),
  });

/** @type {Map<string, PageUnit[]> | undefined} */
let bySubject;

/** The same function at the other stages of its program. @param {PageUnit} unit */
async function otherStages(unit) {
  const [units, key] = [await allUnits(), (/** @type {PageUnit} */ it) => `${it.program} ${it.subject}`];
  bySubject ??= Map.groupBy(
    units.filter((own) => own.subject),
    key,
  );
  const others = (bySubject.get(key(unit)) ?? []).filter((it) => it.kind !== unit.kind);
  return others
    .filter(
      (it) => it.name === unit.name || !others.some((rival) => rival.kind === it.kind && rival.name === unit.name),
    )
    .slice(0, 8);
}

/** @param {PageGroup} group */
const groupName = (group) => `${group.isCause ? "cause" : "effect"} ${group.number}`;

/** @type {(unit: PageUnit, group?: number) => Promise<HTMLElement>} */
async function drawUnit(unit, group) {
  const { program, kind, name, detail, groups = [], file, diff } = unit;
  const stage = (/** @type {PageUnit} */ it) =>
    link(unitAddress(it), "", `in ${stageName(it.kind)}${it.name === name ? "" : ` as ${it.name}`}`);
  const links = [
    link(programAddress(program), "", report.programs[program].name),
    ...groups
      .slice(0, 12)
      .map((index) => link(groupAddress(report.groups[index]), "", groupName(report.groups[index]))),
    ...(await otherStages(unit)).map(stage),
  ];
  return element(
    "article",
    "card",
    element(
      "div",
      "head",
      link(unitAddress(unit), "name code", name),
      element("span", "kind", stageName(kind)),
      element("span", "muted", detail),
    ),
    element("p", "links", ...links),
    await drawDiff(diff, kind, file, (hunk) => group === undefined || (hunk.groups?.includes(group) ?? true)),
  );
}

/** With a group's index, only its hunks are shown. @type {(title: string, items: PageUnit[], group?: number) => Promise<HTMLElement | null>} */
export const unitList = (title, items, group) =>
  drawList({
    title,
    items,
    first: items.some((unit) => unit.diff !== undefined) ? 20 : 200,
    words: (unit) => [
      unit.name,
      unit.detail,
      stageName(unit.kind),
      report.programs[unit.program].name,
      unit.diff === undefined ? "" : unit.file,
    ],
    diff: (unit) => unit.diff,
    draw: (unit) => drawUnit(unit, group),
  });

/** @param {number[]} indexes */
export const programTable = (indexes) =>
  drawCostTable(
    "Programs",
    indexes.map((index) => ({ ...report.programs[index], index })),
    {
      heads: ["Outcome"],
      cells: ({ index, name, outcome }) => [link(programAddress(index), "", name), badge(outcome)],
      words: ({ outcome }) => [outcome],
    },
  );

/** One row for each name in a program, with its stages. @param {PageUnit[]} units */
export function functionTable(units) {
  /** @type {Map<string, PageUnit & { stages: PageUnit[] }>} */
  const rows = new Map();
  for (const unit of units.filter((it) => it.status !== "renamed" && it.kind !== "file")) {
    const key = `${unit.program} ${unit.name}`;
    const row = rows.get(key) ?? { ...unit, stages: [] };
    row.code ??= unit.code;
    row.instructions ??= unit.instructions;
    row.stages.push(unit);
    rows.set(key, row);
  }
  return drawCostTable("Functions", [...rows.values()], {
    heads: ["Program", "Stages"],
    cells: ({ name, program, stages }) => [
      link(unitAddress(stages.findLast((it) => it.diff !== undefined) ?? stages[0]), "code", name),
      link(programAddress(program), "", report.programs[program].name),
      element("span", "links", ...stages.slice(0, 8).map((it) => link(unitAddress(it), "", stageName(it.kind)))),
    ],
    words: ({ program, stages }) => [report.programs[program].name, ...stages.map((it) => stageName(it.kind))],
  });
}
