"use strict";
/* Symbols, from `nm` or from the file itself. */

const check = require("./arguments.js");
const native = require("../loader/native.js");
const { encode, unpack } = require("./packed.js");

/** @typedef {typeof import("../../index")} Api */

const HAS_SIZE = 0x80;

/** @param {import("../loader/native-types").SymbolColumns} columns */
function symbolList([names, numbers, letters]) {
  return unpack(names).map((name, index) => ({
    address: numbers[2 * index],
    size: letters[index] & HAS_SIZE ? numbers[2 * index + 1] : null,
    type: String.fromCharCode(letters[index] & ~HAS_SIZE),
    name,
  }));
}

/** @type {Api["nmOutput"]} */
function nmOutput(binary, result) {
  check.object("result", result);
  const { error, signal, status, stderr, stdout } = result;
  if (!error && !signal && status === 0) return stdout;
  const complaint = typeof stderr === "string" && stderr.trim() ? `: ${stderr.trim()}` : "";
  const ending = signal ? `killed by ${signal}` : `exited with status ${status}${complaint}`;
  throw new Error(`nm ${binary}: ${error ? error.message : ending}`);
}

/** @type {Api["parseNm"]} */
function parseNm(text) {
  check.string("text", text);
  return symbolList(native.parseNm(encode(text)));
}

/** @type {Api["readSymbols"]} */
function readSymbols(source) {
  check.source("source", source);
  return /** @type {ReturnType<Api["readSymbols"]>} */ (symbolList(native.readSymbols(source)));
}

/** @param {readonly import("../../index").NmSymbol[]} symbols */
function functionsAmong(symbols) {
  if (!Array.isArray(symbols)) throw check.wrong("text", "the text from nm or a list of symbols", symbols);
  const letters = new Set(native.functionLetters());
  const functions = symbols.filter((symbol) => {
    check.string("text[].name", symbol?.name);
    return letters.has(symbol.type);
  });
  return functions.map((symbol) => symbol.name);
}

/** @type {Api["definedFunctionNames"]} */
function definedFunctionNames(text, platform = process.platform) {
  check.string("platform", platform);
  const names = typeof text === "string" ? unpack(native.functionNames(encode(text))) : functionsAmong(text);
  return platform === "darwin" ? names.map((name) => (name[0] === "_" ? name.slice(1) : name)) : names;
}

/** @type {Api["elfOffsetToAddress"]} */
function elfOffsetToAddress(bytes, offset) {
  check.bytes("bytes", bytes);
  const position = typeof offset === "bigint" ? Number(offset) : offset;
  if (!Number.isInteger(position)) throw check.wrong("offset", "an integer", offset);
  return position < 0 ? null : native.elfOffsetToAddress(bytes, position);
}

module.exports = { definedFunctionNames, elfOffsetToAddress, nmOutput, parseNm, readSymbols };
