/* LLVM functions as data, for tests that edit them. */
import { times } from "./random.js";

const OPCODES = ["add", "sub", "mul", "and", "xor", "lshr"];

/** Blocks of loads, arithmetic, calls and stores. A value is its instruction, and a label its block. */
export function randomFunction(random, size) {
  const slots = times(2 + random.below(5), () => ({ op: "alloca", args: [] }));
  const blocks = times(size, () => ({ lines: [] }));
  const { pick } = random;
  blocks.forEach((block, index) => {
    const values = [];
    const add = (line) => (block.lines.push(line), line);
    values.push(add({ op: "load", args: [pick(slots)] }));
    for (let left = 2 + random.below(6); left > 0; left--)
      [
        () => values.push(add({ op: "load", args: [pick(slots)] })),
        () =>
          values.push(
            add({ op: pick(OPCODES), args: [pick(values), random.below(2) ? pick(values) : random.below(9)] }),
          ),
        () => add({ op: "call", callee: pick(["retain", "release"]), args: [pick(values)] }),
        () => add({ op: "store", args: [pick(values), pick(slots)] }),
      ][random.below(4)]();
    add({ op: "store", args: [values.at(-1), slots[index % slots.length]] });
    add(
      index === size - 1
        ? { op: "ret", args: [pick(values)] }
        : { op: "switch", args: [pick(values), blocks[index + 1], blocks[1 + random.below(size - 1)]] },
    );
  });
  return { slots, blocks };
}

/** The text of a module with that function. Values are numbered from `first`, in the order of the text. */
export function print({ slots, blocks }, first = 0) {
  const all = [...slots, ...blocks.flatMap((block) => [block, ...block.lines])];
  const names = new Map(all.map((item, index) => [item, `${item.lines ? "b" : "t"}${first + index}`]));
  const text = (line) => {
    const [own, [x, y, z]] = [
      `%${names.get(line)}`,
      line.args.map((arg) => (names.has(arg) ? `%${names.get(arg)}` : arg)),
    ];
    const forms = {
      alloca: `${own} = alloca i32`,
      load: `${own} = load i32, ptr ${x}`,
      store: `store i32 ${x}, ptr ${y}`,
      call: `call void @${line.callee}(i32 ${x})`,
      ret: `ret i32 ${x}`,
      switch: `switch i32 ${x}, label ${y} [ i32 0, label ${z} ]`,
    };
    return `  ${forms[line.op] ?? `${own} = ${line.op} i32 ${x}, ${y}`}\n`;
  };
  const body = blocks.map(
    (block, index) => `${names.get(block)}:\n${[...(index ? [] : slots), ...block.lines].map(text).join("")}`,
  );
  return `declare void @retain(i32)\ndeclare void @release(i32)\ndefine i32 @f() {\n${body.join("")}}\n`;
}
