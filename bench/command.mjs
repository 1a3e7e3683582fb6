/* node bench/command.mjs <script> <baseline dir> <candidate dir>
 * Times the command beside a bare Node, and beside the script and nm naming the differences. */

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { artifactPairs, runNm } from "../scripts/artifact-files.mjs";
import { medians, milliseconds, peakMemory, printHead, printRow } from "./measure.mjs";

const [scriptPath, baseline, candidate] = process.argv.slice(2);
/** @type {typeof import("../index.js")} */
const script = await import(pathToFileURL(scriptPath).href);
const pairs = artifactPairs(baseline, candidate);

/** @param {string[]} args */
const node = (...args) => spawnSync(process.execPath, args, { stdio: "ignore" });

function nameDifferences() {
  for (const { kind, paths } of pairs) {
    const [a, b] = paths.map((file) => fs.readFileSync(file));
    if (kind === "binary") script.compareExecutables(a, b, runNm(paths[0]), runNm(paths[1]));
    else if (kind === "ir" || kind === "llvm") script.compareArtifact(kind, a, b);
  }
}

const command = () => node(path.join(import.meta.dirname, "../js/cli/main.js"), baseline, candidate);
const times = await medians([() => node("-e", "0"), nameDifferences, command], pairs.length > 100 ? 1 : 21);
printHead(["Files", "node -e 0", "Script and nm", "Command", "Peak of the process"]);
printRow([pairs.length, ...times.map(milliseconds), peakMemory("compareDirectories", [baseline, candidate])]);
