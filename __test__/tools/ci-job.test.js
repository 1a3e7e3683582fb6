/* Runs the commands of the CI job in `docs/adopting.md`, with a stand-in for scriptc's gate. */
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ROOT, run, scratch } from "../support/run.js";

const file = scratch();
const [, workflow] = /```yaml\n([^]*?)```/.exec(fs.readFileSync(path.join(ROOT, "docs/adopting.md"), "utf8"));

const GATE = `import fs from "node:fs"; import os from "node:os";
fs.cpSync(${JSON.stringify(path.join(ROOT, "examples/compiler-edit"))}, fs.mkdtempSync(os.tmpdir() + "/kept-"), { recursive: true });
process.exitCode = 1;`;

/** Gives each named step's exit code. */
function runJob(number) {
  const env = { ...process.env, RUNNER_TEMP: path.dirname(file(`temp${number}/env`, "")) };
  Object.assign(env, { GITHUB_ENV: file(`temp${number}/env`), GITHUB_STEP_SUMMARY: file(`temp${number}/summary`, "") });
  const steps = parse(workflow).jobs.compare.steps.filter((step) => step.name && step.run);
  return steps.map((step) => {
    const exported = fs.readFileSync(env.GITHUB_ENV, "utf8").matchAll(/^(\w+)=(.*)/gm);
    const own = { ...env, ...Object.fromEntries(Array.from(exported, (match) => match.slice(1))) };
    return spawnSync("bash", ["-ec", step.run], { cwd: file("project"), env: own }).status;
  });
}

test("the job fails on new causes, and passes once they are accepted", () => {
  file("project/package.json", "{}");
  run("npm", ["install", "--offline", "--no-audit", ROOT], { cwd: file("project") });
  file("project/scripts/zero-cost-gate.mjs", GATE);
  file("project/accepted-causes.txt", "zero-cost-compare accepted causes, version 1\n");
  expect(runJob(1)).toEqual([0, 1, 0]);
  expect(fs.readFileSync(file("temp1/summary"), "utf8")).toContain("**Fails:** 2 causes not accepted");
  expect(fs.readFileSync(file("project/report.html"), "utf8")).toContain("<title>DIFFERS");
  fs.copyFileSync(file("project/present-causes.txt"), file("project/accepted-causes.txt"));
  expect(runJob(2)).toEqual([0, 0, 0]);
});

test("the job is a valid workflow", () => {
  expect(run("actionlint", [file("job.yml", workflow)])).toBe("");
});
