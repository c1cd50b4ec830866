//! Gives an object a state that it had before.

use serde_json::Value;

use crate::call::{DataError, Failure, Reply};
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::state::ObjectState;
use crate::objects::rules::lines::Origin;
use crate::objects::rules::scope::Scope;
use crate::objects::rules::value::is_flag_set;
use crate::objects::sql::Session;
use crate::objects::sql::rows::{insertable, require_all_columns_stored};
use crate::objects::tools::objects::writing_tool;
use crate::plan::DataTool;

impl Session<'_> {
    pub async fn restore_version(
        &mut self,
        entity: &Entity,
        id: &Value,
        number: i64,
    ) -> Result<Reply, Failure> {
        const TOOL: DataTool = DataTool::RestoreObjectVersion;
        let is_record = writing_tool(entity)? == DataTool::WriteInformationRegister;
        let (identity, old, scope) = self.locate_with_history(entity, id).await?;
        let wanted = match (self.version(entity, &identity, number).await?, &old) {
            (Some(version), _) => version.state()?,
            (None, Some(old)) if self.version_of(entity, old).await? == number => Some(old.clone()),
            (None, Some(_)) => return Err(DataError::NoVersion(number).into()),
            (None, None) => return Err(DataError::NoObject(entity.name()).into()),
        };
        let wanted = match (wanted, &old) {
            (Some(wanted), _) if scope.admits(&wanted.row) => wanted,
            (None, Some(old)) if is_record => return self.delete_record(entity, old, TOOL).await,
            (_, Some(_)) => return Err(DataError::NoVersion(number).into()),
            (_, None) => return Err(DataError::NoObject(entity.name()).into()),
        };

        // A caller knows its own scope, and the flags say what is to be done.
        let is_spared =
            |name: &str| entity.is_flag(name) || entity.scope.iter().any(|(own, _)| own == name);
        let withheld = wanted.once_hidden_in_lines(entity);
        let wanted = wanted.without_once_hidden(entity, is_spared);
        if old.is_none() {
            self.require_vacant(entity, &wanted.row).await?;
        }

        let is_posted = |state: &ObjectState| is_flag_set(entity.posted.as_ref(), &state.row);
        if is_posted(&wanted) || old.as_ref().is_some_and(is_posted) {
            self.unpost(entity, &identity).await?;
        }
        self.put_back(entity, old.as_ref(), &wanted, Origin::Version(&withheld))
            .await?;
        if is_posted(&wanted) {
            self.post(entity, &identity).await?;
        }
        self.conclude(entity, &identity, old.as_ref(), TOOL).await
    }

    /// As `locate`, with the scope to judge its versions by. The history of a row that is out of scope now is closed.
    pub async fn locate_with_history(
        &mut self,
        entity: &Entity,
        id: &Value,
    ) -> Result<(Row, Option<ObjectState>, Scope), Failure> {
        let ((identity, found), scope) =
            (self.locate(entity, "id", id).await?, self.scope(entity)?);
        match &found {
            Some(state) => Ok((identity, found.clone(), scope.widened_to(&state.row))),
            None if scope.is_limited() && self.is_there(entity, &identity).await? => {
                Err(DataError::NoObject(entity.name()).into())
            }
            None => Ok((identity, None, scope)),
        }
    }

    /// Writes the row and the lines of `wanted`, and leaves the movements alone.
    pub async fn put_back(
        &mut self,
        entity: &Entity,
        old: Option<&ObjectState>,
        wanted: &ObjectState,
        origin: Origin<'_>,
    ) -> Result<(), Failure> {
        let mut row = origin.permitted(&entity.head, wanted.row.clone());
        row.extend(
            wanted
                .row
                .clone()
                .into_iter()
                .filter(|(name, _)| entity.is_flag(name)),
        );
        // A record that was deleted and written anew has another number, and keeps it.
        row.retain(|name, _| {
            entity
                .head
                .column(name)
                .is_some_and(|column| column.key == 0)
        });
        let identity = old.unwrap_or(wanted).identity(entity);
        if old.is_none() && origin == Origin::Undo {
            require_all_columns_stored(&entity.head)?;
        }
        match old {
            Some(old) => {
                self.update(&entity.head, &identity, (&old.row, row.clone()), &[])
                    .await?
            }
            None if entity.is_keyed_by_fields() && entity.key != entity.head.primary_key() => {
                self.reinsert(&entity.head, vec![wanted.row.clone()])
                    .await?;
            }
            None => {
                self.insert(
                    &entity.head,
                    &[insertable(&entity.head, wanted.row.clone())],
                )
                .await?
            }
        }
        if old.is_none() {
            self.require_distinct_key(entity, &identity).await?;
        }
        for section in &entity.sections {
            if let Some(lines) = wanted.sections.get(&section.name) {
                let (owner, old) = (
                    section.owner_values(entity, &wanted.row),
                    old.map_or(&[][..], |old| old.lines(section)),
                );
                let agrees = |(old, line): (&Row, &Row)| {
                    line.iter()
                        .all(|(name, value)| old.get(name) == Some(value))
                };
                if old.len() != lines.len() || !old.iter().zip(lines).all(agrees) {
                    self.replace_lines(section, &owner, (old, lines.clone()), origin)
                        .await?;
                }
            }
        }
        // The lines' triggers may have added to a total that was already right.
        if !entity.sections.is_empty()
            && let Some(now) = self.read_rows(&entity.head, &identity).await?.pop()
        {
            // It may set nothing but a stamp, and a table is free to drop such an update.
            let has_ignored_write = self.has_ignored_write;
            self.update(&entity.head, &identity, (&now, row), &[])
                .await?;
            self.has_ignored_write = has_ignored_write;
        }
        Ok(())
    }

    async fn is_there(&mut self, entity: &Entity, identity: &Row) -> Result<bool, Failure> {
        let mut binder = self.binder();
        Ok(!self
            .read_where(&entity.head, &binder.equal_to(identity), " LIMIT 1", binder)
            .await?
            .is_empty())
    }
}
