//! A module's sections, read into a list of parts.

use crate::base::error::Result;
use crate::base::source::Source;
use crate::model::entity::{Entity, Id, Identity, UnitType};
use foldhash::HashMap;
use std::ops::Range;
use wasmparser::{
    CompositeInnerType, DataKind, ElementItems, ElementKind, Encoding, ExternalKind, KnownCustom, Linking,
    Name, Operator, OperatorsReader, Parser, Payload, SymbolInfo, TableInit, TypeRef,
};

/// Only tools read these custom sections.
const DEBUG_OR_STAMP: [&str; 5] = ["name", ".debug", "sourceMappingURL", "external_debug_info", "build_id"];

#[derive(Clone)]
pub enum Piece<'a> {
    Text(String),
    Function(u32),
    Global(u32),
    Type(u32),
    AllTypes,
    Code(OperatorsReader<'a>),
    Bytes(&'a [u8]),
    EndLine,
}

pub struct Part<'a> {
    pub pieces: Vec<Piece<'a>>,
    /// Its bytes in the file, for a function, a global or a data segment.
    pub range: Range<usize>,
}

pub struct Segment<'a> {
    pub id: Id,
    /// `None` unless it is loaded at a constant address.
    pub address: Option<u32>,
    pub bytes: &'a [u8],
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub address: usize,
    pub size: usize,
    pub is_global: bool,
}

#[derive(Default)]
pub struct Module<'a> {
    /// What error messages call it.
    pub name: &'a str,
    pub file: &'a [u8],
    pub entities: Vec<Entity>,
    pub parts: Vec<Part<'a>>,
    /// The entity at each index.
    pub functions: Vec<Id>,
    pub globals: Vec<Id>,
    pub types: Vec<Id>,
    /// The tables that it defines with their least and largest sizes, and whether an export or an element segment names any table.
    pub tables: Vec<(Id, u64, Option<u64>)>,
    pub names_tables: bool,
    pub all_types: Option<Id>,
    pub segments: Vec<Segment<'a>>,
    pub sections: Vec<(String, Range<usize>)>,
    /// The functions and globals that have no name yet.
    pub nameless: Vec<Id>,
    /// The address in the other side's memory of what lies at each address in this one's.
    pub moved: HashMap<u32, u32>,
    /// The function whose body comes next.
    next_body: usize,
    names: HashMap<Id, &'a str>,
}

pub fn is_module(head: &[u8]) -> bool {
    head.starts_with(b"\0asm")
}

fn text(value: impl std::fmt::Debug) -> Piece<'static> {
    Piece::Text(format!("{value:?} "))
}

/// A type's text may hold the index of another.
fn typed(value: impl std::fmt::Debug) -> [Piece<'static>; 2] {
    let text = format!("{value:?} ");
    let needs = if text.contains("module") || text.contains("Module") {
        Piece::AllTypes
    } else {
        Piece::Text(String::new())
    };
    [Piece::Text(text), needs]
}

impl<'a> Module<'a> {
    /// `source` is in memory.
    pub fn read(source: &'a Source) -> Result<Self> {
        Self::read_bytes(source, source.in_memory().expect("binaries are explained from memory"))
    }

    /// `file` is the bytes of `source`.
    pub fn read_bytes(source: &'a Source, file: &'a [u8]) -> Result<Self> {
        let mut module = Self { name: &source.name, file, ..Self::default() };
        for payload in Parser::new(0).parse_all(module.file) {
            if matches!(payload, Ok(Payload::Version { encoding: Encoding::Component, .. })) {
                return Err(source.malformed("this is a WebAssembly component; only core modules are read"));
            }
            payload
                .and_then(|it| module.read_section(it))
                .map_err(|error| source.malformed(format!("truncated or damaged binary: {error}")))?;
        }
        module.nameless.retain(|id| !module.names.contains_key(id));
        for (&id, &name) in module
            .names
            .iter()
            .filter(|(id, _)| module.entities[**id as usize].identity != Identity::Declared)
            .collect::<Vec<_>>()
        {
            let entity = &mut module.entities[id as usize];
            (entity.name, entity.key) = (name.into(), name.into());
        }
        Ok(module)
    }

