"use strict";
/* `npm start`: the command on four programs before and after an edit to the compiler. The two sides differ, which here is success. */

const { spawnSync } = require("node:child_process");
const path = require("node:path");

const paths = ["baseline", "candidate"].map((side) => path.join(__dirname, "compiler-edit", side));
const { status } = spawnSync(
  process.execPath,
  [path.join(__dirname, "../js/cli/main.js"), ...paths, ...process.argv.slice(2)],
  { stdio: "inherit" },
);
process.exitCode = status === 0 || status === 1 ? 0 : 2;
