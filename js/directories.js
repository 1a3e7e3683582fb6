"use strict";
/* A report over two trees of artifacts, or over one pair of files. */

const fs = require("node:fs");
const path = require("node:path");
const check = require("./arguments.js");
const { buildReport } = require("./report.js");
const { Survey } = require("./survey.js");

/** @typedef {import("../index").FileReport} FileReport */
/** @typedef {import("../index").DirectoryOptions} Options */
/** @typedef {InstanceType<typeof Survey>} Surveyor */

/** Enough to keep the job queue full while results are being read. */
const FILES_AT_ONCE = 8;

/**
 * The relative paths of the files under `root`, each with the error that listing it gave, if any.
 * Links to files count; links to directories are not followed, so a cycle cannot arise.
 * @param {string} root
 */
async function listFiles(root) {
  /** @type {Map<string, Error | null>} */
  const files = new Map();
  /** @param {string} relative */
  async function visit(relative) {
    const entries = await fs.promises.readdir(path.join(root, relative), { withFileTypes: true });
    const visits = entries.map(async (entry) => {
      const name = relative ? `${relative}/${entry.name}` : entry.name;
      if (entry.isDirectory()) await visit(name).catch((error) => files.set(name, error));
      else files.set(name, null);
    });
    await Promise.all(visits);
  }
  await visit("");
  return files;
}

/**
 * @param {string} name
 * @param {FileReport["status"]} status
 * @param {Partial<FileReport>} details
 * @returns {FileReport}
 */
const fileReport = (name, status, details = {}) => ({
  path: name,
  status,
  kind: null,
  bytes: { baseline: 0, candidate: 0 },
  units: [],
  noise: 0,
  notes: [],
  ...details,
});

/** @param {(string | null)[]} paths */
function sizes(paths) {
  const [baseline, candidate] = paths.map((file) => (file && fs.statSync(file, { throwIfNoEntry: false })?.size) || 0);
  return { baseline, candidate };
}

/**
 * Rejects for a file that cannot be read or explained.
 * @param {string} name
 * @param {string[]} paths
 * @param {Surveyor} survey
 * @param {number} index
 */
async function explainPair(name, paths, survey, index) {
  const explanation = await survey.explain(paths, index);
  if (explanation === null) return fileReport(name, "identical", { bytes: sizes(paths) });
  const { identical: _, ...details } = explanation;
  return fileReport(name, "differs", details);
}

/**
 * @param {string} name
 * @param {string[]} roots
 * @param {Map<string, Error | null>[]} listings
 * @param {Surveyor} survey
 * @param {number} index
 */
async function compareEntry(name, roots, listings, survey, index) {
  const paths = roots.map((root) => path.join(root, name));
  try {
    const failure = listings[0].get(name) ?? listings[1].get(name);
    if (failure) throw failure;
    if (!listings[1].has(name)) return fileReport(name, "only-baseline", { bytes: sizes([paths[0], null]) });
    if (!listings[0].has(name)) return fileReport(name, "only-candidate", { bytes: sizes([null, paths[1]]) });
    return await explainPair(name, paths, survey, index);
  } catch (thrown) {
    const error = /** @type {NodeJS.ErrnoException} */ (thrown);
    if (error.code === "ABORT_ERR") throw error;
    if (error.code === "ERR_UNKNOWN_KIND")
      return fileReport(name, "differs", { bytes: sizes(paths), notes: [error.message] });
    if (error.code === "EISDIR" && haveSameLink(paths)) return fileReport(name, "identical");
    return fileReport(name, "error", { error: error.message });
  }
}

/** @param {string[]} paths */
const haveSameLink = (paths) =>
  paths.every((file) => fs.lstatSync(file).isSymbolicLink()) && fs.readlinkSync(paths[0]) === fs.readlinkSync(paths[1]);

/** @type {typeof import("../index").compareDirectories} */
async function compareDirectories(baseline, candidate, options = {}) {
  check.path("baseline", baseline);
  check.path("candidate", candidate);
  check.object("options", options);
  check.signal("options.signal", options.signal);
  if (options.onProgress !== undefined && typeof options.onProgress !== "function")
    throw check.wrong("options.onProgress", "a function", options.onProgress);
  const roots = [baseline, candidate];
  const listings = await Promise.all(roots.map(listFiles));
  const names = [...new Set(listings.flatMap((listing) => [...listing.keys()]))].sort();
  /** @type {FileReport[]} */
  const files = [];
  const [queue, survey] = [names.entries(), new Survey(options)];
  let done = 0;
  const work = async () => {
    for (const [index, name] of queue) {
      files[index] = await compareEntry(name, roots, listings, survey, index);
      options.onProgress?.(++done, names.length);
    }
  };
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, work));
  survey.finish();
  return buildReport(files);
}

/**
 * The same report for two files, for which any failure is an error.
 * @param {string} baseline
 * @param {string} candidate
 * @param {Options} options
 */
async function compareTwoFiles(baseline, candidate, options) {
  const survey = new Survey(options);
  const file = await explainPair(path.basename(candidate), [baseline, candidate], survey, 0);
  survey.finish();
  return buildReport([file]);
}

module.exports = { compareDirectories, compareTwoFiles };
