import fs from "node:fs";
import { describe, expect, test } from "vitest";
import {
  cachegrindCounts,
  compareDumps,
  definedFunctionNames,
  explain,
  openDump,
  openTrace,
  readSymbols,
} from "../../index.js";
import { MUTATIONS, mutated, renumbered } from "../support/llvm.js";
import { seeded, times } from "../support/random.js";
import { fixture, run, scratch } from "../support/run.js";
import { notNoise } from "../support/units.js";

const file = scratch();
const sum = (values) => [...values].reduce((total, value) => total + value, 0);

const COMPILERS = {
  "C++": [
    /^shapes::Square::area/,
    (edited, text) => [
      "clang++",
      "-O1",
      "-gdwarf-4",
      `-DFACTOR=${edited ? 2.5 : 1.5}`,
      fixture("shapes.cc"),
      ...(text ? ["-S", "-emit-llvm"] : []),
    ],
  ],
  Rust: [
    /^tally::weigh/,
    (edited, text) => [
      "rustc",
      "-O",
      "-g",
      "--edition=2021",
      `--cfg=${edited ? "edited" : "plain"}`,
      `--emit=${text ? "llvm-ir" : "link"}`,
      fixture("tally.rs"),
    ],
  ],
};

describe.each(Object.entries(COMPILERS))("%s", (language, [editedName, commandLine]) => {
  function build(edited, text) {
    const output = file(`${language}/${edited}/${text ? "main.ll" : "program"}`);
    const [program, ...args] = commandLine(edited, text);
    if (!fs.existsSync(output))
      run(program, [...args, "-o", file(`${language}/${edited}/${text ? "main.ll" : "program"}`, "")]);
    return output;
  }

  test.each([
    ["LLVM text", true],
    ["an executable", false],
  ])("one edit is one changed function in %s", async (_, text) => {
    const { units } = await explain(build(false, text), build(true, text));
    expect(units.filter(({ status, type }) => status !== "noise" && type !== "module")).toMatchObject([
      { status: "changed", displayName: expect.stringMatching(editedName) },
    ]);
  });

  test("its LLVM text changes with each mutation, and with no renumbering", async () => {
    const text = fs.readFileSync(build(false, true), "utf8");
    const against = (other) => explain(Buffer.from(text), Buffer.from(other));
    expect(notNoise(await against(renumbered(text, seeded(1))))).toEqual([]);
    const edits = MUTATIONS.flatMap((mutation) =>
      times(3, (seed) => [mutation[0], mutated(text, mutation, seeded(seed))]),
    ).filter(([, edit]) => edit);
    expect(edits.length).toBeGreaterThan(30);
    for (const [name, edit] of edits) expect((await against(edit)).units[0].status, name).toBe("changed");
  });

  test.each(["cachegrind", "callgrind"])("%s's demangled names count as the mangled ones do", (tool) => {
    const program = build(false, false);
    const keep = new Set(definedFunctionNames(readSymbols(program)));
    const [demangled, mangled] = ["yes", "no"].map((demangle) => {
      run("valgrind", [`--tool=${tool}`, `--demangle=${demangle}`, `--${tool}-out-file=${file("profile")}`, program]);
      return cachegrindCounts(fs.readFileSync(file("profile"), "utf8"), keep);
    });
    expect([...demangled.keys()]).toContainEqual(expect.stringMatching(editedName));
    expect(sum(demangled.values())).toBe(sum(mangled.values()));
  });
});

test.each([["-print-after-all"], ["-print-before-all"], ["-print-before-all", "-print-after-all"], ["-print-changed"]])(
  "clang's dump under %s %s diverges in the edited function alone",
  async (...flags) => {
    const [plain, edited] = [41, 42].map((limit) => {
      const args = [
        "-O2",
        "-g",
        `-DLIMIT=${limit}`,
        ...flags.flatMap((flag) => ["-mllvm", flag]),
        "-c",
        fixture("sample.c"),
        "-o",
        file("sample.o"),
      ];
      run("clang", args, { stdio: ["ignore", "pipe", fs.openSync(file(`dump${limit}`), "w")] });
      return file(`dump${limit}`);
    });
    const dump = await openDump(plain);
    expect([dump.warnings, dump.passes("choose").some((pass) => pass.machine)]).toEqual([[], true]);
    expect(
      [...(await compareDumps(plain, edited))].filter(([, outcome]) => outcome !== "same").map(([name]) => name),
    ).toEqual(["is_past"]);
  },
);

test("two TurboFan runs are the same, and an edit is not", async () => {
  const traces = [1234, 1234, 1235].map((constant, index) => {
    const script = `const names = new Map([[1, "one"]]);
      function inner(point) { return point.x * 0.5 + Math.sin(point.y); }
      function hot(list) { let sum = 0; for (const point of list) sum += inner(point) + ${constant}; return [sum, names.get(1) + "s"]; }
      const list = [{ x: 1, y: 2.5 }];
      %PrepareFunctionForOptimization(inner); %PrepareFunctionForOptimization(hot);
      hot(list); hot(list); %OptimizeFunctionOnNextCall(hot); hot(list);`;
    const directory = file(`trace${index}/`);
    file(`trace${index}/hot.js`, script);
    run(process.execPath, ["--allow-natives-syntax", "--trace-turbo", "--trace-turbo-filter=hot", "hot.js"], {
      cwd: directory,
    });
    return directory + fs.readdirSync(directory).find((name) => name.endsWith(".json"));
  });
  expect((await compareDumps(traces[0], traces[1])).get("hot")).toBe("same");
  expect((await compareDumps(traces[0], traces[2])).get("hot")).toMatchObject({ index: 0, reason: "content" });
  const trace = await openTrace(traces[0]);
  expect(times(trace.codeSize, (pc) => trace.resolvePc(pc).stacks).flat()).toContainEqual(
    expect.stringMatching(/^inner@\d+ < hot@\d+$/),
  );
});
