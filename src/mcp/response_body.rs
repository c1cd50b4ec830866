//! The body of a response while it is written. A long list is not copied into the buffer, because
//! all callers with the same rights share it.

use bytes::Bytes;

/// A shorter list costs less to copy than to send as a separate piece.
const MIN_SHARED_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct ResponseBody {
    earlier_pieces: Vec<Bytes>,
    shared_bytes: usize,
    pub buffer: Vec<u8>,
}

impl ResponseBody {
    pub fn add_shared(&mut self, piece: Bytes) {
        match piece.len() {
            ..MIN_SHARED_BYTES => self.buffer.extend_from_slice(&piece),
            length => {
                self.shared_bytes += length;
                let written = std::mem::take(&mut self.buffer).into();
                self.earlier_pieces.extend([written, piece]);
            }
        }
    }

    /// Sets a long member of a batch aside, so that the buffer is not copied again as it grows.
    pub fn end_member(&mut self) {
        if self.buffer.len() >= MIN_SHARED_BYTES {
            self.earlier_pieces
                .push(std::mem::take(&mut self.buffer).into());
        }
    }

    /// Returns the length without the lists that other responses share.
    pub fn own_len(&self) -> usize {
        self.len() - self.shared_bytes
    }

    pub fn len(&self) -> usize {
        self.earlier_pieces.iter().map(Bytes::len).sum::<usize>() + self.buffer.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn into_vec(self) -> Vec<u8> {
        if self.earlier_pieces.is_empty() {
            return self.buffer;
        }
        self.pieces().collect::<Vec<_>>().concat()
    }

    pub fn pieces(self) -> impl Iterator<Item = Bytes> {
        self.earlier_pieces.into_iter().chain([self.buffer.into()])
    }
}

impl From<Vec<u8>> for ResponseBody {
    fn from(buffer: Vec<u8>) -> Self {
        Self {
            buffer,
            ..Self::default()
        }
    }
}
