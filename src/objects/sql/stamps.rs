//! Finds out whether a column is a stamp: a time of last change or a revision number that a trigger
//! maintains. It updates the row to see what the triggers do, and rolls that back.

use serde_json::Value;

use super::SqlStore;
use crate::call::Failure;
use crate::dialect::{full_name, quoted};
use crate::objects::model::{Relation, Row, is_current_time, is_time_since};
use crate::objects::store::Drift;

impl SqlStore<'_> {
    /// Returns whether every column of the drift is a stamp. It removes each column that proves to
    /// be one, and returns true if none remains.
    pub(super) async fn are_stamped_by_triggers(
        &mut self,
        mut drift: Drift<'_>,
    ) -> Result<bool, Failure> {
        let head = &drift.entity.head;
        let unexplained = &mut drift.earlier_values;
        unexplained.retain(|name, _| {
            let column = head.column(name);
            column.is_some_and(|column| !column.is_generated())
        });
        // If only generated columns differ, nothing shows that a trigger made the change.
        if unexplained.is_empty() {
            return Ok(false);
        }
        for (name, value) in &drift.current.row {
            if is_time_since(value, drift.write_time)
                && unexplained.contains_key(name)
                && self.is_set_from_another_table(head, name).await?
            {
                unexplained.remove(name);
            }
        }
        if unexplained.is_empty() {
            return Ok(true);
        }
        let probe = async |store: &mut Self| store.fire_own_triggers(drift).await;
        match self.probe(probe).await? {
            Err(failure) if failure.status() <= 500 => Ok(false),
            result => result,
        }
    }

    /// Returns whether the triggers of the object's own table stamp every column of the drift.
    async fn fire_own_triggers(&mut self, drift: Drift<'_>) -> Result<bool, Failure> {
        let head = &drift.entity.head;
        let current = &drift.current.row;
        let identity = drift.current.identity(drift.entity);
        let touched = self
            .touch_row(head, &identity, &columns_to_touch(&drift))
            .await?;

        // A time from before the write is not the stamp of a later change, whatever a trigger does.
        let is_recent = |value: &Value| is_time_since(value, drift.write_time);
        let mut unexplained = drift.earlier_values;
        unexplained.retain(|name, _| {
            let (Some(old), Some(new)) = (current.get(name), touched.get(name)) else {
                return true;
            };
            let is_revision = old
                .as_i64()
                .is_some_and(|old| old.checked_add(1) == new.as_i64());
            let is_time = new != old && is_current_time(new) && is_recent(old);
            !is_revision && !is_time
        });
        if unexplained.is_empty() {
            return Ok(true);
        }

        // The clock may not have advanced since the last stamp. Then the only sign of a stamp is
        // that the column does not accept an earlier time.
        let can_test = |(name, earlier): (&String, &Value)| {
            !earlier.is_null() && current.get(name).is_some_and(is_recent)
        };
        if !head.table.counts_its_changes() || !unexplained.iter().all(can_test) {
            return Ok(false);
        }
        self.has_ignored_write = false;
        self.update_row(head, &identity, &touched, unexplained.clone(), &[])
            .await?;
        let written = self.read_rows(head, &identity).await?.pop();
        let written = written.unwrap_or_default();
        let is_overridden = |(name, earlier)| {
            let new = written.get(name);
            new.is_some_and(|new| new != earlier && is_current_time(new))
        };
        Ok(!self.has_ignored_write && unexplained.iter().all(is_overridden))
    }

    /// Sets each of these columns to its own value, and returns the row as the triggers leave it.
    async fn touch_row(
        &mut self,
        relation: &Relation,
        identity: &Row,
        columns: &[&String],
    ) -> Result<Row, Failure> {
        let assignments: Vec<_> = columns
            .iter()
            .map(|name| format!("{0} = {0}", quoted(name)))
            .collect();
        let assignments = assignments.join(", ");
        let table = full_name(&relation.table);
        let mut binder = self.binder();
        let condition = binder.equal_to(identity);
        let statement = format!("UPDATE {table} SET {assignments} WHERE {condition}");
        self.execute(statement, binder).await?;
        self.check_deferred_constraints().await?;
        let row = self.read_rows(relation, identity).await?.pop();
        Ok(row.unwrap_or_default())
    }
}

/// Returns the columns that the undo would set, because a trigger that only other columns fire is
/// not relevant to it. If it would set none, returns any one column that can be set.
fn columns_to_touch<'a>(drift: &'a Drift) -> Vec<&'a String> {
    let is_settable = |name: &&String| {
        let column = drift.entity.head.column(name);
        column.is_some_and(|column| column.filler.is_none() && !column.refuses_updates)
    };
    let columns: Vec<_> = drift.columns_to_set.iter().filter(is_settable).collect();
    if !columns.is_empty() {
        return columns;
    }
    let others = drift.earlier_values.keys().chain(drift.current.row.keys());
    others.filter(is_settable).take(1).collect()
}
