//! A table or a view as one object uses it, with the tables under it and the keys that refer to it.

use super::Children;
use crate::dialect::{Column, Filler, Reference, Table};
use crate::plan::{HiddenColumn, Layout, TYPE_SUFFIX};
use crate::sources::sql::schema::{Lineage, UnderlyingTables};

#[derive(Clone, Default)]
pub struct Relation {
    /// The table, with only the columns that the connection may read.
    pub table: Table,
    /// The columns that are hidden from the callers whom this model is for.
    pub hidden: Vec<String>,
    /// The columns that the connection may not read, and that the database could not compute again.
    pub unreadable: Vec<String>,
    pub referrers: Vec<Referrer>,
    /// The tables whose rows take their scope from this relation's rows.
    pub children: Vec<Children>,
    /// Each column that refers to another table, with the id of that table.
    pub targets: Vec<(String, String)>,
    /// The columns that may hold values of several types. Each has its type in another column.
    pub composites: Vec<String>,
    pub lineage: Lineage,
    /// The other tables that a write to this relation may reach.
    pub underlying: Vec<Table>,
}

/// A foreign key that points at a relation, or at a table under it.
#[derive(Clone)]
pub struct Referrer {
    pub reference: Reference,
    /// The referring table, or `None` if the connection may not read its referring columns.
    pub table: Option<Table>,
    /// The relation's names for the columns that are referred to, or `None` if the relation does
    /// not show all of them.
    pub referred_columns: Option<Vec<String>>,
}

/// How rows must be read so that no hidden column decides their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NeutralOrder {
    /// Any order is safe, because the database has no reason to order them by a hidden column.
    Any,
    /// They must be read with no index. The database then follows its row numbers.
    Unindexed,
    /// They must be sorted by their visible columns.
    Sorted,
}

impl Relation {
    /// `table` has every column, readable or not. `readable_tables` lists every table that the
    /// connection may read.
    pub fn new(
        table: &Table,
        layout: &Layout,
        readable_tables: &[Table],
        schema: &UnderlyingTables,
        references: &[Reference],
    ) -> Self {
        let lineage = schema.lineage(table);
        let underlying: Vec<_> = schema.under(&table.id).cloned().collect();
        let mut table = table.clone();
        table.resolves_conflicts |= underlying.iter().any(|under| under.resolves_conflicts);
        let passes_inserts_on = table.is_view && lineage.is_plain && !table.has_triggers;
        table.hides_new_rows |=
            passes_inserts_on && underlying.iter().any(|under| under.hides_new_rows);
        let unreadable = table
            .columns
            .extract_if(.., |column| column.is_unreadable)
            .filter(|column| !column.is_replaceable())
            .map(|column| column.name)
            .collect();
        let hidden = table
            .columns
            .iter()
            .map(|column| column.name.clone())
            .filter(|name| layout.hiding(name).is_some())
            .collect();
        let targets = references
            .iter()
            .filter(|reference| reference.from == table.id && reference.columns.len() == 1)
            .map(|reference| (reference.columns[0].0.clone(), reference.to.clone()))
            .collect();
        let mut relation = Self {
            table,
            hidden,
            unreadable,
            referrers: Vec::new(),
            children: Vec::new(),
            targets,
            composites: Vec::new(),
            lineage,
            underlying,
        };
        relation.referrers = references
            .iter()
            .filter(|reference| relation.find_table(&reference.to).is_some())
            .map(|reference| relation.referrer(reference, readable_tables))
            .collect();
        relation.inherit_formulas();
        relation
    }

    fn referrer(&self, reference: &Reference, readable_tables: &[Table]) -> Referrer {
        let name_in_relation = |(_, referred): &(String, String)| {
            let name = self.lineage.copy_of(&reference.to, referred)?;
            Some(self.column(name)?.name.clone())
        };
        let table = readable_tables
            .iter()
            .find(|table| table.id == reference.from && reference.is_readable);
        Referrer {
            reference: reference.clone(),
            table: table.cloned(),
            referred_columns: reference.columns.iter().map(name_in_relation).collect(),
        }
    }

