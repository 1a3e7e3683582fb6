import { createHash } from "node:crypto";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import api from "../index.js";
import { example, fixture } from "./support/run.js";

const text = (name) => fs.readFileSync(fixture(name), "utf8");
const define = (name, body = "ret void") => `define void @${name}() {\n  ${body}\n}\n`;
const llvm = (a, b) => api.compareArtifact("llvm", Buffer.from(a), Buffer.from(b));
const ir = (a, b) =>
  api.compareArtifact("ir", ...[a, b].map((it) => Buffer.from(typeof it === "string" ? it : JSON.stringify(it))));

describe("LLVM text", () => {
  test("names what changed, was added and was removed", () => {
    const result = llvm(
      `@g = global i8 1\n${define("a")}${define("b")}`,
      `@g = global i8 2\n${define("b", "unreachable")}${define("c")}`,
    );
    expect(JSON.stringify(result)).toBe(
      JSON.stringify({
        identical: false,
        first: "removed a",
        changed: ["b"],
        added: ["c"],
        removed: ["a"],
        module: { label: "line 1", baseline: "@g = global i8 1", candidate: "@g = global i8 2" },
        functions: { baseline: 2, candidate: 2 },
      }),
    );
  });

  test("tells order and blank lines from changes", () => {
    expect(llvm(define("a") + define("b"), define("b") + define("a")).first).toBe("function order");
    expect(llvm(define("a"), `\n${define("a")}`).first).toBe("bytes outside named units");
  });

  test("units have SHA-1 hashes, and keys that never collide", () => {
    const units = api.llvmUnits(Buffer.from(define("a") + define("a") + define('"a b"')));
    expect(units.order).toEqual(["a", "a#2", '"a b"']);
    expect(units.hashes.get("a")).toBe(createHash("sha1").update(define("a").trim()).digest("hex"));
  });

  test("a comment may follow a closing brace", () => {
    expect(api.llvmUnits(Buffer.from(define("a").replace("}", "} ; a") + define("b"))).order).toEqual(["a", "b"]);
  });

  test("a cut function is an error that says where", () => {
    expect(() => llvm(define("a") + define("b"), `${define("a")}define void @b() {\n`)).toThrow(
      /candidate: truncated.*@b.*line 4/,
    );
  });
});

describe("IR", () => {
  test("names functions and header entries", () => {
    const result = ir(
      { functions: [{ name: "f", body: 1 }], globals: [{ name: "g", value: 1 }] },
      { functions: [{ body: 2, name: "f" }], globals: [{ name: "g", value: 2 }] },
    );
    expect([result.first, result.module.label]).toEqual(["changed f", "globals[0:g]"]);
  });

  test("keeps lone surrogates, and is not misled by a value", () => {
    const bytes = Buffer.from(
      '{"a":"functions","b":["]"],"functions":[{"name":"\\ud800"},{"name":"x#2"},{"name":"x"},{"name":"x"}]}',
    );
    expect(api.irUnits(bytes).order).toEqual(["\ud800", "x#2", "x", "x#3"]);
    expect(api.irFunctionSpans(bytes).spans[0]).toEqual([40, 57]);
  });

  test("a cut file is an error", () => {
    expect(() => ir({ functions: [{ name: "f" }] }, '{"functions":[{"name":"f"')).toThrow(/candidate: truncated/);
  });
});

test.each([
  ["ir", "main.ir.json"],
  ["llvm", "main.ll"],
])("unit sets of %s compare as the artifacts do", (kind, name) => {
  const sides = example(name).map((file) => fs.readFileSync(file));
  expect(api.compareUnits(...sides.map(api[`${kind}Units`]))).toEqual(api.compareArtifact(kind, ...sides));
});

describe("executables", () => {
  const baseline = fs.readFileSync(fixture("sample.elf"));
  const hex = (number) => number.toString(16).padStart(16, "0");
  const nm = (symbols) =>
    symbols.map(({ address, size, type, name }) => `${hex(address)} ${hex(size)} ${type} ${name}\n`).join("");
  const symbols = api.readSymbols(baseline);

  test("the holder is a symbol, though the build id differs first", () => {
    const { address } = symbols.find(({ name }) => name === "choose");
    const offset = [...baseline.keys()].find((at) => api.elfOffsetToAddress(baseline, at) === address);
    const candidate = Buffer.from(baseline);
    const buildId = baseline.indexOf("GNU\0") + 4;
    for (const at of [buildId, offset + 2]) candidate[at] ^= 1;
    expect(api.compareExecutables(baseline, candidate, nm(symbols), nm(symbols))).toMatchObject({
      first: "bytes in choose",
      offset: buildId,
      holder: "choose",
    });
  });

  test("symbols that share a name are paired, and keep it", () => {
    const list = (...sizes) =>
      nm(sizes.map((size, index) => ({ address: 100 * index, size, type: "t", name: "local" })));
    const compare = (a, b) => api.compareExecutables(Buffer.from("a"), Buffer.from("b"), a, b);
    expect(compare(list(4, 8), list(6, 8)).resized).toEqual([{ name: "local", baseline: 4, candidate: 6 }]);
    expect(compare(list(4, 8), list(8))).toMatchObject({ removed: ["local"], resized: [] });
  });

  test("function names come from text or from a list", () => {
    expect(api.definedFunctionNames(symbols, "linux")).toEqual(api.definedFunctionNames(nm(symbols), "linux"));
    expect(api.definedFunctionNames(api.readSymbols(fixture("sample.arm64.o")), "darwin")).toContain("choose");
    expect(api.parseNm("0000000000000010 T a b\n                 U c\n")).toEqual([
      { address: 16n, size: null, type: "T", name: "a b" },
    ]);
  });

  test("nm's failure is an error", () => {
    expect(api.nmOutput("p", { status: 0, stdout: "text" })).toBe("text");
    expect(() => api.nmOutput("p", { status: 1, stderr: " no file\n" })).toThrow("nm p: exited with status 1: no file");
  });
});

