"use strict";
/* A report as terminal text. Every piece of artifact text goes through a style, which escapes it. */

const { briefLines, fullLines } = require("./hunk-text.js");
const { counted } = require("./words.js");

/** @typedef {import("./terminal.js").Styles} Styles */
/** @typedef {import("./options.js").Options} Options */

/** How much is shown without `--full`. */
const BRIEF = { programs: 12, findings: 8, hunks: 3, lines: 6, groupLines: 44 };

/** @type {(outcome: string, style: Styles) => string} */
const verdict = (outcome, { green, yellow, red }) =>
  (({ identical: green, differs: red, error: red })[outcome] ?? yellow)(outcome.toUpperCase());

/** @type {(lines: string[], width: number) => string[]} */
const indented = (lines, width) => lines.map((line) => " ".repeat(width) + line);

/**
 * @param {import("./view").GroupView} group
 * @param {number} most How many lines of its hunk to show. With none, it is one line.
 * @param {Styles} style
 */
function groupLines({ number, kind, title, flags, hunk, notes }, most, style) {
  const head = [style.bold(String(number)), style.dim(kind), style.bold(title), ...flags.map(style.yellow)].join("  ");
  const gist = hunk && kind !== "binary" ? briefLines({ lines: hunk.lines }, style, 2, 48).slice(0, 2) : [];
  if (most === 0) return [[head, ...gist].join("  ")];
  return [
    head,
    ...indented(
      [...(hunk ? briefLines(hunk, style, most) : []), ...(notes.length > 0 ? [style.dim(notes.join(" · "))] : [])],
      5,
    ),
  ];
}

/**
 * All groups, as fully as fits on a screen. If there are too many even for a line each, the first few.
 * @param {Pick<import("./view").Summary, "groupCount" | "group">} summary
 * @param {Options} options
 * @param {Styles} style
 */
function groupsText({ groupCount, group }, { full }, style) {
  const groups = Array.from({ length: full ? groupCount : Math.min(groupCount, BRIEF.groupLines) }, (_, place) =>
    group(place),
  );
  const at = (/** @type {number} */ most) => groups.map((it) => groupLines(it, most, style));
  if (full) return at(Infinity).flat();
  const whole =
    groups.length === groupCount &&
    [8, 4].map((most) => at(most).flat()).find((lines) => lines.length <= BRIEF.groupLines);
  if (whole) return whole;
  // Every cause gets a line if that can be, and the first ones get what room is left.
  const [opened, closed] = [at(3), groups.length === groupCount ? at(0) : []];
  const lines = [];
  let shown = 0;
  while (
    shown < groups.length &&
    lines.length + opened[shown].length + Math.max(1, closed.length - shown - 1) <= BRIEF.groupLines
  )
    lines.push(...opened[shown++]);
  const rest = style.dim(`… ${counted(groupCount - shown, "more cause")}, each with fewer sites and effects (--full)`);
  return [...lines, ...(closed.length > 0 ? closed.slice(shown).flat() : [rest])];
}

/**
 * The lines of the first few items, and how many were left out.
 * @template T
 * @param {T[]} items
 * @param {number} most
 * @param {(hidden: number) => string} rest
 * @param {(item: T) => string[]} write
 */
function first(items, most, rest, write) {
  return items.length <= most + 1
    ? items.flatMap(write)
    : [...items.slice(0, most).flatMap(write), rest(items.length - most)];
}

/**
 * @param {import("./view").ProgramView} program
 * @param {Options} options
 * @param {Styles} style
 */
function programLines({ name, outcome, summary, findings, footnotes, sizes }, { full, show, group, filter }, style) {
  const { bold, dim, red, plain } = style;
  const more = (/** @type {string} */ noun) => (/** @type {number} */ hidden) =>
    dim(`… ${counted(hidden, `more ${noun}`)} (--full)`);
  /** @param {import("./view").Finding} finding */
  const findingLines = ({ kind, name: unit, status, detail, hunks }) => [
    `${dim(kind.padEnd(7))} ${bold(unit)}${detail && "  "}${(status === "error" ? red : plain)(detail)}`,
    ...indented(
      first(hunks, full ? Infinity : BRIEF.hunks, more("hunk"), (hunk) =>
        full ? fullLines(hunk, kind, style) : briefLines(hunk, style, BRIEF.lines),
      ),
      10,
    ),
  ];
  // What an option asks for by name is listed whole.
  const [asked, real] = [true, false].map((is) => findings.filter((finding) => show.has(finding.status) === is));
  const most = full || group || filter ? Infinity : BRIEF.findings;
  const lines = [
    ...(show.has("sizes") ? sizes.map((row) => `${dim("size   ")} ${row.label.padStart(12)}  ${plain(row.name)}`) : []),
    ...[...new Set(real.map((finding) => finding.kind))].flatMap((kind) =>
      first(
        real.filter((finding) => finding.kind === kind),
        most,
        more(`unit`),
        findingLines,
      ),
    ),
    ...asked.flatMap(findingLines),
    ...(group || filter ? [] : footnotes.map(dim)),
  ];
  return ["", `${verdict(outcome, style)}  ${bold(name)}  ${plain(summary)}`, ...indented(lines, 2)];
}

/**
 * @param {import("./view").View} view
 * @param {Options} options
 * @param {Styles} style
 * @returns {string[]}
 */
function render({ summary, programs }, options, style) {
  const { bold, dim, green, plain, red, yellow } = style;
  const { decision, group, groupCount } = summary;
  const head = [
    ...(decision ? [`${decision.passes ? green("PASSES") : red("FAILS")}  ${plain(decision.reason)}`] : []),
    ...indented(decision?.details.map(red) ?? [], 2),
    `${verdict(summary.outcome, style)}  ${bold(summary.title)}: ${plain(summary.verdict)}`,
    ...indented([...summary.totals, ...summary.spread].map(plain), 2),
  ];
  // What fails comes before what is accepted, which gets a line each.
  const open = groupCount - (options.listsUnits ? 0 : summary.acceptedCount);
  const sections = [
    groupsText({ groupCount: open, group }, options, style),
    summary.problems.map(yellow),
    first(
      Array.from({ length: groupCount - open }, (_, place) => open + place),
      BRIEF.findings,
      (hidden) => dim(`… ${counted(hidden, "more accepted cause")} (--full)`),
      (place) => groupLines(group(place), 0, style),
    ),
    decision?.stale.map(yellow) ?? [],
  ];
  if (!options.listsUnits && summary.outcome !== "identical") {
    const hints = [
      summary.groupCount > 0 && "--group <number> opens a cause",
      summary.problems.some((it) => it.includes(" unresolved: ")) && "--show unresolved says why",
      summary.groupCount > 0 ? "--full shows every unit" : "--show noise lists what moved",
    ];
    sections.push([dim(hints.filter(Boolean).join(" · "))]);
  } else if (programs.length === 0 && summary.outcome !== "identical")
    sections.push([
      dim(options.filter ? `nothing that differs is named like, or has, "${options.filter}"` : "nothing differs there"),
    ]);
  const most = options.full || options.group || options.filter || options.show.size > 0 ? Infinity : BRIEF.programs;
  const listing = first(
    programs,
    most,
    (hidden) => dim(`\u2026 ${counted(hidden, "more program")} (--full)`),
    (program) => programLines(program, options, style),
  );
  return [...head, ...sections.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])), ...listing];
}

module.exports = { render };
