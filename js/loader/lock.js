"use strict";
/* A lock that the system releases when its process, or its worker, ends. */

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const net = require("node:net");

const RETRY_MS = 200;

/** Where sockets are not allowed, the lock never comes. It only saves work, so the wait has an end. */
const LONGEST_WAIT_MS = 10 * 60_000;

/** The BSDs and macOS lock a file as they open it. Node has no name for the flag. */
const O_EXLOCK = 0x20;

/**
 * Gives what releases the lock, or `null` if another holds it.
 * @param {string} file
 */
function tryLock(file) {
  if (process.platform !== "linux" && process.platform !== "win32") {
    try {
      const descriptor = fs.openSync(`${file}.lock`, fs.constants.O_CREAT | fs.constants.O_NONBLOCK | O_EXLOCK);
      return () => fs.closeSync(descriptor);
    } catch (error) {
      return /** @type {NodeJS.ErrnoException} */ (error).code === "EAGAIN" ? null : () => {};
    }
  }
  // Only one can listen on a name. These names are no files, and nothing is ever accepted on them.
  const name = `zero-cost-compare-${createHash("sha1").update(file).digest("hex")}`;
  const path = process.platform === "linux" ? `\0${name}` : `\\\\.\\pipe\\${name}`;
  const server = net
    .createServer()
    .on("error", () => {})
    .listen({ path, exclusive: true });
  return server.listening ? () => server.close() : null;
}

/**
 * Runs `work` for `file` in one process or thread at a time. Two at once would still each publish a whole file.
 * @param {string} file
 * @param {() => void} work
 */
function exclusively(file, work) {
  let release = tryLock(file);
  if (!release) fs.writeSync(2, "zero-cost-compare: waiting for another process to build the addon.\n");
  for (let waited = 0; !release && waited < LONGEST_WAIT_MS; waited += RETRY_MS) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    release = tryLock(file);
  }
  try {
    work();
  } finally {
    release?.();
  }
}

module.exports = { exclusively };
