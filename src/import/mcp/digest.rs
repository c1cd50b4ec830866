//! Makes the value of `forward.imported` and `forward.reviewed`.
//!
//! Users' maps hold these values, so version 1 must never change. Another form needs another
//! prefix, and the old one must still be accepted.

use serde_json::Value;

use crate::plan::{PublicationKind, digest};

/// Returns `v1-` and the SHA-256 of the entries as a compact JSON array, in canonical form.
pub fn digest_of(kind: PublicationKind, entries: &[&Value]) -> String {
    let entries: Value = entries.iter().map(|it| lasting(kind, it)).collect();
    format!("v1-{}", hex::encode(digest(entries.to_string())))
}

/// Sorts all keys, and the lists whose order means nothing and may differ at each start of a server.
pub fn canonical(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(canonical).collect(),
        Value::Object(mut members) => {
            members.sort_keys();
            for (key, member) in &mut members {
                *member = canonical(member.take());
                if let ("required" | "enum" | "type", Value::Array(items)) = (&**key, member) {
                    items.sort_by_cached_key(Value::to_string);
                }
            }
            members.into()
        }
        other => other,
    }
}

/// Whether the entries that a server lists under one name all say the same.
pub fn are_alike(kind: PublicationKind, entries: &[&Value]) -> bool {
    let is_same = |pair: &[&Value]| lasting(kind, pair[0]) == lasting(kind, pair[1]);
    entries.windows(2).all(is_same)
}

/// Leaves out what may change while the definition does not: `_meta` and `icons` with the process,
/// and a resource's size and time with its content.
pub fn lasting(kind: PublicationKind, entry: &Value) -> Value {
    let mut entry = canonical(entry.clone());
    if let Value::Object(fields) = &mut entry {
        fields.retain(|key, _| key != "_meta" && key != "icons");
    }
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
