import fs from "node:fs";
import { expect, test } from "vitest";
import { explain, readSymbols } from "../index.js";
import { fixture } from "./support/run.js";
import { changedLines, named, notNoise } from "./support/units.js";

const paths = [fixture("sample.elf"), fixture("sample.edited.elf")];

test("tells the edited function from those that moved", async () => {
  const result = await explain(...paths);
  expect(notNoise(result)).toEqual(["changed is_past", "added extra", "added extra_counters", "added extra_space"]);
  expect(changedLines(result.units[0])).toEqual(["- cmp edi, 0x2a", "+ cmp edi, 0x2b"]);
  expect(named(result, "noise", "function")).toContain("choose");
});

test("the sizes account for every byte", async () => {
  const { sizes } = await explain(...paths);
  const totals = ["baseline", "candidate"].map((side) => sizes.reduce((sum, row) => sum + row[side], 0));
  expect(totals).toEqual(paths.map((path) => fs.statSync(path).size));
});

test.each(["sample.elf", "sample.exe", "sample.arm64.o", "sample.arm64.a"])(
  "another string behind the same code of %s is a change",
  async (name) => {
    const baseline = fs.readFileSync(fixture(name));
    const candidate = Buffer.from(baseline);
    candidate.write("t", baseline.indexOf("apple pie\0") + 6);
    const { units } = await explain(baseline, candidate);
    expect([units[0].name.replace(/^_/, ""), changedLines(units[0]).at(-1)]).toEqual([
      "say_word",
      expect.stringContaining('"apple tie"'),
    ]);
  },
);

test("no flipped bit of a function or a constant is noise", async () => {
  const baseline = fs.readFileSync(paths[0]);
  const { address, size } = readSymbols(baseline).find(({ name }) => name === "choose");
  const [code, data] = [Number(address) - 0x1000, baseline.indexOf("apple pie")];
  for (const [start, length] of [
    [code, Number(size)],
    [data, 9],
  ])
    for (let at = start; at < start + length; at++) {
      const candidate = Buffer.from(baseline);
      candidate[at] ^= 1 << (at % 8);
      expect(notNoise(await explain(baseline, candidate)), `byte ${at}`).not.toEqual([]);
    }
});
