/* What happens when a process, a worker or the machine runs out or ends. */
import { spawnSync } from "node:child_process";
import { getEventListeners, once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { compareDirectories, compareFiles, explain, openDump } from "../index.js";
import { times } from "./support/random.js";
import { ROOT, command, example, scratch } from "./support/run.js";

const file = scratch();
const load = (name) => `require(${JSON.stringify(path.join(ROOT, name))})`;

test("a compressed input is named as that", async () => {
  const packed = example("main.ll").map((name, side) =>
    file(`${side}.ll.gz`, gzipSync(fs.readFileSync(name), { level: 0 })),
  );
  for (const call of [explain(...packed), compareFiles(...packed), openDump(packed[0])].map((it) =>
    it.catch((error) => error),
  ))
    expect((await call).message).toMatch(/0.ll.gz: it is compressed with gzip/);
});

test("many calls share one listener on their signal, which stops them all", async () => {
  const stopper = new AbortController();
  const calls = times(20, () =>
    explain(...example("main.ll"), { signal: stopper.signal }).catch((error) => error.code),
  );
  expect(getEventListeners(stopper.signal, "abort")).toHaveLength(1);
  stopper.abort();
  expect(new Set(await Promise.all(calls))).toEqual(new Set(["ABORT_ERR"]));
});

test("the build's lock is free again when its worker is ended", async () => {
  const locked = (work) =>
    `${load("js/loader/lock.js")}.exclusively(${JSON.stringify(file("addon"))}, () => { ${work} })`;
  const holder = new Worker(locked('require("node:worker_threads").parentPort.postMessage(0); for (;;);'), {
    eval: true,
  });
  await once(holder, "message");
  const attempt = (timeout) =>
    spawnSync(process.execPath, ["-e", locked('console.log("built")')], { timeout, encoding: "utf8" });
  expect(attempt(3000)).toMatchObject({ stdout: "", stderr: expect.stringContaining("waiting") });
  await holder.terminate();
  expect(attempt(30_000)).toMatchObject({ stdout: "built\n", stderr: "" });
});

describe.runIf(process.platform === "linux")("on Linux", () => {
  /** Two huge files of zeros, which take no room. */
  const sparse = (size, start) =>
    [0, 1].map((side) => {
      fs.truncateSync(file(`sparse${size}/${side}`, start), size + side);
      return file(`sparse${size}/${side}`);
    });
  const limited = (limit, script) =>
    spawnSync("sh", ["-c", `ulimit ${limit}; exec "$0" -e "$1"`, process.execPath, script], { encoding: "utf8" });

  test("a terminated worker's jobs stop", async () => {
    const paths = sparse(2 ** 39, "; ModuleID = 'x'\n");
    const isOpen = () =>
      fs
        .readdirSync("/proc/self/fd")
        .some((it) => fs.existsSync(`/proc/self/fd/${it}`) && fs.readlinkSync(`/proc/self/fd/${it}`) === paths[0]);
    const worker = new Worker(`${load("index.js")}.compareFiles(...${JSON.stringify(paths)})`, { eval: true });
    await expect.poll(isOpen, { timeout: 20_000, interval: 5 }).toBe(true);
    await worker.terminate();
    await setTimeout(100);
    await expect.poll(isOpen, { timeout: 5000 }).toBe(false);
  });

  test("an input that does not fit in memory is an error", () => {
    const paths = JSON.stringify(sparse(2e9, "cmd: x\nevents: Ir\n"));
    const script = `${load("index.js")}.explain(...${paths}).catch((error) => console.log(error.code))`;
    expect(limited("-d 1000000", script)).toMatchObject({ status: 0, stdout: "ENOMEM\n" });
  });

  test("too many open files are EMFILE", () => {
    const script = `const api = ${load("index.js")}, paths = ${JSON.stringify(example("main.ll"))};
      api.explain(...paths).then(() => { console.log("ready"); try { for (;;) fs.openSync(paths[0]); } catch {} return api.explain(...paths); })
        .catch((error) => console.log(error.code))`;
    expect(limited("-n 64", script).stdout).toBe("ready\nEMFILE\n");
  });

  test("equal trees are identical, also with names that are not UTF-8 and links to nothing", async () => {
    const roots = ["baseline", "candidate"].map((side) => path.dirname(file(`odd/${side}/plain`, "")));
    for (const root of roots) {
      fs.writeFileSync(Buffer.concat([Buffer.from(`${root}/`), Buffer.from([0xff])]), "x");
      fs.symlinkSync("nowhere", path.join(root, "link"));
    }
    expect([command(...roots).status, (await compareDirectories(...roots)).programs[0].files.length]).toEqual([0, 3]);
  });
});
