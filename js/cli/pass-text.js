"use strict";
/* The account of the passes as terminal text. */

const { briefLines, fullLines } = require("./hunk-text.js");
const { counted, number, signed, some } = require("./words.js");

/** @typedef {import("../../index").FunctionAccount} Account */
/** @typedef {import("../../index").Comparand} Comparand */
/** @typedef {import("./terminal.js").Styles} Styles */

/** How much is shown without `--full`. */
const BRIEF = { functions: 16, resizes: 3, hunks: 2, lines: 6 };

/** @param {Comparand} sides */
const gap = ({ instructions }) => (instructions ? instructions.candidate - instructions.baseline : 0);

/** @param {Comparand} sides */
const sizeWords = (sides) =>
  gap(sides) === 0
    ? "as many instructions"
    : `${signed(gap(sides))} instruction${Math.abs(gap(sides)) === 1 ? "" : "s"}`;

/** @param {Account} account */
function inputWords({ input }) {
  const size = Math.abs(gap(input));
  if (input.status !== "differs")
    return (
      { same: "same input", unresolved: "no input is shown" }[String(input.status)] ??
      `only in the ${input.status.slice("only-".length)}`
    );
  if (size > 0)
    return `${number(size)} ${gap(input) > 0 ? "more" : "fewer"} instruction${size === 1 ? "" : "s"} in the input`;
  return input.reordered && !input.hunks?.length
    ? `${input.reordered.join(" and ")} reordered in the input`
    : "the input differs, but has as many instructions";
}

/** @type {(account: Account, isReplay: boolean) => string} */
function outputWords({ output, reachesMachineCode, steps, input }, isReplay) {
  const size =
    output.instructions && gap(output) !== 0
      ? `: ${sizeWords(output)}`
      : output.registerOnly && !output.hunks?.length
        ? ", in registers or stack slots only"
        : "";
  const still = input.status === "differs" || steps.length > 0 ? "still " : "";
  if (!reachesMachineCode)
    return (
      {
        same: "the same at the end",
        differs: `${still}differs at the end${size}`,
        unresolved: "the dump does not show it to be the same",
      }[String(output.status)] ?? ""
    );
  return {
    same: `the machine code is the same${isReplay ? "" : ", as far as the dump shows it"}`,
    differs: `${still}differs in the machine code${size}`,
    neither: "it is inlined or dropped on both sides",
    "only-baseline":
      input.status === "only-baseline"
        ? "it reaches the machine code"
        : "now it is inlined or dropped: only the baseline has it in machine code",
    "only-candidate":
      input.status === "only-candidate"
        ? "it reaches the machine code"
        : "it is no longer inlined: only the candidate has it in machine code",
    unresolved: "its machine code cannot be shown to be the same",
  }[output.status];
}

/** @type {(account: Account, step: import("../../index").PassStep, before: Comparand) => string} */
function stepWords({ passes }, step, before) {
  const inlining = [
    step.noLongerInlines.length > 0 && `no longer inlines ${some(step.noLongerInlines, 3)}`,
    step.nowInlines.length > 0 && `now inlines ${some(step.nowInlines, 3)}`,
  ].filter(Boolean);
  const where = `after ${step.pass} (pass ${step.index} of ${passes})${inlining.length > 0 ? `, which ${inlining.join(" and ")}` : ""}`;
  if (step.status === "same") return `gone ${where}`;
  const verb =
    before.status === "same"
      ? "differs"
      : Math.abs(gap(step)) > Math.abs(gap(before))
        ? "grows"
        : Math.abs(gap(step)) < Math.abs(gap(before))
          ? "shrinks"
          : "turns";
  return `${verb === "differs" ? "" : "the difference "}${verb} ${where}: ${sizeWords(step)}`;
}

/**
 * @param {Account} account
 * @param {{ width: number, isReplay: boolean }} report The width is that of the column of names.
 * @param {import("./options.js").Options} options
 * @param {Styles} style
 */
