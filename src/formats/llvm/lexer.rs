//! LLVM's names, strings and brackets. A string ends at the next quote: LLVM writes a quote as `\22`.

use crate::base::bits::ones;
use crate::base::bytes::{LEVEL, padded, positions, run_length};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use std::borrow::Cow;

/// The length of the plain or quoted name that `text` starts with.
#[inline]
pub fn name_length(text: &[u8]) -> usize {
    match text {
        [b'"', rest @ ..] => memchr::memchr(b'"', rest).map_or(text.len(), |end| end + 2),
        _ => run_length(text, is_name_byte),
    }
}

pub fn is_name_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
            byte += 1;
        }
        table
    };
    TABLE[byte as usize]
}

/// The first `@name(` of a line. A quoted name keeps its quotes.
pub fn function_name(line: &[u8]) -> Option<&[u8]> {
    memchr::memchr_iter(b'@', line).find_map(|sigil| {
        let rest = &line[sigil + 1..];
        let length = name_length(rest);
        (length > 0 && rest[length..].trim_ascii_start().starts_with(b"(")).then(|| &rest[..length])
    })
}

/// What follows the first brackets of a text, without a comment. `None` if they do not close.
pub fn after_brackets(mut text: &[u8]) -> Option<&[u8]> {
    let mut brackets = Brackets::default();
    loop {
        let (stop, rest) = text[brackets.advance(text, true)?..].split_first()?;
        if *stop != b';' {
            return Some(brackets.read(rest).trim_ascii_start());
        }
        text = &rest[memchr::memchr2(b'\n', b'\r', rest)?..];
    }
}

/// The length of the white space and block comments that `text` starts with, up to a newline outside them.
#[inline(always)]
pub fn blank_length(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += run_length(&text[at..], |byte| byte <= b' ' && byte != b'\n');
        match text[at..].strip_prefix(b"/*").and_then(|rest| memchr::memmem::find(rest, b"*/")) {
            Some(length) => at += length + "/**/".len(),
            None => return at,
        }
    }
}

/// Where a node's number starts in what follows its `!`, if white space or comments come between.
pub fn spaced_number(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += blank_length(&text[at..]);
        at += match text.get(at)? {
            b'\n' => 1,
            b';' => memchr::memchr2(b'\n', b'\r', &text[at..])?,
            byte => return (at > 0 && byte.is_ascii_digit()).then_some(at),
        };
    }
}

/// One spelling for each name: `"\61"` is `a`, and `01` is `1`.
#[inline(always)]
pub fn canonical(name: &[u8]) -> Cow<'_, [u8]> {
    if matches!(name, [b'0' | b'"', _, ..]) { respelled(name) } else { name.into() }
}

/// Whether it is the name that LLVM gives an unnamed value, as LLVM spells it.
pub fn is_numbered(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(u8::is_ascii_digit) && canonical(name).len() == name.len()
}

fn respelled(name: &[u8]) -> Cow<'_, [u8]> {
    match name {
        [b'0', rest @ ..] if !rest.is_empty() && rest.iter().all(u8::is_ascii_digit) => {
            name[run_length(&name[..rest.len()], |byte| byte == b'0')..].into()
        }
        [b'"', inside @ .., b'"'] if !inside.first().is_some_and(u8::is_ascii_digit) => {
            if !inside.contains(&b'\\') {
                return inside.into();
            }
            let (mut plain, mut rest) = (Vec::new(), inside);
            while let Some((&byte, after)) = rest.split_first() {
                let code = after
                    .get(..2)
                    .and_then(|it| u8::from_str_radix(str::from_utf8(it).ok()?, 16).ok())
                    .filter(|_| byte == b'\\');
                plain.push(code.unwrap_or(byte));
                rest = &after[if code.is_some() { 2 } else { usize::from(rest.starts_with(b"\\\\")) }..];
            }
            plain.into()
        }
        _ => name.into(),
    }
}

/// Counts brackets outside strings and comments, line by line.
#[derive(Default)]
pub struct Brackets {
    pub depth: isize,
    pub in_string: bool,
}

impl Brackets {
    /// Reads a line, and gives it back without its comment and trailing space.
    pub fn read<'a>(&mut self, line: &'a [u8]) -> &'a [u8] {
        line[..self.advance(line, false).unwrap_or(line.len())].trim_ascii_end()
    }

    /// Gives the offset of the first comment or, if asked, of an earlier `)` or `}` that leaves none open.
    fn advance(&mut self, text: &[u8], until_closed: bool) -> Option<usize> {
        dispatch!(*LEVEL, simd => self.advance_with(simd, text, until_closed))
    }

    #[inline(always)]
    fn advance_with<S: Simd>(&mut self, simd: S, text: &[u8], until_closed: bool) -> Option<usize> {
        for start in (0..text.len()).step_by(64) {
            let block = padded(simd, &text[start..]);
            let folded = block | u8x64::splat(simd, 0x20);
            let opens = positions(simd, folded, b'{') | positions(simd, block, b'(');
            let closes = positions(simd, folded, b'}') | positions(simd, block, b')');
            for bit in ones(opens | closes | positions(simd, block, b'"') | positions(simd, block, b';')) {
                let byte = text[start + bit];
                self.in_string ^= byte == b'"';
                if !self.in_string {
                    self.depth += (opens >> bit & 1) as isize - (closes >> bit & 1) as isize;
                    if byte == b';' || until_closed && self.depth <= 0 && matches!(byte, b')' | b'}') {
                        return Some(start + bit);
                    }
                }
            }
        }
        None
    }

    pub fn are_open(&self) -> bool {
        self.depth > 0 || self.in_string
    }

    /// Reads a line, and tells whether it ends a function.
    pub fn close_function(&mut self, line: &[u8]) -> bool {
        self.read(line).ends_with(b"}") && !self.are_open()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_escapes_no_quote() {
        assert_eq!(function_name(br#"define void @"a\"() {"#), Some(&br#""a\""#[..]));
        assert_eq!(function_name(b"define ptr @g @f.1 (ptr @h)"), Some(&b"f.1"[..]));
        assert_eq!([name_length(b"a-b$.c_9,"), name_length(b"\"x y\" z"), name_length(b"\"open")], [8, 5, 5]);
    }

    #[test]
    fn a_name_has_one_spelling() {
        for (spelled, plain) in
            [(r#""\61b""#, "ab"), (r#""a\\b""#, r"a\b"), ("007", "7"), ("00", "0"), (r#""7""#, r#""7""#)]
        {
            assert_eq!(canonical(spelled.as_bytes()), plain.as_bytes());
        }
    }

    #[test]
    fn finds_what_follows_brackets() {
        for (text, after) in [
            ("!{(), \"}\"} @g ; x", Some("@g")),
            ("f(g())", Some("")),
            ("{ ; }\n} @g", Some("@g")),
            ("f(g() ; )", None),
        ] {
            assert_eq!(after_brackets(text.as_bytes()), after.map(str::as_bytes));
        }
    }

    #[test]
    fn strings_and_comments_hold_no_brackets() {
        let mut brackets = Brackets::default();
        assert_eq!(brackets.read(br#"@s = { c"};\" ; }"#), br#"@s = { c"};\""#);
        assert!(brackets.are_open() && brackets.close_function(b"}"));
    }
}
