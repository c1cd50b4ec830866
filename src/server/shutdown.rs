//! Graceful shutdown: the signal to stop, and how long running requests may take to finish.

use std::io;
use std::time::Duration;

/// How long the HTTP server waits for running requests after the signal.
pub const GRACE_PERIOD: Duration = Duration::from_secs(30);

/// Returns a future that completes at SIGTERM or SIGINT.
#[cfg(unix)]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
