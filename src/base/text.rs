//! Text that JavaScript can hold: UTF-8 that may also encode lone surrogates (WTF-8).

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;
use std::borrow::{Borrow, Cow};
use std::fmt;
use std::io::Write;
use std::sync::Arc;

#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
pub struct Text(Arc<[u8]>);

impl Text {
    /// Decodes as Node does: bytes that are not UTF-8 become U+FFFD.
    pub fn decode(bytes: &[u8]) -> Self {
        Self((*well_formed(bytes)).into())
    }

    /// The value of a JSON string literal, quotes included.
    pub fn from_literal(literal: &[u8]) -> Option<Self> {
        match literal {
            [b'"', plain @ .., b'"'] if plain.iter().all(|&b| (0x20..0x80).contains(&b) && b != b'\\') => {
                Some(Self(plain.into()))
            }
            _ => serde_json::from_slice(&well_formed(literal)).ok(),
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn join(parts: &[&Text]) -> Self {
        Self(parts.iter().flat_map(|part| &*part.0).copied().collect())
    }

    pub fn prefixed(&self, prefix: &str) -> Self {
        Self([prefix.as_bytes(), &self.0].concat().into())
    }

    pub fn suffixed(&self, suffix: &str) -> Self {
        Self([&self.0, suffix.as_bytes()].concat().into())
    }

    /// The first `width` UTF-16 units, and an ellipsis if there were more.
    pub fn clip(&self, width: usize) -> Self {
        let units: Vec<u16> = utf16(&self.0).take(width + 1).collect();
        if units.len() <= width {
            return self.clone();
        }
        let mut clipped = Vec::new();
        for decoded in char::decode_utf16(units[..width].iter().copied()) {
            match decoded.map_err(|lone| lone.unpaired_surrogate()) {
                Ok(character) => clipped.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
                Err(lone) => {
                    clipped.extend([0xed, 0x80 | (lone >> 6) as u8 & 0x3f, 0x80 | lone as u8 & 0x3f])
                }
            }
        }
        Self(clipped.into()).suffixed("…")
    }

    /// Appends the text as `JSON.stringify` writes it.
    pub fn write_literal(&self, out: &mut Vec<u8>) {
        out.push(b'"');
        let mut rest = &self.0[..];
        while !rest.is_empty() {
            let valid = rest.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let quoted = serde_json::to_vec(valid).expect("a string always serializes");
            out.extend(&quoted[1..quoted.len() - 1]);
            rest = &rest[valid.len()..];
            if let Some(lone) = utf16(rest).next() {
                write!(out, "\\u{lone:04x}").expect("a Vec accepts every write");
                rest = &rest[3..];
            }
        }
        out.push(b'"');
    }
}

/// `bytes` with whatever is not UTF-8 replaced by U+FFFD.
pub fn well_formed(bytes: &[u8]) -> Cow<'_, [u8]> {
    match std::str::from_utf8(bytes) {
        Ok(_) => Cow::Borrowed(bytes),
        Err(_) => Cow::Owned(String::from_utf8_lossy(bytes).into_owned().into_bytes()),
    }
}

/// The UTF-16 units of well-formed WTF-8.
pub fn utf16(mut rest: &[u8]) -> impl Iterator<Item = u16> {
    let mut trailing = None;
    std::iter::from_fn(move || {
        if trailing.is_some() {
            return trailing.take();
        }
        let ones = rest.first()?.leading_ones();
        let (sequence, tail) = rest.split_at(ones.max(1) as usize);
        rest = tail;
        let lead = u32::from(sequence[0] & (0x7f >> ones));
        let point = sequence[1..].iter().fold(lead, |point, byte| point << 6 | u32::from(byte & 0x3f));
        let Some(astral) = point.checked_sub(0x10000) else { return Some(point as u16) };
        trailing = Some(0xdc00 | (astral & 0x3ff) as u16);
        Some(0xd800 | (astral >> 10) as u16)
    })
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into_bytes().into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.as_bytes().into())
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Ok(text) = std::str::from_utf8(&self.0) {
            return serializer.serialize_str(text);
        }
        let mut literal = Vec::new();
        self.write_literal(&mut literal);
        serde_json::from_slice::<&RawValue>(&literal)
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(bytes.into()))
            }
        }
        // serde_json keeps lone surrogates only when asked for bytes.
        deserializer.deserialize_bytes(Visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_surrogates_survive_json() {
        let text = Text::from_literal(br#""a\ud800\n\ud83d\ude00""#).unwrap();
        assert_eq!(serde_json::to_string(&text).unwrap(), "\"a\\ud800\\n\u{1f600}\"");
        assert_eq!(serde_json::to_string(&text.clip(4)).unwrap(), "\"a\\ud800\\n\\ud83d…\"");
    }
}
