"use strict";
/* What really changed between two artifacts. */

const check = require("./arguments.js");
const { withSources } = require("./background.js");
const native = require("../loader/native.js");

const KINDS = ["ir", "llvm", "binary", "profile", "dump"];

/** @type {typeof import("../../index").explain} */
async function explain(baseline, candidate, options = {}) {
  check.source("baseline", baseline);
  check.source("candidate", candidate);
  check.object("options", options);
  if (options.kind !== undefined) check.oneOf("options.kind", options.kind, KINDS);
  const settings = JSON.stringify([options.kind ?? null, options.full ? "full" : "cut"]);
  return JSON.parse(
    await withSources([baseline, candidate], options.signal, (held, cancellation) =>
      native.explain(held[0], held[1], settings, cancellation),
    ),
  );
}

module.exports = { explain };
