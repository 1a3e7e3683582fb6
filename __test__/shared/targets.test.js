import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { explain } from "../../index.js";
import { shared } from "../support/shared.js";
import { changedLines, named } from "../support/units.js";

const targets = shared("corpus/targets");

test.each(fs.readdirSync(targets))("%s shows the edited functions and little else", async (target) => {
  const result = await explain(...["baseline", "candidate"].map((side) => path.join(targets, target, side, "program")));
  const real = result.units.filter((unit) => ["changed", "added", "removed"].includes(unit.status));
  expect(real.length).toBeGreaterThan(0);
  expect(real.length).toBeLessThanOrEqual(4);
  for (const unit of real)
    expect([unit.status, unit.type, changedLines(unit).length > 0]).toEqual(["changed", "function", true]);
  expect(named(result, "unresolved", "function")).toEqual([]);
});
