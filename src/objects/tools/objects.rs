//! The tools that read and write catalog items and documents.

use serde_json::{Value, json};

use crate::call::{DataError, Failure, Reply};
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::state::ObjectState;
use crate::objects::rules::input::{InputChecker, ObjectInput};
use crate::objects::rules::lines::Origin;
use crate::objects::rules::value::{is_flag_set, pick_columns};
use crate::objects::sql::Session;
use crate::objects::sql::posting::flag;
use crate::objects::sql::versions::ObjectChange;
use crate::plan::DataTool;

impl Session<'_> {
    pub async fn get_object(&mut self, entity: &Entity, id: &Value) -> Result<Reply, Failure> {
        let state = self.existing(entity, id).await?;
        Ok(answer(
            entity,
            &state.row,
            self.version_of(entity, &state).await?,
            Some(&state),
        ))
    }

    pub async fn post_object(&mut self, entity: &Entity, data: &Row) -> Result<Reply, Failure> {
        require_object(entity)?;
        let (scope, mut reader) = (self.scope(entity)?, InputChecker::new(self.model.dialect));
        let ObjectInput { mut row, sections } = reader.data(entity, "data", data, None);
        scope.fill(&mut row);
        row.extend(
            [&entity.deletion_mark, &entity.posted]
                .into_iter()
                .filter_map(|column| flag(column.as_ref(), false)),
        );
        let is_given = |name: &str| {
            [&row, data]
                .iter()
                .any(|fields| fields.get(name).is_some_and(|value| !value.is_null()))
        };
        reader.require("data", entity.head.visible(), is_given);
        reader.require_scope("data", entity, &row);
        reader.finish(())?;
        scope.check(&row)?;

        self.take_turn_at(entity).await?;
        let identity = self.create(entity, row).await?;
        for (section, lines) in sections {
            self.replace_lines(
                section,
                &section.owner_values(entity, &identity),
                (&[], lines),
                Origin::Caller,
            )
            .await?;
        }
        self.conclude(entity, &identity, None, DataTool::PostObject)
            .await
    }

    pub async fn put_object(
        &mut self,
        entity: &Entity,
        id: &Value,
        data: &Row,
        version: Option<i64>,
    ) -> Result<Reply, Failure> {
        require_object(entity)?;
        let old = self.existing(entity, id).await?;
        if let Some(version) = version
            && let current = self.version_of(entity, &old).await?
            && version != current
        {
            return Err(DataError::Stale { current }.into());
        }
        let mut reader = InputChecker::new(self.model.dialect);
        let given = reader.data(entity, "data", data, Some(&old));
        let ObjectInput { row, sections } = reader.finish(given)?;
        self.scope(entity)?.check(&row)?;

        let (identity, is_posted) = (
            old.identity(entity),
            is_flag_set(entity.posted.as_ref(), &old.row),
        );
        if is_posted {
            self.unpost(entity, &identity).await?;
        }
        self.update(&entity.head, &identity, (&old.row, row), &[])
            .await?;
        for (section, lines) in sections {
            let owner = section.owner_values(entity, &identity);
            self.replace_lines(section, &owner, (old.lines(section), lines), Origin::Caller)
                .await?;
        }
        if is_posted {
            self.post(entity, &identity).await?;
        }
        self.conclude(entity, &identity, Some(&old), DataTool::PutObject)
            .await
    }

    pub async fn set_deletion_mark(
        &mut self,
        entity: &Entity,
        id: &Value,
        mark: bool,
    ) -> Result<Reply, Failure> {
        require_object(entity)?;
        let mut changes = Row::from_iter([flag(entity.deletion_mark.as_ref(), mark)
            .ok_or_else(|| DataError::NotMarkable(entity.name()))?]);
        let old = self.existing(entity, id).await?;
        let identity = old.identity(entity);
        if mark && is_flag_set(entity.posted.as_ref(), &old.row) {
            self.unpost(entity, &identity).await?;
            changes.extend(flag(entity.posted.as_ref(), false));
        }
        self.update(&entity.head, &identity, (&old.row, changes), &[])
            .await?;
        self.conclude(entity, &identity, Some(&old), DataTool::SetDeletionMark)
            .await
    }

    pub async fn set_document_posted(
        &mut self,
        entity: &Entity,
        id: &Value,
        posted: bool,
    ) -> Result<Reply, Failure> {
        require_object(entity)?;
        let changes = Row::from_iter([flag(entity.posted.as_ref(), posted)
            .ok_or_else(|| DataError::NotPostable(entity.name()))?]);
        let old = self.existing(entity, id).await?;
        if posted && is_flag_set(entity.deletion_mark.as_ref(), &old.row) {
            return Err(DataError::Marked.into());
        }
        let identity = old.identity(entity);
        self.unpost(entity, &identity).await?;
        self.update(&entity.head, &identity, (&old.row, changes), &[])
            .await?;
        if posted {
            self.post(entity, &identity).await?;
        }
        self.conclude(entity, &identity, Some(&old), DataTool::SetDocumentPosted)
            .await
    }

    /// The values that `id` stands for, and the object that has them. One out of scope does not exist.
    pub async fn locate(
        &mut self,
        entity: &Entity,
        argument: &str,
        id: &Value,
    ) -> Result<(Row, Option<ObjectState>), Failure> {
        let scope = self.scope(entity)?;
        let mut key = InputChecker::new(self.model.dialect).key(entity, argument, id, &scope)?;
        self.take_turn_at(entity).await?;
        let found = self.find(entity, &key, &scope).await?;
        scope.fill(&mut key);
        Ok((
            found.as_ref().map_or_else(
                || pick_columns(&key, &entity.identity),
                |found| found.identity(entity),
            ),
            found,
        ))
    }

    async fn existing(&mut self, entity: &Entity, id: &Value) -> Result<ObjectState, Failure> {
        self.locate(entity, "id", id)
            .await?
            .1
            .ok_or_else(|| DataError::NoObject(entity.name()).into())
    }

    /// Ends a write: reads the object back, since triggers and defaults have had their say, and stores its version.
    pub async fn conclude(
        &mut self,
        entity: &Entity,
        identity: &Row,
        before: Option<&ObjectState>,
        event: DataTool,
    ) -> Result<Reply, Failure> {
        let scope = self.scope(entity)?;
        let after = self
            .find(entity, identity, &scope)
            .await?
            .ok_or_else(|| scope.refusal())?;
        let version = self
            .store(
                entity,
                ObjectChange {
                    before,
                    after: Some(&after),
                    event,
                    undoes: None,
                },
            )
            .await?;
        Ok(answer(entity, &after.row, version, Some(&after)))
    }
}

pub fn answer(entity: &Entity, row: &Row, version: i64, state: Option<&ObjectState>) -> Reply {
    let id = entity.shown_id(row);
    let summary = if id.is_null() {
        format!("version {version}")
    } else {
        format!("id {id}, version {version}")
    };
    let body =
        json!({ "id": id, "version": version, "data": state.map(|state| state.shown(entity)) });
    Reply {
        summary: Some(summary),
        ..Reply::json(body.to_string())
    }
}

/// The tool that writes this object, if any does.
pub fn writing_tool(entity: &Entity) -> Result<DataTool, Failure> {
    let tool = entity
        .object
        .writing_tool()
        .ok_or_else(|| DataError::Recorded(entity.name()))?;
    entity
        .write_obstacle()
        .map_or(Ok(tool), |obstacle| Err(obstacle.into()))
}

pub fn require_tool(entity: &Entity, used: DataTool) -> Result<(), Failure> {
    match writing_tool(entity)? {
        own if own == used => Ok(()),
        own => Err(DataError::OtherTool {
            name: entity.name(),
            tool: own.name(),
        }
        .into()),
    }
}

fn require_object(entity: &Entity) -> Result<(), Failure> {
    require_tool(entity, DataTool::PutObject)
}
