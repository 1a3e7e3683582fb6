/* The jobs that a reviewer does on the page, in both browsers. SCREENSHOTS=<dir> keeps pictures of them. */
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { seeded, times } from "../support/random.js";
import { ROOT, command, fixture, run, scratch } from "../support/run.js";

const file = scratch();
const MARKUP = "</script></title><img src=x onerror=alert(1)>";

function pageOf(name, tree) {
  expect(command(tree, "--html", file(`${name}.html`))).toMatchObject({ status: 1, stderr: "" });
  return pathToFileURL(file(`${name}.html`)).href;
}

let small, large;

beforeAll(() => {
  for (const [side, name] of ["baseline", "candidate"].entries()) {
    const shared = `define i32 @"${MARKUP}"() {\n  %1 = ${["add", "mul"][side]} i32 1, 2\n}\n`;
    for (let program = 0; program < 2000; program++)
      file(
        `tree/${name}/p${program}/main.ll`,
        `${shared}define i32 @own${program}() {\n  ret i32 ${program + side}\n}\n`,
      );
    const renamed = times(
      300,
      (index) => `define internal i32 @${["old", "new"][side]}_f${index}x() {\n  ret i32 ${index}\n}\n`,
    );
    const long = times(side * 100, (index) => `  call void @step(i32 ${index})\n`).join("");
    const ordered = ["a", "b"].map((it) => `@${it} = global i32 1, section "steps"\n`);
    file(
      `tree/${name}/odd ?#%/main.ll`,
      `${(side ? ordered.toReversed() : ordered).join("")}${renamed.join("")}define void @long() {\n${long}  ret void\n}\n`,
    );
    file(`tree/${name}/p0/program`, fs.readFileSync(fixture(side ? "sample.edited.elf" : "sample.elf")));
  }
  [small, large] = [pageOf("small", path.join(ROOT, "examples/compiler-edit")), pageOf("large", file("tree"))];
});

test("a page stays under 10 MB, however much its diffs hold", () => {
  const random = seeded(1);
  for (const name of ["baseline", "candidate"])
    for (const program of times(20, (index) => index)) {
      const line = () => `  call void @f(${times(12, () => `i32 ${random.below(2 ** 30)}`).join(", ")})\n`;
      const functions = times(150, (index) => `define void @f${index}() {\n${times(40, line).join("")}  ret void\n}\n`);
      file(`heavy/${name}/p${program}/main.ll`, functions.join(""));
    }
  pageOf("heavy", file("heavy"));
  expect(fs.statSync(file("heavy.html")).size).toSatisfy((size) => size > 8e6 && size < 1e7);
});

