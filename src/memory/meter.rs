//! Takes the memory for a buffer while the buffer grows.

use std::io::{self, Write};

use super::{Account, SMALL_BYTES};
use crate::call::Failure;

pub struct Meter {
    account: Account,
    taken: usize,
}

/// A writer that fails once the account can have no more memory.
pub struct Metered<W> {
    pub inner: W,
    meter: Meter,
    written: usize,
    pub refusal: Option<Failure>,
}

impl Meter {
    pub fn new(account: Account) -> Self {
        Self { account, taken: 0 }
    }

    /// Call this before the buffer grows to `size`. It asks the account only now and then.
    pub fn reach(&mut self, size: usize) -> Result<(), Failure> {
        if size > self.taken + SMALL_BYTES {
            self.account.take(size - self.taken)?;
            self.taken = size;
        }
        Ok(())
    }

    pub fn around<W>(self, inner: W) -> Metered<W> {
        Metered {
            inner,
            meter: self,
            written: 0,
            refusal: None,
        }
    }
}

impl<W: Write> Write for Metered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Err(refusal) = self.meter.reach(self.written + bytes.len()) {
            self.refusal = Some(refusal);
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let written = self.inner.write(bytes)?;
        self.written += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
