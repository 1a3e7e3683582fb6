/* node bench/dump-inputs.mjs <classes.cfg> <Racket dump> <directory>
 * Writes large dumps: two by repeating a sample under new names, and two from Node and clang. */

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { repeat } from "./measure.mjs";

const [cfgSample, racketSample, directory] = process.argv.slice(2);
const output = (/** @type {string} */ name) => path.join(directory, name);

/** @type {(text: string, bytes: number, pattern: RegExp) => string} */
const grown = (text, bytes, pattern) =>
  repeat(Math.ceil(bytes / text.length), (copy) => text.replace(pattern, `$&c${copy}`));

fs.mkdirSync(directory, { recursive: true });
const cfg = fs.readFileSync(cfgSample, "utf8");
const methods = cfg.indexOf("begin_compilation", 1);
fs.writeFileSync(
  output("classes.cfg"),
  cfg.slice(0, methods) + grown(cfg.slice(methods), 45e6, /^begin_compilation\n {2}name "/gm),
);
const instructions = repeat(
  40_000,
  (n) => `      0 1 i${n} Add dex_pc:${n} <|@\n0x${(4 * n).toString(16).padStart(8, "0")}: 0b010020\tadd w0, w1, w1\n`,
);
const graph = `begin_cfg\n  name "disassembly (after)"\n  begin_block\n    begin_HIR\n${instructions}    end_HIR\n  end_block\nend_cfg\n`;
fs.writeFileSync(
  output("one-method.cfg"),
  `${cfg.slice(0, methods)}begin_compilation\n  name "void Long.run()"\nend_compilation\n${graph}`,
);
fs.writeFileSync(
  output("racket.txt"),
  grown(fs.readFileSync(racketSample, "utf8"), 60e6, /compile-linklet: module: \(?/g),
);

const statements = repeat(190, (n) => `if (point.x > ${n}) sum += norm(point) * ${n}.5; else sum -= point.y;\n`);
const script = `function norm(point) { return Math.sqrt(point.x * point.x + point.y * point.y); }
function hot(point) { let sum = 0; ${statements} return sum; }
%PrepareFunctionForOptimization(norm); %PrepareFunctionForOptimization(hot);
hot({ x: 999, y: 2 }); hot({ x: -1, y: 2 }); %OptimizeFunctionOnNextCall(hot); hot({ x: 1, y: 2 });`;
const flags = ["--allow-natives-syntax", "--trace-turbo", "--trace-turbo-filter=hot"];
execFileSync(process.execPath, [...flags, "-e", script], { cwd: directory });

const sample = path.join(import.meta.dirname, "../__test__/fixtures/shapes.cc");
const args = [
  "-O2",
  "-DFACTOR=2",
  "-mllvm",
  "-print-before-all",
  "-mllvm",
  "-print-after-all",
  "-c",
  sample,
  "-o",
  output("shapes.o"),
];
execFileSync("clang++", args, { stdio: ["ignore", "ignore", fs.openSync(output("llvm.txt"), "w")] });
