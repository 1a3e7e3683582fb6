/* The first view: the stages, the cost and the causes. With a filter, all that matches it in the report. */

import { address, sought } from "./address.mjs";
import { groupList, programTable, unitList } from "./cards.mjs";
import { changeIn, counted, element, link, programAddress, stageName, unitAddress } from "./elements.mjs";
import { allUnits, report } from "./parts.mjs";

/** @param {import("./data.js").Chart} chart */
function drawChart({ title, table, measure, rows }) {
  const largest = Math.max(...rows.map((row) => Math.abs(row.delta)));
  const lines = rows.map((row) => {
    const [bar, program] = [
      element("span", `bar ${row.delta > 0 ? "worse" : "better"}`),
      report.programs[row.program].name,
    ];
    bar.style.width = `${(100 * Math.abs(row.delta)) / largest}%`;
    const name = element(
      "span",
      "",
      row.name ?? program,
      row.name && report.programs.length > 1 && element("span", "muted", ` ${program}`),
    );
    const line = link(
      row.name ? unitAddress(row) : programAddress(row.program),
      "chart-row",
      name,
      element("span", "", bar),
      changeIn("span", row),
    );
    return Object.assign(line, { title: name.textContent });
  });
  return element("section", "chart", element("h2", "", link(address([table], { sort: measure }), "", title)), ...lines);
}

function drawTiles() {
  const stages = report.stages.map(({ kind, programs, differ, identical }) =>
    link(
      address(["stage", kind]),
      differ > 0 ? "tile differs" : "tile",
      element("span", "muted", stageName(kind)),
      element("strong", "", `${differ.toLocaleString("en-US")} of ${programs.toLocaleString("en-US")} differ`),
      element("span", "muted", `${identical.toLocaleString("en-US")} identical`),
    ),
  );
  const costs = report.costs.map((cost) =>
    element(
      "div",
      "tile",
      element("span", "muted", cost.name),
      changeIn("strong", cost),
      element("span", "muted", cost.amounts),
    ),
  );
  return [stages, costs].map((tiles) => element("div", "tiles", ...tiles));
}

function drawDecision() {
  if (!report.decision) return null;
  const { passes, reason, details, stale } = report.decision;
  const lines = [...details, ...stale].map((line) => element("p", "", line));
  return element(
    "div",
    `notice ${passes ? "passes" : "fails"}`,
    element("strong", "", `${passes ? "Passes" : "Fails"}: ${reason}`),
    ...lines,
  );
}

export async function overview() {
  const causes = groupList(
    "Causes",
    report.groups
      .filter((group) => group.isCause || group.fails)
      .sort((first, second) => Number(second.fails) - Number(first.fails)),
  );
  const unresolved =
    report.unresolved > 0 &&
    link(address(["unresolved"]), "", `Read the ${counted(report.unresolved, "unresolved unit")}`);
  const top = [
    element("p", "muted", report.paths.join(" → ")),
    drawDecision(),
    report.problems.length > 0 &&
      element("div", "notice", ...report.problems.map((line) => element("p", "", line)), unresolved),
    ...drawTiles(),
  ];
  const cost = [
    element("div", "charts", ...report.charts.map(drawChart)),
    ...report.facts.map((fact) => element("p", "muted", fact)),
  ];
  if (!sought())
    return [
      ...top,
      element("div", report.groups[2]?.isCause ? "columns" : "", await causes, element("div", "", ...cost)),
    ];
  const changes = allUnits().then((units) => unitList("Changes", units));
  const matching = [...top, ...cost.slice(1)].filter((part) => part && part.querySelector("mark"));
  return [...matching, causes, programTable([...report.programs.keys()]), changes];
}
