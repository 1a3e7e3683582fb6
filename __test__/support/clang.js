import { fixture, run } from "./run.js";

const FREESTANDING = ["-ffreestanding", "-fno-stack-protector", "-O2"];

const elf =
  (...flags) =>
  (objects, output) =>
    run("ld.lld", ["-e", "start", "--build-id", ...flags, ...objects, "-o", output]);
const macho =
  (arch, ...flags) =>
  (objects, output) =>
    run("ld64.lld", [
      "-arch",
      arch,
      "-platform_version",
      "macos",
      "13",
      "13",
      "-e",
      "_start",
      "-final_output",
      "sample",
      ...flags,
      ...objects,
      "-o",
      output,
    ]);
const pe = (objects, output) =>
  run("lld-link", [
    "/entry:start",
    "/subsystem:console",
    "/nodefaultlib",
    "/debug:symtab",
    "/opt:noref,noicf",
    ...objects,
    `/out:${output}`,
  ]);
const archive = (objects, output) => run("llvm-ar", ["rcsD", output, ...objects]);
const wasm = (objects, output) => run("wasm-ld", ["--entry=start", ...objects, "-o", output]);

/** For each form of binary: the target, the linker if there is one, and the compiler's flags. */
export const DECODED = Object.fromEntries(
  [
    ["x86_64", "x86_64"],
    ["aarch64", "arm64"],
  ].flatMap(([arch, apple]) => [
    [`${arch} ELF object`, [`${arch}-linux-gnu`]],
    [
      `${arch} ELF object with a section each`,
      [`${arch}-linux-gnu`, null, "-fPIC", "-ffunction-sections", "-fdata-sections"],
    ],
    [`${arch} ELF archive`, [`${arch}-linux-gnu`, archive]],
    [`${arch} ELF PIE`, [`${arch}-linux-gnu`, elf("-pie"), "-fPIE"]],
    [`${arch} ELF at a fixed address`, [`${arch}-linux-gnu`, elf(), "-fno-pic"]],
    [`${arch} ELF library`, [`${arch}-linux-gnu`, elf("-shared"), "-fPIC"]],
    [`${arch} Mach-O object`, [`${apple}-apple-macos13`]],
    [`${arch} Mach-O executable`, [`${apple}-apple-macos13`, macho(apple, "-no_fixup_chains")]],
    [`${arch} Mach-O with chained fixups`, [`${apple}-apple-macos13`, macho(apple, "-fixup_chains")]],
    [`${arch} COFF object`, [`${arch}-pc-windows-msvc`]],
    [`${arch} PE`, [`${arch}-pc-windows-msvc`, pe]],
  ]),
);

export const UNDECODED = {
  "i386 ELF": ["i386-linux-gnu", elf(), "-fno-pic"],
  "big-endian PowerPC ELF": ["powerpc-linux-gnu", elf(), "-fno-pic"],
  "RISC-V object": ["riscv64-linux-gnu"],
};

export const WASM = {
  "wasm object": ["wasm32"],
  "wasm module": ["wasm32", wasm],
};

/** Gives a function that builds the sample in a form, with `-D` flags. `file` comes from `scratch`. */
export function sampleBuilder(file) {
  const built = new Map();
  return (form, ...defines) => {
    const key = [form, ...defines].join();
    if (built.has(key)) return built.get(key);
    const [target, link, ...flags] = DECODED[form] ?? UNDECODED[form] ?? WASM[form];
    const [object, output] = [file(`${built.size}/sample.o`, ""), file(`${built.size}/sample.out`)];
    run("clang", [
      `--target=${target}`,
      ...FREESTANDING,
      ...flags,
      ...defines.map((define) => `-D${define}`),
      "-c",
      fixture("sample.c"),
      "-o",
      object,
    ]);
    link?.([object], output);
    return built.set(key, link ? output : object).get(key);
  };
}
