"use strict";
/* A report as terminal text. Every piece of artifact text goes through a style, which escapes it. */

const path = require("node:path");
const { counted } = require("./findings.js");

/** @typedef {import("./terminal.js").Styles} Styles */
/** @typedef {import("./view").Finding} Finding */
/** @typedef {import("../../index").Hunk} Hunk */

/** How much is shown without `--full`. */
const BRIEF = { shared: 12, programs: 12, findings: 8, hunks: 2, lines: 6, sizes: 3, width: 150 };

const [NAME_WIDTH, INDENT] = [14, " ".repeat(12)];

class Writer {
  /**
   * @param {import("./options.js").Options} options
   * @param {Styles} style
   */
  constructor(options, style) {
    this.options = options;
    this.style = style;
    /** @type {string[]} */
    this.lines = [];
  }

  /**
   * Writes the first few items, and says how many were left out.
   * @template T
   * @param {T[]} items
   * @param {number} most
   * @param {{ indent: string, noun: string }} rest
   * @param {(item: T) => void} write
   */
  some(items, most, rest, write) {
    const shown = this.options.full || items.length <= most + 1 ? items : items.slice(0, most);
    for (const item of shown) write(item);
    const hidden = items.length - shown.length;
    if (hidden > 0) this.lines.push(rest.indent + this.style.dim(`… ${counted(hidden, `more ${rest.noun}`)} (--full)`));
  }

  /** @param {string} outcome */
  verdict(outcome) {
    const { green, yellow, red } = this.style;
    const colour = { identical: green, differs: red, error: red }[outcome] ?? yellow;
    return colour(outcome.toUpperCase());
  }

  /** @param {Hunk} hunk */
  static place({ source, path: jsonPath }) {
    const file = source && path.basename(source.file);
    return source ? (source.line ? `${file}:${source.line}` : `${file}@${source.offset}`) : jsonPath;
  }

  /**
   * @param {Hunk} hunk
   * @param {string} kind
   */
  hunk(hunk, kind) {
    const { dim, red, green } = this.style;
    const { full } = this.options;
    const positions = /** @type {const} */ (["baseline", "candidate"]).map(
      (side) => hunk.lines.find((line) => line[side])?.[side],
    );
    const at = positions
      .map((position) => (position === undefined ? "" : kind === "binary" ? `+0x${position.toString(16)}` : position))
      .join(" → ");
    if (full || hunk.source)
      this.lines.push(
        INDENT + dim(`@ ${[hunk.source && Writer.place(hunk), hunk.path ?? at].filter(Boolean).join("  ")}`),
      );
    // Long lines often differ late, so they are shown from shortly before the first difference.
    const [removed, added] = ["-", "+"].map((op) => hunk.lines.find((line) => line.op === op)?.text ?? "");
    let skipped = 0;
    while (skipped < removed.length && removed[skipped] === added[skipped]) skipped++;
    skipped = !full && skipped > BRIEF.width - 30 ? skipped - 30 : 0;
    /** @param {import("../../index").HunkLine} line */
    const write = ({ op, text }) => {
      const rest = skipped > 0 && (text === removed || text === added) ? `…${text.slice(skipped)}` : text;
      const shown = full || rest.length <= BRIEF.width ? rest : `${rest.slice(0, BRIEF.width)}…`;
      this.lines.push(INDENT + { "-": red, "+": green, " ": dim }[op](`${op} ${shown}`));
    };
    const changed = hunk.lines.filter((line) => line.op !== " ");
    if (full) hunk.lines.forEach(write);
    else if (changed.length <= BRIEF.lines + 1) changed.forEach(write);
    else
      for (const op of "-+")
        this.some(
          changed.filter((line) => line.op === op),
          BRIEF.lines / 2,
          { indent: `${INDENT}${op} `, noun: "line" },
          write,
        );
    if (hunk.cut && full) this.lines.push(INDENT + dim("… cut: there is more to this difference"));
  }

