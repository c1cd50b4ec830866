//! A request for approval, as the state stores it. The names of the fields are stored, so they
//! never change.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Unreadable;

/// A call that needed approval, and what became of it.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Request {
    pub id: String,
    pub status: RequestStatus,
    pub asker: String,
    /// The OAuth client that asked for the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The key of the route that runs. For a business function, this is the function's own route.
    pub route: String,
    pub tool: Option<String>,
    /// The business object or function that the call is about.
    pub subject: Option<String>,
    /// Each `approve` that held the call. An approver must satisfy all of them.
    pub holds: Vec<Hold>,
    pub summary: String,
    /// Secrets are masked here.
    pub arguments: Map<String, Value>,
    pub created: i64,
    pub expires: i64,
    pub decided_by: Option<String>,
    pub decided: Option<i64>,
    pub reason: Option<String>,
    /// The journal's id of the approved call.
    pub call_id: Option<String>,
    /// This is JSON. It stays text, so that every digit of a number is kept.
    pub result: Option<String>,
    /// A digest of what decided which rows and columns the result has.
    pub result_scope: Option<String>,
    /// What the asker could see when the call ran. An approver's rights are compared with it.
    pub asker_view: Option<Value>,
    /// Says what was left out of the result.
    pub warning: Option<String>,
    pub error: Option<Value>,
    /// The error for those who may not read all of it. Without this, everyone may.
    pub shared_error: Option<Value>,
    /// This has a column of its own, which is erased when the request stops waiting.
    #[serde(skip)]
    pub call: Option<StoredCall>,
    /// Why the row could not be authenticated. Its other fields then prove nothing.
    #[serde(skip)]
    pub unreadable: Option<Unreadable>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Hold {
    /// The key of the route that has the `approve`.
    pub route: String,
    /// The names of its groups when the request was made.
    pub by: Vec<String>,
}

/// What is needed to run a request.
#[derive(Clone, Deserialize, Serialize)]
pub struct StoredCall {
    pub arguments: Map<String, Value>,
    pub credential: Credential,
    pub address: Option<IpAddr>,
    pub is_through_mcp: bool,
    /// A digest of what the route did when the request was made.
    pub fingerprint: String,
}

/// How the asker signed in.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    Operator,
    /// A command named the user, or the user had a token of `serve --dev`.
    User,
    Password,
    /// The digest of the user's token in the map.
    MapToken(String),
    /// The digest of a token that `routegate token create` made.
    StoredToken(String),
    /// The claims of a JWT.
    Jwt(Map<String, Value>),
    /// The id of a grant. Its tokens change while the request waits.
    Grant(String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestStatus {
    #[default]
    Pending,
    Running,
    Done,
    Failed,
    /// The call was started, and may have been made.
    Unknown,
    Rejected,
    Expired,
}

impl RequestStatus {
    const NAMES: [&str; 7] = [
        "pending", "running", "done", "failed", "unknown", "rejected", "expired",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}
