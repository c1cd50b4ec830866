//! Finds out whether the store can be used now.

use std::sync::atomic::Ordering::Relaxed;

use serde::de::IgnoredAny;

use super::{Store, now};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The row of `routegate_meta` that a check writes.
const PROBE: &str = "probe";

impl Store {
    /// Makes one short round trip. It fails if the store is away, or if its file is gone or refused.
    /// After a write has failed, it also fails until the store accepts one again. It reads only the
    /// latest record, so it does not find damage elsewhere in the file.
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
