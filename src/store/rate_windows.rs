//! The recent requests to each source that has a `rate`, for replicas that share no Redis.

use serde::Deserialize;
use serde_json::json;

use super::Store;
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

/// The number is the format. A later format uses other names, so it never misreads these.
const PREFIX: &str = "pace:1";

impl Store {
    /// Returns the source's window, which is empty if there is none, and the database's time.
    pub async fn rate_window(&self, source: &str) -> Result<(String, i64), Failure> {
        #[derive(Deserialize)]
        struct Row {
            value: Option<String>,
            micros: i64,
        }
        let select = format!(
            "SELECT (SELECT value FROM routegate_meta WHERE name = ?) AS value, {} AS micros",
            self.dialect.clock_micros()
        );
        let query = InternalQuery::new(select, [json!(format!("{PREFIX}:{source}"))]);
        let row = self.select::<Row>(query).await?.pop();
        let row = row.ok_or_else(|| Self::unavailable("it returned no row"))?;
        Ok((row.value.unwrap_or_default(), row.micros))
    }

    /// Returns false, and changes nothing, if the source's window is no longer `old`.
    pub async fn replace_rate_window(
        &self,
        source: &str,
        old: &str,
        new: &str,
    ) -> Result<bool, Failure> {
        let upsert = "INSERT INTO routegate_meta (name, value) VALUES (?, ?) \
                      ON CONFLICT (name) DO UPDATE SET value = excluded.value \
                      WHERE routegate_meta.value = ?";
        let values = [json!(format!("{PREFIX}:{source}")), json!(new), json!(old)];
        self.change(vec![InternalQuery::new(upsert, values).must_affect()])
            .await
    }
}
