/* Draws the report in the browser. Lists grow a page at a time, and programs fill in when opened. */

/** @typedef {import("../view").Finding} Finding */
/** @typedef {import("../../../index").HunkLine} HunkLine */

/** @type {import("../view").View & { groups: import("../view").GroupView[], paths: string[] }} */
const { summary, groups, programs, paths } = JSON.parse(document.getElementById("report")?.textContent ?? "");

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

/** @type {(line: HunkLine | undefined, side: number) => (Node | string)[]} */
function marked(line, side) {
  const text = (side === 1 && line?.candidateText) || (line?.text ?? "");
  const edges = [0, ...(line?.marks ?? []).flat(), text.length];
  return edges
    .slice(1)
    .map((edge, index) =>
      index % 2 ? element("mark", "", text.slice(edges[index], edge)) : text.slice(edges[index], edge),
    );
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
    const cells = row.flatMap((line, side) => {
      const position = (side === 0 ? line?.baseline : line?.candidate) ?? "";
      const className = !line ? "blank" : { "-": "removed", "+": "added", " ": "" }[line.op];
      return [
        element("td", "position", kind === "ir" ? "" : position.toString(kind === "binary" ? 16 : 10)),
        element("td", className, ...marked(line, side)),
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
function drawFinding({ kind, name, status, detail, hunks }) {
  const head = element(
    "div",
    "head",
    element("span", "kind", kind),
    element("code", status, name),
    element("span", "", detail),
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
function drawProgram({ name, outcome, summary: gist, findings, footnotes, sizes }, isOpen) {
  const title = element(
    "summary",
    "",
    element("span", `verdict ${outcome}`, outcome),
    element("strong", "", name),
    element("span", "muted", gist),
  );
  const details = /** @type {HTMLDetailsElement} */ (element("details", "", title));
  const fill = () =>
    details.append(
      paged(findings, 20, drawFinding),
      drawChart("Size", sizes),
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
    has(finding.name) || finding.hunks.some((hunk) => hunk.lines.some((line) => line.op !== " " && has(line.text)));
  const shared = groups
    .map(({ number, kind, title, flags, notes, hunk }) => ({
      kind,
      name: `${number}  ${title}`,
      status: /** @type {const} */ ("changed"),
      detail: [...flags, ...notes].join(" · "),
      hunks: hunk ? [hunk] : [],
    }))
    .filter(matches);
  const shown = programs.flatMap((program) => {
    const findings = has(program.name) ? program.findings : program.findings.filter(matches);
    return has(program.name) || findings.length > 0 ? [{ ...program, findings }] : [];
  });
  return [
    shared.length > 0
      ? element("section", "", element("h2", "", `Causes (${shared.length})`), paged(shared, 10, drawFinding))
      : "",
    shown.length > 0
      ? element(
          "section",
          "",
          element("h2", "", `Programs (${shown.length})`),
          paged(shown, 50, (it, index) => drawProgram(it, index < 3)),
        )
      : "",
    query && shared.length + shown.length === 0 ? element("p", "muted", "Nothing matches.") : "",
  ];
}

const filter = Object.assign(document.createElement("input"), {
  type: "search",
  placeholder: "Filter by program, name or changed text",
  ariaLabel: "Filter",
});
const results = element("main", "", ...drawResults(""));
filter.addEventListener("input", () => results.replaceChildren(...drawResults(filter.value.trim().toLowerCase())));
const heading = element("h1", "", element("span", `verdict ${summary.outcome}`, summary.outcome), summary.title);
document.body.append(
  element(
    "header",
    "",
    heading,
    ...[summary.verdict, ...summary.facts, ...summary.problems].map((text) => element("p", "", text)),
    element("p", "muted", paths.join(" → ")),
    filter,
  ),
  results,
);
