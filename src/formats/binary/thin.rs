//! A thin archive only names its members. It is compared as the archive that would hold them.

use crate::base::bytes::lossy;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::Source;
use object::read::archive::ArchiveFile;
use std::io::Write;

/// Opens a file, and the members too if it is a thin archive.
pub fn open(place: &std::path::Path) -> Result<Source<'static>> {
    let source = Source::open(place)?;
    if *source.head(8)? != object::archive::THIN_MAGIC {
        return Ok(source);
    }
    let (bytes, path) = (source.read_all()?, &source.name);
    let damaged = |error| source.malformed(format!("truncated or damaged binary: {error}"));
    let mut archive = object::archive::MAGIC.to_vec();
    for member in ArchiveFile::parse(&*bytes).map_err(damaged)?.members() {
        let name = lossy(member.map_err(damaged)?.name());
        // Opening a network path from an artifact would contact its host.
        if name.replace('\\', "/").starts_with("//") {
            return Err(source.malformed(format!("its member {name} is on another machine")));
        }
        let place = place.with_file_name("").join(&name);
        let in_archive =
            |error: Error| Error { input: format!("{path}: its member {}", error.input), ..error };
        let member = Source::open_sized(&place).map_err(in_archive)?;
        if archive.len() + member.len() > limits::UNIT_BYTES {
            return Err(Error::past_limit(path, "its members are larger than the limit of 2 GiB"));
        }
        // BSD's header, after which a name of any length comes first in the data.
        let (label, size) = (format!("#1/{}", name.len()), name.len() + member.len());
        write!(archive, "{label:16}{:<12}{0:<6}{0:<6}{:<8}{size:<10}`\n{name}", 0, 644)
            .expect("a Vec accepts every write");
        archive.extend(&*member.read_all().map_err(in_archive)?);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    Ok(Source::memory(path, archive))
}
