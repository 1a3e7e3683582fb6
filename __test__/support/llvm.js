/** Replaces `pattern` outside strings and comments. */
const inCode = (text, pattern, replace) =>
  text.replace(new RegExp(`"[^"]*"|;.*|${pattern.source}`, "gm"), (match, ...groups) =>
    /^[";]/.test(match) ? match : replace(match, ...groups),
  );

/** The same module with its locals, labels, metadata, attribute groups and generated constants named anew. */
export function renumbered(text, random) {
  const permuted = (source, pattern) => {
    const numbers = [...new Set(Array.from(source.matchAll(new RegExp(pattern, "g")), (match) => match[2]))];
    const others = random.shuffled(numbers);
    const to = new Map(numbers.map((number, index) => [number, others[index]]));
    return inCode(source, pattern, (_, prefix, number) => prefix + to.get(number));
  };
  const constants = [/(!)(\d+)\b/, /(#)(\d+)\b/, /(@\.str\.|@sc_lit_)(\d+)\b/].reduce(permuted, text);
  const types = new Set(Array.from(text.matchAll(/^%([-\w$.]+) = type/gm), (match) => match[1]));
  return constants.replace(/^define .*\{\n[^]*?^\}/gm, (body) => {
    const [header, first] = body.split("\n");
    // An entry block without a label has the number after the parameters.
    const entry = first.startsWith(" ") ? `${(header.match(/%\d+\b/g) ?? []).length}:\n` : "";
    const prefix = `v${random.below(1000)}.`;
    const rename = (match, used, label) =>
      types.has(used) ? match : used ? `%${prefix}${used}` : `${prefix}${label}:`;
    return inCode(body.replace("{\n", `{\n${entry}`), /%([-\w$.]+)|^([-\w$.]+):/, rename);
  });
}

/** Edits that change what a module means: a name, a pattern, and what a match becomes. */
export const MUTATIONS = [
  ["operands", /(= f?sub (?:\w+ )+)(%[\w.]+), (%[\w.]+)/, (_, start, a, b) => `${start}${b}, ${a}`],
  ["branch targets", /(br i1 \S+ label )(%[\w.]+), label (%[\w.]+)/, (_, start, a, b) => `${start}${b}, label ${a}`],
  ["a literal", /^(@(?:\.str|sc_lit|alloc_).* c")([a-y])/, (_, start) => `${start}z`],
  ["an alloca's size", /(alloca \[)(\d+)/, (_, start, size) => `${start}${size}0`],
  ["a GEP's type", /(= getelementptr inbounds )[%\w.]+,/, (_, start) => `${start}i128,`],
  ["an attribute", /^(attributes #\d+ = \{) /, (_, start) => `${start} optsize `],
  ["a parameter's attribute", /^(define .*\(.*) noundef/, (_, start) => start],
  ["a tbaa tag", /(, !tbaa !\d+)/, () => ""],
  ["a tbaa type", /^(!\d+ = !\{!"\w[^"]*)(", !\d+, i64 0\})/, (_, start, end) => `${start}2${end}`],
  ["volatile", /(= load) (?!volatile|atomic)/, (_, start) => `${start} volatile `],
  ["a fast-math flag", /(= f(?:add|mul|sub)) (fast )?/, (_, start, fast) => `${start} ${fast ? "" : "fast "}`],
  ["a wrap flag", /(= (?:add|mul|shl) (?:nuw )?)nsw /, (_, start) => start],
  ["a struct's layout", /^(%[\w.]+ = type \{) /, (_, start) => `${start} i8, `],
  ["table slots", /\[ptr (@\w+), ptr (@\w+)/, (_, a, b) => `[ptr ${b}, ptr ${a}`],
  [
    "a comparison",
    /(= [if]cmp \w?)(gt|lt|eq) /,
    (_, start, how) => `${start}${{ gt: "ge", lt: "le", eq: "ne" }[how]} `,
  ],
  ["an alignment", /^( .*, align )(\d+)/, (_, start, size) => `${start}${size * 2}`],
  [
    "a phi's edges",
    /(= phi \w+ \[ \S+ )(%[\w.]+)( \], \[ \S+ )(%[\w.]+)/,
    (_, start, a, middle, b) => `${start}${b}${middle}${a}`,
  ],
  ["a loop hint", /llvm\.loop\.unroll\.disable/, () => "llvm.loop.unroll.full"],
  ["linkage", /^define internal /, () => "define weak "],
  ["the target", /^target triple = "/, (start) => `${start}other-`],
];

/** The module with one place mutated, or `null` if the mutation fits nowhere. */
export function mutated(text, [, pattern, replace], random) {
  const lines = text.split("\n");
  const isUsed = (line) => {
    const name = /^(?:attributes )?([#!]\d+) =/.exec(line)?.[1];
    return !name || text.split(new RegExp(`${name}\\b`)).length > 2;
  };
  const places = [...lines.keys()].filter(
    (index) =>
      pattern.test(lines[index]) && isUsed(lines[index]) && lines[index].replace(pattern, replace) !== lines[index],
  );
  if (places.length === 0) return null;
  const place = random.pick(places);
  return lines.with(place, lines[place].replace(pattern, replace)).join("\n");
}
