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

pub struct Llvm<'s> {
    source: &'s Source<'s>,
    entities: Vec<Entity>,
    /// Functions come first, and their ranges are in the source. The others' are in `text`.
    places: Vec<Place>,
    functions: usize,
    text: Vec<u8>,
    names: Names,
    /// Functions whose labels are named from outside, by `blockaddress`.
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

/// Judges a global by its definition, which is what follows the `=`.
fn global_identity(definition: &[u8]) -> Identity {
    let code = split_once(definition, b"c\"").map_or(definition, |(code, _)| code);
    let is_constant = code.split(|&byte| byte == b' ').take(8).any(|word| word == b"constant");
    let refers = code.contains(&b'@');
    // scriptc's strings are writable in name only: a reference count of -1 makes them immortal.
    let is_immortal_string = contains(code, b"} { i64 -1, ") && code.ends_with(b" x i8] ") && !refers;
    match definition {
        _ if definition.starts_with(b"external ") || definition.starts_with(b"extern_weak ") => {
            Identity::Fixed
        }
        _ if !is_local(definition) => Identity::Exported,
        _ if contains(code, b" section \"") => Identity::Internal,
        _ if is_immortal_string || is_constant && (!refers || definition.starts_with(b"private ")) => {
            Identity::Content
        }
        _ => Identity::Internal,
    }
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
            let header =
                cursor.slice(function.range.start..function.range.end.min(function.range.start + 64))?;
            let linkage = header.trim_ascii_start()["define".len()..].trim_ascii_start();
            let identity = if is_local(linkage) { Identity::Internal } else { Identity::Exported };
            module.names.insert(b'@', key.as_bytes(), Target::Entity(module.entities.len() as Id));
            module.entities.push(Entity::new(
                Text::clone(key),
                UnitType::Function,
                identity,
                function.range.len(),
            ));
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
                (UnitType::Data, global_identity(definition))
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
        self.entities.push(Entity { ordered: name == b"module asm", ..entity });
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
            has_public_labels: self.with_public_labels.contains(&id),
            first_line: self.places[id as usize].line as u64,
        };
        Normalizer::new(self.text(cursor, id)?, marks, &self.names, id, style, sink).run();
        Ok(())
    }

    fn may_refer_to<'m>(
        &'m self,
        Scratch { cursor, wants_types, .. }: &mut Self::Scratch<'m>,
        id: Id,
        wanted: &[bool],
    ) -> Result<bool> {
        let text = self.text(cursor, id)?;
        let is_wanted = |at: usize| {
            let rest = &text[at + 1..];
            matches!(self.names.get(text[at], &rest[..name_length(rest)]), Some(Target::Entity(id)) if wanted[id as usize])
        };
        let any_type_is_wanted =
            *wants_types.get_or_insert_with(|| self.names.types().any(|id| wanted[id as usize]));
        Ok(memchr::memchr3_iter(b'@', b'!', b'#', text).any(is_wanted)
            || any_type_is_wanted && memchr::memchr_iter(b'%', text).any(is_wanted))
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
