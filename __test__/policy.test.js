import fs from "node:fs";
import path from "node:path";
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import { acceptedCauses, compareDirectories } from "../index.js";
import { times } from "./support/random.js";
import { ROOT, command, fixture, scratch } from "./support/run.js";

const file = scratch();
const [EDIT, SHOP] = ["compiler-edit", "shop"].map((name) => path.join(ROOT, "examples", name));
const sides = (root) => ["baseline", "candidate"].map((side) => path.join(root, side));

/** Written by the first release that had this file. Its ids must go on meaning the same. */
const STORED = fixture("accepted-version-1.txt");
const stored = fs.readFileSync(STORED, "utf8");
const withoutShift = () => file("reorder.txt", stored.replace(/^.*\n.*lshr.*\n.*ashr.*\n/m, ""));

/** A tree of LLVM functions, with a program for each list of `[baseline, candidate]` bodies. */
function tree(name, programs) {
  for (const [side, directory] of ["baseline", "candidate"].entries())
    for (const [program, bodies] of Object.entries(programs)) {
      const functions = bodies.map(
        (body, index) => `define i32 @f${index}(i32 %x) {\n  %y = ${body[side]}\n  ret i32 %y\n}\n`,
      );
      file(`${name}/${directory}/${program}/main.ll`, functions.join(""));
    }
  return file(name);
}

test("one folder stands for its baseline and its candidate", () => {
  expect(command(EDIT)).toMatchObject({ status: 1, stdout: command(...sides(EDIT)).stdout });
  expect(command(sides(EDIT)[0])).toMatchObject({ status: 2, stderr: expect.stringContaining("has no baseline/") });
});

describe("accepted causes", () => {
  test("are written for review, and then pass with their effects", async () => {
    expect(command(EDIT, "--write-accepted", file("written.txt")).status).toBe(1);
    const written = fs.readFileSync(file("written.txt"), "utf8");
    expect([written, acceptedCauses(await compareDirectories(...sides(EDIT)))]).toEqual([stored, stored]);
    expect(command(EDIT, "--accept", STORED)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^PASSES {2}2 causes accepted\n/),
    });
  });

  test("any other cause fails, and comes first", async () => {
    const { status, stdout } = command(EDIT, "--accept", withoutShift());
    expect([status, stdout]).toEqual([
      1,
      expect.stringMatching(/^FAILS {2}1 cause not accepted[^]*ashr[^]*reordered.*accepted/),
    ]);
    const { decision, groups } = await compareDirectories(...sides(EDIT), { accept: withoutShift() });
    expect([decision.passes, decision.unaccepted, groups[0].sites]).toEqual([false, [groups[0].id], 6]);
  });

  test("entries that match nothing are listed, and fail nothing", () => {
    const { status, stdout } = command(sides(EDIT)[0], sides(EDIT)[0], "--accept", STORED);
    expect([status, stdout.match(/no longer matches, at line \d+/g).length]).toEqual([0, 2]);
  });

  test("another literal is another cause, unless the accepted literals varied", async () => {
    const edit = (to) => ["add i32 %x, 8", `add i32 %x, ${to}`];
    const passes = async (accepted, present) => {
      const accept = file(
        "literals.txt",
        acceptedCauses(await compareDirectories(...sides(tree("accepted", { p: accepted.map(edit) })))),
      );
      return (await compareDirectories(...sides(tree("present", { p: present.map(edit) })), { accept })).decision
        .passes;
    };
    expect(await passes([16, 16], [16, 16, 16])).toBe(true);
    expect(await passes([16, 16], [16, 7])).toBe(false);
    expect(await passes([16, 16], [16, 16, 16, 16, 16, 7])).toBe(false);
    expect(await passes([16, 32], [16])).toBe(true);
  });

  test.each([
    ["swapped operands", "retain(ptr %a)", "join(ptr %b, ptr %r)", "str_release(ptr %r)"],
    ["another value", "retain(ptr %b)", "join(ptr %r, ptr %b)", "str_release(ptr %r)"],
    ["another type's helper", "retain(ptr %a)", "join(ptr %r, ptr %b)", "arr_release(ptr %r)"],
    ["the release of something else", "retain(ptr %a)", "join(ptr %r, ptr %b)", "str_release(ptr %b)"],
  ])("do not cover an accepted edit with %s", async (_, ...broken) => {
    const edited = (name, [retain, join, release]) => {
      const bodies = [
        "call void @join(ptr %a, ptr %b)",
        `%r = call ptr @scr_str_${retain}\n  call void @${join}\n  call void @scr_${release}`,
      ];
      const declared = ["scr_str_retain", "join", "scr_str_release", "scr_arr_release"]
        .map((it) => `declare void @${it}(...)\n`)
        .join("");
      return sides(file(name)).map((root, side) => {
        file(
          `${name}/${path.basename(root)}/main.ll`,
          `${declared}define void @f(ptr %a, ptr %b) {\n  ${bodies[side]}\n  ret void\n}\n`,
        );
        return root;
      });
    };
    const meant = edited("meant", ["retain(ptr %a)", "join(ptr %r, ptr %b)", "str_release(ptr %r)"]);
    const accept = file("meant.txt", acceptedCauses(await compareDirectories(...meant)));
    const reports = await Promise.all(
      [meant, edited("broken", broken)].map((paths) => compareDirectories(...paths, { accept })),
    );
    expect(reports.map((report) => report.decision.passes)).toEqual([true, false]);
  });

  test("do not cover a new edit in LLVM to a function whose IR changed", () => {
    fs.cpSync(SHOP, file("shop"), { recursive: true, filter: (it) => !it.endsWith(".ts") });
    command(file("shop"), "--write-accepted", file("shop.txt"));
    expect(command(file("shop"), "--accept", file("shop.txt")).status).toBe(0);
    const text = fs.readFileSync(file("shop/candidate/main.ll"), "utf8");
    file("shop/candidate/main.ll", text.replace(/define [^\n]*@sc_f_discount\([^]*?entry:\n/, "$&  fence seq_cst\n"));
    expect(command(file("shop"), "--accept", file("shop.txt"))).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^FAILS[^]*\+ fence/),
    });
  });

  test("never cover an unresolved unit, a missing file or a file of no known kind", async () => {
    const ordered = ["a", "b"].map((name) => `@${name} = global i32 1, section "steps"\n`);
    for (const [name, texts, list] of [
      [
        "main.ll",
        [ordered.join(""), ordered.toReversed().join("")].map((it) => `${it}define void @f() {\n  ret void\n}\n`),
        "unresolved",
      ],
      ["notes.txt", ["a", "b"], "unexplained"],
      ["gone.txt", ["a"], "unexplained"],
    ]) {
      const paths = sides(file(name));
      for (const side of ["baseline", "candidate"]) file(`${name}/${side}/same`, "");
      texts.forEach((text, side) => fs.writeFileSync(path.join(paths[side], name), text));
      const accept = file("all.txt", acceptedCauses(await compareDirectories(...paths)));
      const { decision } = await compareDirectories(...paths, { accept });
      expect([decision.passes, decision[list].length]).toEqual([false, 1]);
    }
  });

  test("read the same with CRLF and a byte order mark", () => {
    expect(command(EDIT, "--accept", file("saved.txt", `\ufeff${stored.replaceAll("\n", "\r\n")}`)).status).toBe(0);
  });

  test.each([
    ["", /line 1: expected "zero-cost-compare accepted causes, version 1"/],
    [stored.replace("version 1", "version 2"), /line 1: .*version 1, not 2/],
    [`${stored}<<<<<<< HEAD\n`, /line \d+: it has a merge conflict/],
    [`${stored}12345 llvm\n`, /line \d+: expected a cause's id .* not "12345"/],
    [Buffer.from(`\ufeff${stored}`, "utf16le"), /UTF-16/],
  ])("a bad file is named, with the place and the cause (%#)", (text, cause) => {
    const { status, stderr } = command(EDIT, "--accept", file("bad.txt", text));
    expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`bad.txt: .*${cause.source}`))]);
  });

  test("no output overwrites the file that decides", () => {
    expect(command(EDIT, "--accept", withoutShift(), "--markdown", withoutShift()).stderr).toMatch(/would overwrite/);
  });
});

