//! The response of an undo, and the fingerprint that ties an undo to its preview.

use serde_json::{Value, json};

use crate::call::Reply;
use crate::plan::digest;

/// The `action` of a write that is not undone.
pub(super) const SKIP: &str = "skip";

/// What an undo has done, or would do, about each write.
pub struct UndoReport {
    /// One row for each write, the latest first.
    rows: Vec<Value>,
    undone_count: usize,
    /// A digest of the rows of the versioned writes. Other writes are only listed, so they cannot
    /// change what the undo does.
    fingerprint: String,
}

impl UndoReport {
    pub fn new(versioned: Vec<Value>, unversioned: Vec<Value>) -> Self {
        let fingerprint = hex::encode(digest(json!(versioned).to_string()));
        let undone_count = versioned.iter().filter(|row| row["action"] != SKIP).count();
        let mut rows = versioned;
        rows.extend(unversioned);
        rows.sort_by(|one, other| other["time"].as_str().cmp(&one["time"].as_str()));
        Self {
            rows,
            undone_count,
            fingerprint,
        }
    }

    /// Returns whether the undo does what the preview with this fingerprint showed. Returns true if
    /// the caller named no preview.
    pub fn matches_preview(&self, fingerprint: Option<&str>) -> bool {
        fingerprint.is_none_or(|fingerprint| fingerprint == self.fingerprint)
    }

    pub fn into_reply(self, is_applied: bool) -> Reply {
        let summary = if is_applied {
            format!("{} undone", self.undone_count)
        } else {
            "a preview".into()
        };
        let body = json!({
            "applied": is_applied,
            "rows": self.rows,
            "fingerprint": self.fingerprint,
        });
        Reply {
            summary: Some(summary),
            ..Reply::json(body.to_string())
        }
    }
}
