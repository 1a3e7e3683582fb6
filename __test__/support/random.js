/** A seeded generator: `below(n)`, `pick(list)` and `shuffled(list)`. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const below = (count) => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return Math.floor((((state ^ (state >>> 15)) >>> 0) / 2 ** 32) * count);
  };
  const shuffled = (list) =>
    list
      .map((item) => [below(2 ** 30), item])
      .sort((a, b) => a[0] - b[0])
      .map(([, item]) => item);
  return { below, shuffled, pick: (list) => list[below(list.length)] };
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
