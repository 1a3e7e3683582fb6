"use strict";
/* Argument checks. Each failure is a TypeError that names the argument. */

const { isUint8Array } = require("node:util").types;

/** @param {unknown} value */
function describe(value) {
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return `an instance of ${value.constructor?.name ?? "Object"}`;
}

/**
 * @param {string} name
 * @param {string} expected
 * @param {unknown} value
 */
function wrong(name, expected, value) {
  const error = new TypeError(`The "${name}" argument must be ${expected}; received ${describe(value)}`);
  return Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
}

/**
 * @param {string} expected
 * @param {(value: unknown) => boolean} test
 * @returns {(name: string, value: unknown) => void}
 */
const check = (expected, test) => (name, value) => {
  if (!test(value)) throw wrong(name, expected, value);
};

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null;

/** @param {unknown} value */
const isPath = (value) => typeof value === "string" && !value.includes("\0");

/** @param {unknown} value */
const isIterable = (value) => isObject(value) && Symbol.iterator in /** @type {object} */ (value);

/**
 * @param {string[]} methods
 * @returns {(value: unknown) => boolean}
 */
const hasMethods = (methods) => (value) =>
  isObject(value) && methods.every((method) => typeof Object(value)[method] === "function");

/**
 * @param {string} name
 * @param {unknown} value
 * @param {readonly string[]} choices
 */
function oneOf(name, value, choices) {
  if (!choices.includes(/** @type {string} */ (value)))
    throw wrong(name, `one of ${choices.map((choice) => `"${choice}"`).join(", ")}`, value);
}

/**
 * Appends an iterable's numbers to `list`.
 * @param {string} name
 * @param {Iterable<number>} values
 * @param {number[]} list
 */
function numbers(name, values, list = []) {
  if (!isIterable(values)) throw wrong(name, "an array of numbers", values);
  const first = list.length;
  for (const value of values) {
    if (typeof value !== "number") throw wrong(`${name}[${list.length - first}]`, "a number", value);
    list.push(value);
  }
  return list;
}

module.exports = {
  array: check("an array", Array.isArray),
  bytes: check("a Buffer or Uint8Array", isUint8Array),
  count: check("a whole number, 0 or more", (value) => Number.isSafeInteger(value) && Number(value) >= 0),
  iterable: check("an iterable, such as an array or a Set", isIterable),
  map: check("a Map", hasMethods(["get", "keys"])),
  object: check("an object", isObject),
  path: check("a path", isPath),
  set: check("a Set", hasMethods(["has"])),
  signal: check("an AbortSignal", (value) => value === undefined || hasMethods(["addEventListener"])(value)),
  source: check("a path, a Buffer or a Uint8Array", (value) => isPath(value) || isUint8Array(value)),
  string: check("a string", (value) => typeof value === "string"),
  isIterable,
  numbers,
  oneOf,
  wrong,
};
