/* Small pairs with a known verdict. A case is `# title => expectation` and a shell recipe that writes `$OUT`.
 * The recipe runs once for each side, with `«x¦y»` as `x` and then as `y`. The verdicts are model-labelled. */
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { command, fixture, run, scratch } from "../support/run.js";

const file = scratch();

const HELPERS = [
  'c() { echo "$*" >m.c; }',
  "F='__attribute__((noinline)) int f(int x){return x*3;}'",
  "G='__attribute__((noinline)) int g(int x){return x+77;}'",
  "MAIN='int main(int c,char**v){return f(c)+g(c);}'",
  "macho() { clang --target=arm64-apple-macos13 -w -O1 -c m.c",
  'ld64.lld -arch arm64 -platform_version macos 13.0 13.0 -undefined dynamic_lookup m.o "$@"; }',
].join("\n");

const OUTCOMES = {
  differs: ["differs"],
  noise: ["noise"],
  "not-noise": ["differs", "unresolved"],
  "not-noise-or-error": ["differs", "unresolved", "error"],
};

function compare(recipe) {
  const paths = ["baseline", "candidate"].map((side) => {
    for (const directory of ["work", side]) fs.rmSync(file(directory), { recursive: true, force: true });
    for (const directory of ["work", side]) fs.mkdirSync(file(directory));
    const script = recipe.replace(/«([^¦»]*)¦([^»]*)»/g, side === "baseline" ? "$1" : "$2");
    run("bash", ["-ec", `${HELPERS}\n${script}`], {
      cwd: file("work"),
      env: { ...process.env, OUT: file(`${side}/out`) },
    });
    return file(`${side}/out`);
  });
  const { stdout, status } = command(...paths, "--json");
  if (status === 2 && !stdout) return { outcome: "error", units: [] };
  const { outcome, programs } = JSON.parse(stdout);
  const units = programs.flatMap((program) => program.files.flatMap((own) => own.units));
  return { outcome, units: units.filter((unit) => unit.status !== "renamed") };
}

describe.each(fs.readdirSync(fixture("verdicts")))("%s", (name) => {
  const cases = fs
    .readFileSync(fixture(`verdicts/${name}`), "utf8")
    .matchAll(/^# (.*) => (\S+) ?(.*)\n((?:(?!# ).*\n)*)/gm);
  test.each(Array.from(cases, (match) => match.slice(1)))("%s", (_, expectation, pattern, recipe) => {
    const { outcome, units } = compare(recipe);
    const [names, matching] = [units.map((unit) => unit.displayName ?? unit.name), expect.stringMatching(pattern)];
    if (expectation === "names") expect(names).toContainEqual(matching);
    else if (expectation === "only") expect([outcome, names]).toEqual(["differs", [matching]]);
    else expect(OUTCOMES[expectation]).toContain(outcome);
  });
});
