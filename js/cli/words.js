"use strict";
/* Numbers and lists, as a report writes them. */

/** @typedef {import("../../index").Sides} Sides */

/** `toLocaleString` would load ICU's data, which takes longer than a small comparison. @param {number} value */
const number = (value) => String(value).replace(/\B(?=(\d{3})+$)/g, ",");

/** @param {number} value */
const signed = (value) => (value > 0 ? "+" : "") + number(value);

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A growth that is not zero never reads as zero. @param {Sides} sides */
function percent({ baseline, candidate }) {
  const growth = (100 * (candidate - baseline)) / baseline;
  if (!Number.isFinite(growth) || growth === 0) return growth > 0 ? "new" : "0%";
  const size = Math.abs(growth);
  return size < 0.01 ? "under 0.01%" : `${growth > 0 ? "+" : "-"}${size.toFixed(size < 1 ? 2 : 1)}%`;
}

/** @type {(sides: Sides, unit: string, change?: string) => string} */
const fromTo = ({ baseline, candidate }, unit, change = signed(candidate - baseline)) =>
  `${number(baseline)} → ${number(candidate)}${unit && ` ${unit}`}${change === "0" ? "" : ` (${change})`}`;

/** @type {(items: string[], most: number, noun?: string) => string} */
const some = (items, most, noun = "") =>
  items.length <= most + 1
    ? items.join(", ")
    : `${items.slice(0, most).join(", ")} and ${number(items.length - most)} more${noun}`;

/** @type {Record<import("../../index").Kind, string>} */
const STAGES = { ir: "the IR", llvm: "LLVM", binary: "machine code", profile: "the profile", dump: "a pass dump" };

/** @param {string} kind */
const stageName = (kind) => (kind === "binary" ? "machine code" : kind);

module.exports = { STAGES, counted, fromTo, number, percent, signed, some, stageName };
