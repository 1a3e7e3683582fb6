/* What each address shows. A view gives its name, and its elements. */

import { drawGroup, functionTable, groupList, programTable, unitList } from "./cards.mjs";
import { badge, element, stageName } from "./elements.mjs";
import { overview } from "./overview.mjs";
import { allUnits, report } from "./parts.mjs";

/** @typedef {import("./elements.mjs").Child} Child */
/** @typedef {[name: string, content: Array<Child | Promise<Child>>] | undefined} View */

/** Renames fold into their rules, which list them. @param {import("./data.js").PageUnit[]} units */
function changesOf(units) {
  const groups = [...new Set(units.flatMap((unit) => unit.groups ?? []))].map((index) => report.groups[index]);
  const causes = new Set(
    groups.flatMap((group) => (group.isCause ? group : group.related.map((index) => report.groups[index]))),
  );
  return [
    groupList(
      "Causes",
      [...causes].sort((first, second) => first.number - second.number),
    ),
    unitList(
      "Unresolved",
      units.filter((unit) => unit.status === "unresolved"),
    ),
    unitList(
      "Changes",
      units.filter((unit) => unit.status !== "renamed" && unit.status !== "unresolved"),
    ),
  ];
}

/** @type {(id: string) => Promise<View>} */
async function groupView(id) {
  const index = report.groups.findIndex((group) => group.id === id);
  if (index < 0) return undefined;
  const group = report.groups[index];
  const units = (await allUnits()).filter((unit) => unit.groups?.includes(index));
  const sites = group.isRename ? units.map((unit) => ({ ...unit, diff: undefined })) : units;
  return [
    `${group.isCause ? "Cause" : "Effect"} ${group.number}`,
    [
      drawGroup(group, true),
      unitList(group.isRename ? "Names" : "Where it occurs", sites, index),
      programTable(group.programs),
      groupList(
        group.isCause ? "Effects" : "Causes",
        group.related.map((it) => report.groups[it]),
      ),
    ],
  ];
}

/** @param {string} name */
async function unitsOfProgram(name) {
  const index = report.programs.findIndex((program) => program.name === name);
  return (await allUnits()).filter((unit) => unit.program === index);
}

/** @type {Record<string, (...path: string[]) => Promise<View>>} */
const VIEWS = {
  programs: async () => ["Programs", [programTable([...report.programs.keys()])]],
  functions: async () => ["Functions", [functionTable(await allUnits())]],
  unresolved: async () => [
    "Unresolved",
    [
      unitList(
        "Unresolved",
        (await allUnits()).filter((unit) => unit.status === "unresolved"),
      ),
    ],
  ],
  stage: async (kind) => [
    stageName(kind),
    [element("h2", "", stageName(kind)), ...changesOf((await allUnits()).filter((unit) => unit.kind === kind))],
  ],
  cause: groupView,
  effect: groupView,
  async program(name) {
    const program = report.programs.find((it) => it.name === name);
    if (!program) return undefined;
    const head = element(
      "div",
      "head",
      element("h2", "", name),
      badge(program.outcome),
      element("span", "muted", program.summary),
    );
    return [
      name,
      [head, ...program.notes.map((note) => element("p", "muted", note)), ...changesOf(await unitsOfProgram(name))],
    ];
  },
  async unit(program, kind, name) {
    const units = (await unitsOfProgram(program)).filter((unit) => unit.kind === kind && unit.name === name);
    return units.length > 0
      ? [
          `${name} in ${program}`,
          changesOf(units)
            .toReversed()
            .concat(
              unitList(
                "Renamed",
                units.filter((unit) => unit.status === "renamed"),
              ),
            ),
        ]
      : undefined;
  },
};

/** @type {(path: string[]) => Promise<{ name: string, content: Child[] }>} */
export async function viewAt([first, ...rest]) {
  /** @type {View} */
  const view =
    first === undefined
      ? ["", await overview()]
      : Object.hasOwn(VIEWS, first)
        ? await VIEWS[first](...rest)
        : undefined;
  const [name, content] = view ?? ["Not found", [element("p", "", "This report has nothing at this address.")]];
  return { name, content: await Promise.all(content) };
}
