/* Fails if a Rust file imports from a later layer than its own, or if files import each other in a circle. */

import fs from "node:fs";
import path from "node:path";

const LAYERS = ["base", "model", "formats", "gate", "explain", "report", "node"];

const root = process.argv[2] ?? path.join(import.meta.dirname, "../src");
const files = fs.readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".rs"));
const modules = new Map(files.map((file) => [file.replace(/([\\/]mod)?\.rs$/, "").replace(/[\\/]/g, "::"), file]));

/**
 * `a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`.
 * @param {string} tree
 * @returns {string[]}
 */
function flatten(tree) {
  const innermost = /([\w:]*)\{([^{}]*)\}/;
  while (innermost.test(tree))
    tree = tree.replace(innermost, (_, head, items) => items.replace(/[^,\s][^,]*/g, `${head}$&`));
  return tree.split(",").flatMap((item) => item.trim().split(/\s/)[0] || []);
}

/** @type {(module: string, text: string) => string[]} */
function importsOf(module, text) {
  const code = text.split("#[cfg(test)]\nmod tests")[0].replace(/\/\/.*/g, "");
  const used = Array.from(code.matchAll(/^\s*(?:pub )?use ([^;]+);/gm), (match) => flatten(match[1])).flat();
  const inline = code.replace(/^\s*(?:pub )?use [^;]+;/gm, "").match(/\b(?:crate|super)(?:::\w+)+/g) ?? [];
  return [...used, ...inline].flatMap((item) => {
    const parts = module.split("::");
    for (const part of item.split("::"))
      if (part === "crate") parts.length = 0;
      else if (part === "super") parts.pop();
      else if (modules.has([...parts, part].join("::"))) parts.push(part);
      else break;
    return parts.join("::") === module ? [] : parts.join("::");
  });
}

const imports = new Map(
  Array.from(modules, ([module, file]) => [
    module,
    new Set(importsOf(module, fs.readFileSync(path.join(root, file), "utf8").replaceAll("\r\n", "\n"))),
  ]),
);
const layer = (/** @type {string} */ module) => LAYERS.indexOf(module.split("::")[0]);
/** @type {string[]} */
const faults = [];
/** @type {Set<string>} */
const visited = new Set();

/** @type {(module: string, chain: string[]) => void} */
function visit(module, chain) {
  if (chain.includes(module)) faults.push(`a circle: ${[...chain.slice(chain.indexOf(module)), module].join(" → ")}`);
  if (visited.has(module)) return;
  visited.add(module);
  if (layer(module) < 0 && module !== "lib" && modules.has(module))
    faults.push(`${modules.get(module)} is in no layer`);
  for (const target of imports.get(module) ?? []) {
    if (layer(target) > layer(module))
      faults.push(`${modules.get(module)} imports ${target}, which is in a later layer`);
    visit(target, [...chain, module]);
  }
}

for (const module of modules.keys()) visit(module, []);
for (const fault of faults) console.error(`error: ${fault}`);
process.exitCode = Number(faults.length > 0);
