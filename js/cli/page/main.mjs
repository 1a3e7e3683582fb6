/* The frame of the page: its header, the filter, and going from place to place. */

import { address, adjust, here, sought } from "./address.mjs";
import { badge, element, link } from "./elements.mjs";
import { report } from "./parts.mjs";
import { viewAt } from "./views.mjs";

const TYPING_MS = 120;

const pageTitle = document.title;
const filterBox = Object.assign(document.createElement("input"), {
  type: "search",
  placeholder: "Filter (press /)",
  ariaLabel: "Filter",
});
const tabs = ["Overview", "Programs", "Functions", ...(report.unresolved > 0 ? ["Unresolved"] : [])].map(
  (name, index) => Object.assign(link(address(index > 0 ? [name.toLowerCase()] : []), ""), { textContent: name }),
);
const main = Object.assign(element("main", ""), { tabIndex: -1 });
const headline = Object.assign(element("span", ""), { textContent: `${report.title}: ${report.verdict}` });
document.body.append(
  element(
    "h1",
    "",
    report.decision && badge(report.decision.passes ? "passes" : "fails"),
    badge(report.outcome),
    headline,
  ),
  element("nav", "", ...tabs, filterBox),
  main,
);

/** Counts the draws, so that a slow one never replaces a later one. */
let draws = 0;

/** The index of the link that had the focus when the filter took it. */
let linkBeforeFilter = -1;

/** Each step of the history keeps how far the reader has scrolled, with the filter and without. */
const scrollKey = () => (sought() ? "filtered" : "plain");

function rememberPlace() {
  if (main.ariaBusy !== "true") history.replaceState({ ...history.state, [scrollKey()]: scrollY }, "");
}

async function draw() {
  const [own, { path }, focused] = [++draws, here(), document.activeElement?.id];
  main.ariaBusy = "true";
  const { name, content } = await viewAt(path);
  if (own !== draws) return;
  const nothing = sought() ? "Nothing here matches the filter." : "There is nothing here.";
  main.replaceChildren(element("div", "", ...(content.some(Boolean) ? content : [element("p", "muted", nothing)])));
  document.title = name ? `${name} · ${pageTitle}` : pageTitle;
  for (const tab of tabs) tab.ariaCurrent = tab.getAttribute("href") === address(path) ? "page" : null;
  scrollTo(0, history.state?.[scrollKey()] ?? 0);
  // A column's head keeps the focus when its table is sorted anew.
  if (document.activeElement !== filterBox)
    if (focused) document.getElementById(focused)?.focus();
    else main.focus({ preventScroll: true });
  main.ariaBusy = "false";
}

function arrive() {
  linkBeforeFilter = -1;
  filterBox.value = here().settings.get("find") ?? "";
  return draw();
}

function applyFilter() {
  rememberPlace();
  history.replaceState({ ...history.state, filtered: 0 }, "");
  adjust("find", filterBox.value);
  return draw();
}

/** Browsers limit how often the history may be written. @param {() => unknown} action */
function whenQuiet(action) {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_MS);
  };
}

history.scrollRestoration = "manual";
filterBox.addEventListener("input", whenQuiet(applyFilter));
addEventListener("hashchange", arrive);
addEventListener("scroll", whenQuiet(rememberPlace));
addEventListener("click", rememberPlace, true);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filterBox && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    if (!sought()) linkBeforeFilter = [...main.querySelectorAll("a")].findIndex((it) => it === document.activeElement);
    filterBox.focus({ preventScroll: true });
    filterBox.select();
  } else if (event.key === "Escape" && (filterBox.value || event.target === filterBox)) {
    filterBox.value = "";
    applyFilter().then(() => (main.querySelectorAll("a")[linkBeforeFilter] ?? main).focus({ preventScroll: true }));
  }
});
await arrive();
