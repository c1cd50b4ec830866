//! Writes and removes a document's movements, within the caller's rights and scope.

use super::Session;
use crate::call::Failure;
use crate::objects::model::{Entity, Row};
use crate::objects::store::ObjectStore;

impl<S: ObjectStore> Session<'_, S> {
    /// Removes the document's movements. Refuses unless the caller may post the document and every
    /// movement is in the caller's scope.
    pub(super) async fn unpost(
        &mut self,
        document: &Entity,
        identity: &Row,
    ) -> Result<(), Failure> {
        document.object.posting.check(&self.caller.rights)?;
        for register in self.model.registers(document) {
            let scope = self.scope(register)?;
            if scope.is_limited()
                && self
                    .store
                    .has_movements_outside(document, identity, register, &scope)
                    .await?
            {
                return Err(scope.refusal());
            }
        }
        self.store.unpost(document, identity).await
    }

    /// Writes the document's movements. [`Self::unpost`] must run first: it checks the caller's
    /// right to post, and removes the old movements.
    pub(super) async fn post(&mut self, document: &Entity, identity: &Row) -> Result<(), Failure> {
        let scopes = self
            .model
            .registers(document)
            .map(|register| self.scope(register))
            .collect::<Result<Vec<_>, _>>()?;
        self.store.post(document, identity, &scopes).await
    }
}
