"use strict";
/* What differs between a terminal and a pipe, and what must never reach either raw. */

/** Control characters, line separators, and the marks that reorder text on screen. */
// oxlint-disable-next-line no-control-regex
const UNSAFE = /[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/** @param {string} text */
const plain = (text) =>
  text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {NodeJS.WriteStream} stream */
const isTerminal = (stream) => Boolean(stream.isTTY) && process.env.TERM !== "dumb";

/** Each style also makes its text safe to print. */
function styles(isColoured = isTerminal(process.stdout) && !process.env.NO_COLOR) {
  /** @type {(code: number | string) => (text: string) => string} */
  const style = (code) => (text) => (isColoured && text ? `\x1b[${code}m${plain(text)}\x1b[0m` : plain(text));
  return {
    plain,
    bold: style(1),
    dim: style(2),
    red: style(31),
    green: style(32),
    yellow: style(33),
    markedRed: style("1;7;31"),
    markedGreen: style("1;7;32"),
  };
}

/** @typedef {ReturnType<typeof styles>} Styles */

function progressBar() {
  const [WIDTH, INTERVAL_MS] = [30, 100];
  let [drawnAt, isDrawn] = [Date.now(), false];
  return {
    /** @type {(done: number, total: number) => void} */
    update(done, total) {
      if (Date.now() - drawnAt < INTERVAL_MS || !isTerminal(process.stderr)) return;
      [drawnAt, isDrawn] = [Date.now(), true];
      process.stderr.write(`\r[${"#".repeat((WIDTH * done) / total).padEnd(WIDTH)}] ${done}/${total} files`);
    },
    clear() {
      if (isDrawn) process.stderr.write(`\r${" ".repeat(WIDTH + 30)}\r`);
    },
  };
}

module.exports = { plain, progressBar, styles };
