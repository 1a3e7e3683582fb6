//! The lines with which LLVM starts each printout.

use crate::base::text::Text;

pub const PREFIXES: [&[u8]; 3] = [b"; ", b"# ", b""];

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Start,
    Before,
    After,
    Unchanged,
    /// A pass manager, or a pass whose output is not printed.
    Other,
}

/// A header line's event and pass.
pub fn header(line: &[u8]) -> Option<(Event, &[u8])> {
    let text = PREFIXES.iter().find_map(|prefix| line.strip_prefix(*prefix)?.strip_prefix(b"*** IR "))?;
    let text = &text[..memchr::memmem::rfind(text, b" ***")?];
    Some(match (text.strip_prefix(b"Dump Before "), text.strip_prefix(b"Dump After ")) {
        _ if text == b"Dump At Start" => (Event::Start, text),
        _ if text.ends_with(b" filtered out") => (Event::Other, text),
        (Some(pass), _) => (Event::Before, pass),
        (_, Some(pass)) => pass
            .strip_suffix(b" omitted because no change")
            .map_or((Event::After, pass), |pass| (Event::Unchanged, pass)),
        _ => (Event::Other, text),
    })
}

/// What a pass ran on.
#[derive(PartialEq)]
pub enum Subject {
    Module,
    /// One function, a loop's function, or a component of the call graph. In LLVM 18 the name may also be a loop's.
    Functions(Vec<Text>),
    /// The old pass manager does not say.
    Unknown,
}

pub fn subject(pass: &str) -> Subject {
    let pass = [" (invalidated)", " invalidated", " ignored", " filtered out"]
        .iter()
        .fold(pass, |pass, end| pass.trim_suffix(end));
    let Some((_, subject)) = pass.split_once(" on ") else { return Subject::Unknown };
    Subject::Functions(match (subject.rsplit_once(" in function "), subject.strip_circumfix('(', ')')) {
        _ if subject == "[module]" => return Subject::Module,
        (Some((_, owner)), _) => vec![owner.into()],
        (_, Some(list)) => list.split(", ").map(Text::from).collect(),
        _ => vec![subject.into()],
    })
}

/// With `-print-module-scope`, the old pass manager names the function after the banner.
pub fn scope(line: &[u8]) -> Option<Text> {
    let start = memchr::memmem::find(line, b"*** (function: ")? + "*** (function: ".len();
    line[start..].trim_ascii_end().strip_suffix(b")").map(Text::decode)
}
