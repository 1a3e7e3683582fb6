/* The addon against the script, on seeded inputs. It uses Node's own runner, so that it also runs under emulation. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import addon from "../../index.js";
import { seeded, times } from "../support/random.js";
import { shared } from "../support/shared.js";

const script = await import(pathToFileURL(shared("reference/zero-cost-compare.mjs")));

const FRAGMENTS = [
  "\\",
  "\\\\",
  '"',
  '\\"',
  "}",
  "]",
  "{",
  "[",
  ',{"name":"x"',
  "\n}",
  "\ndefine ",
  "é",
  "\ud800",
  "a",
  "functions",
];

const FORMATS = {
  ir: {
    unit: (name, text, size) =>
      JSON.stringify({ name, text, body: times(size, (n) => [{ name: `inner${n}` }, { name: text }]) }),
    join: (units, padding) =>
      `{"padding":"${"x".repeat(padding)}","functions":[${units.join()}],"globals":[{"name":"g","size":${units.length}}]}`,
  },
  llvm: {
    unit: (name, text, size) => {
      const string = JSON.stringify(text).slice(1, -1).replace(/\\./g, "\\5C");
      return `${size % 3 ? "" : `@${name}.s = global c"${string}"\n`}define void @${name}() {\n${`default:\n  call void @f({ i8 } c"${string}")\n`.repeat(size)}}\n`;
    },
    join: (units, padding) => `; ${"x".repeat(padding)}\n${units.join("\n")}declare void @f${units.length}()\n`,
  },
};

/** `JSON.stringify` shows the order of keys. */
function agree(call, label) {
  const [ours, theirs] = [addon, script].map(call);
  assert.deepEqual(ours, theirs, label);
  const text = (value) =>
    JSON.stringify(value, (_, it) => (typeof it === "bigint" ? String(it) : it instanceof Map ? [...it] : it));
  assert.equal(text(ours), text(theirs), label);
}

function agreeOnPair(kind, texts, label) {
  const [a, b] = texts.map((text) => Buffer.from(text));
  agree((api) => api.compareArtifact(kind, a, b), label);
  agree((api) => ({ ...api[`${kind}Units`](b), add: null }), label);
  if (kind === "ir") agree((api) => api.irFunctionSpans(b), label);
}

function edited(units, make, random) {
  const list = [...units];
  for (let count = 1 + random.below(4); count > 0; count--) {
    const [at, to] = times(2, () => random.below(list.length));
    random.pick([
      () =>
        list.splice(
          at,
          1,
          ...list.slice(at, at + 1).map((unit) => unit.replace(/inner0|i8/, random.pick(["inner9", "i9", "longer"]))),
        ),
      () => list.splice(at, 0, ...times(1 + random.below(3), make)),
      () => list.splice(at, 1 + random.below(3)),
      () => list.splice(to, 0, ...list.slice(at, at + 1)),
      () => list.splice(to, 0, ...list.splice(at, 2)),
    ])();
  }
  return list;
}

for (const [kind, { unit, join }] of Object.entries(FORMATS)) {
  const maker = (random, most) => () =>
    unit(`f${random.below(most)}`, times(random.below(6), () => random.pick(FRAGMENTS)).join(""), 1 + random.below(30));

  test(`${kind}: functions edited, inserted, removed, repeated and reordered`, () => {
    for (let seed = 0; seed < 400; seed++) {
      const random = seeded(seed);
      const make = maker(random, 60);
      const units = times(random.below(25), make);
      agreeOnPair(kind, [join(units, 0), join(edited(units, make, random), random.below(2))], `seed ${seed}`);
    }
  });

  test(`${kind}: every escape and boundary at every offset of a vector block`, () => {
    for (const fragment of FRAGMENTS)
      for (let offset = 0; offset < 130; offset++) {
        const texts = [1, 2].map((size) =>
          join([unit("a", "x".repeat(offset) + fragment, size), unit("b", fragment.repeat(offset), 1)], offset),
        );
        agreeOnPair(kind, texts, `${JSON.stringify(fragment)} at ${offset}`);
      }
  });

  test(`${kind}: a thread's share starts at every offset of a function`, () => {
    const random = seeded(1);
    const filler = (name) => times(6, (n) => unit(`${name}${n}`, "x".repeat(1000), 100));
    const middle = times(3, (n) => unit(`m${n}`, FRAGMENTS.slice(2, 11).join(""), n % 2));
    const [before, after] = [filler("a"), filler("b")];
    // Two bytes more in the last function move the middle of the file by one.
    for (let shift = 0; shift < 2 * middle.join().length; shift += 2) {
      const last = [unit("first", "x".repeat(middle.join().length), 1), unit("last", "x".repeat(shift), 1)];
      const texts = [middle, edited(middle, maker(random, 5), random)].map((units) =>
        join([last[0], ...before, ...units, ...after, last[1]], 0),
      );
      const [a, b] = texts.map((text) => Buffer.from(text));
      agree((api) => api.compareArtifact(kind, a, b), `shift ${shift}`);
    }
  });

  test(`${kind}: edits in a file that several threads share`, () => {
    for (let seed = 0; seed < 6; seed++) {
      const random = seeded(seed);
      const make = maker(random, 100_000);
      const units = times(3000, make);
      agreeOnPair(
        kind,
        [join(units, 0), join(edited(edited(units, make, random), make, random), seed)],
        `seed ${seed}`,
      );
    }
  });
}

test("symbols", () => {
  for (let seed = 0; seed < 200; seed++) {
    const random = seeded(seed);
    const hex = (most) => (1 + random.below(most)).toString(16).padStart(16, "0");
    const line = (n) => `${hex(1e9)} ${hex(2)} ${random.pick([..."tTwWbDr"])} ${random.pick(["_", "scr_js_"])}s${n}\n`;
    const [a, b] = times(2, () => random.shuffled(times(random.below(12), line)).join(""));
    agree(
      (api) => [
        api.parseNm(a),
        api.dynamicTierSymbols(api.definedFunctionNames(a)),
        api.definedFunctionNames(b, "darwin"),
      ],
      `seed ${seed}`,
    );
    agree((api) => api.compareExecutables(Buffer.from("ab"), Buffer.from("ac"), a, b), `seed ${seed}`);
  }
});

test("counts and times", () => {
  for (let seed = 0; seed < 100; seed++) {
    const random = seeded(seed);
    const costs = () =>
      times(
        1 + random.below(5),
        () => `${random.below(900)} ${random.below(9)} ${random.below(10 ** random.below(10))}\n`,
      ).join("");
    const profiles = times(
      2,
      () => `events: Dr Ir\n${times(8, () => `fl=a.c\nfn=f${random.below(6)}\n${costs()}`).join("")}`,
    );
    agree(
      (api) =>
        api.compareCounts(...profiles.map((text) => api.cachegrindCounts(text, new Set(["f0", "f1", "f2", "f3"])))),
      `seed ${seed}`,
    );
    const rows = times(random.below(6), () => ({
      ratios: times(1 + random.below(12), () => 0.5 + random.below(40) / 37),
    }));
    agree(
      (api) => [api.timeRatio(rows, 200), rows.map(({ ratios }) => [api.median(ratios), api.geomean(ratios)])],
      `seed ${seed}`,
    );
  }
});
