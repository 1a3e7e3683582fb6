"use strict";
/* Pass dumps: listing their passes, and comparing two. */

const check = require("./arguments.js");
const { withSources } = require("./background.js");
const native = require("../loader/native.js");
const { unpack } = require("./packed.js");

/** @typedef {typeof import("../../index")} Api */

const [MACHINE, CHANGED, INCOMPLETE, FLAG_BITS] = [1, 2, 4, 3];

/** @param {import("../../index").DumpOptions} options */
function formatOption(options) {
  check.object("options", options);
  if (options.format !== undefined)
    check.oneOf("options.format", options.format, ["racket", "dex2oat", "llvm", "turbofan"]);
  return JSON.stringify(options.format ?? null);
}

/** @param {string | null} text */
const resultLines = (text) => (text === null ? [] : text.split("\n").map((line) => ({ text: line })));

/** @type {Api["openDump"]} */
async function openDump(source, options = {}) {
  check.source("source", source);
  const asked = formatOption(options);
  const handle = await withSources([source], options.signal, ([held], cancellation) =>
    native.openDump(held, asked, cancellation),
  );
  const [summary, packedFunctions, packedNames, table] = handle.index();
  const [format, warnings, truncated] = JSON.parse(summary);
  const [functions, names] = [unpack(packedFunctions), unpack(packedNames)];
  /** @type {Map<string, { id: number, start: number, count: number }>} */
  const histories = new Map();
  for (let id = 0, at = 0; id < functions.length; at += table[at] + 1, id++)
    histories.set(functions[id], { id, start: at + 1, count: table[at] });

  /** @param {string} name */
  function history(name) {
    const found = histories.get(name);
    if (!found) throw check.wrong("fn", "the name of one of the dump's functions", name);
    return found;
  }

  /** @type {import("../../index").Dump["passes"]} */
  function passes(fn) {
    const { start, count } = history(fn);
    const list = [];
    for (let at = start; at < start + count; at++) {
      const bits = table[at];
      list.push({
        name: names[bits >>> FLAG_BITS],
        machine: !!(bits & MACHINE),
        irChanged: !!(bits & CHANGED),
        incomplete: !!(bits & INCOMPLETE),
      });
    }
    return list;
  }

  /** @param {string} fn */
  function pipeline(fn) {
    const { id } = history(fn);
    return passes(fn).map(({ name, machine, irChanged, incomplete }, index) => {
      const [before, after] = [true, false].map((side) => resultLines(handle.text(id, index, side)));
      return { name, machine, before, after, irChanged, ...(incomplete && { incomplete }) };
    });
  }

  return {
    format,
    functions,
    warnings,
    truncated,
    passes,
    text(fn, index, side = "after") {
      const { id, count } = history(fn);
      if (!Number.isInteger(index) || index < 0 || index >= count)
        throw check.wrong("index", `a pass of ${fn}, from 0 to ${count - 1}`, index);
      check.oneOf("side", side, ["before", "after"]);
      return handle.text(id, index, side === "before") ?? "";
    },
    toOptPipeline(selection = {}) {
      check.object("options", selection);
      if (selection.functions !== undefined) check.iterable("options.functions", selection.functions);
      return Object.fromEntries(Array.from(selection.functions ?? histories.keys(), (fn) => [fn, pipeline(fn)]));
    },
    dexPcs: () => Object.fromEntries(JSON.parse(handle.dexPcs())),
    close: () => handle.close(),
  };
}

/** @type {Api["compareDumps"]} */
async function compareDumps(baseline, candidate, options = {}) {
  check.source("baseline", baseline);
  check.source("candidate", candidate);
  const asked = formatOption(options);
  return new Map(
    JSON.parse(
      await withSources([baseline, candidate], options.signal, ([a, b], cancellation) =>
        native.compareDumps(a, b, asked, cancellation),
      ),
    ),
  );
}

module.exports = { compareDumps, openDump };
