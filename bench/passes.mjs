/* node bench/passes.mjs <LLVM's bin folder> <baseline dir> <candidate dir>
 * Times `comparePasses` on each program that differs, beside a plain `opt` and `llc` of both sides. */

import { execFileSync } from "node:child_process";
import path from "node:path";
import addon from "../index.js";
import { artifactPairs } from "../scripts/artifact-files.mjs";
import { medians, milliseconds, printHead, printRow } from "./measure.mjs";

const [llvm, baseline, candidate] = process.argv.slice(2);

printHead(["Program", "Functions", "As shipped", "opt and llc", "comparePasses", "Times as long"]);
for (const { paths } of artifactPairs(baseline, candidate).filter(({ kind }) => kind === "llvm")) {
  const follow = () => addon.comparePasses(paths[0], paths[1], { llvm });
  const { functions, commands } = await follow();
  if (functions.length === 0) continue;
  const [opt, llc] = commands.map(([tool, ...flags]) => ({ tool: path.join(llvm, tool), flags }));
  const compile = (/** @type {string} */ module) => {
    const input = execFileSync(opt.tool, [...opt.flags, module, "-f", "-o", "-"], { maxBuffer: Infinity });
    execFileSync(llc.tool, [...llc.flags, "-filetype=obj", "-o", "-"], { input, maxBuffer: Infinity });
  };
  const [plain, ours] = await medians([() => paths.forEach(compile), follow], 3);
  const shipped = functions.filter((it) => !Object.values(it.matchesShipped).includes(false)).length;
  printRow([
    path.basename(path.dirname(paths[0])),
    functions.length,
    shipped,
    milliseconds(plain),
    milliseconds(ours),
    (ours / plain).toFixed(1),
  ]);
}
