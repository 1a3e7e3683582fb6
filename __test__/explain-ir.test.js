import fs from "node:fs";
import { expect, test } from "vitest";
import { compareArtifact, explain } from "../index.js";
import { seeded, times } from "./support/random.js";
import { example } from "./support/run.js";
import { changedLines, named, notNoise } from "./support/units.js";

const text = fs.readFileSync(example("main.ir.json")[0], "utf8");
const between = (a, b) => explain(...[a, b].map((it) => Buffer.from(typeof it === "string" ? it : JSON.stringify(it))));
const edited = (reviver) => JSON.parse(text, reviver);

test("a hunk has the JSON path and the source line", async () => {
  const result = await explain(...example("main.ir.json"));
  expect(notNoise(result)).toEqual(["changed discount"]);
  expect(result.units[0].hunks).toMatchObject([
    { path: expect.stringMatching(/^body\[0\]\..*\.op$/), source: { file: "/shop/main.ts", line: 10 } },
  ]);
  expect(changedLines(result.units[0])).toEqual(['- bin("-", total, 5)', '+ bin("+", total, 5)']);
});

test("offsets, formatting and the order of keys are noise", async () => {
  const shifted = edited((key, value) => {
    if (key === "start" || key === "end") return value + 7;
    return value?.kind || key === "" ? Object.fromEntries(Object.entries(value).reverse()) : value;
  });
  expect(notNoise(await between(text, JSON.stringify(shifted, null, 2)))).toEqual([]);
});

test("changing any other value is a change", async () => {
  const leaves = (value, path) =>
    typeof value === "object" && value
      ? Object.keys(value).flatMap((key) =>
          key === "loc" || key === "source" ? [] : leaves(value[key], [...path, key]),
        )
      : [path];
  const paths = leaves(JSON.parse(text), []).filter((path) => path.length > 3 || !/^(name|id)$/.test(path.at(-1)));
  const random = seeded(1);
  for (const path of random.shuffled(paths).slice(0, 300)) {
    const ir = JSON.parse(text);
    const holder = path.slice(0, -1).reduce((value, key) => value[key], ir);
    holder[path.at(-1)] = typeof holder[path.at(-1)] === "number" ? holder[path.at(-1)] + 1 : `${holder[path.at(-1)]}x`;
    expect(named(await between(text, ir), "changed"), `at ${path.join(".")}`).toHaveLength(1);
  }
});

test("a regular expression's source and a negative zero are not noise", async () => {
  const ir = (node) => `{"functions":[{"name":"f","body":[${node}]}]}`;
  expect(notNoise(await between(ir('{"source":"a+"}'), ir('{"source":"b+"}')))).toEqual(["changed f"]);
  expect(notNoise(await between(ir('{"value":0}'), ir('{"value":-0}')))).toEqual(["changed f"]);
});

test("a field added or dropped everywhere is reported once", async () => {
  const extended = edited((_, value) => (value?.kind === "varRef" ? { ...value, moved: false } : value));
  expect(notNoise(await between(text, extended))).toEqual(["changed schema field moved"]);
  expect(notNoise(await between(extended, fs.readFileSync(example("main.ir.json")[1], "utf8")))).toEqual([
    "changed discount",
    "changed schema field moved",
  ]);
});

test("a renamed function leaves its callers alone", async () => {
  const result = await between(text, text.replace(/"(name|callee)":"subtotal"/g, '"$1":"sum"'));
  expect(notNoise(result)).toEqual(["renamed subtotal"]);
});

test("a name that the program can print is no mere rename", async () => {
  const result = await between(text, text.replace(/"(name|sourceName|callee)":"subtotal"/g, '"$1":"sum"'));
  expect([notNoise(result), changedLines(result.units[0])]).toEqual([
    ["changed subtotal"],
    ["- {sourceName: subtotal}", "+ {sourceName: sum}"],
  ]);
  const ir = (name) => ({
    functions: [
      { name, body: [] },
      { name: "main", body: [{ kind: "dynFrom", fnName: name, value: { kind: "closure", fnName: name } }] },
    ],
  });
  expect(notNoise(await between(ir("a"), ir("b")))).toEqual(["changed main", "renamed a"]);
});

test("an inserted header entry shifts nothing", async () => {
  const ir = JSON.parse(text);
  ir.globals.unshift({ id: "%g.new", name: "new" });
  expect(notNoise(await between(text, ir))).toEqual(["added globals[%g.new]"]);
});

test("two spellings of a key are one key", async () => {
  const ir = (members) => `{"functions":[{"name":"f","body":{${members}}}]}`;
  expect(notNoise(await between(ir('"é":1,"abc":2'), ir('"\\u00e9":1,"abc":2')))).toEqual([]);
  expect(notNoise(await between(ir('"a":1,"\\u0061":2'), ir('"\\u0061":2,"a":1')))).toEqual(["changed f"]);
});

test.each(["\0", "\f"])("%j is no white space", async (control) => {
  const ir = (gap) => `{"functions":[{"name":"f"},${gap}{"name":"g"}]}`;
  await expect(between(ir(""), ir(control))).rejects.toMatchObject({ code: "ERR_MALFORMED_INPUT" });
});

test.each([1, 60_000])("%i changed values among 60,000 keys are found", async (count) => {
  const body = (side) => Object.fromEntries(times(60_000, (index) => [`k${index}`, index < count ? side : 0]));
  const result = await between(...[0, 1].map((side) => ({ functions: [{ name: "f", body: body(side) }] })));
  expect(notNoise(result)).toEqual(["changed f"]);
});

const nested = (depth, leaf) =>
  `{"functions":[{"name":"f","body":${'{"else":['.repeat(depth / 2)}${leaf}${"]}".repeat(depth / 2)}}]}`;

test("40,000 levels work", async () => {
  const [a, b] = [1, 2].map((leaf) => nested(40_000, leaf));
  expect(compareArtifact("ir", Buffer.from(a), Buffer.from(b)).first).toBe("changed f");
  expect(changedLines((await between(a, b)).units[0])).toEqual(["- 1", "+ 2"]);
});

test("nesting past the limit is refused", async () => {
  await expect(between(nested(1_200_000, 1), nested(1_200_000, 2))).rejects.toMatchObject({ code: "ERR_OUT_OF_RANGE" });
});
