//! LLVM's names, strings and brackets. A string ends at the next quote: LLVM writes a quote as `\22`.

use crate::base::bytes::run_length;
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

/// What follows the first brackets of a line, without a comment. Empty if they do not close.
pub fn after_brackets(line: &[u8]) -> &[u8] {
    let mut brackets = Brackets::default();
    let mut length = 0;
    for piece in line.split_inclusive(|byte| b")}".contains(byte)) {
        brackets.read(piece);
        length += piece.len();
        if !brackets.are_open() {
            break;
        }
    }
    brackets.read(&line[length..]).trim_ascii_start()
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
        for (at, byte) in line.iter().enumerate() {
            match byte {
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b';' => return line[..at].trim_ascii_end(),
                b'{' | b'[' | b'(' => self.depth += 1,
                b'}' | b']' | b')' => self.depth -= 1,
                _ => {}
            }
        }
        line.trim_ascii_end()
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
        assert_eq!([after_brackets(b"!{(), \"}\"} @g ; x"), after_brackets(b"f(g())")], [&b"@g"[..], b""]);
    }

    #[test]
    fn strings_and_comments_hold_no_brackets() {
        let mut brackets = Brackets::default();
        assert_eq!(brackets.read(br#"@s = { c"};\" ; }"#), br#"@s = { c"};\""#);
        assert!(brackets.are_open() && brackets.close_function(b"}"));
    }
}
