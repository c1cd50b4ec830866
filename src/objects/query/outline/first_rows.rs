//! Finds whether the first rows of a query's result come from the first rows of one table.

use sqlparser::ast::{
    Expr, GroupByExpr, LimitClause, OrderByExpr, OrderByKind, OrderBySort, Query, Select,
    SelectItem, SetExpr,
};

use crate::objects::query::Printer;
use crate::objects::query::grouping::{expression_of, selected};
use crate::objects::query::select::limit_parts;
use crate::objects::query::tables::{JoinKind, TableColumn, Tables};

#[rustfmt::skip]
const AGGREGATES: &[&str] = &[
    "avg", "count", "group_concat", "json_group_array", "json_group_object", "max", "min",
    "string_agg", "sum", "total",
];

/// Over the first rows of `table`, the query gives the first rows of its whole result.
pub struct FirstRows {
    /// The position of the table in the outline.
    pub table: usize,
    /// Without an order, any rows may be the first.
    pub order: Option<Order>,
    pub limit: Option<usize>,
    pub offset: usize,
}

/// The first term of ORDER BY.
pub struct Order {
    pub column: String,
    pub is_descending: bool,
    pub puts_nulls_first: bool,
}

impl<'a> Printer<'a> {
    pub(in crate::objects::query) fn note_call(&mut self, function: &str, has_window: bool) {
        if let Some(notes) = &mut self.notes {
            let mut aggregates = AGGREGATES.iter();
            notes.combines_rows |=
                has_window || aggregates.any(|name| function.eq_ignore_ascii_case(name));
        }
    }

    /// `query` is the whole statement, and has been printed.
    pub(in crate::objects::query) fn note_statement(&mut self, query: &Query) -> Option<()> {
        let (SetExpr::Select(select), None, None) = (&*query.body, &query.with, &query.fetch)
        else {
            return None;
        };
        let is_grouped =
            !matches!(&select.group_by, GroupByExpr::Expressions(groups, _) if groups.is_empty());
        if self.notes.as_ref()?.combines_rows || is_grouped || select.distinct.is_some() {
            return None;
        }
        let tables = self.tables(&select.from);
        let (at, order) = match query.order_by.as_ref().map(|order| &order.kind) {
            None => (0, None),
            Some(OrderByKind::Expressions(terms)) => {
                let OrderByExpr { expr, options, .. } = terms.first()?;
                let (at, column) = self.sorted_column(expr, select, &tables)?;
                let is_descending = matches!(options.sort, Some(OrderBySort::Desc));
                let order = Order {
                    column: column.name.clone(),
                    is_descending,
                    puts_nulls_first: options.nulls_first.unwrap_or(!is_descending),
                };
                (at, Some(order))
            }
            Some(_) => return None,
        };
        // An outer join would answer for a row that is left out with a row of nulls.
        if tables.has_right_or_full_join() || tables.all.get(at)?.kind == JoinKind::Left {
            return None;
        }
        let (limit, offset) = self.limit_and_offset(query.limit_clause.as_ref())?;
        let notes = self.notes.as_mut()?;
        notes.first_rows = Some(FirstRows {
            table: notes.position_of(&tables, at)?,
            order,
            limit,
            offset,
        });
        Some(())
    }

    /// In ORDER BY, a name means a result column before it means a column of a table.
    fn sorted_column(
        &self,
        term: &Expr,
        select: &Select,
        tables: &Tables<'a>,
    ) -> Option<TableColumn<'a>> {
        let mut items = select.projection.iter();
        let aliased = items.find_map(|item| match (item, term) {
            (SelectItem::ExprWithAlias { expr, alias }, Expr::Identifier(name)) => self
                .model
                .dialect
                .is_same_name(&alias.value, &name.value)
                .then_some(expr),
            _ => None,
        });
        let has_wildcard = select
            .projection
            .iter()
            .any(|item| expression_of(item).is_none());
        let sorted = match aliased {
            Some(_) if has_wildcard => return None,
            Some(expr) => expr,
            None if matches!(term, Expr::Nested(_)) => return None,
            // `b.*` gives the result a column that hides one of the same name in another table.
            None if has_wildcard && tables.all.len() > 1 && matches!(term, Expr::Identifier(_)) => {
                return None;
            }
            None => selected(term, &select.projection)?,
        };
        self.find_column(tables, &tables.positions(), sorted)
    }

    /// Returns `None` unless each of them is missing or is a plain count.
    fn limit_and_offset(&self, clause: Option<&LimitClause>) -> Option<(Option<usize>, usize)> {
        let (limit, offset) = limit_parts(clause).ok()?;
        let count = |expr: Option<&Expr>| match expr {
            Some(expr) => Some(Some(usize::try_from(self.constant(expr)?.as_u64()?).ok()?)),
            None => Some(None),
        };
        Some((count(limit)?, count(offset)?.unwrap_or(0)))
    }
}
