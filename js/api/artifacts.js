"use strict";
/* IR, LLVM text and executables: unit sets and the gate's comparisons. */

const check = require("./arguments.js");
const { inBackground } = require("./background.js");
const native = require("../loader/native.js");
const { encode, unpack } = require("./packed.js");

/** @typedef {typeof import("../../index")} Api */

/** Below this size one core compares faster than two can start. */
const SMALL = 4 << 20;

/**
 * @param {Uint8Array} baseline
 * @param {Uint8Array} candidate
 */
const smallAndEqual = (baseline, candidate) =>
  baseline.length === candidate.length && baseline.length < SMALL && Buffer.compare(baseline, candidate) === 0;

/** @param {string} json */
const comparison = (json) => JSON.parse(json) ?? { identical: true };

/**
 * @param {import("../loader/native-types").Strings} functions Keys and hashes in turn.
 * @param {import("../../index").ModulePiece[]} module
 */
function unitSet(functions, module) {
  const strings = unpack(functions);
  const [order, hashes] = [/** @type {string[]} */ ([]), new Map()];
  for (let index = 0; index < strings.length; index += 2) {
    order.push(strings[index]);
    hashes.set(strings[index], strings[index + 1]);
  }
  return { order, hashes, module };
}

/** @type {Api["irUnits"]} */
function irUnits(bytes) {
  check.bytes("bytes", bytes);
  const [functions, pieces] = native.irUnits(bytes);
  const strings = unpack(pieces);
  const module = [];
  for (let index = 0; index < strings.length; index += 2)
    module.push({ label: strings[index], text: strings[index + 1] });
  return unitSet(functions, module);
}

/** @type {Api["llvmUnits"]} */
function llvmUnits(bytes) {
  check.bytes("bytes", bytes);
  const [functions, lines, numbers] = native.llvmUnits(bytes);
  const module = unpack(lines).map((text, index) => ({ label: `line ${numbers[index]}`, text }));
  return unitSet(functions, module);
}

/** @type {Api["irFunctionSpans"]} */
function irFunctionSpans(bytes) {
  check.bytes("bytes", bytes);
  const offsets = native.irFunctionSpans(bytes);
  if (offsets.length === 0) return null;
  /** @type {[number, number][]} */
  const spans = [];
  for (let index = 2; index < offsets.length; index += 2) spans.push([offsets[index], offsets[index + 1]]);
  return { open: offsets[0], close: offsets[1], spans };
}

/**
 * @param {string} name
 * @param {import("../../index").Units} units
 */
function transferable(name, units) {
  check.object(name, units);
  check.array(`${name}.order`, units.order);
  check.map(`${name}.hashes`, units.hashes);
  check.array(`${name}.module`, units.module);
  const functions = units.order.map((key) => {
    check.string(`${name}.order[]`, key);
    check.string(`${name}.hashes.get(key)`, units.hashes.get(key));
    return [key, units.hashes.get(key)];
  });
  const module = units.module.map((piece) => {
    check.string(`${name}.module[].label`, piece?.label);
    check.string(`${name}.module[].text`, piece.text);
    return [piece.label, piece.text];
  });
  return [functions, module];
}

/** @type {Api["compareUnits"]} */
function compareUnits(baseline, candidate) {
  const sets = [transferable("baseline", baseline), transferable("candidate", candidate)];
  return JSON.parse(native.compareUnits(JSON.stringify(sets)));
}

/** @type {Api["compareArtifact"]} */
function compareArtifact(kind, baseline, candidate) {
  if (kind !== "ir" && kind !== "llvm") throw check.wrong("kind", '"ir" or "llvm"', kind);
  check.bytes("baseline", baseline);
  check.bytes("candidate", candidate);
  if (smallAndEqual(baseline, candidate)) return { identical: true };
  return comparison(native.compareArtifact(`"${kind}"`, baseline, candidate));
}

/** @type {Api["compareExecutables"]} */
function compareExecutables(baseline, candidate, baselineNm, candidateNm) {
  check.bytes("baseline", baseline);
  check.bytes("candidate", candidate);
  const largeAndEqual = () =>
    baseline.length === candidate.length && baseline.length >= SMALL && native.bytesEqual(baseline, candidate);
  if (smallAndEqual(baseline, candidate) || largeAndEqual()) return { identical: true };
  check.string("baselineNm", baselineNm);
  check.string("candidateNm", candidateNm);
  return comparison(native.compareExecutables(baseline, candidate, encode(baselineNm, 0), encode(candidateNm, 1)));
}

/**
 * @param {string} baseline
 * @param {string} candidate
 * @param {import("../../index").FileOptions} options
 */
async function compareFiles(baseline, candidate, options = {}) {
  check.path("baseline", baseline);
  check.path("candidate", candidate);
  check.object("options", options);
  if (options.kind !== undefined) check.oneOf("options.kind", options.kind, ["ir", "llvm", "binary"]);
  const kind = JSON.stringify(options.kind ?? null);
  return comparison(
    await inBackground(options.signal, (cancellation) => native.compareFiles(baseline, candidate, kind, cancellation)),
  );
}

module.exports = {
  compareArtifact,
  compareExecutables,
  compareFiles,
  compareUnits,
  irFunctionSpans,
  irUnits,
  llvmUnits,
};
