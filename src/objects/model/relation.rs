//! A table or a view as one object uses it, with what lies under it and what refers to it.

use crate::plan::{Name, is_same_name};
use crate::sources::sql::schema::{Column, Filler, Lineage, Reference, Table, Underlying};

pub struct Relation {
    /// With the columns that the connection may read.
    pub table: Table,
    pub hidden: Vec<String>,
    /// The columns that hold values of their own, and that the connection may not read.
    pub unreadable: Vec<String>,
    pub referrers: Vec<Referrer>,
    /// Each column that refers to another table, with that table's id.
    pub targets: Vec<(String, String)>,
    pub lineage: Lineage,
    /// The other tables that a write to it may reach.
    pub underlying: Vec<Table>,
}

/// A foreign key that points at a relation, or at a table under it.
pub struct Referrer {
    pub reference: Reference,
    /// The referring table. Absent if the connection may not read its referring columns.
    pub table: Option<Table>,
    /// The relation's names for the columns that are referred to. Absent if it does not show them all.
    pub referred_columns: Option<Vec<String>>,
}

/// What keeps a hidden column from deciding the order of rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NeutralOrder {
    /// The database has no cause to order them by one.
    Any,
    /// SQLite's row numbers, which it follows when it may use no index.
    Unindexed,
    Sorted,
}

impl Relation {
    /// `listed` is every table that the connection may read.
    pub fn new(
        whole: &Table,
        hide: &[Name],
        listed: &[Table],
        all: &Underlying,
        references: &[Reference],
    ) -> Self {
        let lineage = all.lineage(whole);
        let underlying: Vec<_> = all.under(&whole.id).cloned().collect();
        let mut table = whole.clone();
        table.resolves_conflicts |= underlying.iter().any(|under| under.resolves_conflicts);
        let passes_inserts_on = table.is_view && lineage.is_plain && !table.has_triggers;
        table.hides_new_rows |=
            passes_inserts_on && underlying.iter().any(|under| under.hides_new_rows);
        let unreadable = table.columns.extract_if(.., |column| column.is_unreadable);
        let unreadable = unreadable
            .filter(|column| !column.is_replaceable())
            .map(|column| column.name)
            .collect();

        let referrer = |reference: &Reference| {
            let own_name = |(_, to): &(String, String)| {
                let name = lineage.copy_of(&reference.to, to)?;
                table.column(name).map(|column| column.name.clone())
            };
            Referrer {
                table: listed
                    .iter()
                    .find(|table| table.id == reference.from && reference.is_readable)
                    .cloned(),
                referred_columns: reference.columns.iter().map(own_name).collect(),
                reference: reference.clone(),
            }
        };
        let is_reached =
            |id: &String| *id == table.id || underlying.iter().any(|under| under.id == *id);
        let outgoing = references
            .iter()
            .filter(|reference| reference.from == table.id && reference.columns.len() == 1);
        let names = table.columns.iter().map(|column| column.name.clone());
        let mut relation = Self {
            hidden: names
                .filter(|name| hide.iter().any(|hidden| is_same_name(hidden, name)))
                .collect(),
            referrers: references
                .iter()
                .filter(|reference| is_reached(&reference.to))
                .map(referrer)
                .collect(),
            targets: outgoing
                .map(|reference| (reference.columns[0].0.clone(), reference.to.clone()))
                .collect(),
            unreadable,
            table,
            lineage,
            underlying,
        };
        relation.inherit_formulas();
        relation
    }

    /// A view does not say that a column of its table is generated.
    fn inherit_formulas(&mut self) {
        for index in 0..self.table.columns.len() {
            if self
                .original(&self.table.columns[index].name)
                .is_some_and(|(_, column)| column.is_generated())
            {
                self.table.columns[index].filler = Some(Filler::Formula);
            }
        }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.table.column(name)
    }

    pub fn visible(&self) -> impl Iterator<Item = &Column> {
        self.table
            .columns
            .iter()
            .filter(|column| !self.hidden.contains(&column.name))
    }

    pub fn primary_key(&self) -> Vec<String> {
        self.table
            .key()
            .into_iter()
            .map(|column| column.name.clone())
            .collect()
    }

    /// Returns the primary key, if it is one column that the database fills.
    pub fn counter(&self) -> Option<&Column> {
        match self.table.key()[..] {
            [only] if only.is_automatic() => Some(only),
            _ => None,
        }
    }

    /// Returns the real table whose rows this relation represents.
    pub fn base_table(&self) -> Option<&Table> {
        self.find_table(self.lineage.tables.first()?)
    }

    /// Itself, or a table under it.
    pub fn find_table(&self, id: &str) -> Option<&Table> {
        [&self.table]
            .into_iter()
            .chain(&self.underlying)
            .find(|table| table.id == id)
    }

    /// The column of a real table that this one is, or shows.
    pub fn original(&self, name: &str) -> Option<(&Table, &Column)> {
        let (table, column) = self.lineage.original(name)?;
        let table = self.find_table(table)?;
        Some((table, table.column(column)?))
    }

    /// The columns whose values go with a deleted row, and are in no version.
    pub fn unstored_columns(&self) -> Vec<&str> {
        let real = self
            .lineage
            .tables
            .first()
            .filter(|_| self.table.is_view)
            .and_then(|id| self.find_table(id));
        let unshown = real.into_iter().flat_map(|table| {
            let is_unshown =
                |column: &&Column| self.lineage.copy_of(&table.id, &column.name).is_none();
            table
                .columns
                .iter()
                .filter(|column| !column.is_replaceable())
                .filter(is_unshown)
        });
        self.unreadable
            .iter()
            .chain(unshown.map(|column| &column.name))
            .map(String::as_str)
            .collect()
    }

    pub fn neutral_order(&self) -> NeutralOrder {
        let is_ordered_by = |table: &Table, column: &Column| {
            let mut ordering = self
                .lineage
                .ordered_by
                .iter()
                .filter(|(id, _)| *id == table.id);
            // A generated column may be made from any other of its table.
            ordering.any(|(_, name)| {
                *name == column.name || table.column(name).is_some_and(Column::is_generated)
            })
        };
        let is_laid_out_by = |name: &String| {
            self.original(name).is_none_or(|(table, column)| {
                table.is_spread || column.key > 0 || is_ordered_by(table, column)
            })
        };
        let is_indexed = |name: &String| {
            self.original(name)
                .is_some_and(|(_, column)| column.is_indexed)
        };
        match self.hidden.iter().any(is_indexed) {
            _ if self.hidden.iter().any(is_laid_out_by) => NeutralOrder::Sorted,
            true if self.table.has_row_numbers => NeutralOrder::Unindexed,
            true => NeutralOrder::Sorted,
            false => NeutralOrder::Any,
        }
    }
}
