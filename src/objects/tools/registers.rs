//! The tools that write an information register's record, and a constant.

use serde_json::Value;

use crate::call::{DataError, Failure, Reply};
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::state::ObjectState;
use crate::objects::rules::input::InputChecker;
use crate::objects::rules::lines::omitted;
use crate::objects::sql::Session;
use crate::objects::sql::rows::require_all_columns_readable;
use crate::objects::sql::versions::ObjectChange;
use crate::objects::tools::objects::{answer, require_tool};
use crate::plan::DataTool;
use crate::sources::sql::schema::Column;

impl Session<'_> {
    pub async fn write_record(
        &mut self,
        entity: &Entity,
        record: &Row,
        delete: bool,
    ) -> Result<Reply, Failure> {
        const TOOL: DataTool = DataTool::WriteInformationRegister;
        require_tool(entity, TOOL)?;
        let (_, old) = self
            .locate(entity, "record", &record.clone().into())
            .await?;
        let mut reader = InputChecker::new(self.model.dialect);
        let row = reader.data(entity, "record", record, old.as_ref()).row;
        if delete {
            let old = reader
                .finish(old)?
                .ok_or_else(|| DataError::NoObject(entity.name()))?;
            return self.delete_record(entity, &old, TOOL).await;
        }
        let fields = || {
            entity
                .head
                .visible()
                .filter(|column| entity.scope.iter().all(|(own, _)| *own != column.name))
        };
        reader.require(
            "record",
            fields().filter(|column| column.key == 0 || old.is_none()),
            |name| record.contains_key(name),
        );
        reader.finish(())?;
        self.replace(entity, old.as_ref(), row, &omitted(fields(), record), TOOL)
            .await
    }

    pub async fn set_constant(&mut self, entity: &Entity, value: &Value) -> Result<Reply, Failure> {
        require_tool(entity, DataTool::SetConstant)?;
        let (_, old) = self.locate(entity, "id", &Value::Null).await?;
        let mut reader = InputChecker::new(self.model.dialect);
        let row = entity
            .head
            .visible()
            .map(|column| (column.name.clone(), reader.value("value", value, column)))
            .collect();
        self.replace(
            entity,
            old.as_ref(),
            reader.finish(row)?,
            &[],
            DataTool::SetConstant,
        )
        .await
    }

    pub async fn delete_record(
        &mut self,
        entity: &Entity,
        old: &ObjectState,
        event: DataTool,
    ) -> Result<Reply, Failure> {
        require_all_columns_readable(&entity.head)?;
        self.delete_one(&entity.head, &old.identity(entity)).await?;
        let version = self
            .store(
                entity,
                ObjectChange {
                    before: Some(old),
                    after: None,
                    event,
                    undoes: None,
                },
            )
            .await?;
        Ok(answer(entity, &old.row, version, None))
    }

    async fn replace(
        &mut self,
        entity: &Entity,
        old: Option<&ObjectState>,
        mut row: Row,
        reset: &[&Column],
        event: DataTool,
    ) -> Result<Reply, Failure> {
        let scope = self.scope(entity)?;
        scope.check(&row)?;
        let identity = match old {
            Some(old) => {
                self.update(&entity.head, &old.identity(entity), (&old.row, row), reset)
                    .await?;
                old.identity(entity)
            }
            None => {
                scope.fill(&mut row);
                self.create(entity, row).await?
            }
        };
        self.conclude(entity, &identity, old, event).await
    }
}
