//! The server's periodic background tasks: storing the journal, checking Redis and collecting mail.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::{drift, pruning};
use crate::runtime::{LiveSnapshot, State};
use crate::sources::BACKGROUND;
use crate::store::MAIL_INTERVAL;

const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
const TICK: Duration = Duration::from_secs(1);

pub fn start(live: Arc<LiveSnapshot>) {
    let state = live.snapshot().state.clone();
    BACKGROUND.spawn(flush_journal(state.clone()));
    BACKGROUND.spawn(watch_redis(state.clone()));
    BACKGROUND.spawn(collect_mail(state.clone()));
    BACKGROUND.spawn(backfill(state.clone()));
    BACKGROUND.spawn(drift::watch(live.clone()));
    pruning::start(&live);
}

async fn flush_journal(state: Arc<State>) {
    let mut was_working = true;
    loop {
        let pause = if was_working { FLUSH_INTERVAL } else { TICK };
        sleep(pause).await;
        let flushed = state.journal.flush(state.store()).await;
        match (&flushed, was_working) {
            (Err(failure), true) => state.log.notice(&format!(
                "the journal cannot be stored: {}",
                failure.for_operator()
            )),
            (Ok(()), false) => state.log.notice("the journal is being stored again"),
            _ => {}
        }
        was_working = flushed.is_ok();
    }
}

/// Upgrades old journal records now, so that the first reader of the journal does not wait for
/// that. If this fails, that reader tries again.
async fn backfill(state: Arc<State>) {
    // `flush_journal` reports a store that is unavailable.
    if state.store().prepare().await.is_err() {
        return;
    }
    if let Ok(false) = state.store().can_hold_grants().await {
        state.log.notice(
            "the state could not be upgraded, and is used in its earlier format; run `routegate token list` with an \
             account that owns it, while no backup reads it",
        );
    }
    if let Err(failure) = state.store().backfill().await {
        state.log.notice(&format!(
            "the journal's old records cannot be upgraded: {}",
            failure.for_operator()
        ));
    }
}

/// Fetches the answers and cancellations that clients have sent to other replicas.
async fn collect_mail(state: Arc<State>) {
    loop {
        sleep(MAIL_INTERVAL).await;
        // `flush_journal` reports a store that is unavailable.
        let _ = state.store().collect_mail().await;
    }
}

async fn watch_redis(state: Arc<State>) {
    let Some(redis) = state.redis() else { return };
    let mut was_reachable = true;
    loop {
        let checked = redis.check().await;
        match (&checked, was_reachable) {
            (Err(failure), true) => state.log.notice(&format!(
                "{}: this replica counts limits alone, and caches nothing ({})",
                failure.headline(),
                failure.cause
            )),
            (Ok(()), false) => state.log.notice("Redis is back"),
            _ => {}
        }
        was_reachable = checked.is_ok();
        sleep(TICK).await;
    }
}
