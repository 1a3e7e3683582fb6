/* Installs the package outside the checkout, by the README's own lines. `.ci/tools` provides pnpm. */

import { exec, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { ROOT, example, run, scratch } from "../support/run.js";

const { PNPM } = process.env;
if (!PNPM) throw new Error("set PNPM to that program, as .ci/tools does");

/** For slow commands. Vitest gives up on a worker that blocks for a minute. */
const shell = promisify(exec);

const file = scratch();
const readme = fs.readFileSync(path.join(ROOT, "README.md"), "utf8");
const [a, b] = example("main.ll").map((name) => `fs.readFileSync(${JSON.stringify(name)})`);
const COMPARISON = `compareArtifact("llvm", ${a}, ${b}).first`;

beforeAll(async () => {
  await shell(`npm pack --pack-destination "${file()}"`, { cwd: ROOT });
  // A repository of the working tree, so that what is not yet committed is tested too.
  for (const name of run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT }).split(
    "\0",
  ))
    if (name && fs.existsSync(path.join(ROOT, name))) fs.cpSync(path.join(ROOT, name), file(`repository/${name}`));
  for (const args of ["init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -q -m snapshot"])
    run("git", args.split(" "), { cwd: file("repository") });
});

/** A project that has installed the package, and the options with which to run programs in it. */
async function install(manager, from) {
  const name = `${manager}-${from}`;
  const inherited = Object.entries(process.env).filter(
    ([key]) => !/^(npm_(?!config_(registry|cafile))|VITEST)/.test(key),
  );
  const env = {
    ...Object.fromEntries(inherited),
    PATH: [path.dirname(PNPM), process.env.PATH].join(path.delimiter),
  };
  const options = { cwd: path.dirname(file(`${name}/package.json`, '{ "private": true }')), env };
  file(`${name}/pnpm-workspace.yaml`, "allowBuilds:\n  esbuild: false\n");
  const [line] = readme.match(
    new RegExp(`^${manager} (install|add) .*${{ tarball: "\\.tgz", git: "git\\+\\S+" }[from]}`, "m"),
  );
  const local = line
    .replace(/\.\/(\S+\.tgz)/, (_, tarball) => file(tarball))
    .replace(/git\+\S+/, `git+${pathToFileURL(file("repository"))}`);
  await shell(`${local} && ${manager} add -D vitest@3`, options);
  file(`${name}/require.cjs`, `const fs = require("fs"); console.log(require("zero-cost-compare").${COMPARISON});`);
  file(`${name}/script.mjs`, readme.match(/^export \* from .*/m)[0]);
  for (const worker of [1, 2, 3])
    file(
      `${name}/${worker}.test.mjs`,
      `import fs from "fs"; import { expect, test } from "vitest"; import { compareArtifact } from "./script.mjs";
      test("compares", () => expect(${COMPARISON}).toBe("changed sc_f_discount"));`,
    );
  return options;
}

const withoutCargo = (options) =>
  spawnSync(process.execPath, ["require.cjs"], { ...options, env: { PATH: "" }, encoding: "utf8" });

async function vitest(options) {
  const { stdout, stderr } = await shell(
    "node node_modules/vitest/vitest.mjs run --minWorkers 3 --maxWorkers 3",
    options,
  );
  expect(stdout + stderr).toContain("3 passed");
  return stdout + stderr;
}

function expectCommand(options) {
  const { status, stdout } = spawnSync("node_modules/.bin/zero-cost-compare", example(), {
    ...options,
    encoding: "utf8",
  });
  expect([status, stdout]).toEqual([1, expect.stringContaining("1  ir  discount")]);
}

test.each(["npm", "pnpm"])("%s installs the tarball, which needs no cargo", async (manager) => {
  const options = await install(manager, "tarball");
  expect(withoutCargo(options)).toMatchObject({ stdout: "changed sc_f_discount\n", stderr: "" });
  expect(await vitest(options)).not.toContain("building");
  expectCommand(options);
});

test.each(["npm", "pnpm"])("%s installs from git, and the first load builds once", async (manager) => {
  const options = await install(manager, "git");
  expect(withoutCargo(options).stderr).toMatch(/Install Rust/);
  expect((await vitest(options)).match(/building the addon/g)).toHaveLength(1);
  expect(withoutCargo(options)).toMatchObject({ stdout: "changed sc_f_discount\n", stderr: "" });
  expect(fs.readdirSync(path.join(options.cwd, "node_modules/zero-cost-compare"))).not.toContain("target");
  expectCommand(options);
});

test("the package has no install script and no dependencies", () => {
  const { scripts, dependencies, optionalDependencies } = JSON.parse(
    fs.readFileSync(path.join(ROOT, "package.json"), "utf8"),
  );
  expect([
    Object.keys(scripts).filter((name) => /install|prepare/.test(name)),
    dependencies,
    optionalDependencies,
  ]).toEqual([[], undefined, undefined]);
});

test("a checkout does not run a build that is older than its source", () => {
  fs.cpSync(file("repository"), file("checkout"), { recursive: true });
  fs.cpSync(path.join(ROOT, "prebuilds"), file("checkout/prebuilds"), { recursive: true });
  const load = () =>
    spawnSync(process.execPath, ["index.js"], { cwd: file("checkout"), env: { PATH: "" }, encoding: "utf8" });
  expect(load().status).toBe(0);
  fs.appendFileSync(file("checkout/src/lib.rs"), "\n");
  expect(load().stderr).toMatch(/no current prebuilt/);
});
