//! A document's rows in the registers.

use serde_json::Value;

use crate::call::{DataError, Failure};
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::rules::value::{is_flag_set, pick_columns};
use crate::objects::sql::Session;
use crate::objects::sql::statement::{cast_like, full_name, quoted};

impl Session<'_> {
    /// Removes the movements of the document with this row, as its caller.
    pub async fn unpost(&mut self, document: &Entity, row: &Row) -> Result<(), Failure> {
        document.object.posting.check(&self.caller.rights)?;
        for register in self.model.registers(document) {
            self.require_in_scope(register, &register.recorder_values(document, row))
                .await?;
        }
        self.remove_movements(document, row).await
    }

    pub async fn remove_movements(&mut self, document: &Entity, row: &Row) -> Result<(), Failure> {
        for register in self.model.registers(document) {
            if self.shares_recorder(document, register, row).await? {
                return Err(DataError::SharedRecorder(register.name()).into());
            }
            self.delete(&register.head, &register.recorder_values(document, row))
                .await?;
        }
        Ok(())
    }

    /// Writes the movements of a document that has none.
    pub async fn post(&mut self, document: &Entity, row: &Row) -> Result<(), Failure> {
        let id = pick_columns(row, &document.key)
            .into_values()
            .next()
            .unwrap_or_default();
        for (movement, columns) in document
            .object
            .movements
            .iter()
            .zip(&document.movement_columns)
        {
            let (register, mut binder) = (&self.model.entities[movement.register], self.binder());
            let own = register.recorder_values(document, row);
            let mut fixed = own.clone();
            self.scope(register)?.fill(&mut fixed);
            fixed.retain(|name, _| columns.iter().all(|(_, selected)| selected != name));

            let selected = columns
                .iter()
                .map(|(name, _)| format!("m.{}", quoted(name)));
            let values: Vec<_> = selected
                .chain(fixed.iter().map(|(name, value)| binder.value(name, value)))
                .collect();
            let key = document.head.column(&document.key[0]);
            let query = movement.query.join(&cast_like(
                &binder.value("id", &id),
                key,
                self.model.dialect,
            ));
            let insert = self.insert_into(
                &register.head,
                columns.iter().map(|(_, name)| name).chain(fixed.keys()),
            );
            self.execute(
                format!("{insert} SELECT {} FROM ({query}) m", values.join(", ")),
                binder,
            )
            .await?;
            self.require_in_scope(register, &own).await?;
        }
        Ok(())
    }

    async fn require_in_scope(&mut self, register: &Entity, filter: &Row) -> Result<(), Failure> {
        let (scope, mut binder) = (self.scope(register)?, self.binder());
        let (table, own) = (full_name(&register.head.table), binder.equal_to(filter));
        let outside = format!(
            "{table} WHERE {own} AND ({}) IS NOT TRUE",
            scope.condition("", &mut binder)
        );
        if scope.is_limited() && self.has_rows(&outside, binder).await? {
            Err(scope.refusal())
        } else {
            Ok(())
        }
    }

    /// With no `recorder_type`, the rows under this id may be those of another type of document.
    pub async fn shares_recorder(
        &mut self,
        document: &Entity,
        register: &Entity,
        row: &Row,
    ) -> Result<bool, Failure> {
        let model = self.model;
        let shares_it = |other: &&Entity| {
            other.head.table.id != document.head.table.id
                && model
                    .registers(other)
                    .any(|own| std::ptr::eq(own, register))
        };
        for other in model
            .entities
            .iter()
            .filter(shares_it)
            .filter(|_| register.recorder_type.is_none())
        {
            self.lock_name(&register.head.table.id).await?;
            let same_id: Row = other
                .key
                .iter()
                .cloned()
                .zip(pick_columns(row, &document.key).into_values())
                .collect();
            let mut binder = self.binder();
            let condition = model
                .link(other, &register.head, register.recorder.as_slice())
                .same_owner_condition(&same_id, &mut binder);
            let same_owner_condition = self.read_where(&other.head, &condition, "", binder).await?;
            if same_owner_condition
                .iter()
                .any(|namesake| is_flag_set(other.posted.as_ref(), namesake))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A flag's column with its value, if the object has that flag. Boolean columns take 1 and 0 too.
pub fn flag(column: Option<&String>, is_up: bool) -> Option<(String, Value)> {
    column.map(|column| (column.clone(), u8::from(is_up).into()))
}
