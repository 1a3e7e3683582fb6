import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { explain } from "../index.js";
import { MUTATIONS, mutated, renumbered } from "./support/llvm.js";
import { seeded, times } from "./support/random.js";
import { example, fixture } from "./support/run.js";
import { changedLines, named, notNoise } from "./support/units.js";

const MODULES = [fixture("meaning.ll"), example("main.ll")[0]].map((file) => fs.readFileSync(file, "utf8"));
const [clang] = MODULES;
const between = (a, b) => explain(Buffer.from(a), Buffer.from(b), { kind: "llvm" });
const define = (name, ...lines) =>
  `define ${name.startsWith("main") ? "" : "internal "}i32 @${name}() {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;

test("a consistent renumbering is only noise", async () => {
  for (const [seed, module] of [...MODULES, ...MODULES, ...MODULES].entries()) {
    const result = await between(module, renumbered(module, seeded(seed)));
    expect([result.identical, notNoise(result)]).toEqual([false, []]);
  }
});

test.each(MUTATIONS)("a mutation of %s is a change, renumbered or not", async (...mutation) => {
  const cases = times(12, (seed) => [
    MODULES[seed % 2],
    mutated(MODULES[seed % 2], mutation, seeded(seed)),
    seed,
  ]).filter(([, edited]) => edited);
  expect(cases.length).toBeGreaterThan(0);
  for (const [module, edited, seed] of cases) {
    const { units } = await between(module, seed % 4 < 2 ? edited : renumbered(edited, seeded(seed)));
    expect(units[0].status, `seed ${seed}`).toBe("changed");
    expect(changedLines(units[0])).not.toEqual([]);
  }
});

test("a function with the same bytes is changed when its literal is", async () => {
  const result = await between(
    clang,
    clang.replace("hello", "swap!").replace("world", "hello").replace("swap!", "world"),
  );
  expect(notNoise(result)).toEqual(["changed greet"]);
  expect(changedLines(result.units[0])[0]).toContain('@say(ptr noundef nonnull c"hello\\00")');
});

test("hunks have context and each file's line numbers", async () => {
  const edited = `; two\n; lines\n${clang.replace("mul nsw i32 %0, 3", "mul nsw i32 %0, 4")}`;
  const number = clang.split("\n").findIndex((line) => line.includes("mul nsw")) + 1;
  const { lines } = (await between(clang, edited)).units[0].hunks[0];
  expect(lines.filter(({ op }) => op !== " ")).toEqual([
    { op: "-", text: "%2 = mul nsw i32 %0, 3", baseline: number, marks: [[21, 22]] },
    { op: "+", text: "%2 = mul nsw i32 %0, 4", candidate: number + 2, marks: [[21, 22]] },
  ]);
  expect(lines.at(-1)).toMatchObject({ op: " ", baseline: number + 3, candidate: number + 5 });
});

test("debug locations are noise", async () => {
  expect(notNoise(await between(clang, clang.replace(/line: (\d+)/g, "line: 1$1")))).toEqual([]);
});

test.each([
  "#dbg_value(ptr null, !1, !2, !3) ",
  "#dbg_value(ptr /* ; */ null, !1, !2, !3) ",
  "#dbg_value(ptr /* ( */ null, !1, !2, !3) ",
  "call void @llvm.dbg.value(metadata ptr null), !dbg !3 ",
  "call void @llvm.dbg.value(metadata ptr null) #1",
])("an instruction after %s counts", async (record) => {
  const sides = [1, 2].map((value) => define("main", `${record}ret i32 ${value}`));
  expect(notNoise(await between(...sides))).toEqual(["changed main"]);
});

test.each(["! 0", "!/* x */0", "! ; %x\n0"])("metadata that is named as %j counts", async (name) => {
  const module = (end, label = "a") =>
    `${define("main", `%${label} = load i32, ptr null, !range ${name}`, `ret i32 %${label}`)}!0 = !{i32 0, i32 ${end}}\n`;
  expect(notNoise(await between(module(2), module(3)))).toEqual(["changed main"]);
  expect(notNoise(await between(module(2), module(2, "b")))).toEqual([]);
});

test("functions that call each other are paired by body when a counter shifts", async () => {
  const pair = (a, b) =>
    define(a, `%1 = call i32 @${b}()`, "ret i32 1") +
    define(b, `%1 = call i32 @${a}()`, "ret i32 2") +
    define("main", `%1 = call i32 @${a}()`, "ret i32 %1");
  const result = await between(pair("fn0", "fn1"), define("fn0", "ret i32 9") + pair("fn1", "fn2"));
  expect(notNoise(result)).toEqual(["added fn0", "renamed fn0", "renamed fn1"]);
  expect([result.units[2].candidateName, named(result, "noise")]).toEqual(["fn2", ["main"]]);
});

test("a function that was edited while a hashed counter shifted is paired by its lines", async () => {
  const names = ["0e1d26f70e97", "be3c6da8301f", "d331f5038da2", "a632d017e0f5", "f68a43a18d85"].map(
    (hash) => `fn_${hash}`,
  );
  const module = (...values) =>
    values
      .map((value, index) =>
        define(names[index], ...times(9, (n) => `%v${n} = add i32 ${value % 4}, ${n}`), `ret i32 ${value}`),
      )
      .join("");
  const result = await between(module(1, 2, 3, 4), module(-1, 1, 2, 7, 4));
  expect(notNoise(result)).toEqual([
    `changed ${names[2]}`,
    `added ${names[0]}`,
    ...[0, 1, 3].map((index) => `renamed ${names[index]}`),
  ]);
  expect(changedLines(result.units[0])).toEqual(["- ret i32 3", "+ ret i32 7"]);
});

test("wrappers of unrelated functions are no rename", async () => {
  const module = (name, value) =>
    define(name, `ret i32 ${value}`) + define(`${name}_wrapper`, `%1 = call i32 @${name}()`, "ret i32 %1");
  expect(notNoise(await between(module("read", 1), module("write", 2)))).toEqual([
    "added write",
    "added write_wrapper",
    "removed read",
    "removed read_wrapper",
  ]);
});

test("calling another function is no rename", async () => {
  const module = (callee) =>
    define("a", "ret i32 1") + define("b", "ret i32 2") + define("main", `%1 = call i32 @${callee}()`, "ret i32 %1");
  expect(notNoise(await between(module("a"), module("b")))).toEqual(["changed main"]);
});

test("an inserted global shifts nothing, and a new order is one unit", async () => {
  const lines = times(9, (n) => `@g${n} = global i32 ${n}\n`);
  expect((await between(lines.join(""), ["@new = global i8 0\n", ...lines].join(""))).units).toMatchObject([
    { name: "new", type: "data", status: "added" },
  ]);
  expect((await between(lines.join(""), lines.toReversed().join(""))).units).toMatchObject([
    { name: "<order>", status: "noise" },
  ]);
});

test("cycles of metadata compare by content", async () => {
  const module = (a, b, word) =>
    `${define("main", `ret i32 0, !note !${a}`)}!${a} = !{!${b}}\n!${b} = !{!${a}, !"${word}"}\n`;
  expect(notNoise(await between(module(0, 1, "x"), module(7, 3, "x")))).toEqual([]);
  expect(notNoise(await between(module(0, 1, "x"), module(0, 1, "y")))).toEqual(["changed main"]);
});

test("one alias scope is not two", async () => {
  const module = (...scopes) =>
    `${define("main", ...scopes.map((scope) => `store i8 0, ptr null, !noalias !${scope}`))}!0 = distinct !{!0}\n!1 = distinct !{!1}\n`;
  expect(notNoise(await between(module(0, 1), module(1, 0)))).toEqual([]);
  expect(notNoise(await between(module(0, 1), module(0, 0)))).toEqual(["changed main"]);
});

test("names are demangled for display", async () => {
  const [unit] = (
    await between(define("_ZN8geometry4areaEdd", "ret i32 1"), define("_ZN8geometry4areaEdd", "ret i32 2"))
  ).units;
  expect(unit.displayName).toBe("geometry::area(double, double)");
});

test("a large difference is cut, and says so", async () => {
  const long = (step) => define("main", ...times(5000, (n) => `%v${n} = add i32 ${n * step}, 1`));
  const { hunks } = (await between(long(2), long(-3))).units[0];
  expect(hunks.at(-1).cut).toBe(true);
  expect(hunks.flatMap((hunk) => hunk.lines).length).toBeLessThan(300);
});

test("a carriage return ends a comment", async () => {
  const [baseline, candidate] = [1, 2].map((n) => Buffer.from(`define i32 @f() {\n  ; note\r  ret i32 ${n}\n}\n`));
  expect(notNoise(await explain(baseline, candidate))).toEqual(["changed f"]);
});

// A long function is read in pieces of 32 KB. Each subject is put at every line around the first cut.
describe.each([
  ["a string of several lines", 'call void asm "a\n  add %v1 ;«x¦y»\n  nop", ""()', "changed"],
  ["a name in such a string", 'call void asm "a\n  add\n  add %«p¦q»", ""()', "changed"],
  ["a block comment", "/* a\n  add «%v1¦@g»\n  add */", "noise"],
  ["code after a block comment", '/* "\n  add */ store i32 «1¦2», ptr null', "changed"],
  ["a use of an earlier value", "store i32 %v«1¦2», ptr null", "changed"],
  ["a use of a later value", "store i32 %v«1398¦1399», ptr null", "changed"],
  ["an unnamed value", "store i32 %«7¦8», ptr null", "changed"],
  ["a renamed value", "%«a¦b» = add i32 1, 1\n  store i32 %«a¦b», ptr null", "noise"],
  ["a renamed label", "br label %«a¦b»\n«a¦b»:", "noise"],
])("in a long function, %s", (_, subject, status) => {
  const lines = times(1400, (index) => `%v${index} = add i32 ${index % 10}, 100000`);
  const cut = define("main", ...lines)
    .slice(0, 32 << 10)
    .split("\n").length;
  test(`is ${status} wherever it stands`, async () => {
    for (const place of times(10, (step) => cut - 8 + step)) {
      const sides = ["$1", "$2"].map((own) =>
        define("main", ...lines.toSpliced(place, 0, subject.replace(/«(.*?)¦(.*?)»/g, own)), "ret i32 0"),
      );
      const { units } = await between(...sides);
      expect(units.map((unit) => unit.status)).toEqual([status]);
      if (status === "changed") expect(units[0].hunks).toHaveLength(1);
    }
  });
});
