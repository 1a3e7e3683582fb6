"use strict";
/* Builds the addon with cargo: for `npm run build`, and on a first load with no prebuilt. */

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const files = require("./addon-files.js");
const { exclusively } = require("./lock.js");

/** @param {string} targetDirectory */
function runCargo(targetDirectory) {
  const env = { ...process.env };
  // A static C library, musl's default, cannot make a shared object.
  if (files.platform().endsWith("-musl")) env.RUSTFLAGS = `${env.RUSTFLAGS ?? ""} -C target-feature=-crt-static`;
  const args = [
    "build",
    "--release",
    "--locked",
    "--target-dir",
    targetDirectory,
    "--message-format=json-render-diagnostics",
  ];
  const cargo = spawnSync("cargo", args, { cwd: files.ROOT, env, encoding: "utf8", maxBuffer: 2 ** 28 });
  if (cargo.error)
    throw new Error(
      `zero-cost-compare has no current prebuilt addon for ${files.platform()} and could not run cargo to build one ` +
        `(${cargo.error.message}). Install Rust 1.100 or later from https://rustup.rs and a C compiler, then try again.`,
    );
  if (cargo.status !== 0) throw new Error(`zero-cost-compare: cargo could not build the addon:\n${cargo.stderr}`);
  /** @type {Array<{ target?: { name: string }, filenames?: string[] }>} */
  const messages = cargo.stdout.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
  const own = messages.flatMap(({ target, filenames }) => (target?.name === "zero_cost_compare" && filenames) || []);
  const library = own.find((file) => /\.(so|dylib|dll)$/.test(file));
  if (!library) throw new Error(`zero-cost-compare: cargo made no shared library:\n${cargo.stderr}`);
  return library;
}

/**
 * Renames into place, so that no other process loads half a file.
 * @param {string} file
 * @param {string | Buffer} content
 */
function publish(file, content) {
  const partial = `${file}.${process.pid}.partial`;
  fs.writeFileSync(partial, content);
  fs.renameSync(partial, file);
}

/** @param {string} addon */
function build(addon) {
  const stamp = `${files.sourceDigest()}\n${files.sourceTimes()}`;
  const temporary = files.isCheckout() ? null : fs.mkdtempSync(path.join(os.tmpdir(), "zero-cost-compare-"));
  try {
    publish(addon, fs.readFileSync(runCargo(temporary ?? path.join(files.ROOT, "target"))));
    publish(files.stampPath(addon), stamp);
  } finally {
    if (temporary) fs.rmSync(temporary, { recursive: true, force: true });
  }
}

/** Beside the prebuilts or, where the package is read-only, in the user's cache. */
function outputDirectory() {
  const own = path.join(files.ROOT, "prebuilds", files.isCheckout() ? "" : "built");
  try {
    fs.mkdirSync(own, { recursive: true });
    fs.accessSync(own, fs.constants.W_OK);
    return own;
  } catch {
    const caches = process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache");
    const cache = path.join(caches, "zero-cost-compare", files.sourceDigest());
    fs.mkdirSync(cache, { recursive: true });
    return cache;
  }
}

/**
 * The path of a current addon, built now unless an earlier or a concurrent load has done so.
 * @param {string} [reason]
 */
function buildOnce(reason = "there is no current prebuilt") {
  const addon = files.addonPath(outputDirectory());
  if (files.isCurrent(addon)) return addon;
  exclusively(addon, () => {
    if (files.isCurrent(addon)) return;
    // Written directly, because a worker's stderr would wait for the build to end.
    fs.writeSync(
      2,
      `zero-cost-compare: building the addon for ${files.platform()} with cargo, as ${reason}. This can take minutes.\n`,
    );
    build(addon);
  });
  return addon;
}

module.exports = { buildOnce };
