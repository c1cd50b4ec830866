//! What goes into a call and what comes out of it, on every transport.

mod approval_error;
mod args;
mod argument_error;
mod confirmation_error;
mod content;
mod data_error;
mod exact;
mod failure;
mod forwarded;
mod interruption;
mod language;
mod limited_buffer;
mod link;
mod messages;
mod pages_problem;
mod progress;
mod progress_update;
mod recording_error;
mod redact;
mod reported_error;
mod response_head;
mod result;
pub mod rpc_code;
mod server_error;
mod server_item;
mod shortage;
mod shorten;
mod step_error;
mod surrogates;
mod token_refusal;
mod truncation;
mod unescape;
mod variables;
mod xml;
mod xml_document;

pub use approval_error::ApprovalError;
pub use args::Args;
pub use argument_error::{ArgumentError, Problem};
pub use confirmation_error::ConfirmationError;
pub use content::Content;
pub use data_error::DataError;
pub use exact::{
    MAX_EXACT_INTEGER, are_all_exact, with_long_integers_quoted, without_zero_fractions,
};
pub use failure::{CODES, CONFIRMATION_REQUIRED, Failure, SignInProblem, UpstreamRefusal};
pub use forwarded::{Forwarded, ForwardedKind, ServerResult};
pub use interruption::{Interruption, StepKind};
pub use language::Language;
pub(crate) use language::phrase;
pub use limited_buffer::LimitedBuffer;
pub use link::links;
pub use pages_problem::PagesProblem;
pub use progress_update::{ProgressSender, ProgressUpdate};
pub use recording_error::{MAX_RECORDED_BYTES, MAX_RECORDED_ROWS, RecordingError};
pub use redact::{ELLIPSIS, abridged, redacted};
pub use reported_error::{ReportedError, RuleCode};
pub use response_head::ResponseHead;
pub use result::{CallResult, Form, Pending};
pub use server_error::ServerError;
pub use shortage::Shortage;
pub use shorten::Shortener;
pub use step_error::{RefusalReason, StepName, StepRefusal, StepsProgress};
pub use surrogates::without_lone_surrogates;
pub use token_refusal::{TokenProblem, TokenRefusal};
pub use truncation::{Advice, Cut, Truncation};
pub use variables::{StepResult, Variables};
pub use xml::{XmlError, parse_xml};
pub use xml_document::{XmlDocument, xml_tree};

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

pub const JSON: &str = "application/json; charset=utf-8";
pub const TEXT: &str = "text/plain; charset=utf-8";

/// The part of an HTTP request that carries an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentLocation {
    Path,
    Query,
    Header,
    Body,
    WholeBody,
}

/// One argument as the caller sent it, not yet checked.
pub struct Argument {
    pub name: String,
    /// The arguments of a tool call have no location.
    pub location: Option<ArgumentLocation>,
    pub value: ArgumentValue,
}

pub enum ArgumentValue {
    Json(Value),
    /// Text from a URL, a header or a form. An array is sent there by repeating the name.
    Text(String),
}

/// The response of a call that did not fail.
#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub content_type: Cow<'static, str>,
    pub body: Bytes,
    pub truncation: Option<Truncation>,
    /// The comment for the journal.
    pub summary: Option<String>,
    /// The table of each SQL statement that writes, and how many of its rows that has changed.
    pub changed_rows: Vec<(String, u64)>,
    pub evidence: WriteEvidence,
    /// If this is an upstream's answer and a template needs it, the variable `response`.
    pub response: Option<Arc<ResponseHead>>,
    /// If this is the result of steps, what they gave to `respond` and `undo`.
    pub variables: Option<Arc<Variables>>,
    /// If the body stands for the result of another MCP server, the items of that result.
    pub forwarded: Option<Arc<Forwarded>>,
}

/// What a handler knows of its writes, apart from the counts of changed rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteEvidence {
    pub has_sent_write: bool,
    /// Whether `when` has skipped a step that may write.
    pub has_skipped_write: bool,
    /// Whether a statement has run that may change more than it counts.
    pub has_uncounted_write: bool,
}

impl Reply {
    pub fn empty() -> Self {
        Self {
            content_type: "".into(),
            ..Self::json("")
        }
    }

    pub fn json(body: impl Into<Bytes>) -> Self {
        Self {
            status: 200,
            content_type: JSON.into(),
            body: body.into(),
            truncation: None,
            summary: None,
            changed_rows: Vec::new(),
            evidence: WriteEvidence::default(),
            response: None,
            variables: None,
            forwarded: None,
        }
    }

    pub fn rows(rows: Vec<Value>, truncation: Option<Truncation>) -> Self {
        let body = json!({ "rows": rows, "truncated": truncation.is_some() }).to_string();
        Self {
            truncation,
            ..Self::json(body)
        }
    }

    pub fn content(&self) -> Content<'_> {
        Content {
            bytes: &self.body,
            content_type: &self.content_type,
        }
    }

    /// A route may respond with an error status of its own.
    pub fn is_error(&self) -> bool {
        self.status >= 400
    }
}

/// Appends a value as JSON.
pub fn write_json(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("text, numbers and JSON values always serialize");
}

/// Returns an array's items. Any other value counts as an array with one item.
pub fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Returns a content type without its parameters.
pub fn media_type(content_type: &str) -> &str {
    content_type.split(';').next().unwrap_or_default().trim()
}

/// Whether a body of this media type is one JSON value.
pub fn is_json(content_type: &str) -> bool {
    let essence = media_type(content_type).to_ascii_lowercase();
    essence.ends_with("/json") || essence.ends_with("+json")
}

pub fn is_xml(content_type: &str) -> bool {
    let essence = media_type(content_type).to_ascii_lowercase();
    essence.ends_with("/xml") || essence.ends_with("+xml")
}

/// Encodes text as one part of a URL, so that no character in it can end that part.
pub fn url_encoded(text: &str) -> Cow<'_, str> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    utf8_percent_encode(text, ESCAPED).into()
}
