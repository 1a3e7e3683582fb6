import fs from "node:fs";
import { expect, test } from "vitest";
import api from "../index.js";
import { times } from "./support/random.js";
import { example, fixture, scratch } from "./support/run.js";

const file = scratch();
const [ll] = example("main.ll");

/** About 12 MB, so that it takes many windows and both cores. */
const large = {
  llvm: (edit) =>
    times(6000, (n) => `define i32 @f${n}() {\n${"  %1 = add i32 0, 0\n".repeat(100)}  ret i32 ${edit(n)}\n}\n`).join(
      "\n",
    ),
  ir: (edit) =>
    JSON.stringify({
      functions: times(6000, (n) => ({ name: `f${n}`, body: times(100, () => ({ text: '"}\\' })), result: edit(n) })),
    }),
};

test.each(["llvm", "ir"])("large %s files give what their bytes give", async (kind) => {
  const texts = [() => 0, (n) => (n === 5990 ? 1 : 0), (n) => (n % 700 === 3 ? 10 : 0), () => 0].map(large[kind]);
  const paths = texts.map((text, index) => file(`${kind}${index}`, text));
  const results = await Promise.all([1, 2, 3].map((index) => api.compareFiles(paths[0], paths[index])));
  expect(results).toEqual(
    [1, 2, 3].map((index) => api.compareArtifact(kind, Buffer.from(texts[0]), Buffer.from(texts[index]))),
  );
  expect(results.map((result) => result.changed?.length)).toEqual([1, 9, undefined]);
});

test("executables need no nm", async () => {
  expect(await api.compareFiles(fixture("sample.elf"), fixture("sample.edited.elf"))).toMatchObject({
    first: "added extra",
    added: ["extra", "extra_counters", "extra_space"],
  });
});

test.each([
  ["ENOENT", /no such file/, () => file("missing")],
  ["EISDIR", /directory/, () => file()],
  ["ERR_KIND_MISMATCH", /different kinds/, () => fixture("sample.elf")],
  ["ERR_UNKNOWN_KIND", /bitcode/, () => file("bitcode", Buffer.from("4243c0de35140000", "hex"))],
  ["ERR_UNKNOWN_KIND", /UTF-16/, () => file("wide", Buffer.from("\ufeffdefine", "utf16le"))],
  ["ERR_UNKNOWN_KIND", /CR alone/, () => file("returns", "define void @f() {\r  ret void\r}\r")],
  ["ERR_UNKNOWN_KIND", /empty/, () => file("nothing", "")],
])("rejects with %s, the path and %s", async (code, cause, path) => {
  for (const call of [api.compareFiles, api.explain]) {
    const error = await call(ll, path()).catch((thrown) => thrown);
    expect([error.code, error.message, error.message]).toEqual([
      code,
      expect.stringMatching(cause),
      expect.stringContaining(path()),
    ]);
  }
});

test("a file that shrinks while it is open is an error", async () => {
  // A small file would be read whole.
  const path = file("shrinks", fs.readFileSync(fixture("dumps/fib.llvm.txt"), "utf8").padEnd(1 << 20, "\n"));
  const dump = await api.openDump(path);
  fs.truncateSync(path, 10);
  expect(() => dump.text(dump.functions[0], 1)).toThrow(`${path}: the file shrank`);
});

test("a signal cancels one call, running or waiting, and no other", async () => {
  const controller = new AbortController();
  const calls = times(12, (n) => api.compareFiles(...example("main.ll"), n % 2 ? { signal: controller.signal } : {}));
  controller.abort();
  const outcomes = await Promise.allSettled([...calls, api.explain(ll, ll, { signal: controller.signal })]);
  expect(outcomes.map(({ value, reason }) => value?.first ?? reason.name)).toEqual([
    ...times(12, (n) => (n % 2 ? "AbortError" : "changed sc_f_discount")),
    "AbortError",
  ]);
});

test("bytes may be reused as soon as a call returns, also one that has to wait", async () => {
  const [baseline, candidate] = example("main.ll").map((path) => fs.readFileSync(path));
  const calls = times(12, () => {
    const reused = Buffer.from(candidate);
    const call = api.explain(baseline, reused);
    baseline.copy(reused);
    return call;
  });
  expect((await Promise.all(calls)).map((result) => result.identical)).toEqual(times(12, () => false));
});

test.runIf(process.platform === "linux")("files that tell no size are read", async () => {
  await expect(api.compareFiles("/proc/version", "/proc/cmdline")).rejects.toThrow(/no known kind/);
  expect(await api.compareFiles("/proc/version", "/proc/version")).toEqual({ identical: true });
});

test("thin archives are compared by their members", async () => {
  const header = (name, size) => `${name.padEnd(48)}${String(size).padEnd(10)}\`\n`;
  const paths = ["sample.elf", "sample.edited.elf"].map((name, side) => {
    file(`thin${side}/member.o`, fs.readFileSync(fixture(name)));
    return file(`thin${side}/lib.a`, `!<thin>\n${header("//", 10)}member.o/\n${header("/0", 100)}`);
  });
  expect((await api.explain(...paths)).units[0]).toMatchObject({ name: "is_past", status: "changed" });
  fs.rmSync(file("thin1/member.o"));
  await expect(api.compareFiles(...paths)).rejects.toThrow(/lib.a: its member .*member.o: no such file/);
});
