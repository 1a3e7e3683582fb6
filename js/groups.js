"use strict";
/* Finds the changes that programs have in common. */

const { KINDS, isReal } = require("./units.js");

/** @typedef {import("../index").ProgramReport} ProgramReport */

/** @param {string} text */
const withoutLocals = (text) =>
  text.replace(/"(?:[^"\\]|\\.)*"|(%[-\w$.]+|\.L[0-9a-f]+|^[-\w$.]+:$)/g, (match, local) => (local ? "%" : match));

/**
 * The words in which two headers of one LLVM function differ. The rest is the function's own, and
 * would keep one new attribute from being one change.
 * @param {string[]} headers
 */
function headerEdit(headers) {
  const [ours, theirs] = headers.map((header) => header.split(" "));
  const only = (/** @type {string[]} */ words, /** @type {string[]} */ others) =>
    words.filter((word) => !others.includes(word)).join(" ");
  const [removed, added] = [only(ours, theirs), only(theirs, ours)];
  return removed || added ? `define -${removed}\n+${added}` : headers.join("\n");
}

/**
 * What a hunk has in common with the same change in another program.
 * @param {import("../index").Hunk} hunk
 */
function hunkSignature(hunk) {
  const lines = hunk.lines.filter((line) => line.op !== " ").map((line) => line.op + withoutLocals(line.text));
  const isHeader =
    !hunk.cut && lines.length === 2 && lines[0].startsWith("-define ") && lines[1].startsWith("+define ");
  const field = hunk.path?.replace(/^.*\.|\[\d+\]/g, "") ?? "";
  return isHeader ? headerEdit(lines.map((line) => line.slice(1))) : [field, ...lines].join("\n");
}

/**
 * Marks each hunk, or each unit that has none, that more than one program has with its group.
 * @param {ProgramReport[]} programs
 */
function groupChanges(programs) {
  /** @typedef {{ group: import("../index").ChangeGroup, members: { group?: number }[] }} Entry */
  /** By signature and, since binaries may share the very same hunk, by hunk. @type {Map<string | object, Entry>} */
  const found = new Map();
  /** @type {Entry[]} */
  const entries = [];
  const smallestFirst = [...programs].sort((a, b) => a.bytes.baseline - b.bytes.baseline);
  for (const { name, files } of smallestFirst)
    for (const { kind, units, path: file } of files) {
      if (kind === null || kind === "profile") continue;
      /** @type {(unit: import("../index").Unit, hunk: import("../index").Hunk | null) => Entry} */
      const enter = (unit, hunk) => {
        const signature = `${kind} ${hunk ? hunkSignature(hunk) : `${unit.status} ${unit.name} ${unit.candidateName}`}`;
        let entry = found.get(signature);
        if (!entry) {
          const { hunks: _, ...example } = unit;
          entries.push(
            (entry = { group: { kind, smallest: name, file, unit: example, hunk, programs: [] }, members: [] }),
          );
          found.set(signature, entry);
        }
        if (hunk) found.set(hunk, entry);
        entry.members.push(hunk ?? unit);
        return entry;
      };
      for (const unit of units.filter(isReal))
        for (const hunk of unit.hunks ?? [null]) {
          const { group } = (hunk && found.get(hunk)) || enter(unit, hunk);
          if (group.programs.at(-1) !== name) group.programs.push(name);
        }
    }
  const shared = entries.filter(({ group }) => group.programs.length > 1);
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

module.exports = { groupChanges };
