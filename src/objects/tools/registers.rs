//! The tools that write a record of an information register, and a constant.

use serde_json::Value;

use super::Session;
use crate::call::{DataError, Failure, Reply};
use crate::objects::model::{Author, Column, Entity, ObjectState, Row};
use crate::objects::rules::line_changes::omitted_columns;
use crate::objects::rules::presentation::object_reply;
use crate::objects::rules::writable::{require_all_columns_readable, require_tool};
use crate::objects::store::{ObjectChange, ObjectStore};
use crate::plan::DataTool;

impl<S: ObjectStore> Session<'_, S> {
    pub async fn write_record(
        &mut self,
        entity: &Entity,
        record: &Row,
        delete: bool,
    ) -> Result<Reply, Failure> {
        const TOOL: DataTool = DataTool::WriteInformationRegister;
        require_tool(entity, TOOL)?;
        let id = Value::from(record.clone());
        let old = self.look_up(entity, "record", &id).await?.state;
        let mut checker = self.input_checker();
        let input = checker.check_data(entity, "record", record, old.as_ref());
        if delete {
            checker.finish()?;
            let old = old.ok_or_else(|| DataError::NoObject(entity.name()))?;
            return self.delete_record(entity, &old, TOOL).await;
        }
        let fields = || {
            let columns = entity.head.visible();
            columns.filter(|column| !entity.is_scope_column(&column.name))
        };
        // An existing record keeps its primary key, so the caller need not send it.
        let expected = fields().filter(|column| column.key == 0 || old.is_none());
        checker.require_columns("record", expected, |name| record.contains_key(name));
        if old.is_none() {
            checker.require_links("record", entity, record);
        }
        checker.finish()?;
        let reset = omitted_columns(
            fields().filter(|column| !entity.is_link(&column.name)),
            record,
        );
        self.update_or_create(entity, old.as_ref(), input.row, &reset, TOOL)
            .await
    }

    pub async fn set_constant(&mut self, entity: &Entity, value: &Value) -> Result<Reply, Failure> {
        const TOOL: DataTool = DataTool::SetConstant;
        require_tool(entity, TOOL)?;
        let old = self.look_up(entity, "id", &Value::Null).await?.state;
        let mut checker = self.input_checker();
        let mut row = Row::new();
        // The constant is the only visible column of its entity.
        for column in entity.head.visible() {
            let stored = checker.check_value("value", value, column);
            row.insert(column.name.clone(), stored);
        }
        checker.finish()?;
        self.update_or_create(entity, old.as_ref(), row, &[], TOOL)
            .await
    }

    pub(super) async fn delete_record(
        &mut self,
        entity: &Entity,
        old: &ObjectState,
        event: DataTool,
    ) -> Result<Reply, Failure> {
        require_all_columns_readable(&entity.head)?;
        self.store.delete(entity, &old.identity(entity)).await?;
        let change = ObjectChange {
            author: Author::new(self.caller, event),
            before: Some(old),
            after: None,
            scope: &self.scope(entity)?,
        };
        let saved = self.store.save(entity, change).await?;
        Ok(object_reply(entity, &old.row, saved.version, None))
    }

    async fn update_or_create(
        &mut self,
        entity: &Entity,
        old: Option<&ObjectState>,
        mut row: Row,
        reset: &[&Column],
        event: DataTool,
    ) -> Result<Reply, Failure> {
        self.check_scope(entity, &row).await?;
        let identity = match old {
            Some(old) => {
                self.store.update(entity, old, row, reset).await?;
                old.identity(entity)
            }
            None => {
                self.scope(entity)?.fill(&mut row);
                self.create(entity, row).await?
            }
        };
        self.finish_write(entity, &identity, old, event).await
    }
}