    /// A view does not report that a column of its table is generated.
    fn inherit_formulas(&mut self) {
        for index in 0..self.table.columns.len() {
            let original = self.original(&self.table.columns[index].name);
            if original.is_some_and(|(_, column)| column.is_generated()) {
                self.table.columns[index].filler = Some(Filler::Formula);
            }
        }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.table.column(name)
    }

    pub fn visible(&self) -> impl Iterator<Item = &Column> {
        let columns = self.table.columns.iter();
        columns.filter(|column| !self.hidden.contains(&column.name))
    }

    /// Returns the column that holds the type of this one, if this one is composite.
    pub fn type_column(&self, name: &str) -> Option<String> {
        let is_composite = self.composites.iter().any(|own| own == name);
        is_composite.then(|| format!("{name}{TYPE_SUFFIX}"))
    }

    /// Returns the entry of `hide` that covers this column. The type of a composite column is a part
    /// of its value.
    pub fn hiding<'l>(&self, layout: &'l Layout, name: &str) -> Option<&'l HiddenColumn> {
        let composite = name.strip_suffix(TYPE_SUFFIX);
        let composite = composite.filter(|name| self.composites.iter().any(|own| own == name));
        layout.hiding(name).or_else(|| layout.hiding(composite?))
    }

    pub fn primary_key(&self) -> Vec<String> {
        let key = self.table.key();
        key.into_iter().map(|column| column.name.clone()).collect()
    }

    /// Returns the columns that the rows of [`Self::children`] refer to.
    pub fn parent_keys(&self) -> Vec<String> {
        let children = self.children.iter();
        children.map(|children| children.key.clone()).collect()
    }

    /// Returns the primary key, if it is one column that the database fills.
    pub fn counter(&self) -> Option<&Column> {
        match self.table.key()[..] {
            [only] if only.is_automatic() => Some(only),
            _ => None,
        }
    }

    /// Returns the table with this id, if it is the relation's own table or one under it.
    pub fn find_table(&self, id: &str) -> Option<&Table> {
        let mut tables = std::iter::once(&self.table).chain(&self.underlying);
        tables.find(|table| table.id == id)
    }

    /// Returns the real table whose rows this relation represents.
    pub fn main_table(&self) -> Option<&Table> {
        self.find_table(self.lineage.tables.first()?)
    }

    /// Returns the column of a real table that this column is, or that it shows unchanged.
    pub fn original(&self, name: &str) -> Option<(&Table, &Column)> {
        let (table, column) = self.lineage.original(name)?;
        let table = self.find_table(table)?;
        Some((table, table.column(column)?))
    }

    /// Returns the columns that no version holds, so that their values are lost with a deleted row.
    pub fn unstored_columns(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.unreadable.iter().map(String::as_str).collect();
        if self.table.is_view
            && let Some(main_table) = self.main_table()
        {
            for column in &main_table.columns {
                let is_in_view = self.lineage.copy_of(&main_table.id, &column.name).is_some();
                if !is_in_view && !column.is_replaceable() {
                    names.push(&column.name);
                }
            }
        }
        names
    }

    pub fn neutral_order(&self) -> NeutralOrder {
        let is_indexed = |name: &String| {
            let original = self.original(name);
            original.is_some_and(|(_, column)| column.is_indexed)
        };
        if self.hidden.iter().any(|name| self.may_order_a_scan(name)) {
            NeutralOrder::Sorted
        } else if !self.hidden.iter().any(is_indexed) {
            NeutralOrder::Any
        } else if self.table.has_row_numbers {
            NeutralOrder::Unindexed
        } else {
            NeutralOrder::Sorted
        }
    }

    /// Returns whether this column may decide the order of the rows even if no index is used.
    fn may_order_a_scan(&self, name: &str) -> bool {
        let Some((table, column)) = self.original(name) else {
            return true;
        };
        let is_ordering = |(table_id, name): &(String, String)| {
            // A generated column may be computed from any other column of its table.
            *table_id == table.id
                && (*name == column.name || table.column(name).is_some_and(Column::is_generated))
        };
        table.is_spread || column.key > 0 || self.lineage.ordered_by.iter().any(is_ordering)
    }
}
