"use strict";
/* A report as one page. Artifact text travels as packed JSON, and the page only ever sets it as text. */

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { pageParts } = require("./page-data.js");

/** A browser turns CRLF into LF before it hashes a script. @param {string} name */
const asset = (name) => fs.readFileSync(path.join(__dirname, "page", name), "utf8").replaceAll("\r\n", "\n");

/** @param {string} text */
const allowed = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** The page's modules, each after those that it imports. */
const MODULES = ["address", "parts", "elements", "diffs", "lists", "cards", "overview", "views", "main"];

/** They become one script, so they share one scope, and need no imports. */
const wholeScript = () =>
  MODULES.map((name) => asset(`${name}.mjs`).replace(/^import [^;]*;\n|^export /gm, "")).join("\n");

/** @param {string} text */
const escaped = (text) => text.replace(/[&<]/g, (character) => `&#${character.charCodeAt(0)};`);

/** @type {(...args: Parameters<typeof pageParts>) => string} */
function page(report, summary, paths, nameOf) {
  const [script, style] = [wholeScript(), asset("style.css")];
  const parts = pageParts(report, summary, paths, nameOf).map(
    (part) => `<script type="application/gzip">${part}</script>`,
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; script-src ${allowed(script)}; style-src ${allowed(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${escaped(`${summary.outcome.toUpperCase()} ${summary.title}: ${summary.verdict}`)}</title>
<style>${style}</style>
<body>
<noscript>This report needs JavaScript. Its verdict is ${summary.outcome.toUpperCase()}.</noscript>
${parts.join("\n")}
<script type="module">${script}</script>
</body>
</html>
`;
}

module.exports = { page };
