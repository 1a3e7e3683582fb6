"use strict";
/* A report as one page. Artifact text travels as JSON, and the page only ever sets it as text. */

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

/** A browser turns CRLF into LF before it hashes a script. @param {string} name */
const asset = (name) => fs.readFileSync(path.join(__dirname, "page", name), "utf8").replaceAll("\r\n", "\n");

/** @param {string} text */
const allowed = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/**
 * @param {import("./view").View} view
 * @param {string[]} paths
 */
function page({ summary, programs }, paths) {
  const groups = Array.from({ length: summary.groupCount }, (_, place) => summary.group(place));
  const [script, style] = [asset("client.js"), asset("style.css")];
  const data = JSON.stringify({ summary, groups, programs, paths }).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; script-src ${allowed(script)}; style-src ${allowed(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${summary.outcome.toUpperCase()} · zero-cost-compare</title>
<style>${style}</style>
<body>
<noscript>This report needs JavaScript. Its verdict is ${summary.outcome.toUpperCase()}.</noscript>
<script type="application/json" id="report">${data}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}

module.exports = { page };
