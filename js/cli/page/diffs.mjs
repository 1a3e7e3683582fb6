/* Draws diffs side by side. */

import { counted, element, marked } from "./elements.mjs";
import { diffAt } from "./parts.mjs";

/** @typedef {import("./data.js").Hunk["lines"][0]} Line */

/** @type {(line: Line | undefined, side: "baseline" | "candidate", kind: string) => HTMLElement[]} */
function cells(line, side, kind) {
  const [at, op] = [line?.[side], line?.op ?? " "];
  const text = (side === "candidate" && line?.candidateText) || line?.text || "";
  const isRepeat = side === "candidate" && op === " " && !line?.candidateText;
  const style = !line ? "blank" : op === "-" ? "removed" : op === "+" ? "added" : isRepeat ? "repeat" : "";
  const code = element("td", style);
  code.append(...marked(text, line?.marks));
  const position = at === undefined ? "" : kind === "binary" ? `+${at.toString(16)}` : String(at);
  return [
    element("td", `position ${style}`, kind !== "ir" && position),
    element("td", `sign ${style}`, op.trim()),
    code,
  ];
}

/** @type {(className: string, ...children: import("./elements.mjs").Child[]) => HTMLElement} */
const wideRow = (className, ...children) =>
  element("tr", "wide", Object.assign(element("td", className, ...children), { colSpan: 6 }));

/** @type {(hunk: import("./data.js").Hunk, kind: string) => HTMLElement} */
function hunkRows({ lines, source, path }, kind) {
  const where = source && `${source.file.split(/[\\/]/).at(-1)}${source.line ? `:${source.line}` : ""}`;
  const place = [where, source?.text ?? path].filter(Boolean).join("  ");
  const body = element("tbody", "", place && wideRow("place", place));
  for (let at = 0; at < lines.length;) {
    /** @param {string} op */
    const take = (op) => {
      const start = at;
      while (lines[at]?.op === op) at++;
      return lines.slice(start, at);
    };
    const context = lines[at].op === " " ? [lines[at++]] : [];
    const [left, right] = context.length > 0 ? [context, context] : [take("-"), take("+")];
    for (let row = 0; row < Math.max(left.length, right.length); row++)
      body.append(element("tr", "", ...cells(left[row], "baseline", kind), ...cells(right[row], "candidate", kind)));
    const cuts = context.length > 0 ? { changed: context } : { removed: left, added: right };
    for (const [what, own] of Object.entries(cuts)) {
      const omitted = own.reduce((/** @type {number} */ sum, /** @type {Line} */ line) => sum + (line.omitted ?? 0), 0);
      if (omitted > 0) body.append(wideRow("cut", `${counted(omitted, `more ${what} line`)} left out here`));
    }
  }
  return body;
}

/**
 * @param {number | undefined} index
 * @param {string} kind
 * @param {string} file
 * @param {(hunk: import("./data.js").Hunk) => boolean} isWanted
 */
export async function drawDiff(index, kind, file, isWanted = () => true) {
  const diff = await diffAt(index);
  if (typeof diff === "number")
    return element(
      "p",
      "cut",
      `Its ${counted(diff, "changed line")} in ${file} are left out, to keep this page under 10 MB.`,
    );
  const hunks = diff.filter(isWanted);
  if (hunks.length === 0) return null;
  /** @param {string} side */
  const head = (side) =>
    Object.assign(element("th", "", `${side} `, element("span", "muted", file)), { colSpan: 3, scope: "col" });
  const columns = ["position", "sign", "", "position", "sign", ""].map((name) => element("col", name));
  const heads = element("thead", "", element("tr", "", head("− Baseline"), head("+ Candidate")));
  return element(
    "table",
    "diff",
    element("colgroup", "", ...columns),
    heads,
    ...hunks.map((hunk) => hunkRows(hunk, kind)),
  );
}

/** A pattern has no places, so it is one column. @param {number | undefined} index */
export async function drawPattern(index, most = Infinity) {
  const diff = await diffAt(index);
  if (typeof diff === "number")
    return element("p", "cut", `Its ${counted(diff, "line")} are left out, to keep this page under 10 MB.`);
  const lines = diff.flatMap((hunk) => hunk.lines).filter((line) => line.op !== " ");
  const shown = [..."-+"].flatMap((op) => lines.filter((line) => line.op === op).slice(0, most));
  const pattern = element("div", "pattern");
  for (const { op, text, marks } of shown) {
    const line = element("div", op === "-" ? "removed" : "added", `${op} `);
    line.append(...marked(text, marks));
    pattern.append(line);
  }
  const hidden = lines.reduce((sum, line) => sum + (line.omitted ?? 0), lines.length - shown.length);
  if (hidden > 0) pattern.append(element("div", "cut", `${counted(hidden, "more changed line")} at its sites`));
  return shown.length > 0 ? pattern : null;
}
