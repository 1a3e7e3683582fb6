/* node bench/explain.mjs <script> <pair>...
 * Times `explain` beside what engineers use without it: llvm-diff, objdump with diff, or the script. */

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import addon from "../index.js";
import { artifactPairs } from "../scripts/artifact-files.mjs";
import { medians, milliseconds, peakMemory, printHead, printRow, size } from "./measure.mjs";

const [scriptPath, ...pairs] = process.argv.slice(2);
/** @type {typeof addon} */
const script = await import(pathToFileURL(scriptPath).href);

/** Past this size llvm-diff takes minutes and many gigabytes. */
const LARGEST_FOR_LLVM_DIFF = 200e6;

/** @type {(program: string, args: string[]) => void} */
function run(program, args) {
  const { error, status } = spawnSync(program, args, { stdio: "ignore" });
  if (error || Number(status) > 1) throw error ?? new Error(`${program} exited with ${status}`);
}

/** @type {(kind: string, paths: string[]) => [name: string, work: () => unknown]} */
function rival(kind, paths) {
  if (kind === "binary") {
    const listing = path.join(os.tmpdir(), `objdump-${process.pid}`);
    const steps = 'objdump -d "$1" >"$0.a" && objdump -d "$2" >"$0.b" && { diff "$0.a" "$0.b"; rm "$0".[ab]; }';
    return ["objdump and diff", () => run("sh", ["-c", steps, listing, ...paths])];
  }
  if (kind === "llvm" && fs.statSync(paths[0]).size < LARGEST_FOR_LLVM_DIFF)
    return ["llvm-diff", () => run("llvm-diff", paths)];
  const [a, b] = paths.map((file) => fs.readFileSync(file));
  return ["script", () => script.compareArtifact(kind === "ir" ? "ir" : "llvm", a, b)];
}

printHead(["Kind", "Input", "Beside", "Its time", "explain", "Times faster", "Peak of the process"]);
for (const pair of pairs)
  for (const { kind, paths } of artifactPairs(path.join(pair, "baseline"), path.join(pair, "candidate"))) {
    if (kind === "profile" || !kind.includes(process.env.ONLY ?? "")) continue;
    const [name, work] = rival(kind, paths);
    const [theirs, ours] = await medians([work, () => addon.explain(paths[0], paths[1])], 3);
    const input = `${path.basename(pair)}, ${size(fs.statSync(paths[0]).size)}`;
    printRow([
      kind,
      input,
      name,
      milliseconds(theirs),
      milliseconds(ours),
      (theirs / ours).toFixed(1),
      peakMemory("explain", paths),
    ]);
  }
