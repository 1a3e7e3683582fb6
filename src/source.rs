//! An input: bytes in memory or a file, read in windows.
//!
//! Files are read, never mapped: a mapped file that shrinks kills the process.

use crate::bytes::{BOM, common_prefix, count_newlines};
use crate::error::{Error, Result};
use crate::{limits, parallel};
use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Both sides' windows fit in a core's second-level cache.
pub const WINDOW: usize = 128 << 10;

/// Set from another thread to make every further read fail.
pub type Cancel = Arc<AtomicBool>;

pub struct Source<'a> {
    /// What error messages call this input.
    pub name: String,
    content: Content<'a>,
    len: usize,
    cancel: Option<Cancel>,
}

enum Content<'a> {
    Memory(Cow<'a, [u8]>),
    File(File),
}

impl<'a> Source<'a> {
    pub fn memory(name: &str, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self { name: name.into(), len: bytes.len(), content: Content::Memory(bytes), cancel: None }
    }

    pub fn open(path: &str) -> Result<Self> {
        let failed = |error| Error::io(path, &error);
        // Checked before opening, because opening a pipe waits for its writer.
        let kind = std::fs::metadata(path).map_err(failed)?.file_type();
        if kind.is_dir() {
            return Err(failed(io::ErrorKind::IsADirectory.into()));
        } else if !kind.is_file() {
            return Err(Error::new("EINVAL", path, "is not a regular file; save it to one first"));
        }
        let file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len() as usize;
        Ok(Self { name: path.into(), content: Content::File(file), len, cancel: None })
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
    pub fn path(&self) -> Option<&std::path::Path> {
        self.in_memory().is_none().then(|| self.name.as_ref())
    }

    pub fn in_memory(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Memory(bytes) => Some(bytes),
            Content::File(_) => None,
        }
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { source: self, buffer: Vec::new(), held: 0..0 }
    }

    pub fn malformed(&self, cause: impl Display) -> Error {
        Error::malformed(&self.name, cause)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        match &self.cancel {
            Some(cancel) if cancel.load(Ordering::Relaxed) => {
                Err(Error::new("ABORT_ERR", &self.name, "aborted"))
            }
            _ => Ok(()),
        }
    }

    fn check_fits_in_memory(&self, range: &Range<usize>) -> Result<()> {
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
            Content::File(file) => read_at(file, at as u64, buffer).map_err(|e| Error::io(&self.name, &e))?,
        }
        Ok(())
    }

    /// All of `range` at once.
    pub fn read(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        self.check_fits_in_memory(&range)?;
        if let Some(bytes) = self.in_memory() {
            return Ok(Cow::Borrowed(&bytes[range]));
        }
        let mut buffer = vec![0; range.len()];
        self.read_into(range.start, &mut buffer)?;
        Ok(Cow::Owned(buffer))
    }

    pub fn read_all(&self) -> Result<Cow<'_, [u8]>> {
        self.read(0..self.len)
    }

    /// The same input, in memory.
    pub fn loaded(&self) -> Result<Source<'_>> {
        Ok(Source::memory(&self.name, self.read_all()?).cancellable(self.cancel.clone()))
    }

    /// Up to `most` bytes from the start.
    pub fn head(&self, most: usize) -> Result<Cow<'_, [u8]>> {
        self.read(0..most.min(self.len))
    }

    /// Where text starts: after the byte order mark, if there is one.
    pub fn text_start(&self) -> Result<usize> {
        Ok(if *self.head(BOM.len())? == *BOM { BOM.len() } else { 0 })
    }

    /// The 1-based number of the line that holds byte `offset`.
    pub fn line_of(&self, offset: usize) -> Result<usize> {
        let mut line = 1;
        self.cursor().visit(0..offset, |bytes| line += count_newlines(bytes))?;
        Ok(line)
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

/// What scanners read through.
pub trait Reader {
    fn source(&self) -> &Source<'_>;

    /// Bytes from `at` on: at least `least` of them, unless the input ends first.
    fn chunk(&mut self, at: usize, least: usize) -> Result<&[u8]>;

    fn byte(&mut self, at: usize) -> Result<Option<u8>> {
        Ok(self.chunk(at, 1)?.first().copied())
    }

    fn slice(&mut self, range: Range<usize>) -> Result<&[u8]> {
        Ok(&self.chunk(range.start, range.len())?[..range.len()])
    }

    /// The first offset from `at` on that `find` picks out of a chunk, or the input's length.
    fn seek(&mut self, mut at: usize, mut find: impl FnMut(&[u8]) -> Option<usize>) -> Result<usize> {
        loop {
            let chunk = self.chunk(at, 1)?;
            match find(chunk) {
                Some(offset) => return Ok(at + offset),
                None if chunk.is_empty() => return Ok(at),
                None => at += chunk.len(),
            }
        }
    }

    fn line_end(&mut self, at: usize) -> Result<usize> {
        self.seek(at, |chunk| memchr::memchr(b'\n', chunk))
    }

    /// The first `needle` that starts inside `range`.
    fn find(&mut self, needle: &[u8], range: Range<usize>) -> Result<Option<usize>> {
        let finder = memchr::memmem::Finder::new(needle);
        let mut at = range.start;
        while at < range.end {
            let chunk = self.chunk(at, needle.len())?;
            let chunk = &chunk[..chunk.len().min(range.end - at + needle.len() - 1)];
            if let Some(offset) = finder.find(chunk) {
                return Ok(Some(at + offset));
            } else if chunk.len() < needle.len() {
                break;
            }
            at += chunk.len() + 1 - needle.len();
        }
        Ok(None)
    }

    /// Hands `range` to `each`, piece by piece.
    fn visit(&mut self, mut range: Range<usize>, mut each: impl FnMut(&[u8])) -> Result<()> {
        while !range.is_empty() {
            let chunk = self.chunk(range.start, 1)?;
            let piece = &chunk[..chunk.len().min(range.len())];
            assert!(!piece.is_empty(), "the range lies inside the input");
            each(piece);
            range.start += piece.len();
        }
        Ok(())
    }
}

/// One thread's window on a source.
pub struct Cursor<'s> {
    source: &'s Source<'s>,
    buffer: Vec<u8>,
    held: Range<usize>,
}

