//! Applies a scope to rows that the store does not hold: new values, and those of versions.
//!
//! If the scope follows a relation, only the store can say where the link of such a row leads.

use super::Session;
use crate::call::{DataError, Failure};
use crate::objects::model::{Entity, Row};
use crate::objects::rules::scope::Scope;
use crate::objects::store::ObjectStore;

/// Asks the store about the links of these rows, so that `scope` can judge the rows. It asks
/// nothing if the scope follows no relation.
pub async fn follow_links<'r>(
    store: &mut impl ObjectStore,
    scope: &mut Scope,
    rows: impl IntoIterator<Item = &'r Row> + Clone,
) -> Result<(), Failure> {
    for restriction in scope.restrictions_mut() {
        let unknown = restriction.unknown_links(rows.clone());
        if !unknown.is_empty() {
            let in_scope = store.links_in_scope(restriction, &unknown).await?;
            restriction.links.extend(in_scope);
        }
    }
    Ok(())
}

impl<S: ObjectStore> Session<'_, S> {
    /// Refuses changes that would move a row out of the caller's scope. A parent that is missing
    /// gets the same refusal as a parent in another scope.
    pub(super) async fn check_scope(
        &mut self,
        entity: &Entity,
        changes: &Row,
    ) -> Result<(), Failure> {
        let mut scope = self.scope(entity)?;
        follow_links(self.store, &mut scope, [changes]).await?;
        scope.check(changes)
    }

    /// Creates an object whose row has passed [`Self::check_scope`], and returns its identity.
    pub(super) async fn create(&mut self, entity: &Entity, row: Row) -> Result<Row, Failure> {
        // A constant gives the caller no way to name a parent.
        if entity.constant.is_some() && entity.required_links().next().is_some() {
            return Err(self.scope(entity)?.refusal());
        }
        self.require_key_unused_in_scope(entity, &row).await?;
        self.store.create(entity, row).await
    }

    /// Refuses a new row whose key the caller's scope already has under another parent. The two
    /// would have different identities, but the caller could no longer name either by its key.
    pub(super) async fn require_key_unused_in_scope(
        &mut self,
        entity: &Entity,
        row: &Row,
    ) -> Result<(), Failure> {
        let is_named_by_caller =
            |name: &&String| entity.key.contains(name) || !entity.is_link(name);
        let columns = entity.identity.iter().filter(is_named_by_caller);
        let key: Option<Row> = columns
            .map(|name| Some((name.clone(), row.get(name)?.clone())))
            .collect();
        if let Some(key) = key.filter(|key| key.len() < entity.identity.len())
            && self
                .store
                .read(entity, &key, &self.scope(entity)?)
                .await?
                .is_some()
        {
            return Err(DataError::KeyTaken(entity.name()).into());
        }
        Ok(())
    }
}
