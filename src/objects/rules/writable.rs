//! Refuses a write that does not suit the object, or that would lose values.

use crate::call::{DataError, Failure};
use crate::objects::model::{Entity, Relation};
use crate::plan::DataTool;

/// Returns the tool that changes the content of this object. Refuses if no tool can.
pub fn writing_tool(entity: &Entity) -> Result<DataTool, Failure> {
    let Some(tool) = entity.writing_tool() else {
        return Err(DataError::ChangedOnlyByPosting(entity.name()).into());
    };
    match entity.write_obstacle() {
        Some(obstacle) => Err(obstacle.into()),
        None => Ok(tool),
    }
}

/// Refuses unless `tool` is the one that changes the content of this object.
pub fn require_tool(entity: &Entity, tool: DataTool) -> Result<(), Failure> {
    let right_tool = writing_tool(entity)?;
    if right_tool == tool {
        return Ok(());
    }
    Err(Failure::from(DataError::OtherTool {
        name: entity.name(),
        tool: right_tool.name(),
    }))
}

/// Refuses to delete a row with a column that the gateway cannot read. No version could hold it.
pub fn require_all_columns_readable(relation: &Relation) -> Result<(), Failure> {
    if relation.unreadable.is_empty() {
        Ok(())
    } else {
        Err(DataError::Unreadable(relation.table.title()).into())
    }
}

/// Refuses to bring back a deleted row if versions hold only some of its columns.
pub fn require_all_columns_stored(relation: &Relation) -> Result<(), Failure> {
    if relation.unstored_columns().is_empty() {
        Ok(())
    } else {
        Err(DataError::VersionLacksColumns(relation.table.title()).into())
    }
}
