"use strict";
/* Loads the addon for this platform, building it first where no current one exists. */

const fs = require("node:fs");
const path = require("node:path");
const { ROOT, addonPath, isCheckout, isCurrent } = require("./addon-files.js");

/** @returns {import("./native-types").Native} */
function load() {
  const shipped = addonPath(path.join(ROOT, "prebuilds"));
  if (!isCheckout() || isCurrent(shipped)) {
    try {
      return require(shipped);
    } catch (error) {
      // A prebuilt that is present may still not fit, as on an older C library.
      if (fs.existsSync(shipped)) return require(require("./build.js").buildOnce(String(error)));
    }
  }
  return require(require("./build.js").buildOnce());
}

module.exports = load();
