//! Finds where a JSON value ends without parsing it.
//!
//! Each 64-byte block becomes bitmasks of its quotes, backslashes and brackets. A running XOR of
//! the unescaped quotes marks what lies inside strings, and the brackets outside them move the
//! depth by two population counts. Single brackets are looked at only where the depth could reach 0.

use super::errors::{invalid, truncated};
use crate::base::bits::push_offsets;
use crate::base::bytes::{LEVEL, padded, positions, prefetch_ahead};
use crate::base::cursor::Reader;
use crate::base::error::Result;
use crate::base::text::Text;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use std::ops::Range;

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    /// All ones inside a string.
    in_string: u64,
    /// 1 when the next byte follows an escaping backslash.
    escaped: u64,
}

impl Nesting {
    /// The offset just past the bracket that brings the depth to 0.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Option<usize> {
        let mut state = *self;
        let (blocks, tail) = bytes.as_chunks::<64>();
        for (index, block) in blocks.iter().enumerate() {
            prefetch_ahead(block);
            if let Some(end) = state.block(simd, u8x64::from_slice(simd, block), 64) {
                return Some(index * 64 + end);
            }
        }
        if !tail.is_empty()
            && let Some(end) = state.block(simd, padded(simd, tail), tail.len())
        {
            return Some(blocks.len() * 64 + end);
        }
        *self = state;
        None
    }

    /// The quotes that start or end a string, and the bytes from each start to just before its end.
    #[inline(always)]
    fn strings<S: Simd>(&mut self, simd: S, block: u8x64<S>, length: usize) -> (u64, u64) {
        let mut quotes = positions(simd, block, b'"');
        let backslashes = positions(simd, block, b'\\');
        if backslashes | self.escaped != 0 {
            let escaped;
            (escaped, self.escaped) = escapes(backslashes, self.escaped, length);
            quotes &= !escaped;
        }
        let inside = running_xor(quotes) ^ self.in_string;
        self.in_string = ((inside as i64) >> 63) as u64;
        (quotes, inside)
    }

    #[inline(always)]
    fn block<S: Simd>(&mut self, simd: S, block: u8x64<S>, length: usize) -> Option<usize> {
        let (_, inside) = self.strings(simd, block, length);
        // Square and curly brackets differ in one bit.
        let folded = block | u8x64::splat(simd, 0x20);
        let opens = positions(simd, folded, b'{') & !inside;
        let closes = positions(simd, folded, b'}') & !inside;
        // The carry runs from each opener to the next bracket. Closers that it reaches end a leaf.
        let outer_closes = closes & !(opens << 1).wrapping_add(!(opens | closes));
        if outer_closes.count_ones() as usize >= self.depth
            && let Some(end) = closing(self.depth, opens, closes)
        {
            return Some(end);
        }
        self.depth = self.depth + opens.count_ones() as usize - closes.count_ones() as usize;
        None
    }
}

/// The offset just past the bracket of a block that brings `depth` to 0. Kept out of the loop, where
/// the compiler would test for brackets first, which no processor can predict.
#[inline(never)]
fn closing(mut depth: usize, opens: u64, closes: u64) -> Option<usize> {
    let mut brackets = opens | closes;
    while brackets != 0 {
        let at = brackets.trailing_zeros();
        depth = depth + 2 * (opens >> at & 1) as usize - 1;
        if depth == 0 {
            return Some(at as usize + 1);
        }
        brackets &= brackets - 1;
    }
    None
}

/// The bytes of a block that a backslash escapes, and whether the byte after the block is one.
#[inline(always)]
fn escapes(backslashes: u64, first_is_escaped: u64, length: usize) -> (u64, u64) {
    let mut escaped = u128::from(first_is_escaped);
    let mut remaining = backslashes & !first_is_escaped;
    while remaining != 0 {
        let lowest = remaining.isolate_lowest_one();
        escaped |= u128::from(lowest) << 1;
        remaining &= !(lowest | lowest << 1);
    }
    (escaped as u64, (escaped >> length) as u64 & 1)
}

