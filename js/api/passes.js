"use strict";
/* Follows a difference through LLVM's passes. */

const fs = require("node:fs");
const path = require("node:path");
const native = require("../loader/native.js");
const check = require("./arguments.js");
const { abortError, inBackground, onAbort } = require("./background.js");
const { findTools, run } = require("./llvm-tools.js");

/** @typedef {import("../../index").PassOptions} Options */

/** scriptc's code generator leaves the SLP vectorizer off, and `opt` knows the generic processor only if it is told. */
const RELEASE = {
  pipeline: "default<O2>",
  opt: ["-mcpu=generic", "-vectorize-slp=false"],
  llc: ["-O2", "-relocation-model=pic"],
};

/** Printing is most of `llc`'s time. These spare it the lists of registers, and the passes that only analyse. */
const LEAN_PRINTING = ["-print-slotindexes=false", "-print-regmask-num-regs=0"];
const ANALYSIS =
  /domtree|domfrontier|-freq$|remark|^machine-(loops|cycles|trace-metrics)$|^(slotindexes|livestacks|virtregmap|liveregmatrix|edge-bundles|spill-code-placement|regallocscoringpass|stack-frame-layout)$|-analysis$/;

/** @type {(llc: string, flags: string[], signal: AbortSignal) => Promise<string[]>} */
async function leanPrinting(llc, flags, signal) {
  let listed = "";
  await run(llc, [...flags, "-debug-pass=Arguments", "-filetype=obj", "-o", "-"], {
    signal,
    onMessages: (bytes) => (listed += bytes),
  });
  const passes = Array.from(listed.matchAll(/ -(\S+)/g), (match) => match[1]).filter((name) => !ANALYSIS.test(name));
  // Some passes have no such name, and the empty one stands for those.
  return [...LEAN_PRINTING, "-filter-passes=", ...[...new Set(passes)].map((name) => `-filter-passes=${name}`)];
}

function hostTarget() {
  const processor = process.arch === "arm64" ? "aarch64" : "x86_64";
  return `${processor}-${{ darwin: "apple-macosx14.0.0", win32: "pc-windows-msvc" }[String(process.platform)] ?? "unknown-linux-gnu"}`;
}

/** A folder stands for its one module. @param {string} place */
function moduleAt(place) {
  if (!fs.statSync(place, { throwIfNoEntry: false })?.isDirectory()) return place;
  const modules = fs.readdirSync(place).filter((name) => name.endsWith(".ll"));
  if (modules.length === 1) return path.join(place, modules[0]);
  throw Object.assign(new Error(`${place}: holds ${modules.length} .ll files; name one`), {
    code: "ERR_INVALID_ARG_VALUE",
  });
}

