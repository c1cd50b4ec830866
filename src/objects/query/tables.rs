//! The tables in the FROM clause of one SELECT, and which of them a column's name refers to.

use std::ops::Range;

use sqlparser::ast::{Expr, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins};

use super::literals::address;
use super::views::View;
use super::{CommonTable, Printer};
use crate::dialect::Column;

/// With more tables, looking up each name would cost too much, so none is looked up.
const MAX_TABLES: usize = 64;

/// The items of a FROM clause, in order. A join in brackets is one item.
#[derive(Default)]
pub struct Tables<'a> {
    pub all: Vec<Table<'a>>,
    /// Whether USING or NATURAL makes one name stand for the columns of several tables.
    merges_columns: bool,
}

pub struct Table<'a> {
    /// This is `None` if it has no name, or may contain tables with names of their own.
    pub alias: Option<String>,
    /// This is `None` if its columns are not simply those of an object.
    pub view: Option<&'a View<'a>>,
    /// How it is joined to the tables before it.
    pub kind: JoinKind,
    /// Its address in the tree.
    pub address: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Cross,
}

/// A visible column, with the position of its table.
pub type TableColumn<'a> = (usize, &'a Column);

impl<'a> Printer<'a> {
    pub(super) fn tables(&self, from: &[TableWithJoins]) -> Tables<'a> {
        let mut tables = Tables::default();
        for TableWithJoins { relation, joins } in from {
            tables.all.push(self.item_of(relation, JoinKind::Cross));
            for join in joins {
                let Some((kind, constraint)) = join_parts(&join.join_operator) else {
                    return Tables::default();
                };
                tables.all.push(self.item_of(&join.relation, kind));
                tables.merges_columns |=
                    !matches!(constraint, JoinConstraint::On(_) | JoinConstraint::None);
            }
            if tables.all.len() > MAX_TABLES {
                return Tables::default();
            }
        }
        tables
    }

    /// Returns the column that an expression is, if that is certain. The expression stands where
    /// only the tables at the positions `in_sight` can be named.
    pub(super) fn find_column(
        &self,
        tables: &Tables<'a>,
        in_sight: &Range<usize>,
        expr: &Expr,
    ) -> Option<TableColumn<'a>> {
        let found = match expr {
            Expr::Nested(inner) => self.find_column(tables, in_sight, inner),
            Expr::Identifier(name) => tables.unqualified(&self.fold_name(name).ok()?, in_sight.end),
            Expr::CompoundIdentifier(parts) if let [table, name] = &parts[..] => {
                let table = self.fold_name(table).ok()?;
                let mut named =
                    (0..tables.all.len()).filter(|at| self.is_named(tables, *at, &table));
                let (Some(at), None) = (named.next(), named.next()) else {
                    return None;
                };
                tables.column(at, &self.fold_name(name).ok()?)
            }
            _ => None,
        };
        found.filter(|(at, _)| in_sight.contains(at))
    }

    /// Whether the expression is `table.column`, and certainly names a table of an outer query.
    pub(super) fn is_outer_column(&self, tables: &Tables, expr: &Expr) -> bool {
        let Expr::CompoundIdentifier(parts) = expr else {
            return false;
        };
        let table = parts.first().and_then(|table| self.fold_name(table).ok());
        table.is_some_and(|table| {
            (0..tables.all.len())
                .all(|at| tables.all[at].alias.is_some() && !self.is_named(tables, at, &table))
        })
    }

    pub(super) fn common_table(&self, name: &[String]) -> Option<&CommonTable> {
        let [name] = name else { return None };
        let mut tables = self.common_tables.iter();
        tables.rfind(|table| self.model.dialect.is_same_name(&table.written, name))
    }

    pub(super) fn is_named(&self, tables: &Tables, at: usize, name: &str) -> bool {
        let alias = tables.all[at].alias.as_ref();
        alias.is_some_and(|alias| self.model.dialect.is_same_name(alias, name))
    }

    fn item_of(&self, table: &TableFactor, kind: JoinKind) -> Table<'a> {
        let alias_of = |alias: &TableAlias| self.fold_name(&alias.name).ok();
        let (alias, view) = match table {
            TableFactor::Table {
                name, alias, args, ..
            } => {
                let name = self.parts(name).unwrap_or_default();
                let is_object = (args.is_none() || self.views.takes_arguments(name.len()))
                    && alias.as_ref().is_none_or(|alias| alias.columns.is_empty())
                    && self.common_table(&name).is_none();
                let view = self.views.named(&name).filter(|_| is_object);
                let alias = alias.as_ref().map_or(name.last().cloned(), alias_of);
                (alias, view.filter(|view| !view.is_constant()))
            }
            TableFactor::Derived { alias, .. } => (alias.as_ref().and_then(alias_of), None),
            _ => (None, None),
        };
        Table {
            alias,
            view,
            kind,
            address: address(table),
        }
    }
}

impl<'a> Tables<'a> {
    pub fn positions(&self) -> Range<usize> {
        0..self.all.len()
    }

    pub fn has_right_or_full_join(&self) -> bool {
        let mut kinds = self.all.iter().map(|table| table.kind);
        kinds.any(|kind| matches!(kind, JoinKind::Right | JoinKind::Full))
    }

    pub fn column(&self, at: usize, name: &str) -> Option<TableColumn<'a>> {
        Some((at, self.all.get(at)?.view?.column(name)?))
    }

    /// Looks for a name among the tables before the position `end`. If several have it, either the
    /// database refuses the name, or a join has merged their columns into that of the first.
    pub fn unqualified(&self, name: &str, end: usize) -> Option<TableColumn<'a>> {
        let mut found = (0..end).filter_map(|at| self.column(at, name));
        let (at, first) = found.next()?;
        let is_certain = !self.merges_columns
            || self.all.iter().all(|table| table.view.is_some())
                && !self.has_right_or_full_join()
                && found.all(|(_, other)| {
                    other.kind == first.kind && other.base_type() == first.base_type()
                });
        is_certain.then_some((at, first))
    }
}

/// Returns `None` for a kind of join that is not allowed.
pub fn join_parts(operator: &JoinOperator) -> Option<(JoinKind, &JoinConstraint)> {
    Some(match operator {
        JoinOperator::Join(on) | JoinOperator::Inner(on) => (JoinKind::Inner, on),
        JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
        JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
        JoinOperator::FullOuter(on) => (JoinKind::Full, on),
        JoinOperator::CrossJoin(on) => (JoinKind::Cross, on),
        _ => return None,
    })
}
