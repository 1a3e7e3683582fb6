//! An LLVM module as entities: functions, globals, declarations, types, attributes and metadata.

use super::lexer::{Brackets, after_brackets, blank_length, function_name, name_length};
use super::names::{Names, Target};
use super::normalize::Buffers;
use super::piece::Style;
use super::{module_lines, tokens};
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::scriptc;
use crate::model::artifact::{Artifact, Mention, Search};
use crate::model::entity::{Entity, Id, Identity, UnitType};
use crate::model::keys::Keys;
use crate::model::lines::LinesSink;
use crate::model::steps::{Step, numbered};
use bstr::ByteSlice;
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
    /// BPF relocates accesses by the debug types that they name, so there those are compared.
    uses_debug_types: bool,
}

struct Place {
    range: Range<usize>,
    line: usize,
}

pub struct Scratch<'m> {
    cursor: Cursor<'m>,
    buffers: Buffers,
}

fn is_local(words: &[u8]) -> bool {
    words.starts_with(b"internal ") || words.starts_with(b"private ")
}

/// Judges a global by its name and its definition, which is what follows the `=`.
fn global_identity(name: &[u8], definition: &[u8]) -> Identity {
    let code = definition.split_once_str(b"c\"").map_or(definition, |(code, _)| code);
    let has_word = |word: &[u8]| code.split(|&byte| byte == b' ').take(8).any(|it| it == word);
    let refers = code.contains(&b'@');
    let is_immortal_string = !refers && scriptc::is_string_global(name, code);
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
    const KEYWORD: &[u8] = b" section \"";
    let quote =
        memchr::memchr_iter(b'"', definition).find(|&quote| definition[..=quote].ends_with(KEYWORD))?;
    let rest = &definition[quote + 1..];
    let name = &rest[..memchr::memchr(b'"', rest)?];
    (name != b"llvm.metadata").then(|| xxh3_64(name))
}

/// The back end makes calls to these by name, so one that the module defines gets them.
const LIBCALLS: &str = "memcpy memmove memset memcmp bcmp bzero sqrt sin cos tan pow exp exp2 log log2 log10 fma fmod fmin fmax floor ceil trunc rint round ldexp";

