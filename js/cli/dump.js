"use strict";
/* The command on one pass dump: its passes, the text after one, or what is at a pc. */

const { openDump } = require("../api/dumps.js");
const { counted } = require("./words.js");
const { UsageError } = require("./options.js");

/** @typedef {import("./options.js").Options} Options */
/** @typedef {import("./terminal.js").Styles} Styles */

/**
 * @param {Options} options
 * @param {number} pc
 * @param {Styles} style
 */
async function describePc(options, pc, style) {
  const trace = await require("../api/trace.js").openTrace(options.paths[0]);
  const resolved = trace.resolvePc(pc);
  if (resolved.kind === null)
    throw new Error(`${options.paths[0]}: offset ${pc} is outside the code (${trace.codeSize ?? 0} bytes)`);
  if (options.json) return JSON.stringify({ version: 1, function: trace.function, pc, ...resolved });
  const rows = [
    ["instructions", resolved.instructions.join(", ")],
    ["blocks", resolved.blocks.map((block) => `B${block}`).join(", ")],
    ["nodes", resolved.nodes.join(", ")],
    ...resolved.stacks.map((stack) => ["source", stack]),
  ];
  const details = rows
    .filter(([, value]) => value)
    .map(([label, value]) => `  ${style.dim(label.padEnd(13))}${style.plain(value)}`);
  return [`${style.bold(trace.function)}+0x${pc.toString(16)}  ${resolved.kind}`, ...details].join("\n");
}

/**
 * @param {Options} options
 * @param {Styles} style
 */
async function describe(options, style) {
  if (options.pc !== undefined) return describePc(options, options.pc, style);
  const dump = await openDump(options.paths[0]).catch((error) => {
    throw ["ERR_UNKNOWN_KIND", "EISDIR"].includes(error.code)
      ? new UsageError(`${error.message}; to compare it, give a candidate too`)
      : error;
  });
  const names = dump.functions.includes(options.filter)
    ? [options.filter]
    : dump.functions.filter((name) => name.includes(options.filter));
  if (options.pass !== undefined) {
    if (names.length !== 1)
      throw new UsageError(`--pass needs a --filter that names one function, and ${names.length} match`);
    const text = dump.text(names[0], options.pass);
    return options.json
      ? JSON.stringify({ version: 1, text })
      : text
          .split("\n")
          .map((line) => style.plain(line.replaceAll("\t", "    ")))
          .join("\n");
  }
  const { format, warnings, truncated } = dump;
  const functions = names.map((name) => ({ name, passes: dump.passes(name) }));
  if (options.json) return JSON.stringify({ version: 1, format, truncated, warnings, functions });
  const lines = [
    `${format} dump, ${counted(names.length, "function")}; * marks a pass that changed something`,
    ...warnings.map(style.yellow),
  ];
  for (const { name, passes } of functions) {
    lines.push(
      "",
      `${style.bold(name)}  ${passes.filter((pass) => pass.irChanged).length} of ${passes.length} changed it`,
    );
    passes.forEach((pass, index) => {
      const text = `${String(index).padStart(5)} ${pass.irChanged && !pass.incomplete ? "*" : " "} ${pass.name}${pass.incomplete ? " (incomplete)" : ""}`;
      lines.push(pass.irChanged ? style.plain(text) : style.dim(text));
    });
  }
  return lines.join("\n");
}

module.exports = { describe };
