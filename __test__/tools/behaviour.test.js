/* Mutates a program and its link flags, and runs both sides. ROUNDS=2000 makes it a long run. */
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { explain } from "../../index.js";
import { seeded, times } from "../support/random.js";
import { run, scratch } from "../support/run.js";
import { notNoise } from "../support/units.js";

const file = scratch();

const PRELUDE = `extern "C" { int printf(const char *, ...); int puts(const char *); int putchar(int); void *dlsym(void *, const char *); }
#define OWN extern "C" __attribute__((noinline))
#define STEP __attribute__((used, section("steps"))) static const int
struct A {}; struct B {};
static int order;`;

/**
 * Each has definitions and an expression to print. `«x¦y»` is x, or y where it is the mutation. Many
 * mutations swap two things and their uses, so that the code keeps its bytes.
 */
const FEATURES = [
  ["OWN int scale(int x) { return x * «1001¦1003»; }", "scale(n)"],
  ["«int one = 1; int two = 2;¦int two = 2; int one = 1;» OWN int read_one() { return «one¦two»; }", "read_one()"],
  [
    "«__thread int t1 = 1; __thread int t2 = 2;¦__thread int t2 = 2; __thread int t1 = 1;» OWN int local() { return «t1¦t2»++; }",
    "local()",
  ],
  [
    "«static __thread int u1 = 3, u2 = 4;¦static __thread int u2 = 4, u1 = 3;» OWN int both(int x) { u1 += x; u2 *= x; return «u1¦u2»; }",
    "both(n + 1)",
  ],
  [
    "«OWN int up(int x) { return x + 9; } OWN int down(int x) { return x - 9; }¦OWN int down(int x) { return x - 9; } OWN int up(int x) { return x + 9; }» int (*volatile move)(int) = «up¦down»;",
    "move(n)",
  ],
  ["OWN int biased(long c) { const int t[] = {«1, 0, 5, 7¦1, 5, 0, 7», 0, 2}; return t[c - 48]; }", "biased(48 + n)"],
  ["OWN int leading(int c) { const short t[] = {«0, 1, 0¦1, 0, 0», 0, 0, 9}; return t[c]; }", "leading(n)"],
  ['OWN const char *word(int c) { return c ? "«apple pie¦apple tie»" : "pie"; }', "word(n)[6]"],
  ['OWN int rows(int c) { const char t[][8] = {"first", "«second¦sekond»", "third"}; return t[c][2]; }', "rows(n)"],
  ["OWN double ratio(double x) { return x * «2.75¦2.5»; }", "(int)ratio(n * 100)"],
  [
    'OWN int choose(int c) { switch (c) { case «1¦2»: return putchar(65); case «2¦1»: return puts("b"); case 3: return scale(c); case 4: return puts("d") * 3; case 5: return scale(9); } return 0; }',
    "choose(n)",
  ],
  [
    "OWN void risky(int c) { if (c > 5) throw B(); throw A(); } OWN int guard(int c) { try { risky(c); } catch («A¦B» &) { return 1; } catch (...) { return 2; } return 0; }",
    "guard(n)",
  ],
  [
    "static const char tag1 = 0, tag2 = 0; OWN const char *keep(int i) { return i ? &tag1 : &tag2; } OWN const char *probe() { return &«tag1¦tag2»; }",
    "probe() == keep(n)",
  ],
  [
    'STEP s0 = 7; «STEP s1 = 1; STEP s2 = 2;¦STEP s2 = 2; STEP s1 = 1;» STEP s3 = 9; extern "C" const int __start_steps[];',
    "__start_steps[n]",
  ],
  [
    "__attribute__((constructor(«150¦250»))) static void early() { order = order * 3 + 1; } __attribute__((constructor(200))) static void late() { order = order * 3 + 2; }",
    "order",
  ],
  [
    'extern "C" __attribute__((visibility("«default¦hidden»"))) int seen(int x) { return x ^ 5; }',
    'dlsym(0, "seen") != 0',
  ],
  ['extern "C" int «known¦other»(int x) { return x ^ 6; }', 'dlsym(0, "known") != 0'],
  [
    "extern «¦const» int cells[4] = {1, 2, 3, 4}; OWN int store(int c) { return *(volatile int *)&cells[c] = 5; }",
    "store(n)",
  ],
  ["OWN int call(int x) { return «putchar¦scale»(x) + 1; }", "call(66)"],
  [
    "struct __attribute__((packed)) Odd { char c; int *p; }; «int p1 = 5; int p2 = 6;¦int p2 = 6; int p1 = 5;» volatile Odd odd = {1, &«p1¦p2»};",
    "*odd.p",
  ],
  ['OWN void hook() { puts("hook"); } OWN void quiet() {}', "0"],
];

const LINK_FLAGS = [
  "«-rdynamic¦»",
  "«¦-Wl,-init,hook»",
  "-Wl,-fini,«quiet¦hook»",
  "«¦-Wl,--wrap=puts,--defsym=__wrap_puts=scale»",
];

