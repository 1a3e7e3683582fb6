/* Generated from `src/model` by `npm run types`. */

import type { Sides } from "./gate.js";

/**
 * In the order of the compiler's pipeline.
 */
export type Kind = "ir" | "llvm" | "binary" | "profile" | "dump";

export type Side = "baseline" | "candidate";

export type UnitType = "function" | "data" | "module";

/**
 * The first four are real changes. `unresolved` may be one.
 */
export type Status = "changed" | "added" | "removed" | "renamed" | "unresolved" | "noise";

export type Reordered = "allocas" | "blocks";

export type NodeChange = "wrapped" | "unwrapped" | "replaced";

export type SourcePlace = { file: string, offset: number,
/**
 * The line's number and text, when the file is at hand.
 */
line?: number, text?: string, };

export type HunkLine = {
/**
 * `-` only in the baseline, `+` only in the candidate, and a space for context.
 */
op: "-" | "+" | " ",
/**
 * With constants inline. For context, it is the baseline's.
 */
text: string,
/**
 * For context that the candidate writes with other names or registers: its text there.
 */
candidateText?: string,
/**
 * Where the line is on each side that has it: a line of the file for LLVM, a byte offset for IR,
 * an offset from the symbol's start for a binary, and a line of the snapshot for a dump.
 */
baseline?: number, candidate?: number,
/**
 * In a line that was edited: the start and the end of each changed piece, as indexes into `text`.
 */
marks?: Array<[number, number]>,
/**
 * Only its registers or stack slots differ.
 */
minor?: boolean,
/**
 * How many changed lines were left out after this one.
 */
omitted?: number, };

export type Hunk = {
/**
 * IR: the JSON path inside the unit.
 */
path?: string,
/**
 * IR: the place in the compiled source.
 */
source?: SourcePlace,
/**
 * IR: what happened to a node as a whole.
 */
node?: NodeChange, lines: Array<HunkLine>,
/**
 * Something was left out. A line's `omitted`, or a count in its text, says where and how much.
 */
cut?: boolean,
/**
 * In a report: the indexes in `groups` of its changes, and the first of those.
 */
groups?: Array<number>, group?: number, };

export type Unit = {
/**
 * The baseline's name; for `added`, the candidate's.
 */
name: string, type: UnitType, status: Status,
/**
 * The demangled name, for C++ and Rust units that are not noise.
 */
displayName?: string,
/**
 * The candidate's name, where it differs: always for `renamed`.
 */
candidateName?: string,
/**
 * Why, always for `noise` and `unresolved`.
 */
reason?: string,
/**
 * In a binary: its size in bytes.
 */
size?: Sides<number>,
/**
 * For `changed` in a binary: where it starts.
 */
address?: Sides<number>,
/**
 * For `added`: a shortest chain of references to it, from something that both sides have.
 */
chain?: Array<string>,
/**
 * In a profile: the instruction counts and their difference.
 */
baseline?: number, candidate?: number, delta?: number,
/**
 * In a profile: its source file, where several functions have its name.
 */
file?: string,
/**
 * In a dump: the first pass in which it diverges.
 */
pass?: string,
/**
 * In a report: a name that the same function or variable has at every stage of its program.
 */
subject?: string,
/**
 * In a report: the indexes in `groups` of its changes, and the first of those.
 */
groups?: Array<number>, group?: number,
/**
 * For `changed`, and for `unresolved` where there is something to show. It is empty if `reordered` or
 * `registerOnly` says it all.
 */
hunks?: Array<Hunk>,
/**
 * What stands in another order. No hunk shows that.
 */
reordered?: Array<Reordered>,
/**
 * For a changed function in a binary: how many instructions it has.
 */
instructions?: Sides<number>,
/**
 * How many of those differ only in registers or stack slots. They are in hunks only with `full`.
 */
registerOnly?: number, };

/**
 * A symbol, or `[section <name>]` for what no symbol holds there, `[padding]` or `[headers]`.
 */
export type SizeRow = { name: string,
/**
 * The candidate's name, if it was renamed.
 */
candidateName?: string, baseline: number, candidate: number, };

export type Explanation = { kind: Kind,
/**
 * Whether the bytes are equal. Normalizing never changes this.
 */
identical: boolean,
/**
 * Those that differ, real changes first. In a profile, the largest difference comes first.
 */
units: Array<Unit>,
/**
 * For a binary: every byte of both files, the largest change first. A report keeps the rows that changed.
 */
sizes?: Array<SizeRow>,
/**
 * For a profile: all instructions. The deltas add up to the difference.
 */
total?: Sides<number>,
/**
 * The sizes of the inputs.
 */
bytes: Sides<number>,
/**
 * What limits the result, such as code that was not decoded.
 */
notes: Array<string>,
/**
 * How many units are noise.
 */
noise: number, };

