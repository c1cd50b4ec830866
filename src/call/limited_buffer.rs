//! A buffer that stops its writer at a limit, so that an output that is too large is never built in
//! full.

use std::io;

pub struct LimitedBuffer {
    pub bytes: Vec<u8>,
    limit: usize,
    pub has_overflowed: bool,
}

impl LimitedBuffer {
    pub fn new(limit: usize) -> Self {
        Self {
            bytes: Vec::new(),
            limit,
            has_overflowed: false,
        }
    }
}

impl io::Write for LimitedBuffer {
    /// Keeps the part that fits.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.limit - self.bytes.len();
        self.bytes
            .extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.has_overflowed |= bytes.len() > room;
        if self.has_overflowed {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(bytes.len())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
