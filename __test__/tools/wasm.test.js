/* The oracle here is Node's own WebAssembly engine, which runs both sides. */
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { explain } from "../../index.js";
import { seeded, times } from "../support/random.js";
import { run, scratch } from "../support/run.js";
import { changedLines, named, notNoise, sizeChange } from "../support/units.js";

const file = scratch();

const PRELUDE = `#define OWN __attribute__((noinline))
void tell(int); int scale(int), shift(int), letter(int), count(int), step(int), choose(int); double ratio(double);`;

/** `«x¦y»` is x, or y where it is the mutation. */
const DEFINITIONS = [
  "OWN int scale(int x) { return x * «1001¦1003»; }",
  "OWN int shift(int x) { return «x¦(unsigned)x» >> 2; }",
  'OWN int letter(int x) { return (x & 1 ? "«apple pie¦apple tie»" : "plum and pear")[6 + x % 3 * (x > 0)]; }',
  "«int one = 1, two = 2;¦int two = 2, one = 1;» OWN int count(int x) { one += x; two -= x; return «one¦two»; }",
  "int (*volatile steps[2])(int) = {«scale, shift¦shift, scale»}; OWN int step(int x) { return steps[x & 1](x); }",
  "OWN double ratio(double x) { return x * «2.75¦2.5»; }",
  "OWN int choose(int x) { switch (x) { case «1¦2»: tell(7); break; case «2¦1»: return scale(x); case 3: return shift(9); } return 0; }",
];
const ENTRY = `int entry(int x) { tell(scale(x)); tell(shift(x)); tell(letter(x)); tell(count(x)); tell(step(x)); tell(choose(x)); return ratio(x * 100); }`;

function build(name, flags, mutated = -1, arrange = (definitions) => definitions) {
  const chosen = DEFINITIONS.map((text, index) => text.replace(/«([^¦»]*)¦([^»]*)»/g, index === mutated ? "$2" : "$1"));
  const source = file("sample.c", [PRELUDE, ...arrange(chosen), ENTRY].join("\n"));
  const link = "-Wl,--no-entry,--export=entry,--allow-undefined";
  run("clang", ["--target=wasm32", "-O2", "-nostdlib", link, ...flags, source, "-o", file("sample.wasm")]);
  return file(name, fs.readFileSync(file("sample.wasm")));
}

function behaviour(bytes) {
  const told = [];
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { tell: (it) => told.push(it) } });
  return [...[-7, 0, 1, 2, 3, 4].map(exports.entry), ...told].join();
}

/** Where the section of names lies, which only debuggers read. */
function namesOf(bytes) {
  const [names] = WebAssembly.Module.customSections(new WebAssembly.Module(bytes), "name");
  const start = names ? bytes.indexOf(Buffer.from(names)) : 0;
  return [start, start + (names?.byteLength ?? 0)];
}

describe.each([
  ["with names", []],
  ["stripped", ["-s"]],
])("a module %s", (_, flags) => {
  test("different behaviour is never noise or a rename, in any order", async () => {
    const baseline = build("baseline", flags);
    for (const round of times(Number(process.env.ROUNDS ?? 3 * DEFINITIONS.length), (index) => index)) {
      const arrange = round < DEFINITIONS.length ? undefined : seeded(round).shuffled;
      const candidate = build("candidate", flags, round % DEFINITIONS.length, arrange);
      expect(behaviour(fs.readFileSync(candidate))).not.toBe(behaviour(fs.readFileSync(baseline)));
      const result = await explain(baseline, candidate);
      expect(
        notNoise(result).filter((unit) => !unit.startsWith("renamed")),
        `round ${round}`,
      ).not.toEqual([]);
      expect(sizeChange(result)).toBe(fs.statSync(candidate).size - fs.statSync(baseline).size);
    }
  });

  test.each([
    ["in place", undefined],
    ["moved", ([first, second, ...rest]) => [second, first, ...rest]],
  ])("with its functions %s, only a flipped bit of the names is noise", async (__, arrange) => {
    const [baseline, candidate] = [build("baseline", flags), build("candidate", flags, -1, arrange)].map((path) =>
      fs.readFileSync(path),
    );
    expect(notNoise(await explain(baseline, candidate))).toEqual([]);
    const [[from, to], hidden] = [namesOf(candidate), []];
    for (const at of [...candidate.keys()].filter((it) => it < from || it >= to))
      for (const bit of times(8, (index) => index)) {
        const flipped = Buffer.from(candidate);
        flipped[at] ^= 1 << bit;
        const result = await explain(baseline, flipped).catch((error) => {
          if (!/^ERR_(MALFORMED_INPUT|UNKNOWN_KIND|KIND_MISMATCH)$/.test(error.code)) throw error;
        });
        if (result && notNoise(result).length === 0) hidden.push(`byte ${at} bit ${bit}`);
      }
    expect(hidden.join(", ")).toBe("");
  });

  test("an edited function is the one change, with its instruction", async () => {
    const result = await explain(
      build("baseline", flags),
      build("candidate", flags, 1, (all) => all),
    );
    expect(named(result, "changed")).toEqual([flags.length > 0 ? expect.stringMatching(/^<function /) : "shift"]);
    expect(changedLines(result.units[0]).join()).toMatch(/i32\.shr_s.*i32\.shr_u/);
  });
});