#[inline(always)]
fn running_xor(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

/// The length of the string literal that `bytes` starts with, if it ends inside them.
#[inline]
pub fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        // Most strings are short keys, which end before a vector search has started.
        at += match bytes.get(at..)?.iter().take(16).position(|&b| b == b'"' || b == b'\\') {
            Some(offset) => offset,
            None => memchr::memchr2(b'"', b'\\', &bytes[at..])?,
        };
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Whether `test` holds for any string of `bytes`, with its quotes, that no colon follows directly.
pub fn any_string_value(bytes: &[u8], mut test: impl FnMut(&[u8]) -> bool) -> bool {
    dispatch!(*LEVEL, simd => any_string_value_with(simd, bytes, &mut test))
}

#[inline(always)]
fn any_string_value_with<S: Simd>(simd: S, bytes: &[u8], test: &mut impl FnMut(&[u8]) -> bool) -> bool {
    let (mut state, mut earlier_start) = (Nesting::default(), 0);
    for at in (0..bytes.len()).step_by(64) {
        let (quotes, inside) = state.strings(simd, padded(simd, &bytes[at..]), 64);
        let last_of =
            |starts: u64, otherwise| starts.highest_one().map_or(otherwise, |bit| at + bit as usize);
        let mut ends = quotes & !inside & !positions(simd, padded(simd, &bytes[at + 1..]), b':');
        while ends != 0 {
            let start = last_of(quotes & inside & (ends ^ (ends - 1)), earlier_start);
            if test(&bytes[start..=at + ends.trailing_zeros() as usize]) {
                return true;
            }
            ends &= ends - 1;
        }
        earlier_start = last_of(quotes & inside, earlier_start);
    }
    false
}

/// The offsets in valid JSON of each bracket, each string's two quotes, and each other value's start.
pub fn token_edges(bytes: &[u8]) -> Vec<u32> {
    dispatch!(*LEVEL, simd => token_edges_with(simd, bytes))
}

#[inline(always)]
fn token_edges_with<S: Simd>(simd: S, bytes: &[u8]) -> Vec<u32> {
    let (mut state, mut edges, mut follows_scalar) =
        (Nesting::default(), Vec::with_capacity(bytes.len() / 8), 0);
    for at in (0..bytes.len()).step_by(64) {
        let block = padded(simd, &bytes[at..]);
        let (quotes, inside) = state.strings(simd, block, 64);
        let folded = block | u8x64::splat(simd, 0x20);
        let brackets = positions(simd, folded, b'{') | positions(simd, folded, b'}');
        let separators = positions(simd, block, b',') | positions(simd, block, b':');
        let scalars =
            block.simd_gt(u8x64::splat(simd, b' ')).to_bitmask() & !(brackets | separators | quotes | inside);
        push_offsets::<8>(
            &mut edges,
            at,
            quotes | brackets & !inside | scalars & !(scalars << 1 | follows_scalar),
        );
        follows_scalar = scalars >> 63;
    }
    edges
}

/// The length of the value that `bytes`, which are valid JSON, start with.
pub fn value_length(bytes: &[u8]) -> usize {
    let length = match bytes.first() {
        Some(b'"') => string_length(bytes),
        Some(b'{' | b'[') => {
            let mut nesting = Nesting { depth: 1, ..Nesting::default() };
            dispatch!(*LEVEL, simd => nesting.advance(simd, &bytes[1..])).map(|end| end + 1)
        }
        _ => bytes.iter().position(|&byte| ends_scalar(byte)),
    };
    length.unwrap_or(bytes.len())
}

pub fn ends_scalar(byte: u8) -> bool {
    byte <= b' ' || matches!(byte, b',' | b']' | b'}' | b':')
}

/// The next byte that is not white space, and its offset.
pub fn next_token(reader: &mut impl Reader, at: usize) -> Result<(usize, Option<u8>)> {
    let at = reader
        .seek(at, |chunk| chunk.iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\n' | b'\r')))?;
    Ok((at, reader.byte(at)?))
}

/// The offset just past the value that starts at `start`, or `None` if the input ends first.
pub fn try_value_end(reader: &mut impl Reader, start: usize) -> Result<Option<usize>> {
    let last = match reader.byte(start)? {
        None => return Ok(None),
        Some(b'{' | b'[') => {
            let mut nesting = Nesting { depth: 1, ..Nesting::default() };
            reader.seek(start + 1, |chunk| {
                dispatch!(*LEVEL, simd => nesting.advance(simd, chunk)).map(|end| end - 1)
            })?
        }
        Some(b'"') => {
            let mut at = start + 1;
            loop {
                at = reader.seek(at, |chunk| memchr::memchr2(b'"', b'\\', chunk))?;
                if reader.byte(at)? != Some(b'\\') {
                    break at;
                }
                at += 2;
            }
        }
        Some(byte) if ends_scalar(byte) => return Err(invalid(reader.source(), start, "expected a value")),
        Some(_) => reader.seek(start, |chunk| chunk.iter().position(|&byte| ends_scalar(byte)))? - 1,
    };
    Ok((last < reader.source().len()).then_some(last + 1))
}

pub fn value_end(reader: &mut impl Reader, start: usize) -> Result<usize> {
    try_value_end(reader, start)?.ok_or_else(|| truncated(reader.source(), start))
}

/// The string literal that starts at `start`, and the offset just past it.
pub fn string(reader: &mut impl Reader, start: usize) -> Result<(Text, usize)> {
    let end = value_end(reader, start)?;
    let text = Text::from_literal(reader.slice(start..end)?);
    Ok((text.ok_or_else(|| invalid(reader.source(), start, "expected a string"))?, end))
}

/// Reads `"key":` at `start`. Gives the key, and where its value starts.
pub fn key(reader: &mut impl Reader, start: usize) -> Result<(Text, usize)> {
    let (key, end) = string(reader, start)?;
    match next_token(reader, end)? {
        (colon, Some(b':')) => Ok((key, next_token(reader, colon + 1)?.0)),
        (_, None) => Err(truncated(reader.source(), start)),
        (at, _) => Err(invalid(reader.source(), at, "expected `:`")),
    }
}

/// What follows an opening bracket or an item inside a container.
#[derive(Clone, Copy)]
pub enum Next {
    Item(usize),
    Close(usize),
}

pub fn first_item(reader: &mut impl Reader, open: usize, closer: u8) -> Result<Next> {
    match next_token(reader, open + 1)? {
        (at, Some(byte)) if byte == closer => Ok(Next::Close(at)),
        (at, Some(_)) => Ok(Next::Item(at)),
        (_, None) => Err(truncated(reader.source(), open)),
    }
}

pub fn next_item(reader: &mut impl Reader, item_end: usize, closer: u8) -> Result<Next> {
    match next_token(reader, item_end)? {
        (at, Some(byte)) if byte == closer => Ok(Next::Close(at)),
        (comma, Some(b',')) => Ok(Next::Item(next_token(reader, comma + 1)?.0)),
        (at, Some(_)) => Err(invalid(reader.source(), at, &format!("expected `,` or `{}`", closer as char))),
        (at, None) => Err(reader.source().malformed(format!("truncated JSON: it stops at byte {at}"))),
    }
}

/// The elements of the array that opens at `open`.
pub fn elements(reader: &mut impl Reader, open: usize) -> Result<Vec<Range<usize>>> {
    let mut elements = Vec::new();
    let mut next = first_item(reader, open, b']')?;
    while let Next::Item(start) = next {
        let end = value_end(reader, start)?;
        elements.push(start..end);
        next = next_item(reader, end, b']')?;
    }
    Ok(elements)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn naive_end(bytes: &[u8]) -> Option<usize> {
        let (mut depth, mut in_string, mut escaped) = (1, false, false);
        for (at, &byte) in bytes.iter().enumerate() {
            match byte {
                b'"' if !escaped => in_string = !in_string,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth -= 1,
                _ => {}
            }
            escaped = byte == b'\\' && !escaped;
            if depth == 0 {
                return Some(at + 1);
            }
        }
        None
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, ..crate::base::testing::seeded()
        })]

        #[test]
        fn agrees_with_a_byte_loop_across_any_cut(text in r#"[\[{]{0,9}[\[\]{}"\\\\ab]{0,300}"#, cut in 0..310usize) {
            let (head, tail) = text.as_bytes().split_at(cut.min(text.len()));
            let mut nesting = Nesting { depth: 1, ..Nesting::default() };
            let mut advance = |bytes| dispatch!(*LEVEL, simd => nesting.advance(simd, bytes));
            let end = advance(head).or_else(|| advance(tail).map(|end| head.len() + end));
            prop_assert_eq!(end, naive_end(text.as_bytes()));
        }

        #[test]
        fn finds_the_edges_of_each_token(tokens in proptest::collection::vec(
            (r#"[\[\]{}]|-?[0-9]{1,70}|null|"([a\[{,: ]|\\[\\"]){0,70}""#, "[,: \n]{1,3}"), 0..20,
        )) {
            let (mut text, mut edges) = (String::new(), Vec::new());
            for (token, separator) in tokens {
                edges.push(text.len() as u32);
                edges.extend(token.starts_with('"').then(|| (text.len() + token.len() - 1) as u32));
                text += &(token + &separator);
            }
            prop_assert_eq!(token_edges(text.as_bytes()), edges);
        }

        #[test]
        fn finds_the_strings_that_are_no_keys(strings in proptest::collection::vec((r#"[a:"\\]{0,70}"#, any::<bool>()), 0..8)) {
            let literal = |text: &String| serde_json::to_string(text).unwrap();
            let text: String = strings.iter().map(|(it, is_key)| literal(it) + if *is_key { ":" } else { "," }).collect();
            let mut found = Vec::new();
            any_string_value(text.as_bytes(), |it| {
                found.push(crate::base::bytes::lossy(it));
                false
            });
            prop_assert_eq!(found, strings.iter().filter(|it| !it.1).map(|it| literal(&it.0)).collect::<Vec<_>>());
        }
    }
}
