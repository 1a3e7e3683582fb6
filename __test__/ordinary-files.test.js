import fs from "node:fs";
import { describe, expect, test } from "vitest";
import api from "../index.js";
import { example, fixture, scratch } from "./support/run.js";
import { changedLines, notNoise } from "./support/units.js";

const file = scratch();
const read = (path) => fs.readFileSync(path, "utf8");
const findings = (result) => [notNoise(result), result.units.filter((unit) => unit.hunks).map(changedLines)];

describe.each([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["a byte order mark", (text) => `\ufeff${text}`],
  ["no final newline", (text) => text.trimEnd()],
  [
    "pretty-printing",
    (text) => (text.startsWith("{") ? JSON.stringify(JSON.parse(text), null, "\t").replaceAll("\n", "\r\n") : text),
  ],
])("with %s", (_, saved) => {
  const copies = (paths) => paths.map((path, side) => file(`größe 目录/${side}`, saved(read(path))));

  test.each([[example("main.ll")], [example("main.ir.json")], [[fixture("cachegrind.out"), fixture("callgrind.out")]]])(
    "explain finds the same (%#)",
    async (paths) => {
      const clean = findings(await api.explain(...paths));
      expect(findings(await api.explain(...copies(paths)))).toEqual(clean);
      expect(findings(await api.explain(paths[0], copies(paths)[1]))).toEqual(clean);
    },
  );

  test.each(["main.ll", "main.ir.json"])("the gate finds the same in %s", async (name) => {
    expect(await api.compareFiles(...copies(example(name)))).toEqual(await api.compareFiles(...example(name)));
  });

  test("nm's text reads the same", () => {
    const text = "0000000000001000 0000000000000010 T größe\n0000000000002000 b 名前\n";
    expect(api.parseNm(saved(text)).map(({ name }) => name)).toEqual(["größe", "名前"]);
  });

  test.each(fs.readdirSync(fixture("dumps")))("%s reads the same", async (name) => {
    const paths = [fixture(`dumps/${name}`), ...copies([fixture(`dumps/${name}`)])];
    const [clean, copy] = await Promise.all(paths.map((path) => api.openDump(path)));
    expect([copy.toOptPipeline(), copy.dexPcs(), copy.warnings]).toEqual([
      clean.toOptPipeline(),
      clean.dexPcs(),
      clean.warnings,
    ]);
    expect(new Set((await api.compareDumps(...paths)).values())).toEqual(new Set(["same"]));
  });
});

test("names outside ASCII come through whole", async () => {
  const [a, b] = [1, 2].map((value) => Buffer.from(`define i8 @"größe😀"() {\n  ret i8 ${value}\n}\n`));
  expect([
    api.llvmUnits(a).order,
    api.compareArtifact("llvm", a, b).changed,
    notNoise(await api.explain(a, b)),
  ]).toEqual([['"größe😀"'], ['"größe😀"'], ['changed "größe😀"']]);
});
