/* node bench/dumps.mjs <directory of the original parsers> <dump>...
 * Times opening a dump and listing every function's passes. */

import fs from "node:fs";
import module from "node:module";
import path from "node:path";
import addon from "../index.js";
import { medians, milliseconds, printHead, printRow, size } from "./measure.mjs";

const [originals, ...files] = process.argv.slice(2);
const LOOKUPS = 2000;

/** What the originals import from their own projects. */
const HELPERS = `const assert = (holds) => { if (!holds) throw new Error("assertion failed"); }, anyToString = String;
  const console = { log() {} }, logger = console;
  const sortUnique = (list, order, equal) => list.sort(order).filter((item, index) => index === 0 || !equal(item, list[index - 1]));`;

/** @param {string} name */
function original(name) {
  const source = fs.readFileSync(path.join(originals, `${name}.ts`), "utf8").replace(/^import [^]*?from .*$/gm, "");
  return import(
    `data:text/javascript,${encodeURIComponent(HELPERS + Reflect.get(module, "stripTypeScriptTypes")(source))}`
  );
}

const { Dex2OatPassDumpParser } = await original("dex2oat-pass-dump-parser");
const { RacketPassDumpParser } = await original("racket-pass-dump-parser");
const { SourceResolver } = await original("source-resolver");

/** @param {string} text */
function resolveWithTurbolizer(text) {
  const [trace, resolver] = [JSON.parse(text), new SourceResolver()];
  resolver.setInlinings(trace.inlinings);
  resolver.setSources(trace.sources, trace.function);
  resolver.setNodePositionMap(trace.nodePositions);
  resolver.parsePhases(trace.phases);
  for (let pc = 0; pc < LOOKUPS; pc++) resolver.nodesForPCOffset(pc * 5);
}

/** @type {Partial<Record<string, (text: string) => unknown>>} */
const ORIGINALS = {
  dex2oat: (text) => new Dex2OatPassDumpParser().process(text),
  racket: (text) =>
    new RacketPassDumpParser().process(
      text.split("\n").map((line) => ({ text: line })),
      {},
      {},
    ),
  turbofan: resolveWithTurbolizer,
};

/** @param {string} file */
async function list(file) {
  const dump = await addon.openDump(file);
  for (const name of dump.functions) dump.passes(name);
  dump.close();
  return dump.format;
}

/** @param {string} file */
async function resolve(file) {
  const trace = await addon.openTrace(file);
  for (let pc = 0; pc < LOOKUPS; pc++) trace.resolvePc(pc * 5);
  trace.close();
}

printHead(["Format", "Input", "Original", "Addon", "Times faster", "GB/s"]);
for (const file of files) {
  const [format, bytes] = [await list(file), fs.statSync(file).size];
  const parse = ORIGINALS[format];
  const works = [
    () => (format === "turbofan" ? resolve : list)(file),
    ...(parse ? [() => parse(fs.readFileSync(file, "utf8"))] : []),
  ];
  const [ours, theirs] = await medians(works, 3);
  const ratio = theirs ? (theirs / ours).toFixed(1) : "";
  printRow([
    format,
    `${path.basename(file)}, ${size(bytes)}`,
    milliseconds(theirs),
    milliseconds(ours),
    ratio,
    (bytes / ours / 1e6).toFixed(1),
  ]);
}
