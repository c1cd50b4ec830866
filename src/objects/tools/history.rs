//! `listObjectHistory`.

use serde_json::{Value, json};

use crate::call::{DataError, Failure, Reply, Truncation};
use crate::objects::model::Entity;
use crate::objects::sql::Session;
use crate::store::iso_time;

impl Session<'_> {
    pub async fn list_history(
        &mut self,
        entity: &Entity,
        id: &Value,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Reply, Failure> {
        let (identity, found, scope) = self.locate_with_history(entity, id).await?;
        let versions = self
            .versions(
                entity,
                &identity,
                before.map_or(i64::MAX, |before| before - 1),
                limit + 1,
            )
            .await?;
        let is_cut = versions.len() > limit;
        let (mut rows, mut is_in_scope) = (Vec::new(), !scope.is_limited());
        for (index, version) in versions.iter().enumerate().rev() {
            let state = version.state()?;
            // A deletion is seen by whoever saw what was deleted.
            is_in_scope = state
                .as_ref()
                .map_or(is_in_scope, |state| scope.admits(&state.row));
            if is_in_scope && index < limit {
                rows.push(json!({
                    "version": version.version,
                    "time": iso_time(version.time),
                    "user": version.caller,
                    "event": version.event,
                    "data": state.map(|state| state.without_once_hidden(entity, |_| false).shown(entity)),
                }));
            }
        }
        if found.is_none() && rows.is_empty() {
            return Err(DataError::NoObject(entity.name()).into());
        }
        Ok(Reply::rows(
            rows,
            is_cut.then_some(Truncation::Latest {
                rows: limit,
                argument: "before",
            }),
        ))
    }
}
