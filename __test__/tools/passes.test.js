/* Runs real LLVM. `.ci/tools` says where 18 and 22 are; 19 is on PATH. */
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { compareDumps, comparePasses, explain, openDump } from "../../index.js";
import { times } from "../support/random.js";
import { ROOT, command, run, scratch } from "../support/run.js";
import { changedLines, notNoise } from "../support/units.js";

const file = scratch();

function folderOf(version) {
  const folder =
    version === 19 ? path.dirname(run("sh", ["-c", "command -v opt"]).trim()) : process.env[`LLVM_${version}`];
  if (!folder) throw new Error(`set LLVM_${version} to the folder that has its opt`);
  return folder;
}

/** `«x¦y»` is x in the baseline and y in the candidate. */
const modules = (name, text) =>
  ["baseline", "candidate"].map((side) =>
    file(`${name}/${side}/main.ll`, text.replace(/«([^¦»]*)¦([^»]*)»/g, side === "baseline" ? "$1" : "$2")),
  );

const MODULE = `declare void @use(i32)
define i32 @dead(i32 %x) {
«¦  %unused = mul i32 %x, 9
»  ret i32 %x
}
define internal void @helper(i32 %x) «¦noinline» {
  call void @use(i32 %x)
  call void @use(i32 7)
  ret void
}
define void @caller(i32 %x) {
  call void @helper(i32 %x)
  call void @use(i32 1)
  ret void
}
define i32 @sum(ptr %p, i32 %n) {
entry:
  br label %«head¦top»
«head¦top»:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %s = phi i32 [ 0, %entry ], [ %t, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %«v¦value» = load volatile i32, ptr %p
  %t = add i32 %s, %«v¦value»
  %next = add i32 %i, 1
  br label %«head¦top»
done:
  ret i32 %s
}
define internal i32 @«old¦new»(i32 %x) noinline {
  %y = mul i32 %x, 77
  ret i32 %y
}
define i32 @user(i32 %x) {
  %y = call i32 @«old¦new»(i32 %x)
  ret i32 %y
}
`;

const byName = ({ functions }) => Object.fromEntries(functions.map((it) => [it.name, it]));

describe.each([18, 19, 22])("LLVM %i", (version) => {
  const dumpsOf = (flags, text = MODULE) =>
    modules("dumped", text).map((module, side) => {
      const { stderr, status } = spawnSync(path.join(folderOf(version), "opt"), ["-O2", ...flags, "-disable-output"], {
        input: fs.readFileSync(module),
        maxBuffer: 2 ** 28,
      });
      expect(status).toBe(0);
      return file(`${side}.dump`, stderr);
    });

  test("a replay says where a difference goes, and where one comes from", async () => {
    const report = await comparePasses(...modules("replayed", MODULE), { llvm: folderOf(version) });
    const { dead, helper, caller, ...others } = byName(report);
    expect([report.llvm, others]).toEqual([expect.stringMatching(`^${version}\\.`), {}]);
    expect(dead).toMatchObject({
      input: { instructions: { baseline: 1, candidate: 2 } },
      gone: "EarlyCSEPass",
      output: { status: "same" },
    });
    expect(helper).toMatchObject({ gone: null, output: { status: "only-candidate" } });
    expect(caller).toMatchObject({ input: { status: "same" }, gone: null, output: { status: "differs" } });
    expect(caller.steps[0]).toMatchObject({ pass: "InlinerPass", noLongerInlines: ["helper"], nowInlines: [] });
    expect(changedLines(caller.steps[0]).join()).toMatch(/\+ call .*@helper/);
  });

  test.each([
    ["-print-changed"],
    ["-print-after-all"],
    ["-print-before-all -print-after-all"],
    ["-print-after-all -print-module-scope"],
  ])("a dump by %s gets the same account", async (flags) => {
    const dumps = dumpsOf(flags.split(" "));
    const { dead, caller, sum, user } = byName(await comparePasses(...dumps));
    expect([dead.gone, caller.steps[0].pass, sum, user]).toEqual(["EarlyCSEPass", "InlinerPass", undefined, undefined]);
    const outcomes = await compareDumps(...dumps);
    expect([outcomes.get("dead"), outcomes.get("sum"), outcomes.get("old")]).toMatchObject([
      { reason: "input" },
      "same",
      "same",
    ]);
    const { units } = await explain(...dumps);
    expect(units.find((unit) => unit.name === "dead")).toSatisfy(
      (it) => !it.pass && /input.*gone after EarlyCSEPass/.test(it.reason),
    );
    const dump = await openDump(dumps[0]);
    expect(dump.functions.toSorted()).toEqual(["caller", "dead", "helper", "old", "sum", "user"]);
    expect(
      dump.functions.filter((name) =>
        dump.passes(name).some((pass) => pass.name.startsWith("LoopRotate") && pass.irChanged),
      ),
    ).toEqual(["sum"]);
  });

  test("renumbered constants in a dump are noise, and their content is not", async () => {
    const text = (word) =>
      `@«a.1¦a.2» = private unnamed_addr constant [2 x i8] c"${word}"\ndefine ptr @f() {\n  ret ptr @«a.1¦a.2»\n}\n`;
    expect(notNoise(await explain(...dumpsOf(["-print-changed"], text("ab"))))).toEqual([]);
    expect(notNoise(await explain(...dumpsOf(["-print-changed"], text("«ab¦cd»"))))).toContain("changed f");
  });
});

