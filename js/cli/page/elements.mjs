/* Makes elements. A string only ever becomes text, with what the filter finds in it marked. */

import { address, sought } from "./address.mjs";
import { report } from "./parts.mjs";

/** @typedef {Node | string | false | null | undefined} Child */

/** The start and the end of each match. @param {string} text */
export function matchesIn(text) {
  const pattern = RegExp.escape(sought());
  return pattern
    ? Array.from(text.matchAll(new RegExp(pattern, "gi")), (it) => [it.index, it.index + it[0].length])
    : [];
}

/**
 * A text in pieces: matches in `mark`, and changed tokens in `b`.
 * @param {string} text
 * @param {number[][]} changed
 */
export function marked(text, changed = []) {
  const found = matchesIn(text);
  const edges = [...new Set([0, ...found.flat(), ...changed.flat(), text.length])].sort(
    (first, second) => first - second,
  );
  return edges.slice(1).map((end, index) => {
    /** @type {Node | string} */
    let piece = text.slice(edges[index], end);
    for (const [tag, ranges] of Object.entries({ mark: found, b: changed }))
      if (ranges.some(([from, to]) => from < end && end <= to)) {
        const wrapper = document.createElement(tag);
        wrapper.append(piece);
        piece = wrapper;
      }
    return piece;
  });
}

/** @type {(tag: string, className: string, ...children: Child[]) => HTMLElement} */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) if (child) made.append(...(typeof child === "string" ? marked(child) : [child]));
  return made;
}

/** @type {(href: string, className: string, ...children: Child[]) => HTMLElement} */
export const link = (href, className, ...children) => Object.assign(element("a", className, ...children), { href });

/** @param {number} program */
export const programAddress = (program) => address(["program", report.programs[program].name]);

/** @param {{ program: number, kind?: string, name?: string }} unit */
export const unitAddress = ({ program, kind = "", name = "" }) =>
  address(["unit", report.programs[program].name, kind, name]);

/** @param {import("./data.js").PageGroup} group */
export const groupAddress = ({ isCause, id }) => address([isCause ? "cause" : "effect", id]);

/** @param {string} outcome */
export const badge = (outcome) => element("span", `badge ${outcome}`, outcome);

/** @param {string} kind */
export const stageName = (kind) => (kind === "binary" ? "machine code" : kind);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(tag: string, change: import("./data.js").Change | undefined) => HTMLElement} */
export const changeIn = (tag, change) =>
  element(tag, `number ${!change?.delta ? "" : change.delta > 0 ? "worse" : "better"}`, change?.label);
