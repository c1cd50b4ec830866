//! Reads `$metadata` as a stream.
//!
//! `read` collects what the document declares. `onec` and `v4` then join the declarations by the
//! conventions of their protocol.

mod declarations;
mod elements;
mod onec;
mod read;
#[cfg(test)]
mod tests;
mod v4;

use std::io::BufRead;

use super::{Protocol, Schema};

/// The most bytes that a document may have. A large base of 1C has about 17 MB.
pub const MAX_BYTES: u64 = 256 << 20;

/// The error is a sentence for the operator that names the cause.
pub fn parse(text: impl BufRead) -> Result<Schema, String> {
    let (protocol, declarations) = read::document(text)?;
    let sets = match protocol {
        Protocol::OneC => onec::sets(&declarations)?,
        Protocol::V4 => v4::sets(&declarations)?,
    };
    Ok(Schema { protocol, sets })
}