/**
 * From the mildest to the worst. `renamed` means renames and noise only.
 */
export type Outcome = "identical" | "noise" | "renamed" | "unresolved" | "differs" | "error";

export type FileStatus = "identical" | "differs" | "only-baseline" | "only-candidate" | "error";

export type FileReport = {
/**
 * Relative to the two directories, with `/`.
 */
path: string, status: FileStatus, outcome: Outcome,
/**
 * `null` unless the file was explained.
 */
kind: Kind | null,
/**
 * Its kind, also if it is identical.
 */
stage: Kind | null, error?: string,
/**
 * In a profile beside its executable: what differs outside the program's own functions, as in libc.
 * It varies from run to run, so it is in no group and decides no outcome.
 */
outside?: Array<Unit>,
/**
 * Those that differ, real changes first. In a profile, the largest difference comes first.
 */
units: Array<Unit>,
/**
 * For a binary: every byte of both files, the largest change first. A report keeps the rows that changed.
 */
sizes?: Array<SizeRow>,
/**
 * For a profile: all instructions. The deltas add up to the difference.
 */
total?: Sides<number>,
/**
 * The sizes of the inputs.
 */
bytes: Sides<number>,
/**
 * What limits the result, such as code that was not decoded.
 */
notes: Array<string>,
/**
 * How many units are noise.
 */
noise: number, };

export type Measures = {
/**
 * Bytes of machine code, without padding.
 */
code: Sides<number>,
/**
 * Bytes of constants and variables, without padding, tables for the loader or debug information.
 */
data: Sides<number>,
/**
 * Instructions run in the executable's own functions, as the gate counts them; without an executable, in all.
 */
instructions: Sides<number> | null,
/**
 * Instructions run elsewhere.
 */
outside: Sides<number> | null, };

/**
 * The files of one directory.
 */
export type ProgramReport = {
/**
 * The directory's relative path; `.` for the top.
 */
name: string, outcome: Outcome,
/**
 * The side that has it, if the other has none of its files. It then counts in no cost.
 */
only?: Side,
/**
 * The units changed, added or removed, in the kind of artifact that has the most.
 */
changes: number,
/**
 * The size of its binaries or, if it has none, of all its files.
 */
bytes: Sides<number>, cost: Measures, files: Array<FileReport>, };

export type Stage = { kind: Kind,
/**
 * How many programs have such a file on both sides.
 */
programs: number,
/**
 * How many of those have more than noise and renames in it.
 */
differ: number,
/**
 * How many have equal bytes in it.
 */
identical: number, };

export type UnitName = { program: string, name: string, };

export type Regression = { program: string,
/**
 * The function, unless it is the whole program.
 */
name?: string, baseline: number, candidate: number, };

export type Tally = { better: number, worse: number,
/**
 * The ten worst: programs by their share, and functions by their amount.
 */
regressions: Array<Regression>, };

/**
 * How a cost is spread over programs and functions.
 */
export type Spread = { programs: Tally, functions: Tally, };

export type Cost = { byCode: Spread, byInstructions: Spread,
/**
 * Functions that both sides define in LLVM, and that only the candidate, or only the baseline, has in machine code.
 */
noLongerInlined: Array<UnitName>, newlyInlined: Array<UnitName>,
/**
 * Bytes of machine code, without padding.
 */
code: Sides<number>,
/**
 * Bytes of constants and variables, without padding, tables for the loader or debug information.
 */
data: Sides<number>,
/**
 * Instructions run in the executable's own functions, as the gate counts them; without an executable, in all.
 */
instructions: Sides<number> | null,
/**
 * Instructions run elsewhere.
 */
outside: Sides<number> | null, };

export type Measure = "code" | "instructions";

export type Growth = { program: string, measure: Measure,
/**
 * In percent.
 */
limit: number, baseline: number, candidate: number, };

export type AcceptedEntry = { id: string,
/**
 * The rest of its line.
 */
description: string, line: number, };

export type Decision = {
/**
 * Without `accept` or `ignoreNoise`, only equal bytes pass. With either, all that the next five lists lack does.
 */
passes: boolean,
/**
 * The ids of the causes that are not accepted, and of new edits in LLVM among the effects of those that are.
 */
unaccepted: Array<string>, unresolved: Array<UnitName>,
/**
 * The paths that one side lacks, that could not be read, or that differ and are of no known kind.
 */
unexplained: Array<string>,
/**
 * The programs that grow past a limit, the worst first.
 */
overLimit: Array<Growth>,
/**
 * What has a limit, though no program has a figure for it.
 */
unmeasured: Array<Measure>,
/**
 * The accepted entries that match no cause. They fail nothing.
 */
stale: Array<AcceptedEntry>, };

export type Role = "cause" | "effect";

export type ChangeType = "edit" | "reorder" | "rename" | "added" | "removed";

