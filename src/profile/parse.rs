//! Reads the Callgrind format, of which cachegrind's is a subset (Valgrind's `cl-format.html`).

use crate::bytes::{self, lossy, run_length, without_bom};
use crate::error::{Error, Result};
use crate::source::Source;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// Each function's own instruction count, in the order of its first cost line.
pub type Counts<'a> = IndexMap<&'a [u8], f64, RandomState>;

#[derive(Default)]
struct Parser<'a> {
    counts: Counts<'a>,
    /// Names that callgrind has numbered.
    names: HashMap<&'a [u8], &'a [u8]>,
    function: Option<&'a [u8]>,
    /// How many position fields there are beyond the first, and which event is `Ir`.
    extra_positions: usize,
    event: usize,
    /// The next cost line is a callee's inclusive cost.
    after_call: bool,
    /// The text has a header, so it is a whole file and not a fragment.
    has_header: bool,
    summary: Option<f64>,
    /// A total has been seen since the last function.
    closed: bool,
}

pub fn parse<'a>(source: &Source, text: &'a [u8]) -> Result<Counts<'a>> {
    let mut parser = Parser::default();
    let mut rest = without_bom(text);
    while let Some(&first) = rest.first() {
        let read =
            if starts_cost_line(first) { parser.cost_lines(&mut rest) } else { parser.other_line(&mut rest) };
        read.map_err(|cause| {
            let line = bytes::count_newlines(&text[..text.len() - rest.len()]) + 1;
            source.malformed(format!("invalid profile at line {line}: {cause}"))
        })?;
    }
    parser.check_whole(source)?;
    Ok(parser.counts)
}

fn starts_cost_line(first: u8) -> bool {
    first.is_ascii_digit() || matches!(first, b'+' | b'-' | b'*')
}

fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'\n', text).map_or((text, &[]), |end| (&text[..end], &text[end + 1..]))
}

fn fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}

fn count(field: Option<&[u8]>) -> std::result::Result<f64, String> {
    let number = match field {
        None | Some(b".") => return Ok(0.0),
        Some([b'0', b'x', digits @ ..]) => {
            u64::from_str_radix(&lossy(digits), 16).ok().map(|number| number as f64)
        }
        Some(digits) => bytes::parse(digits).filter(|number: &f64| number.is_finite()),
    };
    number.ok_or_else(|| format!("{:?} is not a count", lossy(field.unwrap_or_default())))
}

/// Reads a cost line whose count follows `skipped` short fields, eight bytes at a time and with no
/// branch per byte. Gives the count and the rest of the text, or `None` for an unusual line.
#[inline]
fn usual_cost_line(mut text: &[u8], skipped: usize) -> Option<(f64, &[u8])> {
    const EACH: u64 = u64::MAX / 255;
    // The word at the start of `text`, and how many of its bytes come before a space or a newline.
    let field = |text: &[u8]| {
        let word = u64::from_le_bytes(*text.first_chunk()?);
        let length = (word.wrapping_sub(EACH * 0x21) & !word & (EACH * 0x80)).trailing_zeros() as usize / 8;
        (length.wrapping_sub(1) < 7).then_some((word, length))
    };
    for _ in 0..skipped {
        let [b' ', rest @ ..] = &text[field(text)?.1..] else { return None };
        text = rest;
    }
    let (word, length) = field(text)?;
    let digits = (word ^ (EACH * 0x30)) << (64 - 8 * length);
    if (digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80) != 0 {
        return None;
    }
    // Each multiplication merges neighbouring groups of digits.
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let number = (quads.wrapping_mul(10_000 << 32 | 1) >> 32) as u32;
    let rest = if text[length] == b'\n' { &text[length + 1..] } else { split_line(&text[length..]).1 };
    Some((f64::from(number), rest))
}

/// Drops what callgrind appends after a `'`: the recursion level, and the callers.
fn without_context(name: &[u8]) -> &[u8] {
    // A quote after one of these starts a Rust lifetime.
    let is_separator = |&at: &usize| at > 0 && !b"<& ".contains(&name[at - 1]);
    &name[..memchr::memchr_iter(b'\'', name).find(is_separator).unwrap_or(name.len())]
}

impl<'a> Parser<'a> {
    fn cost_lines(&mut self, rest: &mut &'a [u8]) -> std::result::Result<(), String> {
        let is_call = std::mem::take(&mut self.after_call);
        let Some(function) = self.function.filter(|_| !is_call) else {
            *rest = split_line(rest).1;
            return Ok(());
        };
        let skipped = 1 + self.extra_positions + self.event;
        let total = self.counts.entry(function).or_insert(0.0);
        let (mut sum, mut text) = (*total, *rest);
        while text.first().copied().is_some_and(starts_cost_line) {
            let (cost, after) = match usual_cost_line(text, skipped) {
                Some(read) => read,
                None => {
                    *rest = text;
                    let (line, after) = split_line(text);
                    (count(fields(line).nth(skipped))?, after)
                }
            };
            (sum, text) = (sum + cost, after);
        }
        (*total, *rest, self.closed) = (sum, text, false);
        Ok(())
    }

    fn other_line(&mut self, rest: &mut &'a [u8]) -> std::result::Result<(), String> {
        let (line, after) = split_line(rest);
        let (key, value) =
            line.split_at(line.len().min(run_length(line, |byte| byte.is_ascii_lowercase()) + 1));
        match key {
            b"fn=" => (self.function, self.closed) = (Some(self.name(value)?), false),
            b"cfn=" | b"jfn=" => drop(self.name(value)?),
            b"calls=" => self.after_call = true,
            b"events:" => self.event = fields(value).position(|event| event == b"Ir").unwrap_or(0),
            b"positions:" => self.extra_positions = fields(value).count().saturating_sub(1),
            b"cmd:" | b"creator:" => (self.has_header, self.closed, self.function) = (true, false, None),
            b"summary:" | b"totals:" => {
                self.summary = Some(count(fields(value).nth(self.event))?);
                // Callgrind's summary comes before the costs, and proves nothing until they add up.
                self.closed = self.function.is_some() || key == b"totals:";
            }
            _ => {}
        }
        *rest = after;
        Ok(())
    }

    /// Reads `name`, `(id) name` or `(id)`.
    fn name(&mut self, value: &'a [u8]) -> std::result::Result<&'a [u8], String> {
        let value = value.trim_ascii();
        let numbered = value.strip_prefix(b"(").and_then(|rest| {
            let (id, rest) = rest.split_at(run_length(rest, |byte| byte.is_ascii_digit()));
            Some((id, rest.strip_prefix(b")")?.trim_ascii_start())).filter(|_| !id.is_empty())
        });
        match numbered {
            None => Ok(without_context(value)),
            Some((id, b"")) => {
                self.names.get(id).copied().ok_or_else(|| format!("name ({}) was never defined", lossy(id)))
            }
            Some((id, name)) => Ok(*self.names.entry(id).insert_entry(without_context(name)).get()),
        }
    }

    fn check_whole(&self, source: &Source) -> std::result::Result<(), Error> {
        if self.has_header && !self.closed && self.summary != Some(self.counts.values().sum()) {
            return Err(
                source.malformed("truncated profile: no summary or totals line follows the last count")
            );
        }
        Ok(())
    }
}
