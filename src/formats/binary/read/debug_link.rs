//! The file that a stripped ELF file's symbols went to, which its `.gnu_debuglink` names.

use crate::base::source::Source;
use crate::formats::binary::image::{Image, Linkage, Symbol};
use foldhash::HashSet;
use object::{File, Object, ObjectSymbol, SymbolKind};
use std::path::Path;

/// Its bytes, if it lies beside `path` or in `.debug` there, and its checksum is the one that the link has.
pub fn find(file: &[u8], path: &Path) -> Option<Vec<u8>> {
    let (name, checksum) = File::parse(file).ok()?.gnu_debuglink().ok()??;
    let name = Path::new(str::from_utf8(name).ok()?).file_name()?;
    let read =
        |place: std::path::PathBuf| Some(Source::open_sized(&place).ok()?.read_all().ok()?.into_owned());
    let places = [path.with_file_name(name), path.with_file_name(".debug").join(name)];
    places
        .into_iter()
        .filter_map(read)
        .find(|bytes| crc32fast::hash(bytes) == checksum && File::parse(&**bytes).is_ok())
}

pub fn add_symbols(image: &mut Image, debug_file: &[u8]) -> object::Result<()> {
    let known: HashSet<_> = image.symbols.iter().map(|it| it.place).collect();
    for symbol in File::parse(debug_file)?
        .symbols()
        .filter(|it| matches!(it.kind(), SymbolKind::Text | SymbolKind::Data) && it.is_definition())
    {
        let (size, name) = (symbol.size() as usize, symbol.name_bytes()?.to_vec());
        let is_new = |place: &_| !known.contains(place) && (size > 0 || symbol.kind() == SymbolKind::Text);
        let place = image.locate(symbol.address()).filter(is_new).filter(|it| {
            image.sections[it.section].role.is_content() && image.sections[it.section].holds(it.offset)
        });
        let linkage = if symbol.is_local() { Linkage::Local } else { Linkage::Global };
        image.symbols.extend(place.map(|place| Symbol {
            name: name.into(),
            place,
            size: (size > 0).then_some(size),
            linkage,
            record: Default::default(),
        }));
    }
    image.is_stripped = false;
    Ok(())
}
