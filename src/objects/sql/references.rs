//! Keeps a write from changing, through a foreign key, rows that no right covers and no version holds.
//!
//! Where it can, it looks for referring rows first. Where it cannot see them, or cannot tell what a view or a trigger
//! will change, it watches the statement itself.

use std::collections::HashMap;

use serde::Deserialize;

use crate::call::{DataError, Failure};
use crate::dialect::{ReferrerWatch, WatchTrigger};
use crate::objects::model::Row;
use crate::objects::model::pick_columns;
use crate::objects::model::{Referrer, Relation};
use crate::objects::sql::SqlStore;
use crate::objects::sql::statement::{Binder, all_of, full_name, quoted, quoted_all};
use crate::sources::sql::schema::Reference;

/// The name of the temporary triggers that watch on SQLite, and the error that they raise.
const WATCH: &str = "routegate_referred";

/// An UPDATE or a DELETE of the rows of `relation` that have the values of `having`.
pub struct GuardedWrite<'a> {
    pub relation: &'a Relation,
    pub filter: &'a Row,
    /// For an UPDATE, the row as it is and the columns that are set.
    pub update: Option<(&'a Row, Vec<String>)>,
    pub text: String,
    pub binder: Binder,
}

/// How many rows a write is for, and how many of them show the only row that refers to them.
#[derive(Default, Deserialize)]
struct JoinedRows {
    written: u64,
    own: u64,
}

impl GuardedWrite<'_> {
    /// Whether the statement itself takes away the value that is referred to.
    fn removes(&self, referrer: &Referrer) -> bool {
        self.update.as_ref().is_none_or(|(_, set)| {
            referrer
                .referred_columns
                .iter()
                .flatten()
                .any(|own| set.contains(own))
        })
    }

    fn is_acted_on_by(&self, reference: &Reference) -> bool {
        if self.update.is_some() {
            reference.acts_on_update
        } else {
            reference.acts_on_delete
        }
    }

    /// Whether a look beforehand can miss a row that the foreign key would change.
    fn needs_watching(&self, referrer: &Referrer) -> bool {
        let is_key = |name: &String| {
            self.relation
                .original(name)
                .is_some_and(|(_, column)| column.key > 0)
        };
        let is_unsure = match self.removes(referrer) {
            true => !can_look(self.relation, referrer) || referrer.reference.is_filtered,
            // A formula or a trigger may change a column that the statement does not set.
            false => referrer
                .referred_columns
                .as_ref()
                .is_none_or(|own| !own.iter().all(is_key)),
        };
        is_unsure && self.is_acted_on_by(&referrer.reference)
    }
}

