"use strict";
/* What reports and their presentation both know about units. */

/** In the order of the pipeline. */
const KINDS = ["ir", "llvm", "dump", "binary", "profile", null];

/** @param {import("../index").Unit} unit */
const isReal = (unit) => unit.status !== "noise" && unit.status !== "unresolved";

module.exports = { KINDS, isReal };
