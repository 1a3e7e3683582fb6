"use strict";
/* A TurboFan trace. Each method checks its arguments and puts one question to the addon. */

const check = require("./arguments.js");
const { withSources } = require("./background.js");
const native = require("../loader/native.js");

/**
 * @param {string} name
 * @param {number} value
 */
function integer(name, value) {
  if (!Number.isSafeInteger(value)) throw check.wrong(name, "an integer", value);
  return value;
}

/**
 * @param {string} name
 * @param {number} value
 */
function id(name, value) {
  if (!Number.isInteger(value) || value < 0 || value >= 2 ** 32)
    throw check.wrong(name, "an id: a whole number, 0 or more", value);
  return value;
}

/** @param {import("../../index").SourcePosition} value */
function position(value) {
  check.object("position", value);
  return {
    scriptOffset: integer("position.scriptOffset", value.scriptOffset),
    inliningId: integer("position.inliningId", value.inliningId),
  };
}

/** @param {import("../../index").SourcePosition | import("../../index").BytecodePosition} value */
function anyPosition(value) {
  check.object("position", value);
  return "bytecodePosition" in value
    ? { bytecodePosition: integer("position.bytecodePosition", value.bytecodePosition) }
    : position(value);
}

/** @param {Iterable<number>} values */
const nodeIds = (values) => check.numbers("nodes", values).map((node) => id("nodes[]", node));

/** @type {typeof import("../../index").openTrace} */
async function openTrace(source, options = {}) {
  check.source("source", source);
  check.object("options", options);
  const handle = await withSources([source], options.signal, ([held], cancellation) =>
    native.openTrace(held, cancellation),
  );
  /**
   * @param {string} question
   * @param {unknown} argument One argument, or a list of several.
   */
  const ask = (question, argument) => JSON.parse(handle.query(JSON.stringify({ [question]: argument })));
  /** @type {import("../../index").TraceSummary} */
  const summary = ask("summary", []);
  /** @param {string} name */
  const phaseIndex = (name) => summary.phases.findIndex((phase) => phase.name === name);
  /** @param {string | number} phase */
  function indexOf(phase) {
    const index = typeof phase === "string" ? phaseIndex(phase) : phase;
    if (!Number.isInteger(index) || !summary.phases[index])
      throw check.wrong("phase", "the name or index of a phase", phase);
    return index;
  }
  return {
    ...summary,
    phaseIndex,
    phaseText: (phase) => ask("phaseText", indexOf(phase)),
    schedule: (phase = "schedule") => ask("schedule", indexOf(phase)),
    nodePosition: (node) => ask("nodePosition", id("node", node)),
    nodeBytecodePosition: (node) => ask("nodeBytecodePosition", id("node", node)),
    positionsOfNodes: (nodes) => ask("positionsOfNodes", nodeIds(nodes)),
    nodesAt: (positions) =>
      ask("nodesAt", Array.isArray(positions) ? positions.map(anyPosition) : [anyPosition(positions)]),
    inlineStack: (at) => ask("inlineStack", position(at)),
    inliningAt: (at) => ask("inliningAt", position(at)),
    inlinedPositions: (at) => ask("inlinedPositions", position(at)),
    translateToSource: (sourceId, at) => ask("translateToSource", [integer("sourceId", sourceId), position(at)]),
    positionAt: (sourceId, offset) =>
      ask("positionAt", [integer("sourceId", sourceId), integer("scriptOffset", offset)]),
    positionsInRange: (sourceId, start, end) =>
      ask("positionsInRange", [integer("sourceId", sourceId), integer("start", start), integer("end", end)]),
    positionsOnLine: (line, sourceId = -1) => ask("positionsOnLine", [id("line", line), integer("sourceId", sourceId)]),
    nodeInstructions: (node) => ask("nodeInstructions", id("node", node)),
    blockInstructions: (block) => ask("blockInstructions", id("block", block)),
    instructionPcs: (instruction) => ask("instructionPcs", id("instruction", instruction)),
    nodePcs: (nodes) => ask("nodePcs", nodeIds(nodes)),
    blockPcs: (block) => ask("blockPcs", id("block", block)),
    resolvePc: (offset) => ask("resolvePc", integer("offset", offset)),
    close: () => handle.close(),
  };
}

module.exports = { openTrace };
