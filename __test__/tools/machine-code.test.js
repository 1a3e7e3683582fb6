import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { compareExecutables, compareFiles, explain } from "../../index.js";
import { DECODED, UNDECODED, sampleBuilder } from "../support/clang.js";
import { run, scratch } from "../support/run.js";
import { changedLines, named, sizeChange } from "../support/units.js";

const file = scratch();
const build = sampleBuilder(file);
const plain = (names) => names.map((name) => name.replace(/^_/, ""));

/** Each change, the one unit that it changes, and what its hunk shows. */
const MUTATIONS = [
  ["NUMBER=-5.25", "add_number", /./],
  ['WORD="apple tie"', "say_word", /apple tie/],
  ["LIMIT=42", "is_past", /0x2[ab]/],
  ["SWAP_STRINGS", "answer", /./],
  ["OTHER_CALLEE", "call_one", /second/],
  ["OTHER_VARIABLE", "count", /other_counter/],
  ["SWAP_CASES", "choose", /./],
  ["SWAP_SLOTS", "slots", /first|second/],
  ["PRIME=17", "primes", /11/],
  ["OTHER_NAME", "names", /too/],
];

describe.each(Object.keys(DECODED))("%s", (form) => {
  test("code that only moved is noise, and the sizes add up", async () => {
    const paths = [build(form), build(form, "MOVED")];
    const result = await explain(...paths);
    expect(plain(named(result, "added"))).toEqual(["extra", "extra_counters", "extra_space"]);
    expect(result.units.filter((unit) => !["added", "noise"].includes(unit.status))).toEqual([]);
    expect(sizeChange(result)).toBe(fs.statSync(paths[1]).size - fs.statSync(paths[0]).size);
  });

  test.each(MUTATIONS)("%s changes %s alone, moved or not", async (define, name, shown) => {
    for (const candidate of [build(form, define), build(form, define, "MOVED")]) {
      const result = await explain(build(form), candidate);
      expect(plain(named(result, "changed"))).toEqual([name]);
      expect(changedLines(result.units[0]).join("\n")).toMatch(shown);
    }
  });

  test("a table that may hold offsets is compared by its strings", async () => {
    const [blue, moved, grey] = [['"blue"'], ['"blue"', "MOVED"], ['"grey"']].map(([word, ...rest]) =>
      build(form, `PRIVATE_TABLE=${word}`, ...rest),
    );
    expect(named(await explain(blue, moved), "changed")).toEqual([]);
    expect(changedLines((await explain(blue, grey)).units[0]).at(-1)).toContain('"grey"');
  });

  test("an added function has a chain from what was there", async () => {
    const { units } = await explain(build(form), build(form, "NEW_CALL"));
    expect(plain(units.find((unit) => /^_?leaf$/.test(unit.name)).chain)).toEqual(["start", "branch", "leaf"]);
  });

  test("a renamed function leaves its callers alone", async () => {
    const result = await explain(build(form), build(form, "hidden=concealed"));
    expect([plain(named(result, "renamed")), named(result, "changed")]).toEqual([["hidden"], []]);
  });

  test("the holder is the function that was edited", async () => {
    expect((await compareFiles(build(form), build(form, "LIMIT=42"))).holder).toMatch(/^_?is_past$/);
  });
});

test.each(Object.keys(UNDECODED))("%s is compared without decoding", async (form) => {
  const paths = [build(form), build(form, "LIMIT=42")];
  const result = await explain(...paths);
  expect(result.notes.join()).toMatch(/code was not decoded/);
  expect(named(result, "unresolved", "function")).toEqual(["is_past"]);
  expect((await compareFiles(...paths)).holder).toBe("is_past");
  expect(named(await explain(paths[0], build(form, "NEW_CALL")), "added", "function")).toEqual(["branch", "leaf"]);
});