describe.each([
  ["chrome", "chromium", ["--disable-quic", "--disable-gpu", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])]],
  ["firefox", "firefox-esr", []],
])("in %s", (name, program, args) => {
  let browser, page;
  const [requests, faults] = [[], []];

  beforeAll(async () => {
    const executablePath = process.env[name.toUpperCase()] ?? run("sh", ["-c", `command -v ${program}`]).trim();
    browser = await puppeteer.launch({ browser: name, executablePath, args });
    page = await browser.newPage();
    page.on("request", (request) => requests.push(request.url()));
    for (const event of ["pageerror", "dialog", "console"])
      page.on(event, (fault) => faults.push(String(fault.text?.() ?? fault)));
  }, 120_000);

  afterAll(() => browser?.close());

  /** Does something, and waits for the view that it brings. */
  async function after(action) {
    await page.evaluate(() => document.querySelector("main > div")?.classList.add("old"));
    await action();
    await page.waitForSelector('main[aria-busy="false"] > div:not(.old)');
  }
  async function open(url, width = 1280) {
    await page.setViewport({ width, height: 760 });
    await page.goto("about:blank");
    await after(() => page.goto(url));
  }
  const texts = (selector) => page.$$eval(selector, (all) => all.map((it) => it.textContent));
  const click = (selector, text) =>
    page.$$eval(selector, (all, wanted) => all.find((it) => it.textContent.includes(wanted)).click(), text);
  const follow = (selector, text) => after(() => click(selector, text));
  const back = () => after(() => page.evaluate("history.back()"));
  const picture = (title) =>
    process.env.SCREENSHOTS && page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}-${title}.png`) });

  test("opens on the stages, the cost and the causes, under a title of its own", async () => {
    await open(small);
    await picture("overview");
    expect(await page.title()).toBe("DIFFERS 4 programs: 2 causes, both start in LLVM");
    expect(await texts(".tile strong")).toEqual([
      "0 of 4 differ",
      "4 of 4 differ",
      "1 of 4 differ",
      "-14 B (-0.13%)",
      "same",
    ]);
    expect(await texts(".pattern div")).toEqual(["- $1 = lshr i32 $2, $3", "+ $1 = ashr i32 $2, $3"]);
  });

  test("leads from a chart to its diff, from there to other stages and the cause, and back", async () => {
    await open(small);
    await follow(".chart-row", "main");
    expect((await texts(".diff th")).slice(0, 2)).toEqual([
      "− Baseline crc32-checksum/main.o",
      "+ Candidate crc32-checksum/main.o",
    ]);
    await follow(".name", "6 sites");
    await picture("cause");
    expect(new Set(await texts(".diff b"))).toEqual(new Set(["lshr", "ashr"]));
    expect(new Set(await texts("td.sign"))).toEqual(new Set(["", "-", "+"]));
    await follow(".rows a", "crc32-checksum");
    expect(await texts(".name.code")).toContain("sc_f_crc32");
    await back();
    await after(() => page.reload());
    expect(await page.title()).toMatch(/^Cause 1 · /);
  });

  test("links a function to itself at another stage", async () => {
    await open(pageOf("shop", path.join(ROOT, "examples/shop")));
    await follow("nav a", "Functions");
    await follow(".rows a", "ir");
    await follow(".links a", "in llvm");
    expect(await texts(".card:has(.diff) .kind")).toEqual(["llvm"]);
  });

  test("sorts its tables, and keeps the focus on the column", async () => {
    await open(`${large}#/programs`);
    await page.focus("th a");
    await after(() => page.keyboard.press("Enter"));
    expect((await texts(".rows td:first-child")).slice(0, 4)).toEqual(["odd ?#%", "p0", "p1", "p2"]);
    await after(() => page.keyboard.press("Enter"));
    expect((await texts(".rows td:first-child"))[0]).toBe("p1999");
    expect(await page.$$eval("*", (all) => all.length)).toBeLessThan(2000);
  });

  test("reopens at what was not drawn at first, and returns there from a link and from the filter", async () => {
    await open(`${large}#/programs?sort=name`);
    await click("button", "more");
    await page.waitForSelector("tbody tr:nth-child(500)");
    await page.evaluate("scrollTo(0, 9000)");
    await follow(".rows a", "p400");
    await back();
    expect(await page.evaluate("scrollY")).toBe(9000);
    await after(() => page.keyboard.type("/P1777"));
    expect([await texts(".rows td:first-child"), await texts("mark")]).toEqual([["p1777"], ["p1777"]]);
    await after(() => page.keyboard.press("Escape"));
    expect([
      await page.evaluate("scrollY"),
      await page.$eval("input", (it) => it.getBoundingClientRect().top >= 0),
    ]).toEqual([9000, true]);
    await open(`${large}#/unit/p1999/llvm/own1999`);
    expect(await texts(".diff b")).toEqual(["1999", "2000"]);
  });

  test("finds the text of a diff anywhere in the report", async () => {
    await open(large);
    await after(() => page.keyboard.type("/ret i32 1234"));
    expect(await texts(".name.code")).toEqual(["own1233", "own1234"]);
    expect((await texts(".diff mark")).join("")).toBe("ret i32 1234".repeat(2));
  });

  test("shows what is unresolved and what is cut, folds renames, and names no flag", async () => {
    await open(large);
    await follow("nav a", "Unresolved");
    expect((await texts(".card"))[0]).toContain("another order");
    await follow(".links a", "odd ?#%");
    await picture("program");
    const [all] = await texts("main");
    expect([all.includes("old_* → new_*"), all.includes("old_f299x"), /--\w/.test(all)]).toEqual([true, false, false]);
    expect(await texts("td.cut")).toEqual(["40 more added lines left out here"]);
  });

  test("says how much of a diff did not fit", async () => {
    await open(`${pathToFileURL(file("heavy.html"))}#/unit/p9/llvm/f149`);
    expect((await texts("p.cut"))[0]).toMatch(/^Its 80 changed lines in p9.main.ll are left out/);
  });

  test("fits 390 px", async () => {
    for (const place of ["", "#/functions", "#/program/crc32-checksum"]) {
      await open(small + place, 390);
      await picture(`narrow${place.split("/")[1] ?? ""}`);
      expect(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place).toBe(true);
    }
  });

  test("keeps artifact text as text, and asks for nothing", async () => {
    await open(`${large}#/program/p7`);
    expect(await texts(".name.code")).toContain(`"${MARKUP}"`);
    expect([await texts("img"), faults, requests.filter((url) => !/^(data|about|file):/.test(url))]).toEqual([
      [],
      [],
      [],
    ]);
  });
});