function functionLines(account, { width, isReplay }, { full, filter, pass }, style) {
  const { name, candidateName, input, steps, output, matchesShipped, atPass } = account;
  /** @type {(sides: Comparand, isWhole?: boolean, kind?: string) => string[]} */
  const hunkLines = ({ hunks = [] }, isWhole = full, kind = "dump") =>
    [
      ...hunks
        .slice(0, isWhole ? Infinity : BRIEF.hunks)
        .flatMap((hunk) => (isWhole ? fullLines(hunk, kind, style) : briefLines(hunk, style, BRIEF.lines))),
      ...(!isWhole && hunks.length > BRIEF.hunks
        ? [style.dim(`… ${counted(hunks.length - BRIEF.hunks, "more hunk")}`)]
        : []),
    ].map((line) => `      ${line}`);
  const head = `${style.bold((candidateName ? `${name} → ${candidateName}` : name).padEnd(width))}  ${inputWords(account)}`;
  const wrong = Object.entries(matchesShipped).flatMap(([side, matches]) => (matches === false ? side : []));
  const warning =
    wrong.length > 0
      ? [`  ${style.yellow(`the replay is not the code that the ${wrong.join(" or the ")} shipped`)}`]
      : [];
  if (pass !== undefined) {
    if (!atPass)
      return [head, `  the sides do not both have it after pass ${pass}; it has ${number(account.passes)} passes`];
    const state =
      atPass.status === "same"
        ? "the same"
        : `${atPass.reordered ? `${atPass.reordered.join(" and ")} reordered, ` : ""}${sizeWords(atPass)}`;
    return [
      head,
      `  after ${style.plain(atPass.pass)} (pass ${pass} of ${account.passes}): ${state}`,
      ...hunkLines(atPass, true),
      ...warning,
    ];
  }
  const before = (/** @type {number} */ index) => steps[index - 1] ?? input;
  const jump = (/** @type {number} */ index) => Math.abs(gap(steps[index]) - gap(before(index)));
  const isResize = (/** @type {number} */ index) =>
    steps[index].status === before(index).status &&
    steps[index].noLongerInlines.length + steps[index].nowInlines.length === 0;
  const resizes = [...steps.keys()].filter(isResize).sort((first, second) => jump(second) - jump(first));
  const hidden = new Set(full || filter ? [] : resizes.slice(BRIEF.resizes));
  const showsHunks = full || Boolean(filter);
  const lines = steps.flatMap((step, index) =>
    hidden.has(index)
      ? []
      : [
          `  ${style.plain(stepWords(account, step, before(index)))}`,
          ...(full || (filter && !isResize(index)) ? hunkLines(step) : []),
        ],
  );
  const ending = outputWords(account, isReplay);
  if (account.gone && ending) lines[lines.length - 1] += `; ${ending}`;
  return [
    head,
    ...(showsHunks ? hunkLines(input) : []),
    ...lines,
    ...(!account.gone && ending ? [`  ${ending}`] : []),
    ...(showsHunks ? hunkLines(output, full, account.reachesMachineCode ? "binary" : "dump") : []),
    ...(hidden.size > 0
      ? [
          `  ${style.dim(`${number(hidden.size)} more ${hidden.size === 1 ? "pass changes" : "passes change"} its size by less`)}`,
        ]
      : []),
    ...warning,
  ];
}

/**
 * @param {import("../../index").PassReport} report
 * @param {string} title
 * @param {import("./options.js").Options} options
 * @param {Styles} style
 */
function render({ llvm, commands, functions, others, notes }, title, options, style) {
  const isLasting = (/** @type {Account} */ it) => !["same", "neither"].includes(it.output.status);
  const checks = functions.flatMap((it) => Object.values(it.matchesShipped)).filter((it) => it !== null);
  const lasting = functions.filter(isLasting).length;
  const inlined = functions.filter((it) => it.output.status === "neither" && !it.gone).length;
  // What reaches the end comes first, if not all can be shown.
  const isCut = !options.full && functions.length > BRIEF.functions;
  const shown = isCut
    ? functions
        .toSorted((first, second) => Number(isLasting(second)) - Number(isLasting(first)))
        .slice(0, BRIEF.functions)
    : functions;
  const width = Math.min(40, Math.max(0, ...shown.map((it) => it.name.length)));
  const check =
    checks.length === 0 ? "not checked against shipped code" : checks.every(Boolean) ? "it gives the shipped code" : "";
  const hints = [
    isCut && `… ${counted(functions.length - shown.length, "more function")} (--full)`,
    !options.filter && "--filter <name> shows a function's hunks",
    "--pass <number> shows the sides after a pass",
  ];
  return [
    `${style.bold(title)}: ${functions.length === 0 ? "no function differs" : `${counted(functions.length, "function")} followed; ${number(lasting)} ${lasting === 1 ? "differs" : "differ"} at the end`}`,
    ...(inlined > 0
      ? [`  ${number(inlined)} inlined or dropped while different; the difference may live on in callers`]
      : []),
    ...(llvm && functions.length > 0 ? [style.dim(`  replayed by LLVM ${llvm}${check && `; ${check}`}`)] : []),
    ...(options.full ? commands.map((command) => style.dim(`  ${command.join(" ")}`)) : []),
    ...(others.length > 0
      ? [`  ${style.yellow(`what else differs, or may: ${some(others, options.full ? Infinity : 6)}`)}`]
      : []),
    ...notes.map((note) => `  ${style.yellow(note)}`),
    ...(shown.length > 0
      ? ["", ...shown.flatMap((account) => functionLines(account, { width, isReplay: llvm !== "" }, options, style))]
      : []),
    ...(shown.length > 0 && options.pass === undefined ? ["", style.dim(hints.filter(Boolean).join(" · "))] : []),
  ];
}

module.exports = { render };
