//! Reads an object: its row, its lines and its movements.

use super::SqlStore;
use super::parents::path_values;
use super::statement::Binder;
use crate::call::{DataError, Failure};
use crate::dialect::{Kind, all_of, quoted};
use crate::objects::model::{Entity, ObjectState, Row};
use crate::objects::rules::scope::Scope;
use crate::sources::sql::Role;

impl SqlStore<'_> {
    /// Returns the object whose row has the values of `key` and is in `scope`. A writer locks it.
    pub(super) async fn read_object(
        &mut self,
        entity: &Entity,
        key: &Row,
        scope: &Scope,
    ) -> Result<Option<ObjectState>, Failure> {
        let mut binder = self.binder();
        let has_key = self.key_condition(entity, key, &mut binder);
        let is_in_scope = binder.in_scope("", scope);
        let condition = format!("{has_key} AND {is_in_scope}");
        let path_values = path_values(entity, self.model.dialect);
        let mut rows = self
            .read_with(&entity.head, path_values, &condition, " LIMIT 2", binder)
            .await?;
        let Some(row) = rows.pop() else {
            return Ok(None);
        };
        if !rows.is_empty() || self.shares_its_key(entity, &row).await? {
            return Err(DataError::Ambiguous(entity.name()).into());
        }

        let mut state = ObjectState::of_row(entity, row);
        for section in &entity.sections {
            let owner = section.owner_values(entity, &state.row);
            let lines = self.read_rows(&section.lines, &owner).await?;
            let link = self.model.link(entity, &section.lines, &section.owner);
            self.require_sole_owner(entity, &link, &state.row, &lines)
                .await?;
            state.sections.insert(section.name.clone(), lines);
        }
        if self.role == Role::Reader {
            return Ok(Some(state));
        }

        self.require_fitting_key(entity, &state.row).await?;
        for register in self.model.registers(entity) {
            let recorder = register.recorder_values(entity, &state.row);
            let movements = self.read_rows(&register.head, &recorder).await?;
            let link = self.model.register_link(entity, register);
            self.require_sole_owner(entity, &link, &state.row, &movements)
                .await?;
            state.movements.insert(register.name(), movements);
        }
        Ok(Some(state))
    }

    /// Some engines hold a time as text, in any of several spellings. A record's key matches all of
    /// them.
    fn key_condition(&self, entity: &Entity, key: &Row, binder: &mut Binder) -> String {
        let is_time = |name: &str| {
            let column = entity.head.column(name);
            column.is_some_and(|column| matches!(column.kind, Kind::Date | Kind::LocalDateTime))
        };
        all_of(key.iter().map(|(name, value)| {
            let is_equal = binder.equal_to(&Row::from_iter([(name.clone(), value.clone())]));
            let may_be_respelled =
                entity.is_keyed_by_fields() && is_time(name) && value.is_string();
            match self.model.dialect.time_normalizer() {
                Some(normalize) if may_be_respelled => {
                    let column = quoted(name);
                    let marker = binder.value(name, value);
                    format!("({is_equal} OR {normalize}({column}) = {normalize}({marker}))")
                }
                _ => is_equal,
            }
        }))
    }
}