describe("a replay", () => {
  const llvm = () => folderOf(22);

  test("follows what is named, and shows the sides after any pass", async () => {
    const { functions } = await comparePasses(...modules("named", MODULE), {
      llvm: llvm(),
      functions: ["dea", "new"],
      pass: 0,
    });
    expect(functions).toMatchObject([
      { name: "dead", atPass: { status: "differs" } },
      { name: "old", candidateName: "new", gone: null, steps: [] },
    ]);
    await expect(comparePasses(...modules("named", MODULE), { functions: ["absent"] })).rejects.toThrow(
      /no function named like "absent"/,
    );
  });

  test.each([
    [
      "another import",
      "declare void @g.1()\ndeclare void @g.2()\ndefine void @f() {\n  call void @g.«1¦2»()\n  ret void\n}\n",
      "f",
    ],
    [
      "another table",
      "@t = private constant [4 x i32] [i32 1, i32 2, i32 3, i32 «4¦5»]\ndefine ptr @f() {\n  ret ptr @t\n}\n",
      "f",
    ],
    [
      "another layout",
      "%S = type { «i32¦i64», i32 }\ndefine ptr @f(ptr %p) {\n  %q = getelementptr %S, ptr %p, i32 0, i32 1\n  ret ptr %q\n}\n",
      "f",
    ],
    [
      "assembly after a semicolon",
      'define void @f() {\n  call void asm sideeffect "nop; «nop¦ud2»", ""()\n  ret void\n}\n',
      "f",
    ],
    [
      "a constant that moves into its callee",
      "define internal i32 @k(i32 %x, i32 %y) noinline {\n  %z = mul i32 %x, %y\n  ret i32 %z\n}\ndefine i32 @f(i32 %x) {\n  %y = call i32 @k(i32 %x, i32 «7¦1000»)\n  ret i32 %y\n}\n",
      "k",
    ],
  ])("does not lose %s", async (_, text, name) => {
    expect(byName(await comparePasses(...modules("kept", text), { llvm: llvm() }))[name]).toMatchObject({
      gone: null,
      output: { status: "differs" },
    });
  });

  test("says whether it is the shipped code", async () => {
    const paths = modules("shipped", MODULE);
    for (const module of paths) {
      run(path.join(llvm(), "opt"), ["-O2", "-mtriple=x86_64-unknown-linux-gnu", module, "-o", `${module}.bc`]);
      run(path.join(llvm(), "llc"), [
        "-O2",
        "-relocation-model=pic",
        "-filetype=obj",
        `${module}.bc`,
        "-o",
        `${module}.o`,
      ]);
      run("ld.lld", ["-shared", `${module}.o`, "-o", path.join(module, "../program")]);
    }
    const [right, wrong] = await Promise.all(
      [undefined, "default<O0>"].map((pipeline) => comparePasses(...paths, { llvm: llvm(), pipeline })),
    );
    expect([byName(right).caller.matchesShipped, right.notes]).toEqual([{ baseline: true, candidate: true }, []]);
    expect([byName(wrong).caller.matchesShipped.baseline, wrong.notes]).toEqual([
      false,
      [expect.stringContaining("not the shipped code")],
    ]);
  });

  test("of a large module compiles a part, and keeps what the rest can change", async () => {
    const writers = times(
      5000,
      (index) =>
        `define void @writer${index}(i32 %x) {\n${"  store volatile i32 %x, ptr @other\n".repeat(12)}  store i32 %x, ptr @cell\n  ret void\n}\n`,
    );
    const reader =
      "define i32 @reader() {\n  %x = load i32, ptr @cell\n  %y = mul i32 %x, «1001¦1003»\n  ret i32 %y\n}\n";
    const text = `@cell = internal global i32 0\n@other = global i32 0\n${writers.join("")}${reader}`;
    expect(await comparePasses(...modules("large", text), { llvm: llvm() })).toMatchObject({
      functions: [{ name: "reader", output: { status: "differs" } }],
      notes: [expect.stringContaining("only 1 of their functions")],
    });
  });

  /** Tools that tell a version, and otherwise run this script. */
  function standIn(name, version, script = "") {
    for (const tool of ["opt", "llc"])
      fs.chmodSync(
        file(
          `${name}/${tool}`,
          `#!/bin/sh\n[ "$1" = --version ] && echo "LLVM version ${version}" && exit\n${script}\n`,
        ),
        0o755,
      );
    return file(name);
  }

  test("says what to install, or why LLVM failed", async () => {
    const paths = modules("failing", MODULE);
    await expect(comparePasses(...paths, { llvm: file("nowhere") })).rejects.toMatchObject({
      code: "ERR_LLVM_MISSING",
      message: expect.stringMatching(/no opt and llc in .*install LLVM 22/),
    });
    await expect(comparePasses(...paths, { llvm: standIn("old", "14.0.6") })).rejects.toThrow(
      /is LLVM 14.0.6.*install LLVM 22/,
    );
    const broken = modules("broken", "define i32 @f() {\n  ret i32 «1¦nonsense»\n}\n");
    await expect(comparePasses(...broken, { llvm: llvm() })).rejects.toMatchObject({
      code: "ERR_LLVM_FAILED",
      message: expect.stringMatching(/candidate.main.ll: .*:2:\d+: error/),
    });
  });

  test("stops the tools on abort", async () => {
    const [stopper, pids] = [new AbortController(), file("pids", "")];
    const result = comparePasses(...modules("aborted", MODULE), {
      llvm: standIn("slow", "22.0.0", `echo $$ >>'${pids}'; exec sleep 60`),
      signal: stopper.signal,
    });
    const running = () =>
      fs
        .readFileSync(pids, "utf8")
        .split("\n")
        .filter((pid) => pid && fs.existsSync(`/proc/${pid}`));
    await expect.poll(running, { timeout: 20_000 }).toHaveLength(2);
    stopper.abort();
    await expect(result).rejects.toMatchObject({ code: "ABORT_ERR" });
    await expect.poll(running, { timeout: 20_000 }).toEqual([]);
  });

  test("is one command away from a cause", () => {
    const { status, stdout } = command(
      path.join(ROOT, "examples/compiler-edit"),
      "--group",
      "1",
      "--passes",
      "--llvm",
      llvm(),
    );
    expect([status, stdout]).toEqual([
      1,
      expect.stringMatching(
        /^crc32-checksum: [^]*\nmain +same input\n {2}differs after InlinerPass[^]*still differs in the machine code/,
      ),
    ]);
    const atPass = command(...modules("command", MODULE), "--filter", "dead", "--pass", "1", "--llvm", llvm());
    expect(atPass.stdout).toMatch(/\(pass 1 of \d+\): \+1 instruction\n[^]*\+ %unused = mul/);
  });
});