describe("growth limits", () => {
  const reversed = sides(EDIT).toReversed();

  test("fail accepted causes, and name the program", () => {
    command(...reversed, "--write-accepted", file("reversed.txt"));
    const limited = (limit) => command(...reversed, "--accept", file("reversed.txt"), "--max-code-growth", limit);
    expect(limited("0.5")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("crc32-checksum 2,567 → 2,581 B (+0.55%)"),
    });
    expect([limited("0.6%").status, limited("much").status]).toEqual([0, 2]);
  });

  test("hold for instructions, and fail where there is no profile", async () => {
    for (const [side, count] of Object.entries({ baseline: 1000, candidate: 1020 }))
      file(`counts/${side}/p/cg.out`, `cmd: p\nevents: Ir\nfl=a.c\nfn=main\n1 ${count}\nsummary: ${count}\n`);
    const accept = file("counts.txt", acceptedCauses(await compareDirectories(...sides(file("counts")))));
    const decide = async (paths, limit) =>
      (await compareDirectories(...paths, { accept, maxInstructionGrowth: limit })).decision;
    expect(await decide(sides(file("counts")), 2)).toMatchObject({ passes: true });
    expect(await decide(sides(file("counts")), 1.9)).toMatchObject({
      passes: false,
      overLimit: [{ program: "p", measure: "instructions", candidate: 1020 }],
    });
    expect(await decide([SHOP, SHOP], 5)).toMatchObject({ passes: false, unmeasured: ["instructions"] });
    await expect(decide([SHOP, SHOP], "5")).rejects.toThrow(/maxInstructionGrowth/);
  });
});

describe("Markdown", () => {
  const markdown = (...args) => (
    command(...args, "--markdown", file("summary.md")),
    fs.readFileSync(file("summary.md"), "utf8")
  );

  test("has the decision, the stages, the cost and the causes", async () => {
    await expect(markdown(EDIT, "--accept", withoutShift())).toMatchFileSnapshot("snapshots/compiler-edit.md");
  });

  test("keeps artifact text as text", () => {
    const text = "`a``` |b| <img src=x> @someone #12 **c** [d](e) &amp; :tada: www.example.com $x$";
    const calls = ["g", "h"].map((callee) => `call i32 @${callee}(metadata !"${text}\n${"```"}\n# title")`);
    const written = markdown(tree("markup", { [text]: [calls, calls] }));
    const html = new MarkdownIt({ html: true, linkify: true }).render(written);
    const outsideCode = html.replace(/<code[^]*?<\/code>/g, "");
    expect(outsideCode).not.toMatch(/img|someone|#12|tada|www|title|<a |<em>/);
    expect(html).toContain(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"));
    expect(html).not.toMatch(/<img|<a |<h1/);
  });

  test("fits a comment, and says what it left out", () => {
    const written = markdown(
      tree("many", {
        p: times(900, (index) => [
          "add i32 %x, 1",
          `opcode${"é".repeat(index % 30)}${String.fromCharCode(97 + (index % 26))} i32 %x, 1`,
        ]),
      }),
    );
    expect(Buffer.byteLength(written)).toSatisfy((length) => length > 60_000 && length < 65_536);
    expect(written).toMatch(/\d+ more causes did not fit/);
  });
});