const TOOLCHAINS = [
  ["g++", "-O2"],
  ["g++", "-O1", "-fno-pie", "-no-pie"],
  ["g++", "-O0"],
  ["g++", "-O2", "-fPIC", "-shared"],
  ["clang++", "-O2", "-fuse-ld=lld"],
  ["clang++", "-O2", "-fno-pic", "-no-pie", "-fuse-ld=lld", "-ffunction-sections", "-fdata-sections"],
  ["clang++", "-O1", "-fPIC", "-shared", "-fuse-ld=lld"],
  ["clang++", "-O0"],
  ["g++", "-O2", "-s"],
  ["clang++", "-O2", "-s", "-fuse-ld=lld"],
];

/** Builds and runs the program with the feature or flag at index `mutated` changed. */
function build(name, [compiler, ...flags], features, mutated) {
  const choose = (text, index) => text.replace(/«([^¦»]*)¦([^»]*)»/g, index === mutated ? "$2" : "$1");
  const definitions = features.map((index) => choose(FEATURES[index][0], index));
  const printed = FEATURES.map(([, expression]) => `printf("%d\\n", (int)(${expression}));`);
  const source = [PRELUDE, "OWN int scale(int);", ...definitions, `int main(int n, char **) { ${printed.join(" ")} }`];
  const link = LINK_FLAGS.map((flag, index) => choose(flag, FEATURES.length + index)).filter(Boolean);
  const [object, text, program] = [".o", ".ll", ""].map((extension) => file(name + extension));
  const compile = [
    ...flags.filter((flag) => !/^-(shared|no-pie|fuse|s$)/.test(flag)),
    "-w",
    file("main.cc", source.join("\n")),
  ];
  run(compiler, [...compile, "-c", "-o", object]);
  run(compiler, [...flags, ...link, object, "-o", program]);
  if (compiler === "clang++") run(compiler, [...compile, "-S", "-emit-llvm", "-o", text]);
  // A library has its `main` called by an empty program.
  if (flags.includes("-shared")) run(compiler, [program, "-o", file("host")]);
  const { stdout, status, signal } = spawnSync(flags.includes("-shared") ? file("host") : program, {
    encoding: "utf8",
  });
  const compiled = compiler === "clang++" ? [object, text] : [object];
  return {
    behaviour: [stdout, status, signal].join(),
    files: mutated >= FEATURES.length ? [program] : [program, ...compiled],
  };
}

const MUTATIONS = FEATURES.length + LINK_FLAGS.length;
const ROUNDS = Number(process.env.ROUNDS ?? 2 * MUTATIONS);

test("different behaviour is never noise or a rename", { timeout: 300_000 + 1000 * ROUNDS }, async () => {
  const [hidden, baselines] = [[], new Map()];
  let differing = 0;
  for (const round of times(ROUNDS, (index) => index)) {
    const random = seeded(round);
    const [toolchain, inOrder, mutated] = [random.pick(TOOLCHAINS), [...FEATURES.keys()], round % MUTATIONS];
    if (!baselines.has(toolchain)) baselines.set(toolchain, build(`baseline${baselines.size}`, toolchain, inOrder, -1));
    const baseline = baselines.get(toolchain);
    const candidate = build("candidate", toolchain, random.below(3) ? random.shuffled(inOrder) : inOrder, mutated);
    if (baseline.behaviour === candidate.behaviour) continue;
    differing++;
    for (const [index, path] of candidate.files.entries()) {
      const found = notNoise(await explain(baseline.files[index], path));
      if (found.every((unit) => unit.startsWith("renamed"))) hidden.push(`round ${round}: ${toolchain}, ${path}`);
    }
  }
  expect([hidden, differing > ROUNDS * 0.7]).toEqual([[], true]);
});

// At a fixed address, the biased table seems to point into whatever lies before it, which then shows as changed.
test.each(
  TOOLCHAINS.filter((flags) => !flags.includes("-no-pie")).map((toolchain) => [toolchain.join(" "), toolchain]),
)("with %s, another order of the definitions is only noise", async (_, toolchain) => {
  const inOrder = [...FEATURES.keys()];
  const baseline = build("baseline", toolchain, inOrder, -1);
  for (const seed of times(Math.ceil(ROUNDS / 50), (index) => index)) {
    const candidate = build("candidate", toolchain, seeded(seed).shuffled(inOrder), -1);
    expect(candidate.behaviour).toBe(baseline.behaviour);
    for (const [index, path] of candidate.files.entries()) {
      const result = await explain(baseline.files[index], path);
      // Which table a biased base is meant for cannot be known, and that of a nameless table may always be one.
      const unknowable = ["unresolved biased", "unresolved [order of nameless data]"];
      const others = notNoise(result).filter((unit) => !unknowable.includes(unit));
      expect(others, `seed ${seed}, ${path}`).toEqual([]);
    }
  }
});
