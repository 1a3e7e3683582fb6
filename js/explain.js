"use strict";
/* What really changed between two artifacts. */

const check = require("./arguments.js");
const { withSources } = require("./background.js");
const native = require("./native.js");

const KINDS = ["ir", "llvm", "binary", "profile", "dump"];

/** @type {typeof import("../index").explain} */
async function explain(baseline, candidate, options = {}) {
  check.source("baseline", baseline);
  check.source("candidate", candidate);
  check.object("options", options);
  if (options.kind !== undefined) check.oneOf("options.kind", options.kind, KINDS);
  const kind = JSON.stringify(options.kind ?? null);
  return JSON.parse(
    await withSources([baseline, candidate], options.signal, ([a, b], cancellation) =>
      native.explain(a, b, kind, cancellation),
    ),
  );
}

module.exports = { explain };
