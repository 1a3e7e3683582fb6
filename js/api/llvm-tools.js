"use strict";
/* Finds and runs LLVM's `opt` and `llc`. */

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** scriptc's own is the first, and an older one may reject its modules. */
const [SCRIPTC_VERSION, OLDEST_VERSION] = [22, 18];

const ADVICE = `install LLVM ${SCRIPTC_VERSION}, as with "conda install -c conda-forge llvm-tools=${SCRIPTC_VERSION}", "apt install llvm-${SCRIPTC_VERSION}" or "brew install llvm@${SCRIPTC_VERSION}", and put its bin folder on PATH or name it with the option llvm`;

/** How much of the end of a tool's messages is kept, to tell why it failed. */
const KEPT_BYTES = 16_384;

/** @type {(code: string, message: string) => Error} */
const failure = (code, message) => Object.assign(new Error(message), { code });

/**
 * Gives a tool's output. It is stopped on abort, and if `onMessages` throws.
 * @param {string} tool
 * @param {string[]} args
 * @param {{ signal: AbortSignal, input?: Uint8Array, onMessages?: (bytes: Buffer) => void }} options
 * @returns {Promise<Buffer>}
 */
function run(tool, args, { signal, input, onMessages }) {
  return new Promise((resolve, reject) => {
    const child = spawn(tool, args, { signal, killSignal: "SIGKILL", windowsHide: true });
    /** @type {Buffer[][]} */
    const [output, messages] = [[], []];
    let kept = 0;
    child.stdout.on("data", (bytes) => output.push(bytes));
    child.stderr.on("data", (bytes) => {
      for (kept += bytes.length, messages.push(bytes); kept - messages[0].length > KEPT_BYTES;)
        kept -= messages.shift()?.length ?? 0;
      try {
        onMessages?.(bytes);
      } catch (error) {
        child.kill("SIGKILL");
        reject(error);
      }
    });
    // A tool that stops reading says why itself.
    child.stdin.on("error", () => {}).end(input);
    child.on("error", reject).on("close", (status, signalName) => {
      if (status === 0) return resolve(Buffer.concat(output));
      const lines = Buffer.concat(messages).toString().trim().split("\n");
      const cause =
        lines.find((line) => /error:|LLVM ERROR|Unknown command line|unknown pass/i.test(line)) ?? lines.at(-1);
      reject(
        failure(
          "ERR_LLVM_FAILED",
          `${tool} ${signalName ? `was ended by ${signalName}` : "failed"}: ${cause?.replace(`${tool}: `, "").slice(0, 400)}`,
        ),
      );
    });
  });
}

/** Both tools in one folder, with the suffix that Debian gives them or without. @type {(folder: string, suffix: string) => string[] | undefined} */
function toolsIn(folder, suffix) {
  const tools = ["opt", "llc"].map((name) =>
    path.resolve(folder, name + suffix + (process.platform === "win32" ? ".exe" : "")),
  );
  return tools.every((tool) => fs.statSync(tool, { throwIfNoEntry: false })?.isFile()) ? tools : undefined;
}

/**
 * @param {string | undefined} directory
 * @param {AbortSignal} signal
 */
async function findTools(directory, signal) {
  const folders = (
    directory === undefined ? (process.env.PATH ?? "").split(path.delimiter) : [directory, path.join(directory, "bin")]
  ).filter((it) => it && fs.existsSync(`${it}/.`));
  const suffixes = [`-${SCRIPTC_VERSION}`, "", "-23", "-21", "-20", "-19", "-18"];
  const [opt, llc] = suffixes.flatMap((suffix) => folders.flatMap((folder) => toolsIn(folder, suffix) ?? []));
  if (!opt)
    throw failure(
      "ERR_LLVM_MISSING",
      `there are no opt and llc ${directory === undefined ? "on PATH" : `in ${directory}`}; ${ADVICE}`,
    );
  const [, version = "of an unknown version"] =
    /LLVM version (\d[\w.]*)/.exec(String(await run(opt, ["--version"], { signal }))) ?? [];
  const major = Number.parseInt(version);
  if (!(major >= OLDEST_VERSION))
    throw failure(
      "ERR_LLVM_MISSING",
      `${opt} is LLVM ${version}, and ${OLDEST_VERSION} is the oldest that will do; ${ADVICE}`,
    );
  return { opt, llc, version, major, advice: major < SCRIPTC_VERSION ? `; this is LLVM ${version}, so ${ADVICE}` : "" };
}

module.exports = { findTools, run };
