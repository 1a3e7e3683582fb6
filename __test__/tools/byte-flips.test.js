/* FLIPS=all flips every bit of every byte, which takes about an hour. FLIPS=bytes flips one bit of each. */
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { explain } from "../../index.js";
import { FORMS, buildForm } from "../support/forms.js";
import { seeded, times } from "../support/random.js";
import { regions } from "../support/regions.js";
import { scratch } from "../support/run.js";
import { notNoise } from "../support/units.js";

const file = scratch();
const QUICK = 400;

function flips(bytes, random) {
  const offsets = [...bytes.keys()];
  if (process.env.FLIPS === "all") return offsets.flatMap((at) => times(8, (bit) => [at, bit]));
  // Most of a small file is zeros that fill its pages.
  const isInteresting = (at) => bytes.subarray(Math.max(0, at - 16), at + 16).some((byte) => byte !== 0);
  const chosen = process.env.FLIPS ? offsets : random.shuffled(offsets.filter(isInteresting)).slice(0, QUICK);
  return chosen.map((at) => [at, random.below(8)]);
}

// Without symbols, moved variables cannot be told from swapped fields. A flip must show beside that.
const beyondOrder = (result) => notNoise(result).filter((unit) => unit !== "unresolved [order of nameless data]");

async function isNoise(baseline, candidate) {
  const result = await explain(baseline, candidate).catch((error) => {
    if (!/^ERR_(MALFORMED_INPUT|UNKNOWN_KIND|KIND_MISMATCH)$/.test(error.code)) throw error;
  });
  return result !== undefined && beyondOrder(result).length === 0;
}

describe.each(Object.keys(FORMS))("%s", (form) => {
  test.each([
    ["in place", (definitions) => definitions],
    ["moved", (definitions) => definitions.toReversed()],
  ])(
    "with its definitions %s, only the listed regions give noise",
    async (_, arrange) => {
      const paths = [buildForm(file, form, "baseline"), buildForm(file, form, "candidate", arrange)];
      const [baseline, candidate] = paths.map((path) => fs.readFileSync(path));
      expect(beyondOrder(await explain(baseline, candidate))).toEqual([]);
      const { excuses, placeOf } = regions(paths[1], candidate);
      const [queue, hidden] = [flips(candidate, seeded(Number(process.env.SEED ?? 1))).values(), []];
      const work = async () => {
        for (const [at, bit] of queue) {
          const flipped = Buffer.from(candidate);
          flipped[at] ^= 1 << bit;
          if ((await isNoise(baseline, flipped)) && !excuses(at, flipped[at])) hidden.push(`${placeOf(at)} bit ${bit}`);
        }
      };
      await Promise.all(times(3, work));
      expect(hidden.join(", ")).toBe("");
    },
    process.env.FLIPS ? 0 : undefined,
  );
});

test.each([
  ["ELF by GNU ld, at a fixed address", ["symbol __dso_handle+8", "symbol _end+6", "symbol __TMC_END__+6"]],
  ["stripped ELF by lld, at a fixed address", ["header of .tm_clone_table+16", "header of .tm_clone_table+17"]],
  ["stripped PE", ["byte 132"]],
])("in %s, no bit of the fields that place a marker or an empty table is noise", async (form, places) => {
  const paths = [buildForm(file, form, "baseline"), buildForm(file, form, "candidate", (it) => it.toReversed())];
  const [baseline, candidate] = paths.map((path) => fs.readFileSync(path));
  const { placeOf } = regions(paths[1], candidate);
  const offsets = [...candidate.keys()].filter((at) => places.includes(placeOf(at)));
  expect(offsets).toHaveLength(places.length);
  for (const at of offsets)
    for (let bit = 0; bit < 8; bit++)
      expect(await isNoise(baseline, candidate.with(at, candidate[at] ^ (1 << bit))), `${placeOf(at)} bit ${bit}`).toBe(
        false,
      );
});
