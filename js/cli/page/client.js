/* Draws the report in the browser. Lists grow a page at a time, and programs fill in when opened. */

/** @typedef {import("../view").Finding} Finding */
/** @typedef {import("../../../index").HunkLine} HunkLine */

/** @type {{ view: import("../view").View, paths: string[] }} */
const { view, paths } = JSON.parse(document.getElementById("report")?.textContent ?? "");

/**
 * Strings become text nodes, never markup.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/**
 * @template T
 * @param {T[]} items
 * @param {number} pageSize
 * @param {(item: T, index: number) => Node} draw
 */
function paged(items, pageSize, draw) {
  const [list, more] = [element("div", ""), element("button", "")];
  let shown = 0;
  const extend = () => {
    for (const end = Math.min(items.length, shown + pageSize); shown < end; shown++)
      list.append(draw(items[shown], shown));
    more.textContent = `Show more (${items.length - shown} left)`;
    more.hidden = shown === items.length;
  };
  more.addEventListener("click", extend);
  extend();
  return element("div", "", list, more);
}

/**
 * Both lines as nodes, with the tokens marked that are not in their longest common subsequence.
 * @param {string[]} texts
 */
function markTokens(texts) {
  const [a, b] = texts.map((text) => text.match(/[\w.%@$]+|\s+|[^]/gu) ?? []);
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  /** @type {(Node | string)[][]} */
  const [left, right] = [[], []];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) {
      left.push(a[i++]);
      right.push(b[j++]);
    } else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1]))
      left.push(element("mark", "", a[i++]));
    else right.push(element("mark", "", b[j++]));
  }
  return [left, right];
}

/**
 * Lines side by side: each run of removals next to the additions that follow it.
 * @param {HunkLine[]} lines
 */
function sideBySide(lines) {
  /** @type {(HunkLine | undefined)[][]} */
  const rows = [];
  let nextPartner = 0;
  for (const line of lines) {
    if (line.op === " ") nextPartner = rows.push([line, line]);
    else if (line.op === "-") rows.push([line, undefined]);
    else (rows[nextPartner++] ??= [undefined, undefined])[1] = line;
  }
  return rows;
}

/**
 * @param {import("../../../index").Hunk} hunk
 * @param {string} kind
 */
function drawHunk({ lines, source, path, cut }, kind) {
  const rows = sideBySide(lines).map((row) => {
    const [left, right] = row;
    const contents =
      left && right && left !== right ? markTokens([left.text, right.text]) : row.map((line) => [line?.text ?? ""]);
    const cells = row.flatMap((line, side) => {
      const position = (side === 0 ? line?.baseline : line?.candidate) ?? "";
      const className = !line ? "blank" : { "-": "removed", "+": "added", " ": "" }[line.op];
      return [
        element("td", "position", kind === "ir" ? "" : position.toString(kind === "binary" ? 16 : 10)),
        element("td", className, ...contents[side]),
      ];
    });
    return element("tr", "", ...cells);
  });
  const place = [
    source && `${source.file}${source.line ? `:${source.line}` : ` at offset ${source.offset}`}`,
    path,
    cut && "cut: there is more to this difference",
  ];
  return element(
    "div",
    "hunk",
    element("div", "muted", place.filter(Boolean).join("  ·  ")),
    element("table", "", ...rows),
  );
}

/** @param {Finding} finding */
function drawFinding({ kind, name, status, detail, spread, hunks }) {
  const head = element(
    "div",
    "head",
    element("span", "kind", kind),
    element("code", status, name),
    element("span", "", detail),
    element("span", "muted", spread ?? ""),
  );
  return element(
    "div",
    "finding",
    head,
    paged(hunks, 3, (hunk) => drawHunk(hunk, kind)),
  );
}

/**
 * @param {string} title
 * @param {import("../view").SizeChange[]} rows Largest first.
 */
function drawChart(title, rows) {
  if (rows.length === 0) return "";
  /** @param {import("../view").SizeChange} row */
  const drawRow = ({ name, delta, label }) => {
    const bar = element("span", delta > 0 ? "bar grew" : "bar shrank");
    bar.style.width = `${Math.max(0.5, 50 * Math.abs(delta / rows[0].delta))}%`;
    return element(
      "div",
      "row",
      Object.assign(element("code", "", name), { title: name }),
      element("span", "track", bar),
      element("span", "amount", label),
    );
  };
  return element("section", "chart", element("h2", "", title), paged(rows, 8, drawRow));
}

/**
 * @param {import("../view").ProgramView} program
 * @param {boolean} isOpen
 */
function drawProgram({ name, outcome, summary, findings, footnotes, sizes }, isOpen) {
  const title = element(
    "summary",
    "",
    element("span", `verdict ${outcome}`, outcome),
    element("strong", "", name),
    element("span", "muted", summary),
  );
  const details = /** @type {HTMLDetailsElement} */ (element("details", "", title));
  const fill = () =>
    details.append(
      paged(findings, 20, drawFinding),
      view.isSingle ? "" : drawChart("Size", sizes),
      ...footnotes.map((note) => element("p", "muted", note)),
    );
  details.open = isOpen;
  if (isOpen) fill();
  else details.addEventListener("toggle", fill, { once: true });
  return details;
}

/** @param {string} query */
function drawResults(query) {
  /** @param {string} text */
  const has = (text) => text.toLowerCase().includes(query);
  /** @param {Finding} finding */
  const matches = (finding) =>
    has(`${finding.name} ${finding.spread ?? ""}`) ||
    finding.hunks.some((hunk) => hunk.lines.some((line) => line.op !== " " && has(line.text)));
  const shared = view.shared.filter(matches);
  const programs = view.programs.flatMap((program) => {
    const findings = has(program.name) ? program.findings : program.findings.filter(matches);
    return has(program.name) || findings.length > 0 ? [{ ...program, findings }] : [];
  });
  const sizes = [view.sizesByProgram, view.sizesBySymbol].map((rows) => rows.filter((row) => has(row.name)));
  return [
    element("div", "charts", drawChart("Size by program", sizes[0]), drawChart("Size by symbol", sizes[1])),
    shared.length > 0
      ? element(
          "section",
          "",
          element("h2", "", `Changes that programs share (${shared.length})`),
          paged(shared, 10, drawFinding),
        )
      : "",
    programs.length > 0
      ? element(
          "section",
          "",
          element("h2", "", `Programs (${programs.length})`),
          paged(programs, 50, (it, index) => drawProgram(it, index < 3)),
        )
      : "",
    query && shared.length + programs.length === 0 ? element("p", "muted", "Nothing matches.") : "",
  ];
}

const filter = Object.assign(document.createElement("input"), {
  type: "search",
  placeholder: "Filter by program, name or changed text",
  ariaLabel: "Filter",
});
const results = element("main", "", ...drawResults(""));
filter.addEventListener("input", () => results.replaceChildren(...drawResults(filter.value.trim().toLowerCase())));
const heading = element("h1", "", element("span", `verdict ${view.outcome}`, view.outcome), view.title);
document.body.append(
  element("header", "", heading, element("p", "", view.summary), element("p", "muted", paths.join(" → ")), filter),
  results,
);
