//! How a call ends when it does not fail.

use serde::Serialize;
use serde_json::Value;

use super::Reply;

/// Each transport matches this with no `_` arm, so the compiler lists every place that must handle
/// a new variant.
pub enum CallResult {
    Done(Reply),
    /// Nothing has run. The caller must repeat the call with a person's answer to this form.
    NeedsInput(Box<Form>),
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
