//! A buffer that stops its writer at a limit, so that an output that is too large is never built in
//! full.

use std::io;

pub struct LimitedBuffer<W = Vec<u8>> {
    pub bytes: W,
    room: usize,
    pub has_overflowed: bool,
}

impl LimitedBuffer {
    pub fn new(limit: usize) -> Self {
        Self::around(Vec::new(), limit)
    }
}

impl<W> LimitedBuffer<W> {
    /// The limit is on what goes into `bytes`, which may store it in another form.
    pub fn around(bytes: W, limit: usize) -> Self {
        Self {
            bytes,
            room: limit,
            has_overflowed: false,
        }
    }
}

impl<W: io::Write> io::Write for LimitedBuffer<W> {
    /// Keeps the part that fits.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let kept = bytes.len().min(self.room);
        self.bytes.write_all(&bytes[..kept])?;
        self.room -= kept;
        self.has_overflowed |= kept < bytes.len();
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
