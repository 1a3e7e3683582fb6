/* Real edits to scriptc, over 24 programs. `.ci/run` builds them into `$CHANGES`. */
import path from "node:path";
import { expect, test } from "vitest";
import { compareDirectories } from "../../index.js";
import { command, scratch } from "../support/run.js";

const file = scratch();

function trees(change) {
  if (!process.env.CHANGES) throw new Error("set CHANGES to where corpus/changes/build.mjs has built the programs");
  return ["base", change].map((name) => path.join(process.env.CHANGES, name));
}

const reorder = { type: "reorder", summary: "allocas reordered" };
const rule = (from, to) => ({ type: "rename", pattern: { removed: [from], added: [to] } });

test.each([
  ["renumber", "noise", []],
  ["alloca-order", "differs", [reorder]],
  [
    "needle",
    "differs",
    [
      {
        sites: 6,
        programs: ["crc32-checksum"],
        pattern: { removed: ["$1 = lshr i32 $2, $3"], added: ["$1 = ashr i32 $2, $3"] },
      },
      reorder,
    ],
  ],
  ["mangle", "renamed", [rule("sc_f_*", "sc_fn_*"), rule("sc_g_*", "sc_gv_*")]],
  ["noinline", "differs", [{ sites: 57, pattern: { added: [expect.stringContaining(" noinline ")] } }]],
  ["template-head", "differs", [{ kind: "ir", sites: 19, pattern: { removed: ["$1"], added: ['strConcat("", $1)'] } }]],
  [
    "extra-retain",
    "differs",
    [{ sites: 51, pattern: { added: [expect.stringContaining("retain"), expect.stringContaining("release")] } }],
  ],
])("%s", async (change, outcome, causes) => {
  const report = await compareDirectories(...trees(change));
  expect([report.outcome, report.groups.filter((group) => group.role === "cause")]).toMatchObject([outcome, causes]);
  const units = report.programs.flatMap(({ name, files }) =>
    files.flatMap((own) => own.units.map((unit) => ({ program: name, unit }))),
  );
  const isListed = ({ program, unit }) =>
    unit.groups?.every((index) =>
      report.groups[index].units.some((it) => it.program === program && it.name === unit.name),
    );
  expect(units.filter((it) => !isListed(it))).toEqual([]);
  expect(
    command(...trees(change))
      .stdout.trimEnd()
      .split("\n").length,
  ).toBeLessThanOrEqual(40);
});

test("with alloca-order accepted, needle still fails", () => {
  const accepted = file("accepted.txt");
  command(...trees("alloca-order"), "--write-accepted", accepted);
  expect(command(...trees("alloca-order"), "--accept", accepted).status).toBe(0);
  const { status, stdout } = command(...trees("needle"), "--accept", accepted);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^FAILS {2}1 cause not accepted[^]*\n1 .*\n.*lshr/)]);
});

test.each([
  [
    "alloca-order",
    /\nsc_f_insert +allocas reordered in the input\n {2}gone after SROAPass \(.*\); the machine code is the same\n/,
  ],
  [
    "noinline",
    /\nsc_f_height +same input\n {2}differs after InlinerPass \(.*\), which no longer inlines sc_retain_TreeNode: -\d+/,
  ],
  [
    "extra-retain",
    /\nsc_f_insert +4 more instructions in the input\n( {2}.*\n)* {2}still differs in the machine code: \+8 /,
  ],
])("--passes on %s", (change, account) => {
  const { stdout } = command(
    ...trees(change),
    "--passes",
    "--program",
    "binary-search-tree",
    "--llvm",
    process.env.LLVM_22,
  );
  expect(stdout).toMatch(/LLVM 22.*; it gives the shipped code\n/);
  expect(stdout).toMatch(account);
});
