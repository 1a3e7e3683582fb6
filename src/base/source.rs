//! An input: bytes in memory or a file, read in windows.
//!
//! Files are read, never mapped: a mapped file that shrinks kills the process.

use super::bytes::BOM;
use super::error::{Cause, Error, Result};
use super::limits;
use memmap2::MmapMut;
use rayon::prelude::*;
use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Both sides' windows fit in a core's second-level cache.
pub const WINDOW: usize = 128 << 10;

/// Reading such a file whole costs less than reading its parts again and again.
const SMALL_FILE: usize = 2 * WINDOW;

const HUGE_PAGE: usize = 2 << 20;

/// Set from another thread to make every further read fail.
pub type Cancel = Arc<AtomicBool>;

pub struct Source<'a> {
    /// What error messages call this input.
    pub name: String,
    content: Content<'a>,
    len: usize,
    /// Its name is its path.
    is_file: bool,
    cancel: Option<Cancel>,
}

enum Content<'a> {
    Memory(Cow<'a, [u8]>),
    /// Anonymous memory, which no file backs.
    Large(MmapMut),
    File(File),
}

impl<'a> Source<'a> {
    pub fn memory(name: &str, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self {
            name: name.into(),
            len: bytes.len(),
            content: Content::Memory(bytes),
            is_file: false,
            cancel: None,
        }
    }

