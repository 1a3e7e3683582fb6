//! Hashes that stand for texts, and numbers mixed into one.

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

/// 128 bits, so that no two different texts share one by chance.
pub type Hash = u128;

/// Hashes a stream of small pieces through a buffer.
#[derive(Default)]
pub struct Hasher {
    buffer: Vec<u8>,
    overflow: Option<Box<Xxh3Default>>,
}

impl Hasher {
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    #[inline]
    pub fn write_line(&mut self, line: &[u8]) {
        self.write(line);
        self.write(b"\n");
        self.drain();
    }

    /// Hashes a large piece where it lies.
    pub fn write_any(&mut self, bytes: &[u8]) {
        if bytes.len() < 4 << 10 {
            self.write(bytes);
            return self.drain();
        }
        let state = self.overflow.get_or_insert_default();
        state.update(&self.buffer);
        state.update(bytes);
        self.buffer.clear();
    }

    /// Call now and then, to keep the buffer in the cache.
    #[inline]
    pub fn drain(&mut self) {
        if self.buffer.len() >= 16 << 10 {
            self.overflow.get_or_insert_default().update(&self.buffer);
            self.buffer.clear();
        }
    }

    pub fn clear(&mut self) {
        self.buffer.clear();
        self.overflow = None;
    }

    pub fn finish(&mut self) -> Hash {
        let hash = match self.overflow.take() {
            None => xxh3_128(&self.buffer),
            Some(mut state) => {
                state.update(&self.buffer);
                state.digest128()
            }
        };
        self.buffer.clear();
        hash
    }

    pub fn combine(&mut self, first: Hash, rest: impl IntoIterator<Item = Hash>) -> Hash {
        self.write(&first.to_le_bytes());
        for hash in rest {
            self.write(&hash.to_le_bytes());
            self.drain();
        }
        self.finish()
    }
}

/// Mixes two numbers, in order. Good enough to align lines by, and never for a verdict.
#[inline]
pub fn mix(first: u64, second: u64) -> u64 {
    let product = u128::from(first ^ 0x9e37_79b9_7f4a_7c15) * u128::from(second ^ 0xd1b5_4a32_d192_ed03);
    (product as u64 ^ (product >> 64) as u64).wrapping_add(first.rotate_left(17))
}
