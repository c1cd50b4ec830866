//! The client of other MCP servers, over standard input and over Streamable HTTP.
//!
//! A `Server` belongs to a snapshot. Its sessions are in a `pool` that outlives reloads. Each
//! `session` runs over a `link`, which is a child process or a URL, and begins with a `handshake`.

mod backoff;
mod credentials;
mod endpoint;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod handshake;
mod http;
mod link;
mod list;
mod message;
mod pool;
mod registry;
mod server;
mod session;
mod slot;
mod span;
mod stdio;
mod throttle;
mod tool_headers;

use bytes::Bytes;

pub use self::endpoint::{CommandSettings, Endpoint};
pub use self::list::{ListKind, MAX_LIST_BYTES};
pub use self::registry::Registry;
pub use self::server::{MockServer, Server};
use crate::call::{Failure, ProgressUpdate};
use crate::memory::Account;
use crate::plan::Deadline;

/// What a call asks of its exchange with a server.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// With `per_caller`, each name has its own session. Under a `rate`, the names take turns.
    pub caller: &'a str,
    pub writes: bool,
    /// The maximum size of the answer.
    pub max_bytes: usize,
    pub deadline: Deadline,
    /// The answer is taken from this account.
    pub memory: &'a Account,
    /// The server is asked for progress only if this is set.
    pub progress: Option<&'a (dyn Fn(ProgressUpdate) + Sync)>,
}

/// A server's answer, with the source's credentials masked.
#[derive(Clone, Debug)]
pub enum Response {
    /// A JSON object, as the server wrote it.
    Result(Bytes),
    Error {
        code: i64,
        message: String,
    },
}

/// Why a request on one session has no response.
enum RequestError {
    SessionGone { cause: String, delivery: Delivery },
    Failed(Failure),
}

/// What has become of a request whose session is over.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    Unsent,
    /// The server has not acted on it.
    Refused,
    /// The server has read it, and may have acted on it.
    Unknown,
}

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Terms<'_> {
    /// The terms of a request that the gateway makes for itself.
    fn own(deadline: Deadline) -> Self {
        Self {
            caller: "",
            writes: false,
            max_bytes: 1 << 20,
            deadline,
            memory: Account::UNCOUNTED,
            progress: None,
        }
    }

    /// Marks a failure that came after the request may have reached the server.
    fn after_sending(&self, failure: Failure) -> Failure {
        if self.writes {
            failure.after_write(false)
        } else {
            failure
        }
    }
}

fn unavailable(source: &str, cause: impl Into<String>) -> Failure {
    Failure::SourceUnavailable {
        source: source.into(),
        cause: cause.into(),
    }
}
