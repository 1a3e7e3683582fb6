//! The file of accepted causes.
//!
//! After its version line, each entry is a cause's id and some words for the reviewer. Indented lines and comments are
//! for the reviewer too.

use crate::base::error::{Error, Result};
use crate::base::limits::ACCEPTED_FILE;
use crate::base::source::Source;
use crate::model::decision::AcceptedEntry;

const HEADING: &str = "zero-cost-compare accepted causes, version ";
const ID_LENGTH: usize = 12;

pub fn read(source: &Source) -> Result<Vec<AcceptedEntry>> {
    if source.len() > ACCEPTED_FILE {
        return Err(Error::past_limit(&source.name, "a file of accepted causes has at most 256 MB"));
    }
    source.check_text(&source.head(4096)?)?;
    let bytes = source.read_all()?;
    let text = str::from_utf8(&bytes[source.text_start()?..]).map_err(|error| {
        source.malformed(format!("byte {} is not UTF-8; save the file as that", error.valid_up_to()))
    })?;
    let numbered = (1..).zip(text.lines());
    let mut lines = numbered.filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'));
    let (number, heading) = lines.next().unwrap_or((1, ""));
    match heading.trim_end().strip_prefix(HEADING) {
        Some("1") => {}
        Some(version) => {
            let cause = format!(
                "line {number}: this release reads version 1, not {version:.20}; upgrade zero-cost-compare"
            );
            return Err(source.malformed(cause));
        }
        None => return Err(source.malformed(format!("line {number}: expected \"{HEADING}1\""))),
    }
    let entry = |(line, text): (usize, &str)| {
        let (id, description) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match id.len() == ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            true => Ok(AcceptedEntry {
                id: id.to_ascii_lowercase(),
                description: description.trim().into(),
                line,
            }),
            false if ["<<<<<<<", "=======", ">>>>>>>"].contains(&id) => {
                Err(source.malformed(format!("line {line}: it has a merge conflict")))
            }
            false => Err(source.malformed(format!(
                "line {line}: expected a cause's id of {ID_LENGTH} hex digits, not \"{id:.40}\""
            ))),
        }
    };
    lines.filter(|(_, line)| !line.starts_with([' ', '\t'])).map(entry).collect()
}
