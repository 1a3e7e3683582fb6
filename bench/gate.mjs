/* npm run bench -- <script> <pair>...
 * Times the gate's calls beside a comparison script. Each pair is a directory that holds
 * baseline/ and candidate/. */

import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import addon from "../index.js";
import { artifactPairs, nmText, runNm } from "../scripts/artifact-files.mjs";
import { medians, milliseconds, printHead, printRow, size } from "./measure.mjs";

/** @typedef {typeof addon} Api */

const [scriptPath, ...pairs] = process.argv
  .slice(2)
  .map((argument) => path.resolve(process.env.INIT_CWD ?? "", argument));
if (!scriptPath) {
  console.error("usage: npm run bench -- <script> [<directory with baseline/ and candidate/>...]");
  process.exit(2);
}
/** @type {Api} */
const script = await import(pathToFileURL(scriptPath).href);

/**
 * @param {string} call
 * @param {string} input
 * @param {(() => unknown)[]} works The script's, ours, and perhaps the floor.
 */
async function report(call, input, works) {
  if (!call.includes(process.env.ONLY ?? "")) return;
  const [theirs, ours, floor] = await medians(works, 5);
  printRow([call, input, milliseconds(theirs), milliseconds(ours), (theirs / ours).toFixed(1), milliseconds(floor)]);
}

/** @param {(api: Api) => unknown} work */
const both = (work) => [() => work(script), () => work(addon)];

/**
 * @param {"ir" | "llvm"} kind
 * @param {string} input
 * @param {string[]} paths
 */
async function textArtifacts(kind, input, paths) {
  const [a, b, copy] = [...paths, paths[0]].map((file) => fs.readFileSync(file));
  await report(`compareArtifact("${kind}")`, input, [
    ...both((api) => api.compareArtifact(kind, a, b)),
    () => a.equals(copy),
  ]);
  await report(
    `compareArtifact("${kind}"), identical`,
    input,
    both((api) => api.compareArtifact(kind, a, copy)),
  );
  await report(
    `${kind}Units`,
    input,
    both((api) => api[`${kind}Units`](a)),
  );
  const read = () => script.compareArtifact(kind, fs.readFileSync(paths[0]), fs.readFileSync(paths[1]));
  await report(`compareFiles, ${kind}`, input, [read, () => addon.compareFiles(paths[0], paths[1])]);
}

/**
 * @param {string} input
 * @param {string[]} paths
 */
async function executables(input, paths) {
  const [a, b, copy] = [...paths, paths[0]].map((file) => fs.readFileSync(file));
  const [nmA, nmB] = paths.map(nmText);
  await report("compareExecutables", input, [
    ...both((api) => api.compareExecutables(a, b, nmA, nmB)),
    () => a.equals(copy),
  ]);
  await report(
    "definedFunctionNames",
    input,
    both((api) => api.definedFunctionNames(nmA)),
  );
  await report(
    "parseNm",
    input,
    both((api) => api.parseNm(nmA)),
  );
  const read = () =>
    script.compareExecutables(fs.readFileSync(paths[0]), fs.readFileSync(paths[1]), runNm(paths[0]), runNm(paths[1]));
  await report("compareFiles, binary", input, [read, () => addon.compareFiles(paths[0], paths[1])]);
}

/**
 * @param {string} input
 * @param {string} file
 */
async function profile(input, file) {
  const text = fs.readFileSync(file, "utf8");
  const keep = new Set(Array.from(text.matchAll(/^fn=(.*)$/gm), (match) => match[1]));
  await report(
    "cachegrindCounts",
    input,
    both((api) => api.cachegrindCounts(text, keep)),
  );
}

printHead(["Call", "Input", "Script", "Addon", "Times faster", "Buffer.equals"]);
for (const pair of pairs.length > 0 ? pairs : [path.join(import.meta.dirname, "../examples/shop")])
  for (const { name, kind, paths } of artifactPairs(path.join(pair, "baseline"), path.join(pair, "candidate"))) {
    const input = `${path.basename(pair)}, ${size(fs.statSync(paths[0]).size)}`;
    if (kind === "ir" || kind === "llvm") await textArtifacts(kind, input, paths);
    else if (kind === "binary") await executables(input, paths);
    else if (name.includes("cachegrind")) await profile(input, paths[0]);
  }
const rows = Array.from({ length: 50 }, (_, row) => ({
  ratios: [0, 1, 2, 3, 4].map((n) => 1 + Math.sin(row * 5 + n) / 10),
}));
await report(
  "timeRatio",
  "50 rows of 5",
  both((api) => api.timeRatio(rows)),
);
