//! Reads, inserts, updates and deletes the rows of one table.

use serde_json::Value;

use crate::call::{DataError, Failure};
use crate::objects::model::Row;
use crate::objects::model::relation::{Referrer, Relation};
use crate::objects::rules::value::pick_columns;
use crate::objects::sql::Session;
use crate::objects::sql::references::GuardedWrite;
use crate::objects::sql::statement::{Binder, full_name, quoted, quoted_all, select_list};
use crate::sources::sql::Role;
use crate::sources::sql::schema::{Column, Filler};

const MAX_VALUES_PER_INSERT: usize = 2000;

impl Session<'_> {
    /// A writer also locks them.
    pub async fn read_where(
        &mut self,
        relation: &Relation,
        condition: &str,
        tail: &str,
        binder: Binder,
    ) -> Result<Vec<Row>, Failure> {
        let dialect = self.model.dialect;
        let locks = self.role == Role::Writer && relation.table.takes_updates;
        let lock = if locks { dialect.row_lock() } else { "" };
        let (columns, table) = (
            select_list(&relation.table.columns, dialect),
            full_name(&relation.table),
        );
        self.select(
            format!("SELECT {columns} FROM {table} WHERE {condition}{tail}{lock}"),
            binder,
        )
        .await
    }

    /// The rows that have these values, by their key.
    pub async fn read_rows(
        &mut self,
        relation: &Relation,
        filter: &Row,
    ) -> Result<Vec<Row>, Failure> {
        let (mut binder, key) = (self.binder(), relation.primary_key());
        let order = if key.is_empty() {
            String::new()
        } else {
            format!(" ORDER BY {}", quoted_all(&key))
        };
        self.read_where(relation, &binder.equal_to(filter), &order, binder)
            .await
    }

    /// Returns these columns of the new row.
    pub async fn insert_one(
        &mut self,
        relation: &Relation,
        row: &Row,
        returned: &[String],
    ) -> Result<Row, Failure> {
        require_privilege(relation, relation.table.takes_inserts)?;
        let mut binder = self.binder();
        let insert = self.insertion(relation, std::slice::from_ref(row), &mut binder);
        let returned = select_list(
            returned.iter().filter_map(|name| relation.column(name)),
            self.model.dialect,
        );
        let mut new = self
            .select::<Row>(format!("{insert} RETURNING {returned}"), binder)
            .await?;
        new.pop().ok_or(Failure::NothingChanged)
    }

    pub async fn insert(&mut self, relation: &Relation, rows: &[Row]) -> Result<(), Failure> {
        require_privilege(relation, relation.table.takes_inserts || rows.is_empty())?;
        for alike in rows.chunk_by(|one, next| !one.is_empty() && one.keys().eq(next.keys())) {
            for batch in alike.chunks((MAX_VALUES_PER_INSERT / alike[0].len().max(1)).max(1)) {
                let mut binder = self.binder();
                let affected = self
                    .change(self.insertion(relation, batch, &mut binder), binder)
                    .await?;
                self.has_ignored_write |=
                    affected < batch.len() as u64 && relation.table.counts_its_changes();
            }
        }
        Ok(())
    }

    /// Inserts rows that were here before. One whose number has since been given to another row gets a new one.
    pub async fn reinsert(&mut self, relation: &Relation, rows: Vec<Row>) -> Result<(), Failure> {
        let (mut numbered, mut unnumbered) = (Vec::new(), Vec::new());
        for row in rows {
            let (mut row, mut binder) = (insertable(relation, row), self.binder());
            if let Some(counter) =
                counter(relation).filter(|counter| row.contains_key(&counter.name))
            {
                let same = binder.equal_to(&pick_columns(&row, &relation.primary_key()));
                if self
                    .has_rows(
                        &format!("{} WHERE {same}", full_name(&relation.table)),
                        binder,
                    )
                    .await?
                {
                    row.shift_remove(&counter.name);
                    unnumbered.push(row);
                    continue;
                }
            }
            numbered.push(row);
        }
        self.insert(relation, &[numbered, unnumbered].concat())
            .await
    }

    /// Writes what differs between `old` and `new`, and gives the columns of `reset` their defaults.
    pub async fn update(
        &mut self,
        relation: &Relation,
        filter: &Row,
        (old, new): (&Row, Row),
        reset: &[&Column],
    ) -> Result<(), Failure> {
        let mut binder = self.binder();
        let mut changed = writable(relation, new);
        changed.retain(|name, value| old.get(name) != Some(value));
        let reset: Vec<_> = reset
            .iter()
            .filter(|column| {
                column.default.is_some() || old.get(&column.name) != Some(&Value::Null)
            })
            .collect();
        let set = changed
            .keys()
            .chain(reset.iter().map(|column| &column.name))
            .cloned()
            .collect();
        let mut assignments: Vec<_> = changed
            .iter()
            .map(|(name, value)| format!("{} = {}", quoted(name), binder.value(name, value)))
            .collect();
        for column in reset {
            let default = self.model.dialect.reset_value(column);
            assignments.push(format!("{} = {default}", quoted(&column.name)));
        }
        if assignments.is_empty() {
            return Ok(());
        }
        require_privilege(relation, relation.table.takes_updates)?;
        let (table, condition) = (full_name(&relation.table), binder.equal_to(filter));
        let text = format!(
            "UPDATE{} {table} SET {} WHERE {condition}",
            or_abort(relation),
            assignments.join(", ")
        );
        let write = GuardedWrite {
            relation,
            filter,
            update: Some((old, set)),
            text,
            binder,
        };
        let affected = self
            .run_unless_referred(write, &Vec::from_iter(&relation.referrers))
            .await?;
        self.has_ignored_write |= affected == 0 && relation.table.counts_its_changes();
        require_one_at_most(relation, affected)
    }

    /// Deletes every row that has these values.
    pub async fn delete(&mut self, relation: &Relation, filter: &Row) -> Result<(), Failure> {
        self.delete_unless_referred(relation, filter, &Vec::from_iter(&relation.referrers))
            .await
            .map(drop)
    }

    /// Deletes the row with this key, and sees that it is gone.
    pub async fn delete_one(&mut self, relation: &Relation, key: &Row) -> Result<(), Failure> {
        let affected = self
            .delete_unless_referred(relation, key, &Vec::from_iter(&relation.referrers))
            .await?;
        require_one_at_most(relation, affected)?;
        if self.read_rows(relation, key).await?.is_empty() {
            Ok(())
        } else {
            Err(DataError::Ignored.into())
        }
    }

    pub async fn delete_unless_referred(
        &mut self,
        relation: &Relation,
        filter: &Row,
        referrers: &[&Referrer],
    ) -> Result<u64, Failure> {
        if !relation.table.takes_deletes {
            return require_privilege(relation, self.read_rows(relation, filter).await?.is_empty())
                .map(|()| 0);
        }
        let mut binder = self.binder();
        let text = format!(
            "DELETE FROM {} WHERE {}",
            full_name(&relation.table),
            binder.equal_to(filter)
        );
        self.run_unless_referred(
            GuardedWrite {
                relation,
                filter,
                update: None,
                text,
                binder,
            },
            referrers,
        )
        .await
    }

    /// The start of an INSERT, up to its rows.
    pub fn insert_into<'n>(
        &self,
        relation: &Relation,
        columns: impl IntoIterator<Item = &'n String>,
    ) -> String {
        let forced = self.model.dialect.counter_override();
        format!(
            "INSERT{} INTO {} ({}){forced}",
            or_abort(relation),
            full_name(&relation.table),
            quoted_all(columns)
        )
    }

    /// The rows have the same columns.
    fn insertion(&self, relation: &Relation, rows: &[Row], binder: &mut Binder) -> String {
        if rows[0].is_empty() {
            return format!(
                "INSERT{} INTO {} DEFAULT VALUES",
                or_abort(relation),
                full_name(&relation.table)
            );
        }
        let tuple = |row: &Row| {
            row.iter()
                .map(|(name, value)| binder.value(name, value))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let tuples: Vec<_> = rows.iter().map(tuple).collect();
        format!(
            "{} VALUES ({})",
            self.insert_into(relation, rows[0].keys()),
            tuples.join("), (")
        )
    }
}

