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

/** @typedef {Map<string, Error | string | null>} Listing */

/** Links can make a small tree list without end. */
const MOST_FILES = 1_000_000;

/** Enough to keep the job queue full while results are being read. */
const FILES_AT_ONCE = 8;

/**
 * The relative paths of the files under `root`, each with the error that listing it gave, if any.
 * Links are followed. One that leads back to a directory that it lies in is listed with that directory's path.
 * @param {string} root
 */
async function listFiles(root) {
  /** @type {Listing} */
  const files = new Map();
  /** @type {(relative: string, real: string, ancestors: Map<string, string>) => Promise<void>} */
  async function visit(relative, real, ancestors) {
    const loop = ancestors.get(real);
    if (loop !== undefined) return void files.set(relative, loop);
    if (files.size > MOST_FILES)
      throw Object.assign(new Error(`${root}: more than ${MOST_FILES} files`), { code: "ERR_OUT_OF_RANGE" });
    const lineage = new Map(ancestors).set(real, relative);
    const entries = await fs.promises.readdir(real, { withFileTypes: true });
    const visits = entries.map(async (entry) => {
      const [name, place] = [relative ? `${relative}/${entry.name}` : entry.name, path.join(real, entry.name)];
      const isLinked = entry.isSymbolicLink() && (await fs.promises.stat(place).catch(() => null))?.isDirectory();
      if (!entry.isDirectory() && !isLinked) return void files.set(name, null);
      await visit(name, isLinked ? await fs.promises.realpath(place) : place, lineage).catch((error) => {
        if (error.code === "ERR_OUT_OF_RANGE") throw error;
        files.set(name, error);
      });
    });
    await Promise.all(visits);
  }
  await visit("", await fs.promises.realpath(root), new Map());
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
 * @param {Listing[]} listings
 * @param {Surveyor} survey
 * @param {number} index
 */
async function compareEntry(name, roots, listings, survey, index) {
  const paths = roots.map((root) => path.join(root, name));
  try {
    const entries = listings.map((listing) => listing.get(name));
    const failure = entries.find((entry) => entry instanceof Error);
    if (failure) throw failure;
    if (!listings[1].has(name)) return fileReport(name, "only-baseline", { bytes: sizes([paths[0], null]) });
    if (!listings[0].has(name)) return fileReport(name, "only-candidate", { bytes: sizes([null, paths[1]]) });
    if (entries.some((entry) => typeof entry === "string"))
      return fileReport(name, entries[0] === entries[1] ? "identical" : "differs");
    return await explainPair(name, paths, survey, index);
  } catch (thrown) {
    const error = /** @type {NodeJS.ErrnoException} */ (thrown);
    if (error.code === "ABORT_ERR") throw error;
    if (error.code === "ERR_UNKNOWN_KIND")
      return fileReport(name, "differs", { bytes: sizes(paths), notes: [error.message] });
    return fileReport(name, "error", { error: error.message });
  }
}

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
