import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { compareDirectories } from "../index.js";
import { times } from "./support/random.js";
import { ROOT, command, example, scratch } from "./support/run.js";

const file = scratch();
const define = (name, ...lines) =>
  `define internal i32 @${name}(i32 %p) {\n${lines.map((line) => `  ${line}\n`).join("")}  ret i32 ${name.length}\n}\n`;
let count = 0;

/** `«x¦y»` is `x` in the baseline and `y` in the candidate. A program is its LLVM, or its files by name. */
function trees(programs) {
  count++;
  return ["$1", "$2"].map((choice, side) => {
    programs.forEach((program, index) => {
      for (const [name, text] of Object.entries(typeof program === "string" ? { "main.ll": program } : program))
        file(`${count}/${side}/p${index}/${name}`, text.replace(/«([^¦»]*)¦([^»]*)»/g, choice));
    });
    return file(`${count}/${side}`);
  });
}

const groupsOf = async (...programs) => (await compareDirectories(...trees(programs))).groups;
const brief = (groups) =>
  groups.map(
    ({ role, sites, pattern }) => `${role} ${sites} ${pattern.removed.join("; ")} → ${pattern.added.join("; ")}`,
  );

test("a pattern keeps what its sites share", async () => {
  const groups = await groupsOf(...times(3, (n) => define(`f${n}`, `%v = «lshr¦ashr» i32 %p, ${n}`)));
  expect(brief(groups)).toEqual(["cause 3 $1 = lshr i32 $2, $3 → $1 = ashr i32 $2, $3"]);
  expect(groups[0].units).toEqual(times(3, (n) => ({ program: `p${n}`, name: `f${n}` })));
  expect((await groupsOf(define("g", "%w = «lshr¦ashr» i32 %p, 7")))[0].id).toBe(groups[0].id);
});

test("an edit that many programs repeat has its example from the smallest, and a pattern from all", async () => {
  const program = (n) =>
    define("f", `%v${n} = «lshr¦ashr» i32 %p, ${n === 30 ? 9 : 2}`) + "; more\n".repeat(Math.abs(n - 20));
  const groups = await groupsOf(...times(40, program));
  expect(brief(groups)).toEqual(["cause 40 $1 = lshr i32 $2, $3 → $1 = ashr i32 $2, $3"]);
  expect([groups[0].smallest, groups[0].hunk.lines[0].text]).toEqual(["p20", "%v20 = lshr i32 %p, 2"]);
});

test("edits that differ in an opcode, a predicate, a flag or an attribute stay apart", async () => {
  const edits = [
    "«add¦sub» i32",
    "«add¦mul» i32",
    "icmp «slt¦sle» i32",
    "icmp «slt¦sgt» i32",
    "add «¦nsw »i32",
    "add «¦nuw »i32",
    "mul «¦nsw »i32",
  ];
  const lines = edits.map((edit, n) => `%v${n} = ${edit} %p, ${n}`);
  const groups = await groupsOf(define("f", ...lines), define("g", ...lines));
  expect([groups.map((group) => group.sites), new Set(groups.map((group) => group.id)).size]).toEqual([
    edits.map(() => 2),
    edits.length,
  ]);
});

test("an inserted sequence is one cause, and a rare edit beside it is another", async () => {
  const check = "«¦%c = icmp eq i32 %p, 0\n  call void @check(i1 %c)»";
  const groups = await groupsOf(...times(8, (n) => define("f", check, `%v = «add¦${n ? "add" : "sub"}» i32 %p, 1`)));
  expect(brief(groups)).toEqual([
    "cause 1 $1 = add i32 $2, 1 → $1 = sub i32 $2, 1",
    "cause 8  → $1 = icmp eq i32 $2, 0; call void @check(i1 $1)",
  ]);
  expect(groups.map((group) => group.unusual)).toEqual([true, false]);
});

test("a rare literal does not hide among the usual ones", async () => {
  const groups = await groupsOf(...times(10, (n) => define("f", `store i32 «8¦${n ? 16 : 7}», ptr null`)));
  expect(groups.map((group) => group.pattern.added[0])).toEqual(["store i32 7, ptr null", "store i32 16, ptr null"]);
});

