//! Reads the output of `nm` and `nm -S`: an address, perhaps a size, a type letter and a name.

use super::symbol::Symbol;
use bstr::ByteSlice;

pub fn parse(text: &[u8]) -> Vec<Symbol<'_>> {
    let mut symbols = Vec::with_capacity(text.len() / 48);
    symbols.extend(text.lines().filter_map(symbol));
    symbols
}

fn symbol(line: &[u8]) -> Option<Symbol<'_>> {
    let line = trim(line);
    let (address, rest) = number(line)?;
    let digits = line.len() - rest.len();
    let rest = skip_space(rest)?;
    // `b` and `d` are type letters and also numbers. As a size, one is followed by a type letter.
    let sized = number(rest).and_then(|(size, after)| {
        let is_lone_letter = rest.len() - after.len() == 1 && rest[0].is_ascii_alphabetic() && digits > 1;
        Some((Some(size), typed_name(skip_space(after)?).filter(|_| !is_lone_letter)?))
    });
    let (size, (letter, name)) = sized.or_else(|| Some((None, typed_name(rest)?)))?;
    // An archive member's heading, such as `a b c.o:`, has no padded address.
    let is_heading = name.ends_with(b":") && digits < 8;
    (!is_heading).then_some(Symbol { address, size, letter, name, file_offset: None })
}

fn typed_name(text: &[u8]) -> Option<(u8, &[u8])> {
    let (&letter, rest) = text.split_first()?;
    Some((letter, skip_space(rest)?)).filter(|(letter, name)| letter.is_ascii_graphic() && !name.is_empty())
}

/// A hexadecimal number of up to 64 bits, and what follows it.
#[inline(always)]
fn number(text: &[u8]) -> Option<(u64, &[u8])> {
    // The usual width needs no branch per digit.
    if let Some((digits, rest @ [b' ', ..])) = text.split_first_chunk::<16>()
        && digits.iter().fold(true, |all, digit| all & digit.is_ascii_hexdigit())
    {
        let digits = u128::from_be_bytes(*digits);
        return Some((eight_digits((digits >> 64) as u64) << 32 | eight_digits(digits as u64), rest));
    }
    let (digits, rest) = text.split_at(crate::base::bytes::run_length(text, |byte| byte.is_ascii_hexdigit()));
    let value = || digits.iter().fold(0, |number, &digit| number << 4 | eight_digits(digit.into()));
    (1..=16).contains(&digits.len()).then(|| (value(), rest))
}

/// The value of a word's hexadecimal digits. Each step merges neighbouring groups of them.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    const EACH: u64 = u64::MAX / 255;
    let nibbles = (word & (EACH * 0x0f)) + 9 * (word >> 6 & EACH);
    let bytes = (nibbles | nibbles >> 4) & 0x00ff_00ff_00ff_00ff;
    let halves = (bytes | bytes >> 8) & 0x0000_ffff_0000_ffff;
    (halves | halves >> 16) & 0xffff_ffff
}

#[inline]
fn skip_space(text: &[u8]) -> Option<&[u8]> {
    let rest = text.trim_ascii_start();
    (rest.len() < text.len()).then_some(rest)
}

/// JavaScript's `trim`, whose white space has the byte order mark but not U+0085.
#[inline]
fn trim(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    if line.first().is_none_or(u8::is_ascii_graphic) && line.last().is_none_or(u8::is_ascii_graphic) {
        return line;
    }
    let is_space = |c: char| c == '\u{feff}' || c.is_whitespace() && c != '\u{85}';
    std::str::from_utf8(line).map_or(line, |line| line.trim_matches(is_space).as_bytes())
}
