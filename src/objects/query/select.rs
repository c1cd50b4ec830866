//! Prints the allowed forms of a query.
//!
//! Each node is destructured field by field, so a field that a later parser adds is a compile
//! error.

use std::sync::Arc;

use sqlparser::ast::{
    Cte, Distinct, Expr, Fetch, GroupByExpr, LimitClause, NamedWindowDefinition, NamedWindowExpr,
    OrderBy, OrderByExpr, OrderByKind, OrderBySort, Query, Select, SelectFlavor, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier,
    WildcardAdditionalOptions, With,
};

use super::pushdown::Filtered;
use super::views::COMMON_TABLE;
use super::{CommonTable, PrintResult, Printer, clause, refuse_unlisted, refuse_with_alternative};
use crate::call::Problem;
use crate::dialect::quoted;

impl<'a> Printer<'a> {
    pub(super) fn query(&mut self, query: &Query) -> PrintResult {
        let Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause: None,
            settings: None,
            format_clause: None,
            pipe_operators,
        } = query
        else {
            return refuse_unlisted("FOR, SETTINGS or FORMAT");
        };
        if !locks.is_empty() || !pipe_operators.is_empty() {
            return Err(Problem::NotOneSelect);
        }
        self.descend(|printer| {
            let outer = printer.common_tables.len();
            let terms = match order_by {
                Some(OrderBy {
                    kind: OrderByKind::Expressions(terms),
                    interpolate: None,
                }) => &terms[..],
                Some(_) => return refuse_unlisted("ORDER BY ALL"),
                None => &[],
            };
            let mut text =
                printer.inside(&Arc::default(), |printer| printer.list(with, Self::with))?;
            text += &printer.body(body)?;
            text += &printer.inside(&Arc::default(), |printer| {
                Ok(printer.order_by(terms)?
                    + &printer.limit(limit_clause.as_ref(), fetch.as_ref())?)
            })?;
            printer.common_tables.truncate(outer);
            Ok(text)
        })
    }

    pub(super) fn order_by(&mut self, terms: &[OrderByExpr]) -> PrintResult {
        let term = |printer: &mut Self, term: &OrderByExpr| {
            let OrderByExpr {
                expr,
                options,
                with_fill,
            } = term;
            let direction = match (&options.sort, with_fill) {
                (None | Some(OrderBySort::Asc), None) => "",
                (Some(OrderBySort::Desc), None) => " DESC",
                _ => return refuse_unlisted("ORDER BY ... USING"),
            };
            let nulls = match options.nulls_first {
                Some(true) => " NULLS FIRST",
                Some(false) => " NULLS LAST",
                None => "",
            };
            Ok(format!("{}{direction}{nulls}", printer.expression(expr)?))
        };
        Ok(clause("ORDER BY", self.list(terms, term)?))
    }

    /// Prints a part of a query in which `outer` is the SELECT around any subquery.
    fn inside(
        &mut self,
        outer: &Arc<Filtered<'a>>,
        print: impl FnOnce(&mut Self) -> PrintResult,
    ) -> PrintResult {
        let before = std::mem::replace(&mut self.outer, outer.clone());
        let printed = print(self);
        self.outer = before;
        printed
    }

    /// Every common table is renamed, so that it cannot be confused with a table inside a view.
    fn with(
        &mut self,
        With {
            with_token: _,
            recursive,
            cte_tables,
        }: &With,
    ) -> PrintResult {
        let mut names = Vec::new();
        for table in cte_tables {
            self.name_count += 1;
            names.push(CommonTable {
                written: self.fold_name(&table.alias.name)?,
                printed: format!("{COMMON_TABLE}{}", self.name_count),
                columns: self.renamed(self.result_columns(&table.query), Some(&table.alias)),
            });
        }
        let is_recursive = *recursive || self.model.dialect.common_tables_are_always_recursive();
        if is_recursive {
            self.common_tables.extend(names.clone());
        }
        let tables = self.list(cte_tables.iter().zip(names), |printer, (table, names)| {
            let Cte {
                alias,
                query,
                from: None,
                materialized,
                closing_paren_token: _,
            } = table
            else {
                return refuse_unlisted("WITH ... FROM");
            };
            let how = materialized
                .as_ref()
                .map(|how| format!("{how} "))
                .unwrap_or_default();
            let text = format!(
                "{}{} AS {how}({})",
                names.printed,
                printer.column_names(alias)?,
                printer.query(query)?
            );
            if !is_recursive {
                printer.common_tables.push(names);
            }
            Ok(text)
        })?;
        Ok(format!(
            "WITH {}{tables} ",
            if *recursive { "RECURSIVE " } else { "" }
        ))
    }

    fn body(&mut self, body: &SetExpr) -> PrintResult {
        self.descend(|printer| match body {
            SetExpr::Select(select) => printer.select(select),
            SetExpr::Query(query) => Ok(format!("({})", printer.query(query)?)),
            SetExpr::SetOperation {
                left,
                op: operator @ (SetOperator::Union | SetOperator::Except | SetOperator::Intersect),
                set_quantifier: quantifier,
                right,
            } if matches!(
                quantifier,
                SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None
            ) =>
            {
                Ok(format!(
                    "{} {operator} {quantifier} {}",
                    printer.body(left)?,
                    printer.body(right)?
                ))
            }
            SetExpr::Values(values) => {
                let rows =
                    printer.list(&values.rows, |printer, row| printer.tuple(&row.content))?;
                Ok(format!("VALUES {rows}"))
            }
            _ => Err(Problem::NotOneSelect),
        })
    }

    fn select(&mut self, select: &Select) -> PrintResult {
        let Select {
            select_token: _,
            optimizer_hints: _,
            distinct,
            select_modifiers: None,
            top: None,
            top_before_distinct: _,
            projection,
            exclude: None,
            into: None,
            from,
            lateral_views,
            prewhere: None,
            selection,
            connect_by,
            group_by: GroupByExpr::Expressions(groups, modifiers),
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify: None,
            window_before_qualify: _,
            value_table_mode: None,
            flavor: SelectFlavor::Standard,
        } = select
        else {
            return refuse_unlisted("INTO, TOP, QUALIFY or the like");
        };
        if lateral_views.len()
            + connect_by.len()
            + modifiers.len()
            + cluster_by.len()
            + distribute_by.len()
            + sort_by.len()
            > 0
        {
            return refuse_unlisted("a clause of another dialect");
        }
        let outer = self.outer.clone();
        let filtered = Arc::new(self.filtered(select, &outer));
        let distinct = match distinct {
            None | Some(Distinct::All) => String::new(),
            Some(Distinct::Distinct) => "DISTINCT ".into(),
            Some(Distinct::On(keys)) => {
                let keys = self.inside(&filtered, |printer| printer.tuple(keys))?;
                format!("DISTINCT ON {keys} ")
            }
        };
        let window =
            |printer: &mut Self, NamedWindowDefinition(name, window): &NamedWindowDefinition| {
                match window {
                    NamedWindowExpr::WindowSpec(window) => Ok(format!(
                        "{} AS {}",
                        printer.name(name)?,
                        printer.window(window)?
                    )),
                    NamedWindowExpr::NamedWindow(other) => refuse_unlisted(other),
                }
            };
        let text = self.inside(&filtered, |printer| {
            let items = printer.list(projection, Self::item)?;
            let mut filters = filtered.filters.iter();
            let tables = printer.inside(&Arc::default(), |printer| {
                printer.list(from, |printer, joined| {
                    printer.join_list(joined, &mut filters)
                })
            })?;
            Ok([
                format!("SELECT {distinct}{items}"),
                clause("FROM", tables),
                clause("WHERE", printer.list(selection, Self::expression)?),
                clause(
                    "GROUP BY",
                    printer.groups(groups, projection, &filtered.tables)?,
                ),
                clause("HAVING", printer.list(having, Self::expression)?),
                clause("WINDOW", printer.list(named_window, window)?),
            ]
            .concat())
        })?;
        self.note_select(select, &filtered.tables, &outer.tables);
        Ok(text)
    }

    fn item(&mut self, item: &SelectItem) -> PrintResult {
        let is_plain = |options: &WildcardAdditionalOptions| options.to_string().is_empty();
        match item {
            SelectItem::UnnamedExpr(expr) if is_column(expr) => self.expression(expr),
            SelectItem::ExprWithAlias { alias, .. }
                if alias.quote_style.is_none() && alias.value.eq_ignore_ascii_case("isnull") =>
            {
                refuse_with_alternative("ISNULL", "IS NULL")
            }
            // The alias keeps the caller's text as the column's name, in place of the printed text.
            SelectItem::UnnamedExpr(expr)
                if self.model.dialect.names_columns_after_expressions() =>
            {
                Ok(format!(
                    "{} AS {}",
                    self.expression(expr)?,
                    self.count_bytes(quoted(&expr.to_string()))?
                ))
            }
            SelectItem::UnnamedExpr(expr) => self.expression(expr),
            SelectItem::ExprWithAlias { expr, alias } => Ok(format!(
                "{} AS {}",
                self.expression(expr)?,
                self.name(alias)?
            )),
            SelectItem::Wildcard(options) if is_plain(options) => Ok("*".into()),
            SelectItem::QualifiedWildcard(
                SelectItemQualifiedWildcardKind::ObjectName(table),
                options,
            ) if is_plain(options) => Ok(format!("{}.*", self.single_name(table)?)),
            _ => refuse_unlisted("this form of result column"),
        }
    }

    fn limit(&mut self, limit: Option<&LimitClause>, fetch: Option<&Fetch>) -> PrintResult {
        let (count, skipped) = limit_parts(limit)?;
        let text = clause("LIMIT", self.list(count, Self::expression)?)
            + &clause("OFFSET", self.list(skipped, Self::expression)?);
        match fetch {
            Some(Fetch {
                with_ties,
                percent: false,
                quantity,
            }) => {
                let ties = if *with_ties { "WITH TIES" } else { "ONLY" };
                Ok(format!(
                    "{text} FETCH FIRST {} ROWS {ties}",
                    self.list(quantity, Self::expression)?
                ))
            }
            Some(_) => refuse_unlisted("PERCENT"),
            None => Ok(text),
        }
    }
}

/// Returns the count and the offset.
pub fn limit_parts(limit: Option<&LimitClause>) -> Result<(Option<&Expr>, Option<&Expr>), Problem> {
    Ok(match limit {
        Some(LimitClause::LimitOffset {
            limit,
            offset,
            limit_by,
        }) if limit_by.is_empty() => (limit.as_ref(), offset.as_ref().map(|offset| &offset.value)),
        Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
        Some(_) => return refuse_unlisted("LIMIT BY"),
        None => (None, None),
    })
}

/// SQLite ignores brackets and COLLATE when it names a result column.
fn is_column(mut expr: &Expr) -> bool {
    while let Expr::Nested(inner) | Expr::Collate { expr: inner, .. } = expr {
        expr = inner;
    }
    matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
}
