/* Small real builds of one C++ program, in every format, with its definitions in any order. */
import { run } from "./run.js";

const PRELUDE = `
extern "C" { int puts(const char *); void free(void *); }
#define OWN extern "C" __attribute__((noinline))
struct Small { int code; }; struct Large { int code; };
struct Guard { void *held; ~Guard() { free(held); } };
OWN int scale(int); OWN int pick(int); OWN void risky(int); OWN int guard(int); OWN double ratio(double); OWN int tally(int);
extern int counter, limits[4]; extern long total; extern const char *const words[3]; extern int (*const steps[2])(int);
`;

const DEFINITIONS = [
  "OWN int scale(int x) { return x * 1001 + limits[x & 3]; }",
  `OWN int pick(int x) { switch (x) { case 0: return puts("none"); case 1: return scale(x) + 1; case 2: return tally(3) - 2;
     case 3: return guard(x) * 3; case 4: return puts(words[counter & 1]) + 4; default: return 9; } }`,
  "OWN void risky(int x) { Guard guard{&counter}; if (x > 5) throw Large{x}; if (x > 2) throw Small{x}; }",
  "OWN int guard(int x) { try { risky(x); } catch (Small &it) { return it.code; } catch (...) { return 2; } return 0; }",
  "OWN double ratio(double x) { return x * 2.75 + total; }",
  "static __thread int depth = 3; OWN int tally(int x) { for (int n = 0; n < x; n++) counter += puts(words[2]); return depth += x; }",
  "int counter = 7;",
  "long total;",
  "int limits[4] = {1, 0, 5, 0};",
  'const char *const words[3] = {"apple pie", "pie", "plum"};',
  "int (*const steps[2])(int) = {scale, pick};",
];

const ENDING = `
__attribute__((constructor)) static void prepare() { total = puts("ready"); }
int main(int count, char **) { return steps[count & 1](count) + (int)ratio(count); }
`;

/** What a PE file imports, since there is no C library to link it with. */
const IMPORTS = `LIBRARY host.dll
EXPORTS
${"puts free __main __cxa_allocate_exception __cxa_throw __cxa_begin_catch __cxa_end_catch __gxx_personality_seh0 _Unwind_Resume _ZSt9terminatev".replaceAll(" ", "\n")}
`;
const PE_RUNTIME = `extern "C" { int _tls_index; void *_ZTVN10__cxxabiv117__class_type_infoE[4]; int _fltused; }`;

const compile =
  (compiler, ...flags) =>
  (source, output) =>
    run(compiler, ["-O2", "-w", ...flags, source, "-o", output]);
const object = (target, ...flags) => compile("clang++", `--target=${target}`, "-c", ...flags);
const elf = (compiler, ...flags) => compile(compiler, "-Wl,--build-id", ...flags);

const linked = (build, link) => (source, output, file) => {
  build(source, `${output}.o`);
  link(`${output}.o`, output, file);
};
const macho = (arch, ...flags) =>
  linked(object(`${arch}-apple-macos13`), (input, output) => {
    const platform = ["-arch", arch, "-platform_version", "macos", "13", "13", "-undefined", "dynamic_lookup"];
    run("ld64.lld", [...platform, "-final_output", "sample", ...flags, input, "-o", output]);
  });
const pe = (arch, machine, ...flags) =>
  linked(object(`${arch}-w64-mingw32`, "-DPE"), (input, output, file) => {
    run("llvm-dlltool", ["-m", machine, "-d", file("host.def", IMPORTS), "-l", file("host.lib")]);
    const options = ["-lldmingw", "/entry:main", "/subsystem:console", "/timestamp:1", "/opt:noref,noicf"];
    run("lld-link", [...options, ...flags, input, file("host.lib"), `/out:${output}`]);
  });

export const FORMS = {
  "ELF by GNU ld": elf("g++"),
  "ELF by GNU ld, at a fixed address": elf("g++", "-no-pie", "-fno-pie"),
  "ELF by lld, with debug information": elf("clang++", "-g", "-fuse-ld=lld", "-Wl,-z,now"),
  "ELF library by GNU ld": elf("g++", "-shared", "-fPIC", "-fcf-protection", "-Wl,--hash-style=both,-z,ibtplt"),
  "ELF library by lld": elf("clang++", "-shared", "-fPIC", "-fuse-ld=lld", "-Wl,--pack-dyn-relocs=relr"),
  "ELF library for arm64": linked(object("aarch64-linux-gnu", "-fPIC"), (input, output) =>
    run("ld.lld", ["-shared", input, "-o", output]),
  ),
  "stripped ELF by GNU ld": elf("g++", "-s"),
  "stripped ELF by lld, at a fixed address": elf("clang++", "-s", "-fuse-ld=lld", "-no-pie", "-fno-pic"),
  "ELF object": object("x86_64-linux-gnu"),
  "ELF object by GCC": compile("g++", "-c"),
  "ELF object for arm64, with a section each": object("aarch64-linux-gnu", "-ffunction-sections", "-fdata-sections"),
  "Mach-O for x86-64": macho("x86_64", "-no_fixup_chains"),
  "Mach-O for arm64": macho("arm64", "-no_fixup_chains"),
  "Mach-O for arm64, with chained fixups": macho("arm64", "-fixup_chains"),
  "Mach-O without local symbols": macho("arm64", "-x", "-exported_symbol", "_main"),
  "Mach-O object for x86-64": object("x86_64-apple-macos13"),
  "Mach-O object for arm64": object("arm64-apple-macos13"),
  "PE for x86-64": pe("x86_64", "i386:x86-64", "/debug:symtab", "/export:scale"),
  "PE for arm64": pe("aarch64", "arm64", "/debug:symtab"),
  "stripped PE": pe("x86_64", "i386:x86-64"),
  "COFF object for x86-64": object("x86_64-w64-mingw32"),
  "COFF object by MSVC's rules": object("x86_64-pc-windows-msvc", "-mno-incremental-linker-compatible"),
  "COFF object for arm64": object("aarch64-w64-mingw32", "-ffunction-sections"),
};

/** Builds the program with its definitions in the order that `arrange` gives. `file` comes from `scratch`. */
export function buildForm(file, form, name, arrange = (definitions) => definitions) {
  const text = [PRELUDE, ...arrange(DEFINITIONS), ENDING, "#ifdef PE", PE_RUNTIME, "#endif"].join("\n");
  FORMS[form](file("sample.cc", text), file("sample.out"), file);
  run("cp", [file("sample.out"), file(name)]);
  return file(name);
}
