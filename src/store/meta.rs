//! Named values that describe the store itself.

use serde::Deserialize;
use serde_json::json;

use super::Store;
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

const SERVED_MAP: &str = "map";

impl Store {
    /// Records which map the store is served with, and returns the previous one.
    pub async fn replace_served_map(&self, map: &str) -> Result<Option<String>, Failure> {
        let last = self.meta(SERVED_MAP).await?;
        if last.as_deref() != Some(map) {
            self.set_meta(SERVED_MAP, map).await?;
        }
        Ok(last)
    }

    pub(super) async fn set_meta(&self, name: &str, value: &str) -> Result<(), Failure> {
        self.change(vec![upsert(name, value)]).await.map(drop)
    }

    pub(super) async fn meta(&self, name: &str) -> Result<Option<String>, Failure> {
        #[derive(Deserialize)]
        struct Row {
            value: String,
        }
        let query = InternalQuery::new(
            "SELECT value FROM routegate_meta WHERE name = ?",
            [json!(name)],
        );
        Ok(self.select::<Row>(query).await?.pop().map(|row| row.value))
    }
}

pub(super) fn upsert(name: &str, value: &str) -> InternalQuery {
    let upsert = "INSERT INTO routegate_meta (name, value) VALUES (?, ?) \
                  ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    InternalQuery::new(upsert, [json!(name), json!(value)])
}
