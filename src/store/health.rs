//! Finds out whether the store can be used now.

use std::sync::atomic::Ordering::Relaxed;

use serde::de::IgnoredAny;

use super::{Store, now};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The row of `routegate_meta` that a check writes.
const PROBE: &str = "probe";

impl Store {
    /// Makes one short round trip. It fails if the store is away, or if its file is gone, replaced or
    /// corrupt. After a write has failed, it also fails until the store accepts one again.
    pub async fn check(&self) -> Result<(), Failure> {
        let latest = "SELECT seq FROM routegate_journal ORDER BY seq DESC LIMIT 1";
        self.select::<IgnoredAny>(InternalQuery::new(latest, []))
            .await?;
        self.require_room().await?;
        if self.has_failed_write.load(Relaxed) {
            // A gateway that is not ready gets no calls, so no other write may come.
            self.set_meta(PROBE, &now().to_string()).await?;
        }
        Ok(())
    }
}
