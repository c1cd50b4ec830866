//! The tools that read and write catalog items and documents.

use serde_json::Value;

use super::{Session, versions};
use crate::call::{DataError, Failure, Reply};
use crate::objects::model::{Entity, ObjectState, Row, Section, flag_change};
use crate::objects::rules::input::ObjectInput;
use crate::objects::rules::line_changes::{Origin, plan_line_changes};
use crate::objects::rules::presentation::object_reply;
use crate::objects::rules::writable::require_tool;
use crate::objects::store::ObjectStore;
use crate::plan::DataTool;

impl<S: ObjectStore> Session<'_, S> {
    pub async fn get_object(&mut self, entity: &Entity, id: &Value) -> Result<Reply, Failure> {
        let state = self.read_existing(entity, id).await?;
        let version = versions::current_number(self.store, entity, &state).await?;
        Ok(object_reply(entity, &state.row, version, Some(&state)))
    }

    /// Creates an object, as an HTTP POST does. It does not post a document.
    pub async fn post_object(&mut self, entity: &Entity, data: &Row) -> Result<Reply, Failure> {
        require_catalog_or_document(entity)?;
        let scope = self.scope(entity)?;
        let mut checker = self.input_checker();
        let ObjectInput { mut row, sections } = checker.check_data(entity, "data", data, None);
        scope.fill(&mut row);
        row.extend(flag_change(entity.deletion_mark.as_ref(), false));
        row.extend(flag_change(entity.posted.as_ref(), false));
        // A field that was sent with a bad value already has its error, so it is not also missing.
        let is_present = |name: &str| has_value(&row, name) || has_value(data, name);
        checker.require_columns("data", entity.head.visible(), is_present);
        checker.require_scope_columns("data", entity, &row);
        checker.require_links("data", entity, data);
        checker.finish()?;
        self.check_scope(entity, &row).await?;

        self.store.lock(entity).await?;
        let identity = self.create(entity, row).await?;
        for (section, lines) in sections {
            let owner = section.owner_values(entity, &identity);
            self.replace_lines(section, owner, &[], lines).await?;
        }
        self.finish_write(entity, &identity, None, DataTool::PostObject)
            .await
    }

    pub async fn put_object(
        &mut self,
        entity: &Entity,
        id: &Value,
        data: &Row,
        expected_version: Option<i64>,
    ) -> Result<Reply, Failure> {
        require_catalog_or_document(entity)?;
        let old = self.read_existing(entity, id).await?;
        if let Some(expected) = expected_version {
            let current = versions::current_number(self.store, entity, &old).await?;
            if current != expected {
                return Err(DataError::Stale { current }.into());
            }
        }
        let mut checker = self.input_checker();
        let ObjectInput { row, sections } = checker.check_data(entity, "data", data, Some(&old));
        checker.finish()?;
        self.check_scope(entity, &row).await?;

        let identity = old.identity(entity);
        let is_posted = old.is_posted(entity);
        if is_posted {
            self.unpost(entity, &identity).await?;
        }
        self.store.update(entity, &old, row, &[]).await?;
        for (section, lines) in sections {
            let owner = section.owner_values(entity, &identity);
            self.replace_lines(section, owner, old.lines(section), lines)
                .await?;
        }
        if is_posted {
            self.post(entity, &identity).await?;
        }
        self.finish_write(entity, &identity, Some(&old), DataTool::PutObject)
            .await
    }

    pub async fn set_deletion_mark(
        &mut self,
        entity: &Entity,
        id: &Value,
        mark: bool,
    ) -> Result<Reply, Failure> {
        require_catalog_or_document(entity)?;
        if entity.deletion_mark.is_none() {
            return Err(DataError::NotMarkable(entity.name()).into());
        }
        let old = self.read_existing(entity, id).await?;
        let identity = old.identity(entity);
        let mut changes = flag_change(entity.deletion_mark.as_ref(), mark);
        if mark && old.is_posted(entity) {
            self.unpost(entity, &identity).await?;
            changes.extend(flag_change(entity.posted.as_ref(), false));
        }
        self.store.update(entity, &old, changes, &[]).await?;
        self.finish_write(entity, &identity, Some(&old), DataTool::SetDeletionMark)
            .await
    }

    pub async fn set_document_posted(
        &mut self,
        entity: &Entity,
        id: &Value,
        posted: bool,
    ) -> Result<Reply, Failure> {
        require_catalog_or_document(entity)?;
        if entity.posted.is_none() {
            return Err(DataError::NotPostable(entity.name()).into());
        }
        let old = self.read_existing(entity, id).await?;
        if posted && old.is_marked(entity) {
            return Err(DataError::MarkedForDeletion.into());
        }
        let identity = old.identity(entity);
        self.unpost(entity, &identity).await?;
        let changes = flag_change(entity.posted.as_ref(), posted);
        self.store.update(entity, &old, changes, &[]).await?;
        if posted {
            self.post(entity, &identity).await?;
        }
        self.finish_write(entity, &identity, Some(&old), DataTool::SetDocumentPosted)
            .await
    }

    /// An object outside the caller's scope gets the same error as one that does not exist.
    async fn read_existing(&mut self, entity: &Entity, id: &Value) -> Result<ObjectState, Failure> {
        match self.look_up(entity, "id", id).await?.state {
            Some(state) => Ok(state),
            None => Err(DataError::NoObject(entity.name()).into()),
        }
    }

    async fn replace_lines(
        &mut self,
        section: &Section,
        owner: Row,
        old: &[Row],
        new: Vec<Row>,
    ) -> Result<(), Failure> {
        let capabilities = self.model.capabilities;
        match plan_line_changes(section, owner, old, new, Origin::Caller, capabilities)? {
            Some(changes) => self.store.replace_lines(section, changes).await,
            None => Ok(()),
        }
    }
}

fn require_catalog_or_document(entity: &Entity) -> Result<(), Failure> {
    require_tool(entity, DataTool::PutObject)
}

fn has_value(row: &Row, name: &str) -> bool {
    row.get(name).is_some_and(|value| !value.is_null())
}
