"use strict";
/* Node finds the named exports of CommonJS only where each is assigned by name. */

const artifacts = require("./js/api/artifacts.js");
const measurements = require("./js/api/measurements.js");
const policy = require("./js/api/policy.js");
const symbols = require("./js/api/symbols.js");

exports.compareArtifact = artifacts.compareArtifact;
exports.compareExecutables = artifacts.compareExecutables;
exports.compareFiles = artifacts.compareFiles;
exports.compareUnits = artifacts.compareUnits;
exports.irFunctionSpans = artifacts.irFunctionSpans;
exports.irUnits = artifacts.irUnits;
exports.llvmUnits = artifacts.llvmUnits;

exports.definedFunctionNames = symbols.definedFunctionNames;
exports.elfOffsetToAddress = symbols.elfOffsetToAddress;
exports.nmOutput = symbols.nmOutput;
exports.parseNm = symbols.parseNm;
exports.readSymbols = symbols.readSymbols;

exports.cachegrindCounts = measurements.cachegrindCounts;
exports.compareCounts = measurements.compareCounts;
exports.geomean = measurements.geomean;
exports.median = measurements.median;
exports.timeRatio = measurements.timeRatio;

exports.CACHEGRIND_EXCLUDED = policy.CACHEGRIND_EXCLUDED;
exports.DYNAMIC_TIER_EXEMPT = policy.DYNAMIC_TIER_EXEMPT;
exports.DYNAMIC_TIER_PREFIXES = policy.DYNAMIC_TIER_PREFIXES;
exports.DYNAMIC_WORKLOADS = policy.DYNAMIC_WORKLOADS;
exports.dynamicTierSymbols = policy.dynamicTierSymbols;
exports.programVerdict = policy.programVerdict;

// These load on first use, so that the gate does not pay for them.
/** @type {typeof import("./js/api/explain.js").explain} */
exports.explain = async (baseline, candidate, options) =>
  require("./js/api/explain.js").explain(baseline, candidate, options);
/** @type {typeof import("./js/api/directories.js").compareDirectories} */
exports.compareDirectories = async (baseline, candidate, options) =>
  require("./js/api/directories.js").compareDirectories(baseline, candidate, options);
/** @type {typeof import("./js/api/accepted.js").acceptedCauses} */
exports.acceptedCauses = (report) => require("./js/api/accepted.js").acceptedCauses(report);
/** @type {typeof import("./js/api/dumps.js").compareDumps} */
exports.compareDumps = async (baseline, candidate, options) =>
  require("./js/api/dumps.js").compareDumps(baseline, candidate, options);
/** @type {typeof import("./js/api/passes.js").comparePasses} */
exports.comparePasses = async (baseline, candidate, options) =>
  require("./js/api/passes.js").comparePasses(baseline, candidate, options);
/** @type {typeof import("./js/api/dumps.js").openDump} */
exports.openDump = async (source, options) => require("./js/api/dumps.js").openDump(source, options);
/** @type {typeof import("./js/api/trace.js").openTrace} */
exports.openTrace = async (source, options) => require("./js/api/trace.js").openTrace(source, options);