  /** @param {Finding} finding */
  finding({ kind, name, status, detail, hunks, spread }) {
    const { bold, dim, red, green, plain } = this.style;
    const head = `  ${dim(kind.padEnd(7))} ${bold(name)}${" ".repeat(Math.max(0, NAME_WIDTH - name.length))}`;
    const tail = [detail && (status === "error" ? red(detail) : plain(detail)), spread && dim(spread)];
    const lines = hunks.length === 1 && kind === "ir" && !this.options.full ? hunks[0].lines : [];
    const fitsOnOneLine =
      lines.length === 2 && lines[0].op !== lines[1].op && lines[0].text.length + lines[1].text.length < 60;
    if (fitsOnOneLine)
      tail.unshift(plain(Writer.place(hunks[0]) ?? ""), `${red(lines[0].text)} → ${green(lines[1].text)}`);
    this.lines.push(`${head} ${tail.filter(Boolean).join("   ")}`.trimEnd());
    if (!fitsOnOneLine)
      this.some(hunks, BRIEF.hunks, { indent: INDENT, noun: "hunk" }, (hunk) => this.hunk(hunk, kind));
  }

  /**
   * @param {string} title
   * @param {import("./view").SizeChange[]} rows
   */
  sizes(title, rows) {
    const { dim, plain } = this.style;
    if (rows.length === 0) return;
    if (this.options.show.has("sizes"))
      for (const row of rows)
        this.lines.push(`  ${dim(title.padEnd(7))} ${row.label.padStart(12)}  ${plain(row.name)}`);
    else {
      const top = rows.slice(0, BRIEF.sizes).map((row) => `${row.name} ${row.label}`);
      this.lines.push(
        `  ${dim(title.padEnd(7))} ${plain(top.join(", "))}${rows.length > top.length ? dim(`, ${rows.length - top.length} more (--show sizes)`) : ""}`,
      );
    }
  }

  /**
   * @param {import("./view").ProgramView} program
   * @param {boolean} isSingle
   */
  program(program, isSingle) {
    const { bold, dim, plain } = this.style;
    this.lines.push(`${this.verdict(program.outcome)}  ${bold(program.name)}  ${plain(program.summary)}`);
    this.sizes("size", program.sizes);
    const wasAskedFor = (/** @type {Finding} */ finding) => this.options.show.has(finding.status);
    for (const kind of new Set(program.findings.map((finding) => finding.kind))) {
      const findings = program.findings.filter((finding) => finding.kind === kind && !wasAskedFor(finding));
      this.some(
        findings,
        isSingle ? BRIEF.findings : BRIEF.hunks,
        { indent: `  ${dim(kind.padEnd(7))} `, noun: "unit" },
        (finding) => this.finding(finding),
      );
    }
    for (const finding of program.findings.filter(wasAskedFor)) this.finding(finding);
    for (const note of program.footnotes) this.lines.push(`  ${dim(note)}`);
  }
}

/**
 * @param {import("./view").View} view
 * @param {import("./options.js").Options} options
 * @param {Styles} style
 */
function render(view, options, style) {
  const writer = new Writer(options, style);
  const { lines } = writer;
  if (!view.isSingle || view.programs.length === 0)
    lines.push(`${writer.verdict(view.outcome)}  ${style.bold(view.title)}  ${style.plain(view.summary)}`);
  if (view.programs.length === 0 && view.outcome !== "identical")
    lines.push(`  ${style.dim(`nothing that differs is named like "${options.filter}"`)}`);
  if (!view.isSingle) {
    writer.sizes("size", view.sizesByProgram);
    writer.sizes("symbols", view.sizesBySymbol);
  }
  if (view.shared.length > 0) {
    lines.push("", style.bold(`Read first: ${counted(view.shared.length, "change")} that programs share`));
    writer.some(view.shared, BRIEF.shared, { indent: "  ", noun: "shared change" }, (finding) =>
      writer.finding(finding),
    );
  }
  const most = options.show.size > 0 ? Infinity : BRIEF.programs;
  // A program with nothing of its own to show is only counted, unless it was asked for.
  const isBrief = !view.isSingle && !options.full && !options.filter && options.show.size === 0;
  const listed = view.programs.filter((program) => !isBrief || program.findings.length > 0 || program.hasUnresolved);
  writer.some(listed, most, { indent: "\n", noun: "program" }, (program) => {
    if (!view.isSingle) lines.push("");
    writer.program(program, view.isSingle);
  });
  const unlisted = view.programs.length - listed.length;
  if (unlisted > 0)
    lines.push("", style.dim(`${counted(unlisted, "program")} with only shared changes or noise (--full)`));
  return lines.join("\n");
}

module.exports = { render };
