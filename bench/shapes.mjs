/* node bench/shapes.mjs [text]
 * Times the entry points on awkward inputs, at a quarter of their size and in full, so that anything
 * worse than n log n shows as a growth far above 4. With a text, only the shapes named like it. */

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import addon from "../index.js";
import { milliseconds, printHead, printRow, repeat, size } from "./measure.mjs";

/** @typedef {(count: number, side: number) => string} Make */

/** @type {Record<string, { unit: (name: string, body: string) => string, line: (n: number, callee?: string) => string, join: (units: string) => string }>} */
const FORMATS = {
  llvm: {
    unit: (name, body) => `define internal void @${name}() {\n${body}}\n`,
    line: (n, callee = "g") => `  %t${n} = call i32 @${callee}(i32 ${n})\n`,
    join: (units) => units,
  },
  ir: {
    unit: (name, body) => `{"name":"${name}","body":[${body}0]},`,
    line: (n, callee = "g") => `{"kind":"call","callee":"${callee}","value":${n}},`,
    join: (units) => `{"functions":[${units.slice(0, -1)}]}`,
  },
};

/** @type {[name: string, count: number, make: Make, calls: string[]][]} */
const SHAPES = [];
for (const [kind, { unit, line, join }] of Object.entries(FORMATS)) {
  /** @type {(name: string, count: number, make: Make) => void} */
  const add = (name, count, make) =>
    void SHAPES.push([
      `${kind}: ${name}`,
      count,
      (n, side) => join(make(n, side)),
      ["compareFiles", `${kind}Units`, "explain"],
    ]);
  add("tiny functions", 1e6, (n, side) => repeat(n, (i) => unit(`f${i}`, line(i === 7 ? side : i))));
  add("all changed", 2e5, (n, side) => repeat(n, (i) => unit(`f${i}`, line(2 * i + side))));
  add("all reversed", 1e6, (n, side) => repeat(n, (i) => unit(`f${side ? n - 1 - i : i}`, line(0))));
  add("one name", 1e6, (n, side) => repeat(n + side, (i) => unit("f", line(i - side))));
  add("a renamed chain", 2e5, (n, side) => repeat(n, (i) => unit(`f${i + side}`, line(0, `f${i + side + 1}`))));
  add("one function", 1e7, (n, side) =>
    unit(
      "f",
      repeat(n, (i) => line(i === n >> 1 ? side : i)),
    ),
  );
  add("one function, all changed", 1e6, (n, side) =>
    unit(
      "f",
      repeat(n, (i) => line(2 * i + side)),
    ),
  );
  add("one line", 2e8, (n, side) => unit("f", line(0, "x".repeat(n) + side)));
}
const [DUMP, TRACE] = [
  ["openDump", "compareDumps", "explain"],
  ["openTrace", "compareDumps"],
];
/** @type {(pass: string, name: string, value: number) => string} */
const llvmPass = (pass, name, value) =>
  `; *** IR Dump After ${pass} ***\ndefine i32 @${name}() {\n  ret i32 ${value}\n}\n`;
SHAPES.push(
  [
    "llvm: a chain of metadata",
    4e5,
    (n, side) => `@g = global i8 0, !m !0\n${repeat(n, (i) => `!${i} = !{!${i + 1}}\n`)}!${n} = !{i8 ${side}}\n`,
    ["explain"],
  ],
  [
    "llvm: a cycle of metadata",
    1e5,
    (n, side) => `@g = global i8 0, !m !0\n${repeat(n, (i) => `!${i} = !{!${i + 1}}\n`)}!${n} = !{!0, i8 ${side}}\n`,
    ["explain"],
  ],
  [
    "llvm: shared alias scopes",
    4e4,
    (n, side) =>
      `${repeat(n, (i) => `define void @f${i}() {\n  %a${side} = load i8, ptr null, !noalias !0\n}\n!${i + 1} = distinct !{!${i + 1}}\n`)}!0 = !{${repeat(n, (i) => `!${i + 1}, `)}null}\n`,
    ["explain"],
  ],
  [
    "llvm: types",
    4e4,
    (n, side) =>
      repeat(n, (i) => `%T${i} = type { i${i + 1} }\ndefine void @f${i}() {\n  call void @g(ptr @s)\n}\n`) +
      `@s = private constant i8 ${side}\n`,
    ["explain"],
  ],
  [
    "ir: header entries",
    4e5,
    (n, side) => `{"functions":[],"globals":[${repeat(n, (i) => `{"id":"g${i + side}"},`)}{"id":"z"}]}`,
    ["compareFiles", "irUnits", "explain"],
  ],
  [
    "ir: keys",
    2e5,
    (n, side) =>
      `{"functions":[${repeat(2, (f) => `{"name":"f${f}",${repeat(n, (i) => `"k${2 * i + side}":0,`)}"z":0},`)}0]}`,
    ["explain"],
  ],
  [
    "dump: LLVM functions",
    4e5,
    (n, side) => repeat(n, (i) => llvmPass(`P on f${i}`, `f${i}`, i === 7 ? side : i)),
    DUMP,
  ],
  ["dump: LLVM passes", 4e5, (n, side) => repeat(n, (i) => llvmPass("P on f", "f", i === n - 1 ? side : i)), DUMP],
  [
    "dump: dex2oat, one name",
    4e5,
    (n, side) =>
      repeat(
        n,
        (i) =>
          `begin_compilation\n  name "f"\nend_compilation\nbegin_cfg\n  name "p (after)"\n${i === 7 ? side : i}\nend_cfg\n`,
      ),
    DUMP,
  ],
  [
    "dump: Racket steps",
    4e5,
    (n, side) =>
      `;; compile-linklet: module: m\n${repeat(n, (i) => `;; compile-linklet: step: s\n(f.${i + side} x)\n`)}done\n`,
    DUMP,
  ],
  [
    "dump: TurboFan phases",
    2e5,
    (n, side) =>
      `{"function":"f","phases":[${repeat(n, (i) => `{"name":"p","type":"schedule","data":"${i === n - 1 ? side : i}"},\n`).slice(0, -2)}]}`,
    TRACE,
  ],
  [
    "profile: functions",
    1e6,
    (n, side) => `cmd: p\nevents: Ir\n${repeat(n, (i) => `fn=f.llvm.${i}.g${i}\n1 ${i + side}\n`)}summary: 0\n`,
    ["explain"],
  ],
);

const directory = fs.mkdtempSync(path.join(os.tmpdir(), "shapes-"));
const paths = ["baseline", "candidate"].map((name) => path.join(directory, name));

/** @param {string} call */
async function time(call) {
  const args = call.endsWith("Units") ? [fs.readFileSync(paths[0])] : call.startsWith("open") ? [paths[0]] : paths;
  const start = performance.now();
  await Reflect.get(addon, call)(...args);
  return performance.now() - start;
}

printHead(["Shape", "Size", "Call", "Time", "Growth"]);
for (const [name, count, make, calls] of SHAPES.filter(([label]) => label.includes(process.argv[2] ?? ""))) {
  /** @type {number[][]} */
  const [quarter, full] = [[], []];
  for (const times of [quarter, full]) {
    paths.forEach((file, side) => fs.writeFileSync(file, make(times === full ? count : count / 4, side)));
    for (const call of calls) times.push(await time(call));
  }
  calls.forEach((call, index) =>
    printRow([
      name,
      size(fs.statSync(paths[0]).size),
      call,
      milliseconds(full[index]),
      (full[index] / quarter[index]).toFixed(1),
    ]),
  );
}
fs.rmSync(directory, { recursive: true });
