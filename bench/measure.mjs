/* Timing and table printing for the benchmarks. */

import { execFileSync } from "node:child_process";
import path from "node:path";

/** @typedef {() => unknown} Work */

/**
 * The median time in milliseconds of each piece of work. They run in turns, so that all see the
 * same machine load, and short ones repeat within a turn.
 * @param {Work[]} works
 * @param {number} turns
 */
export async function medians(works, turns = 7) {
  /** @type {number[][]} */
  const times = works.map(() => []);
  for (let turn = 0; turn <= turns; turn++)
    for (const [index, work] of works.entries()) {
      const start = performance.now();
      let runs = 0;
      do {
        const result = work();
        if (result instanceof Promise) await result;
        runs++;
      } while (performance.now() - start < 30);
      // The first turn warms up.
      if (turn > 0) times[index].push((performance.now() - start) / runs);
    }
  return times.map((list) => list.sort((a, b) => a - b)[list.length >> 1]);
}

/** @param {number | undefined} time */
export const milliseconds = (time) => (time === undefined ? "" : `${Number(time.toPrecision(3))} ms`);

/** @param {number} bytes */
export const size = (bytes) => (bytes < 1e6 ? `${Math.round(bytes / 1e3)} KB` : `${Math.round(bytes / 1e6)} MB`);

/** @param {(string | number)[]} cells */
export const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);

/** @param {string[]} titles */
export function printHead(titles) {
  printRow(titles);
  printRow(titles.map(() => "---"));
}

/**
 * The peak resident memory of a new process that makes one asynchronous call. Linux's `maxRSS`
 * starts from the parent's, so the figure comes from /proc.
 * @param {string} call
 * @param {string[]} paths
 */
export function peakMemory(call, paths) {
  const script = `require(process.argv[1]).${call}(...process.argv.slice(2)).then(() => console.log(fs.readFileSync("/proc/self/status", "utf8")))`;
  const status = execFileSync(process.execPath, ["-e", script, path.dirname(import.meta.dirname), ...paths], {
    encoding: "utf8",
  });
  return size(1024 * Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]));
}

/** @type {(count: number, make: (index: number) => string) => string} */
export const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join("");
