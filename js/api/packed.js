"use strict";
/* Moves text across the native boundary in bulk. */

/** @param {import("../loader/native-types").Strings} pages */
function unpack(pages) {
  /** @type {string[]} */
  const strings = [];
  for (const { text, ends } of pages)
    for (let index = 0, start = 0; index < ends.length; index++) strings.push(text.slice(start, (start = ends[index])));
  return strings;
}

/** Fresh memory costs more to touch than text does to copy, so small texts reuse these. */
const scratch = [Buffer.alloc(0), Buffer.alloc(0)];
const LARGEST_SCRATCH = 4 << 20;

/**
 * The text as UTF-8, valid until the next call with the same `slot`.
 * @param {string} text
 * @param {0 | 1} slot
 */
function encode(text, slot = 0) {
  const length = Buffer.byteLength(text);
  let buffer = scratch[slot];
  if (buffer.length < length) buffer = Buffer.allocUnsafeSlow(length);
  if (length <= LARGEST_SCRATCH) scratch[slot] = buffer;
  // For ASCII, latin1 gives the same bytes by a plain copy.
  buffer.write(text, 0, length, length === text.length ? "latin1" : "utf8");
  return buffer.subarray(0, length);
}

module.exports = { encode, unpack };
