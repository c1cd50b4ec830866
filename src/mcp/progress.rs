//! Sends `notifications/progress` while a call runs.

use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc::Receiver;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::{Outbox, envelope};
use crate::call::ProgressUpdate;

/// After this long with no notification, the client is told that the call is still running. Clients can
/// restart their timeout at each notification.
const MAX_SILENCE: Duration = Duration::from_secs(5);
/// A value that must grow, although no work was done, grows by one part in this many.
const PARTS: f64 = 1e6;

/// The progress of one request, as its client knows it.
struct Reporter<'a> {
    /// The token as the client wrote it.
    token: &'a str,
    /// The amount done and the total, in the last update of the call's own.
    last_update: Option<(f64, Option<f64>)>,
    last_value: Option<f64>,
}

/// Runs `call`, and sends its updates. All of them are in the outbox when this returns.
///
/// The call goes on while the outbox is full. Its updates then wait in their bounded channel.
pub async fn report<T>(
    token: &str,
    mut updates: Receiver<ProgressUpdate>,
    outbox: &Outbox,
    call: impl Future<Output = T>,
) -> T {
    let mut reporter = Reporter {
        token,
        last_update: None,
        last_value: None,
    };
    let (end, mut ended) = oneshot::channel::<()>();
    let run = async {
        let result = call.await;
        drop(end);
        result
    };
    let relay = async {
        let mut silent_since = Instant::now();
        loop {
            let message = tokio::select! {
                biased;
                // A write may go on in the background, but its later updates are not sent.
                _ = &mut ended, if !updates.is_closed() => {
                    updates.close();
                    continue;
                }
                () = sleep_until(silent_since + MAX_SILENCE) => {
                    silent_since = Instant::now();
                    reporter.keep_alive()
                }
                update = updates.recv() => match update {
                    Some(update) => reporter.update(update),
                    None => return,
                },
            };
            if let Some(message) = message {
                let _ = outbox.send(message).await;
                silent_since = Instant::now();
            }
        }
    };
    tokio::join!(run, relay).0
}

impl Reporter<'_> {
    /// An update that does not advance is dropped, because the protocol forbids it.
    fn update(&mut self, update: ProgressUpdate) -> Option<Vec<u8>> {
        let is_stale = |(last, _)| update.done <= last;
        if !update.done.is_finite() || self.last_update.is_some_and(is_stale) {
            return None;
        }
        self.last_update = Some((update.done, update.total));
        self.notification(update.done, update.total, update.message)
    }

    fn keep_alive(&mut self) -> Option<Vec<u8>> {
        let (done, total) = self.last_update.unwrap_or((0.0, None));
        self.notification(done, total.filter(|total| done < *total), None)
    }

    fn notification(
        &mut self,
        done: f64,
        total: Option<f64>,
        message: Option<String>,
    ) -> Option<Vec<u8>> {
        let value = match self.last_value {
            Some(last) if done <= last => {
                (((last * PARTS).round() + 1.0) / PARTS).max(last.next_up())
            }
            _ => done,
        };
        if !value.is_finite() {
            return None;
        }
        self.last_value = Some(value);
        let mut params = format!("\"progressToken\":{},\"progress\":{value}", self.token);
        if let Some(total) = total.filter(|total| total.is_finite()) {
            params += &format!(",\"total\":{total}");
        }
        if let Some(message) = message {
            params += &format!(",\"message\":{}", json!(message));
        }
        Some(envelope::notification("progress", &params))
    }
}
