//! How a call ends when it does not fail.

use serde::Serialize;
use serde_json::{Value, json};

use super::Reply;

/// Each transport matches this with no `_` arm, so the compiler lists every place that must handle
/// a new variant.
pub enum CallResult {
    Done(Reply),
    /// Nothing has run. The caller must repeat the call with a person's answer to this form.
    NeedsInput(Box<Form>),
    /// Nothing has run. The call waits until another person approves it.
    Pending(Pending),
}

/// A question for a person.
#[derive(Serialize)]
pub struct Form {
    pub key: String,
    pub message: String,
    pub schema: Value,
    pub is_yes_or_no: bool,
    /// The signed state of the confirmation. The client must send it back with the answer.
    pub state: String,
}

/// The request under which a call waits for approval.
pub struct Pending {
    pub request: String,
}

impl Pending {
    /// No handler responds with this status, so it marks a stored reply as a pending one.
    const STORED_STATUS: u16 = 0;

    /// The response of a transport that has only a status and a body.
    pub fn reply(&self) -> Reply {
        let body = json!({ "status": "pending", "request": self.request });
        Reply {
            status: 202,
            ..Reply::json(body.to_string())
        }
    }

    /// The JSON Schema of the body of `reply`.
    pub fn schema() -> Value {
        json!({
            "type": "object",
            "properties": { "status": { "const": "pending" }, "request": { "type": "string" } },
            "required": ["status", "request"],
        })
    }

    /// The form in which an idempotency key stores this answer.
    pub fn to_stored(&self) -> Reply {
        Reply {
            status: Self::STORED_STATUS,
            ..Reply::json(self.request.clone())
        }
    }

    pub fn from_stored(reply: &Reply) -> Option<Self> {
        (reply.status == Self::STORED_STATUS).then(|| Self {
            request: String::from_utf8_lossy(&reply.body).into(),
        })
    }
}
