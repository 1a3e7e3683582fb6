//! Decodes each function once, however many times it is linked.
//!
//! Position-independent x86-64 code is the same in every file but for the distances to what lies outside it. A template
//! has the places of those, and a hash of all the other bytes. A function that fits needs only its distances read.
//! Both sides of a pair share most of their functions, and all of a report's programs share a runtime.

use super::atoms::list::{Atom, Atoms};
use super::code::instruction::{Access, Code, Distance, Function, Instruction, Operand};
use super::code::x86;
use super::image::Machine;
use super::image::address::Target;
use super::outline::Outline;
use super::skeleton::Skeleton;
use crate::base::bytes::reset;
use crate::base::hash::Hash;
use foldhash::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

/// The templates are dropped when they stand for this many bytes of code.
const MOST_BYTES: usize = 32 << 20;

/// How many templates one key can have.
const MOST_RIVALS: usize = 8;

/// An operand that leads out of its function.
struct Field {
    /// Where its instruction starts and ends.
    start: u32,
    end: u32,
    distance: Distance,
    access: Access,
    is_indexed: bool,
}

impl Field {
    fn range(&self) -> std::ops::Range<usize> {
        let at = self.start as usize + usize::from(self.distance.at);
        at..at + usize::from(self.distance.size)
    }

    /// `None` if the decoder would make more of it than an operand that leads out.
    #[inline]
    fn target<'a>(&self, function: &Function<'_, 'a>) -> Option<Target<'a>> {
        let number = match function.bytes[self.range()] {
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]),
            ref short => (short[0] as i8).into(),
        };
        let target = function.image.relative(function.start, i64::from(self.end) + i64::from(number));
        (function.offset_of(target) <= Some(0) && x86::reads_alike(function, self.distance, target))
            .then_some(target)
    }
}

struct Template {
    /// The first bytes, up to the first field, which tell most rivals apart at once.
    head: Box<[u8]>,
    other_bytes: Hash,
    fields: Box<[Field]>,
    falls_through: bool,
    cases: Vec<usize>,
    skeleton: Arc<Skeleton>,
    hashes: Hashes,
}

#[derive(Clone, Copy)]
pub struct Hashes {
    pub digest: Hash,
    /// 0 for a function that has a name.
    pub shape: u64,
}

/// All that an outline depends on besides the bytes and the jump tables, and a hash of the name.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    length: usize,
    is_exact: bool,
    alignment: u64,
    misalignment: u64,
    name: u64,
}

#[derive(Default)]
struct Known {
    templates: HashMap<Key, Arc<[Arc<Template>]>>,
    bytes: usize,
}

#[derive(Default)]
pub struct Templates {
    known: RwLock<Known>,
    goes_backwards: AtomicBool,
}

/// One thread's buffers.
#[derive(Default)]
pub struct Decoded<'a> {
    pub code: Code<'a>,
    pub outline: Outline,
    bytes: Vec<u8>,
    /// The address of the atom that `list` has left here.
    listed: Option<usize>,
}

fn key(function: &Function, atom: &Atom) -> Option<Key> {
    let image = function.image;
    let alignment = image.sections[atom.section].alignment;
    let name = atom.symbol().map_or(&[][..], |it| &image.symbols[it].name);
    // Compilers number many of their functions, and renumber them.
    let words = name.split(|byte| !byte.is_ascii_alphabetic()).take(4);
    let may_be_portable = image.machine == Some(Machine::X86)
        && image.is_linked
        && image.fixed_extents.is_none()
        && function.fixups().is_empty();
    may_be_portable.then(|| Key {
        length: function.bytes.len(),
        is_exact: atom.is_exact,
        alignment,
        misalignment: image.address(function.start) % alignment.min(1 << 16).next_power_of_two(),
        name: words.fold(0, |hash, word| xxh3_64_with_seed(word, hash)),
    })
}

/// Whether decoding has looked at nothing in the image but where distances lead, and has found no sign of a second function.
fn is_portable(function: &Function, code: &Code) -> bool {
    let calls_inside = |it: &Operand| it.access == Access::Call && function.offset_of(it.target) > Some(0);
    !code.depends_on_image && !code.operands.iter().any(calls_inside) && code.after_traps().next().is_none()
}

fn hash_without(fields: &[Field], bytes: &[u8], buffer: &mut Vec<u8>) -> Hash {
    reset(buffer, bytes.len());
    buffer.extend_from_slice(bytes);
    for field in fields {
        match &mut buffer[field.range()] {
            word @ [_, _, _, _] => word.copy_from_slice(&[0; 4]),
            other => other.fill(0),
        }
    }
    xxh3_128(buffer)
}

