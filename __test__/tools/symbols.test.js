import { expect, test } from "vitest";
import { parseNm, readSymbols } from "../../index.js";
import { DECODED, UNDECODED, WASM, sampleBuilder } from "../support/clang.js";
import { run, scratch } from "../support/run.js";

const file = scratch();
const build = sampleBuilder(file);

const nm = (tool, path, ...flags) =>
  parseNm(run(tool, ["--defined-only", ...flags, path], { env: { ...process.env, LC_ALL: "C" } }));
const rows = (symbols) => symbols.map(({ address, type, name }) => `${name} ${type} ${address}`);
const sizes = (symbols) => symbols.map(({ name, size }) => `${name} ${size ?? 0}`).sort();

test.each(Object.keys({ ...DECODED, ...UNDECODED, ...WASM }))("%s agrees with llvm-nm, and has sizes", (form) => {
  const [ours, theirs] = [readSymbols(build(form)), nm("llvm-nm", build(form), "-S")];
  expect(rows(ours).sort()).toEqual(rows(theirs).sort());
  if (/ELF|wasm/.test(form)) expect(sizes(ours)).toEqual(sizes(theirs));
  expect(ours.find(({ name }) => /^_?choose$/.test(name)).size).toBeGreaterThan(30n);
});

test("Node's own binary agrees with GNU nm", () => {
  const [ours, theirs] = [readSymbols(process.execPath), nm("nm", process.execPath, "-S")];
  expect(ours.length).toBeGreaterThan(0);
  expect(ours.map(({ name }) => name)).toEqual(theirs.map(({ name }) => name));
  expect([rows(ours).sort(), sizes(ours)]).toEqual([rows(theirs).sort(), sizes(theirs)]);
});

test("a fat file lists each slice", () => {
  const slices = [build("x86_64 Mach-O executable"), build("aarch64 Mach-O executable")];
  run("llvm-lipo", ["-create", ...slices, "-output", file("fat")]);
  expect(readSymbols(file("fat"))).toEqual(slices.flatMap((slice) => readSymbols(slice)));
});

test.each(["x86_64 ELF PIE", "aarch64 ELF library", "aarch64 Mach-O executable", "x86_64 PE", "wasm module"])(
  "a stripped %s is an error",
  (form) => {
    run("llvm-strip", [build(form), "-o", file("stripped")]);
    expect(() => readSymbols(file("stripped"))).toThrow(/stripped/);
  },
);