impl SqlStore<'_> {
    /// Runs the write unless it takes away what one of `referrers` refers to. Returns how many rows it changed.
    pub async fn run_unless_referred(
        &mut self,
        write: GuardedWrite<'_>,
        referrers: &[&Referrer],
    ) -> Result<u64, Failure> {
        let GuardedWrite {
            relation, filter, ..
        } = write;
        for referrer in referrers
            .iter()
            .filter(|referrer| write.removes(referrer) && can_look(relation, referrer))
        {
            if write.is_acted_on_by(&referrer.reference) {
                self.lock_against_referrers(relation, filter).await?;
            }
            if self
                .has_referring_row(relation, filter, referrer, Vec::new())
                .await?
            {
                return Err(DataError::Referred.into());
            }
        }
        let watched: Vec<_> = referrers
            .iter()
            .copied()
            .filter(|referrer| write.needs_watching(referrer))
            .collect();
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

    /// A writer's usual lock lets another transaction add a referring row between the look and the write.
    async fn lock_against_referrers(
        &mut self,
        relation: &Relation,
        filter: &Row,
    ) -> Result<(), Failure> {
        let Some(lock) = self.model.dialect.referrer_lock() else {
            return Ok(());
        };
        if !relation.table.takes_updates {
            return Ok(());
        }
        let mut binder = self.binder();
        let rows = format!(
            "{} WHERE {}",
            full_name(&relation.table),
            binder.equal_to(filter)
        );
        self.execute(format!("SELECT 1 FROM {rows}{lock}"), binder)
            .await?;
        Ok(())
    }

    /// Only a referring row that meets `conditions` counts, under the name `other`.
    pub async fn has_referring_row(
        &mut self,
        relation: &Relation,
        filter: &Row,
        referrer: &Referrer,
        mut conditions: Vec<String>,
    ) -> Result<bool, Failure> {
        let (Some(other), Some(own)) = (&referrer.table, &referrer.referred_columns) else {
            return Ok(false);
        };
        let mut binder = self.binder();
        let table = full_name(&relation.table);
        let doomed = format!(
            "SELECT {} FROM {table} WHERE {}",
            quoted_all(own),
            binder.equal_to(filter)
        );
        conditions.push(referring_condition(own, &referrer.reference));
        if other.id == relation.table.id {
            conditions.push(format!(
                "({}) IS NOT TRUE",
                binder.equal_to_in("other.", filter)
            ));
        }
        let rows = format!(
            "({doomed}) doomed JOIN {} other ON {}",
            full_name(other),
            all_of(conditions)
        );
        self.has_rows(&rows, binder).await
    }

    /// A view may join the referring table in. The row that it shows from there is the object's own, and may change with it.
    async fn joined_rows(
        &mut self,
        write: &GuardedWrite<'_>,
        referrer: &Referrer,
    ) -> Result<JoinedRows, Failure> {
        let (relation, reference) = (write.relation, &referrer.reference);
        let shown = relation.table.columns.iter().filter_map(|column| {
            let (table, original) = relation.original(&column.name)?;
            (table.id == reference.from)
                .then(|| (format!("doomed.{}", quoted(&column.name)), original))
        });
        let shown: Vec<_> = shown.collect();
        if shown.is_empty() || reference.from == reference.to {
            return Ok(JoinedRows::default());
        }
        // A row that cannot be read may be any row of that table.
        let (Some(other), Some(own)) = (&referrer.table, &referrer.referred_columns) else {
            return Ok(JoinedRows::default());
        };
        // An outer join that finds no row shows only NULL.
        let values: Vec<_> = shown
            .iter()
            .map(|(name, _)| format!("CAST({name} AS text)"))
            .collect();
        let mut is_own = format!("coalesce({}, NULL) IS NOT NULL", values.join(", "));
        let readable = values
            .iter()
            .zip(&shown)
            .filter(|(_, (_, column))| !column.is_unreadable);
        let same = all_of(readable.map(|(value, (_, column))| {
            format!(
                "{value} IS NOT DISTINCT FROM CAST(other.{} AS text)",
                quoted(&column.name)
            )
        }));
        let referring = format!(
            "SELECT 1 FROM {} other WHERE {}",
            full_name(other),
            referring_condition(own, reference)
        );
        is_own += &format!(
            " AND EXISTS ({referring} AND {same}) AND NOT EXISTS ({referring} LIMIT 1 OFFSET 1)"
        );
        let mut binder = self.binder();
        let rows = format!(
            "{} doomed WHERE {}",
            full_name(&relation.table),
            binder.equal_to_in("doomed.", write.filter)
        );
        let query = format!(
            "SELECT count(*) AS written, count(CASE WHEN {is_own} THEN 1 END) AS own FROM {rows}"
        );
        Ok(self.select(query, binder).await?.pop().unwrap_or_default())
    }

    /// Compares the counts of changed rows in each table before the write and after it.
    async fn run_counting(
        &mut self,
        write: GuardedWrite<'_>,
        watched: &[&Referrer],
        counts_query: &str,
    ) -> Result<u64, Failure> {
        let mut own_rows = Vec::new();
        for referrer in watched {
            own_rows.push(self.joined_rows(&write, referrer).await?.own);
        }
        let GuardedWrite {
            relation,
            filter,
            update,
            text,
            binder,
        } = write;
        let before = self.changed_rows(watched, counts_query).await?;
        let affected = self.execute(text, binder).await?;
        let after = self.changed_rows(watched, counts_query).await?;
        let count = |id: &String| {
            after
                .get(id)
                .zip(before.get(id))
                .map(|(after, before)| after.saturating_sub(*before))
        };
        for (
            Referrer {
                reference,
                referred_columns,
                ..
            },
            own_rows,
        ) in watched.iter().zip(own_rows)
        {
            let expected = if reference.from == reference.to {
                affected.max(1)
            } else {
                own_rows
            };
            if count(&reference.to) == Some(0)
                || count(&reference.from).is_some_and(|rows| rows <= expected)
            {
                continue;
            }
            // While the referred value stands, it was a trigger that changed those rows.
            if let (Some((old, _)), Some(own)) = (&update, referred_columns)
                && self
                    .read_rows(relation, filter)
                    .await?
                    .first()
                    .is_some_and(|new| pick_columns(new, own) == pick_columns(old, own))
            {
                continue;
            }
            return Err(DataError::Referred.into());
        }
        Ok(affected)
    }

    /// By table, the rows updated and deleted so far. Nothing where the server keeps no count.
    async fn changed_rows(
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
            .flat_map(|own| [own.reference.from.as_str(), &own.reference.to])
            .collect();
        let mut binder = self.binder();
        binder.value("tables", &ids.join(",").into());
        let counts: Vec<Count> = self.select(query.into(), binder).await?;
        Ok(counts
            .into_iter()
            .map(|count| (count.id, count.changed))
            .collect())
    }

    /// A temporary trigger on each referred table looks for referring rows, whatever leads there.
    async fn run_under_triggers(
        &mut self,
        write: GuardedWrite<'_>,
        watched: &[&Referrer],
        create_trigger: fn(&WatchTrigger) -> String,
        drop_trigger: fn(&str) -> String,
    ) -> Result<u64, Failure> {
        let mut references = Vec::new();
        for referrer in watched {
            let JoinedRows { written, own } = self.joined_rows(&write, referrer).await?;
            if own < written.max(1) {
                references.push(&referrer.reference);
            }
        }
        for (index, reference) in references.iter().enumerate() {
            let referred = write.relation.find_table(&reference.to);
            let columns = referred.map_or(&[][..], |table| &table.columns);
            let trigger = WatchTrigger {
                name: &format!("{WATCH}_{index}"),
                error: WATCH,
                reference,
                updated_columns: write.update.is_some().then_some(columns),
            };
            self.run_command(&create_trigger(&trigger)).await?;
        }
        // A failure ends in a rollback, which drops them.
        let affected =
            self.execute(write.text, write.binder)
                .await
                .map_err(|failure| match failure {
                    Failure::Constraint(message) if message == WATCH => DataError::Referred.into(),
                    other => other,
                })?;
        for index in 0..references.len() {
            self.run_command(&drop_trigger(&format!("{WATCH}_{index}")))
                .await?;
        }
        Ok(affected)
    }
}

/// Whether a SELECT can find the referring rows. What a view's write does to its tables is not known beforehand.
fn can_look(relation: &Relation, referrer: &Referrer) -> bool {
    referrer.reference.to == relation.table.id
        && referrer.table.is_some()
        && referrer.referred_columns.is_some()
}

/// The condition that the row `other` refers to the row `doomed`, in which `own` are the referred columns.
pub fn referring_condition(own: &[String], reference: &Reference) -> String {
    // The referred column stands first, because a foreign key compares by its collation.
    let pairs = own.iter().zip(&reference.columns);
    all_of(pairs.map(|(own, (from, _))| format!("doomed.{} = other.{}", quoted(own), quoted(from))))
}
