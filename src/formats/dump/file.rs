//! Tells a dump's format, indexes it, and reads a snapshot's text.

use super::passes::{Contents, Pass, Snapshot};
use super::{addresses, banners, cfg, llvm, racket, turbofan};
use crate::base::bytes::{lossy, without_bom};
use crate::base::cursor::{Cursor, Reader};
use crate::base::error::{Cause, Error, Result};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::formats::compression::compressed;
use bstr::ByteSlice;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// Compilers may print warnings before the first pass.
const SNIFFED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Racket,
    /// Also V8's `turbo.cfg`.
    Dex2oat,
    Llvm,
    Turbofan,
}

impl Format {
    /// Looks further than `of`, for a dump that follows other output.
    pub fn after_warnings(source: &Source) -> Result<Option<Self>> {
        source.head(SNIFFED_BYTES).map(|head| Self::of(&head))
    }

    pub fn of(head: &[u8]) -> Option<Self> {
        let text = without_bom(head).trim_ascii_start();
        if let Some(object) = text.strip_prefix(b"{") {
            // V8 starts with the first of these. A tool that sorts keys leaves one of the others there.
            let keys = ["function", "phases", "bytecodeSources"];
            let first_key = object.trim_ascii_start().split(|&byte| byte == b'"').nth(1);
            let is_trace = keys.iter().any(|key| first_key == Some(key.as_bytes()));
            return is_trace.then_some(Self::Turbofan);
        } else if !text.contains_str(b"*** IR ")
            && !text.contains_str(b"linklet")
            && !text.contains_str(b"begin_compilation")
        {
            return None;
        }
        text.lines().find_map(|line| match line {
            b"begin_compilation" => Some(Self::Dex2oat),
            _ if banners::header(line).is_some() => Some(Self::Llvm),
            _ => racket::is_header(line).then_some(Self::Racket),
        })
    }
}

pub struct Dump {
    pub format: Format,
    pub contents: Contents,
    addresses: OnceLock<Result<addresses::Addresses>>,
}

impl Dump {
    pub fn read(source: &Source, asked: Option<Format>) -> Result<Self> {
        source.check_text(&source.head(SNIFFED_BYTES / 64)?)?;
        let format = match asked.or(Format::of(&source.head(SNIFFED_BYTES / 64)?)) {
            Some(format) => format,
            None => Format::after_warnings(source)?.ok_or_else(|| {
                compressed(source).unwrap_or_else(|| {
                    Cause::UnknownKind("is not a Racket, dex2oat, LLVM or TurboFan pass dump".into())
                        .of(&source.name)
                })
            })?,
        };
        let contents = match format {
            Format::Racket => racket::read(source)?,
            Format::Dex2oat => cfg::read(source)?,
            Format::Llvm => llvm::read(source)?,
            Format::Turbofan => turbofan::index::TraceIndex::read(source)?.contents(),
        };
        Ok(Self { format, contents, addresses: OnceLock::new() })
    }

    /// The numbers that V8 somewhere describes as addresses.
    pub fn addresses(&self, source: &Source) -> Result<&addresses::Addresses> {
        self.addresses.get_or_init(|| addresses::find(source)).as_ref().map_err(Error::clone)
    }

    pub fn all_functions(&self) -> impl Iterator<Item = &(Text, Vec<Pass>)> {
        self.contents.functions.iter().chain(&self.contents.unlisted)
    }

    /// Hands each line of a snapshot to `each`. With `whole`, nothing that may matter is left out.
    pub fn for_each_line(
        &self,
        cursor: &mut Cursor,
        snapshot: &Snapshot,
        whole: bool,
        each: impl FnMut(&[u8]),
    ) -> Result<()> {
        if self.format == Format::Turbofan {
            turbofan::text::render(cursor, snapshot.range.clone(), whole)?.as_bytes().lines().for_each(each);
            return Ok(());
        }
        let bytes = cursor.slice(snapshot.range.clone())?;
        match self.format {
            Format::Racket => racket::shown_lines(bytes).for_each(each),
            Format::Llvm if !whole => llvm::shown_lines(bytes, each),
            _ => bytes.lines().for_each(each),
        }
        Ok(())
    }

    /// For each method that dex2oat has disassembled, the bytecode offset behind each offset in its code.
    pub fn dex_pcs(&self, source: &Source) -> Result<Vec<(&Text, BTreeMap<u64, i64>)>> {
        if self.format == Format::Dex2oat { cfg::dex_pcs(&self.contents, source) } else { Ok(Vec::new()) }
    }

    /// The lines joined by newlines, or `None` if there are no lines.
    pub fn text(&self, cursor: &mut Cursor, snapshot: Option<&Snapshot>) -> Result<Option<String>> {
        let mut text = Vec::new();
        if let Some(snapshot) = snapshot {
            self.for_each_line(cursor, snapshot, false, |line| {
                text.extend_from_slice(line);
                text.push(b'\n');
            })?;
        }
        Ok(text.strip_suffix(b"\n").map(lossy))
    }
}
