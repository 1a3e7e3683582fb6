//! Turns the IR's source offsets into lines, when the source is at hand.

use crate::base::bytes::lossy;
use crate::base::source::Source;
use crate::base::text::Text;
use foldhash::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// No source file is this large, and a path in an artifact can name anything.
const LARGEST_SOURCE: usize = 64 << 20;

const WIDEST_LINE: usize = 160;

/// A line of a source goes into reports, so no other sort of file is opened.
const EXTENSIONS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

/// A line's text, and where it ends in UTF-16 units, as TypeScript counts.
type Line = (String, usize);

pub struct SourceLines {
    /// The directory of the entry file when it was compiled, and that of the IR file now.
    moved: Option<(PathBuf, PathBuf)>,
    files: Mutex<HashMap<Text, Option<Vec<Line>>>>,
}

impl SourceLines {
    pub fn new(ir_file: Option<&Path>, entry_file: Option<Text>) -> Self {
        let moved =
            || Some((Path::new(&entry_file?.to_string()).parent()?.into(), ir_file?.parent()?.into()));
        Self { moved: moved(), files: Mutex::default() }
    }

    /// A copy beside the IR file is tried first, since the original may have been edited since.
    fn read(&self, file: &Text) -> Option<Vec<Line>> {
        let original = PathBuf::from(file.to_string());
        original.extension().filter(|own| EXTENSIONS.iter().any(|known| own == known))?;
        let beside =
            self.moved.as_ref().and_then(|(from, to)| Some(to.join(original.strip_prefix(from).ok()?)));
        // Opening a network path from an artifact would contact its host.
        let local = beside
            .into_iter()
            .chain([original])
            .filter(|path| !path.to_string_lossy().replace('\\', "/").starts_with("//"));
        let source = local
            .filter_map(|path| Source::open_sized(&path).ok())
            .find(|source| source.len() <= LARGEST_SOURCE)?;
        let text = lossy(crate::base::bytes::without_bom(&source.read_all().ok()?));
        let mut end = 0;
        let line = |line: &str| {
            end += line.encode_utf16().count();
            (line.trim().chars().take(WIDEST_LINE).collect(), end)
        };
        Some(text.split_inclusive('\n').map(line).collect())
    }

    /// The number and the text of the line that holds `offset`.
    pub fn line(&self, file: &Text, offset: usize) -> Option<(usize, String)> {
        let mut files = self.files.lock().ok()?;
        let lines = files.entry(file.clone()).or_insert_with(|| self.read(file)).as_ref()?;
        let index = lines.partition_point(|(_, end)| *end <= offset);
        Some((index + 1, lines.get(index)?.0.clone()))
    }
}
