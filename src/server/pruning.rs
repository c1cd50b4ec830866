//! The server's background tasks that delete what has expired, and what has no room.
//!
//! Each is a task of its own, because any of them can take long.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::runtime::{LiveSnapshot, State};
use crate::sources::BACKGROUND;
use crate::store::{JournalSize, micros, now};
use crate::writes::rows;

const TICK: Duration = Duration::from_secs(1);
const PRUNING_INTERVAL: Duration = Duration::from_secs(60);
/// Pruning the tokens reads all of them, and none is deleted until long after its end.
const TOKEN_PRUNING_INTERVAL: Duration = Duration::from_secs(60 * 60);
const NOTICE_INTERVAL: Duration = Duration::from_secs(60);

pub fn start(live: &Arc<LiveSnapshot>) {
    let state = live.snapshot().state.clone();
    BACKGROUND.spawn(prune_memory(live.clone(), state.clone()));
    BACKGROUND.spawn(prune_state(live.clone(), state.clone()));
    BACKGROUND.spawn(prune_journal(live.clone(), state.clone()));
    BACKGROUND.spawn(prune_tokens(state.clone()));
    BACKGROUND.spawn(prune_recorded_calls(live.clone()));
    BACKGROUND.spawn(limit_journal(live.clone(), state.clone()));
    BACKGROUND.spawn(keep_room(state));
}

/// Waits for a minute, or for a second while `keep` is shorter than a minute.
async fn wait_for_next_round(live: &LiveSnapshot) {
    let started = Instant::now();
    loop {
        sleep(TICK).await;
        let keep = live.snapshot().plan.journal.keep;
        if keep < PRUNING_INTERVAL || started.elapsed() >= PRUNING_INTERVAL {
            return;
        }
    }
}

async fn prune_memory(live: Arc<LiveSnapshot>, state: Arc<State>) {
    loop {
        state.counters.prune();
        state.password_throttle.prune();
        wait_for_next_round(&live).await;
    }
}

/// A failure means that the store is unavailable, which the journal's flush reports. The next round
/// deletes what this round missed.
async fn prune_state(live: Arc<LiveSnapshot>, state: Arc<State>) {
    let store = state.store();
    loop {
        let _ = store.prune_requests().await;
        let _ = store.prune_mail().await;
        let _ = store.prune_source_tokens().await;
        let _ = store.prune_grants().await;
        let _ = store.prune_receipts().await;
        let _ = store.prune_confirmations().await;
        let _ = store.prune_keys().await;
        wait_for_next_round(&live).await;
    }
}

async fn prune_journal(live: Arc<LiveSnapshot>, state: Arc<State>) {
    loop {
        let journal = live.snapshot().plan.journal;
        let oldest = now() - micros(journal.keep);
        let _ = state.store().prune_undo_records(oldest).await;
        if journal.enabled {
            let _ = state.store().prune_journal(oldest).await;
        }
        wait_for_next_round(&live).await;
    }
}

async fn prune_tokens(state: Arc<State>) {
    loop {
        let pause = match state.store().prune_tokens().await {
            Ok(()) => TOKEN_PRUNING_INTERVAL,
            Err(_) => PRUNING_INTERVAL,
        };
        sleep(pause).await;
    }
}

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
        sleep(keep.clamp(TICK, PRUNING_INTERVAL)).await;
    }
}

async fn limit_journal(live: Arc<LiveSnapshot>, state: Arc<State>) {
    let mut size = JournalSize::new(0);
    let mut last_check = Instant::now();
    let mut deletions = Deletions::because("the journal is larger than `journal.max_size`");
    loop {
        let journal = live.snapshot().plan.journal;
        let is_new = size.max_bytes != journal.max_size;
        let may_have_grown =
            state.journal.take_has_stored() || last_check.elapsed() >= PRUNING_INTERVAL;
        if journal.enabled && (is_new || may_have_grown) {
            if is_new {
                size = JournalSize::new(journal.max_size);
            }
            let _ = size.enforce(state.store()).await;
            last_check = Instant::now();
        }
        deletions.report(size.take_deleted(), &state);
        sleep(TICK).await;
    }
}

async fn keep_room(state: Arc<State>) {
    let mut deletions = Deletions::because("the disk of the state is nearly full");
    loop {
        // The journal's flush and each refused write report a disk that stays full.
        let _ = state.store().keep_room().await;
        deletions.report(state.store().take_deleted_for_room(), &state);
        sleep(TICK).await;
    }
}

/// Tells the operator of the records that were deleted before their time.
struct Deletions {
    reason: &'static str,
    unreported: u64,
    last_notice: Option<Instant>,
}

impl Deletions {
    fn because(reason: &'static str) -> Self {
        Self {
            reason,
            unreported: 0,
            last_notice: None,
        }
    }

    fn report(&mut self, deleted: u64, state: &State) {
        self.unreported += deleted;
        let is_due = |last: Instant| last.elapsed() >= NOTICE_INTERVAL;
        if self.unreported > 0 && self.last_notice.is_none_or(is_due) {
            state.log.notice(&format!(
                "{}, so {} old records of calls that wrote nothing were deleted",
                self.reason,
                std::mem::take(&mut self.unreported)
            ));
            self.last_notice = Some(Instant::now());
        }
    }
}
