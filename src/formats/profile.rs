//! Reads the Callgrind format, of which cachegrind's is a subset (Valgrind's `cl-format.html`).

use crate::base::bytes;
use crate::base::bytes::{lossy, run_length, without_bom};
use crate::base::error::Result;
use crate::base::source::Source;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// Where a cost was spent. Functions of one name in two files are two.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Site<'a> {
    pub function: &'a [u8],
    pub file: &'a [u8],
    pub object: &'a [u8],
}

/// A count other than a function's own instructions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counter<'a> {
    Event(&'a [u8]),
    Calls { callee: &'a [u8] },
    InCalls { callee: &'a [u8], event: &'a [u8] },
}

type Map<K, V> = IndexMap<K, V, RandomState>;

#[derive(Default)]
pub struct Profile<'a> {
    /// Each site's own instruction count, in the order of its first cost line.
    pub instructions: Map<Site<'a>, f64>,
    /// By the site's place in `instructions`.
    pub counters: Map<(usize, Counter<'a>), f64>,
    /// Lines that hold no cost and are no stamp of the run, such as the shape of the simulated caches.
    pub settings: Vec<&'a [u8]>,
    /// The instructions that the summary has beyond those of the functions.
    pub unattributed: f64,
}

#[derive(Default)]
struct Parser<'a> {
    profile: Profile<'a>,
    /// Files, objects, other events and calls are wanted too.
    is_detailed: bool,
    /// Names that callgrind has numbered, by their table and id.
    names: HashMap<(u8, &'a [u8]), &'a [u8]>,
    function: Option<&'a [u8]>,
    place: Site<'a>,
    callee: &'a [u8],
    /// How many position fields there are beyond the first.
    extra_positions: usize,
    events: Vec<&'a [u8]>,
    /// Which of the events is `Ir`.
    event: usize,
    /// The next cost line is a callee's inclusive cost.
    after_call: bool,
    /// The text has a header, so it is a whole file and not a fragment.
    has_header: bool,
    summary: Option<f64>,
    /// A total has been seen since the last function.
    closed: bool,
}

/// Each function's own instruction count by its name alone, as the gate counts.
pub fn instructions<'a>(
    source: &Source,
    text: &'a [u8],
) -> Result<impl Iterator<Item = (&'a [u8], f64)> + use<'a>> {
    Ok(read(source, text, false)?.instructions.into_iter().map(|(site, count)| (site.function, count)))
}

pub fn parse<'a>(source: &Source, text: &'a [u8]) -> Result<Profile<'a>> {
    read(source, text, true)
}

fn read<'a>(source: &Source, text: &'a [u8], is_detailed: bool) -> Result<Profile<'a>> {
    let mut parser = Parser { is_detailed, ..Parser::default() };
    let mut rest = without_bom(text);
    while let Some(&first) = rest.first() {
        let read =
            if starts_cost_line(first) { parser.cost_lines(&mut rest) } else { parser.other_line(&mut rest) };
        read.map_err(|cause| {
            let line = bytes::count_newlines(&text[..text.len() - rest.len()]) + 1;
            source.malformed(format!("invalid profile at line {line}: {cause}"))
        })?;
    }
    let unattributed =
        parser.summary.map(|summary| summary - parser.profile.instructions.values().sum::<f64>());
    if parser.has_header && !parser.closed && unattributed != Some(0.0) {
        return Err(source.malformed("truncated profile: no summary or totals line follows the last count"));
    }
    Ok(Profile { unattributed: unattributed.unwrap_or(0.0), ..parser.profile })
}

