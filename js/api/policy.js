"use strict";
/* The gate's tables and verdicts. Tables are read on every call, so the gate can extend them. */

const check = require("./arguments.js");

/** @typedef {typeof import("../../index")} Api */

/** @param {string} words */
const dynamic = (words) => words.split(" ").map((word) => `scr_dyn_${word}`);

const DYNAMIC_TIER_PREFIXES = [
  "scr_js_",
  ...dynamic("obj_ find_ index_ key_"),
  "sc_dyn_key_",
  ...dynamic("property_ define_ descriptor_ own_ get_own_ prototype proxy_"),
  ...dynamic("call apply invoke construct function_apply fn_get this_get"),
  ...dynamic("add_ arithmetic to_numeric number_coerce string_coerce"),
];

const DYNAMIC_TIER_EXEMPT = new Map([["scr_dyn_obj_drop_keys", "L10"]]);

const DYNAMIC_WORKLOADS = new Set(
  `json-records cli-config http-api validate-errors regex-logs atomics-contended intern-table thread-slots
   typed-array-scan-workers log-summary inventory-report`
    .split(/\s+/)
    .map((workload) => `bench/${workload}`),
);

const CACHEGRIND_EXCLUDED = new Set(["scr_sa_pf_main", "scr_sa_prefault"]);

/** @type {Api["dynamicTierSymbols"]} */
function dynamicTierSymbols(names) {
  check.iterable("names", names);
  // One pattern tests all the prefixes in a single pass over a name.
  const inTier = new RegExp(`^(?:${["(?!)", ...DYNAMIC_TIER_PREFIXES.map(RegExp.escape)].join("|")})`);
  const found = new Set();
  for (const name of names) {
    if (typeof name !== "string") throw check.wrong("names[]", "a string", name);
    if (inTier.test(name) && !DYNAMIC_TIER_EXEMPT.has(name)) found.add(name);
  }
  return [...found].sort();
}

/** @type {Api["programVerdict"]} */
function programVerdict(program) {
  check.object("program", program);
  const { baseline, candidate, artifacts, allowed, required, runtimeOnly, nondeterministic = [], strict } = program;
  check.object("baseline", baseline);
  check.object("candidate", candidate);
  if (!baseline.ok || !candidate.ok) {
    const failsAlike = !baseline.ok && !candidate.ok && baseline.error === candidate.error;
    return failsAlike ? { verdict: "both-fail", fails: Boolean(required) } : { verdict: "build-error", fails: true };
  }
  check.object("artifacts", artifacts);
  check.array("nondeterministic", nondeterministic);
  const results = Object.entries(artifacts ?? {});
  for (const [kind, result] of results) check.object(`artifacts.${kind}`, result);
  const differing = results.filter(([, result]) => !result.identical).map(([kind]) => kind);
  if (differing.length === 0) return { verdict: "identical", fails: false };
  if (allowed) return { verdict: "allowed", fails: false };
  if (runtimeOnly && differing.every((kind) => kind === "exe"))
    return { verdict: "runtime-only", fails: Boolean(strict) };
  if (differing.every((kind) => nondeterministic.includes(kind)))
    return { verdict: "nondeterministic", fails: Boolean(strict) };
  return { verdict: "differs", fails: true };
}

module.exports = {
  CACHEGRIND_EXCLUDED,
  DYNAMIC_TIER_EXEMPT,
  DYNAMIC_TIER_PREFIXES,
  DYNAMIC_WORKLOADS,
  dynamicTierSymbols,
  programVerdict,
};
