import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { command, fixture, run, scratch } from "../support/run.js";
import fs from "node:fs";

const file = scratch();
const MARKUP = "</script><img src=x onerror=alert(1)>";
let browser, page;
const [requests, faults] = [[], []];

beforeAll(async () => {
  for (const [side, name] of ["baseline", "candidate"].entries()) {
    for (let program = 0; program < 1000; program++) {
      const own = `define i32 @own${program}() {\n  ret i32 ${program + side}\n}\n`;
      file(
        `${name}/p${program}/main.ll`,
        `define i32 @"${MARKUP}"() {\n  %1 = ${["add", "mul"][side]} i32 1, 2\n}\n${own}`,
      );
    }
    file(`${name}/p0/program`, fs.readFileSync(fixture(side ? "sample.edited.elf" : "sample.elf")));
  }
  expect(command(file("baseline"), file("candidate"), "--html", file("report.html")).status).toBe(1);
  const executablePath = process.env.CHROMIUM ?? run("sh", ["-c", "command -v chromium"]).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });
  page = await browser.newPage();
  page.on("request", (request) => requests.push(request.url()));
  for (const event of ["pageerror", "dialog", "console"]) page.on(event, (fault) => faults.push(fault));
  await page.goto(pathToFileURL(file("report.html")).href);
});

afterAll(() => browser?.close());

test("shows the verdict, the shared change with its tokens marked, and the sizes", async () => {
  expect(await page.textContent("h1")).toBe("differs1,000 programs");
  const shared = page.locator(".finding", { hasText: "mul" }).first();
  expect(await shared.textContent()).toContain("in 1,000 programs");
  expect(await shared.locator("mark").allTextContents()).toEqual(["add", "mul"]);
  expect(await page.locator(".bar").count()).toBeGreaterThan(1);
});

test("keeps artifact text as text, and asks for nothing", async () => {
  expect(await page.locator(".finding code", { hasText: "img" }).first().textContent()).toContain(`"${MARKUP}"`);
  expect([await page.locator("img").count(), faults, requests.filter((url) => !url.startsWith("data:"))]).toEqual([
    0,
    [],
    [page.url()],
  ]);
});

test("draws only a part of a large report", async () => {
  expect(await page.locator("*").count()).toBeLessThan(2000);
});

test("has a dark scheme", async () => {
  const colours = [];
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    colours.push(await page.evaluate("getComputedStyle(document.body).color"));
  }
  expect(colours[1]).not.toBe(colours[0]);
});

test("filters", async () => {
  await page.fill("input", "own777");
  expect(await page.locator("summary strong").allTextContents()).toEqual(["p777"]);
});