/// Lines that only name the run.
fn is_stamp(line: &[u8]) -> bool {
    let starts = ["#", "pid:", "part:", "thread:", "version:", "desc: Timerange:", "desc: Trigger:"];
    line.is_empty() || starts.iter().any(|start| line.starts_with(start.as_bytes()))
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
    fn site(&mut self, function: &'a [u8]) -> usize {
        let entry = self.profile.instructions.entry(Site { function, ..self.place });
        let index = entry.index();
        entry.or_insert(0.0);
        index
    }

    fn add(&mut self, site: usize, counter: Counter<'a>, count: f64) {
        if count != 0.0 {
            *self.profile.counters.entry((site, counter)).or_default() += count;
        }
    }

    /// Reads the first line of `rest` for its counts besides the function's own instructions.
    fn other_counts(
        &mut self,
        site: usize,
        rest: &'a [u8],
        is_call: bool,
    ) -> std::result::Result<(), String> {
        for (index, field) in fields(split_line(rest).0).skip(1 + self.extra_positions).enumerate() {
            let (event, callee) = (self.events.get(index).copied().unwrap_or(b"?"), self.callee);
            if is_call {
                self.add(site, Counter::InCalls { callee, event }, count(Some(field))?);
            } else if index != self.event {
                self.add(site, Counter::Event(event), count(Some(field))?);
            }
        }
        Ok(())
    }

    fn cost_lines(&mut self, rest: &mut &'a [u8]) -> std::result::Result<(), String> {
        let is_call = std::mem::take(&mut self.after_call);
        let Some(function) = self.function.filter(|_| !is_call) else {
            match self.function {
                _ if !self.is_detailed => {}
                Some(caller) => {
                    let site = self.site(caller);
                    self.other_counts(site, rest, true)?;
                }
                None => self.profile.settings.push(split_line(rest).0.trim_ascii_end()),
            }
            *rest = split_line(rest).1;
            return Ok(());
        };
        let (site, skipped) = (self.site(function), 1 + self.extra_positions + self.event);
        let has_other_events = self.is_detailed && self.events.len() > 1;
        let (mut sum, mut text) = (self.profile.instructions[site], *rest);
        while text.first().copied().is_some_and(starts_cost_line) {
            if has_other_events {
                *rest = text;
                self.other_counts(site, text, false)?;
            }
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
        (self.profile.instructions[site], *rest, self.closed) = (sum, text, false);
        Ok(())
    }

    fn other_line(&mut self, rest: &mut &'a [u8]) -> std::result::Result<(), String> {
        let (line, after) = split_line(rest);
        let (key, value) =
            line.split_at(line.len().min(run_length(line, |byte| byte.is_ascii_lowercase()) + 1));
        match key {
            b"fn=" => (self.function, self.closed) = (Some(without_context(self.name(b'n', value)?)), false),
            b"cfn=" | b"jfn=" => self.callee = without_context(self.name(b'n', value)?),
            b"calls=" => {
                self.after_call = true;
                if let Some(caller) = self.function.filter(|_| self.is_detailed) {
                    let site = self.site(caller);
                    self.add(site, Counter::Calls { callee: self.callee }, count(fields(value).next())?);
                }
            }
            b"events:" => {
                self.events = fields(value).collect();
                self.event = self.events.iter().position(|event| event == b"Ir").unwrap_or(0);
                self.profile.settings.push(line.trim_ascii_end());
            }
            b"positions:" => self.extra_positions = fields(value).count().saturating_sub(1),
            b"cmd:" | b"creator:" => (self.has_header, self.closed, self.function) = (true, false, None),
            b"summary:" | b"totals:" => {
                self.summary = Some(count(fields(value).nth(self.event))?);
                // Callgrind's summary comes before the costs, and proves nothing until they add up.
                self.closed = self.function.is_some() || key == b"totals:";
            }
            _ if !self.is_detailed => {}
            b"fl=" => self.place.file = self.name(b'f', value)?,
            b"ob=" => self.place.object = self.name(b'o', value)?,
            b"fi=" | b"fe=" | b"cfi=" | b"cfl=" | b"jfi=" => drop(self.name(b'f', value)?),
            b"cob=" => drop(self.name(b'o', value)?),
            _ if is_stamp(line.trim_ascii_end()) => {}
            _ => self.profile.settings.push(line.trim_ascii_end()),
        }
        *rest = after;
        Ok(())
    }

    /// Reads `name`, `(id) name` or `(id)`. Functions, files and objects each have their own `table` of ids.
    fn name(&mut self, table: u8, value: &'a [u8]) -> std::result::Result<&'a [u8], String> {
        let value = value.trim_ascii();
        let numbered = value.strip_prefix(b"(").and_then(|rest| {
            let (id, rest) = rest.split_at(run_length(rest, |byte| byte.is_ascii_digit()));
            (!id.is_empty()).then_some((id, rest.strip_prefix(b")")?.trim_ascii_start()))
        });
        match numbered {
            None => Ok(value),
            Some((id, b"")) => {
                let name = self.names.get(&(table, id)).copied();
                name.ok_or_else(|| format!("name ({}) was never defined", lossy(id)))
            }
            Some((id, name)) => Ok(*self.names.entry((table, id)).insert_entry(name).get()),
        }
    }
}