/** The gate leaves the executable beside its module. @param {string} module */
const executableBeside = (module) =>
  ["program", "program.exe"]
    .map((name) => path.join(path.dirname(module), name))
    .find((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile()) ?? null;

/** A later setting replaces an earlier one, since LLVM refuses some twice. @type {(defaults: string[], given?: string[]) => string[]} */
function withDefaults(defaults, given = []) {
  const name = (/** @type {string} */ flag) => flag.replace(/^-+|=.*/g, "").replace(/^O\d$/, "O");
  return [...defaults.filter((flag) => !given.some((it) => name(it) === name(flag))), ...given];
}

/** @param {Options} options */
function checkOptions(options) {
  check.object("options", options);
  check.signal("options.signal", options.signal);
  for (const name of /** @type {const} */ (["llvm", "target", "pipeline"]))
    if (options[name] !== undefined) check.path(`options.${name}`, options[name]);
  for (const name of /** @type {const} */ (["functions", "optFlags", "llcFlags"])) {
    if (options[name] !== undefined) check.array(`options.${name}`, options[name]);
    options[name]?.forEach((item, index) => check.path(`options.${name}[${index}]`, item));
  }
  if (options.pass !== undefined) check.count("options.pass", options.pass);
  if (options.executables !== undefined)
    for (const side of /** @type {const} */ (["baseline", "candidate"]))
      check.path(`options.executables.${side}`, options.executables?.[side]);
}

/**
 * @param {import("../loader/native-types").Replay} replay
 * @param {string[]} paths
 * @param {Options} options
 * @param {AbortSignal} signal
 */
async function compileBoth(replay, paths, options, signal) {
  const tools = await findTools(options.llvm, signal);
  /** @type {[string | null, string[][], boolean]} */
  const [knownTarget, functions, isSettled] = JSON.parse(replay.settings());
  const target = options.target ?? knownTarget ?? hostTarget();
  const optFlags = withDefaults(
    [`-mtriple=${target}`, `-passes=${options.pipeline ?? RELEASE.pipeline}`, ...RELEASE.opt],
    options.optFlags,
  );
  const processor = optFlags.filter((flag) => /^-+m(cpu|attr)=/.test(flag));
  const llcFlags = withDefaults([...RELEASE.llc, ...processor], options.llcFlags);
  /** @type {Promise<string[]> | undefined} */
  let lean;
  /** @type {(module: string, side: number) => Promise<Buffer>} */
  async function compile(module, side) {
    // An empty list would print every function.
    const printing = ["-print-changed", ...[...functions[side], "."].map((name) => `-filter-print-funcs=${name}`)];
    const onMessages = (/** @type {Buffer} */ bytes) => replay.feed(side, bytes);
    const wholeLoops = tools.major >= 20 ? ["-print-loop-func-scope"] : [];
    try {
      const input = await run(tools.opt, [...optFlags, ...printing, ...wholeLoops, "-f", "-o", "-"], {
        signal,
        onMessages,
        input: replay.takeModule(side),
      });
      lean ??= leanPrinting(tools.llc, [...llcFlags, `-mtriple=${target}`], signal);
      return await run(tools.llc, [...llcFlags, ...printing, ...(await lean), "-filetype=obj", "-o", "-"], {
        signal,
        onMessages,
        input,
      });
    } catch (error) {
      const own = /** @type {NodeJS.ErrnoException} */ (error);
      if (own.code === "ERR_LLVM_FAILED") own.message = `${module}: ${own.message}${tools.advice}`;
      throw own;
    }
  }
  return {
    llvm: tools.version,
    commands: [
      ["opt", ...optFlags],
      ["llc", ...llcFlags],
    ],
    objects: isSettled ? null : await Promise.all(paths.map(compile)),
  };
}

/** @type {(baseline: string, candidate: string, options: Options & { hunks: import("../loader/native-types").Hunks, also?: string[] }) => Promise<import("../../index").PassReport>} */
async function follow(baseline, candidate, options) {
  const { functions, pass, hunks, also, signal } = options;
  const paths = [baseline, candidate].map(moduleAt);
  const executables = options.executables
    ? [options.executables.baseline, options.executables.candidate]
    : paths.map(executableBeside);
  const question = JSON.stringify({ functions, pass, hunks, also });
  const replay = await inBackground(signal, (cancellation) =>
    native.planPasses(paths, executables, question, cancellation),
  );
  if (typeof replay === "string") return { llvm: "", commands: [], ...JSON.parse(replay) };
  // One side's failure stops the other.
  const stopper = new AbortController();
  const forget = signal && onAbort(signal, () => stopper.abort());
  try {
    const { objects, ...rest } = await compileBoth(replay, paths, options, stopper.signal);
    if (!objects) return { ...rest, functions: [], others: [], notes: [] };
    const [account, unfollowed] = JSON.parse(
      await inBackground(signal, (cancellation) => replay.account(objects[0], objects[1], cancellation)),
    );
    // A pass can carry a difference into a callee, or through a pointer.
    if (unfollowed.length > 0 && !also)
      return await follow(baseline, candidate, { ...options, also: unfollowed.sort() });
    return { ...rest, ...account };
  } catch (error) {
    throw signal?.aborted ? abortError(signal) : error;
  } finally {
    stopper.abort();
    forget?.();
  }
}

/** @type {typeof import("../../index").comparePasses} */
async function comparePasses(baseline, candidate, options = {}) {
  check.path("baseline", baseline);
  check.path("candidate", candidate);
  checkOptions(options);
  return follow(baseline, candidate, { ...options, hunks: options.full ? "full" : "cut" });
}

module.exports = { comparePasses, follow };
