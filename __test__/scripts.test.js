import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { ROOT, example, scratch } from "./support/run.js";

const file = scratch();
const node = (script, ...args) =>
  spawnSync(process.execPath, [`${ROOT}/scripts/${script}`, ...args], { encoding: "utf8" });

test("the lint finds an import from a later layer, and a circle", () => {
  file("src/base/text.rs", "use crate::{explain::{graph::Graph}};\n");
  file("src/explain/mod.rs", "mod diff;\nmod graph;\n");
  file("src/explain/graph.rs", "fn f() { super::diff::g() }\n");
  file("src/explain/diff.rs", "use super::graph;\n");
  const { status, stderr } = node("layers.mjs", file("src"));
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/text.rs imports explain::graph, which is in a later layer[^]*a circle/),
  ]);
});

test("parity lists what a script has and the addon lacks", () => {
  const addon = JSON.stringify(new URL("../index.js", import.meta.url));
  const script = `export * from ${addon};\nexport const mergeReports = () => {};\nexport const DYNAMIC_TIER_PREFIXES = ["scr_new_"];\n`;
  const { stdout } = node("parity.mjs", file("script.mjs", script), ...example());
  expect(stdout.match(/^KEEP.*/gm).sort()).toEqual([
    expect.stringContaining("scr_new_"),
    expect.stringContaining("mergeReports"),
  ]);
});
