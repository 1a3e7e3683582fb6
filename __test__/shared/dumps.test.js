import { createHash } from "node:crypto";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { compareDumps, explain, openDump, openTrace } from "../../index.js";
import { readJson, shared } from "../support/shared.js";

const file = (name) => shared("corpus/dumps", name);
const digest = (lines) =>
  createHash("sha1")
    .update(lines.map((line) => line.text).join("\n"))
    .digest("hex")
    .slice(0, 12);
const row = (pass) => [
  pass.name,
  pass.machine,
  pass.irChanged,
  pass.before.length,
  digest(pass.before),
  pass.after.length,
  digest(pass.after),
];
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
const rows = (dump) => mapValues(dump.toOptPipeline(), (passes) => passes.map(row));

function expected(name) {
  const stem = name.replace(/\.\w+$/, "");
  return readJson(
    file(fs.existsSync(file(`${stem}.expected.json`)) ? `${stem}.expected.json` : `${stem}.original.json`),
  );
}

test.each(readJson(file("pairs.json")))("$baseline against $candidate", async (pair) => {
  const paths = [file(pair.baseline), file(pair.candidate)];
  expect(Object.fromEntries(await compareDumps(...paths))).toEqual(pair.expected);
  const changed = (await explain(...paths)).units.filter((unit) => unit.status === "changed");
  expect(changed.map((unit) => unit.name).sort()).toEqual(
    Object.keys(pair.expected)
      .filter((name) => pair.expected[name].reason)
      .sort(),
  );
  for (const unit of changed) expect(unit.hunks[0].lines.some((line) => line.op !== " ")).toBe(true);
});

describe("Racket", () => {
  test.each(["example", "example.disable-inline", "example.submodule", "maintenance", "all-passes"])(
    "%s",
    async (name) => {
      expect(rows(await openDump(file(`racket/${name}.txt`)))).toEqual(expected(`racket/${name}.txt`));
    },
  );

  test("the whole pipeline", async () => {
    expect((await openDump(file("racket/example.txt"))).toOptPipeline()).toEqual(
      readJson(file("racket/example.full.json")),
    );
  });

  test("gensyms are no difference in any pass, labels included", async () => {
    const text = fs.readFileSync(file("racket/all-passes.txt"), "utf8");
    const outcomes = await compareDumps(Buffer.from(text), Buffer.from(text.replace(/([a-z\d]\.)(\d+)\b/g, "$19$2")));
    expect([...outcomes.values()]).toEqual(["same"]);
  });

  test("8.7's headers", async () => {
    const dump = await openDump(file("racket/example.v8.7.txt"));
    expect(dump.passes(dump.functions[0]).map((pass) => pass.name)).toEqual([
      "linklet",
      "schemified",
      "cp0",
      "compiled",
    ]);
    expect(dump.truncated).toBe(false);
  });
});

describe("dex2oat", () => {
  test.each(["classes", "small", "bad-state", "crlf", "dex-pc-na", "duplicate", "keyword-name", "no-isa-header"])(
    "%s",
    async (name) => {
      const dump = await openDump(file(`dex2oat/${name}.cfg`));
      expect({ passes: rows(dump), dexPcs: dump.dexPcs() }).toEqual(expected(`dex2oat/${name}.cfg`));
      expect(dump.truncated).toBe(false);
    },
  );

  test("the whole pipeline", async () => {
    expect((await openDump(file("dex2oat/small.cfg"))).toOptPipeline()).toEqual(
      readJson(file("dex2oat/small.full.json")),
    );
  });

  test("a cut pass is incomplete, not changed", async () => {
    const dump = await openDump(file("dex2oat/truncated.cfg"));
    expect(dump.truncated).toBe(true);
    expect(dump.passes("int Square.square(int)").at(-1)).toMatchObject({
      name: "inliner",
      incomplete: true,
      irChanged: false,
    });
  });

  test("V8's file", async () => {
    expect((await openDump(file("dex2oat/v8-turbo.cfg"))).passes("hot")).toHaveLength(3);
  });
});