impl<'s> Cursor<'s> {
    /// The source, for use while the cursor's bytes are borrowed.
    pub fn source_of(&self) -> &'s Source<'s> {
        self.source
    }

    fn refill(&mut self, at: usize, least: usize) -> Result<()> {
        // Reads that follow one another grow to a whole window; a jump reads little.
        let follows = at + WINDOW >= self.held.start && at <= self.held.end + WINDOW / 8;
        let ahead = if follows { (self.held.len() * 4).clamp(16 << 10, WINDOW) } else { 8 << 10 };
        let wanted = at..self.source.len.min(at + least.max(ahead));
        self.source.check_fits_in_memory(&wanted)?;
        if self.buffer.len() < wanted.len() {
            self.buffer = vec![0; wanted.len()];
        }
        self.held = 0..0;
        self.source.read_into(at, &mut self.buffer[..wanted.len()])?;
        self.held = wanted;
        Ok(())
    }
}

impl Reader for Cursor<'_> {
    fn source(&self) -> &Source<'_> {
        self.source
    }

    #[inline]
    fn chunk(&mut self, at: usize, least: usize) -> Result<&[u8]> {
        if at >= self.source.len {
            return Ok(&[]);
        } else if let Some(bytes) = self.source.in_memory() {
            return Ok(&bytes[at..]);
        }
        if at < self.held.start || self.source.len.min(at + least.max(1)) > self.held.end {
            self.refill(at, least)?;
        }
        Ok(&self.buffer[at - self.held.start..self.held.len()])
    }
}

/// How many bytes, up to `most`, the two inputs share from the offsets `at` on.
pub fn shared_length([a, b]: [&mut Cursor; 2], at: [usize; 2], most: usize) -> Result<usize> {
    let mut shared = 0;
    while shared < most {
        let (x, y) = (a.chunk(at[0] + shared, 1)?, b.chunk(at[1] + shared, 1)?);
        let length = x.len().min(y.len()).min(most - shared);
        let equal = common_prefix(&x[..length], &y[..length]);
        shared += equal;
        if equal < length || length == 0 {
            break;
        }
    }
    Ok(shared)
}

/// The offset of the first differing byte, or the shorter length; `None` for equal inputs.
pub fn first_difference(sources: [&Source; 2]) -> Result<Option<usize>> {
    const STRIDE: usize = 1 << 20;
    let length = sources[0].len.min(sources[1].len);
    // Most differences lie near the start, and are found before a second thread has woken.
    let head = length.min(WINDOW);
    let shared = shared_length(sources.map(Source::cursor).each_mut(), [0; 2], head)?;
    if shared < head {
        return Ok(Some(shared));
    }
    let earliest = AtomicUsize::new(length);
    let search = |cursors: &mut [Cursor; 2], index: usize| {
        let at = head + index * STRIDE;
        let most = STRIDE.min(earliest.load(Ordering::Relaxed).saturating_sub(at));
        let shared = shared_length(cursors.each_mut(), [at; 2], most)?;
        if shared < most {
            earliest.fetch_min(at + shared, Ordering::Relaxed);
        }
        Ok(())
    };
    let (strides, threads) = ((length - head).div_ceil(STRIDE), parallel::threads_for(length / 4));
    let searches = parallel::map_with(strides, threads, || sources.map(Source::cursor), search);
    searches.into_iter().collect::<Result<()>>()?;
    let offset = earliest.into_inner();
    Ok((offset < length || sources[0].len != sources[1].len).then_some(offset))
}

pub fn are_equal(sources: [&Source; 2]) -> Result<bool> {
    Ok(sources[0].len == sources[1].len && first_difference(sources)?.is_none())
}
