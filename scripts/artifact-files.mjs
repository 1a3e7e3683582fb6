/* Finds artifacts on disk for the parity check and the benchmarks. */

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

/**
 * The kind of artifact that a file is, by the names that the gate gives them.
 * @param {string} file
 */
export function kindOf(file) {
  const name = path.basename(file);
  if (name.endsWith(".ir.json")) return "ir";
  if (name.endsWith(".ll")) return "llvm";
  if (/^(cache|call)grind\.out/.test(name)) return "profile";
  return /^program(\.exe)?$/.test(name) ? "binary" : null;
}

/**
 * The artifacts that both directories hold at the same relative path.
 * @param {string} baseline
 * @param {string} candidate
 */
export function artifactPairs(baseline, candidate) {
  const names = fs.readdirSync(baseline, { recursive: true, encoding: "utf8" }).sort();
  return names.flatMap((name) => {
    const [kind, paths] = [kindOf(name), [path.join(baseline, name), path.join(candidate, name)]];
    const inBoth = kind && paths.every((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
    return inBoth ? [{ name, kind, paths }] : [];
  });
}

/** @param {string} program */
export function runNm(program) {
  const args = process.platform === "darwin" ? [program] : ["-S", program];
  const nm = spawnSync("nm", args, { encoding: "utf8", maxBuffer: 2 ** 29 });
  if (nm.status !== 0) throw new Error(`nm ${program}: ${nm.error?.message ?? nm.stderr}`);
  return nm.stdout;
}

/**
 * The saved `<program>.nm`, or else what `nm` prints.
 * @param {string} program
 */
export const nmText = (program) =>
  fs.existsSync(`${program}.nm`) ? fs.readFileSync(`${program}.nm`, "utf8") : runNm(program);
