//! Lets a long preview go on in a new transaction, from where it had left an object.

use super::Undo;
use super::revert::revert;
use super::step::{Action, UndoStep};
use crate::call::Failure;
use crate::objects::model::{Author, Entity, ObjectState, Row};
use crate::objects::rules::scope::Scope;
use crate::objects::store::{ObjectChange, UndoStore, VersionedWrite};

impl Undo<'_> {
    /// Returns the object of a write that has been undone.
    pub async fn current_state(
        &self,
        store: &mut impl UndoStore,
        write: &VersionedWrite,
    ) -> Result<Option<ObjectState>, Failure> {
        let (entity, identity) = self.object_of(write)?;
        store.read(entity, &identity, &Scope::unlimited()).await
    }

    /// Gives the object the state that undoing `write` has led to, in one step and with no check of
    /// later changes. So the transaction must never be committed. Returns false if the store refuses.
    pub async fn skip_to(
        &self,
        store: &mut impl UndoStore,
        write: &VersionedWrite,
        target: Option<ObjectState>,
    ) -> Result<bool, Failure> {
        let (entity, identity) = self.object_of(write)?;
        store.lock(entity).await?;
        let current = self.current_state(store, write).await?;
        // An object that exists neither before nor after has no state to be saved.
        if current.is_none() && target.is_none() {
            return Ok(false);
        }
        let step = UndoStep {
            entity,
            identity: &identity,
            write_time: write.time,
            written: current.as_ref(),
            current: current.as_ref(),
            target: target.as_ref(),
            action: Action::Revert,
        };
        let result = match revert(store, self.model, &step).await {
            Err(refusal) if refusal.status() < 500 => return Ok(false),
            result => result?,
        };
        let change = ObjectChange {
            author: Author::undoing(self.caller, write.version),
            before: current.as_ref(),
            after: result.state.as_ref(),
            scope: &Scope::unlimited(),
        };
        store.save(entity, change).await?;
        Ok(true)
    }

    fn object_of(&self, write: &VersionedWrite) -> Result<(&Entity, Row), Failure> {
        let identity: Row = serde_json::from_str(&write.id).map_err(Failure::internal)?;
        let entity = self.model.entity_with_identity(&write.object, &identity);
        Ok((entity.ok_or(Failure::NoRow)?, identity))
    }
}
