//! Reads `$metadata` as a stream.

use std::io::BufRead;

use super::Schema;

/// The error is a sentence for the operator that names the cause.
pub fn parse(_text: impl BufRead) -> Result<Schema, String> {
    Err("not written yet".into())
}
