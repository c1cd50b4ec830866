//! The lease that lets one replica at a time renew a grant.
//!
//! The holder keeps changing the lease in the store. A replica that sees it unchanged for a while
//! takes it over. No clocks are compared, so a lease does not run out while the store is away. That
//! would make the next replica send a refresh token that the holder has already spent.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use serde::Deserialize;
use tokio::time::sleep;

use crate::call::Failure;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
/// A lease that stays unchanged for this long is taken over.
const MAX_SILENCE: Duration = Duration::from_secs(3);
/// After a takeover, a holder that could not write to the store has this long to take the lease
/// back. It is shorter than `MAX_SILENCE`, or waiting replicas would take it from each other forever.
const OBJECTION_TIME: Duration = Duration::from_secs(2);

/// What the store has for one grant.
#[derive(Clone, Default, Deserialize)]
pub struct GrantRecord {
    /// The encrypted tokens. It is empty if there are none.
    pub tokens: String,
    /// The holder's id and the count of its heartbeats. It is empty if nobody is renewing.
    pub lease: String,
}

/// The place where replicas share their grants.
pub trait GrantStore: Send + Sync {
    /// Returns an empty record if there is none.
    fn read<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<GrantRecord, Failure>>;

    /// Returns false, and changes nothing, if the store has a record that is not `old`. The new
    /// record may be deleted after `keep_for`.
    fn replace(
        &self,
        id: &str,
        old: &GrantRecord,
        new: &GrantRecord,
        keep_for: Option<Duration>,
    ) -> BoxFuture<'_, Result<bool, Failure>>;
}

/// The place of one grant's record.
#[derive(Clone)]
pub struct Slot {
    pub store: Arc<dyn GrantStore>,
    pub id: String,
    pub keep_for: Option<Duration>,
}

pub enum Turn<T> {
    /// The store had what was wanted, so nothing needs renewing.
    Found(T),
    Mine(Lease),
}

pub struct Lease {
    slot: Slot,
    holder: String,
    /// What the record had when the lease was taken.
    pub tokens: String,
}

impl Slot {
    /// Waits until `find` accepts the stored tokens, or until the lease is taken.
    pub async fn wait_for_turn<T>(
        &self,
        find: impl Fn(&str) -> Option<T>,
    ) -> Result<Turn<T>, Failure> {
        let holder = format!("{:016x}", getrandom::u64().map_err(Failure::internal)?);
        let mut seen = (String::new(), Instant::now());
        loop {
            let record = self.store.read(&self.id).await?;
            if let Some(found) = find(&record.tokens) {
                return Ok(Turn::Found(found));
            }
            if record.lease != seen.0 {
                seen = (record.lease.clone(), Instant::now());
            }
            let silence = seen.1.elapsed();
            let taken = GrantRecord {
                lease: holder.clone(),
                ..record.clone()
            };
            let is_mine = if record.lease.is_empty() {
                self.replace(&record, &taken).await?
            } else if record.lease == holder {
                silence >= OBJECTION_TIME
            } else {
                if silence >= MAX_SILENCE {
                    self.replace(&record, &taken).await?;
                }
                false
            };
            if is_mine {
                return Ok(Turn::Mine(Lease {
                    slot: self.clone(),
                    holder,
                    tokens: record.tokens,
                }));
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn replace(&self, old: &GrantRecord, new: &GrantRecord) -> Result<bool, Failure> {
        self.store.replace(&self.id, old, new, self.keep_for).await
    }
}

impl Lease {
    /// Runs `work`, and meanwhile shows the other replicas that the holder is alive.
    pub async fn hold_during<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::select! {
            result = work => result,
            never = self.send_heartbeats() => match never {},
        }
    }

    /// Stores new tokens, and ends the lease.
    pub async fn save(&self, tokens: &str) -> Result<(), Failure> {
        let new = GrantRecord {
            tokens: tokens.into(),
            lease: String::new(),
        };
        self.overwrite(&new).await
    }

    /// Tries `save` until the store is back.
    pub async fn save_eventually(&self, tokens: &str) {
        while self.save(tokens).await.is_err() {
            sleep(HEARTBEAT_INTERVAL).await;
        }
    }

    /// Ends the lease with no new tokens.
    pub async fn release(&self) -> Result<(), Failure> {
        let record = self.slot.store.read(&self.slot.id).await?;
        if record.lease.starts_with(&self.holder) {
            let released = GrantRecord {
                lease: String::new(),
                ..record.clone()
            };
            self.slot.replace(&record, &released).await?;
        }
        Ok(())
    }

    async fn send_heartbeats(&self) -> Infallible {
        let mut count = 0_u64;
        loop {
            sleep(HEARTBEAT_INTERVAL).await;
            count += 1;
            let record = GrantRecord {
                tokens: self.tokens.clone(),
                lease: format!("{} {count}", self.holder),
            };
            // If the store is away, the next heartbeat tries again.
            let _ = self.overwrite(&record).await;
        }
    }

    /// Writes the record even if the lease was taken over, since the holder has the latest tokens.
    /// It writes nothing if another replica has stored later ones.
    async fn overwrite(&self, new: &GrantRecord) -> Result<(), Failure> {
        loop {
            let record = self.slot.store.read(&self.slot.id).await?;
            let is_outdated = record.tokens != self.tokens && !record.tokens.is_empty();
            if is_outdated || self.slot.replace(&record, new).await? {
                return Ok(());
            }
        }
    }
}
