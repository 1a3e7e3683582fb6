//! What an archive or a fat file says besides its members.

use crate::base::bytes::lossy;
use crate::formats::binary::image::ledger::{Excuse, Ledger};
use crate::formats::binary::image::record::Record;
use crate::formats::binary::image::{Image, Linkage, Subject};
use foldhash::{HashMap, HashSet};
use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, MachOFatFile};
use object::{FileKind, archive, macho};

const HEADER: usize = size_of::<archive::Header>();

pub fn read<'a>(bytes: &'a [u8], members: &[Image], ledger: &mut Ledger<'a>) -> Option<Image<'a>> {
    let mut record = Record::default();
    match FileKind::parse(bytes) {
        Ok(FileKind::MachOFat32) => read_fat::<macho::FatArch32>(bytes, members, ledger, &mut record),
        Ok(FileKind::MachOFat64) => read_fat::<macho::FatArch64>(bytes, members, ledger, &mut record),
        _ => read_archive(bytes, members, ledger, &mut record),
    }?;
    let mut image = Image::default();
    image.add_header("members", record);
    Some(image)
}

fn read_fat<'a, Arch: FatArch>(
    bytes: &'a [u8],
    members: &[Image],
    ledger: &mut Ledger<'a>,
    record: &mut Record<'a>,
) -> Option<()> {
    let fat = MachOFatFile::<Arch>::parse(bytes).ok()?;
    ledger.claim_struct(fat.header());
    ledger.claim_array(fat.arches());
    let mut ends = fat.arches().iter().skip(1).map(|arch| arch.file_range().0).chain([bytes.len() as u64]);
    for arch in fat.arches() {
        let ((offset, size), next) = (arch.file_range(), ends.next()?);
        let slice = arch.data(bytes).ok()?;
        record.named(arch.cputype()).named(arch.cpusubtype()).number("alignment", arch.align());
        // A slice ends with the last byte that its own headers account for.
        let last = ledger.range_of(slice).end.checked_sub(1)?;
        let is_tight = read_archive(slice, members, ledger, record).is_some()
            || ledger.next(last..last + 1, true) == last;
        record.derived(size, is_tight && offset.saturating_add(size) <= next).end_line();
    }
    Some(())
}

fn read_archive<'a>(
    bytes: &'a [u8],
    members: &[Image],
    ledger: &mut Ledger<'a>,
    record: &mut Record<'a>,
) -> Option<()> {
    let file = ArchiveFile::parse(bytes).ok()?;
    ledger.claim(&bytes[..archive::MAGIC.len()]);
    let (mut names, mut first) = (HashMap::default(), bytes.len());
    for member in file.members() {
        let member = member.ok()?;
        let header = object::bytes_of(member.header()?);
        let (start, (data, size)) =
            (ledger.range_of(header).start - ledger.range_of(bytes).start, member.file_range());
        first = first.min(start);
        names.insert(start as u64, member.name());
        claim_header(header, ledger, record);
        ledger.claim(&bytes[start + HEADER..data as usize]);
        claim_newlines(bytes.get((data + size) as usize..)?, ledger);
        // A long name is an offset into the table of names, and a short one is padded with spaces.
        let field = header[..16].trim_ascii_end();
        let is_plain = field.trim_suffix(b"/") == member.name()
            || field.rsplit(|&byte| byte == b'/').next()?.iter().all(u8::is_ascii_digit);
        record.name(member.name()).derived(0u8, is_plain).end_line();
    }
    // The members before the first real one are the index of symbols and the table of long names.
    let mut at = archive::MAGIC.len();
    while at < first {
        let header = bytes.get(at..at + HEADER)?;
        let size: usize = crate::base::bytes::parse(header[48..58].trim_ascii())?;
        let data = bytes.get(at + HEADER..)?.get(..size)?;
        claim_header(header, ledger, record);
        record.name(header[..16].trim_ascii_end()).end_line();
        let is_name = |line: &[u8]| {
            let name = line.trim_suffix(b"/");
            name.is_empty() || names.values().any(|it| *it == name)
        };
        let is_understood = if header.starts_with(b"//") {
            data.split(|&byte| byte == b'\n' || byte == 0).all(is_name)
        } else {
            index_matches(&file, &names, members) == Some(true)
        };
        if is_understood {
            ledger.claim(data);
        }
        claim_newlines(&bytes[at + HEADER + size..], ledger);
        at += HEADER + size.next_multiple_of(2);
    }
    Some(())
}

/// A member's date, owner and mode are stamps.
fn claim_header<'a>(header: &'a [u8], ledger: &mut Ledger<'a>, record: &mut Record<'a>) {
    ledger.claim(header);
    ledger.excuse(Excuse::Stamp, &header[16..48]);
    let size_is_plain = header[48..58].trim_ascii_end().iter().all(u8::is_ascii_digit);
    record.derived(0u8, size_is_plain && header[58..] == archive::TERMINATOR);
}

fn claim_newlines<'a>(rest: &'a [u8], ledger: &mut Ledger<'a>) {
    ledger.excuse(
        Excuse::Padding,
        &rest[..crate::base::bytes::run_length(&rest[..rest.len().min(8)], |byte| byte == b'\n')],
    );
}

/// Whether the index lists what each member exports, and nothing else.
fn index_matches(file: &ArchiveFile, names: &HashMap<u64, &[u8]>, members: &[Image]) -> Option<bool> {
    let mut listed: HashSet<(String, &[u8])> = HashSet::default();
    for symbol in file.symbols().ok()?? {
        let symbol = symbol.ok()?;
        listed.insert((lossy(names.get(&symbol.offset().0)?), symbol.name()));
    }
    let member_names: HashSet<String> = names.values().map(|name| lossy(name)).collect();
    let mut unlisted = listed.clone();
    for image in members {
        // In a fat file, a member's name starts with its slice's.
        let own = [&*image.member, image.member.split_once('/').map_or("", |(_, name)| name)];
        let Some(own) = own.into_iter().find(|name| member_names.contains(*name)) else { continue };
        for symbol in image.symbols.iter().filter(|symbol| symbol.linkage != Linkage::Local) {
            listed.get(&(own.into(), &symbol.name))?;
        }
        let facts = image.facts.iter().filter(|fact| fact.subject != Subject::Header).map(|fact| &*fact.name);
        for name in image.definitions.keys().copied().chain(facts) {
            unlisted.remove(&(own.into(), name));
        }
    }
    Some(unlisted.is_empty())
}
