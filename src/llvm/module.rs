//! An LLVM module as entities: functions, globals, declarations, types, attributes and metadata.

use super::layout::{Brackets, function_name};
use super::marks::Marks;
use super::normalize::{self, Names, Normalizer, Target, name_length};
use super::{display, module_lines};
use crate::bytes::{contains, split_once};
use crate::error::Result;
use crate::explain::model::{Entity, Id, Identity, Module, Sink};
use crate::explain::report::UnitType;
use crate::source::{Cursor, Reader, Source};
use crate::text::Text;
use crate::units::keys::Keys;
use crate::units::{Step, numbered};
use foldhash::HashSet;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

pub struct Llvm<'s> {
    source: &'s Source<'s>,
    entities: Vec<Entity>,
    /// Functions come first, and their ranges are in the source. The others' are in `text`.
    places: Vec<Place>,
    functions: usize,
    text: Vec<u8>,
    names: Names,
    /// Functions whose labels a global names, by `blockaddress`.
    with_public_labels: HashSet<Id>,
}

struct Place {
    range: Range<usize>,
    line: usize,
}

pub struct Scratch<'m> {
    cursor: Cursor<'m>,
    marks: Marks,
    wants_types: Option<bool>,
}

fn is_local(words: &[u8]) -> bool {
    words.starts_with(b"internal ") || words.starts_with(b"private ")
}

/// Judges a global by its name and its definition, which is what follows the `=`.
fn global_identity(name: &[u8], definition: &[u8]) -> Identity {
    let code = split_once(definition, b"c\"").map_or(definition, |(code, _)| code);
    let has_word = |word: &[u8]| code.split(|&byte| byte == b' ').take(8).any(|it| it == word);
    let refers = code.contains(&b'@');
    // scriptc's strings are writable in name only: a reference count of -1 makes them immortal.
    let is_immortal_string =
        name.starts_with(b"sc") && contains(code, b"} { i64 -1, ") && code.ends_with(b" x i8] ") && !refers;
    let is_literal = has_word(b"constant") && (!refers || definition.starts_with(b"private "));
    match definition {
        _ if !is_local(definition) => Identity::Fixed,
        _ if section(definition).is_some() => Identity::Internal,
        _ if is_literal && has_word(b"unnamed_addr") => Identity::Content,
        _ if is_literal || is_immortal_string => Identity::Addressed,
        _ => Identity::Internal,
    }
}

/// A number for the section that a global or a function asks for. Code can walk a section, so the order
/// in it counts. The compiler's own, `llvm.metadata`, is not emitted.
fn section(definition: &[u8]) -> Option<u64> {
    let (_, rest) = split_once(definition, b" section \"")?;
    let name = &rest[..memchr::memchr(b'"', rest)?];
    (name != b"llvm.metadata").then(|| xxh3_64(name))
}

/// The words that start a line outside functions, besides names with a sigil.
const DIRECTIVES: [&[u8]; 6] =
    [b"declare", b"attributes", b"target", b"source_filename", b"module", b"uselistorder"];

/// Whether a line outside functions starts as LLVM's do.
pub fn is_llvm_line(line: &[u8]) -> bool {
    let is_declaration = || !line.starts_with(b"declare") || function_name(line).is_some();
    line.first().is_some_and(|first| b"@%!$^".contains(first))
        || DIRECTIVES.iter().any(|word| line.starts_with(word)) && is_declaration()
}

impl<'s> Llvm<'s> {
    pub fn read(source: &'s Source<'s>, steps: &[Step], keys: &Keys) -> Result<Self> {
        let (entities, places, text) = Default::default();
        let mut module = Self {
            source,
            entities,
            places,
            functions: keys.len(),
            text,
            names: Names::default(),
            with_public_labels: HashSet::default(),
        };
        let mut cursor = source.cursor();
        let functions = numbered(steps)
            .filter_map(|(line, step)| Some((line + step.lines_before, step.function.as_ref()?)));
        for ((line, function), key) in functions.zip(keys) {
            let header_end = cursor.line_end(function.range.start)?.min(function.range.end);
            let header = cursor.slice(function.range.start..header_end)?;
            let linkage = header.trim_ascii_start()["define".len()..].trim_ascii_start();
            let identity = if is_local(linkage) { Identity::Internal } else { Identity::Fixed };
            module.names.insert(b'@', key.as_bytes(), Target::Entity(module.entities.len() as Id));
            let entity = Entity::new(Text::clone(key), UnitType::Function, identity, function.range.len());
            module.entities.push(Entity { sequence: section(header), ..entity });
            module.places.push(Place { range: function.range.clone(), line });
        }
        let mut brackets = Brackets::default();
        let mut open: Option<Place> = None;
        module_lines::for_each(source, steps, |line, text| {
            if open.is_none() && module.skip_debug_node(text) {
                return;
            }
            let code = brackets.read(text);
            if open.is_none() && code.trim_ascii_start().is_empty() {
                return;
            }
            let place = open.take().unwrap_or(Place { range: module.text.len()..0, line });
            module.text.extend_from_slice(if place.line == line { text.trim_ascii_start() } else { text });
            module.text.push(b'\n');
            let place = Place { range: place.range.start..module.text.len(), ..place };
            if brackets.are_open() {
                open = Some(place);
            } else {
                brackets = Brackets::default();
                module.add(place);
            }
        })?;
        if let Some(place) = open {
            return Err(source.malformed(format!(
                "truncated or unclosed LLVM: what starts at line {} never ends",
                place.line
            )));
        }
        for at in memchr::memmem::find_iter(&module.text, b"blockaddress(@") {
            let name = &module.text[at + "blockaddress(@".len()..];
            if let Some(Target::Entity(id)) = module.names.get(b'@', &name[..name_length(name)]) {
                module.with_public_labels.insert(id);
            }
        }
        Ok(module)
    }

