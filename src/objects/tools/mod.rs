//! What each business-data tool does, in terms of any [`ObjectStore`].
//!
//! A tool that works on one object is a method of [`Session`]. It applies the rules for the caller,
//! and leaves reading and writing to the store. This file has the steps that the tools share.

mod history;
pub mod metadata;
mod objects;
mod posting;
mod registers;
pub mod restore;
pub mod scope;
pub mod versions;

use serde_json::Value;

use super::model::{Author, Entity, Model, ObjectState, Row, pick_columns};
use super::rules::input::InputChecker;
use super::rules::presentation::object_reply;
use super::rules::scope::Scope;
use super::store::{ObjectChange, ObjectStore};
use crate::call::{DataError, Failure, Reply};
use crate::plan::{Caller, DataTool};

/// One caller's use of a store.
pub struct Session<'a, S> {
    model: &'a Model,
    caller: &'a Caller,
    store: &'a mut S,
}

/// The result of looking for the object that a caller has named.
struct Lookup {
    /// The identity of the object. If none was found, it is the identity that the caller named.
    identity: Row,
    /// The object, or `None` if it does not exist or is outside the caller's scope.
    state: Option<ObjectState>,
    scope: Scope,
}

impl<'a, S: ObjectStore> Session<'a, S> {
    pub fn new(model: &'a Model, caller: &'a Caller, store: &'a mut S) -> Self {
        Self {
            model,
            caller,
            store,
        }
    }

    fn scope(&self, entity: &Entity) -> Result<Scope, Failure> {
        Scope::of(entity, self.caller, self.model.capabilities)
    }

    fn input_checker(&self) -> InputChecker {
        InputChecker::new(self.model.capabilities)
    }

    /// Looks for the object with this `id`. `argument` names the argument that held `id`.
    async fn look_up(
        &mut self,
        entity: &Entity,
        argument: &str,
        id: &Value,
    ) -> Result<Lookup, Failure> {
        let scope = self.scope(entity)?;
        let checker = self.input_checker();
        let mut key = checker.check_key(entity, argument, id, &scope)?;
        self.store.lock(entity).await?;
        let state = self.store.read(entity, &key, &scope).await?;
        scope.fill(&mut key);
        let identity = match &state {
            Some(state) => state.identity(entity),
            None => pick_columns(&key, &entity.identity),
        };
        Ok(Lookup {
            identity,
            state,
            scope,
        })
    }

    /// Like [`Self::look_up`], for a tool that reads versions. It returns the scope to check them
    /// against. An object that is outside the scope now has no history that the caller may read.
    async fn look_up_with_history(
        &mut self,
        entity: &Entity,
        id: &Value,
    ) -> Result<Lookup, Failure> {
        let mut lookup = self.look_up(entity, "id", id).await?;
        if let Some(state) = &lookup.state {
            lookup.scope = lookup.scope.widened_to(state);
        } else if lookup.scope.is_limited() && self.store.exists(entity, &lookup.identity).await? {
            return Err(DataError::NoObject(entity.name()).into());
        }
        Ok(lookup)
    }

    /// Ends a write and stores its version. The object is read back first, because defaults and
    /// triggers may have changed it, or moved it out of the caller's scope.
    async fn finish_write(
        &mut self,
        entity: &Entity,
        identity: &Row,
        before: Option<&ObjectState>,
        event: DataTool,
    ) -> Result<Reply, Failure> {
        let scope = self.scope(entity)?;
        let Some(after) = self.store.read(entity, identity, &scope).await? else {
            return Err(scope.refusal());
        };
        let change = ObjectChange {
            author: Author::new(self.caller, event),
            before,
            after: Some(&after),
            scope: &scope,
        };
        let saved = self.store.save(entity, change).await?;
        let after = saved.state.unwrap_or(after);
        Ok(object_reply(
            entity,
            &after.row,
            saved.version,
            Some(&after),
        ))
    }
}
