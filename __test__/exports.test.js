import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import api from "../index.js";
import native from "../js/loader/native.js";
import { ROOT, example, run, scratch } from "./support/run.js";

const file = scratch();
const INDEX = `${ROOT}/index.js`;
const bytes = Buffer.from("{}");

test("every export is typed, and loads by import and by export *", () => {
  const typed = fs
    .readdirSync(`${ROOT}/types`)
    .flatMap((name) => [
      ...fs.readFileSync(`${ROOT}/types/${name}`, "utf8").matchAll(/^export (?:function|const) (\w+)/gm),
    ]);
  const names = Object.keys(api).sort();
  expect([...new Set(typed.map((match) => match[1]))].sort()).toEqual(names);
  file("script.mjs", `export * from ${JSON.stringify(pathToFileURL(INDEX))}; export const median = () => "shadowed";`);
  const user = file(
    "user.mjs",
    `import * as all from "./script.mjs"; console.log(JSON.stringify([Object.keys(all), all.median()]));`,
  );
  const [keys, median] = JSON.parse(run(process.execPath, [user]));
  expect([keys.filter((key) => key !== "module.exports"), median]).toEqual([names, "shadowed"]);
});

test("works in several workers at once", async () => {
  const source = `const { parentPort, workerData } = require("node:worker_threads");
    require(${JSON.stringify(INDEX)}).compareFiles(...workerData).then((result) => parentPort.postMessage(result.first));`;
  const inWorker = () =>
    new Promise((resolve, reject) =>
      new Worker(source, { eval: true, workerData: example("main.ll") }).on("message", resolve).on("error", reject),
    );
  expect(await Promise.all([inWorker(), inWorker(), inWorker()])).toEqual(Array(3).fill("changed sc_f_discount"));
});

test("Node and its workers can exit with work in flight", () => {
  const start = `for (let i = 0; i < 50; i++) require(${JSON.stringify(INDEX)}).explain(...${JSON.stringify(example("main.ll"))});`;
  const main = `const worker = new (require("node:worker_threads").Worker)(${JSON.stringify(`${start} process.exit();`)}, { eval: true });
    worker.on("exit", () => setTimeout(() => { ${start} console.log("done"); process.exit(); }, 50));`;
  expect(run(process.execPath, ["-e", main])).toBe("done\n");
});

test.each([
  ["kind", "compareArtifact", "wasm", bytes, bytes],
  ["baseline", "compareArtifact", "ir", "text", bytes],
  ["candidate", "compareArtifact", "ir", bytes, null],
  ["candidateNm", "compareExecutables", bytes, Buffer.from("x"), "", undefined],
  ["bytes", "irUnits", 1],
  ["bytes", "llvmUnits"],
  ["bytes", "irFunctionSpans", []],
  ["baseline.order", "compareUnits", {}, {}],
  ["text", "parseNm", bytes],
  ["text", "definedFunctionNames", 7],
  ["source", "readSymbols", "a\0b"],
  ["offset", "elfOffsetToAddress", bytes, 0.5],
  ["names[]", "dynamicTierSymbols", [1]],
  ["keep", "cachegrindCounts", "", ["main"]],
  ["candidate", "compareCounts", new Map(), {}],
  ["result", "nmOutput", "program"],
  ["baseline", "programVerdict", {}],
  ["values[1]", "median", [1, "2"]],
  ["values", "geomean", 3],
  ["rows[0].ratios", "timeRatio", [{}]],
  ["resamples", "timeRatio", [], -1],
  ["baseline", "compareFiles", bytes, "b"],
  ["options.kind", "explain", bytes, bytes, { kind: "text" }],
  ["options.signal", "explain", bytes, bytes, { signal: true }],
  ["options.format", "openDump", bytes, { format: "gcc" }],
  ["candidate", "compareDumps", bytes],
  ["source", "openTrace", 1],
  ["options.onProgress", "compareDirectories", "a", "b", { onProgress: 1 }],
])("a wrong %s of %s is a TypeError that names it", async (argument, name, ...args) => {
  const error = await (async () => api[name](...args))().catch((thrown) => thrown);
  expect([error.name, error.message]).toEqual(["TypeError", expect.stringContaining(`"${argument}"`)]);
});

test("a panic is an error, on either kind of thread", async () => {
  expect(() => native.raisePanic(false)).toThrow(/internal error/);
  await expect(native.raisePanic(true)).rejects.toMatchObject({ code: "ERR_INTERNAL" });
});

test("the tables are read on every call", () => {
  api.DYNAMIC_TIER_PREFIXES.push("mine.");
  api.DYNAMIC_TIER_EXEMPT.set("scr_js_known", "L1");
  api.CACHEGRIND_EXCLUDED.add("idle");
  expect(api.dynamicTierSymbols(["scr_js_known", "scr_js_new", "mine.a", "mineXa", "mine.a"])).toEqual([
    "mine.a",
    "scr_js_new",
  ]);
  expect(api.cachegrindCounts("fn=idle\n1 5\nfn=main\n1 6\n", new Set(["idle", "main"]))).toEqual(
    new Map([["main", 6]]),
  );
});

test("results are fresh objects", () => {
  api.compareArtifact("ir", bytes, bytes).note = 1;
  expect(api.compareArtifact("ir", bytes, bytes)).toStrictEqual({ identical: true });
});
