"use strict";
/* A summary for a pull request, in GitHub's Markdown. Text of an artifact stands only in `code` or in a fenced block,
 * where GitHub makes no mention, link or emoji of it. */

const { briefLines } = require("./hunk-text.js");
const { plain, styles } = require("./terminal.js");
const { counted, number, percent, signed, some, stageName } = require("./words.js");

/** @typedef {import("../../index").Report} Report */

/** GitHub takes 65,536 characters. This many bytes leave room for a few words of the poster's own. */
const MOST_BYTES = 64_000;

const [WIDTH, EXAMPLE_LINES, REGRESSIONS] = [300, 12, 5];

/** @type {(text: string, width?: number) => string} */
const clipped = (text, width = WIDTH) => plain(text.length > width ? `${text.slice(0, width)}…` : text);

/** Markdown is still read inside `<code>`, so all that it knows becomes an entity. @param {string} text */
const code = (text) =>
  `<code>${clipped(text).replace(/[&<>|`*_[\]~\\@#:$]|(?<=www)\./gi, (it) => `&#${it.charCodeAt(0)};`)}</code>`;

/** @type {(lines: string[], language: string) => string} */
function fenced(lines, language) {
  const text = lines.map((line) => clipped(line, 4 * WIDTH)).join("\n");
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return lines.length > 0 ? `${fence}${language}\n${text}\n${fence}` : "";
}

/** The columns after the first `left` ones hold numbers. @type {(heads: string[], left: number, rows: string[][]) => string} */
function table(heads, left, rows) {
  const rule = heads.map((_, column) => (column < left ? "---" : "---:"));
  return rows.length > 0 ? [heads, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n") : "";
}

/** @param {import("../../index").Sides} sides */
const figures = (sides) => [
  number(sides.baseline),
  number(sides.candidate),
  sides.baseline === sides.candidate ? "same" : `${signed(sides.candidate - sides.baseline)} (${percent(sides)})`,
];

/** @type {(report: Report, nameOf: import("./view").Namer) => string[]} */
function tables({ stages, cost }, nameOf) {
  const hasBinary = stages.some((stage) => stage.kind === "binary");
  const totals = [
    hasBinary && ["Code, bytes", ...figures(cost.code)],
    hasBinary && ["Data, bytes", ...figures(cost.data)],
    cost.instructions && ["Instructions", ...figures(cost.instructions)],
  ].flatMap((row) => (row ? [row] : []));
  const regressions = Object.entries({ Code: cost.byCode, Instructions: cost.byInstructions }).flatMap(
    ([what, spread]) =>
      [spread.programs, spread.functions]
        .flatMap((tally) => tally.regressions.slice(0, REGRESSIONS))
        .map((it) => [what, code(nameOf(it.program)), it.name ? code(it.name) : "all", ...figures(it)]),
  );
  const largest = table(["Cost", "Program", "Function", "Baseline", "Candidate", "Change"], 3, regressions);
  return [
    table(
      ["Stage", "Programs", "Differ", "Noise or renames", "Identical"],
      1,
      stages.map(({ kind, programs, differ, identical }) => [
        stageName(kind),
        ...[programs, differ, programs - differ - identical, identical].map(number),
      ]),
    ),
    table(["Cost", "Baseline", "Candidate", "Change"], 1, totals),
    largest && `<details><summary>Largest regressions</summary>\n\n${largest}\n\n</details>`,
  ];
}

/** @type {(view: import("./view").GroupView, group: import("../../index").ChangeGroup, nameOf: import("./view").Namer) => string} */
function cause({ number: place, id, kind, title, flags, hunk, notes }, group, nameOf) {
  const style = styles(false);
  const lines = (/** @type {import("../../index").Hunk} */ it) => briefLines(it, style, EXAMPLE_LINES);
  const gist = hunk && kind !== "binary" ? briefLines({ lines: hunk.lines }, style, 2, 80).slice(0, 2) : [];
  const head = [`<b>${place}. ${stageName(kind)}</b> ${code(title)}`, ...flags.map((flag) => `<b>${flag}</b>`)].join(
    " · ",
  );
  const hasExample = group.hunk && group.hunk !== hunk;
  const parts = [
    `<details><summary>${[head, ...gist.map(code)].join("<br>")}</summary>`,
    hunk && fenced(lines(hunk), "diff"),
    hasExample &&
      `For example, in ${code(group.unit.displayName ?? group.unit.name)} of ${code(nameOf(group.smallest))}:`,
    hasExample && group.hunk && fenced(lines(group.hunk), "diff"),
    fenced([...notes, `programs: ${some(group.programs.map(nameOf), 12)}`, `id: ${id}`], "text"),
    "</details>",
  ];
  return parts.filter(Boolean).join("\n\n");
}

/**
 * @param {Report} report
 * @param {import("./view").Summary} summary Of all groups.
 * @param {import("./view").Namer} nameOf
 */
function markdown(report, { outcome, title, verdict, decision, problems, group }, nameOf) {
  const failing = new Set(report.decision.unaccepted);
  const causes = [...report.groups.entries()]
    .filter(([, it]) => it.role === "cause" || failing.has(it.id))
    .sort(([, first], [, second]) => Number(first.accepted) - Number(second.accepted));
  const parts = [
    `### ${outcome.toUpperCase()}: ${report.programs.length === 1 ? code(title) : title}, ${verdict}`,
    decision && `**${decision.passes ? "Passes" : "Fails"}:** ${decision.reason}`,
    fenced([...(decision?.details ?? []), ...problems].slice(0, 12), "text"),
    ...tables(report, nameOf),
  ].filter(Boolean);
  const stale = fenced(
    (decision?.stale ?? []).map((line) => clipped(line)),
    "text",
  );
  let [room, shown] = [MOST_BYTES - Buffer.byteLength([...parts, stale].join("\n\n")), 0];
  for (; shown < causes.length; shown++) {
    const text = cause(group(causes[shown][0]), causes[shown][1], nameOf);
    if ((room -= Buffer.byteLength(text) + 2) < 0) break;
    parts.push(text);
  }
  if (shown < causes.length) parts.push(`${counted(causes.length - shown, "more cause")} did not fit here.`);
  return `${[...parts, stale].filter(Boolean).join("\n\n")}\n`;
}

module.exports = { markdown };
