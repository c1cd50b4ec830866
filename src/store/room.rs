//! Keeps a SQLite state working on a disk that is full, or nearly so.
//!
//! SQLite needs room even to delete, because a change goes to its log first. The log's own space can
//! be used again once it is copied into the database, and that copy may make the database grow. So
//! a reserve file holds back as much space as the log has. When room is short, the log is copied at
//! every step, and new records take the pages of old records whose calls wrote nothing.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use serde::de::IgnoredAny;

use super::eviction::{self, RANKS};
use super::file::{Space, StateFile};
use super::{Pruning, Store};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The state leaves this much of its disk to others, such as a source's file. On a small disk it
/// leaves an eighth.
const HEADROOM: u64 = 32 << 20;
/// The reserve grows in steps of this size.
const RESERVE_STEP: u64 = 1 << 20;
/// The room that is kept for the records of writes.
const SPARE: u64 = 512 << 10;
/// With less room than this, a further record could leave the log with no way to be copied.
const MIN_ROOM: u64 = 128 << 10;

#[derive(Default)]
pub(super) struct Room {
    /// Only a server deletes for room, because it has a log in which to say so.
    is_kept: AtomicBool,
    is_short: AtomicBool,
    deleted: AtomicU64,
    /// The lock also lets only one task make room at a time.
    prunings: tokio::sync::Mutex<Option<[Pruning; RANKS]>>,
}

impl Store {
    /// Checks the disk, and makes room if needed. A server calls this regularly.
    pub async fn keep_room(&self) -> Result<(), Failure> {
        self.room.is_kept.store(true, Relaxed);
        self.make_room(0).await
    }

    /// Returns how many records have been deleted for room since this was last asked.
    pub fn take_deleted_for_room(&self) -> u64 {
        self.room.deleted.swap(0, Relaxed)
    }

    /// Fails if the disk has no room for a small record. It costs nothing while there is plenty.
    pub(super) async fn require_room(&self) -> Result<(), Failure> {
        if self.room.is_short.load(Relaxed) {
            Box::pin(self.make_room(0)).await?;
        }
        Ok(())
    }

    /// Fails while room is short. This is for rows that anyone can add, so nothing is deleted for
    /// them.
    pub(super) fn require_ample_room(&self) -> Result<(), Failure> {
        match &self.file {
            Some(file)
                if file
                    .space()
                    .is_some_and(|space| is_short(&space, growth(file))) =>
            {
                let folder = file.folder.display();
                Err(Self::unavailable(format!(
                    "the disk of `{folder}` is nearly full"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The last connection to close deletes the log. If room is short, the reserve then takes the
    /// log's space, because the next start needs it.
    pub fn close(&self) {
        let Some(file) = &self.file else {
            return self.database().close();
        };
        let had_log = file.log_bytes() > 0;
        let needed = growth(file);
        self.database().close();
        if had_log
            && file.log_bytes() == 0
            && let Some(space) = file.space().filter(|space| is_short(space, needed))
        {
            // A full disk gives only a part of it, and that part is kept.
            let _ = file.reserve(needed.min(space.total));
        }
    }

    /// Makes room for this many more bytes, or fails.
    pub(super) async fn make_room(&self, bytes: u64) -> Result<(), Failure> {
        let is_kept = self.room.is_kept.load(Relaxed);
        let Some(file) = self.file.as_ref().filter(|_| is_kept) else {
            return Ok(());
        };
        let mut prunings = self.room.prunings.lock().await;
        let Some(space) = file.space() else {
            return Ok(());
        };
        let growth = growth(file) + bytes;
        let is_short = is_short(&space, growth);
        self.room.is_short.store(is_short, Relaxed);
        if !is_short {
            // Without the reserve, the state works as before until the disk is full.
            let _ = file.reserve(growth.next_multiple_of(RESERVE_STEP));
            return Ok(());
        }
        if space.available < growth {
            file.release_reserve();
        }
        let prunings = prunings.get_or_insert_with(|| std::array::from_fn(eviction::of_rank));
        loop {
            let (unused, available) = self.room_after_checkpoint(file).await?;
            if unused + available.saturating_sub(headroom(&space)) >= bytes + SPARE {
                return Ok(());
            }
            if self.evict_batch(prunings).await? {
                continue;
            }
            if unused + available >= bytes + MIN_ROOM {
                return Ok(());
            }
            let folder = file.folder.display();
            return Err(Self::unavailable(format!(
                "the disk of `{folder}` is full, and the journal has only writes left"
            )));
        }
    }

    /// Deletes some records of the lowest rank that has any. Returns false if none has.
    async fn evict_batch(&self, prunings: &mut [Pruning]) -> Result<bool, Failure> {
        self.backfill().await?;
        let database = self.database();
        for pruning in prunings {
            while pruning
                .next_batch(&database)
                .await
                .map_err(|failure| self.failure_of_store(&failure))?
            {
                let deleted = std::mem::take(&mut pruning.pruned);
                if deleted > 0 {
                    self.room.deleted.fetch_add(deleted, Relaxed);
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Copies the log into the database. Returns the bytes that are unused inside the database, and
    /// those that are available on the disk.
    async fn room_after_checkpoint(&self, file: &StateFile) -> Result<(u64, u64), Failure> {
        let Some(queries) = self.dialect.file_queries() else {
            return Ok((0, u64::MAX));
        };
        let query = |text| InternalQuery::new(text, []);
        self.select::<IgnoredAny>(query(queries.checkpoint)).await?;
        let unused = self.number(query(queries.unused_bytes)).await?;
        let available = file.space().map_or(0, |space| space.available);
        Ok((unused.unwrap_or(0) as u64, available))
    }
}

fn headroom(space: &Space) -> u64 {
    HEADROOM.min(space.total / 8)
}

/// Returns how much the database may have to grow soon.
fn growth(file: &StateFile) -> u64 {
    file.log_bytes() + SPARE
}

fn is_short(space: &Space, growth: u64) -> bool {
    space.available < headroom(space) + 2 * growth + RESERVE_STEP
}
