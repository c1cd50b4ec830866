//! Keeps a write from changing other rows through a foreign key. No right covers those rows, and no
//! version holds them.
//!
//! Where it can, it looks for referring rows before the write. Where it cannot see them, or cannot
//! know what a view or a trigger will change, it watches the write itself.
//!
//! In the SQL here, `doomed` is a row that the write changes, and `other` is a row that refers to
//! it.

use std::collections::HashMap;

use serde::Deserialize;

use super::SqlStore;
use super::statement::{Binder, quoted_all};
use crate::call::{DataError, Failure};
use crate::dialect::{Reference, ReferrerWatch, WatchTrigger, all_of, full_name, quoted};
use crate::objects::model::{Referrer, Relation, Row, pick_columns};

/// The start of the name of each temporary trigger that watches a write, and the error that it
/// raises.
const WATCH: &str = "routegate_referred";

/// An UPDATE or a DELETE of the rows of `relation` that have the values of `filter`.
pub(super) struct GuardedWrite<'a> {
    pub relation: &'a Relation,
    pub filter: &'a Row,
    /// For an UPDATE, the current row and the columns that are set.
    pub update: Option<(&'a Row, Vec<String>)>,
    pub text: String,
    pub binder: Binder,
}

/// The counts for a write through a view that joins a referring table in.
#[derive(Default, Deserialize)]
struct JoinedRows {
    /// The number of rows that the write is for.
    written: u64,
    /// The number of those that show the only row that refers to them.
    own: u64,
}

impl GuardedWrite<'_> {
    /// Returns whether the statement itself removes or changes the value that is referred to.
    fn removes_referred_value(&self, referrer: &Referrer) -> bool {
        let Some((_, set_columns)) = &self.update else {
            return true;
        };
        let referred = referrer.referred_columns.as_deref().unwrap_or_default();
        referred.iter().any(|name| set_columns.contains(name))
    }

    /// Returns whether the foreign key changes the referring rows at this kind of write.
    fn triggers_action(&self, reference: &Reference) -> bool {
        if self.update.is_some() {
            reference.acts_on_update
        } else {
            reference.acts_on_delete
        }
    }

    /// Returns whether a check before the write can miss a row that the foreign key would change.
    fn needs_watching(&self, referrer: &Referrer) -> bool {
        if !self.triggers_action(&referrer.reference) {
            return false;
        }
        if self.removes_referred_value(referrer) {
            return !can_check_first(self.relation, referrer) || referrer.reference.is_filtered;
        }
        // A formula or a trigger may change a column that the statement does not set.
        let is_key = |name: &String| {
            let original = self.relation.original(name);
            original.is_some_and(|(_, column)| column.key > 0)
        };
        match &referrer.referred_columns {
            Some(referred) => !referred.iter().all(is_key),
            None => true,
        }
    }
}

