//! Reads an object: its row, its lines and its movements.

use super::owners::{OwnerLink, require_unshared_key};
use super::parents::path_values;
use super::statement::Binder;
use super::{SqlStore, next};
use crate::call::{DataError, Failure};
use crate::dialect::{Kind, all_of, quoted};
use crate::objects::model::{Entity, ObjectState, Row};
use crate::objects::rules::scope::Scope;
use crate::sources::sql::{More, Role};

impl SqlStore<'_> {
    /// Returns the object whose row has the values of `key` and is in `scope`. A writer locks it.
    pub(super) async fn read_object(
        &mut self,
        entity: &Entity,
        key: &Row,
        scope: &Scope,
    ) -> Result<Option<ObjectState>, Failure> {
        let Some(row) = self.read_head(entity, key, scope).await? else {
            return Ok(None);
        };
        let mut state = ObjectState::of_row(entity, row);
        self.read_owned_rows(entity, &mut state).await?;

        for section in &entity.sections {
            let link = self.model.link(entity, &section.lines, &section.owner);
            self.require_sole_owner(entity, &link, &state.row, state.lines(section))
                .await?;
        }
        if self.role == Role::Writer {
            self.require_fitting_key(entity, &state.row).await?;
        }
        for register in self.model.registers(entity) {
            if let Some(movements) = state.movements.get(&register.name()) {
                let link = self.model.register_link(entity, register);
                self.require_sole_owner(entity, &link, &state.row, movements)
                    .await?;
            }
        }
        Ok(Some(state))
    }

    async fn read_head(
        &mut self,
        entity: &Entity,
        key: &Row,
        scope: &Scope,
    ) -> Result<Option<Row>, Failure> {
        let mut binder = self.binder();
        let has_key = self.key_condition(entity, key, &mut binder);
        let is_in_scope = binder.in_scope("", scope);
        let condition = format!("{has_key} AND {is_in_scope}");
        let path_values = path_values(entity, self.model.dialect);
        let mut jobs =
            vec![self.rows_with(&entity.head, path_values, &condition, " LIMIT 2", binder)];
        if self.has_versions_table.is_none() {
            jobs.push(self.versions_table_lookup());
        }
        let mut results = self.run_all(jobs, More::MayFollow).await?;
        let mut rows: Vec<Row> = next(&mut results)?.rows()?;
        if let Some(lookup) = results.next() {
            self.note_versions_table(&lookup)?;
        }
        if rows.len() > 1 {
            return Err(DataError::Ambiguous(entity.name()).into());
        }
        Ok(rows.pop())
    }

    /// Reads the lines, and for a writer the movements, in one round trip. Every tool goes on to ask
    /// for the latest version, so that is read too.
    async fn read_owned_rows(
        &mut self,
        entity: &Entity,
        state: &mut ObjectState,
    ) -> Result<(), Failure> {
        let model = self.model;
        let is_writer = self.role == Role::Writer;
        let registers: Vec<_> = model.registers(entity).filter(|_| is_writer).collect();
        let identity = state.identity(entity);

        let mut jobs = Vec::from_iter(self.key_sharers(entity, &state.row));
        let may_share_key = !jobs.is_empty();
        for section in &entity.sections {
            let owner = section.owner_values(entity, &state.row);
            jobs.push(self.matching_rows(&section.lines, &owner));
        }
        for register in &registers {
            let recorder = register.recorder_values(entity, &state.row);
            jobs.push(self.matching_rows(&register.head, &recorder));
        }
        jobs.extend(self.latest_version_query(entity, &identity));

        // A loose owner column may need further checks.
        let is_strict = |link: &OwnerLink| link.loose_pair().is_none();
        let more = if self.reads_once && model.links(entity).iter().all(is_strict) {
            More::None
        } else {
            More::MayFollow
        };
        let mut results = self.run_all(jobs, more).await?;
        if may_share_key {
            require_unshared_key(entity, &next(&mut results)?)?;
        }
        for section in &entity.sections {
            let lines = next(&mut results)?.rows()?;
            state.sections.insert(section.name.clone(), lines);
        }
        for register in registers {
            let movements = next(&mut results)?.rows()?;
            state.movements.insert(register.name(), movements);
        }
        if let Some(latest) = results.next() {
            self.note_latest_version(entity, &identity, &latest)?;
        }
        Ok(())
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