/// Whether a node is a module flag that only says how debug information is written.
fn is_debug_flag(definition: &[u8]) -> bool {
    let fields: Vec<&[u8]> = match definition.strip_prefix(b"!{i32 ") {
        Some(rest) => rest.split(|&byte| byte == b'"').collect(),
        None => return false,
    };
    let [
        behaviour,
        b"Dwarf Version" | b"Debug Info Version" | b"CodeView" | b"debug-info-assignment-tracking",
        value,
    ] = fields[..]
    else {
        return false;
    };
    behaviour.len() == "7, !".len() && !value.contains_str(b"!") && value.trim_ascii_end().ends_with(b"}")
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
        let mut llvm = Self {
            source,
            entities,
            places,
            functions: keys.len(),
            text,
            names: Names::default(),
            with_public_labels: HashSet::default(),
            uses_debug_types: false,
        };
        let mut cursor = source.cursor();
        let functions = numbered(steps)
            .filter_map(|(line, step)| Some((line + step.lines_before, step.function.as_ref()?)));
        for ((line, function), key) in functions.zip(keys) {
            let header_end = cursor.line_end(function.range.start)?.min(function.range.end);
            let header = cursor.slice(function.range.start..header_end)?;
            let linkage = header.trim_ascii_start()["define".len()..].trim_ascii_start();
            let is_libcall = || {
                LIBCALLS.split(' ').any(|it| {
                    key.as_bytes()
                        .strip_prefix(it.as_bytes())
                        .is_some_and(|rest| matches!(rest, b"" | b"f" | b"l"))
                })
            };
            let identity = if is_local(linkage) && (key.as_bytes().len() > 8 || !is_libcall()) {
                Identity::Internal
            } else {
                Identity::Fixed
            };
            llvm.names.insert(b'@', key.as_bytes(), Target::Entity(llvm.entities.len() as Id));
            let entity = Entity::new(Text::clone(key), UnitType::Function, identity, function.range.len());
            llvm.entities.push(Entity { sequence: section(header), ..entity });
            llvm.places.push(Place { range: function.range.clone(), line });
        }
        let mut brackets = Brackets::default();
        let mut open: Option<Place> = None;
        module_lines::for_each(source, steps, |line, text| {
            if open.is_none() && llvm.skip_debug_node(text) {
                return;
            }
            let code = brackets.read(text);
            let is_blank = code.trim_ascii_start().is_empty() || blank_length(text) == text.len();
            if open.is_none() && is_blank && !text.contains(&b'\r') {
                brackets = Brackets::default();
                return;
            }
            let place = open.take().unwrap_or(Place { range: llvm.text.len()..0, line });
            llvm.text.extend_from_slice(if place.line == line { text.trim_ascii_start() } else { text });
            llvm.text.push(b'\n');
            let place = Place { range: place.range.start..llvm.text.len(), ..place };
            if brackets.are_open() {
                open = Some(place);
            } else {
                brackets = Brackets::default();
                llvm.add(place);
            }
        })?;
        if let Some(place) = open {
            return Err(source.malformed(format!(
                "truncated or unclosed LLVM: what starts at line {} never ends",
                place.line
            )));
        }
        for at in memchr::memmem::find_iter(&llvm.text, b"blockaddress(@") {
            let name = &llvm.text[at + "blockaddress(@".len()..];
            if let Some(id) = llvm.names.entity(b'@', &name[..name_length(name)]) {
                llvm.with_public_labels.insert(id);
            }
        }
        Ok(llvm)
    }

    /// Debug information can be most of a module, and is noise, so it is only noted.
    fn skip_debug_node(&mut self, line: &[u8]) -> bool {
        let [b'!', rest @ ..] = line else { return line.starts_with(b"declare void @llvm.dbg.") };
        let (name, definition) = rest.split_at(name_length(rest));
        let definition = definition.strip_prefix(b" = ").unwrap_or_default();
        let is_node =
            definition.trim_prefix(b"distinct ").starts_with(b"!DI") && line.trim_ascii_end().ends_with(b")");
        let is_debug = (is_node || is_debug_flag(definition)) && !self.uses_debug_types;
        if is_debug {
            self.names.insert(b'!', name, Target::Debug);
        }
        is_debug || name == b"llvm.dbg.cu"
    }

    fn add(&mut self, place: Place) {
        let text = &self.text[place.range.clone()];
        let code = text.trim_prefix(b"attributes ").trim_ascii_start();
        let (sigil, mut name) = (
            code.first().copied().unwrap_or(0),
            &code[..code.len().min(1 + name_length(code.get(1..).unwrap_or_default()))],
        );
        let definition =
            code[name.len()..].trim_ascii_start().strip_prefix(b"=").unwrap_or_default().trim_ascii_start();
        let is_numbered = name.get(1).is_some_and(u8::is_ascii_digit);
        let mut defined = name.split_first().map(|(&sigil, name)| (sigil, name));
        let (unit_type, mut identity) = match sigil {
            b'@' => {
                name = &name[1..];
                (UnitType::Data, global_identity(name, definition))
            }
            b'%' => (UnitType::Module, Identity::Internal),
            // Whatever else is on its line must not be dropped with it.
            b'#' | b'!' if after_brackets(definition).is_some_and(|it| !it.is_empty()) => {
                (UnitType::Module, Identity::Fixed)
            }
            // An empty node is nothing but its identity, as a type id is.
            b'!' if definition.starts_with(b"distinct !{}") => (UnitType::Module, Identity::Addressed),
            b'#' => (UnitType::Module, Identity::Content),
            b'!' if is_numbered && definition.starts_with(b"distinct") => {
                (UnitType::Module, Identity::Distinct)
            }
            b'!' if is_numbered => (UnitType::Module, Identity::Content),
            _ => {
                let declared = function_name(code).filter(|_| code.starts_with(b"declare"));
                self.uses_debug_types |= declared
                    .is_some_and(|it| it.starts_with(b"llvm.preserve.") || it.starts_with(b"llvm.bpf."));
                defined = declared.map(|name| (b'@', name));
                let directive =
                    || &code[..code.iter().position(|byte| b"=\"\n".contains(byte)).unwrap_or(code.len())];
                name = declared.unwrap_or_else(|| {
                    if b"$!".contains(&sigil) { name } else { directive().trim_ascii_end() }
                });
                (UnitType::Module, if declared.is_some() { Identity::Declared } else { Identity::Fixed })
            }
        };
        // LLVM merges a second definition of an attribute group into the first.
        if defined.is_some_and(|(sigil, name)| {
            !self.names.insert(sigil, name, Target::Entity(self.entities.len() as Id))
        }) {
            identity = Identity::Fixed;
        }
        let entity = Entity::new(Text::decode(name), unit_type, identity, text.len());
        // `#pragma clang section` names a variable's section in an attribute.
        let has_attributes = || {
            definition
                .trim_ascii_end()
                .rsplit(|&byte| byte == b' ')
                .next()
                .is_some_and(|it| it.starts_with(b"#"))
        };
        let sequence = if name == b"module asm" {
            Some(0)
        } else {
            section(definition).or_else(|| has_attributes().then_some(1)).filter(|_| sigil == b'@')
        };
        self.entities.push(Entity { sequence, ..entity });
        self.places.push(place);
    }

    /// The text of an entity that is not a function.
    pub fn module_text(&self, id: Id) -> Option<&[u8]> {
        (id as usize >= self.functions).then(|| &self.text[self.places[id as usize].range.clone()])
    }

    pub fn source(&self) -> &'s Source<'s> {
        self.source
    }

    /// Each function or variable that an entity names, and whether it calls it there.
    pub fn uses(&self, cursor: &mut Cursor, id: Id) -> Result<Vec<(Id, bool)>> {
        let text = self.text(cursor, id)?;
        let used = memchr::memchr_iter(b'@', text).filter_map(|at| {
            let (name, rest) = text[at + 1..].split_at(name_length(&text[at + 1..]));
            Some((self.names.entity(b'@', name).filter(|&it| it != id)?, rest.starts_with(b"(")))
        });
        Ok(used.collect())
    }

    pub(super) fn text<'a>(&'a self, cursor: &'a mut Cursor, id: Id) -> Result<&'a [u8]> {
        self.module_text(id).map_or_else(|| cursor.slice(self.places[id as usize].range.clone()), Ok)
    }
}

