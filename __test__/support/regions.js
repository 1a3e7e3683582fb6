/* Which bytes of a binary the manual lets differ without being compared. It shares no code with the addon. */
import { run } from "./run.js";

const text = (bytes, at, most = Infinity) => bytes.toString("latin1", at, Math.min(at + most, bytes.indexOf(0, at)));

function elf(bytes, mark) {
  const word = (at) => Number(bytes.readBigUInt64LE(at));
  const sections = Array.from({ length: bytes.readUInt16LE(60) }, (_, index) => {
    const header = word(40) + 64 * index;
    const [nameAt, type, link] = [0, 4, 40].map((field) => bytes.readUInt32LE(header + field));
    const [flags, address, start, size] = [8, 16, 24, 32].map((field) => word(header + field));
    return { header, nameAt, type, link, flags, address, start, size: type === 8 ? 0 : size };
  });
  for (const section of sections) {
    const nameAt = sections[bytes.readUInt16LE(62)].start + section.nameAt;
    section.name = text(bytes, nameAt);
    mark.place(`header of ${section.name}`, section.header, 64);
    section.isCode = (section.flags & 4) !== 0;
    if (/^(\.rela)?\.debug_/.test(section.name))
      mark("debug", [section.header, 64], [section.start, section.size], [nameAt, section.name.length + 1]);
    if (section.name === ".note.gnu.build-id") mark("stamp", [section.start + 16, section.size - 16]);
    if (section.type === 2)
      for (let at = section.start + 24; at < section.start + section.size; at += 24) {
        const start = sections[section.link].start + bytes.readUInt32LE(at);
        const isLabel = /^(\.L|\$[xd]|GCC_except_table|$)/.test(text(bytes, start)) || bytes[at + 4] === 4;
        mark.symbol(isLabel && bytes[at + 4] < 16, [at, 24], start, text(bytes, start));
      }
  }
  return sections;
}

function macho(bytes, mark) {
  const sections = [];
  const word = (at) => bytes.readUInt32LE(at);
  for (let count = word(16), at = 32; count > 0; count--, at += word(at + 4)) {
    mark.place(`command 0x${word(at).toString(16)}`, at, word(at + 4));
    if (word(at) === 0x1b) mark("stamp", [at + 8, 16]);
    if (word(at) === 0x1d) mark("stamp", [word(at + 8), word(at + 12)]);
    for (let header = at + 72; word(at) === 0x19 && header < at + word(at + 4); header += 80) {
      const [address, size] = [32, 40].map((field) => Number(bytes.readBigUInt64LE(header + field)));
      const [name, start] = [text(bytes, header, 16), word(header + 48)];
      mark.place(`header of ${name}`, header, 80);
      mark.place(`relocations of ${name}`, word(header + 56), 8 * word(header + 60));
      sections.push({ name, address, start, size: start && size, isCode: (word(header + 64) & 0x80000400) !== 0 });
    }
    for (let index = 0; word(at) === 2 && index < word(at + 12); index++) {
      const entry = word(at + 8) + 16 * index;
      const start = word(at + 16) + word(entry);
      mark.symbol(/^([lL]|GCC_except_table)/.test(text(bytes, start)), [entry, 16], start, text(bytes, start));
    }
  }
  return sections;
}

function coff(bytes, mark) {
  const word = (at) => bytes.readUInt32LE(at);
  const header = bytes[0] === 0x4d ? word(0x3c) + 4 : 0;
  const [symbols, count, optional] = [word(header + 8), word(header + 12), bytes.readUInt16LE(header + 16)];
  const base = optional && Number(bytes.readBigUInt64LE(header + 44));
  mark("stamp", [header + 4, 4], [header + 84, optional && 4]);
  const sections = Array.from({ length: bytes.readUInt16LE(header + 2) }, (_, index) => {
    const at = header + 20 + optional + 40 * index;
    const [address, start, size] = [word(at + 12), word(at + 20), Math.min(word(at + 16), word(at + 8) || Infinity)];
    mark.place(`header of ${text(bytes, at, 8)}`, at, 40);
    mark.place(`relocations of ${text(bytes, at, 8)}`, word(at + 24), 10 * bytes.readUInt16LE(at + 32));
    return {
      name: text(bytes, at, 8),
      address: base + address,
      start,
      size: start && size,
      isCode: word(at + 36) & 32,
    };
  });
  const exports = optional && base + word(header + 132);
  const holder = sections.find(({ address, size }) => exports >= address && exports < address + size);
  if (optional && holder) mark("stamp", [holder.start + exports - holder.address + 4, 4]);
  for (let index = 0, length; index < count; index += length) {
    const at = symbols + 18 * index;
    const start = word(at) === 0 ? symbols + 18 * count + word(at + 4) : at;
    const name = text(bytes, start, start === at ? 8 : Infinity);
    length = 1 + bytes[at + 17];
    // What a section's auxiliary entry says is compared.
    mark.symbol(
      /^([.$]|GCC_except_table)/.test(name) && bytes[at + 16] !== 2,
      [at, name === ".file" ? 18 * length : 18],
      start,
      name,
    );
  }
  return sections;
}

/** For each byte of the file at `path`, the region that excuses it, if any; and a name for each byte's place. */
export function regions(path, bytes) {
  const kinds = Array.from({ length: bytes.length });
  const mark = (kind, ...ranges) => ranges.forEach(([start, size]) => kinds.fill(kind, start, start + size));
  const places = [];
  mark.place = (name, start, size) => places.push({ name, start, size });
  mark.symbol = (isLabel, entry, start, name) => {
    mark.place(`symbol ${name}`, ...entry);
    if (isLabel) mark("debug", entry, [start, name.length + 1]);
    // A compiler's counter, as in `completed.0`, is no part of a name.
    for (const counter of name.matchAll(/(?<=\.)\d+/g)) mark("counter", [start + counter.index, counter[0].length]);
  };
  const sections = ({ 0x7f: elf, 0xcf: macho }[bytes[0]] ?? coff)(bytes, mark);
  const holder = (at) => sections.find(({ start, size }) => at >= start && at < start + size);
  let current;
  for (const line of run("llvm-objdump", ["-d", path]).split("\n")) {
    const heading = /^Disassembly of section (?:\w+,)?(.*):/.exec(line)?.[1];
    if (heading)
      current = sections.find((it) => it.isCode && it.size > 0 && !it.wasListed && heading.startsWith(it.name));
    if (heading && current) current.wasListed = true;
    const [, address, digits] = /^ *([\da-f]+): ([\da-f ]+?)\s*\t(?:nop|int3|udf)/.exec(line) ?? [];
    if (address && current)
      mark("padding", [current.start + parseInt(address, 16) - current.address, digits.replaceAll(" ", "").length / 2]);
  }
  // Fill between sections can only become other fill.
  const excuses = (at, value) =>
    kinds[at] ??
    ([bytes[at], value].every((it) => [0, 0xcc, 0xd4].includes(it)) && (holder(at)?.isCode ?? true) && "padding");
  function placeOf(at) {
    const place = [...sections, ...places].findLast(({ start, size }) => at >= start && at < start + size);
    return place ? `${place.name}+${at - place.start}` : `byte ${at}`;
  }
  return { excuses, placeOf };
}