describe("LLVM", () => {
  test.each(["scriptc-fib", "scriptc-fib.no-early-cse", "tostring", "twice.O1"])("%s", async (name) => {
    expect(rows(await openDump(file(`llvm/${name}.txt`)))).toEqual(expected(`llvm/${name}.txt`));
  });

  test.each(["sum.after", "sum.after.no-vectorize", "copy.after", "copy.after.no-loop-idiom"])(
    "the snapshots of %s",
    async (name) => {
      const afters = (passes, fn) =>
        passes
          .filter(([pass]) => !pass.endsWith("(invalidated)") || pass.includes(`function ${fn} `))
          .map((pass) => [pass[0], ...pass.slice(5)]);
      expect(mapValues(rows(await openDump(file(`llvm/${name}.txt`))), afters)).toEqual(
        mapValues(expected(`llvm/${name}.txt`), afters),
      );
    },
  );

  test("a pass that prints the same text changed nothing", async () => {
    const changed = async (name) =>
      (await openDump(file(name)))
        .passes("same")
        .slice(1)
        .filter((pass) => pass.irChanged)
        .map((pass) => pass.name);
    expect(await changed("llvm/sum.after.txt")).toHaveLength(4);
    expect(await changed("llvm/sum.changed.txt")).toEqual(expect.arrayContaining(["SROAPass on same"]));
  });
});

describe("TurboFan", () => {
  const names = fs.readdirSync(file("turbofan")).filter((name) => name.endsWith(".expected.json"));

  test.each(names)("%s", async (name) => {
    const [want, trace] = [
      readJson(file(`turbofan/${name}`)),
      await openTrace(file(`turbofan/${name.replace(".expected", "")}`)),
    ];
    expect([trace.function, trace.truncated]).toEqual([want.function, want.truncated ?? false]);
    expect(trace.phases.map((phase) => phase.name)).toEqual(want.phases);
    expect(trace.warnings.length > 0).toBe(/^(quote|exit)/.test(name));
    if (want.truncated) return;
    expect([trace.codeSize, trace.positionTable]).toEqual([want.codeSize, want.v8SourcePositions]);
    for (const [key, nodes] of Object.entries(want.nodesByPosition)) {
      const [, inliningId, scriptOffset] = key.split(":").map(Number);
      expect(trace.nodesAt({ inliningId, scriptOffset })).toEqual(nodes);
    }
    for (const [block, range] of Object.entries(want.blockRanges ?? {}))
      expect(trace.blockInstructions(Number(block))).toEqual(range);
    const blocks = want.schedule ? trace.schedule() : [];
    expect(blocks.map((block) => ({ ...block, nodes: block.nodes.map((node) => node.id) }))).toEqual(
      want.schedule ?? [],
    );
    expect(Object.fromEntries(blocks.flatMap((block) => block.nodes.map((node) => [node.id, node.inputs])))).toEqual(
      want.scheduleInputs ?? {},
    );
    for (const { from, to, ...resolved } of want.pcs)
      for (const pc of [from, to - 1])
        expect(trace.resolvePc(pc), `pc ${pc}`).toMatchObject({ instructions: [], nodes: [], ...resolved });
    expect(trace.resolvePc(want.codeSize).kind).toBe(null);
  });

  test("the resolver's faults", async () => {
    const trace = await openTrace(file("turbofan/inline.node20.json"));
    const last = { scriptOffset: 121, inliningId: -1 };
    expect(trace.inliningAt({ scriptOffset: 59, inliningId: 0 }).inliningId).toBe(1);
    expect(trace.inliningAt({ scriptOffset: 46, inliningId: 0 })).toBe(null);
    expect(() => trace.inlineStack({})).toThrow(TypeError);
    expect(trace.phaseIndex(trace.phases[0].name)).toBe(0);
    expect([trace.positionAt(-1, 121), trace.nodePosition(32), trace.nodeBytecodePosition(32)]).toEqual([
      last,
      last,
      16,
    ]);
    expect(trace.nodesAt({ bytecodePosition: 2 })).toHaveLength(10);
    expect(trace.resolvePc(76).stacks).toContain("sq@26 < norm@59 < hot@107");
    expect(trace.nodePcs([33])).toEqual([]);
    expect(trace.sources.map((source) => source.sourceId)).toEqual([-1, 0, 1]);
    expect(trace.positionsOnLine(1).map((position) => position.scriptOffset)).toEqual([100, 107, 115, 119, 121]);
    expect(trace.translateToSource(-1, { scriptOffset: 26, inliningId: 1 })).toEqual({
      scriptOffset: 107,
      inliningId: -1,
    });
    expect(trace.inlinedPositions({ scriptOffset: 59, inliningId: 0 }).map((position) => position.inliningId)).toEqual([
      1, 1, 1,
    ]);
  });

  test("Node 24 resolves a pc through V8's table", async () => {
    const trace = await openTrace(file("turbofan/inline.node24.trimmed.json"));
    expect([trace.resolvePc(25).stacks, trace.resolvePc(62).stacks]).toEqual([["norm@64 < hot@107"], ["sq@26"]]);
  });
});