impl Artifact for Llvm<'_> {
    type Scratch<'m>
        = Scratch<'m>
    where
        Self: 'm;

    const NOISE: &'static str = "only numbering, local names, comments or debug information differ";

    fn entities(&self) -> &[Entity] {
        &self.entities
    }

    fn scratch(&self) -> Self::Scratch<'_> {
        Scratch { cursor: self.source.cursor(), buffers: Buffers::default() }
    }

    fn normalize<'m>(
        &'m self,
        Scratch { cursor, buffers }: &mut Self::Scratch<'m>,
        id: Id,
        sink: &mut impl LinesSink,
    ) -> Result<()> {
        self.source.check_cancelled()?;
        let first_line = self.places[id as usize].line as u64;
        // In what is no LLVM at all, nothing is known to be a comment or a local.
        if let Some(foreign) = self.module_text(id).filter(|text| !is_llvm_line(text)) {
            sink.text(foreign.trim_ascii_end());
            sink.end_line(first_line);
            return Ok(());
        }
        let style = Style {
            is_function: (id as usize) < self.functions,
            is_fragment: false,
            has_public_labels: self.with_public_labels.contains(&id),
            first_line,
        };
        buffers.write(self.text(cursor, id)?, &self.names, id, style, sink);
        Ok(())
    }

    fn mentions<'m>(
        &'m self,
        scratch: &mut Self::Scratch<'m>,
        id: Id,
        other: &Self,
        search: Search,
        mut test: impl FnMut(Mention) -> bool,
    ) -> Result<bool> {
        let text = self.text(&mut scratch.cursor, id)?;
        let mut is_wanted = |at: usize| {
            let rest = &text[at + 1..];
            // A node's number may follow after white space or comments.
            if text[at] == b'!' && matches!(rest, [0..=b' ' | b';' | b'/', ..]) {
                return true;
            }
            let name = &rest[..name_length(rest)];
            let own = self.names.entity(text[at], name).map(Mention::Own);
            own.or_else(|| other.names.entity(text[at], name).map(Mention::Other)).is_some_and(&mut test)
        };
        Ok(match search {
            Search::Symbols => memchr::memchr_iter(b'@', text).any(is_wanted),
            _ => {
                memchr::memchr3_iter(b'@', b'!', b'#', text).any(&mut is_wanted)
                    || search == Search::Everything && memchr::memchr_iter(b'%', text).any(is_wanted)
                    || tokens::has_assembly(text)
            }
        })
    }
}
