//! The tool `listObjectHistory`.

use serde_json::{Value, json};

use super::Session;
use super::scope::follow_links;
use crate::call::{DataError, Failure, Reply, Truncation};
use crate::objects::model::{Entity, Version};
use crate::objects::rules::hiding::without_once_hidden;
use crate::objects::rules::presentation::present_data;
use crate::objects::store::ObjectStore;
use crate::store::iso_time;

impl<S: ObjectStore> Session<'_, S> {
    /// Returns the latest `limit` versions whose number is below `before`, the oldest first.
    /// Versions outside the caller's scope are left out.
    pub async fn list_history(
        &mut self,
        entity: &Entity,
        id: &Value,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Reply, Failure> {
        let mut lookup = self.look_up_with_history(entity, id).await?;
        let last = before.map_or(i64::MAX, |before| before - 1);
        let versions = self
            .store
            .versions(entity, &lookup.identity, last, limit + 1)
            .await?;

        let states = versions.iter().map(Version::state);
        let states: Vec<_> = states.collect::<Result<_, _>>()?;
        let stored_rows = states.iter().flatten().map(|state| &state.row);
        follow_links(
            self.store,
            &mut lookup.scope,
            stored_rows.collect::<Vec<_>>(),
        )
        .await?;

        let mut rows = Vec::new();
        let mut is_in_scope = !lookup.scope.is_limited();
        for (index, (version, state)) in versions.iter().zip(states).enumerate().rev() {
            // A deletion has no state. A caller sees it if they see the version before it.
            if let Some(state) = &state {
                is_in_scope = lookup.scope.admits_version(state);
            }
            if is_in_scope && index < limit {
                let state =
                    state.map(|state| without_once_hidden(entity, self.caller, state, |_| false));
                rows.push(json!({
                    "version": version.number,
                    "time": iso_time(version.time),
                    "user": version.caller,
                    "event": version.event,
                    "data": state.map(|state| present_data(entity, &state)),
                }));
            }
        }
        if lookup.state.is_none() && rows.is_empty() {
            return Err(DataError::NoObject(entity.name()).into());
        }
        let truncation = (versions.len() > limit).then_some(Truncation::Latest {
            rows: limit,
            argument: "before",
        });
        Ok(Reply::rows(rows, truncation))
    }
}
