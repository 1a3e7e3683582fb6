/* npm run parity -- <script> <baseline dir> <candidate dir>
 * Makes the gate's calls on every artifact with both a script and the addon, and lists those that differ. */

import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { inspect, isDeepStrictEqual } from "node:util";
import addon from "../index.js";
import terminal from "../js/cli/terminal.js";
import { artifactPairs, nmText } from "./artifact-files.mjs";

/** @typedef {typeof addon} Api */
/** @typedef {Record<string, (api: Api) => unknown>} Calls */

/** Results that differ where the script is wrong. `docs/differences.md` explains each. */
const DELIBERATE = {
  holder: "holder: the script looks at the first differing byte only, and is misled by thread-locals",
  names: "symbols that share a name: the script keeps only the last",
  mangled: "C++ and Rust functions: the script does not count them",
  callgrind: "callgrind's format: the script cannot read it",
};

/**
 * @param {string} kind
 * @param {string[]} paths
 * @returns {Calls}
 */
function callsFor(kind, paths) {
  const [a, b] = paths.map((file) => fs.readFileSync(file));
  if (kind === "ir" || kind === "llvm") {
    /** @type {(api: Api, bytes: Buffer) => import("../index.js").Units} */
    const units = (api, bytes) => {
      const { order, hashes, module } = api[`${kind}Units`](bytes);
      return { order, hashes, module };
    };
    return {
      compareArtifact: (api) => api.compareArtifact(kind, a, b),
      [`${kind}Units`]: (api) => [units(api, a), units(api, b)],
      compareUnits: (api) => api.compareUnits(units(api, a), units(api, b)),
    };
  }
  if (kind === "binary") {
    const texts = paths.map(nmText);
    return {
      compareExecutables: (api) => api.compareExecutables(a, b, texts[0], texts[1]),
      parseNm: (api) => texts.map((text) => api.parseNm(text)),
      dynamicTierSymbols: (api) => texts.map((text) => api.dynamicTierSymbols(api.definedFunctionNames(text))),
    };
  }
  const keep = paths.map((file, side) => {
    const program = path.join(path.dirname(file), "program");
    const inProfile = () => Array.from(String([a, b][side]).matchAll(/^fn=(.*)$/gm), (match) => match[1]);
    return new Set(fs.existsSync(program) ? addon.definedFunctionNames(nmText(program)) : inProfile());
  });
  /** @param {Api} api */
  const counts = (api) => [a, b].map((bytes, side) => api.cachegrindCounts(String(bytes), keep[side]));
  return { cachegrindCounts: counts };
}

/** @param {() => unknown} work */
function outcome(work) {
  try {
    return work();
  } catch (error) {
    return { throws: /** @type {Error} */ (error).message };
  }
}

/**
 * The paths at which two results differ, with both values.
 * @param {unknown} theirs
 * @param {unknown} ours
 * @returns {Generator<{ at: string, theirs: unknown, ours: unknown }>}
 */
function* differences(theirs, ours, at = "") {
  if (isDeepStrictEqual(theirs, ours)) return;
  const [a, b] = [theirs, ours].map((value) => (value instanceof Map ? Object.fromEntries(value) : value));
  const isList = /^\.(added|removed|resized|changed)$/.test(at);
  if (isList || typeof a !== "object" || typeof b !== "object" || !a || !b) return yield { at, theirs, ours };
  for (const key of new Set([...Object.keys(a), ...Object.keys(b)])) yield* differences(a[key], b[key], `${at}.${key}`);
}

/**
 * @param {string} call
 * @param {{ at: string, theirs: unknown, ours: unknown }} difference
 * @param {string[]} paths
 */
