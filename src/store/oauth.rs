//! Stores the encrypted tokens of sources that have `oauth`, and the lease on renewing them.

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::json;

use super::{Pruning, Store, micros, now};
use crate::call::Failure;
use crate::sources::http::oauth::{GrantRecord, GrantStore};
use crate::sources::sql::InternalQuery;

impl GrantStore for Store {
    fn read<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<GrantRecord, Failure>> {
        let query = InternalQuery::new(
            "SELECT tokens, lease FROM routegate_oauth WHERE id = ?",
            [json!(id)],
        );
        Box::pin(async {
            self.prepare_for_oauth().await.map_err(Self::unavailable)?;
            Ok(self.select(query).await?.pop().unwrap_or_default())
        })
    }

    fn replace(
        &self,
        id: &str,
        old: &GrantRecord,
        new: &GrantRecord,
        keep_for: Option<Duration>,
    ) -> BoxFuture<'_, Result<bool, Failure>> {
        let upsert = "INSERT INTO routegate_oauth (id, tokens, lease, keep_until) \
            VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE \
            SET tokens = excluded.tokens, lease = excluded.lease, keep_until = excluded.keep_until \
            WHERE routegate_oauth.tokens = ? AND routegate_oauth.lease = ?";
        let values = [
            json!(id),
            json!(new.tokens),
            json!(new.lease),
            json!(keep_for.map(|time| now() + micros(time))),
            json!(old.tokens),
            json!(old.lease),
        ];
        Box::pin(self.change(vec![InternalQuery::new(upsert, values).must_affect()]))
    }
}

impl Store {
    pub async fn prune_source_tokens(&self) -> Result<(), Failure> {
        self.prune(Pruning::matching(
            "routegate_oauth",
            "id",
            "keep_until < ?",
            [json!(now())],
        ))
        .await
    }
}
