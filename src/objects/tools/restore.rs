//! Gives an object a state that it had before. Undo shares [`put_back`] with the tool.

use serde_json::Value;

use super::scope::follow_links;
use super::{Lookup, Session, versions};
use crate::call::{DataError, Failure, Reply};
use crate::objects::model::{Entity, Model, ObjectState, Row};
use crate::objects::rules::hiding::{
    once_hidden_in_lines, without_once_hidden, without_values_for_new_readers,
};
use crate::objects::rules::line_changes::{Origin, plan_line_changes};
use crate::objects::rules::writable::{require_all_columns_stored, writing_tool};
use crate::objects::store::ObjectStore;
use crate::plan::DataTool;

impl<S: ObjectStore> Session<'_, S> {
    pub async fn restore_version(
        &mut self,
        entity: &Entity,
        id: &Value,
        number: i64,
    ) -> Result<Reply, Failure> {
        const TOOL: DataTool = DataTool::RestoreObjectVersion;
        let is_record = writing_tool(entity)? == DataTool::WriteInformationRegister;
        let Lookup {
            identity,
            state: old,
            mut scope,
        } = self.look_up_with_history(entity, id).await?;
        let not_found = || match old {
            Some(_) => Failure::from(DataError::NoVersion(number)),
            None => Failure::from(DataError::NoObject(entity.name())),
        };

        let version = versions::find(self.store, entity, &identity, number).await?;
        let target = match (version, &old) {
            (Some(version), _) => version.state()?,
            // The current state has a number before any write has stored it.
            (None, Some(old))
                if versions::current_number(self.store, entity, old).await? == number =>
            {
                Some(old.clone())
            }
            (None, _) => return Err(not_found()),
        };
        follow_links(
            self.store,
            &mut scope,
            target.as_ref().map(|target| &target.row),
        )
        .await?;
        let target = match (target, &old) {
            (Some(target), _) if scope.admits_version(&target) => target,
            (None, Some(old)) if is_record => return self.delete_record(entity, old, TOOL).await,
            _ => return Err(not_found()),
        };

        // Two kinds of column are restored even if they were hidden then. The caller already knows
        // its own scope, and the flags decide whether the object is posted or marked.
        let is_exempt = |name: &str| entity.is_flag(name) || entity.is_scope_column(name);
        let once_hidden = &once_hidden_in_lines(entity, self.caller, &target);
        let target = without_once_hidden(entity, self.caller, target, is_exempt);
        let target = without_values_for_new_readers(entity, target, is_exempt);
        if old.is_none() {
            self.store.require_unused_key(entity, &target.row).await?;
            self.require_key_unused_in_scope(entity, &target.row)
                .await?;
        }

        let old = old.as_ref();
        if target.is_posted(entity) || old.is_some_and(|old| old.is_posted(entity)) {
            self.unpost(entity, &identity).await?;
        }
        let origin = Origin::Version { once_hidden };
        put_back(self.store, self.model, entity, old, &target, origin).await?;
        if target.is_posted(entity) {
            self.post(entity, &identity).await?;
        }
        self.finish_write(entity, &identity, old, TOOL).await
    }
}

/// Writes the row and the lines of `target` over `old`. It leaves the movements alone.
pub async fn put_back(
    store: &mut impl ObjectStore,
    model: &Model,
    entity: &Entity,
    old: Option<&ObjectState>,
    target: &ObjectState,
    origin: Origin<'_>,
) -> Result<(), Failure> {
    let values = values_to_put_back(entity, target, origin);
    match old {
        Some(old) => store.update(entity, old, values.clone(), &[]).await?,
        None => {
            if origin == Origin::Undo {
                require_all_columns_stored(&entity.head)?;
            }
            store.recreate(entity, &target.row).await?;
        }
    }
    for section in &entity.sections {
        // The version lacks a section that the map has gained since.
        let Some(lines) = target.sections.get(&section.name) else {
            continue;
        };
        let old_lines = old.map(|old| old.lines(section)).unwrap_or_default();
        if already_hold(old_lines, lines) {
            continue;
        }
        let owner = section.owner_values(entity, &target.row);
        let lines = lines.clone();
        let changes =
            plan_line_changes(section, owner, old_lines, lines, origin, model.capabilities)?;
        if let Some(changes) = changes {
            store.replace_lines(section, changes).await?;
        }
    }
    // Triggers on the lines may have added to a total that was already right.
    if !entity.sections.is_empty() {
        let identity = old.unwrap_or(target).identity(entity);
        store.reapply(entity, &identity, values).await?;
    }
    Ok(())
}

/// Returns the values to write to the object's own row. The flags are written even if hidden.
fn values_to_put_back(entity: &Entity, target: &ObjectState, origin: Origin<'_>) -> Row {
    let mut values = origin.updatable_fields(&entity.head, target.row.clone());
    for (name, value) in &target.row {
        if entity.is_flag(name) {
            values.insert(name.clone(), value.clone());
        }
    }
    // A record that was deleted and written again has a new primary key, and keeps it.
    values.retain(|name, _| {
        let column = entity.head.column(name);
        column.is_some_and(|column| column.key == 0)
    });
    values
}

/// Returns whether each old line already has every value of the new line in its position.
fn already_hold(old: &[Row], new: &[Row]) -> bool {
    let holds =
        |(old, new): (&Row, &Row)| new.iter().all(|(name, value)| old.get(name) == Some(value));
    old.len() == new.len() && old.iter().zip(new).all(holds)
}
