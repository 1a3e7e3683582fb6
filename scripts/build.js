"use strict";
/* `npm run build`: brings this platform's addon in prebuilds/ up to date. */

try {
  require("../js/loader/build.js").buildOnce();
} catch (error) {
  console.error(/** @type {Error} */ (error).message);
  process.exitCode = 1;
}