    fn add(
        &mut self,
        name: &str,
        unit_type: UnitType,
        identity: Identity,
        pieces: impl IntoIterator<Item = Piece<'a>>,
    ) -> Id {
        self.entities.push(Entity::new(name.into(), unit_type, identity, 0));
        self.parts.push(Part { pieces: pieces.into_iter().collect(), range: 0..0 });
        self.entities.len() as Id - 1
    }

    /// Tables, memories, tags and segments are known by their indexes, so their order counts.
    fn add_fixed(&mut self, name: &str, pieces: impl IntoIterator<Item = Piece<'a>>) -> Id {
        self.add(name, UnitType::Module, Identity::Fixed, pieces)
    }

    fn place(&mut self, id: Id, range: Range<u64>) {
        self.parts[id as usize].range = range.start as usize..range.end as usize;
        self.entities[id as usize].size = (range.end - range.start) as usize;
    }

    fn read_section(&mut self, payload: Payload<'a>) -> wasmparser::Result<()> {
        const NAMES: [&str; 14] = [
            "",
            "type",
            "import",
            "function",
            "table",
            "memory",
            "global",
            "export",
            "start",
            "element",
            "code",
            "data",
            "data count",
            "tag",
        ];
        if let Some((id, range)) = payload.as_section() {
            let name = if let Payload::CustomSection(it) = &payload {
                it.name()
            } else {
                NAMES.get(usize::from(id)).unwrap_or(&"unknown")
            };
            self.sections.push((name.into(), range.start as usize..self.file.len().min(range.end as usize)));
        }
        match payload {
            Payload::Version { num, .. } => _ = self.add_fixed("version", [text(num)]),
            Payload::TypeSection(groups) => {
                let range = groups.range();
                self.all_types = Some(self.add(
                    "types",
                    UnitType::Module,
                    Identity::Content,
                    [Piece::Bytes(&self.file[range.start as usize..range.end as usize])],
                ));
                for group in groups {
                    let group = group?;
                    for own in group.types() {
                        let is_plain = matches!(own.composite_type.inner, CompositeInnerType::Func(_))
                            && !group.is_explicit_rec_group()
                            && own.is_final;
                        let index = (!is_plain).then(|| [text(self.types.len()), Piece::AllTypes]);
                        let id = self.add(
                            "type",
                            UnitType::Module,
                            Identity::Content,
                            typed(format_args!("{own}")).into_iter().chain(index.into_iter().flatten()),
                        );
                        self.types.push(id);
                    }
                }
            }
            Payload::ImportSection(imports) => {
                let mut others = 0;
                for import in imports.into_imports() {
                    let import = import?;
                    let (name, origin) =
                        (format!("{}.{}", import.module, import.name), text((import.module, import.name)));
                    match import.ty {
                        TypeRef::Func(index) => {
                            let id = self.add(
                                &name,
                                UnitType::Module,
                                Identity::Declared,
                                [origin, Piece::Type(index)],
                            );
                            self.functions.push(id);
                        }
                        TypeRef::Global(own) => {
                            let id = self.add(
                                &name,
                                UnitType::Module,
                                Identity::Declared,
                                [origin].into_iter().chain(typed(own)),
                            );
                            self.globals.push(id);
                        }
                        own => {
                            let uses_types = matches!(own, TypeRef::Tag(_) | TypeRef::FuncExact(_))
                                .then_some(Piece::AllTypes);
                            let id = self.add_fixed(
                                &name,
                                [origin, text(others)].into_iter().chain(typed(own)).chain(uses_types),
                            );
                            self.functions.extend(matches!(own, TypeRef::FuncExact(_)).then_some(id));
                            others += 1;
                        }
                    }
                }
                self.next_body = self.functions.len();
            }
            Payload::FunctionSection(types) => {
                for index in types {
                    let id = self.add(
                        "<function>",
                        UnitType::Function,
                        Identity::Internal,
                        [Piece::Type(index?), Piece::EndLine],
                    );
                    self.functions.push(id);
                    self.nameless.push(id);
                }
            }
            Payload::CodeSectionEntry(body) => {
                // The parser has checked that there are as many bodies as functions.
                let Some(&id) = self.functions.get(self.next_body) else { return Ok(()) };
                self.next_body += 1;
                self.place(id, body.range());
                let pieces = &mut self.parts[id as usize].pieces;
                for local in body.get_locals_reader()? {
                    let (count, own) = local?;
                    pieces.extend(
                        typed(format_args!("{count} locals of {own}")).into_iter().chain([Piece::EndLine]),
                    );
                }
                pieces.push(Piece::Code(body.get_operators_reader()?));
            }
            Payload::GlobalSection(globals) => {
                for global in globals.into_iter_with_offsets() {
                    let (start, global) = global?;
                    let code = global.init_expr.get_operators_reader();
                    let id = self.add(
                        "<global>",
                        UnitType::Data,
                        Identity::Internal,
                        typed(global.ty).into_iter().chain([Piece::EndLine, Piece::Code(code)]),
                    );
                    self.place(id, start..global.init_expr.get_binary_reader().range().end);
                    self.globals.push(id);
                }
            }
            Payload::TableSection(tables) => {
                for (index, table) in tables.into_iter().enumerate() {
                    let table = table?;
                    let code = if let TableInit::Expr(code) = table.init {
                        Some(Piece::Code(code.get_operators_reader()))
                    } else {
                        None
                    };
                    let id =
                        self.add_fixed(&format!("table {index}"), typed(table.ty).into_iter().chain(code));
                    self.tables.push((id, table.ty.initial, table.ty.maximum));
                }
            }
            Payload::MemorySection(memories) => {
                for (index, memory) in memories.into_iter().enumerate() {
                    self.add_fixed(&format!("memory {index}"), [text(memory?)]);
                }
            }
            Payload::TagSection(tags) => {
                for (index, tag) in tags.into_iter().enumerate() {
                    self.add_fixed(&format!("tag {index}"), [Piece::Type(tag?.func_type_idx)]);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    self.names_tables |= export.kind == ExternalKind::Table;
                    let (piece, id) = match export.kind {
                        ExternalKind::Func => {
                            (Piece::Function(export.index), self.functions.get(export.index as usize))
                        }
                        ExternalKind::Global => {
                            (Piece::Global(export.index), self.globals.get(export.index as usize))
                        }
                        kind => (text((kind, export.index)), None),
                    };
                    id.into_iter().for_each(|&id| _ = self.names.entry(id).or_insert(export.name));
                    self.add_fixed(&format!("export {}", export.name), [piece]);
                }
            }
            Payload::StartSection { func, .. } => _ = self.add_fixed("start", [Piece::Function(func)]),
            Payload::ElementSection(elements) => {
                self.names_tables = true;
                for (index, element) in elements.into_iter().enumerate() {
                    let element = element?;
                    let mut pieces = match element.kind {
                        ElementKind::Passive => vec![text("passive"), Piece::EndLine],
                        ElementKind::Declared => vec![text("declared"), Piece::EndLine],
                        ElementKind::Active { table_index, offset_expr } => vec![
                            text(("table", table_index.unwrap_or(0))),
                            Piece::EndLine,
                            Piece::Code(offset_expr.get_operators_reader()),
                        ],
                    };
                    match element.items {
                        ElementItems::Functions(items) => items.into_iter().try_for_each(|it| {
                            it.map(|it| pieces.extend([Piece::Function(it), Piece::EndLine]))
                        })?,
                        ElementItems::Expressions(own, items) => {
                            pieces.extend(typed(own));
                            items.into_iter().try_for_each(|it| {
                                it.map(|it| pieces.push(Piece::Code(it.get_operators_reader())))
                            })?;
                        }
                    }
                    self.add_fixed(&format!("elements {index}"), pieces);
                }
            }
            Payload::DataSection(segments) => {
                for (index, segment) in segments.into_iter().enumerate() {
                    let segment = segment?;
                    let (mut pieces, mut address) = (vec![text(format_args!("segment {index}"))], None);
                    if let DataKind::Active { memory_index, offset_expr } = segment.kind {
                        let code = offset_expr.get_operators_reader();
                        address = if let Ok(Operator::I32Const { value }) = code.clone().read() {
                            Some(value as u32)
                        } else {
                            None
                        };
                        pieces.extend([
                            text(format_args!("of memory {memory_index}")),
                            Piece::EndLine,
                            Piece::Code(code),
                        ]);
                    }
                    pieces.push(Piece::Bytes(segment.data));
                    let id = self.add(&format!("data {index}"), UnitType::Data, Identity::Internal, pieces);
                    self.place(id, segment.range);
                    self.segments.push(Segment { id, address, bytes: segment.data });
                }
            }
            Payload::CustomSection(section) => {
                // A damaged list of names only leaves things nameless.
                let _ = self.read_names(section.as_known());
                if !DEBUG_OR_STAMP.iter().any(|&it| {
                    section
                        .name()
                        .trim_start_matches("reloc.")
                        .strip_prefix(it)
                        .is_some_and(|rest| rest.is_empty() || it == ".debug")
                }) {
                    let id = self
                        .add_fixed(&format!("section {}", section.name()), [Piece::Bytes(section.data())]);
                    self.entities[id as usize].unproven = Some("a custom section differs");
                }
            }
            Payload::UnknownSection { id, contents, .. } => {
                _ = self.add_fixed(&format!("section {id}"), [Piece::Bytes(contents)])
            }
            // These only count what follows.
            _ => {}
        }
        Ok(())
    }

