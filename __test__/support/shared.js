import fs from "node:fs";
import path from "node:path";

/** A path under the shared corpus. Only the tests in `shared/` may use it. */
export function shared(...parts) {
  const root = path.join(import.meta.dirname, "../../../shared");
  if (!fs.existsSync(root)) throw new Error(`these tests need the shared material at ${root}`);
  return path.join(root, ...parts);
}

export const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