    /// Opens a file, and reads it now if it is small, or does not tell its size, as those in `/proc` do not.
    pub fn open(path: &Path) -> Result<Self> {
        let source = Self::open_sized(path)?;
        if (1..=SMALL_FILE).contains(&source.len) {
            return source.copied();
        }
        let path = &source.name;
        let (Content::File(file), 0) = (&source.content, source.len) else { return Ok(source) };
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut io::Read::take(file, limits::UNSIZED_FILE as u64 + 1), &mut bytes)
            .map_err(|error| Error::io(path, error))?;
        if bytes.len() > limits::UNSIZED_FILE {
            return Err(Error::past_limit(path, "it tells no size, and is longer than the limit of 256 MiB"));
        }
        Ok(Self::memory(path, bytes))
    }

    /// Opens a file, and believes the size that it tells.
    pub fn open_sized(place: &Path) -> Result<Self> {
        let path = &*place.to_string_lossy();
        let failed = |error| Error::io(path, error);
        // Checked before opening, because opening a pipe waits for its writer.
        let kind = std::fs::metadata(place).map_err(failed)?.file_type();
        if kind.is_dir() {
            return Err(Cause::IsDirectory.of(path));
        } else if !kind.is_file() {
            return Err(Cause::NotRegularFile.of(path));
        }
        let file = File::open(place).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len() as usize;
        Ok(Self { name: path.into(), content: Content::File(file), len, is_file: true, cancel: None })
    }

    pub fn cancellable(self, cancel: Option<Cancel>) -> Self {
        Self { cancel, ..self }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The file's path, unless this is bytes.
    pub fn path(&self) -> Option<&Path> {
        self.is_file.then(|| self.name.as_ref())
    }

    pub fn in_memory(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Memory(bytes) => Some(bytes),
            Content::Large(bytes) => Some(bytes),
            Content::File(_) => None,
        }
    }

    pub fn malformed(&self, cause: impl Display) -> Error {
        Cause::Malformed(cause.to_string()).of(&self.name)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        match &self.cancel {
            Some(cancel) if cancel.load(Ordering::Relaxed) => Err(Cause::Aborted.of(&self.name)),
            _ => Ok(()),
        }
    }

    pub fn check_fits_in_memory(&self, range: &Range<usize>) -> Result<()> {
        if range.len() <= limits::UNIT_BYTES {
            return Ok(());
        }
        let cause = format!("the unit at byte {} is larger than the limit of 2 GiB", range.start);
        Err(Error::past_limit(&self.name, cause))
    }

    pub fn read_into(&self, at: usize, buffer: &mut [u8]) -> Result<()> {
        self.check_cancelled()?;
        match &self.content {
            Content::Memory(bytes) => buffer.copy_from_slice(&bytes[at..at + buffer.len()]),
            Content::Large(bytes) => buffer.copy_from_slice(&bytes[at..at + buffer.len()]),
            Content::File(file) => read_at(file, at as u64, buffer).map_err(|e| Error::io(&self.name, e))?,
        }
        Ok(())
    }

    /// Zeros to read into. Where there is no room, that is an error and does not end the process.
    pub(super) fn allocate(&self, length: usize) -> Result<Vec<u8>> {
        bytemuck::try_zeroed_vec(length).map_err(|()| Cause::OutOfMemory.of(&self.name))
    }

    /// All of `range` at once.
    pub fn read(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        self.check_fits_in_memory(&range)?;
        if let Some(bytes) = self.in_memory() {
            return Ok(Cow::Borrowed(&bytes[range]));
        }
        let mut buffer = self.allocate(range.len())?;
        self.read_into(range.start, &mut buffer)?;
        Ok(Cow::Owned(buffer))
    }

    pub fn read_all(&self) -> Result<Cow<'_, [u8]>> {
        self.read(0..self.len)
    }

    /// The same input, in memory.
    pub fn loaded(&self) -> Result<Source<'_>> {
        self.check_fits_in_memory(&(0..self.len))?;
        let borrowed = |bytes| Ok(Source::memory(&self.name, bytes).cancellable(self.cancel.clone()));
        self.in_memory().map_or_else(|| self.copied(), borrowed)
    }

    /// The same input, in memory of its own.
    pub fn copied(&self) -> Result<Source<'static>> {
        self.copied_but(&[])
    }

    /// The same with zeros in the `skipped` ranges, which are in order and apart. Those take no memory.
    pub fn copied_but(&self, skipped: &[Range<usize>]) -> Result<Source<'static>> {
        let content = if self.len < HUGE_PAGE && skipped.is_empty() {
            Content::Memory(self.read_all()?.into_owned().into())
        } else {
            let mut memory = MmapMut::map_anon(self.len).map_err(|error| Error::io(&self.name, error))?;
            let mut start = 0;
            for next in skipped.iter().cloned().chain(std::iter::once(self.len..self.len)) {
                let own = std::mem::replace(&mut start, next.end)..next.start;
                if own.len() < HUGE_PAGE {
                    self.read_into(own.start, &mut memory[own])?;
                    continue;
                }
                // Touching new memory costs more than copying does. Huge pages, if there are any, help.
                #[cfg(target_os = "linux")]
                let _ = memory.advise_range(memmap2::Advice::HugePage, own.start, own.len());
                let pages = memory[own.clone()].par_chunks_mut(HUGE_PAGE).enumerate();
                pages.try_for_each(|(index, page)| self.read_into(own.start + index * HUGE_PAGE, page))?;
            }
            Content::Large(memory)
        };
        Ok(Source {
            name: self.name.clone(),
            content,
            len: self.len,
            is_file: self.is_file,
            cancel: self.cancel.clone(),
        })
    }

    /// Up to `most` bytes from the start.
    pub fn head(&self, most: usize) -> Result<Cow<'_, [u8]>> {
        self.read(0..most.min(self.len))
    }

    /// Refuses text that no compiler writes, but a shell or an editor may. `head` is its start.
    pub fn check_text(&self, head: &[u8]) -> Result<()> {
        let has_lone_crs = !head.contains(&b'\n') && memchr::memchr_iter(b'\r', head).nth(1).is_some();
        let cause = match head {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "this is UTF-16 text; save it as UTF-8",
            [first, ..] if has_lone_crs && *first != b'{' => {
                "its lines end in CR alone; save it with LF or CRLF"
            }
            _ => return Ok(()),
        };
        Err(Cause::UnknownKind(cause.into()).of(&self.name))
    }

    /// Where text starts: after the byte order mark, if there is one.
    pub fn text_start(&self) -> Result<usize> {
        Ok(if *self.head(BOM.len())? == *BOM { BOM.len() } else { 0 })
    }
}

#[cfg(unix)]
fn read_at(file: &File, at: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, at)
}

#[cfg(windows)]
fn read_at(file: &File, at: u64, buffer: &mut [u8]) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[filled..], at + filled as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => filled += count,
        }
    }
    Ok(())
}