test.each(Object.keys(DECODED).filter((form) => /PIE|fixed address|PE$/.test(form)))(
  "in a stripped %s, the edited function is the one change, under a label that stays",
  async (form) => {
    const stripped = (...defines) => {
      run("llvm-strip", [build(form, ...defines), "-o", file(`stripped ${defines}`)]);
      return file(`stripped ${defines}`);
    };
    const results = [
      await explain(stripped(), stripped("LIMIT=42")),
      await explain(stripped("MOVED"), stripped("LIMIT=42", "MOVED")),
    ];
    const [inPlace, moved] = results.map((result) => named(result, "changed"));
    expect([inPlace, moved, named(results[0], "unresolved")]).toEqual([
      [expect.stringMatching(/^<function /)],
      inPlace,
      [],
    ]);
    expect(changedLines(results[0].units[0]).join()).toMatch(/0x2[ab]/);
  },
);

test("a debug file beside a stripped binary gives its names, unless it is of another build", async () => {
  const paths = [[], ["LIMIT=42"]].map((defines, side) => {
    const [full, debug] = [build("x86_64 ELF PIE", ...defines), file(`linked${side}/sample.debug`, "")];
    run("llvm-objcopy", ["--only-keep-debug", full, debug]);
    run("llvm-objcopy", ["--strip-all", `--add-gnu-debuglink=${debug}`, full, file(`linked${side}/sample`)]);
    return file(`linked${side}/sample`);
  });
  expect(named(await explain(...paths), "changed")).toEqual(["is_past"]);
  fs.copyFileSync(`${paths[0]}.debug`, `${paths[1]}.debug`);
  expect(named(await explain(...paths), "changed")).toEqual([expect.stringMatching(/^<function /)]);
});

describe("a file with much debug information", () => {
  const withDebug = (name, binary, filler) => {
    const section = file(`${name}.section`, Buffer.alloc(400_000, filler));
    run("llvm-objcopy", [`--add-section=.debug_str=${section}`, binary, file(name)]);
    return file(name);
  };
  const statuses = async (paths) => {
    const result = await explain(...paths);
    expect(await explain(...paths.map((path) => fs.readFileSync(path)))).toEqual(result);
    return result.units.filter((unit) => unit.name !== "[build stamps]").map((unit) => `${unit.status} ${unit.name}`);
  };

  test.each(["x86_64 ELF PIE", "x86_64 ELF object"])(
    "as an %s, has noise there and changes beside it",
    async (form) => {
      const baseline = withDebug("debug", build(form), "a");
      const [other, edited] = [withDebug("other", build(form), "b"), withDebug("edited", build(form, "LIMIT=42"), "a")];
      expect(await statuses([baseline, other])).toEqual(["noise [debug information]"]);
      expect(await statuses([baseline, edited])).toEqual(["changed is_past"]);
      expect((await explain(baseline, baseline)).identical).toBe(true);
    },
  );

  test("hides no code behind a debug section that overlaps it", async () => {
    const paths = [[], ["LIMIT=42"]].map((defines, side) => {
      const bytes = fs.readFileSync(withDebug(`overlap${side}`, build("x86_64 ELF PIE", ...defines), "a"));
      const size = Buffer.alloc(8);
      size.writeUInt32LE(400_000);
      // In a section's header, the offset stands before the size.
      bytes.writeUInt32LE(0x300, bytes.lastIndexOf(size) - 8);
      return file(`overlap${side}`, bytes);
    });
    expect(await statuses(paths)).toContain("changed is_past");
  });

  test("has no noise in a debug section that a segment maps", async () => {
    const paths = ["a", "b"].map((filler) => {
      const bytes = fs.readFileSync(withDebug(`mapped-${filler}`, build("x86_64 ELF PIE"), filler));
      const [PT_GNU_STACK, PT_LOAD] = [0x6474e551, 1];
      const header = bytes.indexOf(Buffer.from(Uint32Array.of(PT_GNU_STACK).buffer));
      const [offset, address] = [bytes.indexOf(filler.repeat(100)) + 8192, 0x100000];
      bytes.writeUInt32LE(PT_LOAD, header);
      [offset, address, address, 4096, 4096].forEach((value, index) =>
        bytes.writeUInt32LE(value, header + 8 + 8 * index),
      );
      return file(`mapped-${filler}`, bytes);
    });
    expect((await statuses(paths)).filter((unit) => !unit.startsWith("noise"))).not.toEqual([]);
  });
});