impl Template {
    /// `decoded` has been summarized.
    fn new(function: &Function, decoded: &mut Decoded, hashes: Hashes) -> Option<Self> {
        let Decoded { code, outline, bytes, .. } = decoded;
        let field = |operand: &Operand| {
            let Instruction { offset, length, .. } = code.instructions[operand.instruction];
            let field = Field {
                start: offset as u32,
                end: offset as u32 + u32::from(length),
                distance: operand.distance?,
                access: operand.access,
                is_indexed: code.indexed.binary_search_by_key(&operand.instruction, |it| it.0).is_ok(),
            };
            (operand.target.location().is_some() && field.target(function) == Some(operand.target))
                .then_some(field)
        };
        let fields: Box<[Field]> = code.operands.iter().map(field).collect::<Option<_>>()?;
        let head = fields.first().map_or(function.bytes.len(), |it| it.range().start).min(64);
        (!outline.keeps_distances).then(|| Self {
            head: function.bytes[..head].into(),
            other_bytes: hash_without(&fields, function.bytes, bytes),
            fields,
            falls_through: code.falls_through,
            cases: outline.cases.clone(),
            skeleton: outline.skeleton.clone(),
            hashes,
        })
    }

    /// If the function fits, gives `code` the instructions that lead out of it.
    fn apply<'a>(&self, function: &Function<'_, 'a>, Decoded { code, bytes, .. }: &mut Decoded<'a>) -> bool {
        if !function.bytes.starts_with(&self.head)
            || hash_without(&self.fields, function.bytes, bytes) != self.other_bytes
        {
            return false;
        }
        code.clear();
        (code.end, code.falls_through) = (function.bytes.len(), self.falls_through);
        self.fields.iter().enumerate().all(|(instruction, field)| {
            let Some(target) = field.target(function) else { return false };
            let (offset, length) = (field.start as usize, (field.end - field.start) as u8);
            code.instructions.push(Instruction {
                offset,
                length,
                is_padding: false,
                is_nop: false,
                masked: [0; 16],
            });
            code.operands.push(Operand::new(instruction, target, field.access, 0));
            code.indexed.extend(target.location().filter(|_| field.is_indexed).map(|it| (instruction, it)));
            true
        })
    }
}

impl Templates {
    /// Two images that are read at once would each decode what the other is at. So every other one starts at its end.
    pub fn next_order(&self, count: usize) -> impl Fn(usize) -> usize + use<> {
        let is_backwards = self.goes_backwards.fetch_not(Ordering::Relaxed);
        move |index| if is_backwards { count - 1 - index } else { index }
    }

    fn insert(&self, key: Key, template: Template) {
        let known = &mut *self.known.write().expect("nothing panics while holding it");
        if known.bytes > MOST_BYTES {
            *known = Known::default();
        }
        known.bytes += key.length + size_of::<Template>();
        let rivals = known.templates.entry(key).or_default();
        *rivals =
            std::iter::once(Arc::new(template)).chain(rivals.iter().cloned()).take(MOST_RIVALS).collect();
    }

    fn find<'a>(
        &self,
        key: &Key,
        function: &Function<'_, 'a>,
        atoms: &Atoms,
        decoded: &mut Decoded<'a>,
    ) -> Option<Hashes> {
        let rivals = self.known.read().expect("nothing panics while holding it").templates.get(key)?.clone();
        let template = rivals.iter().find(|template| {
            template.apply(function, decoded) && {
                decoded.outline.find_tables(function, atoms, &decoded.code);
                let cases = &decoded.outline.cases;
                *cases == template.cases
                    || template.cases.is_empty()
                        && cases.iter().all(|&it| template.skeleton.allows_label_at(it))
            }
        })?;
        decoded.outline.skeleton = template.skeleton.clone();
        Some(template.hashes)
    }

    /// Leaves in `decoded` at least the operands that lead out of the function, with their instructions. Gives its
    /// hashes if it is portable, and then `decoded` is as `Decoded::summarize` leaves it.
    pub fn scan<'a>(
        &self,
        function: &Function<'_, 'a>,
        atom: &Atom,
        atoms: &Atoms,
        decoded: &mut Decoded<'a>,
    ) -> Option<Hashes> {
        decoded.listed = None;
        let key = key(function, atom);
        if let Some(hashes) = key.as_ref().and_then(|key| self.find(key, function, atoms, decoded)) {
            return Some(hashes);
        }
        function.decode(&mut decoded.code);
        let key = key.filter(|_| is_portable(function, &decoded.code))?;
        let is_nameless = atom.symbol().is_none_or(|it| function.image.symbols[it].name.is_empty());
        let shape = if is_nameless { decoded.code.shape() } else { 0 };
        let hashes = Hashes { shape, digest: decoded.summarize(function, atom, atoms) };
        if let Some(template) = Template::new(function, decoded, hashes) {
            self.insert(key, template);
        }
        Some(hashes)
    }
}

