import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll } from "vitest";

export const ROOT = path.join(import.meta.dirname, "../..");

export const fixture = (name) => path.join(ROOT, "__test__/fixtures", name);

/** A file of the example's baseline and of its candidate. */
export const example = (name = "") =>
  ["baseline", "candidate"].map((side) => path.join(ROOT, "examples/shop", side, name));

/** The output of a program that must succeed. */
export function run(program, args, options = {}) {
  const result = spawnSync(program, args, { encoding: "utf8", maxBuffer: 2 ** 29, ...options });
  if (result.status !== 0)
    throw new Error(`${program} ${args.join(" ")}: ${result.error ?? result.stdout + result.stderr}`);
  return result.stdout;
}

/** Runs the command, whatever its exit code. */
export const command = (...args) =>
  spawnSync(process.execPath, [path.join(ROOT, "js/cli/main.js"), ...args], { encoding: "utf8", maxBuffer: 2 ** 29 });

/** A directory that is removed after the test file. Gives a function that names, and can write, files in it. */
export function scratch() {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "zero-cost-test-")));
  afterAll(() => fs.rmSync(directory, { recursive: true, force: true }));
  return (name = "", content) => {
    const file = path.join(directory, name);
    if (content !== undefined) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, content);
    }
    return file;
  };
}
