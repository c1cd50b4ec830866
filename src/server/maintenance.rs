//! The server's periodic background tasks: storing the journal, checking Redis and deleting expired
//! data.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::drift;
use crate::runtime::{LiveSnapshot, State};
use crate::sources::BACKGROUND;
use crate::store::{MAIL_INTERVAL, micros, now};
use crate::writes::rows;

const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
const TICK: Duration = Duration::from_secs(1);
const TICKS_BETWEEN_PRUNINGS: u32 = 60;

pub fn start(live: Arc<LiveSnapshot>) {
    let state = live.snapshot().state.clone();
    BACKGROUND.spawn(flush_journal(state.clone()));
    BACKGROUND.spawn(watch_redis(state.clone()));
    BACKGROUND.spawn(collect_mail(state.clone()));
    BACKGROUND.spawn(backfill(state.clone()));
    BACKGROUND.spawn(prune_recorded_calls(live.clone()));
    BACKGROUND.spawn(drift::watch(live.clone()));
    BACKGROUND.spawn(prune(live, state));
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
        let is_reachable = redis.is_reachable().await;
        match (is_reachable, was_reachable) {
            (false, true) => state.log.notice(
                "Redis cannot be reached: this replica counts limits alone, and caches nothing",
            ),
            (true, false) => state.log.notice("Redis is back"),
            _ => {}
        }
        was_reachable = is_reachable;
        sleep(TICK).await;
    }
}

async fn prune(live: Arc<LiveSnapshot>, state: Arc<State>) {
    for tick in (0..TICKS_BETWEEN_PRUNINGS).cycle() {
        let journal = live.snapshot().plan.journal;
        if tick == 0 || journal.keep < TICK * TICKS_BETWEEN_PRUNINGS {
            state.counters.prune();
            state.password_throttle.prune();
            // A failure means that the store is unavailable, which `flush_journal` reports. The
            // next round deletes what this round missed.
            let _ = state.store().prune_keys().await;
            let _ = state.store().prune_confirmations().await;
            let _ = state.store().prune_mail().await;
            let _ = state.store().prune_source_tokens().await;
            let _ = state.store().prune_grants().await;
            let _ = state.store().prune_requests().await;
            let oldest = now() - micros(journal.keep);
            let _ = state.store().prune_undo_records(oldest).await;
            if journal.enabled {
                let _ = state
                    .store()
                    .prune_journal(now() - micros(journal.keep))
                    .await;
            }
        }
        sleep(TICK).await;
    }
}

/// This is a task of its own, because a source may be slow or down.
async fn prune_recorded_calls(live: Arc<LiveSnapshot>) {
    loop {
        let snapshot = live.snapshot();
        let keep = snapshot.plan.journal.keep;
        for (index, database) in snapshot.databases.iter().enumerate() {
            if snapshot.plan.recorded_tables(index).next().is_some() {
                // The tables may not exist yet. The next round deletes what this round missed.
                let _ = rows::prune(database, now() - micros(keep)).await;
            }
        }
        drop(snapshot);
        sleep(keep.clamp(TICK, TICK * TICKS_BETWEEN_PRUNINGS)).await;
    }
}
