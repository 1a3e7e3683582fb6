"use strict";
/* The files that the command writes beside what it prints. Each has the whole report. */

const fs = require("node:fs");
const path = require("node:path");
const { UsageError } = require("./options.js");
const { summarize } = require("./summary.js");

/** What a file is under any of its names. @param {string} file */
function identity(file) {
  const stats = fs.existsSync(file) && fs.statSync(file, { bigint: true });
  return stats && stats.isFile() && `${stats.dev}:${stats.ino}`;
}

/**
 * @param {import("../../index").Report} report
 * @param {import("./options.js").Options} options
 * @param {boolean} areTrees
 * @param {import("./view").Namer} nameOf
 */
function write(report, { paths, policy, html, markdown, writeAccepted }, areTrees, nameOf) {
  const summary = () => summarize(report, [...report.groups.keys()], nameOf, policy);
  const files = report.programs.flatMap((program) => program.files);
  const compared = areTrees ? paths.flatMap((root) => files.map((file) => path.join(root, file.path))) : paths;
  const read = policy.accept ? [...compared, policy.accept] : compared;
  const outputs = [
    { file: html, inputs: read, text: () => require("./html.js").page(report, summary(), paths, nameOf) },
    { file: markdown, inputs: read, text: () => require("./markdown.js").markdown(report, summary(), nameOf) },
    { file: writeAccepted, inputs: compared, text: () => require("../api/accepted.js").acceptedCauses(report) },
  ].flatMap(({ file, ...rest }) => (file ? { file, ...rest } : []));
  for (const [index, { file, inputs }] of outputs.entries()) {
    const own = identity(file);
    const input = own && inputs.find((it) => identity(it) === own);
    if (input) throw new UsageError(`${file} would overwrite the input ${input}; choose another file`);
    if (outputs.slice(0, index).some((other) => path.resolve(other.file) === path.resolve(file)))
      throw new UsageError(`${file} is given for two outputs`);
  }
  for (const { file, text } of outputs) fs.writeFileSync(file, text());
}

module.exports = { write };
