//! LLVM's names, strings and brackets. A string ends at the next quote: LLVM writes a quote as `\22`.

use crate::base::bytes::run_length;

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
    fn strings_and_comments_hold_no_brackets() {
        let mut brackets = Brackets::default();
        assert_eq!(brackets.read(br#"@s = { c"};\" ; }"#), br#"@s = { c"};\""#);
        assert!(brackets.are_open() && brackets.close_function(b"}"));
    }
}
