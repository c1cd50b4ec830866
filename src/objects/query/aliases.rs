//! Makes sure that `table.name` is a column. If the table has no such column, PostgreSQL calls the
//! function `name` on its row.

use sqlparser::ast::{Expr, Query, SelectItem, SetExpr, TableAlias};

use super::{Printer, refuse_unlisted};
use crate::call::Problem;
use crate::objects::model::Model;

/// PostgreSQL truncates longer names.
const MAX_NAME_BYTES: usize = 63;

#[derive(Default)]
pub struct Aliases {
    /// The name of each table anywhere in the query, with the columns that it certainly has.
    tables: Vec<(String, Vec<String>)>,
    /// Each `table.name` whose name is also that of a function.
    doubtful: Vec<(String, String)>,
}

impl Aliases {
    pub fn note_table(&mut self, name: &str, columns: Vec<String>) {
        self.tables.push((truncated(name).into(), columns));
    }

    pub fn note_use(&mut self, table: &str, column: &str, model: &Model) {
        let mut functions = model.row_functions.iter();
        if functions.any(|function| function == truncated(column)) {
            self.doubtful.push((truncated(table).into(), column.into()));
        }
    }

    /// Every table of that name must have the column. So it does not matter which one is meant.
    pub fn check(&self) -> Result<(), Problem> {
        for (table, column) in &self.doubtful {
            let mut named = self
                .tables
                .iter()
                .filter(|(name, _)| name == table)
                .peekable();
            if named.peek().is_none() || !named.all(|(_, columns)| columns.contains(column)) {
                return refuse_unlisted(format!("{table}.{column}"));
            }
        }
        Ok(())
    }
}

impl Printer<'_> {
    /// The columns that the query's select list names itself.
    pub(super) fn result_columns(&self, query: &Query) -> Vec<String> {
        let mut body = &*query.body;
        while let SetExpr::SetOperation { left, .. } = body {
            body = left;
        }
        let SetExpr::Select(select) = body else {
            return Vec::new();
        };
        let names = select.projection.iter().filter_map(|item| match item {
            SelectItem::ExprWithAlias { alias: name, .. }
            | SelectItem::UnnamedExpr(Expr::Identifier(name)) => Some(name),
            SelectItem::UnnamedExpr(Expr::CompoundIdentifier(parts)) => parts.last(),
            _ => None,
        });
        names.filter_map(|name| self.fold_name(name).ok()).collect()
    }

    /// If an alias names any columns, only those are certain.
    pub(super) fn renamed(&self, columns: Vec<String>, alias: Option<&TableAlias>) -> Vec<String> {
        match alias {
            Some(alias) if !alias.columns.is_empty() => {
                let names = alias.columns.iter();
                names
                    .filter_map(|column| self.fold_name(&column.name).ok())
                    .collect()
            }
            _ => columns,
        }
    }
}

fn truncated(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}