/**
 * What the sites of a group have in common. `$1`, `$2` and so on stand for what varies, and `*` for a part of a name.
 */
export type Pattern = { removed: Array<string>, added: Array<string>, };

/**
 * One change, at all the sites that have it.
 */
export type ChangeGroup = {
/**
 * The same for the same pattern, in any run.
 */
id: string,
/**
 * The entries of which each would accept it, the narrowest first. For a cause that is its `id`, and then the ids
 * that it would have if its literals or operands varied. Of the effects, only an edit in LLVM needs an entry.
 */
acceptedBy: Array<string>,
/**
 * The policy lets it pass.
 */
accepted: boolean,
/**
 * An effect follows from a cause: at a later stage, in a function that inlined it, or in what it brought in.
 */
role: Role, type: ChangeType, kind: Kind, pattern: Pattern,
/**
 * What happened, where the pattern does not say it all: `allocas reordered`.
 */
summary: string | null, sites: number,
/**
 * Every unit that has it.
 */
units: Array<UnitName>,
/**
 * The programs that have it, the smallest first.
 */
programs: Array<string>,
/**
 * For an effect: the ids of the causes that it follows from.
 */
effectOf: Array<string>,
/**
 * A cause in few units and programs, beside one in many.
 */
unusual: boolean,
/**
 * A cause in machine code that the LLVM beside it does not define.
 */
runtime: boolean,
/**
 * An example, from the smallest program. `hunk` is `null` if no line changed.
 */
smallest: string, file: string, unit: Unit, hunk: Hunk | null, };

export type Report = {
/**
 * Rises when a field is removed or changes its meaning.
 */
version: 2, identical: boolean, outcome: Outcome,
/**
 * The sum of the programs' `bytes`.
 */
bytes: Sides<number>,
/**
 * In the order of the pipeline.
 */
stages: Array<Stage>, cost: Cost, decision: Decision,
/**
 * Every real change is in one. Causes come first: a few unusual ones, then those that explain most, and last the
 * accepted ones.
 */
groups: Array<ChangeGroup>, programs: Array<ProgramReport>, };

export type Likeness = "same" | "differs" | "only-baseline" | "only-candidate" | "neither" | "unresolved";

/**
 * A function on both sides, at one point.
 */
export type Comparand = { status: Likeness,
/**
 * For `changed`, and for `unresolved` where there is something to show. It is empty if `reordered` or
 * `registerOnly` says it all.
 */
hunks?: Array<Hunk>,
/**
 * What stands in another order. No hunk shows that.
 */
reordered?: Array<Reordered>,
/**
 * For a changed function in a binary: how many instructions it has.
 */
instructions?: Sides<number>,
/**
 * How many of those differ only in registers or stack slots. They are in hunks only with `full`.
 */
registerOnly?: number, };

export type PassStep = {
/**
 * From 0.
 */
index: number, pass: string,
/**
 * It works on machine code.
 */
machine: boolean,
/**
 * For an inliner: the functions that it inlines in the baseline alone, and in the candidate alone.
 */
noLongerInlines: Array<string>, nowInlines: Array<string>, status: Likeness,
/**
 * For `changed`, and for `unresolved` where there is something to show. It is empty if `reordered` or
 * `registerOnly` says it all.
 */
hunks?: Array<Hunk>,
/**
 * What stands in another order. No hunk shows that.
 */
reordered?: Array<Reordered>,
/**
 * For a changed function in a binary: how many instructions it has.
 */
instructions?: Sides<number>,
/**
 * How many of those differ only in registers or stack slots. They are in hunks only with `full`.
 */
registerOnly?: number, };

export type FunctionAccount = {
/**
 * The baseline's name, if it has the function.
 */
name: string,
/**
 * The candidate's, where that differs.
 */
candidateName: string | null,
/**
 * Before the first pass. In a dump that does not show that, it is the first snapshot.
 */
input: Comparand,
/**
 * How many passes there are. A pass that one side alone runs counts too.
 */
passes: number,
/**
 * The passes at which the difference appears, changes in size or disappears.
 */
steps: Array<PassStep>,
/**
 * The pass after which the sides are the same for good. `null` if they never differ, or never stop.
 */
gone: string | null,
/**
 * The machine code or, in a dump that has none, the last snapshot.
 */
output: Comparand, reachesMachineCode: boolean,
/**
 * For each side whose executable is at hand: whether the replay made the instructions that it has.
 */
matchesShipped: Sides<boolean | null>,
/**
 * The sides after the pass that the option `pass` names.
 */
atPass: PassStep | null, };

export type PassAccount = {
/**
 * Those that differ at some point, and those that were asked for.
 */
functions: Array<FunctionAccount>,
/**
 * What else differs at the end, or may: data, declarations, and functions that could not be followed.
 */
others: Array<string>,
/**
 * What limits the account, such as a replay that is not the shipped code.
 */
notes: Array<string>, };
