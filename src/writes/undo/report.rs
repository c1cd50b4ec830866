//! The response of an undo, and the fingerprint that ties an undo to its preview.

use serde_json::{Value, json};

use crate::call::Reply;
use crate::objects::store::VersionedWrite;
use crate::plan::digest;
use crate::store::{WriteOutcome, iso_time};

/// The `action` of a write that is not undone.
pub const SKIP: &str = "skip";
/// The `action` of a write whose changes are taken back.
pub const REVERT: &str = "revert";

/// What an undo has done, or would do, about each write.
pub struct UndoReport {
    /// One row for each write, the latest first.
    rows: Vec<Value>,
    /// A digest of the rows of the writes that were tried. Other writes are only listed, so they
    /// cannot change what the undo does.
    fingerprint: String,
}

impl UndoReport {
    pub fn new(mut tried: Vec<Value>, listed: &[Value]) -> Self {
        let latest_first =
            |one: &Value, other: &Value| other["time"].as_str().cmp(&one["time"].as_str());
        tried.sort_by(latest_first);
        // These may contain values that differ each time, such as the current time or a new id.
        let mut decisions = tried.clone();
        for row in decisions.iter_mut().filter_map(Value::as_object_mut) {
            row.shift_remove("details");
            row.shift_remove("by_triggers");
        }
        let fingerprint = hex::encode(digest(json!(decisions).to_string()));
        let mut rows = tried;
        rows.extend_from_slice(listed);
        rows.sort_by(latest_first);
        Self { rows, fingerprint }
    }

    /// Returns whether the undo does what the preview with this fingerprint showed. Returns true if
    /// the caller named no preview.
    pub fn matches_preview(&self, fingerprint: Option<&str>) -> bool {
        fingerprint.is_none_or(|fingerprint| fingerprint == self.fingerprint)
    }

    pub fn undone_count(&self) -> usize {
        self.rows.iter().filter(|row| row["action"] != SKIP).count()
    }

    pub fn into_reply(self, is_applied: bool, has_parts: bool) -> Reply {
        let undone = self.undone_count();
        let summary = match self.rows.iter().filter(|row| has_failed(row)).count() {
            _ if !is_applied => "a preview".into(),
            0 => format!("{undone} undone"),
            failed => format!("{undone} undone, {failed} failed"),
        };
        let mut body = json!({
            "applied": is_applied,
            "rows": self.rows,
            "fingerprint": self.fingerprint,
        });
        if has_parts {
            body["in_parts"] = true.into();
        }
        Reply {
            summary: Some(summary),
            ..Reply::json(body.to_string())
        }
    }
}

/// Returns the row of a write that has a version.
pub fn version_row(
    write: &VersionedWrite,
    id: Option<Value>,
    action: &str,
    reason: Option<String>,
) -> Value {
    json!({
        "time": iso_time(write.time),
        "event": write.event,
        "object": write.object,
        "id": id,
        "version": write.version,
        "action": action,
        "reason": reason,
    })
}

/// Returns the row of a route's call.
pub fn call_row(id: &str, time: i64, event: &str, action: &str, reason: Option<String>) -> Value {
    json!({
        "time": iso_time(time),
        "event": event,
        "object": null,
        "call": id,
        "action": action,
        "reason": reason,
    })
}

/// Marks the row of a write whose undo has failed, with what became of that undo.
pub fn with_failure(mut row: Value, outcome: WriteOutcome) -> Value {
    row["failed"] = outcome.name().into();
    row
}

pub fn has_failed(row: &Value) -> bool {
    !row["failed"].is_null()
}
