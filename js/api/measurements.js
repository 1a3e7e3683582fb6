"use strict";
/* Instruction counts and compile times. */

const check = require("./arguments.js");
const native = require("../loader/native.js");
const { encode, unpack } = require("./packed.js");
const { CACHEGRIND_EXCLUDED } = require("./policy.js");

/** @typedef {typeof import("../../index")} Api */

const LOOKS_DEMANGLED = /::|.\(|</;

/**
 * Those of `names` that are demangled forms of symbols in `keep`.
 * @param {string[]} names
 * @param {ReadonlySet<string>} keep
 */
function demangledFrom(names, keep) {
  const symbols = [];
  if (names.length > 0 && check.isIterable(keep))
    for (const symbol of keep) if (/^__?[ZR]/.test(symbol) && !CACHEGRIND_EXCLUDED.has(symbol)) symbols.push(symbol);
  const matches =
    symbols.length > 0 ? native.matchMangled(encode(names.join("\n"), 0), encode(symbols.join("\n"), 1)) : [];
  return new Set(names.filter((_, index) => matches[index]));
}

/** @type {Api["cachegrindCounts"]} */
function cachegrindCounts(text, keep) {
  check.string("text", text);
  check.set("keep", keep);
  const [packed, totals] = native.profileCounts(encode(text));
  const names = unpack(packed);
  const listed = names.map((name) => keep.has(name));
  const unlisted = names.filter((name, index) => !listed[index] && LOOKS_DEMANGLED.test(name));
  const demangled = demangledFrom(unlisted, keep);
  const counts = new Map();
  names.forEach((name, index) => {
    if ((listed[index] || demangled.has(name)) && !CACHEGRIND_EXCLUDED.has(name)) counts.set(name, totals[index]);
  });
  return counts;
}

/** @type {Api["compareCounts"]} */
function compareCounts(baseline, candidate) {
  check.map("baseline", baseline);
  check.map("candidate", candidate);
  const names = [...new Set([...baseline.keys(), ...candidate.keys()])];
  const [before, after] = [baseline, candidate].map((counts) =>
    Float64Array.from(names, (name) => counts.get(name) ?? 0),
  );
  const sum = (/** @type {Float64Array} */ counts) => counts.reduce((total, count) => total + count, 0);
  const deltas = native
    .rankCounts(JSON.stringify(names.map(String)), before, after)
    .map((at) => ({ name: names[at], baseline: before[at], candidate: after[at], delta: after[at] - before[at] }));
  const total = { baseline: sum(before), candidate: sum(after) };
  return { identical: deltas.length === 0, total, deltas };
}

/** @type {Api["median"]} */
const median = (values) => native.median(new Float64Array(check.numbers("values", values)));

/** @type {Api["geomean"]} */
function geomean(values) {
  const logarithms = check.numbers("values", values).map(Math.log);
  return Math.exp(logarithms.reduce((sum, value) => sum + value, 0) / (logarithms.length || 1));
}

/** @type {Api["timeRatio"]} */
function timeRatio(rows, resamples = 2000) {
  check.array("rows", rows);
  check.count("resamples", resamples);
  /** @type {number[]} */
  const ratios = [];
  const lengths = Uint32Array.from(rows, (row, index) => {
    const before = ratios.length;
    return check.numbers(`rows[${index}].ratios`, row?.ratios, ratios).length - before;
  });
  const [ratio, low, high] = native.bootstrap(new Float64Array(ratios), lengths, resamples).map(geomean);
  return { ratio, low, high };
}

module.exports = { cachegrindCounts, compareCounts, geomean, median, timeRatio };