describe("profiles", () => {
  const keep = new Set(["main", "helper.llvm.456", "_ZN8geometry4areaEdd", "scr_sa_prefault"]);

  test("C++ counts under its name in the profile", () => {
    expect([...api.cachegrindCounts(text("cachegrind.out"), keep)]).toEqual([
      ["main", 120],
      ["geometry::area(double, double)", 40],
    ]);
  });

  test("callgrind's names, positions, calls and recursion are read", () => {
    expect([...api.cachegrindCounts(text("callgrind.out"), keep).values()]).toEqual([120, 560, 40]);
  });

  test.each(["cachegrind.out", "callgrind.out"])("a cut %s is no speed-up", (name) => {
    expect(() => api.cachegrindCounts(text(name).split(/fn=.*geometry/)[0], keep)).toThrow(/truncated/);
  });

  test("deltas come largest first", () => {
    const { deltas, total } = api.compareCounts(
      new Map([
        ["a", 5],
        ["b", 1],
      ]),
      new Map([
        ["a", 4],
        ["c", 9],
      ]),
    );
    expect([deltas.map(({ name }) => name), total]).toEqual([["c", "a", "b"], { baseline: 6, candidate: 13 }]);
  });

  test("explain's deltas add up, across suffixes and formats", async () => {
    const { units, total } = await api.explain(fixture("cachegrind.out"), fixture("callgrind.out"));
    expect(units.map(({ name, status, delta }) => [name, status, delta])).toEqual([
      ["helper.llvm.123", "changed", 60],
      ["scr_sa_prefault", "changed", -9],
      ["geometry::area(double, double)", "changed", 0],
      ["main", "changed", 0],
      ["<totals>", "changed", 0],
      ["<settings>", "changed", 0],
    ]);
    expect(total).toEqual({ baseline: 669, candidate: 720 });
  });
});

test("statistics", () => {
  expect([api.median([3, 1, 2, 10]), api.median([]), api.geomean([]), api.geomean([2, 8])]).toEqual([
    2.5,
    NaN,
    1,
    expect.closeTo(4),
  ]);
  expect(api.timeRatio([{ ratios: [1, 2, 4] }])).toEqual({ ratio: 2, low: 1, high: 4 });
  expect(() => api.timeRatio([{ ratios: [1] }], 1e9)).toThrow(/limit/);
});

test("verdicts", () => {
  const [built, failed] = [{ ok: true }, { ok: false, error: "x" }];
  const verdict = (baseline, candidate, identical, allowed) =>
    api.programVerdict({ baseline, candidate, artifacts: { ir: { identical } }, allowed }).verdict;
  expect([
    verdict(built, built, true),
    verdict(built, built, false),
    verdict(built, built, false, true),
    verdict(failed, failed),
    verdict(built, failed),
  ]).toEqual(["identical", "differs", "allowed", "both-fail", "build-error"]);
});

test.each([
  [{ required: true, fails: true }, "both-fail", true],
  [{ differing: ["exe"], runtimeOnly: true }, "runtime-only", false],
  [{ differing: ["exe"], runtimeOnly: true, nondeterministic: ["exe"], strict: true }, "runtime-only", true],
  [{ differing: ["exe"], runtimeOnly: true, allowed: true, strict: true }, "allowed", false],
  [{ differing: ["llvm", "exe"], runtimeOnly: true }, "differs", true],
  [{ differing: ["llvm", "exe"], runtimeOnly: true, nondeterministic: ["exe", "llvm"] }, "nondeterministic", false],
  [{ differing: ["exe"], nondeterministic: ["exe"], strict: true }, "nondeterministic", true],
  [{ differing: ["ir", "exe"], nondeterministic: ["exe"] }, "differs", true],
  [{ required: true, runtimeOnly: true, strict: true }, "identical", false],
])("programVerdict with %j is %s", ({ differing = [], fails: buildsFail, ...options }, verdict, fails) => {
  const build = { ok: !buildsFail, error: "no" };
  const artifacts = Object.fromEntries(["ir", "llvm", "exe"].map((it) => [it, { identical: !differing.includes(it) }]));
  expect(api.programVerdict({ baseline: build, candidate: build, artifacts, ...options })).toEqual({ verdict, fails });
});

test("profiles compare every event, and functions of one name in two files are two", async () => {
  const profile = (a, b, misses, folder) =>
    Buffer.from(
      `cmd: ${folder}\nevents: Ir D1mr\nfl=${folder}/a.c\nfn=f\n1 ${a} ${misses}\nfl=b.c\nfn=f\n1 ${b}\nsummary: ${a + b} ${misses}\n`,
    );
  const units = async (...counts) => (await api.explain(profile(9, 1, 5, "x"), profile(...counts))).units;
  expect(await units(9, 1, 5, "y")).toMatchObject([{ status: "noise" }]);
  expect(await units(9, 1, 6, "x")).toMatchObject([{ hunks: [{ lines: [{ text: "5 D1mr" }, { text: "6 D1mr" }] }] }]);
  expect(await units(1, 9, 5, "x")).toMatchObject([
    { file: "x/a.c", delta: -8 },
    { file: "b.c", delta: 8 },
  ]);
});
