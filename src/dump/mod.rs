//! Pass dumps: named units, each with a history of snapshots.
//!
//! Opening a dump only finds and hashes its snapshots. Their text is read again when asked for.

mod addresses;
pub mod cfg;
pub mod compare;
mod llvm;
mod noise;
mod other_text;
mod racket;
mod sections;
pub mod turbofan;

use crate::bytes::{contains, lines, lossy, without_bom};
use crate::error::{Error, Result};
use crate::source::{Cursor, Reader, Source};
use crate::text::Text;
use serde::Serialize;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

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
    pub fn of(head: &[u8]) -> Option<Self> {
        let text = without_bom(head).trim_ascii_start();
        if let Some(object) = text.strip_prefix(b"{") {
            // V8 starts with the first of these. A tool that sorts keys leaves one of the others there.
            let keys = ["function", "phases", "bytecodeSources"];
            let first_key = object.trim_ascii_start().split(|&byte| byte == b'"').nth(1);
            let is_trace = keys.iter().any(|key| first_key == Some(key.as_bytes()));
            return is_trace.then_some(Self::Turbofan);
        } else if !contains(text, b"*** IR ")
            && !contains(text, b"linklet")
            && !contains(text, b"begin_compilation")
        {
            return None;
        }
        lines(text).find_map(|line| match line {
            b"begin_compilation" => Some(Self::Dex2oat),
            _ if llvm::header(line).is_some() => Some(Self::Llvm),
            _ => racket::is_header(line).then_some(Self::Racket),
        })
    }
}

/// A function's text at one point.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub range: Range<usize>,
    pub hash: u128,
}

#[derive(Clone, Debug)]
pub struct Pass {
    pub name: Arc<str>,
    pub machine: bool,
    pub before: Option<Snapshot>,
    pub after: Option<Snapshot>,
    /// `before` was printed for this pass, or is the input, and is not just an earlier `after`.
    pub has_own_before: bool,
    pub changed: bool,
    /// The dump stops in this pass.
    pub incomplete: bool,
}

impl Pass {
    fn new(name: Arc<str>, before: Option<Snapshot>, after: Option<Snapshot>) -> Self {
        let changed = before.as_ref().map(|it| it.hash) != after.as_ref().map(|it| it.hash);
        Self { name, machine: false, before, after, has_own_before: false, changed, incomplete: false }
    }

    fn cut(self) -> Self {
        Self { after: None, changed: false, incomplete: true, ..self }
    }
}

#[derive(Default)]
pub struct Contents {
    pub functions: Vec<(Text, Vec<Pass>)>,
    /// Those that are compared but not listed, because they are usually the build tool's own.
    pub unlisted: Vec<(Text, Vec<Pass>)>,
    pub warnings: Vec<String>,
    pub truncated: bool,
}

impl Contents {
    fn note_cut(&mut self, place: impl std::fmt::Display) {
        self.truncated = true;
        self.warnings.push(format!("the dump is cut short {place}"));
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
        let sniff = |most| source.head(most).map(|head| Format::of(&head));
        let format = match asked.or(sniff(SNIFFED_BYTES / 64)?) {
            Some(format) => format,
            None => sniff(SNIFFED_BYTES)?.ok_or_else(|| {
                Error::new(
                    "ERR_UNKNOWN_KIND",
                    &source.name,
                    "is not a Racket, dex2oat, LLVM or TurboFan pass dump",
                )
            })?,
        };
        let contents = match format {
            Format::Racket => racket::read(source)?,
            Format::Dex2oat => cfg::read(source)?,
            Format::Llvm => llvm::read(source)?,
            Format::Turbofan => turbofan::layout::Layout::read(source)?.contents(),
        };
        Ok(Self { format, contents, addresses: OnceLock::new() })
    }

    /// The numbers that V8 somewhere describes as addresses.
    fn addresses(&self, source: &Source) -> Result<&addresses::Addresses> {
        self.addresses.get_or_init(|| addresses::find(source)).as_ref().map_err(Error::clone)
    }

    fn all_functions(&self) -> impl Iterator<Item = &(Text, Vec<Pass>)> {
        self.contents.functions.iter().chain(&self.contents.unlisted)
    }

    /// Hands each line of a snapshot to `each`. With `whole`, nothing that may matter is left out.
    fn for_each_line(
        &self,
        cursor: &mut Cursor,
        snapshot: &Snapshot,
        whole: bool,
        each: impl FnMut(&[u8]),
    ) -> Result<()> {
        if self.format == Format::Turbofan {
            lines(turbofan::text::render(cursor, snapshot.range.clone(), whole)?.as_bytes()).for_each(each);
            return Ok(());
        }
        let bytes = cursor.slice(snapshot.range.clone())?;
        match self.format {
            Format::Racket => racket::shown_lines(bytes).for_each(each),
            Format::Llvm if !whole => llvm::shown_lines(bytes, each),
            _ => lines(bytes).for_each(each),
        }
        Ok(())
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