impl<'a> Decoded<'a> {
    /// Decodes and outlines all of a function. A diff asks for the same one twice.
    pub fn list(&mut self, function: &Function<'_, 'a>, atom: &Atom, atoms: &Atoms) {
        let start = std::ptr::from_ref(atom).addr();
        if self.listed.replace(start) != Some(start) {
            function.decode(&mut self.code);
            self.outline.read(function, atom, atoms, &self.code);
        }
    }

    /// Outlines the decoded function and gives its digest. Only the operands that lead to none of its instructions are left.
    pub fn summarize(&mut self, function: &Function, atom: &Atom, atoms: &Atoms) -> Hash {
        self.outline.read(function, atom, atoms, &self.code);
        self.outline.digest(function, &mut self.code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::binary::atoms::list::Form;
    use crate::formats::binary::image::Image;
    use crate::formats::binary::image::section::{Role, Section};
    use proptest::collection::vec;

    /// Instructions whose last four bytes are a distance, and others.
    const PIECES: [&[u8]; 12] = [
        b"\xe8\0\0\0\0",
        b"\x0f\x85\0\0\0\0",
        b"\x48\x8d\x05\0\0\0\0",
        b"\x0f\x28\x05\0\0\0\0",
        b"\x8b\x0d\0\0\0\0",
        b"\x8b\x0c\xb8",
        b"\x75\x02",
        b"\x66\x90",
        b"\x31\xc0",
        b"\xc3",
        b"\xcc",
        b"\x64\x8b\x08",
    ];

    /// The code lies at 0x1000. Each piece leads to the address beside it.
    fn link(pieces: impl Iterator<Item = (usize, u32)>) -> Vec<u8> {
        pieces.fold(Vec::new(), |mut bytes, (piece, target)| {
            bytes.extend(PIECES[piece]);
            let end = bytes.len();
            if piece < 5 {
                bytes[end - 4..].copy_from_slice(&target.wrapping_sub(0x1000 + end as u32).to_le_bytes());
            }
            bytes
        })
    }

    fn summary(bytes: &[u8], templates: Option<&Templates>) -> String {
        // Each word leads from about its own place to the start of the code.
        let table = [0x00, 0xe0, 0xff, 0xff, 0, 0, 0, 0].repeat(8);
        let section = |role, address, bytes, size| Section {
            role,
            address,
            bytes,
            size,
            alignment: 16,
            is_mapped: true,
            ..Section::default()
        };
        let mut image = Image::default();
        (image.machine, image.is_linked) = (Some(Machine::X86), true);
        image.set_sections(vec![
            section(Role::Code, 0x1000, bytes, 0x1000),
            section(Role::Constants, 0x3000, &table, 64),
        ]);
        let (atom, atoms) = (Atom::new(Form::Code, 0, 0..bytes.len(), false), Atoms::default());
        let (function, mut decoded) = (Function::new(&image, 0, atom.range.clone()), Decoded::default());
        let known = templates.and_then(|it| it.scan(&function, &atom, &atoms, &mut decoded));
        let digest = known.map(|it| it.digest).unwrap_or_else(|| {
            function.decode(&mut decoded.code);
            decoded.summarize(&function, &atom, &atoms)
        });
        let Code { instructions, operands, indexed, falls_through, .. } = &decoded.code;
        let operands: Vec<_> = operands
            .iter()
            .map(|it| (instructions[it.instruction].offset, it.target, it.access, it.kind))
            .collect();
        let indexed: Vec<_> = indexed.iter().map(|&(at, base)| (instructions[at].offset, base)).collect();
        format!("{:?}", (digest, operands, indexed, falls_through, decoded.outline.skeleton.length))
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 2000, ..crate::base::testing::seeded() })]

        #[test]
        fn a_template_gives_what_decoding_does(
            pieces in vec((0..PIECES.len(), proptest::array::uniform2(proptest::prop_oneof![0x1000..0x1010u32, 0x1800..0x1804u32, 0x3000..0x3012u32, 0x5000..0x5002u32])), 1..6)
        ) {
            let templates = Templates::default();
            for side in [0, 1, 0] {
                let bytes = link(pieces.iter().map(|&(piece, targets)| (piece, targets[side])));
                assert_eq!(summary(&bytes, Some(&templates)), summary(&bytes, None));
            }
        }
    }
}
