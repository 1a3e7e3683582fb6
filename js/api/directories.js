"use strict";
/* A report over two trees of artifacts, or over one pair of files. */

const native = require("../loader/native.js");
const check = require("./arguments.js");
const { inBackground } = require("./background.js");
const { CACHEGRIND_EXCLUDED } = require("./policy.js");

/** @typedef {import("../../index").DirectoryOptions} Options */

const PROGRESS_INTERVAL_MS = 50;

/** Parsing a large report gives way to other work this often. */
const LONGEST_STALL_MS = 10;

/**
 * @param {string[]} paths
 * @param {boolean} areTrees
 * @param {Options & { hunks: import("../loader/native-types").Hunks, brief?: boolean }} options
 * @returns {Promise<import("../../index").Report>}
 */
async function report(paths, areTrees, options) {
  const { noise, hunks, signal, onProgress, accept, ignoreNoise, maxCodeGrowth, maxInstructionGrowth } = options;
  const rules = { accept, ignoreNoise: Boolean(ignoreNoise), maxCodeGrowth, maxInstructionGrowth };
  const progress = new native.Progress();
  let told = 0;
  const tell = () => {
    const [done, files] = progress.read();
    for (; told < done; told++) onProgress?.(told + 1, files);
  };
  const settings = JSON.stringify({
    noise: Boolean(noise),
    brief: Boolean(options.brief),
    hunks,
    uncounted: [...CACHEGRIND_EXCLUDED],
    rules,
  });
  const finished = await inBackground(signal, async (cancellation) => {
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    const job = native.report(paths, areTrees, settings, progress, cancellation);
    // A callback that throws ends the call.
    const watcher = new Promise((_, reject) => {
      const poll = () => Promise.resolve().then(tell).catch(reject);
      if (onProgress) timer = setInterval(poll, PROGRESS_INTERVAL_MS);
    });
    await Promise.race([job, watcher]).finally(() => {
      clearInterval(timer);
      cancellation.cancel();
    });
    tell();
    return job;
  });
  const whole = JSON.parse(finished.next());
  for (let program, since = Date.now(); (program = JSON.parse(finished.next())); whole.programs.push(program))
    if (Date.now() - since > LONGEST_STALL_MS) since = await new Promise(setImmediate).then(Date.now);
  return whole;
}

/** @type {typeof import("../../index").compareDirectories} */
async function compareDirectories(baseline, candidate, options = {}) {
  check.path("baseline", baseline);
  check.path("candidate", candidate);
  check.object("options", options);
  if (options.onProgress !== undefined && typeof options.onProgress !== "function")
    throw check.wrong("options.onProgress", "a function", options.onProgress);
  if (options.accept !== undefined) check.path("options.accept", options.accept);
  for (const name of /** @type {const} */ (["maxCodeGrowth", "maxInstructionGrowth"]))
    if (options[name] !== undefined && !Number.isFinite(options[name]))
      throw check.wrong(`options.${name}`, "a number of percent", options[name]);
  return report([baseline, candidate], true, { ...options, hunks: options.full ? "full" : "cut" });
}

module.exports = { compareDirectories, report };
