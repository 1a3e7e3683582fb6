"use strict";
/* Explains many pairs of files, and holds the hunks of a change that binaries share only once. */

const { inBackground } = require("./background.js");
const native = require("./native.js");

/** @typedef {import("../index").Unit} Unit */

class Survey {
  /** Each change's hunks from the first file that has it, and the units that wait for them.
   * @type {Map<string, { file: number, hunks: Unit["hunks"], units: Unit[] }>} */
  #changes = new Map();
  #native;
  #signal;

  /** @param {import("../index").DirectoryOptions} options */
  constructor({ noise, signal }) {
    this.#native = new native.Survey(Boolean(noise));
    this.#signal = signal;
  }

  /**
   * `null` for equal bytes. Changed units lack their hunks until `finish`.
   * @param {string[]} paths
   * @param {number} file The pair's place in the report.
   * @returns {Promise<import("../index").Explanation | null>}
   */
  async explain(paths, file) {
    const explanation = JSON.parse(
      await inBackground(this.#signal, (cancellation) => this.#native.explain(paths[0], paths[1], file, cancellation)),
    );
    if (explanation)
      explanation.units = explanation.units.map((/** @type {Unit & { change?: string }} */ written) => {
        if (written.change === undefined) return written;
        const { change, hunks, ...unit } = written;
        const known = this.#changes.get(change) ?? { file: Infinity, hunks, units: [] };
        if (hunks && file < known.file) Object.assign(known, { file, hunks });
        known.units.push(unit);
        this.#changes.set(change, known);
        return unit;
      });
    return explanation;
  }

  finish() {
    for (const { hunks, units } of this.#changes.values()) for (const unit of units) unit.hunks = hunks;
  }
}

module.exports = { Survey };