/// The key, if it is one column that the database fills.
pub fn counter(relation: &Relation) -> Option<&Column> {
    match relation.table.key()[..] {
        [only] if only.is_automatic() => Some(only),
        _ => None,
    }
}

/// Without generated columns, and those that the table has lost.
pub fn writable(relation: &Relation, mut row: Row) -> Row {
    row.retain(|name, _| {
        relation
            .column(name)
            .is_some_and(|column| column.filler != Some(Filler::Formula))
    });
    row
}

/// What the connection can insert of a row that was stored whole.
pub fn insertable(relation: &Relation, mut row: Row) -> Row {
    row.retain(|name, _| {
        relation
            .column(name)
            .is_some_and(|column| !column.refuses_inserts)
    });
    writable(relation, row)
}

/// A caller may not delete what no version can hold.
pub fn require_all_columns_readable(relation: &Relation) -> Result<(), Failure> {
    if relation.unreadable.is_empty() {
        Ok(())
    } else {
        Err(DataError::Unreadable(relation.table.title()).into())
    }
}

/// An undo does not pass off a part of a row as the row.
pub fn require_all_columns_stored(relation: &Relation) -> Result<(), Failure> {
    if relation.unstored_columns().is_empty() {
        Ok(())
    } else {
        Err(DataError::NotWhole(relation.table.title()).into())
    }
}

fn require_privilege(relation: &Relation, has_it: bool) -> Result<(), Failure> {
    if has_it {
        Ok(())
    } else {
        Err(DataError::NoPrivilege(relation.table.title()).into())
    }
}

/// A primary key is not always unique: it may hold NULL, or have a stricter collation than its column.
fn require_one_at_most(relation: &Relation, affected: u64) -> Result<(), Failure> {
    match affected > 1 && relation.table.counts_its_changes() {
        true => Err(DataError::Ambiguous(relation.table.title()).into()),
        false => Ok(()),
    }
}

/// Not always, because it also overrides the statements of the table's triggers.
fn or_abort(relation: &Relation) -> &'static str {
    if relation.table.resolves_conflicts {
        " OR ABORT"
    } else {
        ""
    }
}
