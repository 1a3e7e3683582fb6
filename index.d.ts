export * from "./types/gate.js";
export * from "./types/explain.js";
export * from "./types/dumps.js";
export * from "./types/passes.js";
