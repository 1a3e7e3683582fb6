import fs from "node:fs";
import { expect, test } from "vitest";
import { compareDumps, explain, openDump, openTrace } from "../index.js";
import { fixture } from "./support/run.js";
import { changedLines, notNoise } from "./support/units.js";

const read = (name) => fs.readFileSync(fixture(`dumps/${name}`), "utf8");
const [cfg, llvm, racket, turbo] = ["small.cfg", "fib.llvm.txt", "example.racket.txt", "tiny.turbo.json"].map(read);
const open = (text) => openDump(Buffer.from(text));
const outcomes = async (a, b) => [...(await compareDumps(Buffer.from(a), Buffer.from(b))).values()];

test("the format is told from the content", async () => {
  const dumps = await Promise.all([cfg, llvm, racket, turbo].map(open));
  expect(dumps.map(({ format, truncated }) => [format, truncated])).toEqual(
    ["dex2oat", "llvm", "racket", "turbofan"].map((format) => [format, false]),
  );
  await expect(open("hello")).rejects.toMatchObject({ code: "ERR_UNKNOWN_KIND" });
});

test("before and after are one pass, and the disassembly gives dex pcs", async () => {
  const dump = await open(cfg);
  const [method] = dump.functions;
  expect(dump.passes(method).map(({ name }) => name)).toEqual(["folding", "disassembly"]);
  expect([dump.text(method, 0, "before"), dump.text(method, 0)]).toEqual([
    expect.stringContaining("Mul"),
    expect.stringContaining("Add"),
  ]);
  expect(dump.dexPcs()).toEqual({ [method]: { 0: 2 } });
  dump.close();
  expect(() => dump.text(method, 0)).toThrow(/closed/);
});

test("the pipeline can be built for some functions", async () => {
  const dump = await open(llvm);
  expect(dump.toOptPipeline({ functions: ["sc_f_fib"] })).toEqual({ sc_f_fib: dump.toOptPipeline().sc_f_fib });
});

test.each([
  ["dex2oat", cfg],
  ["LLVM", llvm],
  ["Racket", racket],
  ["TurboFan", turbo],
])("a cut %s dump keeps its whole passes, and says that it was cut", async (_, text) => {
  const [whole, cut] = await Promise.all([text, text.slice(0, text.length * 0.9)].map(open));
  expect([cut.truncated, cut.warnings.join()]).toEqual([true, expect.stringContaining("cut short")]);
  const [passes] = Object.values(cut.toOptPipeline()).map((list) => list.filter((pass) => !pass.incomplete));
  expect(passes.length).toBeGreaterThan(0);
  expect(passes).toEqual(Object.values(whole.toOptPipeline())[0].slice(0, passes.length));
});

test("tells an input, an output and the list of passes apart", async () => {
  expect(await outcomes(cfg, cfg.replace("Mul", "Div"))).toEqual([{ index: 0, reason: "input", pass: "folding" }]);
  expect(await outcomes(cfg, cfg.replace("Add", "Shl"))).toEqual([{ index: 0, reason: "content", pass: "folding" }]);
  expect(await outcomes(cfg, cfg.replaceAll("folding", "gvn"))).toEqual([
    { index: 0, reason: "pass-list", baseline: "folding", candidate: "gvn" },
  ]);
});

/** An address, in hexadecimal or decimal, as another run would have it. */
const slid = (text) =>
  (text.startsWith("0x") ? "0x" : "") + (Number(text) - 2 ** 40).toString(text[0] === "0" ? 16 : 10);

test.each([
  ["dates", cfg, cfg.replace("date 1", "date 2")],
  ["metadata and attribute numbers", llvm, llvm.replace(/([!#])(\d+)/g, "$11$2")],
  ["gensyms", racket, racket.replace(/([a-z]\.)(\d+)\b/g, "$19$2")],
  ["addresses", turbo, turbo.replace(/0x[\da-f]{12}\b|\b\d{14,15}\b/g, slid)],
])("%s are no difference", async (_, a, b) => {
  expect(b).not.toBe(a);
  expect(new Set(await outcomes(a, b))).toEqual(new Set(["same"]));
});

test("a Racket string that never ends is compared as text", async () => {
  const dump = (text) => `;; compile-linklet: step: cp0\n${text}\n;; compile-linklet: step: compiled\ndone\n`;
  expect(await outcomes(dump('"a.1'), dump('"b.1'))).toMatchObject([{ reason: "content" }]);
  expect(await outcomes(dump('"a.1'), dump('"a.2'))).toMatchObject([{ reason: "content" }]);
});

test("explain shows the hunk at the first pass that diverges", async () => {
  const [unit] = (await explain(Buffer.from(cfg), Buffer.from(cfg.replaceAll("Add", "Shl")))).units;
  expect([unit.pass, changedLines(unit).join()]).toEqual(["folding", expect.stringMatching(/^-.*Add.*,\+.*Shl/)]);
});

test("a pc resolves to its nodes and inline stack, and back", async () => {
  const trace = await openTrace(fixture("dumps/inline.turbo.json"));
  expect(trace.resolvePc(73)).toMatchObject({
    instructions: [12],
    nodes: [89, 164, 165, 166, 190],
    stacks: ["sq@26 < norm@59 < hot@107"],
  });
  expect([trace.nodeInstructions(166), trace.nodePcs([166])]).toEqual([[12, 13], [73]]);
  expect(trace.inlineStack(trace.nodePosition(166)).map(({ scriptOffset }) => scriptOffset)).toEqual([26, 59, 107]);
  expect(trace.resolvePc(trace.codeSize).kind).toBe(null);
});

test("positions and pcs lead back to what they came from", async () => {
  const trace = await openTrace(fixture("dumps/inline.turbo.json"));
  const [position, { blocks }] = [trace.nodePosition(166), trace.resolvePc(73)];
  expect(trace.positionsOfNodes([166, 166])).toEqual([position]);
  const { sourceId } = trace.inlinings.find(({ inliningId }) => inliningId === position.inliningId);
  expect([trace.positionsInRange(sourceId, 26, 27), trace.positionsInRange(sourceId, 26, 26)]).toEqual([
    expect.arrayContaining([position]),
    [],
  ]);
  expect([trace.instructionPcs(12).gap, trace.instructionPcs(9999)]).toEqual([73, null]);
  expect(trace.blockPcs(blocks[0]).map((pc) => trace.resolvePc(pc).blocks)).toContainEqual(blocks);
});

test("text outside every snapshot, and metadata that a dump does not show, are unresolved", async () => {
  const dump = (word, number) =>
    Buffer.from(
      `; *** IR Dump After A on [module] ***\n@s = constant [2 x i8] c"${word}"\ndefine void @f() {\n  ret void, !note !${number}\n}\n`,
    );
  expect(notNoise(await explain(dump("ab", 1), dump("cd", 1)))).toEqual(["unresolved <other text>"]);
  expect(notNoise(await explain(dump("ab", 1), dump("ab", 2)))).toEqual(["unresolved f"]);
});

test("a quoted symbol is no gensym", async () => {
  const dump = (text) => `;; compile-linklet: step: cp0\n${text}\n;; compile-linklet: step: compiled\ndone\n`;
  for (const form of ["'a.N", "'(b (a.N))"])
    expect(await outcomes(...[1, 2].map((n) => dump(form.replace("N", n))))).toMatchObject([{ reason: "content" }]);
});
