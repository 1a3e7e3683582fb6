"use strict";
/* The command line. */

const { parseArgs } = require("node:util");

const HELP = `Tells what really changed between two compiler builds.

Usage
  zero-cost-compare <baseline> <candidate>   two files, or two directories
  zero-cost-compare <dump>                   list the passes of one pass dump

It reads scriptc IR, LLVM text, executables, object files, archives, cachegrind and callgrind
profiles, and pass dumps of LLVM, TurboFan, dex2oat and Racket. Other files compare as bytes.

Options
  --group <which>   one cause, by its number or id, with all its sites and effects
  --stage <kind>    only ir, llvm, binary, profile or dump
  --filter <text>   only programs and functions with the text in a name, and hunks that have it
  --show <what>     also list noise, unresolved or sizes (separated by commas), or all
  --full            every program, unit and hunk, uncut, with context and positions
  --ignore-noise    exit 0 when nothing but noise and renames differs
  --json            print the result as JSON
  --html <file>     also write the report as one self-contained page
  --pass <index>    with a dump and one function: print the text after that pass
  --pc <offset>     with a TurboFan trace: resolve a code offset, such as 76 or 0x4c
  -h, --help        -V, --version

Examples
  zero-cost-compare keep/baseline keep/candidate --html report.html
  zero-cost-compare keep/baseline keep/candidate --group 1
  zero-cost-compare old/main.ll new/main.ll --filter discount --full
  zero-cost-compare old/program new/program --show sizes,unresolved
  zero-cost-compare old.dump new.dump          the first pass in which each function diverges
  zero-cost-compare turbo-hot-0.json --pc 0x4c

Exit code: 0 for identical bytes, 1 for a difference, 2 for an error.`;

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
        pass: { type: "string" },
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
  const { values, positionals: paths } = parseFlags(args);
  const show = new Set((values.show ?? []).flatMap((list) => (list === "all" ? SHOWABLE : list.split(","))));
  for (const what of show)
    if (!SHOWABLE.includes(what)) throw new UsageError(`--show takes ${SHOWABLE.join(", ")} or all, not "${what}"`);
  if (values.stage !== undefined && !STAGES.includes(values.stage))
    throw new UsageError(`--stage takes ${STAGES.join(", ")}, not "${values.stage}"`);
  const [pass, pc] = [wholeNumber("--pass", values.pass), wholeNumber("--pc", values.pc)];
  if (!values.help && !values.version) {
    if (paths.length < 1 || paths.length > 2) throw new UsageError("give a baseline and a candidate, or one pass dump");
    if (paths.length === 2 && (pass ?? pc) !== undefined)
      throw new UsageError("--pass and --pc take one dump, not two paths");
    if (paths.length === 1 && values.html) throw new UsageError("--html takes a baseline and a candidate");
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
    pc,
    help,
    version,
    ignoreNoise: values["ignore-noise"] ?? false,
  };
}

/** @typedef {ReturnType<typeof parse>} Options */

module.exports = { HELP, UsageError, parse };
