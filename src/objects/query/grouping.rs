//! Prints GROUP BY. A SELECT that groups by a table's primary key may name the other columns of that
//! table. A restricted subquery has no key, so those columns are added to the list.

use sqlparser::ast::{Expr, SelectItem, Value};

use super::tables::Tables;
use super::{PrintResult, Printer};
use crate::dialect::{Column, Kind, quoted};

impl<'a> Printer<'a> {
    pub(super) fn groups(
        &mut self,
        groups: &[Expr],
        projection: &[SelectItem],
        tables: &Tables<'a>,
    ) -> PrintResult {
        let mut text = self.list(groups, Self::expression)?;
        // An added column would be in every grouping set, and so change the subtotals.
        let has_sets = groups.iter().any(is_grouping_sets);
        if groups.is_empty() || has_sets || self.model.dialect.allows_ungrouped_columns() {
            return Ok(text);
        }
        let grouped: Vec<_> = groups
            .iter()
            .filter_map(|group| {
                self.find_column(tables, &tables.positions(), selected(group, projection)?)
            })
            .collect();
        let has_wildcard = projection.iter().any(|item| expression_of(item).is_none());
        for (at, table) in tables.all.iter().enumerate() {
            let (Some(alias), Some(view)) = (&table.alias, table.view) else {
                continue;
            };
            let is_grouped = |column: &Column| {
                grouped
                    .iter()
                    .any(|(table, grouped)| *table == at && grouped.name == column.name)
            };
            let key = view.primary_key();
            if view.is_whole_table() || key.is_empty() || !key.into_iter().all(is_grouped) {
                continue;
            }
            for column in view.relation().visible() {
                let is_used =
                    has_wildcard || self.words.contains(&column.name.to_ascii_lowercase());
                if is_used && !is_grouped(column) && can_be_grouped(column) {
                    text += &self.count_bytes(format!(
                        ", {}.{}",
                        quoted(alias),
                        quoted(&column.name)
                    ))?;
                }
            }
        }
        Ok(text)
    }
}

/// Returns the expression that an item of GROUP BY stands for. A number is a position in the select
/// list, which is not known after a `*`.
pub fn selected<'e>(group: &'e Expr, projection: &'e [SelectItem]) -> Option<&'e Expr> {
    match group {
        Expr::Value(value) if let Value::Number(digits, _) = &value.value => {
            let mut items = projection.iter().map_while(expression_of);
            items.nth(digits.parse::<usize>().ok()?.checked_sub(1)?)
        }
        other => Some(other),
    }
}

fn is_grouping_sets(group: &Expr) -> bool {
    matches!(
        group,
        Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_)
    )
}

pub fn expression_of(item: &SelectItem) -> Option<&Expr> {
    match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    }
}

/// Some types, such as `json` and `point`, have no equality.
fn can_be_grouped(column: &Column) -> bool {
    !matches!(column.kind, Kind::Json | Kind::Other) || column.declared == "jsonb"
}
