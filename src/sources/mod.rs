//! The drivers for the systems behind the routes: SQL databases, HTTP services and MCP servers.

mod binding;
pub mod cipher;
mod environment;
pub mod http;
pub mod mcp;
pub mod odata;
mod per_caller;
pub mod pins;
pub mod sql;
mod tls;
mod url_option;

pub use binding::Binding;
pub use environment::{Environment, FileTexts, Rotation};
pub use per_caller::{PerCaller, UserSecrets};

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::Runtime;

/// How long a server may take to accept a connection before it counts as down.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs the work that belongs to no single worker. Shared connections work only while the runtime
/// that opened them is running, and some work must continue after its caller has left.
pub static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let built = tokio::runtime::Builder::new_multi_thread()
        .thread_name("background")
        .enable_all()
        .build();
    built.expect("the system can start threads")
});

/// An error's text with its causes, which the client libraries leave out of that text.
fn error_chain(error: &dyn std::error::Error) -> String {
    match error.source().map(error_chain) {
        Some(cause) if !error.to_string().contains(&cause) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}
