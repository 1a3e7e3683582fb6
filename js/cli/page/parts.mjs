/* Unpacks the parts of the report, each when it is first needed. */

const packed = document.querySelectorAll('script[type="application/gzip"]');

/** @type {Map<number, Promise<any>>} */
const unpacked = new Map();

/** @param {number} index */
function unpack(index) {
  if (!unpacked.has(index)) {
    const text = atob(packed[index].textContent ?? "");
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    unpacked.set(index, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(index);
}

/** @type {import("./data.js").Overview} */
export const report = await unpack(0);

/** @returns {Promise<import("./data.js").PageUnit[]>} */
export const allUnits = async () => unpack(1);

/**
 * A diff's hunks or, if it did not fit, its number of changed lines.
 * @param {number | undefined} index
 * @returns {Promise<import("./data.js").Diff | number>}
 */
export async function diffAt(index) {
  if (index === undefined) return [];
  const part = report.partStarts.findLastIndex((start) => start <= index);
  const place = index - report.partStarts[part];
  return part === report.partStarts.length - 1 ? report.leftOut[place] : (await unpack(part + 2))[place];
}

/** The indexes of the diffs that have a text, in lower case. @param {string} text */
export async function diffsWith(text) {
  const has = (/** @type {string | undefined} */ line) => line?.toLowerCase().includes(text);
  /** @type {import("./data.js").Diff[][]} */
  const parts = await Promise.all(report.partStarts.slice(1).map((_, part) => unpack(part + 2)));
  /** @param {import("./data.js").Hunk} hunk */
  const mentions = ({ lines, source, path }) =>
    [source?.file, source?.text, path].some(has) || lines.some((line) => has(line.text) || has(line.candidateText));
  return new Set(parts.flat().flatMap((hunks, index) => (hunks.some(mentions) ? index : [])));
}
