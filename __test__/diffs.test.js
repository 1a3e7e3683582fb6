import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { explain } from "../index.js";
import { print, randomFunction } from "./support/functions.js";
import { seeded, times } from "./support/random.js";
import { command, example, scratch } from "./support/run.js";
import { changedLines } from "./support/units.js";

const file = scratch();
const define = (...lines) => `define i32 @f(i32 %p) {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;
const unitOf = async (texts, options) => (await explain(...texts.map((text) => Buffer.from(text)), options)).units[0];
const changed = (unit) => unit.hunks.flatMap((hunk) => hunk.lines).filter((line) => line.op !== " ");

describe("LLVM", () => {
  test("after random edits among moves and renumberings, the hunks hold those edits and nothing else", async () => {
    for (let seed = 1; seed <= Number(process.env.ROUNDS ?? 150); seed++) {
      const random = seeded(seed);
      const { shuffled } = random;
      const { slots, blocks } = randomFunction(random, 4 + random.below(40));
      const baseline = print({ slots, blocks });
      const expected = [];
      for (const { lines } of shuffled(blocks).slice(0, random.below(5))) {
        const sum = lines.find((line) => line.args.length === 2 && line.op !== "store");
        const call = lines.findIndex((line) => line.op === "call");
        const kind = random.below(3);
        if (kind === 0 && sum) expected.push(`-${sum.op}`, `+${(sum.op = "ashr")}`);
        else if (kind === 1 && call >= 0) expected.push(`-${lines.splice(call, 1)[0].op}`);
        else {
          lines.splice(1 + random.below(lines.length - 1), 0, { op: "udiv", args: [lines[0], 7] });
          expected.push("+udiv");
        }
      }
      const moved = {
        slots: shuffled(slots),
        blocks: random.below(3) ? [blocks[0], ...shuffled(blocks.slice(1))] : blocks,
      };
      const unit = await unitOf([baseline, print(moved, 100)], { full: true });
      const found = unit.hunks
        ? changed(unit).map(({ op, text }) => op + text.replace(/^%\w+ = /, "").split(" ")[0])
        : [];
      expect(found.sort(), `seed ${seed}`).toEqual(expected.sort());
    }
  });

  test("reversed allocas are said once", async () => {
    const slots = ["%a = alloca i32", "%b = alloca i32", "%c = alloca ptr"];
    const body = ["store i32 1, ptr %a", "store i32 2, ptr %b", "ret i32 0"];
    const unit = await unitOf([define(...slots, ...body), define(...slots.toReversed(), ...body)]);
    expect(unit).toMatchObject({ status: "changed", reordered: ["allocas"], hunks: [] });
  });

  test("a user changes only if its operand did, and context has each side's names", async () => {
    const unit = await unitOf([
      define("%1 = add i32 %p, 1", "%2 = mul i32 %1, 2", "%3 = sub i32 %2, %1", "ret i32 %3"),
      define("%1 = add i32 %p, 1", "%2 = add i32 %1, 1", "%3 = mul i32 %2, 2", "%4 = sub i32 %3, %1", "ret i32 %4"),
    ]);
    expect(changedLines(unit)).toEqual(["- %2 = mul i32 %1, 2", "+ %2 = add i32 %1, 1", "+ %3 = mul i32 %2, 2"]);
    expect(changed(unit).map(({ text, marks = [] }) => marks.map((mark) => text.slice(...mark)))).toEqual([
      ["%1"],
      [],
      ["%2"],
    ]);
    expect(unit.hunks[0].lines).toContainEqual(
      expect.objectContaining({ text: "ret i32 %3", candidateText: "ret i32 %4" }),
    );
  });

  test("no two lines read the same", async () => {
    const long = (last) => define(`call void @g(${"i32 0, ".repeat(200)}i32 ${last})`, "ret i32 0");
    const calls = ["call void @g()", "store i32 1, ptr null"];
    for (const texts of [
      [long(1), long(2)],
      [
        define("%a = add i32 1, 1", "%b = mul i32 1, 1", "ret i32 %a"),
        define("%b = add i32 1, 1", "%a = mul i32 1, 1", "ret i32 %a"),
      ],
      [define(...calls, "ret i32 0"), define(...calls.toReversed(), "ret i32 0")],
    ]) {
      const lines = changed(await unitOf(texts));
      expect([lines.length, new Set(lines.map((line) => line.text)).size]).toEqual([2, 2]);
    }
  });

  test("a cut says how much it left out, and `full` cuts nothing", async () => {
    const body = (step) => times(2000, (n) => `store i32 ${n % step ? n : -n - step}, ptr null`);
    for (const texts of [
      [body(9), body(10)],
      [body(1), body(2000)],
    ].map((pair) => pair.map((lines) => define(...lines)))) {
      const [cut, full] = [await unitOf(texts), await unitOf(texts, { full: true })];
      const omitted = cut.hunks.flatMap((hunk) => hunk.lines).reduce((sum, line) => sum + (line.omitted ?? 0), 0);
      expect(omitted).toBeGreaterThan(100);
      expect([changed(cut).length + omitted, full.hunks.some((hunk) => hunk.cut)]).toEqual([
        changed(full).length,
        false,
      ]);
    }
  });

  test("a dropped declaration is not removed", async () => {
    const unit = await unitOf([`declare void @g()\n${define("ret i32 0")}`, define("ret i32 0")]);
    expect(unit).toMatchObject({ name: "g", status: "changed", reason: "it is no longer declared" });
  });
});

describe("IR", () => {
  const n = { kind: "toString", operand: { kind: "varRef", localId: "n.0", type: { kind: "f64" } } };
  const concat = (left, right) => ({ kind: "strConcat", left, right });
  const literal = (value) => ({ kind: "strLit", value });
  const ir = (...body) => JSON.stringify({ irVersion: 1, functions: [{ name: "f", body }] });

  test.each([
    ["wrapped", n, concat(literal(""), n), ["- toString(n)", '+ strConcat("", toString(n))']],
    ["unwrapped", concat(literal(""), n), n, ['- strConcat("", toString(n))', "+ toString(n)"]],
    ["replaced", literal("a"), { kind: "newKind", depth: 2 }, ['- "a"', "+ newKind(depth: 2)"]],
  ])("a node is %s", async (node, old, now, lines) => {
    const unit = await unitOf([old, now].map((value) => ir({ kind: "return", value })));
    expect([unit.hunks.map((hunk) => hunk.node), changedLines(unit)]).toEqual([[node], lines]);
  });

  test("a large unchanged child is elided", async () => {
    const large = times(20, literal).reduce(concat);
    const unit = await unitOf(
      [large, { kind: "retain", operand: large }].map((value) => ir({ kind: "return", value })),
    );
    expect(changedLines(unit)[1]).toBe("+ retain(strConcat(…))");
  });

  test("a statement that moved says so", async () => {
    const unit = await unitOf([ir(n, literal("a"), literal("b")), ir(literal("a"), literal("b"), n)]);
    expect(changedLines(unit)).toEqual(["- toString(n)  ; moved from here", "+ toString(n)  ; moved here"]);
  });

  test("only a source file gives its line", async () => {
    const at = (name, value) => ir({ ...literal(value), loc: { file: file(name, "secret\n"), start: 0, end: 1 } });
    const sources = await Promise.all(
      ["a.ts", "passwords"].map(async (name) => (await unitOf([at(name, "a"), at(name, "b")])).hunks[0].source.text),
    );
    expect(sources).toEqual(["secret", undefined]);
  });
});

test("a function has one partner at every stage, and any of its names finds it", () => {
  const roots = example().map((from, side) => {
    for (const name of ["main.ir.json", "main.ll", "main.o"])
      file(`stages/${side}/${name}`, fs.readFileSync(`${from}/${name}`));
    return file(`stages/${side}`);
  });
  for (const name of ["discount", "sc_f_discount"]) {
    const { programs } = JSON.parse(command(...roots, "--json", "--filter", name).stdout);
    expect(programs[0].files.map(({ kind, units }) => `${kind} ${units.map((unit) => unit.name)}`)).toEqual([
      "ir discount",
      "llvm sc_f_discount",
      "binary sc_f_discount",
    ]);
  }
});
