//! Finds the numbers in V8's dumps that are addresses, which differ from run to run.
//!
//! A number's size proves nothing, since a program can have any constant. But V8 says what lies at an
//! address at least once, as in `0x3ca1 <JSFunction hot>` or `ExternalConstant[0x55d0]`.

use crate::bytes::{lossy, run_length};
use crate::error::Result;
use crate::source::{Reader, Source};
use foldhash::HashSet;

const BEFORE: [&str; 8] = [
    "\\n",
    "\"data\":\"",
    "sfi = ",
    "address = ",
    "ExternalConstant[",
    "external: ",
    "HeapConstant(",
    ";; object: ",
];
const AFTER: [&str; 6] = [" <", "  <", ": [", " {0x", "  (", "    ;; "];

/// No process has anything below this address.
const LOWEST: u64 = 1 << 22;

/// Room for the words around a number.
const MARGIN: usize = 64;

/// The value and the length of the hexadecimal number that `text` starts with.
pub fn hexadecimal(text: &[u8]) -> Option<(u64, usize)> {
    let digits = text.strip_prefix(b"0x")?;
    let digits = &digits[..run_length(digits, |byte| byte.is_ascii_hexdigit())];
    Some((u64::from_str_radix(&lossy(digits), 16).ok()?, digits.len() + 2))
}

pub fn find(source: &Source) -> Result<HashSet<u64>> {
    let (mut cursor, mut addresses, mut from) = (source.cursor(), HashSet::default(), 0);
    while let Some(at) = cursor.find(b"0x", from..source.len())? {
        let start = at.saturating_sub(MARGIN);
        let (before, rest) = cursor.slice(start..source.len().min(at + MARGIN))?.split_at(at - start);
        if let Some((value, length)) = hexadecimal(rest).filter(|(value, _)| *value >= LOWEST) {
            // V8 may add a remark on the source position to any instruction.
            let is_described = AFTER.iter().any(|it| rest[length..].starts_with(it.as_bytes()))
                && (!rest[length..].starts_with(b"    ;; debug") || before.ends_with(b"call "));
            if is_described || BEFORE.iter().any(|it| before.ends_with(it.as_bytes())) {
                addresses.insert(value);
            }
        }
        from = at + 2;
    }
    Ok(addresses)
}
