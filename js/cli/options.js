"use strict";
/* The command line. */

const fs = require("node:fs");
const path = require("node:path");
const { parseArgs } = require("node:util");

const HELP = `Tells what really changed between two compiler builds.

Usage
  zero-cost-compare <baseline> <candidate>   two files, or two directories
  zero-cost-compare <dir>                    the gate's --keep folder, with baseline/ and candidate/
  zero-cost-compare <dump>                   list the passes of one pass dump

It reads scriptc IR, LLVM text, executables, object files, archives, cachegrind and callgrind
profiles, and pass dumps of LLVM, TurboFan, dex2oat and Racket. Other files compare as bytes.

Options
  --group <which>   one cause, by its number or id, with all its sites and effects
  --stage <kind>    only ir, llvm, binary, profile or dump
  --filter <text>   only programs and functions with the text in a name, and hunks that have it
  --show <what>     also list noise, unresolved or sizes (separated by commas), or all
  --full            every program, unit and hunk, uncut, with context and positions
  --json            print the result as JSON
  --html <file>     also write the report as one self-contained page
  --markdown <file> also write a summary for a pull request
  --pc <offset>     with a TurboFan trace: resolve a code offset, such as 76 or 0x4c
  -h, --help        -V, --version

Which pass (runs LLVM's opt and llc on two modules, or reads two dumps)
  --passes              where each changed function's difference appears, grows and goes
  --pass <index>        the hunks after that pass; with one dump, one function's text
  --program <name>      which program of two trees; by default the smallest that differs
  --llvm <dir>          where opt and llc are; by default on PATH
  --target <triple>     --pipeline <passes>     --opt-flag=<flag>     --llc-flag=<flag>
                        by default, those of scriptc's release build

The exit code (by default, only equal bytes pass)
  --ignore-noise                      noise and renames
  --accept <file>                     noise, and the causes in the file with their effects
  --write-accepted <file>             write the present causes to such a file
  --max-code-growth <percent>         fail if a program's code grows by more, even if accepted
  --max-instruction-growth <percent>  the same for the instructions that it runs

Examples
  zero-cost-compare keep --html report.html
  zero-cost-compare keep --group 1
  zero-cost-compare keep --group 1 --passes
  zero-cost-compare keep --accept accepted.txt --max-code-growth 1 --markdown summary.md
  zero-cost-compare old/main.ll new/main.ll --filter discount --full
  zero-cost-compare old/program new/program --show sizes,unresolved
  zero-cost-compare old.dump new.dump          the first pass in which each function diverges
  zero-cost-compare turbo-hot-0.json --pc 0x4c

Exit code: 0 if it passes, 1 if not, 2 for an error.`;

const SHOWABLE = ["noise", "unresolved", "sizes"];

const STAGES = ["ir", "llvm", "binary", "profile", "dump"];

class UsageError extends Error {}

/**
 * @param {string} flag
 * @param {string | undefined} text
 */
function wholeNumber(flag, text) {
  if (text !== undefined && !/^(\d+|0x[\da-f]+)$/i.test(text))
    throw new UsageError(`${flag} takes a whole number, not "${text}"`);
  return text === undefined ? undefined : Number(text);
}

/**
 * @param {string} flag
 * @param {string | undefined} text
 */
function percentage(flag, text) {
  if (text !== undefined && !/^-?(\d{1,9}\.?\d*|\.\d+)%?$/.test(text))
    throw new UsageError(`${flag} takes a number of percent, such as 0.5, not "${text}"`);
  return text === undefined ? undefined : Number.parseFloat(text);
}

/** The gate leaves one folder that holds both sides. @param {string[]} paths */
function withBothSides(paths) {
  if (paths.length !== 1 || !fs.statSync(paths[0], { throwIfNoEntry: false })?.isDirectory()) return paths;
  const sides = ["baseline", "candidate"].map((side) => path.join(paths[0], side));
  const missing = sides.find((side) => !fs.existsSync(side));
  if (missing)
    throw new UsageError(`${paths[0]} has no ${path.basename(missing)}/; to compare it, give a candidate too`);
  return sides;
}

