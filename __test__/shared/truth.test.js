import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { compareExecutables, compareFiles, explain, parseNm, readSymbols } from "../../index.js";
import { readJson, shared } from "../support/shared.js";
import { named, sizeChange } from "../support/units.js";

describe.each(fs.readdirSync(shared("corpus/pairs")))("%s", (pair) => {
  const paths = (name) => ["baseline", "candidate"].map((side) => shared("corpus/pairs", pair, side, name));
  const truth = readJson(shared("corpus/pairs", pair, "truth.json"));

  test.each([
    ["ir", "main.ir.json"],
    ["llvm", "main.ll"],
    ["binary", "program"],
  ])("the %s list is met", async (kind, name) => {
    const result = await explain(...paths(name));
    const [changed, added, removed, unresolved] = ["changed", "added", "removed", "unresolved"].map((status) =>
      named(result, status, "function"),
    );
    const renames = result.units.filter((unit) => unit.type === "function" && unit.status === "renamed");
    const renamed = Object.fromEntries(renames.map((unit) => [unit.name, unit.candidateName]));
    const expected = {
      ...truth[kind],
      changed: truth[kind].changed.sort(),
      added: truth[kind].added.sort(),
      removed: [],
      unresolved: [],
    };
    expect({ changed, added, renamed, removed, unresolved }).toEqual(expected);
  });

  test("the sizes add up", async () => {
    const result = await explain(...paths("program"));
    expect(sizeChange(result)).toBe(result.bytes.candidate - result.bytes.baseline);
  });

  test("the file's own symbols give what nm's do", async () => {
    const texts = paths("program.nm").map((path) => fs.readFileSync(path, "utf8"));
    expect(readSymbols(paths("program")[0])).toEqual(
      parseNm(texts[0]).map((symbol) => ({ ...symbol, size: symbol.size ?? 0n })),
    );
    expect(await compareFiles(...paths("program"))).toEqual(
      compareExecutables(...paths("program").map((path) => fs.readFileSync(path)), ...texts),
    );
  });
});
