//! Inserts and deletes a document's rows in the registers.

use super::SqlStore;
use super::statement::cast_like;
use crate::call::{DataError, Failure};
use crate::dialect::quoted;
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
        let id = pick_columns(identity, &document.key).into_values().next();
        let marker = binder.value("id", &id.unwrap_or_default());
        let key = document.head.column(&document.key[0]);
        let typed_id = cast_like(&marker, key, self.model.dialect);
        let query = movement.query.join(&typed_id);
        let insert = self.insert_clause(&register.head, columns);
        let statement = format!("{insert} SELECT {} FROM ({query}) m", values.join(", "));
        self.execute(statement, binder).await?;
        Ok(())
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
            self.lock_name(&register.head.table.id).await?;
            let id = pick_columns(row, &document.key).into_values();
            let same_id: Row = other.key.iter().cloned().zip(id).collect();
            let mut binder = self.binder();
            let link = model.register_link(other, register);
            let condition = link.same_owner_condition(&same_id, &mut binder);
            let rows = self.read_where(&other.head, &condition, "", binder).await?;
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
