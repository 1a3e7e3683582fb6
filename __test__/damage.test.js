import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import api from "../index.js";
import { seeded } from "./support/random.js";
import { example, fixture, scratch } from "./support/run.js";

const file = scratch();
const CLEAR = /^ERR_(MALFORMED_INPUT|UNKNOWN_KIND|KIND_MISMATCH|OUT_OF_RANGE|STRIPPED)$/;
const ROUNDS = Number(process.env.DAMAGE_ROUNDS ?? 60);

function damaged(bytes, random) {
  if (random.below(4) === 0) return bytes.subarray(0, random.below(bytes.length));
  const copy = Buffer.from(bytes);
  for (let count = 1 + random.below(4); count > 0; count--) {
    const at = random.below(random.pick([copy.length, Math.min(copy.length, 300)]));
    copy[at] = random.pick([copy[at] ^ (1 << random.below(8)), 0xff, 0, ...Buffer.from('\n"{}')]);
  }
  return copy;
}

async function useDump(bytes) {
  const dump = await api.openDump(bytes);
  return [dump.toOptPipeline(), dump.dexPcs()];
}

async function useTrace(bytes) {
  const trace = await api.openTrace(bytes);
  const phases = trace.phases.map((_, index) => [trace.phaseText(index), trace.schedule(index)]);
  return [
    phases,
    trace.resolvePc(60),
    trace.positionsOnLine(1),
    trace.nodesAt({ bytecodePosition: 0 }),
    trace.nodePcs([1, 166]),
  ];
}

/** Every entry point that reads an artifact, whatever kind it expects. */
const entryPoints = (whole, bytes) => [
  () => api.compareArtifact("ir", whole, bytes),
  () => api.compareArtifact("llvm", bytes, whole),
  () => api.compareExecutables(bytes, whole, "1000 10 T a", bytes.toString("latin1", 0, 400)),
  () => api.compareFiles(file("whole"), file("damaged", bytes)),
  () => api.explain(whole, bytes),
  () => api.explain(bytes, whole),
  () => api.compareDumps(whole, bytes),
  () => api.irUnits(bytes),
  () => api.irFunctionSpans(bytes),
  () => api.llvmUnits(bytes),
  () => api.readSymbols(file("damaged")),
  () => api.elfOffsetToAddress(bytes, 900),
  () => api.cachegrindCounts(String(bytes), new Set(["main", "_ZN8geometry4areaEdd"])),
  () => useDump(bytes),
  () => useTrace(bytes),
];

const fixtures = fs.readdirSync(fixture(""), { recursive: true }).filter((name) => /\.(?!c$|cc$|rs$)\w+$/.test(name));
const inputs = [...fixtures.map(fixture), example("main.ll")[0], example("main.ir.json")[0]];

test.each(inputs.map((input) => [path.basename(input), input]))(
  "a damaged %s gives a result or a clear error",
  async (_, input) => {
    const whole = fs.readFileSync(input);
    file("whole", whole);
    const faults = [];
    for (let seed = 0; seed < ROUNDS; seed++) {
      const bytes = damaged(whole, seeded(seed));
      for (const call of entryPoints(whole, bytes))
        try {
          if ((await call())?.identical && !bytes.equals(whole)) faults.push(`seed ${seed}: ${call} says identical`);
        } catch (error) {
          if (!CLEAR.test(error.code)) faults.push(`seed ${seed}: ${call}: ${error.message}`);
        }
    }
    expect(faults).toEqual([]);
  },
);