test("renames become rules", async () => {
  const groups = await groupsOf(
    ...["one", "three"].map((name) => define(`sc_«f¦fn»_${name}`).replace(/ret i32 \d+/, "ret i32 0")),
  );
  expect(groups).toMatchObject([{ type: "rename", sites: 2, pattern: { removed: ["sc_f_*"], added: ["sc_fn_*"] } }]);
});

test("a helper that an edit brought in is its effect, and an unrelated one is a cause", async () => {
  const groups = await groupsOf(
    `${define("f", "«¦call i32 @helper(i32 1)»")}«¦${define("helper")}${define("unrelated")}»`,
  );
  expect(groups.map(({ role, type, units }) => `${role} ${type} ${units[0].name}`).sort()).toEqual([
    "cause added unrelated",
    "cause edit f",
    "effect added helper",
  ]);
});

test("a change in LLVM is an effect only in the function whose IR changed", async () => {
  const ir = JSON.stringify({
    irVersion: 1,
    functions: [
      { name: "f", body: [{ kind: "strLit", value: "«a¦b»" }] },
      { name: "g", body: [] },
    ],
  });
  const llvm = define("sc_f_f", "store i32 «1¦2», ptr null") + define("sc_f_g", "%v = «add¦sub» i32 %p, 1");
  const { groups, stages } = await compareDirectories(...trees([{ "main.ir.json": ir, "main.ll": llvm }]));
  expect(groups.map(({ role, kind, units }) => `${role} ${kind} ${units[0].name}`)).toEqual([
    "cause ir f",
    "cause llvm sc_f_g",
    "effect llvm sc_f_f",
  ]);
  expect([groups[2].effectOf, stages.map(({ kind, differ }) => [kind, differ])]).toEqual([
    [groups[0].id],
    [
      ["ir", 1],
      ["llvm", 1],
    ],
  ]);
});

test("a program that one side lacks is no saving", async () => {
  const roots = trees([define("f")]);
  file(`${count}/0/gone/main.o`, fs.readFileSync(example("main.o")[0]));
  const { cost, programs } = await compareDirectories(...roots);
  expect([cost.code, programs.map((program) => program.only)]).toEqual([
    { baseline: 0, candidate: 0 },
    ["baseline", undefined],
  ]);
  expect(command(...roots).stdout).toContain("1 program only in the baseline: gone");
});

test("instructions outside the executable stand apart, and decide nothing", async () => {
  const profile = (own) =>
    `cmd: p\nevents: Ir\nfl=a\nfn=sc_f_discount\n1 «50¦${own}»\nfn=malloc\n1 «100¦107»\nsummary: «150¦${107 + own}»\n`;
  const roots = trees([{ "cg.out": profile(50) }, { "cg.out": profile(60) }]);
  const object = fs.readFileSync(example("main.o")[0]);
  for (const place of ["0/p0", "0/p1", "1/p0", "1/p1"]) file(`${count}/${place}/program`, object);
  const { cost, programs } = await compareDirectories(...roots);
  expect(programs.map((program) => program.outcome)).toEqual(["noise", "differs"]);
  expect(cost).toMatchObject({
    instructions: { baseline: 100, candidate: 110 },
    outside: { baseline: 200, candidate: 214 },
  });
});

test("thousands of causes fit on a screen", () => {
  const name = (n) =>
    n
      .toString(26)
      .replace(
        /./g,
        (digit) => String.fromCharCode(103 + (parseInt(digit, 26) % 20)) + "x".repeat(parseInt(digit, 26) / 20),
      );
  const { stdout } = command(...trees([times(3000, (n) => define(`f${n}`, `call void @«a¦z${name(n)}»()`)).join("")]));
  expect([stdout.split("\n").length <= 60, stdout]).toEqual([true, expect.stringMatching(/… 2,\d{3} more causes/)]);
});

describe("the command's output", () => {
  const edit = ["baseline", "candidate"].map((side) => `${ROOT}/examples/compiler-edit/${side}`);
  test.each([
    ["compiler-edit", edit],
    ["compiler-edit-group", [...edit, "--group", "1"]],
    ["compiler-edit-filter", [...edit, "--filter", "ashr", "--stage", "llvm"]],
    ["shop", example()],
    ["shop-full", [...example(), "--full", "--show", "all"]],
  ])("%s", (name, args) => expect(command(...args).stdout).toMatchFileSnapshot(`snapshots/${name}.txt`));
});
