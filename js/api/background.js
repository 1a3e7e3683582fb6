"use strict";
/* Runs native jobs off the main thread: a few at a time, and each one cancellable. */

const check = require("./arguments.js");
const native = require("../loader/native.js");

/** A large job already uses every core. More at once would only add to peak memory. */
const MOST_RUNNING = 4;

let running = 0;

/** @type {Set<() => void>} */
const waiting = new Set();

function startWaiting() {
  for (const start of waiting) {
    if (running === MOST_RUNNING) break;
    waiting.delete(start);
    start();
  }
}

/** @param {AbortSignal} signal */
function abortError(signal) {
  const error = new Error("The operation was aborted", { cause: signal.reason });
  return Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}

/** Node warns of an eleventh listener, so each signal gets one. @type {WeakMap<AbortSignal, Set<() => void>>} */
const abortActions = new WeakMap();

/** Gives what takes the action back. @type {(signal: AbortSignal, action: () => void) => () => void} */
function onAbort(signal, action) {
  const actions = abortActions.get(signal) ?? new Set();
  if (!abortActions.has(signal)) signal.addEventListener("abort", () => actions.forEach((it) => it()), { once: true });
  abortActions.set(signal, actions.add(action));
  if (signal.aborted) action();
  return () => actions.delete(action);
}

/**
 * @template T
 * @param {AbortSignal | undefined} signal
 * @param {(cancellation: import("../loader/native-types").Cancellation) => Promise<T>} job
 * @returns {Promise<T>}
 */
function inBackground(signal, job) {
  check.signal("options.signal", signal);
  if (signal?.aborted) return Promise.reject(abortError(signal));
  return new Promise((resolve, reject) => {
    const cancellation = new native.Cancellation();
    const abort = () => {
      waiting.delete(start);
      cancellation.cancel();
      reject(abortError(/** @type {AbortSignal} */ (signal)));
    };
    const start = async () => {
      running++;
      try {
        resolve(await job(cancellation));
      } catch (error) {
        reject(error);
      }
      forget?.();
      running--;
      startWaiting();
    };
    const forget = signal && onAbort(signal, abort);
    waiting.add(start);
    startWaiting();
  });
}

/**
 * `inBackground` for a job that reads sources. The caller may reuse a buffer as soon as this returns,
 * and a job copies its bytes when it starts, so one that has to wait gets a copy now.
 * @template T
 * @param {import("../../index").Source[]} sources
 * @param {AbortSignal | undefined} signal
 * @param {(sources: import("../../index").Source[], cancellation: import("../loader/native-types").Cancellation) => Promise<T>} job
 */
function withSources(sources, signal, job) {
  const mustWait = running === MOST_RUNNING || waiting.size > 0;
  const held = sources.map((source) => (mustWait && typeof source !== "string" ? new Uint8Array(source) : source));
  return inBackground(signal, (cancellation) => job(held, cancellation));
}

module.exports = { abortError, inBackground, onAbort, withSources };