/** @param {string[]} args */
function parseFlags(args) {
  try {
    return parseArgs({
      args,
      allowPositionals: true,
      options: {
        show: { type: "string", multiple: true },
        group: { type: "string" },
        stage: { type: "string" },
        filter: { type: "string" },
        full: { type: "boolean" },
        "ignore-noise": { type: "boolean" },
        json: { type: "boolean" },
        html: { type: "string" },
        markdown: { type: "string" },
        accept: { type: "string" },
        "write-accepted": { type: "string" },
        "max-code-growth": { type: "string" },
        "max-instruction-growth": { type: "string" },
        pass: { type: "string" },
        passes: { type: "boolean" },
        program: { type: "string" },
        llvm: { type: "string" },
        target: { type: "string" },
        pipeline: { type: "string" },
        "opt-flag": { type: "string", multiple: true },
        "llc-flag": { type: "string", multiple: true },
        pc: { type: "string" },
        help: { type: "boolean", short: "h" },
        version: { type: "boolean", short: "V" },
      },
    });
  } catch (error) {
    throw new UsageError(/** @type {Error} */ (error).message.split(/\.\s/)[0]);
  }
}

/** @param {string[]} args */
function parse(args) {
  const { values, positionals } = parseFlags(args);
  const paths = values.help || values.version ? [] : withBothSides(positionals);
  const forPairs = /** @type {const} */ ([
    "html",
    "markdown",
    "accept",
    "write-accepted",
    "max-code-growth",
    "max-instruction-growth",
  ]);
  const empty = forPairs.find((flag) => values[flag] === "");
  if (empty) throw new UsageError(`--${empty} has an empty value`);
  const show = new Set((values.show ?? []).flatMap((list) => (list === "all" ? SHOWABLE : list.split(","))));
  for (const what of show)
    if (!SHOWABLE.includes(what)) throw new UsageError(`--show takes ${SHOWABLE.join(", ")} or all, not "${what}"`);
  if (values.stage !== undefined && !STAGES.includes(values.stage))
    throw new UsageError(`--stage takes ${STAGES.join(", ")}, not "${values.stage}"`);
  const [pass, pc] = [wholeNumber("--pass", values.pass), wholeNumber("--pc", values.pc)];
  const passes = paths.length === 2 && (values.passes || pass !== undefined);
  if (!values.help && !values.version) {
    if (paths.length < 1 || paths.length > 2) throw new UsageError("give a baseline and a candidate, or one pass dump");
    if (paths.length === 2 && pc !== undefined) throw new UsageError("--pc takes one trace, not two paths");
    const misplaced = (paths.length === 1 || passes) && forPairs.find((flag) => values[flag]);
    if (misplaced)
      throw new UsageError(
        `--${misplaced} ${passes ? "does not go with --passes" : "takes a baseline and a candidate"}`,
      );
    if (values.passes && paths.length === 1) throw new UsageError("--passes takes a baseline and a candidate");
    const stray =
      !passes &&
      /** @type {const} */ (["program", "llvm", "target", "pipeline", "opt-flag", "llc-flag"]).find(
        (flag) => values[flag],
      );
    if (stray) throw new UsageError(`--${stray} goes with --passes`);
  }
  const { filter = "", full = false, json = false, html, help, version, group, stage } = values;
  return {
    paths,
    show,
    filter,
    group,
    stage,
    listsUnits: Boolean(full || filter || group || stage || show.size),
    full,
    json,
    html,
    pass,
    passes,
    program: values.program,
    replay: {
      llvm: values.llvm,
      target: values.target,
      pipeline: values.pipeline,
      optFlags: values["opt-flag"],
      llcFlags: values["llc-flag"],
    },
    pc,
    help,
    version,
    markdown: values.markdown,
    writeAccepted: values["write-accepted"],
    policy: {
      accept: values.accept,
      ignoreNoise: values["ignore-noise"],
      maxCodeGrowth: percentage("--max-code-growth", values["max-code-growth"]),
      maxInstructionGrowth: percentage("--max-instruction-growth", values["max-instruction-growth"]),
    },
  };
}

/** @typedef {ReturnType<typeof parse>} Options */

module.exports = { HELP, UsageError, parse };