    fn read_names(&mut self, section: KnownCustom<'a>) -> wasmparser::Result<()> {
        let segments: Vec<Id> = self.segments.iter().map(|it| it.id).collect();
        let mut name = |ids: &[Id], index: u32, name: &'a str| {
            self.names.extend(ids.get(index as usize).map(|&id| (id, name)))
        };
        match section {
            KnownCustom::Name(lists) => {
                for list in lists {
                    let (ids, names) = match list? {
                        Name::Function(names) => (&self.functions, names),
                        Name::Global(names) => (&self.globals, names),
                        Name::Data(names) => (&segments, names),
                        _ => continue,
                    };
                    names.into_iter().try_for_each(|it| it.map(|it| name(ids, it.index, it.name)))?;
                }
            }
            KnownCustom::Linking(parts) => {
                for part in parts {
                    let Linking::SymbolTable(symbols) = part? else { continue };
                    for symbol in symbols {
                        if let SymbolInfo::Func { index, name: Some(own), .. } = symbol? {
                            name(&self.functions, index, own);
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The data segments and globals that have names. A global's address is its place in the file.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'a>> {
        let segments =
            self.segments.iter().map(|it| (it.id, it.address.unwrap_or(0) as usize, it.bytes.len(), false));
        let globals = self
            .globals
            .iter()
            .map(|&id| (id, &self.parts[id as usize].range))
            .filter(|(_, range)| !range.is_empty());
        segments.chain(globals.map(|(id, range)| (id, range.start, range.len(), true))).filter_map(
            |(id, address, size, is_global)| {
                Some(Variable { name: self.names.get(&id)?, address, size, is_global })
            },
        )
    }

    /// What memory holds from an address to the end of its segment.
    pub fn memory(&self, address: u32) -> &'a [u8] {
        let inside = |segment: &Segment<'a>| {
            segment.bytes.get(address.checked_sub(segment.address?)? as usize..).filter(|it| !it.is_empty())
        };
        self.segments.iter().take(16).find_map(inside).unwrap_or_default()
    }
}
