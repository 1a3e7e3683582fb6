"use strict";
/* `--passes`: finds the one program that is meant, and follows it. */

const fs = require("node:fs");
const path = require("node:path");
const { follow } = require("../api/passes.js");
const { UsageError } = require("./options.js");
const { select } = require("./selection.js");
const { counted } = require("./words.js");

/** @typedef {import("./options.js").Options} Options */

/**
 * The modules of the program that `--program` names, or else of the smallest that has what the other flags choose.
 * @param {Options} options
 */
async function chooseProgram(options) {
  const { paths, program, filter } = options;
  const inside = (/** @type {string} */ place) => paths.map((root) => path.join(root, place));
  const hasModule = (/** @type {string} */ root) => fs.readdirSync(root).some((name) => name.endsWith(".ll"));
  if (program !== undefined) return { paths: inside(program), title: program, filter };
  if (hasModule(paths[0])) return { paths, filter };
  if (filter && inside(filter).every((it) => fs.existsSync(it)))
    return { paths: inside(filter), title: filter, filter: "" };
  const whole = await require("../api/directories.js").report(paths, true, { hunks: "none" });
  /** @param {import("../../index").Report} report */
  const differing = ({ programs }) =>
    programs.flatMap(({ name, files }) =>
      files.filter((file) => file.kind === "llvm" && file.outcome === "differs").map((file) => ({ name, file })),
    );
  // A function can come to differ in a program whose module has it unchanged, so any stage may name it.
  const chosen = new Set(select(whole, options).report.programs.map(({ name }) => name));
  const modules = differing(whole)
    .filter(({ name }) => chosen.has(name))
    .sort((first, second) => first.file.bytes.baseline - second.file.bytes.baseline);
  if (modules.length === 0)
    throw new UsageError(
      `no LLVM module ${options.listsUnits ? "that has what was asked for " : ""}really differs; --program names one to follow`,
    );
  const [{ name, file }] = modules;
  const title =
    modules.length > 1
      ? `${name}, the smallest of ${counted(modules.length, "program")} (--program names another)`
      : name;
  return { paths: inside(file.path), title, filter: name.includes(filter) ? "" : filter };
}

/**
 * @param {Options} options
 * @param {boolean} areTrees
 */
async function followPasses(options, areTrees) {
  const { paths, title, filter } = areTrees ? await chooseProgram(options) : { ...options, title: undefined };
  // Ending this process does not end the tools by itself.
  const stopper = new AbortController();
  for (const name of /** @type {const} */ (["SIGINT", "SIGTERM"]))
    process.once(name, () => {
      stopper.abort();
      process.kill(process.pid, name);
    });
  const settings = {
    ...options.replay,
    functions: filter ? [filter] : undefined,
    pass: options.pass,
    signal: stopper.signal,
  };
  const report = await follow(paths[0], paths[1], { ...settings, hunks: options.full ? "full" : "cut" });
  return { report, title, filter };
}

module.exports = { followPasses };
