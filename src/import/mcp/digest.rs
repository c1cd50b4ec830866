//! Makes the value of `forward.imported` and `forward.reviewed`.
//!
//! Users' maps hold these values, so version 1 must never change. Another form needs another
//! prefix, and the old one must still be accepted.

use serde_json::Value;

use crate::plan::{PublicationKind, digest};

/// Returns `v1-` and the SHA-256 of the entries as a compact JSON array, with all keys sorted.
pub fn digest_of(kind: PublicationKind, entries: &[&Value]) -> String {
    let mut canonical: Value = entries.iter().map(|it| lasting(kind, it)).collect();
    canonical.sort_all_objects();
    format!("v1-{}", hex::encode(digest(canonical.to_string())))
}

/// Whether the entries that a server lists under one name all say the same.
pub fn are_alike(kind: PublicationKind, entries: &[&Value]) -> bool {
    let is_same = |pair: &[&Value]| lasting(kind, pair[0]) == lasting(kind, pair[1]);
    entries.windows(2).all(is_same)
}

/// A resource's size and time change with its content, so they are no part of its definition.
fn lasting(kind: PublicationKind, entry: &Value) -> Value {
    let mut entry = entry.clone();
    if let (PublicationKind::Resource, Value::Object(fields)) = (kind, &mut entry) {
        fields.shift_remove("size");
        if let Some(Value::Object(annotations)) = fields.get_mut("annotations") {
            annotations.shift_remove("lastModified");
            if annotations.is_empty() {
                fields.shift_remove("annotations");
            }
        }
    }
    entry
}
