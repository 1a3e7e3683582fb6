//! Lets `object` read a [`Source`], and finds the object files inside archives and fat files.

use crate::base::bytes::lossy;
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, MachOFatFile};
use object::read::{ReadCache, ReadCacheOps};
use object::{FileKind, ReadRef};
use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

type Read<T> = std::result::Result<T, ()>;

/// A source, with the parts of it that `object` has asked for if it is a file.
pub struct Container<'s> {
    pub source: &'s Source<'s>,
    cache: ReadCache<Stream<'s>>,
    /// The part of each string table that is in the cache.
    string_tables: RefCell<Vec<Range<u64>>>,
    failure: Arc<OnceLock<Error>>,
}

struct Stream<'s> {
    source: &'s Source<'s>,
    position: u64,
    /// `object` drops the cause of a failed read, so it is kept here.
    failure: Arc<OnceLock<Error>>,
}

impl ReadCacheOps for Stream<'_> {
    fn len(&mut self) -> Read<u64> {
        Ok(self.source.len() as u64)
    }

    fn seek(&mut self, position: u64) -> Read<u64> {
        self.position = position;
        Ok(position)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Read<usize> {
        let count = buffer.len().min(self.source.len().saturating_sub(self.position as usize));
        self.read_exact(&mut buffer[..count]).map(|()| count)
    }

    fn read_exact(&mut self, buffer: &mut [u8]) -> Read<()> {
        self.source
            .read_into(self.position as usize, buffer)
            .map_err(|error| drop(self.failure.set(error)))?;
        self.position += buffer.len() as u64;
        Ok(())
    }
}

/// The bytes of one object file, or of the whole container.
#[derive(Clone, Copy)]
pub struct Data<'a, 's> {
    container: &'a Container<'s>,
    pub offset: u64,
    pub size: u64,
}

pub type File<'a, 's> = object::File<'a, Data<'a, 's>>;

/// An object file or an executable.
pub struct Member<'a, 's> {
    /// Empty for a file that is no archive and is not fat.
    pub name: String,
    pub data: Data<'a, 's>,
    pub file: File<'a, 's>,
}

impl<'s> Container<'s> {
    pub fn new(source: &'s Source<'s>) -> Self {
        let failure = Arc::default();
        let cache = ReadCache::new(Stream { source, position: 0, failure: Arc::clone(&failure) });
        Self { source, cache, string_tables: RefCell::default(), failure }
    }

    pub fn data(&self) -> Data<'_, 's> {
        Data { container: self, offset: 0, size: self.source.len() as u64 }
    }

    /// Fails if a read did, whatever `object` made of that.
    pub fn check_reads(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        let damage = || self.source.malformed(format!("truncated or damaged binary: {cause}"));
        self.check_reads().err().unwrap_or_else(damage)
    }

    pub fn members(&self) -> Result<Vec<Member<'_, 's>>> {
        let slices = match FileKind::parse(self.data()) {
            Ok(FileKind::MachOFat32) => self.fat_slices::<object::macho::FatArch32>()?,
            Ok(FileKind::MachOFat64) => self.fat_slices::<object::macho::FatArch64>()?,
            _ => vec![(String::new(), self.data())],
        };
        let mut members = Vec::new();
        for (name, data) in slices {
            match data.read_bytes_at(0, 8) {
                Ok(b"!<arch>\n") => self.archive_members(&name, data, &mut members)?,
                Ok(b"!<thin>\n") => {
                    return Err(self
                        .source
                        .malformed("a thin archive only names its members; give it as a path"));
                }
                _ => members.push(self.member(name, data)?),
            }
        }
        Ok(members)
    }

    fn member<'a>(&'a self, name: String, data: Data<'a, 's>) -> Result<Member<'a, 's>> {
        let place = if name.is_empty() { String::new() } else { format!(" in {name}") };
        let file = File::parse(data).map_err(|error| self.damaged(format!("{error}{place}")))?;
        Ok(Member { name, data, file })
    }

    fn fat_slices<Arch: FatArch>(&self) -> Result<Vec<(String, Data<'_, 's>)>> {
        let fat = MachOFatFile::<Arch>::parse(self.data()).map_err(|error| self.damaged(error))?;
        let slice = |arch: &Arch| {
            let name = format!("{:?}", arch.architecture()).to_lowercase();
            Ok((name, self.data().part(arch.file_range())?))
        };
        fat.arches().iter().map(slice).collect()
    }

    fn archive_members<'a>(
        &'a self,
        slice: &str,
        data: Data<'a, 's>,
        members: &mut Vec<Member<'a, 's>>,
    ) -> Result<()> {
        for member in ArchiveFile::parse(data).map_err(|error| self.damaged(error))?.members() {
            let member = member.map_err(|error| self.damaged(error))?;
            let name = format!("{slice}{}{}", if slice.is_empty() { "" } else { "/" }, lossy(member.name()));
            let data = data.part(member.file_range())?;
            crate::formats::bitcode::reject_bitcode(
                self.source,
                data.read_bytes_at(0, 4).unwrap_or_default(),
            )?;
            // Archives also hold import stubs and metadata, which define nothing.
            if FileKind::parse(data).is_ok_and(|kind| kind != FileKind::CoffImport) {
                members.push(self.member(name, data)?);
            }
        }
        Ok(())
    }

    /// The bytes of `range`, which ends where a string table does. Files read the table in bulk.
    fn rest_of_table(&self, range: Range<u64>) -> Read<&[u8]> {
        let mut tables = self.string_tables.borrow_mut();
        let held =
            match tables.iter().rev().take(8).find(|held| held.end == range.end && held.start <= range.start)
            {
                Some(held) => held.clone(),
                None => {
                    let size = (range.end - range.start).saturating_mul(2).max(4096);
                    tables.push(range.end.saturating_sub(size)..range.end);
                    range.end.saturating_sub(size)..range.end
                }
            };
        let table = self.cache.read_bytes_at(held.start, held.end - held.start)?;
        Ok(&table[(range.start - held.start) as usize..])
    }
}

impl Data<'_, '_> {
    fn part(self, (offset, size): (u64, u64)) -> Result<Self> {
        let range =
            self.locate(offset, size).map_err(|()| self.container.damaged("a member lies past the end"))?;
        Ok(Self { offset: range.start, size, ..self })
    }

    fn locate(self, offset: u64, size: u64) -> Read<Range<u64>> {
        let end = offset.checked_add(size).filter(|&end| end <= self.size).ok_or(())?;
        Ok(self.offset + offset..self.offset + end)
    }
}

impl<'a> ReadRef<'a> for Data<'a, '_> {
    fn len(self) -> Read<u64> {
        Ok(self.size)
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Read<&'a [u8]> {
        if size == 0 {
            return Ok(&[]);
        }
        let range = self.locate(offset, size)?;
        match self.container.source.in_memory() {
            Some(bytes) => bytes.read_bytes_at(range.start, size),
            None => self.container.cache.read_bytes_at(range.start, size),
        }
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Read<&'a [u8]> {
        let range = self.locate(range.start, range.end.checked_sub(range.start).ok_or(())?)?;
        let rest = match self.container.source.in_memory() {
            Some(bytes) => &bytes[range.start as usize..range.end as usize],
            None => self.container.rest_of_table(range)?,
        };
        memchr::memchr(delimiter, rest).map(|end| &rest[..end]).ok_or(())
    }
}
