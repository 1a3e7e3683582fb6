//! Turns the IR's source offsets into line numbers, when the source is at hand.

use crate::bytes::lossy;
use crate::source::Source;
use crate::text::Text;
use foldhash::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// No source file is this large, and a path in an artifact can name anything.
const LARGEST_SOURCE: usize = 64 << 20;

pub struct SourceLines {
    /// The directory of the entry file when it was compiled, and that of the IR file now.
    moved: Option<(PathBuf, PathBuf)>,
    /// Each file's line starts and then its length, in UTF-16 units, as TypeScript counts.
    files: Mutex<HashMap<Text, Option<Vec<usize>>>>,
}

impl SourceLines {
    pub fn new(ir_file: Option<&Path>, entry_file: Option<Text>) -> Self {
        let moved =
            || Some((Path::new(&entry_file?.to_string()).parent()?.into(), ir_file?.parent()?.into()));
        Self { moved: moved(), files: Mutex::default() }
    }

    /// A copy beside the IR file is tried first, since the original may have been edited since.
    fn read(&self, file: &Text) -> Option<Vec<usize>> {
        let original = PathBuf::from(file.to_string());
        let beside =
            self.moved.as_ref().and_then(|(from, to)| Some(to.join(original.strip_prefix(from).ok()?)));
        // Opening a network path from an artifact would contact its host.
        let local = beside
            .into_iter()
            .chain([original])
            .filter(|path| !path.to_string_lossy().replace('\\', "/").starts_with("//"));
        let source = local
            .filter_map(|path| Source::open_sized(path.to_str()?).ok())
            .find(|source| source.len() <= LARGEST_SOURCE)?;
        let text = lossy(crate::bytes::without_bom(&source.read_all().ok()?));
        let lengths = text.split_inclusive('\n').map(|line| line.encode_utf16().count());
        Some(
            std::iter::once(0)
                .chain(lengths.scan(0, |end, length| Some(*end + length).inspect(|sum| *end = *sum)))
                .collect(),
        )
    }

    pub fn line(&self, file: &Text, offset: usize) -> Option<usize> {
        let mut files = self.files.lock().ok()?;
        let starts = files.entry(file.clone()).or_insert_with(|| self.read(file)).as_ref()?;
        Some(starts.partition_point(|&start| start <= offset)).filter(|&line| line < starts.len())
    }
}
