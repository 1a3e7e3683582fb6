import { defineConfig } from "vitest/config";

/* `npm test` runs the first project, which needs nothing but Node and Rust. `.ci/run` runs the rest. */
const project = (name, include, testTimeout) => ({
  test: {
    name,
    setupFiles: ["__test__/support/breathe.js"],
    include: [include],
    testTimeout,
    hookTimeout: testTimeout,
    chaiConfig: { truncateThreshold: 200 },
  },
});

export default defineConfig({
  test: {
    projects: [
      project("unit", "__test__/*.test.js", 60_000),
      project("shared", "__test__/shared/*.test.js", 300_000),
      project("tools", "__test__/tools/*.test.js", 300_000),
      project("install", "__test__/install/*.test.js", 1_800_000),
    ],
  },
});
