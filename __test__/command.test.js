import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { compareDirectories, explain } from "../index.js";
import { times } from "./support/random.js";
import { ROOT, command, example, fixture, run, scratch } from "./support/run.js";

const file = scratch();
const define = (name, ...lines) => `define i32 @${name}() {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
const pair = (name, ...texts) => texts.map((text, side) => file(`${name}.${side}`, text));

test("shows a program's stages together, and exits 1", () => {
  const { status, stdout } = command(...example());
  expect(status).toBe(1);
  expect(stdout).toMatch(/^DIFFERS {2}shop: 1 cause, it starts in the IR\n[^]*1 {2}ir {2}discount\n +@ main.ts:10 /);
});

test("npm start's script exits 0", () => {
  expect(run(process.execPath, [`${ROOT}/examples/start.js`])).toContain("DIFFERS");
});

test("identical bytes exit 0, and noise only when that is asked for", () => {
  const noisy = pair(
    "noise",
    define("f", "%a = add i32 1, 1", "ret i32 %a").replace("define", "define internal"),
    define("g", "%b = add i32 1, 1", "ret i32 %b").replace("define", "define internal"),
  );
  const codes = [[noisy[0], noisy[0]], noisy, [...noisy, "--ignore-noise"], [...example(), "--ignore-noise"]].map(
    (args) => command(...args).status,
  );
  expect(codes).toEqual([0, 1, 0, 1]);
});

test.each([
  [[]],
  [["--nope"]],
  [["missing", "missing"]],
  [[fixture("meaning.ll"), fixture("sample.elf")]],
  [[fixture("meaning.ll"), fixture("")]],
  [[fixture("meaning.ll")]],
  [[...example(), "--html", file("no/such/page.html")]],
])("an error is one line and exit 2 (%#)", (args) => {
  const { status, stderr } = command(...args);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^zero-cost-compare: .+\n$/)]);
});

test("--help, --version, --show and --filter", () => {
  expect(command("--help").stdout).toContain("Examples");
  expect(command("--version").stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
  expect(command(...example(), "--show", "noise").stdout).toMatch(/shipping +noise/);
  expect(command(...example(), "--show", "noise", "--filter", "discount").stdout).not.toContain("shipping");
});

test("control characters never come out raw", () => {
  const { stdout } = command(
    ...pair("escape", ...[1, 2].map((value) => define('"a\x1b[2J\u202eb"', `ret i32 ${value}`))),
  );
  expect(stdout).toContain("a\\u001b[2J\\u202eb");
  expect([stdout.includes("\x1b"), stdout.includes("\u202e")]).toEqual([false, false]);
});

test("a closed pipe ends quietly", async () => {
  const paths = pair(
    "long",
    ...[1, 2].map((value) => times(5000, (n) => define(`f${n}`, `ret i32 ${value}`)).join("")),
  );
  const child = spawn(process.execPath, [`${ROOT}/js/cli/main.js`, ...paths, "--full"]);
  child.stdout.destroy();
  const [stderr, [status]] = await Promise.all([child.stderr.toArray(), once(child, "close")]);
  expect([status, stderr]).toEqual([1, []]);
});

test("lists a dump's passes, prints one, and resolves a pc", () => {
  expect(command(fixture("dumps/small.cfg")).stdout).toMatch(/0 \* folding/);
  expect(command(fixture("dumps/small.cfg"), "--pass", "0").stdout).toContain("Add [i1,i1]");
  expect(command(fixture("dumps/inline.turbo.json"), "--pc", "0x49").stdout).toContain("sq@26 < norm@59 < hot@107");
});

describe("two directories", () => {
  const roots = [file("tree/baseline"), file("tree/candidate")];
  for (const [side, name] of ["baseline", "candidate"].entries()) {
    for (const size of [3, 1, 2])
      file(
        `tree/${name}/p${size}/main.ll`,
        define(`f${size}`, `%v${size} = ${["add", "mul"][side]} i32 1, 2`, ...times(size, () => "ret i32 0")),
      );
    file(`tree/${name}/same/main.ll`, define("f", "ret i32 0"));
    file(`tree/${name}/other/log.txt`, name);
    file(`tree/${name}/other/only-${name}`, "");
    file(`tree/${name}/cut/main.ll`, define("f", "ret i32 0").slice(0, side ? -4 : undefined));
  }

  test("a shared change is one group, and a bad file stops nothing", async () => {
    const progress = [];
    const report = await compareDirectories(...roots, { onProgress: (...counts) => progress.push(counts) });
    expect(report.groups).toMatchObject([{ kind: "llvm", smallest: "p1", programs: ["p1", "p2", "p3"] }]);
    expect(report.programs.map(({ name, outcome }) => `${name} ${outcome}`)).toEqual([
      "cut error",
      "other differs",
      "p1 differs",
      "p2 differs",
      "p3 differs",
      "same identical",
    ]);
    expect(report.programs[1].files.map(({ status }) => status)).toEqual([
      "differs",
      "only-baseline",
      "only-candidate",
    ]);
    expect(progress.at(-1)).toEqual([8, 8]);
  });

  test("one new attribute is one change, whatever functions have it", async () => {
    for (const name of ["a", "b"])
      for (const [side, header] of ["() {", "() cold {"].entries())
        file(`headers/${side}/${name}/main.ll`, define(name, "ret i32 0").replace("() {", header));
    expect((await compareDirectories(file("headers/0"), file("headers/1"))).groups).toMatchObject([
      { programs: ["a", "b"] },
    ]);
  });

  test("binaries that have the same change each get its hunks", async () => {
    const paths = [fixture("sample.elf"), fixture("sample.edited.elf")];
    for (let program = 0; program < 20; program++)
      paths.forEach((path, side) => file(`binaries/${side}/p${program}/program`, fs.readFileSync(path)));
    const [{ programs }, { units }] = await Promise.all([
      compareDirectories(file("binaries/0"), file("binaries/1")),
      explain(...paths),
    ]);
    expect(programs.map(({ files }) => files[0].units[0])).toMatchObject(times(20, () => units[0]));
  });

  test("the command shows it once", () => {
    const { status, stdout } = command(...roots);
    expect([status, stdout.match(/= mul i32/g).length]).toEqual([2, 1]);
    expect(stdout).toContain("3 sites in 3 programs\n     - $1 = add i32 1, 2\n     + $1 = mul i32 1, 2");
  });

  test("--json is the library's report, every time", async () => {
    const [first, second] = times(2, () => command(...roots, "--json").stdout);
    expect([second, JSON.parse(first)]).toEqual([first, await compareDirectories(...roots)]);
  });

  test("--html writes one page", () => {
    command(...roots, "--html", file("report.html"));
    expect(fs.readFileSync(file("report.html"), "utf8")).toMatch(/^<!doctype html>[^]*<title>ERROR/);
  });
});

test("--html refuses to overwrite an input, under any name", () => {
  const paths = ["old", "new"].map((side) => file(`kept/${side}/main.ll`, define("f", `ret i32 ${side.length}`, side)));
  fs.linkSync(paths[1], file("kept/other name"));
  for (const args of [
    [...paths, "--html", paths[0]],
    [file("kept/old"), file("kept/new"), "--html", file("kept/other name")],
  ])
    expect(command(...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(/would overwrite the input/) });
  expect(paths.map((path) => fs.readFileSync(path, "utf8"))).toEqual(times(2, () => expect.stringMatching(/^define/)));
});

test("links to directories are followed, and a cycle ends", async () => {
  for (const side of [0, 1]) {
    file(`links/${side}/store/main.ll`, define("f", `ret i32 ${side}`));
    file(`links/${side}/tree/note`, "");
    fs.symlinkSync("../store", file(`links/${side}/tree/shop`));
    fs.symlinkSync(".", file(`links/${side}/tree/again`));
  }
  const { programs } = await compareDirectories(file("links/0/tree"), file("links/1/tree"));
  expect(programs.map(({ name, outcome }) => `${name} ${outcome}`)).toEqual([". identical", "shop differs"]);
});
