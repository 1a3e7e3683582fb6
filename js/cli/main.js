#!/usr/bin/env node
"use strict";
/* The command. It presents what the library computes. */

const fs = require("node:fs");
const path = require("node:path");
const { HELP, UsageError, parse } = require("./options.js");
const { plain, progressBar, styles } = require("./terminal.js");

/** @typedef {import("./options.js").Options} Options */

/** Resolves to false once the reader has gone. @type {(text: string, end?: string) => Promise<boolean>} */
const print = (text, end = "\n") =>
  new Promise((resolve) => process.stdout.write(text + end, (error) => resolve(!error)));

/** A few at a time, because a whole report can be longer than a string can. @param {string[]} lines */
async function printLines(lines) {
  for (let start = 0; start < lines.length; start += 1000)
    if (!(await print(lines.slice(start, start + 1000).join("\n")))) return;
}

/**
 * A program at a time, for the same reason.
 * @param {import("../../index").Report} report
 */
async function printJson({ programs, ...rest }) {
  await print(JSON.stringify(rest).slice(0, -1), ',"programs":[');
  for (const [index, program] of programs.entries())
    if (!(await print(index > 0 ? "," : "", JSON.stringify(program)))) return;
  await print("]}");
}

/** @param {string} file */
function isDirectory(file) {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${file}: no such file or directory`);
  return stats.isDirectory();
}

/**
 * What to call a program whose files lie directly in the two directories: usually the gate's
 * `baseline/<name>`, or `<name>/baseline`.
 * @param {string[]} paths
 */
function rootName(paths) {
  const [baseline, candidate] = paths.map((file) => path.resolve(file).split(path.sep).reverse());
  return baseline.find((part, index) => part && part === candidate[index]) ?? candidate[0];
}

/**
 * @param {import("../../index").Report} whole
 * @param {ReturnType<typeof import("./selection.js").select>} selected
 * @param {Options} options
 * @param {import("./view").Namer} nameOf
 * @returns {import("./view").View}
 */
function present(whole, { report, groups }, options, nameOf) {
  const showsEffects = Boolean(options.group || options.stage);
  const failing = new Set(whole.decision.unaccepted);
  const place = (/** @type {number} */ index) => Number(!showsEffects && whole.groups[index].accepted);
  const shown = [...groups]
    .filter((index) => showsEffects || whole.groups[index].role === "cause" || failing.has(whole.groups[index].id))
    .sort((first, second) => place(first) - place(second) || first - second);
  const listed = options.listsUnits ? report.programs.filter((program) => program.outcome !== "identical") : [];
  return {
    summary: require("./summary.js").summarize(whole, shown, nameOf, options.policy),
    programs: listed.map((program) =>
      require("./findings.js").programView(program, nameOf(program.name), options.show),
    ),
  };
}

/** @type {(options: Options, areTrees: boolean, topName: string) => Promise<void>} */
async function comparePasses(options, areTrees, topName) {
  const { report, title = topName, filter } = await require("./passes.js").followPasses(options, areTrees);
  const differs = report.functions.some(
    ({ input, steps, output }) =>
      input.status !== "same" || steps.length > 0 || !["same", "neither"].includes(output.status),
  );
  process.exitCode = Number(differs || report.others.length > 0);
  if (options.json) await print(JSON.stringify({ version: 1, ...report }));
  else await printLines(require("./pass-text.js").render(report, title, { ...options, filter }, styles()));
}

/** @param {Options} options */
async function compare(options) {
  const [baseline, candidate] = options.paths;
  const areDirectories = options.paths.map(isDirectory);
  if (areDirectories[0] !== areDirectories[1])
    throw new UsageError(`${options.paths[Number(areDirectories[1])]} is a directory, but the other is a file`);
  const topName = areDirectories[0] ? rootName(options.paths) : path.basename(candidate);
  if (options.passes) return comparePasses(options, areDirectories[0], topName);
  const progress = progressBar();
  // A text is looked for in whole hunks, and the first screen needs none.
  const hunks =
    options.full || options.filter ? "full" : options.listsUnits || options.json || options.html ? "cut" : "none";
  const report = await require("../api/directories.js")
    .report(options.paths, areDirectories[0], {
      ...options.policy,
      noise: options.show.has("noise"),
      hunks,
      brief: hunks === "none",
      onProgress: progress.update,
    })
    .finally(progress.clear);
  if (report.programs.length === 0) throw new Error(`${baseline} and ${candidate} hold no files`);

  const selected = require("./selection.js").select(report, options);
  const nameOf = (/** @type {string} */ name) => (name === "." ? topName : name);
  if (options.html || options.markdown || options.writeAccepted)
    require("./outputs.js").write(report, options, areDirectories[0], nameOf);
  if (report.outcome === "error") {
    const errors = report.programs.flatMap((program) => program.files.flatMap((file) => file.error ?? []));
    console.error(
      `zero-cost-compare: ${plain(errors[0])}${errors.length > 1 ? ` (and ${errors.length - 1} more)` : ""}`,
    );
  }
  process.exitCode = report.outcome === "error" ? 2 : Number(!report.decision.passes);
  if (options.json) await printJson(selected.report);
  else await printLines(require("./text.js").render(present(report, selected, options, nameOf), options, styles()));
}

async function main() {
  const options = parse(process.argv.slice(2));
  if (options.help) await print(HELP);
  else if (options.version) await print(require("../../package.json").version);
  else if (options.paths.length === 1) await print(await require("./dump.js").describe(options, styles()));
  else await compare(options);
}

/** @param {Error} error */
function fail(error) {
  console.error(`zero-cost-compare: ${plain(error.message)}${error instanceof UsageError ? " (see --help)" : ""}`);
  process.exitCode = 2;
}

// The reader has seen enough, as `head` has. The exit code is already set.
process.stdout.on("error", (/** @type {NodeJS.ErrnoException} */ error) => error.code === "EPIPE" || fail(error));
main().catch(fail);
