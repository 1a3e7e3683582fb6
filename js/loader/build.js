"use strict";
/* Builds the addon with cargo: for `npm run build`, and on a first load with no prebuilt. */

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const files = require("./addon-files.js");

/** @type {Partial<Record<NodeJS.Platform, string>>} */
const LIBRARY_NAMES = { darwin: "libzero_cost_compare.dylib", win32: "zero_cost_compare.dll" };

/** No build takes this long, so an older lock is a leftover, whoever now has its process id. */
const LOCK_LIFETIME_MS = 30 * 60_000;

/** @param {string} targetDirectory */
function runCargo(targetDirectory) {
  const env = { ...process.env };
  // A static C library, musl's default, cannot make a shared object.
  if (files.platform().endsWith("-musl")) env.RUSTFLAGS = `${env.RUSTFLAGS ?? ""} -C target-feature=-crt-static`;
  const args = ["build", "--release", "--locked", "--target-dir", targetDirectory];
  const cargo = spawnSync("cargo", args, { cwd: files.ROOT, env, encoding: "utf8", maxBuffer: 2 ** 28 });
  if (cargo.error)
    throw new Error(
      `zero-cost-compare has no current prebuilt addon for ${files.platform()} and could not run cargo to build one ` +
        `(${cargo.error.message}). Install Rust 1.89 or later from https://rustup.rs and a C linker, then try again.`,
    );
  if (cargo.status !== 0) throw new Error(`zero-cost-compare: cargo could not build the addon:\n${cargo.stderr}`);
  return path.join(targetDirectory, "release", LIBRARY_NAMES[process.platform] ?? "libzero_cost_compare.so");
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

/** @param {unknown} error */
const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code;

/** @param {string} lock */
function isAbandoned(lock) {
  try {
    const age = Date.now() - fs.statSync(lock).mtimeMs;
    const owner = Number(fs.readFileSync(lock, "utf8"));
    if (owner > 0) process.kill(owner, 0);
    return age > (owner > 0 ? LOCK_LIFETIME_MS : 5000);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/**
 * Runs `work` in one process or thread at a time. The lock only saves work: two builds at once
 * would still each publish a whole file.
 * @param {string} lock
 * @param {() => void} work
 */
function exclusively(lock, work) {
  for (;;) {
    try {
      fs.writeFileSync(lock, String(process.pid), { flag: "wx" });
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (isAbandoned(lock)) fs.rmSync(lock, { force: true });
      else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
    }
  }
  try {
    work();
  } finally {
    fs.rmSync(lock, { force: true });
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
  exclusively(`${addon}.lock`, () => {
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