impl SqlStore<'_> {
    /// Runs the write, and returns the number of rows that it changed. Refuses if the write removes
    /// a value that one of `referrers` refers to.
    pub(super) async fn run_unless_referred(
        &mut self,
        write: GuardedWrite<'_>,
        referrers: &[&Referrer],
    ) -> Result<u64, Failure> {
        let GuardedWrite {
            relation, filter, ..
        } = write;
        for referrer in referrers {
            if !write.removes_referred_value(referrer) || !can_check_first(relation, referrer) {
                continue;
            }
            if write.triggers_action(&referrer.reference) {
                self.lock_against_referrers(relation, filter).await?;
            }
            if self
                .has_referring_row(relation, filter, referrer, Vec::new())
                .await?
            {
                return Err(DataError::ReferredTo.into());
            }
        }
        let mut watched = referrers.to_vec();
        watched.retain(|referrer| write.needs_watching(referrer));
        if watched.is_empty() {
            return self.execute(write.text, write.binder).await;
        }
        match self.model.dialect.referrer_watch() {
            ReferrerWatch::Counts { query } => self.run_counting(write, &watched, query).await,
            ReferrerWatch::Triggers { create, drop } => {
                self.run_under_triggers(write, &watched, create, drop).await
            }
        }
    }

    /// A writer's usual lock would let another transaction add a referring row between the check
    /// and the write.
    async fn lock_against_referrers(
        &mut self,
        relation: &Relation,
        filter: &Row,
    ) -> Result<(), Failure> {
        if let Some(lock) = self.model.dialect.referrer_lock()
            && relation.table.takes_updates
        {
            let mut binder = self.binder();
            let table = full_name(&relation.table);
            let condition = binder.equal_to(filter);
            let statement = format!("SELECT 1 FROM {table} WHERE {condition}{lock}");
            self.execute(statement, binder).await?;
        }
        Ok(())
    }

    /// Returns whether a row that the connection can see refers to a row that matches `filter`. A
    /// referring row counts only if it meets `conditions`, which call it `other`.
    pub(super) async fn has_referring_row(
        &mut self,
        relation: &Relation,
        filter: &Row,
        referrer: &Referrer,
        mut conditions: Vec<String>,
    ) -> Result<bool, Failure> {
        let (Some(other), Some(referred)) = (&referrer.table, &referrer.referred_columns) else {
            return Ok(false);
        };
        let mut binder = self.binder();
        let columns = quoted_all(referred);
        let table = full_name(&relation.table);
        let matches = binder.equal_to(filter);
        let doomed = format!("SELECT {columns} FROM {table} WHERE {matches}");
        conditions.push(referring_condition(referred, &referrer.reference));
        // The written rows may refer to each other.
        if other.id == relation.table.id {
            let is_written = binder.equal_to_in("other.", filter);
            conditions.push(format!("({is_written}) IS NOT TRUE"));
        }
        let other = full_name(other);
        let condition = all_of(conditions);
        let from = format!("({doomed}) doomed JOIN {other} other ON {condition}");
        self.has_rows(&from, binder).await
    }

    /// A view may join the referring table in. The row that it shows from that table is the
    /// object's own, and may change with the object.
    async fn count_joined_rows(
        &mut self,
        write: &GuardedWrite<'_>,
        referrer: &Referrer,
    ) -> Result<JoinedRows, Failure> {
        let relation = write.relation;
        let reference = &referrer.reference;
        // A row that cannot be read may be any row of the referring table.
        let (Some(other), Some(referred)) = (&referrer.table, &referrer.referred_columns) else {
            return Ok(JoinedRows::default());
        };
        // These are the values that the view shows from the referring table, and the conditions
        // that the row `other` has them.
        let mut shown_values = Vec::new();
        let mut comparisons = Vec::new();
        for column in &relation.table.columns {
            if let Some((table, original)) = relation.original(&column.name)
                && table.id == reference.from
            {
                let shown = format!("CAST(doomed.{} AS text)", quoted(&column.name));
                if !original.is_unreadable {
                    let stored = format!("CAST(other.{} AS text)", quoted(&original.name));
                    comparisons.push(format!("{shown} IS NOT DISTINCT FROM {stored}"));
                }
                shown_values.push(shown);
            }
        }
        if shown_values.is_empty() || reference.from == reference.to {
            return Ok(JoinedRows::default());
        }

        // An outer join that finds no row shows only NULL.
        let shows_a_row = format!("coalesce({}, NULL) IS NOT NULL", shown_values.join(", "));
        let is_shown = all_of(comparisons);
        let refers = referring_condition(referred, reference);
        let referring = format!("SELECT 1 FROM {} other WHERE {refers}", full_name(other));
        let is_own = format!(
            "{shows_a_row} AND EXISTS ({referring} AND {is_shown}) \
            AND NOT EXISTS ({referring} LIMIT 1 OFFSET 1)"
        );
        let mut binder = self.binder();
        let table = full_name(&relation.table);
        let matches = binder.equal_to_in("doomed.", write.filter);
        let query = format!(
            "SELECT count(*) AS written, count(CASE WHEN {is_own} THEN 1 END) AS own \
            FROM {table} doomed WHERE {matches}"
        );
        Ok(self.select(query, binder).await?.pop().unwrap_or_default())
    }

    /// Watches the write by comparing the counts of changed rows in each table before and after it.
    async fn run_counting(
        &mut self,
        write: GuardedWrite<'_>,
        watched: &[&Referrer],
        counts_query: &str,
    ) -> Result<u64, Failure> {
        let mut own_rows = Vec::new();
        for referrer in watched {
            own_rows.push(self.count_joined_rows(&write, referrer).await?.own);
        }
        let before = self.count_changed_rows(watched, counts_query).await?;
        let affected = self.execute(write.text, write.binder).await?;
        let after = self.count_changed_rows(watched, counts_query).await?;
        let changed_in =
            |table: &String| Some(after.get(table)?.saturating_sub(*before.get(table)?));

        for (referrer, own_rows) in watched.iter().zip(own_rows) {
            let reference = &referrer.reference;
            let expected = if reference.from == reference.to {
                affected.max(1)
            } else {
                own_rows
            };
            if changed_in(&reference.to) == Some(0)
                || changed_in(&reference.from).is_some_and(|changed| changed <= expected)
            {
                continue;
            }
            // If the referred value is unchanged, those rows were changed by a trigger and not by
            // the foreign key.
            if let (Some((old, _)), Some(referred)) = (&write.update, &referrer.referred_columns) {
                let rows = self.read_rows(write.relation, write.filter).await?;
                if let Some(new) = rows.first()
                    && pick_columns(new, referred) == pick_columns(old, referred)
                {
                    continue;
                }
            }
            return Err(DataError::ReferredTo.into());
        }
        Ok(affected)
    }

    /// Returns, by the id of each table, the number of rows that the transaction has updated or
    /// deleted so far. The map is empty if the server does not count them.
    async fn count_changed_rows(
        &mut self,
        watched: &[&Referrer],
        query: &str,
    ) -> Result<HashMap<String, u64>, Failure> {
        #[derive(Deserialize)]
        struct Count {
            id: String,
            changed: u64,
        }
        let ids: Vec<_> = watched
            .iter()
            .flat_map(|referrer| [referrer.reference.from.as_str(), &referrer.reference.to])
            .collect();
        let mut binder = self.binder();
        binder.value("tables", &ids.join(",").into());
        let counts: Vec<Count> = self.select(query.into(), binder).await?;
        let by_table = counts.into_iter().map(|count| (count.id, count.changed));
        Ok(by_table.collect())
    }

    /// Watches the write with a temporary trigger on each referred table. The trigger looks for
    /// referring rows, whatever view or other trigger leads to that table.
    async fn run_under_triggers(
        &mut self,
        write: GuardedWrite<'_>,
        watched: &[&Referrer],
        create_trigger: fn(&WatchTrigger) -> String,
        drop_trigger: fn(&str) -> String,
    ) -> Result<u64, Failure> {
        let mut references = Vec::new();
        for referrer in watched {
            let joined = self.count_joined_rows(&write, referrer).await?;
            if joined.own < joined.written.max(1) {
                references.push(&referrer.reference);
            }
        }
        let trigger_name = |index: usize| format!("{WATCH}_{index}");
        for (index, reference) in references.iter().enumerate() {
            let referred = write.relation.find_table(&reference.to);
            let columns = referred.map_or(&[][..], |table| &table.columns);
            let trigger = WatchTrigger {
                name: &trigger_name(index),
                error: WATCH,
                reference,
                updated_columns: write.update.is_some().then_some(columns),
            };
            self.run_command(&create_trigger(&trigger)).await?;
        }
        // A failure ends in a rollback, which drops the triggers.
        let affected = match self.execute(write.text, write.binder).await {
            Err(Failure::Constraint(message)) if message == WATCH => {
                return Err(DataError::ReferredTo.into());
            }
            result => result?,
        };
        for index in 0..references.len() {
            self.run_command(&drop_trigger(&trigger_name(index)))
                .await?;
        }
        Ok(affected)
    }
}

/// Returns whether a SELECT can find the referring rows before the write. That is not so for a
/// view, because what its write does to its tables is not known in advance.
fn can_check_first(relation: &Relation, referrer: &Referrer) -> bool {
    referrer.reference.to == relation.table.id
        && referrer.table.is_some()
        && referrer.referred_columns.is_some()
}

/// Returns the condition that the row `other` refers to the `referred` columns of the row `doomed`.
pub(super) fn referring_condition(referred: &[String], reference: &Reference) -> String {
    let pairs = referred.iter().zip(&reference.columns);
    // The referred column comes first, because a foreign key compares by that column's collation.
    all_of(pairs.map(|(referred, (referring, _))| {
        format!("doomed.{} = other.{}", quoted(referred), quoted(referring))
    }))
}