    /// Debug information can be most of a module, and is noise, so it is only noted.
    fn skip_debug_node(&mut self, line: &[u8]) -> bool {
        let [b'!', rest @ ..] = line else { return line.starts_with(b"declare void @llvm.dbg.") };
        let (name, definition) = rest.split_at(name_length(rest));
        let definition = definition.strip_prefix(b" = ").unwrap_or_default();
        let is_debug = definition.strip_prefix(b"distinct ").unwrap_or(definition).starts_with(b"!DI");
        if is_debug {
            self.names.insert(b'!', name, Target::Debug);
        }
        is_debug || name == b"llvm.dbg.cu"
    }

    fn add(&mut self, place: Place) {
        let text = &self.text[place.range.clone()];
        let code = text.strip_prefix(b"attributes ").unwrap_or(text).trim_ascii_start();
        let (sigil, mut name) = (
            code.first().copied().unwrap_or(0),
            &code[..code.len().min(1 + name_length(code.get(1..).unwrap_or_default()))],
        );
        let definition =
            code[name.len()..].trim_ascii_start().strip_prefix(b"=").unwrap_or_default().trim_ascii_start();
        let is_numbered = name.get(1).is_some_and(u8::is_ascii_digit);
        let mut defined = name.split_first().map(|(&sigil, name)| (sigil, name));
        let (unit_type, identity) = match sigil {
            b'@' => {
                name = &name[1..];
                (UnitType::Data, global_identity(name, definition))
            }
            b'%' => (UnitType::Module, Identity::Internal),
            b'#' => (UnitType::Module, Identity::Content),
            b'!' if is_numbered && definition.starts_with(b"distinct") => {
                (UnitType::Module, Identity::Distinct)
            }
            b'!' if is_numbered => (UnitType::Module, Identity::Content),
            _ => {
                let declared = function_name(code).filter(|_| code.starts_with(b"declare"));
                defined = declared.map(|name| (b'@', name));
                let directive =
                    || &code[..code.iter().position(|byte| b"=\"\n".contains(byte)).unwrap_or(code.len())];
                name = declared.unwrap_or_else(|| {
                    if b"$!".contains(&sigil) { name } else { directive().trim_ascii_end() }
                });
                (UnitType::Module, Identity::Fixed)
            }
        };
        if let Some((sigil, name)) = defined {
            self.names.insert(sigil, name, Target::Entity(self.entities.len() as Id));
        }
        let entity = Entity::new(Text::decode(name), unit_type, identity, text.len());
        let sequence =
            if name == b"module asm" { Some(0) } else { section(definition).filter(|_| sigil == b'@') };
        self.entities.push(Entity { sequence, ..entity });
        self.places.push(place);
    }

    /// The text of an entity that is not a function.
    pub fn module_text(&self, id: Id) -> Option<&[u8]> {
        (id as usize >= self.functions).then(|| &self.text[self.places[id as usize].range.clone()])
    }

    fn text<'a>(&'a self, cursor: &'a mut Cursor, id: Id) -> Result<&'a [u8]> {
        self.module_text(id).map_or_else(|| cursor.slice(self.places[id as usize].range.clone()), Ok)
    }
}

impl Module for Llvm<'_> {
    type Scratch<'m>
        = Scratch<'m>
    where
        Self: 'm;

    const NOISE: &'static str = "only numbering, local names, comments or debug information differ";

    fn entities(&self) -> &[Entity] {
        &self.entities
    }

    fn scratch(&self) -> Self::Scratch<'_> {
        Scratch { cursor: self.source.cursor(), marks: Marks::default(), wants_types: None }
    }

    fn normalize<'m>(
        &'m self,
        Scratch { cursor, marks, .. }: &mut Self::Scratch<'m>,
        id: Id,
        sink: &mut impl Sink,
    ) -> Result<()> {
        self.source.check_cancelled()?;
        let style = normalize::Style {
            is_function: (id as usize) < self.functions,
            is_foreign: self.module_text(id).is_some_and(|text| !is_llvm_line(text)),
            has_public_labels: self.with_public_labels.contains(&id),
            first_line: self.places[id as usize].line as u64,
        };
        Normalizer::new(self.text(cursor, id)?, marks, &self.names, id, style, sink).run();
        Ok(())
    }

    fn may_refer_to<'m>(
        modules: [&'m Self; 2],
        Scratch { cursor, wants_types, .. }: &mut Self::Scratch<'m>,
        id: Id,
        wanted: &[Vec<bool>; 2],
    ) -> Result<bool> {
        let text = modules[0].text(cursor, id)?;
        let is_wanted = |at: usize| {
            let name = &text[at + 1..][..name_length(&text[at + 1..])];
            let on_side = |side: usize| match modules[side].names.get(text[at], name)? {
                Target::Entity(id) => Some(wanted[side][id as usize]),
                Target::Debug => None,
            };
            on_side(0).or_else(|| on_side(1)) == Some(true)
        };
        let any_type_is_wanted =
            *wants_types.get_or_insert_with(|| modules[0].names.types().any(|id| wanted[0][id as usize]));
        Ok(memchr::memchr3_iter(b'@', b'!', b'#', text).any(is_wanted)
            || any_type_is_wanted && memchr::memchr_iter(b'%', text).any(is_wanted)
            || normalize::has_assembly(text))
    }

    fn show_reference(&self, id: Id) -> String {
        display::reference(&self.entities[id as usize].name)
    }

    fn show_inline(text: String) -> String {
        display::inline(&text)
    }

    fn show_line(text: String) -> String {
        display::with_decimal_floats(&text)
    }
}
