/* Runs the manual's commands and scripts in a project that has the package and its examples. */
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ROOT, run, scratch } from "../support/run.js";

const file = scratch();
const pages = [
  "README.md",
  ...fs.readdirSync(path.join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const read = (page) => fs.readFileSync(path.join(ROOT, page), "utf8");

beforeAll(() => {
  file("package.json", "{}");
  run("npm", ["install", "--offline", "--no-audit", ROOT], { cwd: file() });
  for (const name of ["examples", "__test__"]) fs.symlinkSync(path.join(ROOT, name), file(name));
});

function shell(line) {
  const env = { ...process.env, PATH: `${process.env.LLVM_22}${path.delimiter}${process.env.PATH}` };
  return spawnSync("sh", ["-c", line], { cwd: file(), env, encoding: "utf8" });
}

describe.each(pages)("%s", (page) => {
  const text = read(page);

  test("its commands and scripts run", () => {
    const scripts = Array.from(
      text.matchAll(/```js\n([^]*?)```/g),
      (match, index) => `node ${file(`${index}.mjs`, match[1])}`,
    );
    for (const line of [...(text.match(/^npx zero-cost-compare .*/gm) ?? []), ...scripts])
      expect(shell(line), line).toMatchObject({ stderr: "", status: expect.toSatisfy((status) => status < 2) });
    expect(text).toMatch(/^# /);
  });

  test("its links lead somewhere", () => {
    const broken = [...text.matchAll(/\]\(([^)#]*)#?([^)]*)\)/g)].filter(([, target, anchor]) => {
      const other = target ? path.join(path.dirname(page), target) : page;
      const slugs = () =>
        Array.from(read(other).matchAll(/^#+ (.*)/gm), (it) =>
          it[1]
            .toLowerCase()
            .replace(/[^\w -]/g, "")
            .replaceAll(" ", "-"),
        );
      return !fs.existsSync(path.join(ROOT, other)) || (anchor && !slugs().includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

test("the walk-through and the README show what the commands print", () => {
  const steps = [...read("docs/walk-through.md").matchAll(/```sh\n(.*)\n```\n\n```\n([^]*?)```/g)];
  expect(steps).toHaveLength(3);
  for (const [, line, shown] of steps)
    expect(shell(line).stdout.split("\n")).toEqual(expect.arrayContaining(shown.split("\n")));
  expect(read("README.md")).toContain(shell(steps[0][1]).stdout);
});
