"use strict";
/* Writes the file of accepted causes, which `src/formats/accepted.rs` reads. */

const check = require("./arguments.js");

const HEAD = `zero-cost-compare accepted causes, version 1
# Each id lets one cause and its effects pass. The rest is for the reviewer. Delete an entry to reject it.
`;

const [MOST_LINES, WIDTH] = [12, 160];

/** No text of an artifact may start a line, or hide from the reviewer. @param {string} text */
function oneLine(text) {
  const shown = text.length > WIDTH ? `${text.slice(0, WIDTH)}…` : text;
  return shown.replace(/[\p{C}\u2028\u2029]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** It has no counts, so that it stays the same while the programs change. @param {import("../../index").ChangeGroup} cause */
function entry({ acceptedBy: [id], role, kind, type, summary, pattern, units }) {
  const lines = [...pattern.removed.map((it) => `- ${it}`), ...pattern.added.map((it) => `+ ${it}`)];
  const isOneName = units.every((unit) => unit.name === units[0].name);
  const what =
    type === "rename"
      ? `${pattern.removed[0]} → ${pattern.added[0]}`
      : type === "added" || type === "removed"
        ? `${type} ${lines[0].slice(2)}`
        : `${summary ?? type}${isOneName ? `, as in ${units[0].name}` : ""}`;
  const shown = type === "edit" || type === "reorder" ? lines : [];
  const rest = shown.length > MOST_LINES ? [`… ${shown.length - MOST_LINES} more`] : [];
  const body = [...shown.slice(0, MOST_LINES), ...rest].map((line) => `    ${oneLine(line)}\n`);
  return `\n${id}  ${kind}  ${role === "effect" ? "effect: " : ""}${oneLine(what)}\n${body.join("")}`;
}

/** @type {typeof import("../../index").acceptedCauses} */
function acceptedCauses(report) {
  check.object("report", report);
  check.array("report.groups", report.groups);
  const groups = report.groups.filter((group) => group.acceptedBy.length > 0).toReversed();
  const entries = new Map(groups.map((group) => [`${group.role} ${group.acceptedBy[0]}`, group]));
  return (
    HEAD +
    [...entries]
      .sort(([first], [second]) => (first < second ? -1 : 1))
      .map(([, group]) => entry(group))
      .join("")
  );
}

module.exports = { acceptedCauses };
