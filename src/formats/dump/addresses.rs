//! Finds the numbers in V8's dumps that are addresses, which differ from run to run.
//!
//! A number's size proves nothing, since a program can have any constant. But V8 says what lies at an
//! address at least once, as in `0x3ca1 <JSFunction hot>` or `ExternalConstant[0x55d0]`.

use crate::base::bytes::{lossy, run_length};
use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::source::Source;
use foldhash::HashSet;

/// A constant of the program is decimal in a graph, and follows a bare comma or a `#` in an instruction.
/// On x86-64, V8 reaches its own data from `r13`.
const BEFORE: [&str; 14] = [
    "\n",
    "\\n",
    "\"data\":\"",
    ", ",
    "call ",
    "jmp ",
    "sfi = ",
    "address = ",
    "Constant[",
    "Constant(",
    "external: ",
    "object: ",
    "[r13-",
    "[r13+",
];
const AFTER: [&str; 6] = [" <", "  <", ": [", "  (", "    ;; external", "    ;; off heap"];

/// Mappings lie at random among 2^47 addresses, so no constant of a program is this near one in two runs.
const NEARBY_BITS: u32 = 36;

/// The described addresses, and the neighbourhood of each that is large.
#[derive(Default)]
pub struct Addresses(HashSet<u64>);

impl Addresses {
    /// Neighbourhoods are smaller numbers than any address.
    fn add(&mut self, address: u64) {
        let near = address >> NEARBY_BITS;
        self.0.insert(address);
        self.0.extend((2..1 << 11).contains(&near).then(|| [near - 1, near, near + 1]).into_iter().flatten());
    }

    pub fn has(&self, number: u64) -> bool {
        number >= LOWEST && self.0.contains(&number)
            || number >> NEARBY_BITS < LOWEST
                && self.0.contains(&(number >> NEARBY_BITS))
                && number.trailing_zeros() < 20
    }
}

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

pub fn find(source: &Source) -> Result<Addresses> {
    let (mut cursor, mut addresses, mut from) = (source.cursor(), Addresses::default(), 0);
    while let Some(at) = cursor.find(b"0x", from..source.len())? {
        let start = at.saturating_sub(MARGIN);
        let (before, rest) = cursor.slice(start..source.len().min(at + MARGIN))?.split_at(at - start);
        if let Some((value, length)) = hexadecimal(rest).filter(|(value, _)| *value >= LOWEST) {
            let is_described = AFTER.iter().any(|it| rest[length..].starts_with(it.as_bytes()));
            if is_described || BEFORE.iter().any(|it| before.ends_with(it.as_bytes())) {
                addresses.add(value);
            }
        }
        from = at + 2;
    }
    Ok(addresses)
}
