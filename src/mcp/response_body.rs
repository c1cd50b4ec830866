//! An answer as it is written. A list is no part of its buffer, since every caller with the same rights shares it.

use bytes::Bytes;

/// A shorter one costs less to copy than to send as a piece of its own.
const SHORTEST_SHARED: usize = 32 << 10;

#[derive(Default)]
pub struct Output {
    earlier: Vec<Bytes>,
    pub end: Vec<u8>,
}

impl Output {
    pub fn add_shared(&mut self, piece: Bytes) {
        match piece.len() {
            ..SHORTEST_SHARED => self.end.extend_from_slice(&piece),
            _ => self
                .earlier
                .extend([std::mem::take(&mut self.end).into(), piece]),
        }
    }

    pub fn len(&self) -> usize {
        self.earlier.iter().map(Bytes::len).sum::<usize>() + self.end.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn pieces(self) -> impl Iterator<Item = Bytes> {
        self.earlier.into_iter().chain([self.end.into()])
    }
}

impl From<Vec<u8>> for Output {
    fn from(end: Vec<u8>) -> Self {
        Self {
            earlier: Vec::new(),
            end,
        }
    }
}