function deliberate(call, { at, theirs, ours }, paths) {
  if (path.basename(paths[0]).startsWith("callgrind")) return DELIBERATE.callgrind;
  if (call === "cachegrindCounts") return theirs === undefined && /::|\(|</.test(at) ? DELIBERATE.mangled : null;
  if (call !== "compareExecutables") return null;
  if (at === ".holder" || (at === ".first" && [theirs, ours].every((first) => String(first).startsWith("byte"))))
    return DELIBERATE.holder;
  const repeated = new Set();
  for (const file of paths) {
    const seen = new Set();
    for (const { name } of addon.parseNm(nmText(file))) (seen.has(name) ? repeated : seen).add(name);
  }
  if (at === ".first")
    return [theirs, ours].some((first) => repeated.has(String(first).split(" ")[1])) ? DELIBERATE.names : null;
  const unique = (/** @type {unknown} */ list) =>
    Array.isArray(list) ? list.filter((it) => !repeated.has(it.name ?? it)) : list;
  return isDeepStrictEqual(unique(theirs), unique(ours)) ? DELIBERATE.names : null;
}

/** @param {unknown} value */
const show = (value) => inspect(value, { breakLength: Infinity, maxArrayLength: 4, maxStringLength: 100 });

/**
 * What the script exports, or has in one of our tables, and we lack. Its own file must keep those.
 * @param {Record<string, unknown>} script
 */
function lacking(script) {
  /** @type {Record<string, unknown>} */
  const ours = addon;
  /** @param {unknown} table */
  const entries = (table) => (table instanceof Map || table instanceof Set || Array.isArray(table) ? [...table] : []);
  return Object.entries(script).flatMap(([name, value]) => {
    // Node gives a CommonJS module this export.
    if (name === "module.exports") return [];
    if (!(name in ours)) return [`the export ${name}`];
    const known = entries(ours[name]);
    const missing = entries(value).filter((entry) => !known.some((it) => isDeepStrictEqual(it, entry)));
    return missing.map((entry) => `${show(entry)} in ${name}`);
  });
}

/** @param {string[]} args */
async function main(args) {
  if (args.length !== 3) throw new Error("usage: npm run parity -- <script> <baseline dir> <candidate dir>");
  const [scriptPath, baseline, candidate] = args.map((argument) => path.resolve(process.env.INIT_CWD ?? "", argument));
  /** @type {Api} */
  const script = await import(pathToFileURL(scriptPath).href);
  const pairs = artifactPairs(baseline, candidate);
  if (pairs.length === 0)
    throw new Error(`${baseline} and ${candidate} share no *.ll, *.ir.json, program or cachegrind.out`);
  const toKeep = lacking(script);
  for (const what of toKeep) console.log(terminal.plain(`KEEP  ${what}: the addon lacks it`));
  const tally = { same: 0, deliberate: 0, different: 0 };
  for (const { name, kind, paths } of pairs)
    for (const [call, work] of Object.entries(callsFor(kind, paths))) {
      const found = [
        ...differences(
          outcome(() => work(script)),
          outcome(() => work(addon)),
        ),
      ];
      const reasons = found.map((difference) => deliberate(call, difference, paths));
      tally[found.length === 0 ? "same" : reasons.includes(null) ? "different" : "deliberate"]++;
      const lines = found.map(({ at, theirs, ours }, index) => {
        const [label, why] = reasons[index] ? ["deliberate", ` (${reasons[index]})`] : ["DIFFERENT", ""];
        return `${label}  ${name}  ${call}${at}: script ${show(theirs)}, addon ${show(ours)}${why}`;
      });
      for (const line of lines.sort().slice(0, 10)) console.log(terminal.plain(line));
      if (lines.length > 10) console.log(`… and ${lines.length - 10} more in that call`);
    }
  console.log(
    `${pairs.length} pairs: ${tally.same} calls agree, ${tally.deliberate} differ deliberately, ${tally.different} differ otherwise`,
  );
  if (toKeep.length > 0) console.log(`${toKeep.length} exports or table entries must stay in the script`);
  return Number(tally.different > 0);
}

process.exitCode = await main(process.argv.slice(2)).catch((error) => {
  console.error(terminal.plain(error.message));
  return 2;
});
