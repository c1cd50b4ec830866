//! A source's window in the store that replicas share. A replica reads it, changes it, and replaces it
//! if no other replica has done so meanwhile. Every time in it is on the store's clock.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::window::{HOLD_TIME, Time, Window, micros};
use crate::plan::Rate;

const STORE_TIMEOUT: Duration = Duration::from_secs(2);
/// After a failure, the store is left alone for this many times as long as the failure took.
const PAUSE_FACTOR: u32 = 4;
/// SQLite rounds its time down to a millisecond.
const CLOCK_STEP: Duration = Duration::from_millis(1);

/// Where replicas keep the window of each source. An error is for the operator.
pub trait WindowStore: Send + Sync {
    /// Returns the stored text, which is empty if there is none, and the store's time in microseconds.
    fn read<'a>(&'a self, source: &'a str) -> BoxFuture<'a, Result<(String, i64), String>>;

    /// Stores `new` for at least `keep`. Returns false if the stored text is no longer `old`.
    fn replace<'a>(
        &'a self,
        source: &'a str,
        old: &'a str,
        new: &'a str,
        keep: Duration,
    ) -> BoxFuture<'a, Result<bool, String>>;

    /// Runs `work` to its end, even if the process is asked to stop.
    fn run_to_end(&self, work: BoxFuture<'static, ()>);

    fn notice(&self, text: &str);
}

#[derive(Default)]
pub struct SharedWindow {
    /// The requests that the store still counts as held or waiting, each with the time by which the
    /// service had seen it, if it was sent.
    finished: Mutex<Vec<(u64, Option<Instant>)>>,
    /// After a failure, the time at which to try again. The lock keeps this replica's updates from
    /// undoing each other's work.
    retry_at: tokio::sync::Mutex<Option<Instant>>,
}

impl SharedWindow {
    /// The next update tells the store that this request has ended.
    pub fn finish(&self, id: u64, seen_by: Option<Instant>) {
        self.finished.lock().push((id, seen_by));
    }

    /// Stores the finished requests, and asks for a slot for the request `asking`. Returns its wait,
    /// or `None` if the store is away.
    pub async fn update(
        &self,
        store: &dyn WindowStore,
        source: &str,
        rate: Rate,
        asking: Option<u64>,
    ) -> Option<Duration> {
        let mut retry_at = self.retry_at.lock().await;
        let finished = std::mem::take(&mut *self.finished.lock());
        let started = Instant::now();
        let has_work = asking.is_some() || !finished.is_empty();
        if !has_work || retry_at.is_some_and(|time| started < time) {
            return None;
        }
        let updated = timeout(
            STORE_TIMEOUT,
            change(store, source, rate, &finished, asking),
        )
        .await;
        let updated = updated.unwrap_or_else(|_| Err(format!("no answer in {STORE_TIMEOUT:?}")));
        match (&updated, *retry_at) {
            (Err(cause), None) => store.notice(&format!(
                "this replica keeps to the rate of `{source}` alone: {cause}"
            )),
            (Ok(_), Some(_)) => store.notice(&format!("the rate of `{source}` is shared again")),
            _ => {}
        }
        *retry_at = updated
            .is_err()
            .then(|| Instant::now() + started.elapsed() * PAUSE_FACTOR);
        updated.ok().flatten()
    }
}

async fn change(
    store: &dyn WindowStore,
    source: &str,
    rate: Rate,
    finished: &[(u64, Option<Instant>)],
    asking: Option<u64>,
) -> Result<Option<Duration>, String> {
    loop {
        // The store reads its clock after this, so a converted time is never too early.
        let asked_at = Instant::now();
        let (old, now) = store.read(source).await?;
        let on_store_clock = |time: Instant| -> Time {
            now + micros(CLOCK_STEP + time.saturating_duration_since(asked_at))
                - micros(asked_at.saturating_duration_since(time))
        };
        let mut window: Window = serde_json::from_str(&old).unwrap_or_default();
        for (id, seen_by) in finished {
            window.finish(*id, seen_by.map(on_store_clock), rate);
        }
        let wait = asking.map(|id| window.ask(id, rate, now));
        let new = serde_json::to_string(&window).map_err(|error| error.to_string())?;
        let keep = HOLD_TIME + rate.per;
        if store.replace(source, &old, &new, keep).await? {
            return Ok(wait);
        }
    }
}
