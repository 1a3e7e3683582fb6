//! Reads a source through a window, so that a file takes no more memory than that.

use super::bytes::count_newlines;
use super::error::Result;
use super::source::{Source, WINDOW};
use std::ops::Range;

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
    pub fn new(source: &'s Source<'s>) -> Self {
        Self { source, buffer: Vec::new(), held: 0..0 }
    }

    /// The source, for use while the cursor's bytes are borrowed.
    pub fn source_of(&self) -> &'s Source<'s> {
        self.source
    }

    fn refill(&mut self, at: usize, least: usize) -> Result<()> {
        // Reads that follow one another grow to a whole window; a jump reads little.
        let follows = at + WINDOW >= self.held.start && at <= self.held.end + WINDOW / 8;
        let ahead = if follows { (self.held.len() * 4).clamp(16 << 10, WINDOW) } else { 8 << 10 };
        let wanted = at..self.source.len().min(at + least.max(ahead));
        self.source.check_fits_in_memory(&wanted)?;
        if self.buffer.len() < wanted.len() {
            self.buffer = self.source.allocate(wanted.len())?;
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
        if at >= self.source.len() {
            return Ok(&[]);
        } else if let Some(bytes) = self.source.in_memory() {
            return Ok(&bytes[at..]);
        }
        if at < self.held.start || self.source.len().min(at + least.max(1)) > self.held.end {
            self.refill(at, least)?;
        }
        Ok(&self.buffer[at - self.held.start..self.held.len()])
    }
}

impl Source<'_> {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self)
    }

    /// The 1-based number of the line that holds byte `offset`.
    pub fn line_of(&self, offset: usize) -> Result<usize> {
        let mut line = 1;
        self.cursor().visit(0..offset, |bytes| line += count_newlines(bytes))?;
        Ok(line)
    }
}