test("each slice of a fat file is compared", async () => {
  const paths = [[], ["LIMIT=42"]].map((defines, side) => {
    const slices = [build("x86_64 Mach-O executable"), build("aarch64 Mach-O executable", ...defines)];
    run("llvm-lipo", ["-create", ...slices, "-output", file(`fat${side}`)]);
    return file(`fat${side}`);
  });
  expect(named(await explain(...paths), "changed")).toEqual(["_is_past"]);
});

test("a Thumb function holds its own first byte", async () => {
  const paths = [101, 103].map((addend) => {
    const source = `int same(int x){return x*x;} int add(int x){return x+${addend};} int _start(int x){return add(x)*same(x);}`;
    const flags = ["--target=thumbv7m-none-eabi", "-O1", "-fno-inline", "-nostdlib", "-fuse-ld=lld"];
    run("clang", [...flags, file("thumb.c", source), "-o", file(`thumb${addend}`)]);
    return file(`thumb${addend}`);
  });
  expect((await compareFiles(...paths)).holder).toBe("add");
  for (const nm of ["nm", "llvm-nm"]) {
    const texts = paths.map((path) => run(nm, ["-S", path]));
    expect(compareExecutables(...paths.map((path) => fs.readFileSync(path)), ...texts).holder).toBe("add");
  }
});

describe("an object beside one with another function", () => {
  const assemble = (name, target, source) => {
    run("clang", [`--target=${target}`, "-c", file(`${name}.s`, source), "-o", file(`${name}.o`)]);
    return file(`${name}.o`);
  };
  const extra = ".text\n.globl extra\nextra: .fill 32, 1, 0x50\nret\n";
  const statuses = async (name, target, ...sources) => {
    const { units } = await explain(...sources.map((it, side) => assemble(name + side, target, it)));
    return units.filter((it) => it.status !== "noise").map((it) => `${it.name} ${it.status}`);
  };
  const table = (name) => `.type ${name},@object\n${name}: .quad 1, 2\n.size ${name}, 16\n`;
  const reader = (offset, tables) => `.section .text.read,"ax"
    .globl read\n.type read,@function\nread: movq first+${offset}(%rdi), %rax\nret\n.size read, .-read
    .section .rodata.first,"a"\n${tables.map(table).join("")}`;

  test("a base past the end of a table is counted from the table, if its section has no other", async () => {
    const compare = (...sources) => statuses("biased", "x86_64-linux-gnu", ...sources);
    const [alone, shared] = [["first"], ["first", "second"]];
    expect(await compare(reader(24, alone), reader(24, alone) + extra)).toEqual(["extra added"]);
    expect(await compare(reader(24, alone), reader(32, alone))).toEqual(["read changed"]);
    expect(await compare(reader(40, shared), reader(40, shared) + extra)).toEqual(["extra added"]);
    const grown = [...shared, "third"];
    expect(await compare(reader(56, shared), reader(56, grown))).toContain("read unresolved");
  });

  test("a Mach-O section of zeros may be listed before the one that it follows", async () => {
    const source = `f: .fill 8, 1, 0x90\nret
      .zerofill __DATA,__bss,a,64,3\n.zerofill __DATA,__common,b,8,3\n.const\nc: .quad 1\n`;
    expect(await statuses("zeros", "x86_64-apple-macos13", source, source + extra)).toEqual(["extra added"]);
  });

  test("an empty COFF section may lie after sections that are listed later", async () => {
    const source = `.section .text$f,"xr",one_only,f\n.globl f\nf: ret
      .section .rdata,"dr",associative,f\n.long 1\n.section .last,"dr"\n`;
    const found = await statuses("empty", "x86_64-windows-gnu", source, source + extra);
    expect(found).toEqual(["extra added"]);
  });
});
