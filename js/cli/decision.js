"use strict";
/* Words why a report passes or fails. */

const { counted, fromTo, number, percent, some } = require("./words.js");

/**
 * `null` unless causes are accepted or growth is limited.
 * @param {import("../../index").Report} report
 * @param {import("../../index").Policy} policy
 * @param {import("./view").Namer} nameOf
 * @returns {import("./view").DecisionView | null}
 */
function decisionView({ decision, groups, outcome }, { accept, maxCodeGrowth, maxInstructionGrowth }, nameOf) {
  if ((accept ?? maxCodeGrowth ?? maxInstructionGrowth) === undefined) return null;
  const { passes, unaccepted, unresolved, unexplained, overLimit, unmeasured, stale } = decision;
  const accepted = groups.filter((group) => group.role === "cause" && group.accepted).length;
  const rejected = groups.filter((group) => group.role === "cause" && !group.accepted).length;
  const growths = /** @type {const} */ (["code", "instructions"]).flatMap((measure) => {
    const own = overLimit.filter((growth) => growth.measure === measure);
    if (own.length === 0) return [];
    const amount = (/** @type {typeof own[0]} */ it) =>
      own.length > 1 ? percent(it) : fromTo(it, measure === "code" ? "B" : "", percent(it));
    return {
      reason: `${measure === "code" ? "code grows" : "instructions grow"} by more than ${own[0].limit}% in ${counted(own.length, "program")}`,
      detail: `${measure} over the limit: ${some(
        own.map((it) => `${nameOf(it.program)} ${amount(it)}`),
        24,
      )}`,
    };
  });
  const reasons = [
    rejected > 0 && `${counted(rejected, "cause")} not accepted`,
    unaccepted.length > rejected && `${counted(unaccepted.length - rejected, "new edit")} in LLVM among the effects`,
    unresolved.length > 0 && `${counted(unresolved.length, "unit")} unresolved`,
    unexplained.length > 0 && `${counted(unexplained.length, "file")} not explained`,
    ...growths.map(({ reason }) => reason),
    ...unmeasured.map(
      (measure) => `there is no ${measure === "code" ? "binary" : "profile"} to check the limit on ${measure} with`,
    ),
  ].filter(Boolean);
  if (reasons.length === 0 && (!passes || accepted === 0))
    reasons.push(
      outcome === "identical"
        ? "nothing differs"
        : passes
          ? "only noise differs"
          : "the bytes differ, and noise is not let pass",
    );
  return {
    passes,
    reason: [...reasons, ...(accepted > 0 ? [`${counted(accepted, "cause")} accepted`] : [])].join(" · "),
    details: growths.map(({ detail }) => detail),
    stale: [
      ...stale
        .slice(0, 10)
        .map(({ id, description, line }) => `no longer matches, at line ${line}: ${id}  ${description}`),
      ...(stale.length > 10 ? [`and ${number(stale.length - 10)} more that no longer match`] : []),
    ],
  };
}

module.exports = { decisionView };
