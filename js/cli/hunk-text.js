"use strict";
/* A hunk as terminal text. */

const path = require("node:path");
const { counted } = require("./words.js");

/** @typedef {import("./terminal.js").Styles} Styles */
/** @typedef {import("../../index").Hunk} Hunk */
/** @typedef {import("../../index").HunkLine} Line */

/** A longer line is clipped round its first difference, unless all is shown. */
const WIDTH = 140;

const CLIPPED = /…\[(\d+) characters\]…/g;

/**
 * @param {Line} line
 * @param {Styles} style
 * @param {number} width
 * @param {number} difference Where it first differs from its counterpart.
 */
function lineText({ op, text, marks = [] }, style, width = Infinity, difference = 0) {
  // The library may have clipped it already, and its counts must come through whole.
  const clips = [...text.matchAll(CLIPPED)].map((match) => ({
    from: match.index,
    to: match.index + match[0].length,
    count: Number(match[1]),
  }));
  const past = (/** @type {number} */ at) => clips.find(({ from, to }) => from < at && at < to)?.to ?? at;
  const start = past(text.length > width && difference > width * 0.7 ? difference - Math.floor(width * 0.3) : 0);
  const end = text.length - start > width + 20 ? past(start + width) : text.length;
  /** @type {(from: number, to: number) => number} */
  const length = (from, to) =>
    clips.reduce(
      (sum, clip) => sum + (clip.from >= from && clip.to <= to ? clip.count - (clip.to - clip.from) : 0),
      to - from,
    );
  const [colour, marked] =
    op === "-" ? [style.red, style.markedRed] : op === "+" ? [style.green, style.markedGreen] : [style.dim, style.dim];
  const edges = [start, ...marks.flat().map((at) => Math.min(Math.max(at, start), end)), end];
  const pieces = edges.slice(1).map((edge, index) => (index % 2 ? marked : colour)(text.slice(edges[index], edge)));
  const left = (/** @type {number} */ count) => (count > 0 ? style.dim(`…[${count} characters]…`) : "");
  return colour(`${op} `) + left(length(0, start)) + pieces.join("") + left(length(end, text.length));
}

/** @type {(line: Line, others: Line[]) => number} */
function firstDifference({ text, op, marks }, others) {
  const shared = (/** @type {Line} */ other) => text.split("").findIndex((unit, at) => unit !== other.text[at]);
  const [from = 0, to = 0] = marks?.[0] ?? [];
  // A long token may itself differ only late.
  const late = Math.max(0, ...others.filter((other) => other.op !== op).map(shared));
  return marks ? (late > from && late < to ? late : from) : late;
}

/** @type {(hunk: Hunk, kind: string) => string} */
function place({ source, path: jsonPath, lines, node }, kind) {
  const position = (/** @type {number | undefined} */ at) =>
    at === undefined ? "" : kind === "binary" ? `+0x${at.toString(16)}` : at;
  const positions = /** @type {const} */ (["baseline", "candidate"]).map((side) =>
    position(lines.find((line) => line[side])?.[side]),
  );
  const file = source && `${path.basename(source.file)}${source.line ? `:${source.line}` : `@${source.offset}`}`;
  return [file, jsonPath ?? (positions.some(Boolean) && positions.join(" → ")), node].filter(Boolean).join("  ");
}

/** @type {(count: number, style: Styles) => string[]} */
const omitted = (count, style) => (count > 0 ? [style.dim(`… ${counted(count, "more changed line")}`)] : []);

/**
 * The changed lines, up to `most` of them.
 * @param {Hunk} hunk
 * @param {Styles} style
 * @param {number} most
 */
function briefLines({ lines, source }, style, most, width = WIDTH) {
  const changed = lines.filter((line) => line.op !== " ");
  const [removed, added] = [..."-+"].map((op) => changed.filter((line) => line.op === op));
  const ofRemoved = Math.max(Math.floor(most / 2), most - added.length);
  const kept = new Set(
    changed.length <= most + 1
      ? changed
      : [...removed.slice(0, ofRemoved), ...added.slice(0, most - Math.min(ofRemoved, removed.length))],
  );
  const shown = changed.filter((line) => kept.has(line));
  const where =
    source && `@ ${path.basename(source.file)}${source.line ? `:${source.line}  ${source.text}` : `@${source.offset}`}`;
  return [
    ...(where ? [style.dim(where.slice(0, WIDTH))] : []),
    ...shown.map((line) => lineText(line, style, width, firstDifference(line, shown))),
    ...omitted(
      changed.reduce((sum, line) => sum + (line.omitted ?? 0), changed.length - shown.length) +
        (lines.findLast((line) => line.op === " ")?.omitted ?? 0),
      style,
    ),
  ];
}

/**
 * Every line. Where the sides name their values differently, each side is written by itself, so that every line is true.
 * @param {Hunk} hunk
 * @param {string} kind
 * @param {Styles} style
 */
function fullLines(hunk, kind, style) {
  /** @param {Line[]} lines */
  const write = (lines) => lines.flatMap((line) => [lineText(line, style), ...omitted(line.omitted ?? 0, style)]);
  const head = [place(hunk, kind), hunk.source?.text].flatMap((text) => (text ? style.dim(`@ ${text}`) : []));
  if (!hunk.lines.some((line) => line.candidateText)) return [...head, ...write(hunk.lines)];
  const candidate = hunk.lines
    .filter((line) => line.op !== "-")
    .map((line) => ({ ...line, text: line.candidateText ?? line.text }));
  return [
    ...head,
    style.dim("baseline:"),
    ...write(hunk.lines.filter((line) => line.op !== "+")),
    style.dim("candidate:"),
    ...write(candidate),
  ];
}

module.exports = { briefLines, fullLines };
