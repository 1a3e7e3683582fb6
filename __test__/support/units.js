/** The sorted names of an explanation's units that have a status. */
export const named = ({ units }, status, type) =>
  units
    .filter((unit) => unit.status === status && (!type || unit.type === type))
    .map((unit) => unit.name)
    .sort();

/** The units that are real changes, or may be. */
export const notNoise = ({ units }) =>
  units.filter((unit) => unit.status !== "noise").map((unit) => `${unit.status} ${unit.name}`);

export const changedLines = (unit) =>
  unit.hunks.flatMap((hunk) => hunk.lines.filter((line) => line.op !== " ").map((line) => `${line.op} ${line.text}`));

export const sizeChange = ({ sizes }) => sizes.reduce((sum, row) => sum + row.candidate - row.baseline, 0);
