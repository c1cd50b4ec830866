//! Graceful shutdown: the signal to stop, and how long running requests may take to finish.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::runtime::State;

/// How long the HTTP server waits for running requests after the signal.
pub const GRACE_PERIOD: Duration = Duration::from_secs(30);

/// The time for draining if no flag gives one, and somebody has asked `GET /ready`.
const DEFAULT_DRAIN: Duration = Duration::from_secs(2);

/// Returns a future that completes when the server is to stop listening. Until then it serves as
/// usual, but `GET /ready` answers 503, so that a load balancer can turn away from it. A second
/// signal ends that wait.
pub fn drained(state: Arc<State>, drain: Option<Duration>) -> io::Result<impl Future<Output = ()>> {
    let first_signal = stop_requested()?;
    Ok(async move {
        first_signal.await;
        let second_signal = stop_requested();
        state.readiness.is_stopping.store(true, Relaxed);
        let is_watched = state.readiness.is_watched.load(Relaxed);
        let drain = drain.or(is_watched.then_some(DEFAULT_DRAIN));
        if let (Some(drain), Ok(second_signal)) = (drain.filter(|it| !it.is_zero()), second_signal)
        {
            state
                .log
                .notice(&format!("stopping in {drain:?}, or at the next signal"));
            let _ = tokio::time::timeout(drain, second_signal).await;
        }
    })
}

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
