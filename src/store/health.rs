//! Finds out whether the store can be used now.

use serde::de::IgnoredAny;

use super::Store;
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

impl Store {
    /// Makes one short round trip. It fails if the store is away, or if its file is gone or corrupt.
    pub async fn check(&self) -> Result<(), Failure> {
        let latest = "SELECT seq FROM routegate_journal ORDER BY seq DESC LIMIT 1";
        let query = InternalQuery::new(latest, []);
        self.select::<IgnoredAny>(query).await.map(drop)
    }
}
