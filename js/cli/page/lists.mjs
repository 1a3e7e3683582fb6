/* Lists and tables that the filter narrows, and that are drawn a part at a time. */

import { address, adjust, here, sought } from "./address.mjs";
import { changeIn, element, link } from "./elements.mjs";
import { diffsWith } from "./parts.mjs";

/**
 * @template T
 * @typedef {object} Listing
 * @property {string} title It also names the setting that says how many are shown.
 * @property {T[]} items
 * @property {(item: T) => Array<string | undefined>} words What it shows, its diff aside.
 * @property {(item: T) => number | undefined} [diff]
 * @property {(item: T) => HTMLElement | Promise<HTMLElement>} draw
 * @property {number} [first] How many are shown at first.
 * @property {HTMLElement} [head] Makes it a table.
 */

/**
 * `null` if it has nothing to show.
 * @template T
 * @param {Listing<T>} listing
 */
export async function drawList({ title, items, words, diff, draw, first = 30, head }) {
  const [text, setting] = [sought(), `${sought() && "found-"}${title.toLowerCase().replaceAll(" ", "-")}`];
  const inDiffs = text && diff ? await diffsWith(text) : new Set();
  const matches = (/** @type {T} */ item) =>
    inDiffs.has(diff?.(item)) || words(item).some((it) => it?.toLowerCase().includes(text));
  const kept = text ? items.filter(matches) : items;
  if (kept.length === 0) return null;
  const [body, more] = [element(head ? "tbody" : "div", ""), element("button", "")];
  /** @param {number} count */
  async function showUpTo(count) {
    const drawn = await Promise.all(kept.slice(body.childElementCount, count).map(draw));
    for (const it of drawn) body.append(it);
    const left = kept.length - body.childElementCount;
    more.hidden = left === 0;
    more.textContent = `Show ${Math.min(left, 4 * count, 2000).toLocaleString("en-US")} more of ${left.toLocaleString("en-US")}`;
    return drawn[0];
  }
  more.addEventListener("click", async () => {
    const count = body.childElementCount + Math.min(4 * body.childElementCount, 2000);
    adjust(setting, String(count));
    more.hidden = true;
    (await showUpTo(count))?.querySelector("a")?.focus();
  });
  await showUpTo(Number(here().settings.get(setting)) || first);
  const total = `${text ? `${kept.length.toLocaleString("en-US")} of ` : ""}${items.length.toLocaleString("en-US")}`;
  const heading = element("h2", "");
  heading.append(`${title} `, Object.assign(element("span", "muted"), { textContent: total }));
  return element("section", "", heading, head ? element("table", "rows", head, body) : body, more);
}

/**
 * A table with a name, some cells, and the two costs, which sorts by any of those three.
 * @template {{ name: string, code?: import("./data.js").Change | undefined, instructions?: import("./data.js").Change | undefined }} T
 * @param {string} title
 * @param {T[]} rows
 * @param {{ heads: string[], cells: (row: T) => import("./elements.mjs").Child[], words: (row: T) => string[] }} columns
 */
export function drawCostTable(title, rows, { heads, cells, words }) {
  const { path, settings } = here();
  const [, reversed, key = "code"] = /^(-?)(name|code|instructions)$/.exec(settings.get("sort") ?? "") ?? [];
  /** @type {(row: T, measure: string) => number} */
  const growth = (row, measure) => (measure === "code" ? row.code : row.instructions)?.delta ?? 0;
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const items = rows.toSorted((first, second) =>
    key === "name" ? byName(first.name, second.name) : growth(second, key) - growth(first, key),
  );
  if (reversed) items.reverse();
  /** @type {(label: string, own: string) => HTMLElement} */
  const sorter = (label, own) => {
    const target = new URLSearchParams(settings);
    target.set("sort", own === key && !reversed ? `-${own}` : own);
    const isRising = (own === "name") !== Boolean(reversed);
    const button = Object.assign(link(address(path, target), "", label, own === key && (isRising ? " ▲" : " ▼")), {
      id: `sort-${title}-${own}`,
    });
    return Object.assign(element("th", own === "name" ? "" : "number", button), {
      ariaSort: own !== key ? null : isRising ? "ascending" : "descending",
    });
  };
  const columns = [
    sorter("Name", "name"),
    ...heads.map((it) => element("th", "", it)),
    sorter("Size", "code"),
    sorter("Instructions", "instructions"),
  ];
  return drawList({
    title,
    items,
    first: 100,
    head: element("thead", "", element("tr", "", ...columns)),
    words: (row) => [row.name, row.code?.label, row.instructions?.label, ...words(row)],
    draw: (row) =>
      element(
        "tr",
        "",
        ...cells(row).map((cell) => element("td", "", cell)),
        changeIn("td", row.code),
        changeIn("td", row.instructions),
      ),
  });
}
