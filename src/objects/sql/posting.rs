//! Inserts and deletes a document's rows in the registers.

use super::SqlStore;
use super::statement::{Binder, cast_like};
use crate::call::{DataError, Failure};
use crate::dialect::{all_of, quoted};
use crate::objects::model::{Entity, Row, is_flag_set, pick_columns};
use crate::objects::rules::scope::Scope;

impl SqlStore<'_> {
    /// Inserts what the query of the document's movement number `index` returns. A scope column
    /// that the query does not select gets its value from `scope`, the scope of the register.
    pub(super) async fn insert_movements(
        &mut self,
        document: &Entity,
        identity: &Row,
        index: usize,
        scope: &Scope,
    ) -> Result<(), Failure> {
        let movement = &document.object.movements[index];
        let register = &self.model.entities[movement.register];
        let selected = &document.movement_columns[index];
        if self
            .selects_links_outside(document, identity, index, scope)
            .await?
        {
            return Err(scope.refusal());
        }
        let mut constants = register.recorder_values(document, identity);
        scope.fill(&mut constants);
        constants.retain(|name, _| selected.iter().all(|(_, column)| column != name));

        let mut binder = self.binder();
        let mut columns = Vec::new();
        let mut values = Vec::new();
        for (name_in_query, column) in selected {
            columns.push(column);
            values.push(format!("m.{}", quoted(name_in_query)));
        }
        for (column, value) in &constants {
            columns.push(column);
            values.push(binder.value(column, value));
        }
        let query = self.movement_query(document, identity, index, &mut binder);
        let insert = self.insert_clause(&register.head, columns);
        let statement = format!("{insert} SELECT {} FROM ({query}) m", values.join(", "));
        self.execute(statement, binder).await?;
        Ok(())
    }

    /// Returns whether the movement's query gives a link that leads out of `scope`. This is asked
    /// before the insert, whose foreign key would tell a missing parent from another scope's.
    async fn selects_links_outside(
        &mut self,
        document: &Entity,
        identity: &Row,
        index: usize,
        scope: &Scope,
    ) -> Result<bool, Failure> {
        let register = &self.model.entities[document.object.movements[index].register];
        let mut binder = self.binder();
        let mut conditions = Vec::new();
        for (name_in_query, column) in &document.movement_columns[index] {
            for restriction in scope.restrictions() {
                if restriction.rule.has_path() && restriction.rule.column == *column {
                    let link = format!("m.{}", quoted(name_in_query));
                    let link = cast_like(&link, register.head.column(column), self.model.dialect);
                    conditions.push(binder.meets(&link, restriction));
                }
            }
        }
        if conditions.is_empty() {
            return Ok(false);
        }
        let query = self.movement_query(document, identity, index, &mut binder);
        let from = format!("({query}) m WHERE ({}) IS NOT TRUE", all_of(conditions));
        self.has_rows(&from, binder).await
    }

    fn movement_query(
        &self,
        document: &Entity,
        identity: &Row,
        index: usize,
        binder: &mut Binder,
    ) -> String {
        let id = pick_columns(identity, &document.key).into_values().next();
        let marker = binder.value("id", &id.unwrap_or_default());
        let key = document.head.column(&document.key[0]);
        let typed_id = cast_like(&marker, key, self.model.dialect);
        document.object.movements[index].query.join(&typed_id)
    }

    pub(super) async fn delete_movements(
        &mut self,
        document: &Entity,
        identity: &Row,
    ) -> Result<(), Failure> {
        for register in self.model.registers(document) {
            if self.shares_recorder(document, register, identity).await? {
                return Err(DataError::SharedRecorder(register.name()).into());
            }
            let recorder = register.recorder_values(document, identity);
            self.delete_rows(&register.head, &recorder).await?;
        }
        Ok(())
    }

    /// Returns whether a posted document of another type has the same id and moves this register.
    /// If the register has no `recorder_type`, the rows under that id may be that document's.
    pub(super) async fn shares_recorder(
        &mut self,
        document: &Entity,
        register: &Entity,
        row: &Row,
    ) -> Result<bool, Failure> {
        if register.recorder_type.is_some() {
            return Ok(false);
        }
        let model = self.model;
        for other in &model.entities {
            if other.head.table.id == document.head.table.id || !model.moves(other, register) {
                continue;
            }
            self.lock_name(&register.head.table.id);
            let id = pick_columns(row, &document.key).into_values();
            let same_id: Row = other.key.iter().cloned().zip(id).collect();
            let mut binder = self.binder();
            let link = model.register_link(other, register);
            let condition = link.same_owner_condition(&same_id, &mut binder);
            let query = self.rows_where(&other.head, &condition, "", binder);
            let rows: Vec<Row> = self.run(query).await?.rows()?;
            if rows
                .iter()
                .any(|row| is_flag_set(other.posted.as_ref(), row))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
