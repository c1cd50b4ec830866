//! Makes the value of `forward.reviewed`.
//!
//! Users' maps hold these values, so version 1 must never change. Another form needs another
//! prefix, and the old one must still be accepted.

use serde_json::Value;

use crate::plan::digest;

/// Returns `v1-` and the SHA-256 of the entries as a compact JSON array, with all keys sorted.
pub fn digest_of(entries: &[&Value]) -> String {
    let mut canonical: Value = entries.iter().copied().cloned().collect();
    canonical.sort_all_objects();
    format!("v1-{}", hex::encode(digest(canonical.to_string())))
}
