/* Where the reader is. All of it stands in the address, so that links, Back and reloading lead there again. */

/** @returns {{ path: string[], settings: URLSearchParams }} */
export function here() {
  const [path, query] = location.hash.slice(2).split("?");
  const decoded = (/** @type {string} */ part) => new URLSearchParams(`part=${part}`).get("part") ?? "";
  return { path: path.split("/").filter(Boolean).map(decoded), settings: new URLSearchParams(query) };
}

/** @type {(path: string[], settings?: URLSearchParams | Record<string, string>) => string} */
export function address(path, settings = {}) {
  const encoded = (/** @type {string} */ part) => String(new URLSearchParams({ part })).slice("part=".length);
  const query = String(new URLSearchParams(settings));
  return `#/${path.map(encoded).join("/")}${query && `?${query}`}`;
}

/** Changes one setting of this place, and adds no step to the history. @type {(name: string, value: string) => void} */
export function adjust(name, value) {
  const { path, settings } = here();
  if (value) settings.set(name, value);
  else settings.delete(name);
  history.replaceState(history.state, "", address(path, settings));
}

/** What the filter looks for, in lower case. */
export const sought = () => (here().settings.get("find") ?? "").toLowerCase();
