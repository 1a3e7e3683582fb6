"use strict";
/* Where the addon for this platform is, and whether it was built from the source beside it. */

const fs = require("node:fs");
const path = require("node:path");

const ROOT = path.resolve(__dirname, "../..");

/** Reads the dynamic linker's name from Node's own ELF64 headers, which is far quicker than `process.report`. */
function usesMusl() {
  const [ELFCLASS64, LITTLE_ENDIAN, PT_INTERP] = [2, 1, 3];
  const file = fs.openSync(process.execPath, "r");
  /** @type {(position: bigint, length: number) => Buffer} */
  const read = (position, length) => {
    const bytes = Buffer.alloc(length);
    fs.readSync(file, bytes, 0, length, position);
    return bytes;
  };
  try {
    const header = read(0n, 64);
    if (header[4] !== ELFCLASS64 || header[5] !== LITTLE_ENDIAN) return false;
    const [size, count] = [header.readUInt16LE(54), header.readUInt16LE(56)];
    const segments = read(header.readBigUInt64LE(32), size * count);
    for (let at = 0; at < segments.length; at += size)
      if (segments.readUInt32LE(at) === PT_INTERP)
        return read(segments.readBigUInt64LE(at + 8), segments.readUInt32LE(at + 32)).includes("/ld-musl-");
    return false;
  } finally {
    fs.closeSync(file);
  }
}

function platform() {
  const libc = process.platform === "linux" ? (usesMusl() ? "-musl" : "-gnu") : "";
  return `${process.platform}-${process.arch}${libc}`;
}

/** @param {string} directory */
const addonPath = (directory) => path.join(directory, `zero-cost-compare.${platform()}.node`);

/** The package ships no tests, so they mark a tree whose source may be edited. */
const isCheckout = () => fs.existsSync(path.join(ROOT, "__test__"));

/** The files that the addon is built from. */
function sourceFiles() {
  const files = ["Cargo.toml", "Cargo.lock", "build.rs", ".cargo/config.toml"].map((name) => path.join(ROOT, name));
  const directories = [path.join(ROOT, "src")];
  for (const directory of directories)
    for (const entry of fs.readdirSync(directory, { withFileTypes: true }))
      (entry.isDirectory() ? directories : files).push(directory + path.sep + entry.name);
  return files.sort();
}

/** Changes whenever a source file does, and takes no reading. */
function sourceTimes() {
  return sourceFiles()
    .map((file) => fs.statSync(file))
    .map(({ size, mtimeMs }) => `${size}:${mtimeMs}`)
    .join();
}

function sourceDigest() {
  const hash = require("node:crypto").createHash("sha1");
  for (const file of sourceFiles()) hash.update(`${path.relative(ROOT, file)}\0`).update(fs.readFileSync(file));
  return hash.digest("hex");
}

/** @param {string} addon */
const stampPath = (addon) => `${addon}.stamp`;

/** @param {string} addon */
function isCurrent(addon) {
  if (!fs.existsSync(addon) || !fs.existsSync(stampPath(addon))) return false;
  const [digest, times] = fs.readFileSync(stampPath(addon), "utf8").split("\n");
  return times === sourceTimes() || digest === sourceDigest();
}

module.exports = { ROOT, addonPath, isCheckout, isCurrent, platform, sourceDigest, sourceTimes, stampPath };
